"""Nodes and brokers that are missing, full, cut off or gone."""

import shutil
import socket
import time

import pytest
from servers import until

import bdi

pytestmark = pytest.mark.slow

COUNTER = "last(0). +!n(N) : last(L) <- -+last(N); if (N \\== L + 1) { +disorder(L, N) }."
SENDER = '+!count(A, B) <- for (.range(N, A, B)) { .send(counter, achieve, n(N)) }; .print("sent ", B).'


def counted(cluster, number):
    cluster.until(lambda: cluster.agents["counter"].holds(f"last({number})"))
    assert cluster.agents["counter"].query("disorder(A, B)") == []


def test_no_broker_at_the_start(new_server, cli, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"nats://127.0.0.1:{reserved.getsockname()[1]}"
        (tmp_path / "a.bdi").write_text("")
        result = cli("run", tmp_path / "a.bdi", "--node", "hq", "--broker", url)
    assert (result.status, result.err) == (2, f"node hq can't use the broker at {url}: nothing is listening there\n")


def test_no_jetstream(new_server):
    with pytest.raises(bdi.BrokerError, match="it has no JetStream"):
        bdi.System(node="hq", broker=new_server(jetstream=False).url)


def test_the_next_server_is_tried(cluster):
    proxy = cluster.proxy()
    proxy.cut(block=True)
    assert cluster.node("hq", {"a": ""}, f"{proxy.url},{cluster.server.url}").agents


def test_local_work_goes_on_without_the_broker_and_mail_catches_up(cluster, caplog):
    local = "+!local <- .send(friend, tell, hello). +!hire <- .create_agent(x). -!hire[error_msg(M)] <- .print(M)."
    cluster.node("one", {"sender": SENDER + local, "friend": ""})
    cluster.node("two", {"counter": COUNTER})
    cluster.meet()
    sender = cluster.agents["sender"]
    sender.adopt("count", 1, 50)
    counted(cluster, 50)
    cluster.server.kill()
    sender.adopt("count", 51, 100)
    sender.adopt("local")
    cluster.until(lambda: "sent 100" in cluster.lines and cluster.agents["friend"].holds("hello"))
    until(lambda: "node one: lost the broker" in caplog.text)
    with pytest.raises(bdi.BrokerError, match="the name late can't be claimed"):
        bdi.Agent.from_source("", name="late", system=cluster.systems["one"])
    sender.adopt("hire")
    cluster.until(lambda: "the name x can't be claimed at the broker" in cluster.lines[-1])
    cluster.server.start()
    counted(cluster, 100)
    assert "node one: has the broker again" in caplog.text


@pytest.mark.parametrize("side", ["one", "two"])
def test_a_lost_acknowledgement_or_delivery_repeats_nothing(cluster, side, caplog):
    proxy = cluster.proxy()
    cluster.node("one", {"sender": SENDER}, proxy.url if side == "one" else None)
    cluster.node("two", {"counter": COUNTER}, proxy.url if side == "two" else None)
    cluster.meet()
    for last in (10, 20, 30):
        proxy.loses_answers = True
        cluster.agents["sender"].adopt("count", last - 9, last)
        cluster.until(lambda last=last: f"sent {last}" in cluster.lines)
        proxy.cut()
        counted(cluster, last)
    cluster.run()
    counted(cluster, 30)
    assert "missing" not in caplog.text


def test_a_full_outbox_makes_the_plan_wait_and_then_the_host(cluster):
    proxy = cluster.proxy()
    cluster.node(
        "one", {"sender": SENDER + "+!one <- .send(other, tell, x)."}, proxy.url, max_outbox=1000, max_pending=5
    )
    cluster.node("two", {"counter": COUNTER, "other": ""})
    cluster.meet()
    sender = cluster.agents["sender"]
    proxy.cut(block=True)
    sender.adopt("count", 1, 500)
    cluster.until(
        lambda: "room in the outbox for node two (this node has lost the broker)" in sender.why("count(_, _)")
    )
    for _ in range(4):
        sender.adopt("one")
        cluster.step()
    with pytest.raises(bdi.Overloaded):
        sender.adopt("one")
    assert cluster.lines == []
    proxy.cut()
    cluster.run()
    counted(cluster, 500)
    sender.adopt("one")


def test_a_full_stream_refuses_mail_and_drops_none(cluster, caplog):
    big = "+!big(Text) <- for (.range(N, 1, 6)) { .send(counter, tell, big(N, Text)) }."
    cluster.node("one", {"sender": big})
    receiver = cluster.node("two", {"counter": ""}, max_waiting=2**21)
    cluster.meet()
    del cluster.systems["two"]  # so it is not stepped, and acknowledges nothing
    cluster.agents["sender"].adopt("big", "x" * 600_000)
    cluster.until(lambda: "mail for node two waits here, for the broker says: maximum bytes exceeded" in caplog.text)
    cluster.systems["two"] = receiver
    cluster.run()
    assert sorted(each["N"] for each in cluster.agents["counter"].query("big(N, _)")) == [1, 2, 3, 4, 5, 6]


ASKER = """
    +!ask(Who) <- .delegate(Who, job).
    +!query(Who) <- .send(Who, askOne, slow, _).
    +!job cleanup { .my_name(Me); .print(Me, " drops the job") } <- +working; .sleep(1000).
    +?slow <- +thinking; .sleep(1000).
    -!G[error(E)] <- .my_name(Me); .print(Me, " ", E)."""


def joint_work(cluster, url=None, **settings):
    """Start agents a and b, each with a question and a delegation to the other."""
    cluster.node("one", {"a": ASKER}, **settings)
    cluster.node("two", {"b": ASKER}, url)
    cluster.meet()
    for name, other in "ab", "ba":
        cluster.agents[name].adopt("ask", bdi.Structure(other))
        cluster.agents[name].adopt("query", bdi.Structure(other))
    cluster.until(lambda: all(agent.holds("working & thinking") for agent in cluster.agents.values()))


def test_a_node_that_closes_is_gone_at_once(cluster):
    joint_work(cluster)
    assert "waits for b on node two to achieve job" in cluster.agents["a"].why("ask(_)")
    assert "waits for b on node two to answer slow" in cluster.agents["a"].why("query(_)")
    cluster.close("two")
    cluster.until(
        lambda: {"a drops the job", "a ask_failed"} <= set(cluster.lines) and len(cluster.agents["a"].goals) == 0
    )
    cluster.node("two", {"b": ""})


def test_a_node_with_no_store_that_loses_its_lease_is_gone_and_learns_so(cluster):
    proxy = cluster.proxy()
    joint_work(cluster, proxy.url, lease=1)
    proxy.cut(block=True)
    cluster.until(lambda: len(cluster.lines) == 3)
    assert set(cluster.lines) == {"a partner_gone", "a ask_failed", "a drops the job"}
    proxy.cut()
    cluster.until(lambda: len(cluster.lines) == 6)
    assert set(cluster.lines[3:]) == {"b partner_gone", "b ask_failed", "b drops the job"}
    cluster.agents["b"].forget("working")
    cluster.agents["a"].adopt("ask", bdi.Structure("b"))
    cluster.until(lambda: cluster.agents["b"].holds("working"))


def test_a_name_that_was_taken_meanwhile_is_yielded(cluster, caplog):
    proxy = cluster.proxy()
    one = cluster.node("one", {"a": "+!look <- .all_names(Names); -+names(Names)."}, lease=1)
    two = cluster.node("two", {"b": "", "c": ""}, proxy.url)
    cluster.meet()
    proxy.cut(block=True)
    cluster.until(lambda: cluster.agents["a"].adopt("look") and cluster.agents["a"].holds("names([a])"))
    bdi.Agent.from_source("", name="b", system=one)
    proxy.cut()
    cluster.until(lambda: list(two.agents) == ["c"])
    assert list(one.agents) == ["a", "b"]
    assert "node two: stopped the agent b, since node one took its name" in caplog.text


def test_mail_for_a_node_with_a_store_waits_for_it(cluster, tmp_path):
    cluster.node("one", {"sender": SENDER + '+!ask <- .delegate(counter, n(21)); .print("done").'})
    cluster.node("two", {"counter": COUNTER}, store=tmp_path / "two.db")
    cluster.meet()
    cluster.agents["sender"].adopt("count", 1, 10)
    counted(cluster, 10)
    cluster.close("two")
    cluster.agents["sender"].adopt("count", 11, 20)
    cluster.until(lambda: "sent 20" in cluster.lines)
    cluster.agents["sender"].adopt("ask")
    cluster.until(lambda: "waits for counter on node two (which is down)" in cluster.agents["sender"].why("ask"))
    with pytest.raises(bdi.BrokerError, match="node two has a store, and its mail is waiting"):
        cluster.node("two", {})
    with pytest.raises(ValueError, match="there is an agent named counter already, on node two"):
        bdi.Agent.from_source("", name="counter", system=cluster.systems["one"])
    cluster.node("two", {"counter": COUNTER}, store=tmp_path / "two.db")
    counted(cluster, 21)
    cluster.until(lambda: "done" in cluster.lines)


def test_a_restarted_node_learns_who_has_gone_meanwhile(cluster, tmp_path):
    proxy = cluster.proxy()
    joint_work(cluster, proxy.url, store=tmp_path / "one.db", lease=1)
    cluster.close("one")
    proxy.cut(block=True)  # so that it says no goodbye
    cluster.close("two")
    cluster.node("two", {"b": ASKER})
    cluster.node("one", {"a": ASKER}, store=tmp_path / "one.db")
    cluster.until(lambda: {"a partner_gone", "a ask_failed", "a drops the job"} <= set(cluster.lines))


def test_an_answer_that_came_in_time_beats_a_time_out_across_a_restart(cluster, tmp_path):
    cluster.clock.time = time.time()  # as the broker's is
    asker = {"a": "+!ask <- .send(b, askOne, slow(_), Answer, 60000); .print(Answer)."}
    cluster.node("one", asker, store=tmp_path / "one.db")
    cluster.node("two", {"b": "+?slow(yes) <- +thinking; .wait(ready)."})
    cluster.meet()
    cluster.agents["a"].adopt("ask")
    cluster.until(lambda: cluster.agents["b"].holds("thinking"))
    cluster.close("one")
    cluster.agents["b"].believe("ready")
    cluster.step()
    cluster.close("two")
    cluster.clock.time += 60.05  # the answer has waited at the broker for longer than 0.05 s
    time.sleep(0.1)
    cluster.node("one", asker, store=tmp_path / "one.db")
    cluster.until(lambda: cluster.lines)
    assert cluster.lines == ["slow(yes)[source(b)]"]


def test_a_store_that_is_put_back_from_a_backup_is_reported(cluster, tmp_path, caplog):
    def send(store, first, last):
        cluster.node("one", {"sender": SENDER}, store=tmp_path / store)
        cluster.meet()
        cluster.agents["sender"].adopt("count", first, last)
        cluster.until(lambda: f"sent {last}" in cluster.lines)
        cluster.close("one")

    cluster.node("two", {"counter": COUNTER})
    send("one.db", 1, 3)
    shutil.copy(tmp_path / "one.db", tmp_path / "backup.db")
    send("one.db", 4, 9)
    counted(cluster, 9)
    assert "old copy" not in caplog.text
    send("backup.db", 10, 11)
    cluster.until(lambda: "node one has restarted on an old copy of its store, so its messages 4 to 9" in caplog.text)


def test_a_store_belongs_to_one_node(cluster, tmp_path):
    cluster.node("one", {"a": ""}, store=tmp_path / "one.db").step()
    cluster.close("one")
    with pytest.raises(bdi.StoreError, match="it belongs to node one"):
        cluster.node("other", {}, store=tmp_path / "one.db")
    with pytest.raises(bdi.StoreError, match="it belongs to node one"):
        bdi.System(store=tmp_path / "one.db")


def test_a_node_whose_store_is_lost_can_be_forgotten(cluster, cli, tmp_path):
    joint_work(cluster, store=tmp_path / "one.db")
    assert "is running" in cli("nodes", "--broker", cluster.server.url, "--forget", "one").err
    cluster.close("one")
    assert cli("nodes", "--broker", cluster.server.url).out.splitlines()[-2].split()[:4] == ["one", "down", "yes", "1"]
    assert cli("nodes", "--broker", cluster.server.url, "--forget", "one").status == 0
    cluster.until(lambda: "b partner_gone" in cluster.lines)
    cluster.node("one", {"a": ""})
