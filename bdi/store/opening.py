"""Opening the store that a path or a URL names."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from typing import TypeAlias

from bdi.store.base import Row, Store, StoreError, unescape_rows

Location: TypeAlias = str | os.PathLike[str]
"""The path of an SQLite file, or a `postgresql://` URL."""


def open_store(location: Location, *, standby: bool = False) -> Store:
    """Open a store as its only writer, and create it if there is none.

    If it has a writer already, raise StoreInUse, or with `standby` wait until that writer has gone.
    """
    text = os.fspath(location)
    if _is_postgresql(text):
        from bdi.store.postgresql import PostgresqlStore

        return PostgresqlStore(text, standby)
    from bdi.store.sqlite import SqliteStore

    return SqliteStore(text, standby)


def read_store(location: Location) -> list[Row]:
    """Return a store's rows as of its last commit. This changes nothing, and works while a writer has it open."""
    text = os.fspath(location)
    if _is_postgresql(text):
        from bdi.store import postgresql

        return unescape_rows(postgresql.read_rows(text))
    from bdi.store import sqlite

    return unescape_rows(sqlite.read_rows(text))


def _is_postgresql(location: str) -> bool:
    """Tell a URL from a path. What is neither is refused without being shown, since it may hold a password."""
    if location.startswith(("postgresql://", "postgres://")):
        if find_spec("psycopg") is None:
            raise StoreError("a store in PostgreSQL needs psycopg: pip install 'bdi[postgresql]'")
        return True
    if location in ("", ":memory:") or re.search(r"^\s*[\w+:]{2,}:/|(^|\s)(host|dbname|password)\s*=", location):
        raise StoreError("a store is the path of a file, such as loans.db, or a URL that starts with postgresql://")
    return False
