"""Delegations whose partner is down, cut off or behind with its mail."""

import time

import pytest

import bdi

pytestmark = pytest.mark.slow

FIELD = """
    resource line. goal irrigate deadline 3. goal frost.
    +!irrigate uses line cleanup { .print("shut") } <- .delegate(pump, water, 2).
    -!irrigate <- .print("failed").
    +!frost uses line <- .print("frost")."""
PUMP = '+!water cleanup { .sleep(1000) } <- .print("open"); .sleep(60).'


def field_and_pump(cluster, tmp_path, field=FIELD, pump=PUMP, **settings):
    cluster.node("pumps", {"pump": pump}, store=tmp_path / "pumps.db", **settings)
    cluster.node("fields", {"field": field}, store=tmp_path / "fields.db")
    cluster.meet()
    cluster.run(0)
    return cluster.agents["field"]


def stop(cluster, node):
    cluster.systems[node].grace = 0
    cluster.systems.pop(node).close()
    if cluster.systems:
        cluster.run(0)


def times(cluster):
    return {text: t for t, _, text in cluster.printed}


def test_an_asker_does_not_wait_for_a_partner_that_is_down(cluster, tmp_path):
    field = field_and_pump(cluster, tmp_path)
    stop(cluster, "pumps")
    field.adopt("irrigate")
    cluster.run(1)
    field.adopt("frost")
    cluster.run(100)
    assert times(cluster) == {"shut": 2, "failed": 2, "frost": 2}


@pytest.mark.parametrize("asker_restarts", [False, True])
def test_an_asker_stops_waiting_when_its_partner_goes_down(cluster, tmp_path, asker_restarts):
    field = field_and_pump(cluster, tmp_path)
    field.adopt("irrigate")
    cluster.run(5)
    field.adopt("frost")
    cluster.run(0)
    assert "waits for pump on node pumps to stop work on water" in field.why("frost")
    if asker_restarts:
        stop(cluster, "fields")
    stop(cluster, "pumps")
    if asker_restarts:
        cluster.node("fields", {"field": FIELD}, store=tmp_path / "fields.db")
    cluster.run(100)
    assert times(cluster) == {"open": 0, "shut": 5, "failed": 5, "frost": 5}


def test_an_asker_waits_for_a_slow_partner_only_for_the_grace(cluster, tmp_path, caplog):
    field = field_and_pump(cluster, tmp_path)
    cluster.systems["fields"].grace = 10
    field.adopt("irrigate")
    cluster.run(100)
    assert times(cluster) == {"open": 0, "shut": 12, "failed": 12}
    assert "no longer waits for pump on node pumps to stop work on water: the grace of 10 s is over" in caplog.text


ASKER = """
    goal timed(G) deadline 2. goal kept(G).
    +!timed(G) <- .delegate(pump, G).
    +!kept(G) <- .delegate(pump, G).
    +!limited(G) <- .delegate(pump, G, 2).
    +!chat <- .send(pump, tell, news).
    -!G[error(E)] <- .print(E)."""
WORKER = """
    resource pump. !tick. +!tick <- .sleep(0.01); !tick.
    +!plain <- .print("open").
    +!managed uses pump <- .print("open")."""
IDLE_WORKER = WORKER.replace("!tick. ", "", 1)


def start_pump(cluster, tmp_path, source=IDLE_WORKER):
    cluster.node("pumps", {"pump": source}, store=tmp_path / "pumps.db")
    cluster.run(0)


@pytest.mark.parametrize("work", ["plain", "managed"])
@pytest.mark.parametrize("goal", ["timed", "limited"])
@pytest.mark.parametrize("is_withdrawn", [True, False])
def test_a_request_whose_time_has_passed_is_not_started(cluster, tmp_path, goal, work, is_withdrawn):
    field = field_and_pump(cluster, tmp_path, ASKER, IDLE_WORKER)
    stop(cluster, "pumps")
    field.adopt(goal, bdi.Structure(work))
    cluster.run(3 if is_withdrawn else 1)
    fields = cluster.systems.pop("fields")  # so it is not stepped, and withdraws nothing more
    cluster.clock.time = 3
    start_pump(cluster, tmp_path)
    cluster.systems["fields"] = fields
    cluster.run()
    assert cluster.lines == ["expired" if goal == "timed" else "partner_silent"]


@pytest.mark.parametrize("envelopes_between", [0, 300])
def test_a_request_with_its_withdrawal_behind_it_is_not_started(cluster, tmp_path, envelopes_between):
    cluster.clock.time = time.time()  # as the broker's is, so that the pump's timers fall between the messages
    field = field_and_pump(cluster, tmp_path, ASKER, WORKER)
    stop(cluster, "pumps")
    goal = field.adopt("kept", bdi.Structure("plain"))
    cluster.run(0)
    for _ in range(envelopes_between):
        field.adopt("chat")
        cluster.run(0)
    goal.drop()
    field.adopt("kept", bdi.Structure("managed"))
    cluster.run(0)
    cluster.clock.time = time.time()
    start_pump(cluster, tmp_path, WORKER)
    assert cluster.lines == ["open"]


@pytest.mark.parametrize("pauses", [1, 2])
def test_a_request_that_has_been_paused_starts_only_when_it_is_resumed(cluster, tmp_path, pauses):
    field = field_and_pump(cluster, tmp_path, ASKER, IDLE_WORKER)
    stop(cluster, "pumps")
    goal = field.adopt("limited", bdi.Structure("plain"))
    for change in [goal.pause, goal.resume, goal.pause][: 2 * pauses - 1]:
        cluster.run(0)
        change()
    cluster.run(10)
    start_pump(cluster, tmp_path)
    assert cluster.lines == []
    goal.resume()
    field.step()
    cluster.run()
    assert (cluster.lines, goal.state) == (["open"], "achieved")


def test_time_spent_paused_does_not_count_against_a_waiting_request(cluster, tmp_path):
    field = field_and_pump(cluster, tmp_path, ASKER, IDLE_WORKER)
    stop(cluster, "pumps")
    goal = field.adopt("limited", bdi.Structure("plain"))
    cluster.run(1)
    goal.pause()
    cluster.run(10)
    goal.resume()
    field.step()
    cluster.run(0)
    start_pump(cluster, tmp_path)
    assert (cluster.lines, goal.state) == (["open"], "achieved")
