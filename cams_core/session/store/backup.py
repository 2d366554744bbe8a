"""Copies the store while others use it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cams_core.errors import InputError, StoreError
from cams_core.session.store.database import Database

_SIDE_FILES = ("-wal", "-shm")


def back_up(database: Database, target: Path, *, replace: bool = False) -> None:
    """The copy is the store at one moment. It appears checked and whole, or not at all."""
    _require_free(database.path, target, replace)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cams-backup-") as folder:
            draft = Path(folder, "copy.db")
            with database.read() as db, closing(sqlite3.connect(draft)) as copy:
                _copy(database, db.conn, copy, target)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    except OSError as error:
        raise _unwritable(target, error.strerror) from error


def _require_free(source: Path, target: Path, replace: bool) -> None:
    if target.resolve() in {Path(f"{source.resolve()}{end}") for end in ("", *_SIDE_FILES)}:
        raise InputError(f"{target} is the store itself. Name another file for the copy.")
    if target.exists() and not replace:
        raise InputError(f"{target} exists already. Name another file, or add --force.")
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
