"""Users and their sessions. No user is deleted, so a store that has had one stays locked."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from cams_core.session.store.database import Database

_SELECT = "SELECT name, role, created_at, revoked_at FROM users"


class User(NamedTuple):
    """A row of `users`, without its token's hash."""

    name: str
    role: str
    created_at: float
    revoked_at: float | None


def everyone(database: Database) -> list[User]:
    """Oldest first, with the revoked ones."""
    with database.read() as db:
        return [User(*row) for row in db.execute(f"{_SELECT} ORDER BY id")]


def any_ever_added(database: Database) -> bool:
    """Whether the app needs a login."""
    with database.read() as db:
        return db.execute("SELECT 1 FROM users LIMIT 1").fetchone() is not None


def holder(database: Database, token_hash: str) -> User | None:
    """The user with that token, revoked or not."""
    with database.read() as db:
        row = db.execute(f"{_SELECT} WHERE token_hash = ?", [token_hash]).fetchone()
    return None if row is None else User(*row)


def put(database: Database, name: str, role: str, token_hash: str) -> None:
    """Adds a user, in place of any earlier one of that name."""
    with database.write() as db:
        db.execute(
            "REPLACE INTO users (name, role, token_hash, created_at) VALUES (?, ?, ?, ?)",
            [name, role, token_hash, time.time()],
        )


def assigned(database: Database, name: str) -> list[str] | None:
    """The names of that user's sessions, oldest first. None stands for every session."""
    with database.read() as db:
        if db.execute("SELECT 1 FROM users WHERE name = ? AND every_session", [name]).fetchone():
            return None
        rows = db.execute(
            "SELECT sessions.name FROM users JOIN session_members ON user_id = users.id "
            "JOIN sessions ON sessions.id = session_id WHERE users.name = ? ORDER BY sessions.id",
            [name],
        )
        return [session for (session,) in rows]


def assign(database: Database, name: str, session_ids: Iterable[int] | None) -> None:
    """Replaces that user's sessions, and frees the queries that they hold in any other."""
    with database.write() as db:
        (user,) = db.execute("SELECT id FROM users WHERE name = ?", [name]).fetchone()
        db.execute("UPDATE users SET every_session = ? WHERE id = ?", [session_ids is None, user])
        db.execute("DELETE FROM session_members WHERE user_id = ?", [user])
        if session_ids is None:
            return
        for session in set(session_ids):
            db.execute(
                "INSERT INTO session_members (user_id, session_id) VALUES (?, ?)", [user, session]
            )
        db.execute(
            "DELETE FROM leases WHERE annotator = ? AND session_id NOT IN "
            "(SELECT session_id FROM session_members WHERE user_id = ?)",
            [name, user],
        )


def revoke(database: Database, name: str) -> None:
    """Also returns their open queries to the pool."""
    with database.write() as db:
        db.execute(
            "UPDATE users SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL",
            [time.time(), name],
        )
        db.execute("DELETE FROM leases WHERE annotator = ?", [name])
