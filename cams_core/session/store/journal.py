"""The log: queries and events, which are only ever appended, and the leases on open queries."""

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cams_core.session.store.database import Database

Kind = Literal["answer", "skip", "withdraw", "undo", "correct", "known", "class", "budget", "pass"]


class QueryRecord(NamedTuple):
    position: int
    sweep: int
    item_id: str
    model: int
    prediction: int
    probability: float
    propensity: float
    model_weights: bytes  # little-endian float32
    second_opinion: bool = False
    id: int = 0  # given by the store


class Event(NamedTuple):
    """docs/store.md says which fields each kind fills."""

    kind: Kind
    annotator: str = ""
    query_id: int | None = None
    opening: int | None = None
    position: int | None = None
    label: str | None = None
    amount: int | None = None
    at: float = 0.0  # when it is stored, unless given
    id: int = 0  # given by the store


class Lease(NamedTuple):
    annotator: str
    expires_at: float


def append_query(database: Database, session_id: int, query: QueryRecord) -> None:
    _append(database, "queries", QueryRecord._fields[:-1], [(session_id, *query[:-1])])


def append_events(database: Database, session_id: int, events: Iterable[Event]) -> None:
    now = time.time()
    rows = [(session_id, *event[:-2], event.at or now) for event in events]
    _append(database, "events", Event._fields[:-1], rows)


def queries_since(database: Database, session_id: int, after_id: int) -> list[QueryRecord]:
    rows = _since(database, "queries", QueryRecord._fields, session_id, after_id)
    return [QueryRecord(*row) for row in rows]


def events_since(database: Database, session_id: int, after_id: int) -> list[Event]:
    return [Event(*row) for row in _since(database, "events", Event._fields, session_id, after_id)]


def leases(database: Database, session_id: int) -> dict[int, Lease]:
    with database.read() as db:
        rows = db.execute(
            "SELECT query_id, annotator, expires_at FROM leases WHERE session_id = ?", [session_id]
        )
        return {query_id: Lease(annotator, expires) for query_id, annotator, expires in rows}


def grant_lease(database: Database, session_id: int, query_id: int, lease: Lease) -> None:
    with database.write() as db:
        db.execute("REPLACE INTO leases VALUES (?, ?, ?, ?)", [query_id, session_id, *lease])


def end_lease(database: Database, query_id: int) -> None:
    with database.write() as db:
        db.execute("DELETE FROM leases WHERE query_id = ?", [query_id])


def _append(database: Database, table: str, columns: tuple[str, ...], rows: list[tuple]) -> None:
    with database.write() as db:
        db.conn.executemany(
            f"INSERT INTO {table} (session_id, {', '.join(columns)}) "
            f"VALUES (?{', ?' * len(columns)})",
            rows,
        )


def _since(
    database: Database, table: str, columns: tuple[str, ...], session_id: int, after_id: int
) -> list[tuple]:
    with database.read() as db:
        return db.execute(
            f"SELECT {', '.join(columns)} FROM {table} WHERE session_id = ? AND id > ? ORDER BY id",
            [session_id, after_id],
        ).fetchall()
