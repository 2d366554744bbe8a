"""The `sessions` table."""

import json
import time
from dataclasses import asdict, dataclass
from typing import Any

from cams_core.errors import ConflictError, UnknownSessionError
from cams_core.selection.settings import Settings
from cams_core.session.store.database import Database
from cams_core.streams.layout import Layout


@dataclass(frozen=True)
class Definition:
    """What is fixed when a session is made."""

    settings: Settings
    layout: Layout
    first_items: int
    created_at: float


@dataclass(frozen=True)
class Profile:
    """What its owner may change."""

    name: str
    guidelines: str
    second_share: float


def insert(database: Database, name: str, settings: Settings, layout: Layout, items: int) -> int:
    with database.write() as db:
        require_free(database, name)
        row = {
            "name": name,
            "created_at": time.time(),
            "first_items": items,
            "settings": json.dumps(asdict(settings)),
            "layout": json.dumps(asdict(layout)),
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
    settings, layout, *rest = _row(
        database, session_id, "settings, layout, first_items, created_at"
    )
    names = {field: tuple(values) for field, values in json.loads(layout).items()}
    return Definition(Settings(**json.loads(settings)), Layout(**names), *rest)


def profile(database: Database, session_id: int) -> Profile:
    return Profile(*_row(database, session_id, "name, guidelines, second_share"))


def update(database: Database, session_id: int, **changes: str | float) -> None:
    with database.write() as db:
        db.table("sessions").update(session_id, changes)


def delete(database: Database, session_id: int) -> None:
    with database.write() as db:
        db.execute("DELETE FROM sessions WHERE id = ?", [session_id])


def _row(database: Database, session_id: int, columns: str) -> Any:
    with database.read() as db:
        row = db.execute(f"SELECT {columns} FROM sessions WHERE id = ?", [session_id]).fetchone()
    if row is None:
        raise UnknownSessionError("This session has been deleted.")
    return row
