"""What a node refuses: names that are taken, bad mail, and what can't work across processes."""

import asyncio
import datetime
import decimal
import math
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import until

import bdi

pytestmark = pytest.mark.slow

FAILS = '-!G[error(E), error_msg(M)] <- .print(E, ": ", M).'


def test_two_nodes_cant_hold_one_name(cluster):
    cluster.node("one", {"robot": ""})
    with pytest.raises(ValueError, match="there is an agent named robot already, on node one"):
        cluster.node("two", {"robot": ""})


def test_one_of_several_nodes_that_claim_at_once_wins(cluster):
    systems, barrier = [cluster.node(f"n{number}", {}) for number in range(4)], threading.Barrier(4)

    def claim(system):
        for number in range(10):
            barrier.wait()
            try:
                bdi.Agent.from_source("", name=f"a{number}", system=system)
            except ValueError:
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(claim, systems))
    assert sorted(name for system in systems for name in system.agents) == [f"a{number}" for number in range(10)]


def test_created_agents_get_names_that_are_free_everywhere(cluster):
    source = "!go. +!go <- .create_agent(worker); .sleep(1); .all_names(Names); .sort(Names, Sorted); .print(Sorted)."
    cluster.apart(a=source, b=source)
    cluster.run()
    assert cluster.lines == ["[a,b,worker,worker_1]"] * 2


def test_two_processes_cant_be_one_node(cluster):
    cluster.node("one", {}, lease=1)
    with pytest.raises(bdi.BrokerError, match="node one is running already"):
        bdi.System(node="one", broker=cluster.server.url)


def test_names_that_a_subject_cant_hold(cluster):
    cluster.node("floor 1.*>", {"a b.>": '!go. +!go <- .send("é.*", askOne, p(_), p(X)[source(S)]); .print(X, S).'})
    cluster.node("étage=2", {"é.*": "p(1)."})
    cluster.meet()
    cluster.run()
    assert cluster.lines == ["1é.*"]


def test_values_arrive_as_they_were_sent(cluster):
    moment = datetime.datetime(2030, 1, 2, tzinfo=datetime.UTC)
    values = ['a\n"\0\ud800é', 2**70, -math.inf, decimal.Decimal("1.10"), moment, uuid.uuid4(), None, b"\xff"]
    values += [{"a": [1, {"b": 2.5}]}, list(range(100)), [list(range(20))] * 3, True, (1, 2)]
    cluster.apart(a="+!send(X) <- .send(b, tell, got(X)).", b="")
    local = bdi.Agent.from_source("")
    for value in values:
        cluster.agents["a"].adopt("send", value)
        local.believe("got", value)
    cluster.run()
    assert sorted(map(repr, cluster.agents["b"].query("got(X)"))) == sorted(map(repr, local.query("got(X)")))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (".set.create(S); .send(b, tell, s(S))", "it holds a set, which only the agents of one process can share"),
        (".queue.create(S); .send(b, askOne, s(S), _)", "it holds a queue"),
        (".map.create(S); .delegate(b, s(S))", "it holds a map"),
        ("?thing(X); .broadcast(tell, s(X))", "a object is not plain data"),
        ("?large(X); .send(b, tell, s(X))", "bytes, and the limit is 1,000,000"),
        (".send(b, askOne, set(_), _)", "ask_failed: b can't send its answer (it holds a set"),
        (".delegate(b, set(_))", "delegation_failed: b achieved the goal, but the message can't go to a"),
        (".kill_agent(b)", "other_node: .kill_agent can't reach b on node b_node"),
    ],
)
def test_what_cant_travel_fails_the_step(cluster, steps, cause):
    nested = "nested(0, z). nested(N, s(X)) :- N > 0 & nested(N - 1, X)."
    a = f"{nested} +!go <- {steps}. +!fine <- ?nested(150, X); .send(b, tell, X). {FAILS}"
    cluster.apart(a=a, b="+?set(S) <- .set.create(S). +!set(S) <- .set.create(S).")
    cluster.agents["a"].believe("thing", object())
    cluster.agents["a"].believe("large", "x" * 1_000_000)
    cluster.agents["a"].adopt("go")
    cluster.agents["a"].adopt("fine")
    cluster.run()
    assert len(cluster.lines) == 1
    assert cause in cluster.lines[0]
    assert cluster.agents["b"].holds("s(s(_))")
    assert not cluster.systems["a_node"].registry.questions


def test_a_shared_resource_is_refused_by_name(cluster):
    with pytest.raises(bdi.LoadError, match="resource aisle is shared, which can't work across nodes"):
        cluster.node("one", {"robot": "resource aisle(A) shared."})
    assert cluster.node("two", {"robot": "resource aisle(A)."}).agents


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node": "a"}, "node= and broker= go together"),
        ({"broker": "nats://127.0.0.1:1"}, "node= and broker= go together"),
        ({"node": "", "broker": "nats://127.0.0.1:1"}, "a node's name"),
        ({"node": "a", "broker": "nats://127.0.0.1:1", "clock": "virtual"}, "a virtual clock"),
        ({"node": "a", "broker": "http://127.0.0.1:1"}, "a broker's URL is"),
    ],
)
def test_bad_options(options, message):
    pytest.importorskip("nats")
    with pytest.raises(ValueError, match=message):
        bdi.System(**options)


def test_snapshots_and_recordings_are_refused(cluster, tmp_path):
    system = cluster.node("one", {"a": ""})
    with pytest.raises(bdi.SnapshotError, match="a node"):
        system.restore(system.snapshot())
    with pytest.raises(ValueError, match="a node"), system.record(tmp_path / "run.jsonl"):
        pass


def test_a_filter_narrows_what_other_nodes_may_send(cluster):
    a = "!g(1). !g(2). !g(3). +!g(1) <- .send(b, askOne, p, _). +!g(2) <- .delegate(b, x). "
    cluster.apart(a=a + "+!g(3) <- .send(b, tell, ok); .send(b, achieve, x)." + FAILS, b="+!x <- .print(no).")
    cluster.agents["b"].accept(lambda message: message.performative == "tell")
    cluster.run()
    assert sorted(cluster.lines) == ["ask_failed: b refuses the question, so it won't answer p", "refused: b refuses x"]
    assert cluster.agents["b"].holds("ok[source(a)]")
    with pytest.raises(PermissionError, match="a member of the system"):
        cluster.agents["b"].receive("a", "tell", "forged")


def test_bad_mail_is_refused_and_logged_and_the_node_lives(new_server, caplog):
    from clusters import Cluster

    with Cluster(new_server("max_payload: 2MB")) as cluster:
        cluster.apart(a="+!go <- .send(b, tell, fine).", b="", c="")
        target, numbers = cluster.systems["b_node"].runner.node.id, iter(range(1, 100))

        def envelope(*mail, **fields):
            head = {"version": 1, "source": "12345678", "target": target, "seen": 10**9, "mail": mail}
            head |= {"joined": 1, "resumed_after": 0}
            return head | {"first": next(numbers) if mail else 1} | fields

        def with_tables(content, **tables):
            return ["b", "a", "tell", content, "", "", [], {"variables": [], "containers": []} | tables]

        itself = {"list": 0, "from": 0}
        cases = [
            (b"\xff{", "it is not JSON"),
            (b"[" * 100_000, "nested too deeply"),
            ([], "it has no version"),
            (envelope(version=2), "it has format 2, and this bdi reads up to 1"),
            (envelope(first="1"), "'first' is wrong"),
            (envelope(target="87654321"), "it is for an earlier run"),
            (envelope(padding="x" * 2**20), "bytes, and the limit is 1,048,576"),
            (envelope(7), "7 is not a message"),
            (envelope(["b", "a", "tell", {"pickle": "x"}]), "is not a term"),
            (envelope(["b", "a", "tell", {"variable": 3}]), "a damaged term"),
            (envelope(with_tables(itself, lists=[[[itself], []]])), "a term has no end"),
            (envelope(with_tables({"variable": 0}, variables=[["X", [{"variable": 0}]]])), "a variable that is bound"),
            (envelope(["b", "a", "delegate", "g", "job1", "", ["soon"], None]), "it is not a 'delegate'"),
            (envelope(["b", "c", "tell", "forged"]), "it claims to be from 'c'"),
            (envelope(["b", "b", "tell", "forged"]), "it claims to be from 'b'"),
            (envelope(["b", "self", "tell", "forged"]), "it claims to be from 'self'"),
            (envelope(["", "", "probe", {"text": "{}"}]), "it has no version"),
            (envelope(["b", "a", "tell", "after_a_gap"], first=50), "messages 11 to 49 from node a_node are missing"),
        ]
        for payload, cause in cases:
            caplog.clear()
            cluster.publish("bdi.mail.b_node.a_node", payload)
            cluster.until(lambda cause=cause: cause in caplog.text)
        cluster.publish("bdi.mail.b_node.stranger", envelope(["b", "x", "tell", "forged"]))
        cluster.publish(
            "bdi.names.c_node.9", {"version": 1, "id": cluster.systems["c_node"].runner.node.id, "agent": "a"}
        )
        cluster.publish("bdi.names.c_node.node", {"version": 2})
        cluster.publish("bdi.mail.b_node.c_node", envelope(["b", "a", "tell", "forged"], first=1))
        causes = "no such node has joined", "refused the record 'bdi.names.c_node.node'", "it claims to be from 'a'"
        cluster.until(lambda: all(cause in caplog.text for cause in causes))
        cluster.agents["a"].adopt("go")
        cluster.until(lambda: cluster.agents["b"].holds("fine & after_a_gap"))
        assert not cluster.agents["b"].holds("forged")


def test_run_waits_for_mail_and_a_long_action_keeps_the_lease(server):
    """With the real clock and threads: the loop passes between `run` and its own thread."""
    one, two = (bdi.System(node=name, broker=bdi.Broker(server.url, lease=1)) for name in ("one", "two"))
    arrived = threading.Event()
    a = bdi.Agent.from_source(
        "+!go <- .send(b, tell, hi); block; .send(b, askOne, hi, X); +got(X); .stopMAS.", system=one
    )
    a.action(lambda: arrived.wait(30), name="block")
    bdi.Agent.from_source("+hi <- note.", name="b", system=two).action(arrived.set, name="note")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(two.run)
        try:
            one.wait_for_agents(["b"])
            a.adopt("go")
            one.run(60)
            assert a.holds("got(hi)")
            one.close()
            until(lambda: "agent" not in two.registry)
            assert not running.done()  # neither being idle nor the other's `.stopMAS` ends it
        finally:
            two.close()
        running.result()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("bdi node")]


def test_under_asyncio(server):
    async def main():
        one, two = (bdi.System(node=name, broker=server.url) for name in ("one", "two"))
        a = bdi.Agent.from_source("+!go(X) <- .delegate(b, double(21, X)).", system=one)
        bdi.Agent.from_source("+!double(X, 2 * X).", name="b", system=two)
        await asyncio.to_thread(one.wait_for_agents, ["b"])
        async with one, two:
            await a.achieve("go", 42)
        await one.aclose()
        await two.aclose()

    asyncio.run(main())
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("bdi node")]
