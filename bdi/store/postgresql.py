"""A store in a PostgreSQL database, through psycopg."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict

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

_Connection: TypeAlias = psycopg.Connection[Any]

_LOCK_WAIT_SECONDS = 1.0
"""The server takes a moment to notice that the last writer has died."""
_RECONNECT_SECONDS = 0.5
# Without these, either end would wait for hours on a machine that has vanished. A URL can override the first set.
_CLIENT_DEFAULTS = {
    "application_name": "bdi",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_WRITER_SETTINGS = """
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
SET tcp_user_timeout = 30000;
SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
-- A plan that is made while the table is small must not scan it once it is large.
SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_seqscan = off; SET jit = off;
SET plan_cache_mode = force_generic_plan
"""
_TRY_LOCK = "SELECT pg_try_advisory_lock(hashtext('bdi'), hashtext(coalesce(current_schema(), '')))"


def _digest(table: str = "") -> str:
    """Return the SQL for what the index holds. It can't hold the keys themselves, which may be too long for it."""
    parts = " || chr(10) || ".join(table + column for column in ("agent", "kind", "key"))
    return f"sha256(decode(replace({parts}, chr(92), chr(92) || chr(92)), 'escape'))"


# One statement is one transaction, and takes one round trip.
_COMMIT = f"""
WITH writer AS (SELECT FROM bdi_store WHERE writer = %s),
deleted AS (
    DELETE FROM bdi_records AS record WHERE EXISTS (SELECT FROM writer) AND {_digest("record.")} = ANY (ARRAY(
        SELECT {_digest()} FROM unnest(%b::text[], %b::text[], %b::text[]) AS gone (agent, kind, key)))
),
written AS (
    INSERT INTO bdi_records
    SELECT * FROM unnest(%b::text[], %b::text[], %b::text[], %b::text[]) WHERE EXISTS (SELECT FROM writer)
    ON CONFLICT ({_digest()}) DO UPDATE SET value = excluded.value
)
SELECT FROM writer
"""


class PostgresqlStore(Store):
    """A store in two tables of the connection's current schema.

    Its lock belongs to the connection that it commits on. It never reconnects, so it can't commit without the lock.
    """

    def __init__(self, url: str, standby: bool) -> None:
        name, settings = _parse(url)
        self._token = os.urandom(16).hex()
        with _as_store_errors(name), ExitStack() as opened:
            self._database = database = opened.enter_context(closing(_connect_and_lock(name, settings, standby)))
            database.execute(_WRITER_SETTINGS)
            with database.transaction():
                if not _holds_store(name, database):
                    for table in TABLES:
                        database.execute(table)
                    database.execute(f"CREATE UNIQUE INDEX bdi_keys ON bdi_records ({_digest()})")
                    # A database that publishes its changes refuses to update a table that has no identity.
                    database.execute("ALTER TABLE bdi_store REPLICA IDENTITY FULL")
                    database.execute("ALTER TABLE bdi_records REPLICA IDENTITY FULL")
                    database.execute("INSERT INTO bdi_store VALUES (%s, %s, '')", (VERSION, os.urandom(16).hex()))
                (row,) = database.execute("UPDATE bdi_store SET writer = %s RETURNING id", (self._token,))
            super().__init__(name, row[0])
            opened.pop_all()

    def _read(self) -> list[Row]:
        with _as_store_errors(self.name):
            return self._database.execute(READ_ROWS).fetchall()

    def _write(self, puts: list[Row], deletes: list[RowKey]) -> None:
        columns = [[key[place] for key in deletes] for place in range(3)]
        columns += [[row[place] for row in puts] for place in range(4)]
        try:
            is_writer = self._database.execute(_COMMIT, (self._token, *columns), prepare=True).rowcount
        except psycopg.Error as error:
            raise StoreError(_first_line(error)) from error
        if not is_writer:
            raise StoreError("another writer has taken it over")

    def _release(self) -> None:
        self._database.close()


def read_rows(url: str) -> list[Row]:
    """Return the rows of the store at this URL, without locking it."""
    name, settings = _parse(url)
    with _as_store_errors(name), closing(_connect(settings)) as database:
        if not _holds_store(name, database):
            raise StoreError(f"there is no store at {name}")
        return database.execute(READ_ROWS).fetchall()


def _parse(url: str) -> tuple[str, dict[str, Any]]:
    """Return a name for the store that has no password in it, and the settings for connecting."""
    # libpq quotes a URL that it can't parse, and would take a part of a password that has one of these for the host.
    scheme, _, rest = url.partition("://")
    credentials, _, address = rest.rpartition("@")
    try:
        settings = None if re.search("[@/?]", credentials) else conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        settings = None
    if settings is None or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
        raise StoreError(
            "the store's URL is not of the form postgresql://user:password@host:port/database?option=value; "
            "in a password or an option, write @ as %40, / as %2F, ? as %3F, = as %3D and % as %25"
        )
    user = credentials and credentials.partition(":")[0] + "@"
    return f"{scheme}://{user}{address.partition('?')[0]}", _CLIENT_DEFAULTS | settings | {"client_encoding": "utf8"}


def _connect(settings: dict[str, Any]) -> _Connection:
    return psycopg.connect(autocommit=True, **settings)


def _connect_and_lock(name: str, settings: dict[str, Any], standby: bool) -> _Connection:
    """Return a connection that has the writer's lock. A standby that has begun to wait outlasts a server's restart."""
    is_standing_by = False
    while True:
        try:
            with ExitStack() as opened:
                database = opened.enter_context(closing(_connect(settings)))
                give_up = time.monotonic() + _LOCK_WAIT_SECONDS
                while database.execute(_TRY_LOCK).fetchone() != (True,):
                    if not standby and time.monotonic() > give_up:
                        raise StoreInUse.of(name)
                    is_standing_by = standby
                    time.sleep(STANDBY_POLL_SECONDS)
                opened.pop_all()
                return database
        except psycopg.OperationalError:
            if not is_standing_by:
                raise
            time.sleep(_RECONNECT_SECONDS)


def _holds_store(name: str, database: _Connection) -> bool:
    """Return whether the current schema has a store. Refuse tables of the same names that are not one."""
    names = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename IN ('bdi_store', 'bdi_records')"
    if not database.execute(names).rowcount:
        return False
    try:
        version = database.execute("SELECT version FROM bdi_store").fetchone()
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn):
        version = None
    if version is None or not isinstance(version[0], int):
        raise StoreError(f"{name} is not a bdi store: it has some other table named bdi_store or bdi_records")
    check_version(name, version[0])
    return True


def _first_line(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0]


@contextmanager
def _as_store_errors(name: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # psycopg's error keeps the connection's settings, and so the password.
        raise StoreError(f"can't open {name}: {_first_line(error)}") from None
