"""The host's side of snapshots."""

import asyncio
import os

import pytest

import bdi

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
    assert new.agent.restore(old.agent.snapshot()) == []
    for outcome in (old, new):
        outcome.agent.perceive([("seen", 1), ("seen", 2)])
        outcome.agent.run()
    assert old.printed == new.printed == ["1", "hello", "hello", "2"]
    assert replaced.state == "dropped"


@pytest.mark.parametrize("clauses", ["", "cost 0.1", "on_pause { true }"])
@pytest.mark.parametrize("when", ["inside", "after"])
def test_an_action_in_flight_is_not_run_again(start, tmp_path, clauses, when):
    old, new, file = worker(start, clauses), worker(start, clauses), tmp_path / "agent.json"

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
