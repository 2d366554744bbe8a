"""Opens the SQLite file, and gives transactions on it."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import platformdirs
import sqlite_utils
from filelock import FileLock

from cams_core.errors import NOT_SAVED, InputError, StoreError
from cams_core.session.store.migrations import VERSION, migrations

_WAIT_SECONDS = 60
_REMEDIES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk may be full or failing. Free some space and try again",
    sqlite3.SQLITE_READONLY: "it is read-only. Make the file and its folder writable",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check the path and its permissions",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore a copy made with `cams backup`",
    sqlite3.SQLITE_NOTADB: "it is damaged or not a database. Restore a backup or name another file",
    sqlite3.SQLITE_BUSY: "another program has kept it locked for a minute. Close it and try again",
}


def default_path() -> Path:
    return Path(os.environ.get("CAMS_DB") or platformdirs.user_data_path("cams") / "cams.db")


class Database:
    """Safe to share between threads and processes: each transaction has its own connection."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or default_path()).expanduser().absolute()
        self._local = threading.local()
        self._idle: list[tuple[int, sqlite_utils.Database]] | None = None  # with the file's inode
        with self._explained():
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(self.connect("rwc")) as db:
                if self._is_behind(db):
                    with FileLock(f"{self.path}.lock"):
                        db.execute("PRAGMA journal_mode = WAL")
                        migrations.apply(db)

    def read(self) -> AbstractContextManager[sqlite_utils.Database]:
        """One consistent view. Inside another transaction, it joins that one."""
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[sqlite_utils.Database]:
        """All or nothing, and on disk when the outermost block ends."""
        return self._transaction(write=True)

    def connect(self, mode: str = "rw") -> sqlite_utils.Database:
        address = f"{self.path.as_uri()}?mode={mode}"
        connection = sqlite3.connect(address, _WAIT_SECONDS, check_same_thread=False, uri=True)
        db = sqlite_utils.Database(connection, execute_plugins=False)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = FULL")
        return db

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Reuses connections within the block. Outside one, none stays open, so a fork is safe."""
        idle = self._idle = []
        try:
            yield
        finally:
            self._idle = None
            for _, db in idle:
                db.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite_utils.Database]:
        # A kept connection would go on writing to a file that has been deleted or replaced.
        file, db = self.path.stat().st_ino, None
        with suppress(IndexError):
            opened, db = (self._idle or []).pop()
            if opened != file:
                db.close()
                db = None
        db = db or self.connect()
        try:
            yield db
        except BaseException:
            db.close()  # which rolls back
            raise
        if (idle := self._idle) is None:
            db.close()
        else:
            idle.append((file, db))

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sqlite_utils.Database]:
        if (outer := getattr(self._local, "db", None)) is not None:
            yield outer
            return
        with self._explained(), self._connection() as db:
            if write:
                _begin_writing(db)
            else:
                db.execute("BEGIN")
            self._local.db = db
            try:
                yield db
                db.commit()
            finally:
                self._local.db = None

    def _is_behind(self, db: sqlite_utils.Database) -> bool:
        """Reads only, so that a file that is refused stays as it was."""
        with db.atomic():
            applied, pending = migrations.applied(db), migrations.pending(db)
            version = db.execute("PRAGMA user_version").fetchone()[0]
            tables = set(db.table_names()) - {migrations.migrations_table}
        if tables and not applied:
            raise StoreError(f"{self.path} is another program's database. Name another file.")
        if version > VERSION or len(applied) + len(pending) > VERSION:
            raise StoreError(
                f"{self.path} was written by a newer version of CAMS, and was left untouched. "
                "Upgrade CAMS to open it."
            )
        return bool(pending)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise self.failure(_REMEDIES.get(code, str(error))) from error
        except UnicodeEncodeError as error:
            raise InputError("Nothing was saved: the text holds a broken character.") from error
        except OSError as error:
            raise self.failure(str(error)) from error

    def failure(self, cause: str) -> StoreError:
        message = f"{NOT_SAVED}The store {self.path} cannot be used: {cause}."
        return StoreError(message, cause) if cause in _REMEDIES.values() else StoreError(message)

    def damaged(self) -> StoreError:
        return self.failure(_REMEDIES[sqlite3.SQLITE_CORRUPT])


def _begin_writing(db: sqlite_utils.Database) -> None:
    """Takes the lock first: a deferred transaction fails if another writer gets in before it.

    SQLite's own waiting backs off, so newcomers would overtake the longest waiter. Hence the loop.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    db.execute("PRAGMA busy_timeout = 20")
    while not db.conn.in_transaction:
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
    db.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS}")
