"""The host's side of snapshots."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bdi
from bdi.explain.trace_reader import read_trace

PLANS = """
!hello. +!hello <- .print(hello).
+!work {clauses} <- .print(first); call; .print(last).
-!work[error(E)] <- .print(E).
+seen(X) <- .print(X).
"""


def worker(start, clauses=""):
    outcome = start(PLANS.replace("{clauses}", clauses))
    outcome.calls, outcome.called = [], asyncio.Event()

    @outcome.agent.action(timeout=50)
    async def call():
        outcome.calls.append(None)
        outcome.called.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)

    return outcome


def test_nothing_is_lost_or_doubled_by_a_snapshot_before_the_first_step(start):
    old, new = worker(start), worker(start)
    old.agent.perceive([("seen", 1)])
    old.agent.adopt("hello")
    new.agent.believe("seen", "replaced")
    replaced = new.agent.adopt("work")
    assert new.agent.restore(old.agent.snapshot()) == [
        '[agent] what it believed before the restore is lost: seen("replaced")',
        "[agent] goals that were adopted before the restore are dropped: work",
    ]
    for outcome in (old, new):
        outcome.agent.perceive([("seen", 1), ("seen", 2)])
        outcome.agent.run()
    assert old.printed == new.printed == ["1", "hello", "hello", "2"]
    assert replaced.state == "dropped"


@pytest.mark.slow
@pytest.mark.parametrize("clauses", ["", "cost 0.1", "on_pause { true }"])
@pytest.mark.parametrize("when", ["inside", "after"])
def test_an_action_in_flight_is_not_run_again(start, tmp_path, clauses, when):
    old, new, file = worker(start, clauses), worker(start, clauses), tmp_path / "agent.json"
    old.agent.system.grace = 0.01

    async def serve():
        async with old.agent:
            old.agent.adopt("work")
            await old.called.wait()
            old.agent.save(file)
            with pytest.raises(bdi.SnapshotError, match="in flight"):
                old.agent.restore(file.read_text())
        if when == "after":
            old.agent.save(file)

    asyncio.run(serve())
    new.agent.restore(file.read_bytes())
    assert [str(goal) for goal in new.agent.goals] == ["work"]
    new.agent.run()
    assert (new.printed, new.calls) == (["interrupted"], [])


def test_a_snapshot_while_an_action_unwinds_has_the_cleanup_still_to_run(start):
    old, new = (worker(start, "cleanup { .print(tidy) }") for _ in range(2))
    goal = old.agent.adopt("work")
    while not old.calls:
        old.agent.step()
    goal.drop()
    new.agent.restore(old.agent.snapshot())
    for outcome in (old, new):
        outcome.agent.run()
    assert (old.printed[-1], new.printed, new.failures) == ("tidy", ["tidy"], [])


def test_python_plans_and_functions_are_restored_into(start):
    def make():
        outcome = start("+!a <- .sleep(5); !b(twice(2)).")
        outcome.agent.function(lambda n: 2 * n, name="twice")
        outcome.agent.plan("+!b(N)", cost=0.1)(lambda n: outcome.agent.believe("got", n))
        return outcome.agent

    old, new = make(), make()
    old.adopt("a")
    old.run(1)
    assert new.restore(old.snapshot()) == []
    new.run()
    assert new.holds("got(4)")


def test_a_refused_snapshot_leaves_the_agent_to_start_as_usual(start):
    outcome = worker(start)
    goal = outcome.agent.adopt("hello")
    with pytest.raises(bdi.SnapshotError):
        outcome.agent.restore("{}")
    outcome.agent.run()
    assert (outcome.printed, goal.state) == (["hello", "hello"], "achieved")


def test_a_save_that_fails_leaves_the_old_file_and_no_other(start, tmp_path, monkeypatch):
    agent, file = start("").agent, tmp_path / "agent.json"
    agent.save(file)
    before = file.read_text()
    agent.believe("more")

    def full(_):
        raise OSError("the disk is full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="full"):
        agent.save(file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], before)


@pytest.mark.slow
def test_saves_from_two_threads_lose_nothing(tmp_path):
    def order(agent, number):
        agent.believe("order", number)
        agent.save(tmp_path / "s.json")

    for _ in range(30):
        agent, again = (bdi.Agent.from_source("order(none).") for _ in range(2))
        runner = threading.Thread(target=agent.run, kwargs={"keep_waiting": True})
        handlers = [threading.Thread(target=order, args=(agent, number)) for number in range(4)]
        for thread in (runner, *handlers):
            thread.start()
        for handler in handlers:
            handler.join()
        agent.close()
        runner.join()
        again.restore((tmp_path / "s.json").read_text())
        assert len(again.query("order(K)")) == 5


@pytest.mark.slow
def test_the_next_save_removes_what_a_killed_one_left(start, tmp_path):
    dies = "import bdi, os, sys; os.fsync = lambda _: os._exit(9); bdi.Agent.from_source('').save(sys.argv[1])"
    file = tmp_path / "agent.json"
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", dies, file], check=False).returncode == 9
        assert len(list(tmp_path.iterdir())) == 1
    start("").agent.save(file)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.skipif(sys.platform == "win32", reason="there, the second of two writers gets an error")
def test_agents_that_save_to_one_file_at_once_leave_it_whole(start, tmp_path):
    file, agents = tmp_path / "agent.json", [start(f"n({'1' * size}).").agent for size in (1, 100, 1000)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda agent: agent.save(file), agents * 30))
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_text() in [agent.snapshot() for agent in agents]


def test_where_there_can_be_no_snapshot(start):
    outcome = start("!a. +!a <- keep.")
    outcome.agent.action(outcome.agent.snapshot, name="keep")
    outcome.agent.run()
    assert "a step is half done" in outcome.failures[0].message
    bdi.Agent.from_source("", name="other", system=outcome.agent.system)
    with pytest.raises(bdi.SnapshotError, match="shares its system with other"):
        outcome.agent.snapshot()


def test_a_recording_can_begin_with_a_restore(tmp_path):
    old, new = (bdi.Agent.from_source("+n(X) <- +m(X).") for _ in range(2))
    old.believe("n", 1)
    with new.record(tmp_path / "run.jsonl"):
        new.restore(old.snapshot())
        new.run()
    assert bdi.replay(tmp_path / "run.jsonl").agents["agent"].holds("m(1)")


SLEEPER = """
goal nap when tired target rested. tired. !go.
+!go <- .create_agent(child); .send(child, tell, hello); .sleep(10); .print(end).
+!nap <- .sleep(20); +rested.
"""


def test_a_restored_run_on_a_virtual_clock_is_recorded_replayed_and_explained(start, cli, tmp_path):
    old, new, trace = start(SLEEPER), start(SLEEPER), tmp_path / "run.jsonl"
    old.agent.run(5)
    with new.agent.record(trace):
        with pytest.raises(bdi.SnapshotError):
            new.agent.restore(old.agent.snapshot()[:-9])
        assert new.agent.restore(old.agent.snapshot()) == []
        assert new.agent.system.clock.now() == 5
        new.agent.run(10)
    assert [(event.t, event.text) for event in new.events if isinstance(event, bdi.PrintEvent)] == [(10, "end")]
    assert bdi.replay(trace).agents["child"].holds("hello")
    believed = [(each["agent"], each["belief"]) for each in read_trace(trace) if each["kind"] == "belief"]
    assert believed == [("agent", "tired[source(self)]"), ("child", "hello[source(agent)]")]
    why = cli("why", trace, "nap")
    assert ("nap is active" in why.out, "until t=20" in why.out, why.err) == (True, True, "")
    refusal = cli("regress", trace)
    assert (refusal.status, refusal.out) == (2, "")
    assert "restored from a snapshot, which a test can't start from; use bdi replay" in refusal.err


def test_recording_after_a_restore_says_which_order_works(start, tmp_path):
    agent = start("").agent
    agent.restore(start("").agent.snapshot())
    with pytest.raises(RuntimeError, match="call restore first thing inside"), agent.record(tmp_path / "run.jsonl"):
        pass


@pytest.mark.parametrize("path", ["s.json", "/var/lib/my agent/state", r"C:\bdi\s.json", b"s.json", Path("s.json")])
def test_a_path_in_place_of_the_text_gets_a_hint(start, path):
    with pytest.raises((bdi.SnapshotError, TypeError), match=r"for a file, pass Path\(path\).read_bytes"):
        start("").agent.restore(path)
