"""The interface of a store, its errors, and the tables that every database has."""

from __future__ import annotations

import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self, TypeAlias

VERSION = 1
"""The version of the format, which covers the tables and what their rows say."""
TABLES = (
    "CREATE TABLE bdi_store (version INTEGER NOT NULL, id TEXT NOT NULL, writer TEXT NOT NULL)",
    "CREATE TABLE bdi_records (agent TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL)",
)
"""`bdi_store` has one row. Each writer puts a random token in it, and commits only while that token is there."""
READ_ROWS = "SELECT agent, kind, key, value FROM bdi_records"
STANDBY_POLL_SECONDS = 0.05

RowKey: TypeAlias = tuple[str, str, str]
"""An agent's name, a kind of record, and the record's key."""
Row: TypeAlias = tuple[str, str, str, str]
"""A `RowKey`, followed by the record as JSON text."""


class StoreError(Exception):
    """A store can't be opened, read or written. The message names it, without its password."""


class StoreInUse(StoreError):  # noqa: N818
    """Another writer has the store open."""

    @classmethod
    def of(cls, name: str) -> Self:
        """Return the error for the store of this name."""
        return cls(f"{name} is in use by another writer; stop that one, or open this one as a standby to wait for it")


class CommitFailed(StoreError):  # noqa: N818
    """A commit failed, and the store is now closed. It holds all earlier commits, and all of this one or none."""


class Store(ABC):
    """An open store, which has one writer. Any thread may call it."""

    def __init__(self, name: str, id: str) -> None:
        self.name = name
        """Its path or its URL, without a password."""
        self.id = id
        """A random name that it was given when it was created."""
        self._mutex = threading.Lock()
        self._closed_because = ""
        self._process = os.getpid()

    @property
    def is_in_own_process(self) -> bool:
        """False in a process that was forked from the writer, and so shares its connection but must not use it."""
        return os.getpid() == self._process

    def require_own_process(self) -> None:
        """Raise `CommitFailed` in a process that was forked from the writer."""
        if not self.is_in_own_process:
            raise CommitFailed(f"{self.name} was opened before this process was forked; open it after the fork")

    def rows(self) -> list[Row]:
        """Return all the rows, in no particular order."""
        with self._mutex:
            if self._closed_because:
                raise StoreError(self._closed_because)
            return unescape_rows(self._read())

    def commit(self, puts: Iterable[Row] = (), deletes: Iterable[RowKey] = ()) -> None:
        """Write and delete rows in one transaction, and return once that is on disk. Name each key only once."""
        self.require_own_process()
        rows = [(_escape(agent), kind, _escape(key), value) for agent, kind, key, value in puts]
        keys = [(_escape(agent), kind, _escape(key)) for agent, kind, key in deletes]
        with self._mutex:
            if self._closed_because:
                raise CommitFailed(self._closed_because)
            if not rows and not keys:
                return
            try:
                self._write(rows, keys)
            except BaseException as error:
                # Even after Ctrl-C, the caller can't know whether the rows were written, so it must not write more.
                cause = str(error) or type(error).__name__
                self._closed_because = (
                    f"can't commit to {self.name}: {cause}; open it again to go on from what it holds"
                )
                self._release()
                if isinstance(error, Exception):
                    raise CommitFailed(self._closed_because) from error
                raise

    def close(self) -> None:
        """Let another writer open the store. Closing it twice does no harm."""
        if not self.is_in_own_process:
            return
        with self._mutex:
            if not self._closed_because:
                self._closed_because = f"{self.name} is closed"
                self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {self.name}>"

    @abstractmethod
    def _read(self) -> Iterable[Row]: ...

    @abstractmethod
    def _write(self, puts: list[Row], deletes: list[RowKey]) -> None: ...

    @abstractmethod
    def _release(self) -> None: ...


def check_version(name: str, version: int) -> None:
    """Raise StoreError if a store's format is newer than this release's."""
    if version > VERSION:
        raise StoreError(f"{name} is a store of version {version}, and this bdi reads up to {VERSION}; upgrade bdi")


def unescape_rows(rows: Iterable[Row]) -> list[Row]:
    """Return rows from a database with their names and keys as they were given to `commit`."""
    return [
        row if row[0][:1] != '"' != row[2][:1] else (_unescape(row[0]), row[1], _unescape(row[2]), row[3])
        for row in rows
    ]


def _escape(text: str) -> str:
    """Return a name as it is, or as a JSON string if a database might refuse it, as PostgreSQL does a NUL."""
    return text if text.isprintable() and text[:1] != '"' else json.dumps(text)


def _unescape(text: str) -> str:
    return str(json.loads(text)) if text[:1] == '"' else text
