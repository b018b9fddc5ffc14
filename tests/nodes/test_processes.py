"""Nodes as `bdi run` starts them, each in a process of its own."""

import base64
import gzip
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from servers import until
from soak import Soak

import bdi

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def launch(server, tmp_path, interruptible):
    """Start `bdi run` as a node. The result's `said()` is all that it has written."""
    processes = []

    def start(node, *arguments):
        log = tmp_path / f"{node}.log"
        command = [sys.executable, "-u", "-m", "bdi", "run", *arguments, "--node", node, "--broker", server.url]
        with log.open("w") as output:
            processes.append(process := subprocess.Popen(command, cwd=tmp_path, stdout=output, stderr=output))
        process.said = log.read_text
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_exactly_once_through_kills_and_cuts(server, tmp_path):
    assert Soak(tmp_path, server, 2000, seconds=3).run(1, seed=1).total() == 7


def test_the_guides_example_and_one_page_from_two_traces(launch, tmp_path, cli):
    for title, text in re.findall(
        r'```bdi title="(.*?)"\n(.*?)```', (ROOT / "docs/guides/nodes.md").read_text(), re.DOTALL
    ):
        (tmp_path / title).write_text(text)
    (tmp_path / "depot.mas2j").write_text("MAS depot { agents: dispatcher; robot #2; }")
    hq = launch("hq", "depot.mas2j", "--agents", "dispatcher", "--trace", "hq.jsonl")
    until(lambda: "waiting for robot1, robot2" in hq.said())
    floor = launch("floor1", "robot.bdi#2", "--trace", "floor1.jsonl")
    assert hq.wait(60) == 0
    assert hq.said().splitlines()[1:] == ["[dispatcher] robot1 took 1 s", "[dispatcher] robot2 took 1 s"]
    assert floor.poll() is None
    floor.send_signal(signal.SIGTERM)
    floor.wait(60)
    assert floor.said().splitlines() == [
        "[robot1] fetches bolts for dispatcher",
        "[robot2] fetches nuts for dispatcher",
    ]
    assert cli("view", tmp_path / "hq.jsonl", tmp_path / "floor1.jsonl").status == 0
    packed = max(re.findall(r"H4sI[\w+/=]+", (tmp_path / "hq.html").read_text()), key=len)
    page = json.dumps(json.loads(gzip.decompress(base64.b64decode(packed))))
    assert "robot1 on node floor1 to achieve fetch(bolts" in page
    assert "[robot1] fetch(bolts" in page  # `why` has followed the delegation into the other trace
    assert "fetches nuts for dispatcher" in page
    assert "given twice" in cli("view", tmp_path / "hq.jsonl", tmp_path / "hq.jsonl").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--node", "a"], "--node and --broker go together"),
        (["--wait-for", "a"], "need --node"),
        (["--node", "a", "--broker", "nats://127.0.0.1:1", "--clock", "virtual"], "a virtual clock"),
        (["--node", "a", "--broker", "nats://127.0.0.1:1", "--record", "r.jsonl"], "can't be used with --node"),
        (["--node", "a", "--broker", "nats://127.0.0.1:1", "--agents", "bb"], "there is no agent named bb"),
        (["--node", "a", "--broker", "127.0.0.1:1"], "a broker's URL is"),
    ],
)
def test_bad_arguments(cli, tmp_path, arguments, message):
    pytest.importorskip("nats")
    (tmp_path / "b.bdi").write_text("")
    result = cli("run", tmp_path / "b.bdi", *arguments)
    assert result.status == 2
    assert message in result.err


def test_a_name_that_is_taken_stops_the_command_and_frees_its_node(cluster, cli, tmp_path):
    cluster.node("one", {"b": ""})
    (tmp_path / "b.bdi").write_text("")
    result = cli("run", tmp_path / "b.bdi", "--node", "two", "--broker", cluster.server.url)
    assert (result.status, result.err) == (2, "there is an agent named b already, on node one\n")
    bdi.System(node="two", broker=cluster.server.url).close()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
@pytest.mark.parametrize("store", [(), ("--store", "a.db")])
def test_a_signal_ends_the_wait_for_agents_and_frees_the_node(launch, server, cli, tmp_path, number, status, store):
    (tmp_path / "a.bdi").write_text("!go. +!go <- .print(ran).")
    node = launch("one", "a.bdi", "--wait-for", "nobody", *store)
    until(lambda: "waiting for nobody" in node.said())
    node.send_signal(number)
    assert (node.wait(60), node.said()) == (status, "waiting for nobody\n")
    assert cli("nodes", "--broker", server.url).out.splitlines()[1:] == []
