"""The `sessions` table."""

import json
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from cams_core.errors import ConflictError, UnknownSessionError
from cams_core.selection.settings import Settings
from cams_core.session.store.database import Database
from cams_core.streams.layout import Layout
from cams_core.streams.mapping import InputMapping
from cams_core.streams.stream import Stream

# Stored JSON key → attribute. A key never changes, and one that a store lacks takes its default.
_SETTINGS = {
    "strategy": "strategy",
    "budget": "budget",
    "seed": "seed",
    "shuffle": "shuffle",
    "live": "live",
    "rate": "rate",
    "horizon": "horizon",
    "families": "families",
    "regularise": "regularise",
    "delta": "delta",
    "epsilon": "epsilon",
    "objective": "objective",
}
_LAYOUT = {
    "models": "models",
    "classes": "classes",
    "policies": "policies",
    "weighted": "weighted",
    "numbers": "numbers",
    "categories": "categories",
}
_STANDING = """name, guidelines, second_share,
    (SELECT start + count FROM chunks WHERE session_id = sessions.id ORDER BY start DESC LIMIT 1),
    EXISTS (SELECT 1 FROM chunks INDEXED BY chunks_with_truth
        WHERE session_id = sessions.id AND truth IS NOT NULL),
    (SELECT max(id) FROM stretches WHERE session_id = sessions.id),
    (SELECT max(id) FROM queries WHERE session_id = sessions.id),
    (SELECT max(id) FROM events WHERE session_id = sessions.id)"""


@dataclass(frozen=True)
class Definition:
    """What is fixed when a session is made."""

    settings: Settings
    layout: Layout
    first_items: int
    created_at: float
    mapping: InputMapping


@dataclass(frozen=True)
class Profile:
    """What its owner may change."""

    name: str
    guidelines: str
    second_share: float


class Progress(NamedTuple):
    """How far a session's tables have grown. The last three are ids, and 0 before the first."""

    items: int
    has_truth: bool
    last_segment: int
    last_query: int
    last_event: int


def insert(database: Database, name: str, settings: Settings, stream: Stream) -> int:
    with database.write() as db:
        require_free(database, name)
        row = {
            "name": name,
            "created_at": time.time(),
            "first_items": len(stream),
            "settings": _to_json(settings, _SETTINGS),
            "layout": _to_json(stream.layout, _LAYOUT),
            "mapping": json.dumps(stream.mapping.to_dict()),
        }
        return int(db.table("sessions").insert(row).last_pk)  # type: ignore[arg-type]


def require_free(database: Database, name: str) -> None:
    if name in ids(database):
        raise ConflictError(f"A session named {name!r} exists already. Choose another name.")


def ids(database: Database) -> dict[str, int]:
    """Name → id, oldest first."""
    with database.read() as db:
        return dict(db.execute("SELECT name, id FROM sessions ORDER BY id"))


def any_ever_made(database: Database) -> bool:
    with database.read() as db:
        return bool(db.execute("SELECT 1 FROM sqlite_sequence WHERE name = 'sessions'").fetchone())


def definition(database: Database, session_id: int) -> Definition:
    settings, layout, first_items, created_at, mapping = _row(
        database, session_id, "settings, layout, first_items, created_at, mapping"
    )
    names: dict[str, Any] = {_LAYOUT[key]: tuple(each) for key, each in json.loads(layout).items()}
    chosen = {_SETTINGS[key]: value for key, value in json.loads(settings).items()}
    read_with = InputMapping.from_dict(json.loads(mapping))
    return Definition(Settings(**chosen), Layout(**names), first_items, created_at, read_with)


def costs(database: Database, session_id: int) -> dict[str, float]:
    return dict(json.loads(_row(database, session_id, "costs")[0]))


def standing(database: Database, session_id: int) -> tuple[Profile, Progress]:
    """Every transaction starts with this, so it is one statement on the ends of indexes."""
    *profile, items, has_truth, segment, query, event = _row(database, session_id, _STANDING)
    progress = Progress(max(items or 0, 0), bool(has_truth), segment or 0, query or 0, event or 0)
    return Profile(*profile), progress


def update(database: Database, session_id: int, **changes: str | float) -> None:
    with database.write() as db:
        db.table("sessions").update(session_id, changes)


def delete(database: Database, session_id: int) -> None:
    with database.write() as db:
        db.execute("DELETE FROM sessions WHERE id = ?", [session_id])


def _to_json(value: object, keys: dict[str, str]) -> str:
    return json.dumps({key: getattr(value, attribute) for key, attribute in keys.items()})


def _row(database: Database, session_id: int, columns: str) -> Any:
    with database.read() as db:
        row = db.execute(f"SELECT {columns} FROM sessions WHERE id = ?", [session_id]).fetchone()
    if row is None:
        raise UnknownSessionError("This session has been deleted.")
    return row
