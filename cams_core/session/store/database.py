"""Opens the SQLite file, and gives transactions on it."""

import os
import sqlite3
import stat
import tempfile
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

SIDE_FILES = ("-wal", "-shm")
_ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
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
        self._upgraded: tempfile.TemporaryDirectory[str] | None = None
        with self._explained():
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch()
            with closing(self.connect()) as db:
                self._page_size = db.execute("PRAGMA page_size").fetchone()[0]
                self._require_whole_pages(self.path.stat().st_size)
                if self._is_behind(db):
                    self._upgrade(db)

    def read(self) -> AbstractContextManager[sqlite_utils.Database]:
        """One consistent view. Inside another transaction, it joins that one."""
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[sqlite_utils.Database]:
        """All or nothing, and on disk when the outermost block ends."""
        return self._transaction(write=True)

    def connect(self) -> sqlite_utils.Database:
        if self._is_writable():
            self._unlock_side_files()
            address = f"{self.path.as_uri()}?mode=rw"
        elif self._upgraded:
            address = f"{Path(self._upgraded.name, 'copy.db').as_uri()}?mode=ro"
        else:
            # Unless told that the file cannot change, SQLite would make side files as read-only
            # as the store, and they would outlast the store's being so.
            address = f"{self.path.as_uri()}?mode=ro&immutable={int(not self._log_size())}"
        connection = sqlite3.connect(address, _WAIT_SECONDS, check_same_thread=False, uri=True)
        db = sqlite_utils.Database(connection, execute_plugins=False)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = FULL")
        # On macOS a plain fsync leaves the data in the drive's cache. Others ignore this.
        db.execute("PRAGMA fullfsync = ON")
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
        status, db = self.path.stat(), None
        self._require_whole_pages(status.st_size)
        file, idle = status.st_ino, self._idle if self._is_writable() else None
        with suppress(IndexError):
            opened, db = (idle or []).pop()
            if opened != file:
                db.close()
                db = None
        db = db or self.connect()
        try:
            yield db
        except BaseException:
            db.close()  # which rolls back
            raise
        if idle is None or idle is not self._idle:
            db.close()
        else:
            idle.append((file, db))

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sqlite_utils.Database]:
        if (outer := getattr(self._local, "db", None)) is not None:
            yield outer
            return
        with self._explained(), self._connection() as db:
            if write and not self._is_writable():
                raise self.failure(_REMEDIES[sqlite3.SQLITE_READONLY])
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

    def _is_writable(self) -> bool:
        allowed = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        return allowed and not self._upgraded and bool(self.path.stat().st_mode & _ANY_WRITER)

    def _unlock_side_files(self) -> None:
        """A program that read the store while it was read-only leaves them read-only."""
        for side_file in (Path(f"{self.path}{end}") for end in SIDE_FILES):
            with suppress(FileNotFoundError):
                if not side_file.stat().st_mode & _ANY_WRITER:
                    side_file.chmod(stat.S_IMODE(self.path.stat().st_mode))

    def _log_size(self) -> int:
        with suppress(FileNotFoundError):
            return Path(f"{self.path}-wal").stat().st_size
        return 0

    def _require_whole_pages(self, size: int) -> None:
        """SQLite reads a page that was cut short as if it ended in zeros, and sees no fault.

        While the write-ahead log holds pages, the file may be in the middle of taking them over.
        """
        if size % self._page_size and not self._log_size():
            raise self.damaged()

    def _upgrade(self, db: sqlite_utils.Database) -> None:
        if self._is_writable():
            with FileLock(f"{self.path}.lock"):
                db.execute("PRAGMA journal_mode = WAL")
                migrations.apply(db)
            return
        # A read-only store of an earlier version is read through an upgraded copy.
        folder = tempfile.TemporaryDirectory(prefix="cams-")
        with closing(sqlite_utils.Database(Path(folder.name, "copy.db"))) as copy:
            db.conn.backup(copy.conn)
            copy.execute("PRAGMA journal_mode = DELETE")
            migrations.apply(copy)
        self._upgraded = folder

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
