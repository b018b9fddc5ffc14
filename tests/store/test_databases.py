"""The rows of a store, its one writer and its errors, on both databases."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from postgresql_server import PASSWORD

from bdi.store import CommitFailed, StoreError, StoreInUse, open_store, read_store

A, B = ("ann", "goals", "1", '{"n":1.0}'), ("bob", "goals", "1", "[]")


def test_rows_are_put_replaced_and_deleted(location):
    with open_store(location) as store:
        assert store.rows() == []
        store.commit([A, B, ("ann", "mail", "1", "2")])
        store.commit([(*B[:3], "7")], [("ann", "mail", "1"), ("ann", "mail", "never there")])
        store.commit()
    with open_store(location) as again:
        assert sorted(again.rows()) == [A, (*B[:3], "7")]
        assert again.id == store.id
        again.commit(deletes=[A[:3]])
        assert read_store(location) == [(*B[:3], "7")]


@pytest.mark.slow
def test_any_text_is_a_name_or_a_key(location):
    texts = ["", "NULL", "a\0b", "\ud800", '"', '"a"', "a", "A", "\\x41", "é\n", "'; --", "%s", os.urandom(9000).hex()]
    rows = [(agent, "k", key, '"é"') for agent in texts for key in texts]
    with open_store(location) as store:
        store.commit(rows)
        assert sorted(store.rows()) == sorted(read_store(location)) == sorted(rows)
        store.commit(deletes=[row[:3] for row in rows[1:]])
        assert store.rows() == rows[:1]


@pytest.mark.slow
def test_threads_can_commit(location):
    rows = [("ann", "k", str(n), "0") for n in range(20)]
    with open_store(location) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: store.commit([row]), rows))
        assert sorted(store.rows()) == sorted(rows)


def test_a_failed_commit_writes_nothing_and_closes_the_store(location):
    store = open_store(location)
    store.commit([A])
    with pytest.raises(CommitFailed, match=r"can't commit to .*open it again") as first:
        store.commit([B, ("cy", "goals", "1", None)], [A[:3]])
    with pytest.raises(CommitFailed) as second:
        store.commit([B])
    assert str(second.value) == str(first.value)
    with open_store(location) as again:
        assert again.rows() == [A]


@pytest.mark.slow
def test_a_second_writer_is_refused_and_a_standby_takes_over(location):
    with ThreadPoolExecutor(1) as pool, open_store(location) as first:
        standby = pool.submit(open_store, location, standby=True)
        with pytest.raises(StoreInUse, match="in use by another writer"):
            open_store(location)
        first.commit([A])
        assert not standby.done()
    with standby.result() as second:
        assert second.rows() == [A]
    with pytest.raises(CommitFailed, match="is closed"):
        first.commit([B])


@pytest.mark.slow
def test_a_killed_writer_leaves_its_commits_and_no_lock(location):
    code = f"from bdi.store import *; s = open_store({location!r}); s.commit([{A}]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(StoreInUse):
            open_store(location)
        writer.kill()
    assert read_store(location) == [A]
    with open_store(location) as store:
        assert store.rows() == [A]


def test_a_writer_that_was_replaced_cannot_commit(location, sql):
    first = open_store(location)
    if os.path.exists(location):
        os.remove(location + "-lock")
    else:
        first._database.execute("SELECT pg_advisory_unlock_all()")  # as a pool of connections would
    with open_store(location) as second:
        second.commit([A])
        with pytest.raises(CommitFailed, match="another writer has taken it over"):
            first.commit([B], [A[:3]])
        assert sql("SELECT * FROM bdi_records") == [A]


def test_a_later_version_is_refused_and_left_alone(location, sql):
    open_store(location).close()
    sql("UPDATE bdi_store SET version = 99")
    before = sql("SELECT * FROM bdi_store")
    for attempt in (open_store, read_store):
        with pytest.raises(StoreError, match=r"(agents.db|/postgres) is a store of version 99"):
            attempt(location)
    assert sql("SELECT * FROM bdi_store") == before


def test_other_tables_are_refused(location, sql):
    sql("CREATE TABLE bdi_records (mine TEXT)")
    with pytest.raises(StoreError, match="is not a bdi store"):
        open_store(location)


def test_reading_creates_no_store(location, tmp_path):
    with pytest.raises(StoreError, match="there is no store at"):
        read_store(location)
    assert list(tmp_path.iterdir()) == []


# SQLite.


@pytest.mark.parametrize("content", [b"\n", b"!start.\n", b"x" * 9000, "DELETE", "WAL"], ids=lambda each: each[:6])
def test_another_file_is_refused_and_left_untouched(tmp_path, content):
    path = tmp_path / "mine.db"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as other:
            other.executescript(f"PRAGMA journal_mode = {content}; CREATE TABLE mine (x)")
    before = path.read_bytes(), path.stat().st_mode
    for attempt in (open_store, read_store):
        with pytest.raises(StoreError, match=r"mine\.db is not a bdi store"):
            attempt(path)
    assert (path.read_bytes(), path.stat().st_mode) == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_store_that_was_cut_short_is_called_damaged(tmp_path):
    path = tmp_path / "a.db"
    with open_store(path) as store:
        store.commit([("a", "k", str(n), "0" * 99) for n in range(500)])
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(StoreError, match=r"a\.db is damaged"):
        open_store(path)


@pytest.mark.parametrize("path", ["", ":memory:", "sqlite:///a.db", ".", "no/such/folder.db"])
def test_what_cannot_be_a_file_is_refused(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError):
        open_store(path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("was_there", [False, True])
def test_only_the_owner_can_read_the_files(tmp_path, was_there):
    path = tmp_path / "a ?#%é.db"
    if was_there:
        path.touch(0o644)
    with open_store(path) as store:
        store.commit([A])
        modes = {file.name.removeprefix(path.name): file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["", "-wal", "-shm", "-lock"], 0o600)


def test_a_link_to_a_store_shares_its_lock(tmp_path):
    (tmp_path / "link.db").symlink_to("a.db")
    with open_store(tmp_path / "a.db"), pytest.raises(StoreInUse):
        open_store(tmp_path / "link.db")


def test_a_commit_to_a_deleted_file_fails(tmp_path):
    store = open_store(tmp_path / "a.db")
    (tmp_path / "a.db").unlink()
    with pytest.raises(CommitFailed):
        store.commit([A])


def test_the_file_shrinks(tmp_path):
    path = tmp_path / "a.db"
    rows = [("a", "k", str(n), "0" * 200) for n in range(5000)]
    with open_store(path) as store:
        store.commit(rows)
    assert path.stat().st_size > 1_000_000
    with open_store(path) as store:
        store.commit(deletes=[row[:3] for number, row in enumerate(rows) if number % 100])
    assert path.stat().st_size < 100_000


def test_a_full_disk_loses_nothing_that_was_committed(tmp_path):
    resource = pytest.importorskip("resource")
    store = open_store(tmp_path / "a.db")
    store.commit([A])
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(CommitFailed):
            store.commit([(*B[:3], "0" * 300_000)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert read_store(tmp_path / "a.db") == [A]


# PostgreSQL.


@pytest.mark.slow
def test_a_restart_of_the_server_stops_the_writer_but_not_its_standby(server):
    url = server.new_store()
    with ThreadPoolExecutor(1) as pool, open_store(url) as first:
        first.commit([A])
        standby = pool.submit(open_store, url, standby=True)
        while not server.sql("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'SELECT pg_try%' AND state = 'idle'"):
            time.sleep(0.01)
        server.stop()
        server.start()
        with pytest.raises(CommitFailed) as failure:
            first.commit([B])
    assert PASSWORD not in str(failure.value) + repr(first)
    with standby.result() as second:
        assert second.rows() == [A]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://bdi:hunter2@{address}/postgres",
        "postgresql://bdi@{address}/postgres?password=hunter2",
        "postgresql://bdi@{address}/postgres?password=a@hunter2",
        "postgresql://bdi:a@hunter2@{address}/postgres",
        "postgresql://bdi:hunter2/a@{address}/postgres",
        "postgresql://bdi:hunter2%zz@{address}/postgres",
        "postgresql://bdi:hunter2@{address}/postgres?colour=red",
        "postgresql://127.0.0.1:hunter2/postgres",
        "postgresql+psycopg://bdi:hunter2@{address}/postgres",
        "postgresql:/bdi:hunter2@{address}/postgres",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_error_shows_a_password(server, url):
    for attempt in (open_store, read_store):
        with pytest.raises(StoreError) as refusal:
            attempt(url.format(address=f"127.0.0.1:{server.port}"))
        assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
