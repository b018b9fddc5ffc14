"""Starting a node again, starts that fail, and looking at a node that is down."""

import io
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from clusters import Cluster

import bdi

pytestmark = pytest.mark.slow


@pytest.fixture
def run(cli, server, tmp_path, monkeypatch):
    """Run a plan file as a node with a store, for one step."""
    monkeypatch.chdir(tmp_path)

    def as_node(file, source, *more, node="pumps", store="pumps.db"):
        (tmp_path / file).write_text(source)
        return cli("run", file, "--node", node, "--broker", server.url, "--store", store, "--until", "0", *more)

    return as_node


def test_nodes_start_together_on_a_new_broker_and_stop_cleanly(new_server, caplog):
    # Each finds no streams, and makes them. Their leases differ, so the broker refuses all but the first bucket.
    def start(number):
        cluster.node(f"n{number}", {f"a{number}": ""}, lease=10 + number)

    for _ in range(3):
        with Cluster(new_server()) as cluster, ThreadPoolExecutor(8) as threads:
            list(threads.map(start, range(8)))
            assert cluster.systems["n0"].wait_for_agents([f"a{number}" for number in range(8)], 30) == []
    assert "lost the broker" not in caplog.text


def test_a_lone_agent_keeps_its_name(cluster, cli, run, tmp_path):
    pump = "+!water <- .wait(ready)."
    cluster.node("pumps", {"pump": pump}, store=tmp_path / "pumps.db")
    cluster.node("fields", {"field": "+!go <- .delegate(pump, water)."})
    cluster.meet()
    goal = cluster.agents["field"].adopt("go")
    cluster.run()
    cluster.close("pumps")
    refused, preview = run("pump_v2.bdi", pump), cli("upgrade", "--dry-run", "pumps.db", "pump_v2.bdi")
    assert (refused.status, preview.status) == (2, 1)
    assert "To keep the name, call the plan file pump.bdi" in refused.err
    assert "To keep the name, call the plan file pump.bdi" in preview.out
    assert cluster.systems["fields"].wait_for_agents(["pump", "pump_v2"], 0.2) == ["pump_v2"]
    cluster.node("pumps", {"pump": pump}, store=tmp_path / "pumps.db")
    cluster.agents["pump"].believe("ready")
    cluster.until(lambda: goal.state != "active")
    assert goal.state == "achieved"


@pytest.mark.parametrize(("node", "store"), [("pumps", "a.db"), ("pumps", "b.db"), ("other", "a.db")])
def test_a_first_start_that_fails_leaves_nothing_claimed(cli, run, server, node, store):
    for _ in range(2):
        assert "give --actions" in run("pump.bdi", "!go. +!go <- valve.", store="a.db").err
    assert cli("nodes", "--broker", server.url).out.splitlines()[1:] == []
    result = run("pump.bdi", "!go. +!go <- .print(ok).", node=node, store=store)
    assert (result.status, result.out, result.err) == (0, "[pump] ok\n", "")


def test_a_first_step_that_fails_in_python_leaves_nothing_claimed(cluster, tmp_path):
    system = cluster.node("pumps", {"pump": "+!go <- valve."}, store=tmp_path / "pumps.db")
    with pytest.raises(bdi.LoadError):
        system.step()
    cluster.close("pumps")
    assert list(cluster.node("other", {"pump": ""}).agents) == ["pump"]


def test_a_later_start_that_fails_keeps_the_name_until_the_command_that_is_advised(cli, run):
    run("pump.bdi", "")
    assert run("pump.bdi", "!go. +!go <- valve.").status == 2
    by_agent, by_node = run("pump.bdi", "", node="other", store="b.db").err, run("pump.bdi", "", store="c.db").err
    assert "there is an agent named pump already, on node pumps, which is down" in by_agent
    assert by_agent.split("`")[1] == by_node.split("`")[1]
    assert cli(*shlex.split(by_agent.split("`")[1])[1:]).status == 0
    assert run("pump.bdi", "", node="other", store="b.db").status == 0


def test_the_name_of_a_running_node_is_refused_as_running(cluster, run, tmp_path):
    cluster.node("pumps", {}, store=tmp_path / "first.db")
    assert run("pump.bdi", "").err == "node pumps is running already, or its lease has yet to run out\n"


def test_until_ends_the_wait_for_agents(cli, run, server):
    result = run("pump.bdi", "!go. +!go <- .print(ran).", "--wait-for", "nobody")
    assert (result.status, result.out) == (0, "")
    assert "--until ended the wait for nobody" in result.err
    assert cli("nodes", "--broker", server.url).out.splitlines()[1:] == []


def test_a_restart_keeps_the_earlier_traces(cli, run, tmp_path):
    texts = []
    for _ in range(3):
        result = run("pump.bdi", "!go. +!go <- .sleep(1000).", "--trace", "pump.jsonl")
        texts.append((tmp_path / "pump.jsonl").read_text())
    assert "the earlier pump.jsonl is kept as pump.2.jsonl" in result.err
    names = ["pump.1.jsonl", "pump.2.jsonl", "pump.jsonl"]
    assert [(tmp_path / name).read_text() for name in names] == texts
    assert cli("view", *names).status == 0


def test_the_console_reads_the_store_of_a_node(cluster, cli, tmp_path, monkeypatch):
    (tmp_path / "field.bdi").write_text(source := "!go. +!go <- .delegate(pump, water).")
    cluster.node("pumps", {"pump": "+!water <- .wait(ready)."})
    cluster.node("fields", {"field": source}, store=tmp_path / "fields.db")
    cluster.meet()
    cluster.run()
    cluster.close("fields")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"why go\ndrop go")))
    result = cli("console", "--attach", tmp_path / "fields.db", tmp_path / "field.bdi")
    assert "waits for pump on node pumps to achieve water" in result.out
    assert "can only be read" in result.out + result.err


def test_a_node_that_left_before_its_first_step_can_join_again_on_its_store(cluster, tmp_path):
    cluster.node("fields", {"field": "+!go <- .delegate(pump, water)."})
    pumps = cluster.node("pumps", {"pump": "+!water."}, store=tmp_path / "pumps.db")
    cluster.meet()
    del cluster.systems["pumps"]  # so it takes no step
    first = cluster.agents["field"].adopt("go")
    cluster.until(lambda: "waits for pump" in first.why())
    pumps.close()
    cluster.until(lambda: first.state == "failed")
    cluster.node("pumps", {"pump": "+!water."}, store=tmp_path / "pumps.db")
    cluster.meet()
    cluster.step()
    second = cluster.agents["field"].adopt("go")
    cluster.until(lambda: second.state == "achieved")
