"""A real broker for each test, and nodes that run in this process."""

import logging
import os

import pytest
from clusters import Cluster
from servers import PROGRAM, Server


@pytest.fixture
def new_server(tmp_path, monkeypatch):
    """Start a NATS server with these options. Without one the test skips, except in CI."""
    if not os.environ.get("BDI_REQUIRE_NATS"):
        pytest.importorskip("nats")
        if PROGRAM is None:
            pytest.skip("nats-server is not installed")
    for name in [name for name in os.environ if name.startswith("NATS_")]:
        monkeypatch.delenv(name)
    servers = []

    def start(*args, **options):
        servers.append(Server(tmp_path / f"server{len(servers)}", *args, **options))
        return servers[-1]

    yield start
    for each in servers:
        each.kill()


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def cluster(server, caplog):
    caplog.set_level(logging.WARNING, "bdi")
    with Cluster(server) as started:
        yield started
