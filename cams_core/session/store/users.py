"""The `users` table. A row is never deleted, so a store that has had a user stays locked."""

import time
from typing import NamedTuple

from cams_core.session.store.database import Database

_SELECT = "SELECT name, role, created_at, revoked_at FROM users"


class User(NamedTuple):
    name: str
    role: str
    created_at: float
    revoked_at: float | None


def everyone(database: Database) -> list[User]:
    with database.read() as db:
        return [User(*row) for row in db.execute(f"{_SELECT} ORDER BY id")]


def any_ever_added(database: Database) -> bool:
    with database.read() as db:
        return db.execute("SELECT 1 FROM users LIMIT 1").fetchone() is not None


def holder(database: Database, token_hash: str) -> User | None:
    with database.read() as db:
        row = db.execute(f"{_SELECT} WHERE token_hash = ?", [token_hash]).fetchone()
    return None if row is None else User(*row)


def put(database: Database, name: str, role: str, token_hash: str) -> None:
    with database.write() as db:
        db.execute(
            "REPLACE INTO users (name, role, token_hash, created_at) VALUES (?, ?, ?, ?)",
            [name, role, token_hash, time.time()],
        )


def revoke(database: Database, name: str) -> None:
    """Also returns their open queries to the pool."""
    with database.write() as db:
        db.execute(
            "UPDATE users SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL",
            [time.time(), name],
        )
        db.execute("DELETE FROM leases WHERE annotator = ?", [name])
