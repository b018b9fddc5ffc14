"""A store in an SQLite file."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from bdi.store.base import (
    READ_ROWS,
    STANDBY_POLL_SECONDS,
    TABLES,
    VERSION,
    Row,
    RowKey,
    Store,
    StoreError,
    StoreInUse,
    check_version,
)

_SETTINGS = (
    "PRAGMA synchronous = FULL",
    "PRAGMA fullfsync = ON",  # on macOS, a plain fsync stops at the drive's cache
    "PRAGMA journal_mode = WAL",
    "PRAGMA journal_size_limit = 8388608",  # so that the log shrinks again after a large commit
)
_PUT = "INSERT INTO bdi_records VALUES {} ON CONFLICT (agent, kind, key) DO UPDATE SET value = excluded.value"
_DELETE = """DELETE FROM bdi_records WHERE rowid IN (
    SELECT bdi_records.rowid FROM (VALUES {}) CROSS JOIN bdi_records
    ON agent = column1 AND kind = column2 AND key = column3)"""
_ROWS_IN_A_STATEMENT = 50
"""After each statement the writer has to wait for Python's global lock, which busy agents give up only now and then."""


class SqliteStore(Store):
    """A store in one file, with SQLite's log and a lock file beside it."""

    def __init__(self, name: str, standby: bool) -> None:
        self._path = path = os.path.realpath(name)
        self._token = os.urandom(16).hex()
        with _as_store_errors(name), ExitStack() as opened:
            _holds_store(name, path)  # before the lock, so that nothing is left beside a file that is refused
            opened.enter_context(closing(_lock(name, path + "-lock", standby)))
            is_new = not _holds_store(name, path)
            if is_new:
                _create_private(path)
                os.chmod(path, 0o600)  # it may have been there already, and empty
            self._database = database = opened.enter_context(closing(_connect(path, "mode=rw")))
            if is_new:
                database.execute("PRAGMA auto_vacuum = FULL")
            for setting in _SETTINGS:
                database.execute(setting)
            database.execute("BEGIN IMMEDIATE")
            if is_new:
                for table in TABLES:
                    database.execute(table)
                database.execute("CREATE UNIQUE INDEX bdi_keys ON bdi_records (agent, kind, key)")
                database.execute("INSERT INTO bdi_store VALUES (?, ?, '')", (VERSION, os.urandom(16).hex()))
            database.execute("UPDATE bdi_store SET writer = ?", (self._token,))
            database.execute("COMMIT")
            super().__init__(name, database.execute("SELECT id FROM bdi_store").fetchone()[0])
            self._file = os.stat(path)
            self._opened = opened.pop_all()

    def _read(self) -> list[Row]:
        with _as_store_errors(self.name):
            return self._database.execute(READ_ROWS).fetchall()

    def _write(self, puts: list[Row], deletes: list[RowKey]) -> None:
        database = self._database
        database.execute("BEGIN IMMEDIATE")
        if database.execute("SELECT writer FROM bdi_store").fetchone()[0] != self._token:
            raise StoreError("another writer has taken it over")
        for statement, marks, rows in ((_DELETE, "(?, ?, ?)", deletes), (_PUT, "(?, ?, ?, ?)", puts)):
            for start in range(0, len(rows), _ROWS_IN_A_STATEMENT):
                some = rows[start : start + _ROWS_IN_A_STATEMENT]
                database.execute(statement.format(", ".join([marks] * len(some))), [*chain.from_iterable(some)])
        database.execute("COMMIT")
        # SQLite goes on writing to a file that has been deleted or replaced, where no restart would find the rows.
        if not os.path.samestat(self._file, os.stat(self._path)):
            raise StoreError("its file has been replaced")

    def _release(self) -> None:
        self._opened.close()


def read_rows(name: str) -> list[Row]:
    """Return the rows of the store in this file, without locking it."""
    path = os.path.realpath(name)
    with _as_store_errors(name):
        if not _holds_store(name, path):
            raise StoreError(f"there is no store at {name}")
        with closing(_connect(path, "mode=ro")) as database:
            return database.execute(READ_ROWS).fetchall()


def _holds_store(name: str, path: str) -> bool:
    """Return whether the file has a store, or False if it is missing or empty. Refuse any other, unchanged."""
    if not os.path.exists(path):
        return False
    if not os.path.isfile(path):
        raise StoreError(f"{name} is not a bdi store: it is not a file")
    if os.path.getsize(path) == 1:  # SQLite takes such a file for an empty one
        raise StoreError(f"{name} is not a bdi store")
    # Even a read-only connection would create a log, unless it is told that the file is immutable.
    with closing(_connect(path, "mode=ro" if os.path.exists(path + "-wal") else "immutable=1")) as database:
        tables = [table for (table,) in database.execute("SELECT name FROM sqlite_master")]
        if not tables:
            return False
        version = database.execute("SELECT version FROM bdi_store").fetchone() if "bdi_store" in tables else None
    if version is None:
        raise StoreError(f"{name} is not a bdi store: it is some other SQLite database")
    check_version(name, version[0])
    return True


def _lock(name: str, path: str, standby: bool) -> sqlite3.Connection:
    """Return a connection that holds an empty database locked, until it is closed or its process ends.

    Unlike `flock`, this works on every system, and a forked child doesn't keep the lock after its parent has died.
    """
    _create_private(path)
    while True:
        with ExitStack() as opened:
            lock = opened.enter_context(closing(_connect(path, "mode=rw", timeout=0)))
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            else:
                opened.pop_all()
                return lock
        if not standby:
            raise StoreInUse.of(name)
        time.sleep(STANDBY_POLL_SECONDS)


def _create_private(path: str) -> None:
    """Create a file that only its owner can read. SQLite gives its log the same permissions."""
    # An existing file must not be opened: closing it would release the locks that this process has on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _connect(path: str, options: str, timeout: float = 5) -> sqlite3.Connection:
    uri = f"{Path(path).as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


@contextmanager
def _as_store_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"can't open {name}: {error.strerror}") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_NOTADB:
            raise StoreError(f"{name} is not a bdi store") from None
        if code == sqlite3.SQLITE_CORRUPT:
            raise StoreError(f"{name} is damaged: {error}") from error
        raise StoreError(f"can't open {name}: {error}") from error
