"""A test that takes `location` runs once on SQLite and once on PostgreSQL."""

import os
import sqlite3
from contextlib import closing

import postgresql_server
import pytest


@pytest.fixture(scope="session")
def server():
    if postgresql_server.find_programs() is None:
        (pytest.fail if os.environ.get("BDI_REQUIRE_POSTGRESQL") else pytest.skip)("needs PostgreSQL and psycopg")
    with postgresql_server.Server() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """Where a new store can be made."""
    return str(tmp_path / "agents.db") if request.param == "sqlite" else request.getfixturevalue("server").new_store()


@pytest.fixture
def sql(request, location):
    """Run a statement on the database at `location`, as another program would."""

    def execute(statement):
        if location.startswith("postgresql://"):
            return request.getfixturevalue("server").sql(statement, location)
        with closing(sqlite3.connect(location, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    return execute
