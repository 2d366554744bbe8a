"""Copies the store while others use it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from cams_core.errors import InputError, Remedy, StoreError
from cams_core.session.store.database import SIDE_FILES, Database
from cams_core.streams.write.files import drafting


def back_up(database: Database, target: Path, *, replace: bool = False) -> None:
    """The copy is the store at one moment. It appears checked and whole, or not at all."""
    _require_free(database.path, target, replace)
    try:
        with (
            drafting(target) as draft,
            database.read() as db,
            closing(sqlite3.connect(draft)) as copy,
        ):
            _copy(database, db.conn, copy, target)
    except OSError as error:
        raise _unwritable(target, error.strerror) from error


def _require_free(source: Path, target: Path, replace: bool) -> None:
    if target.resolve() in {Path(f"{source.resolve()}{end}") for end in ("", *SIDE_FILES)}:
        raise InputError(f"{target} is the store itself. Name another file for the copy.")
    if not target.parent.is_dir():
        raise _unwritable(target, "its folder does not exist")
    if target.exists() and not replace:
        raise InputError(
            f"{target} exists already. Name another file, or replace it.", Remedy("force")
        )
    # SQLite would apply that log to the copy, and damage it.
    if Path(f"{target}-wal").exists():
        raise InputError(f"{target} is in use, or was not closed cleanly. Name another file.")


def _copy(
    database: Database, source: sqlite3.Connection, copy: sqlite3.Connection, target: Path
) -> None:
    try:
        source.backup(copy)  # in one step, which no writer can restart or is held up by
        verdict = copy.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except sqlite3.OperationalError as error:
        raise _unwritable(target, str(error)) from error
    if verdict != "ok":
        raise database.damaged()


def _unwritable(target: Path, cause: str | None) -> StoreError:
    return StoreError(
        f"No copy was made: {target} cannot be written ({cause}). "
        "Check that its folder exists, is writable and has room."
    )
