"""The `experiments` and `experiment_runs` tables. Plans, runs and outcomes are JSON."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cams_core.errors import InputError, Remedy
from cams_core.session.store.database import Database

_SELECT = """SELECT id, name, created_at, plan,
    (SELECT count(*) FROM experiment_runs WHERE experiment_id = id) FROM experiments"""


@dataclass(frozen=True)
class Record:
    id: int
    name: str
    created_at: float
    plan: Any
    runs_done: int


def insert(database: Database, name: str, plan: object) -> int:
    row = {"name": name, "created_at": time.time(), "plan": json.dumps(plan)}
    with database.write() as db:
        return int(db.table("experiments").insert(row).last_pk)  # type: ignore[arg-type]


def add_runs(database: Database, number: int, runs: Iterable[tuple[object, object]]) -> None:
    rows = [(number, json.dumps(run), json.dumps(outcome)) for run, outcome in runs]
    with database.write() as db:
        find(database, number)
        db.conn.executemany("INSERT OR IGNORE INTO experiment_runs VALUES (?, ?, ?)", rows)


def listed(database: Database) -> list[Record]:
    """Newest first."""
    with database.read() as db:
        return [_record(*row) for row in db.execute(f"{_SELECT} ORDER BY id DESC")]


def find(database: Database, number: int) -> Record:
    with database.read() as db:
        # As text, since a number that the user types may not fit an SQLite integer.
        row = db.execute(f"{_SELECT} WHERE id = ?", [str(number)]).fetchone()
    if row is None:
        raise InputError(
            f"The store has no comparison {number}. List those that it has.", Remedy("list")
        )
    return _record(*row)


def runs(database: Database, number: int) -> list[tuple[Any, Any]]:
    with database.read() as db:
        query = "SELECT run, outcome FROM experiment_runs WHERE experiment_id = ?"
        return [(json.loads(run), json.loads(out)) for run, out in db.execute(query, [number])]


def delete(database: Database, number: int) -> None:
    with database.write() as db:
        db.execute("DELETE FROM experiments WHERE id = ?", [find(database, number).id])


def _record(number: int, name: str, created_at: float, plan: str, runs_done: int) -> Record:
    return Record(number, name, created_at, json.loads(plan), runs_done)
