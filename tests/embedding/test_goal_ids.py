"""Goals that are adopted with an id."""

import asyncio
import gc
import json
import threading
import uuid
from datetime import timedelta

import pytest

import bdi

PLANS = """
+!double(X, Y) <- note(X); .sleep(10); Y = 2 * X.
+!refuse <- note(0); false.
"""


@pytest.fixture(params=["plain", "managed"])
def make(request):
    def make_agent(**options):
        source = PLANS + ("goal double(X, Y). goal refuse." if request.param == "managed" else "")
        agent = bdi.Agent.from_source(source, clock="virtual", **options)
        agent.action(make_agent.calls.append, name="note")
        return agent

    make_agent.calls = []
    return make_agent


@pytest.mark.slow
def test_an_id_gives_the_same_goal_before_during_and_after(make):
    agent = make()
    goal = agent.adopt("double", 4, bdi.ANY, id="a")
    for seconds in (0, 5, 50):
        assert agent.adopt("double", 4, bdi.ANY, id="a") is agent.goal("a") is goal
        agent.run(seconds)
    del goal
    gc.collect()
    again = agent.adopt("double", 4, bdi.ANY, id="a")
    agent.run()
    assert (again.id, again.state, again.values, make.calls) == ("a", "achieved", (4, 8), [4])
    assert agent.goal("b") is None


def test_ids_survive_a_restore_at_every_stage(make):
    agent = make()
    agent.adopt("double", 4, bdi.ANY, id="a")
    agent.adopt("refuse", id="b")
    agent.adopt("double", 5, bdi.ANY, id="c").drop()
    for seconds in (0, 5, 50, 0):
        text, agent = agent.snapshot(), make()
        agent.restore(text)
        agent.adopt("double", 4, bdi.ANY, id="a")
        agent.run(seconds)
    assert [agent.goal(id).state for id in "abc"] == ["achieved", "failed", "dropped"]
    assert agent.goal("a").values == (4, 8)
    assert "false" in agent.goal("b").why()
    assert sorted(make.calls) == [0, 4]


def test_a_restored_goal_is_listed_with_its_id_and_can_be_dropped(make):
    agent = make()
    before = agent.adopt("double", 4, bdi.ANY, id="a")
    agent.run(1)
    agent.restore(agent.snapshot())
    assert agent.goals == [agent.goal("a")] != [before]
    agent.goal("a").drop()
    agent.run()
    assert agent.goal("a").state == "dropped"


def test_an_id_cannot_be_used_for_another_goal(make):
    agent = make()
    agent.adopt("double", 4, bdi.ANY, id=17)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"the id '17' belongs to the goal double\(4"):
            agent.adopt("double", 5, bdi.ANY, id="17")
        agent.run()


@pytest.mark.parametrize("id", ["", "x" * 1001, True, 1.5, ("a",)], ids=lambda id: str(id)[:6])
def test_what_is_no_id_is_refused(id):
    with pytest.raises((TypeError, ValueError), match="a goal's id"):
        bdi.Agent.from_source("+!go.").adopt("go", id=id)


def test_an_ended_goal_is_kept_for_the_stated_time(make):
    agent, id = make(keep_ended=timedelta(minutes=1)), uuid.uuid4()
    goal = agent.adopt("double", 4, bdi.ANY, id=id)
    agent.run()
    agent.system.clock.advance(59)
    assert agent.goal(str(id)) is goal
    agent.system.clock.advance(2)
    assert agent.goal(id) is None
    assert "named_goals" not in json.loads(agent.snapshot())["state"]["agents"]["agent"]
    agent.adopt("double", 5, bdi.ANY, id=id)
    agent.run()
    assert agent.goal(id).values == (5, 10)


def test_a_batch_posts_an_id_once_and_a_failed_batch_leaves_it_free(make):
    agent = make()

    def give_up():
        with agent.batch():
            agent.adopt("double", 3, bdi.ANY, id="a")
            raise KeyError

    with pytest.raises(KeyError):
        give_up()
    with agent.batch():
        goals = [agent.adopt("double", 4, bdi.ANY, id="a") for _ in range(2)]
    agent.run()
    assert ([goal.values for goal in goals], make.calls) == ([(4, 8)] * 2, [4])


def test_threads_that_adopt_one_id_share_one_goal():
    agent, calls = bdi.Agent.from_source("+!go(N) <- note(N)."), []
    agent.action(calls.append, name="note")
    threads = [threading.Thread(target=lambda: [agent.adopt("go", n, id=n) for n in range(50)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        agent.run(0.001, keep_waiting=True)
    agent.run()
    assert sorted(calls) == list(range(50))


def test_cancelling_achieve_leaves_a_goal_that_has_an_id():
    async def main():
        agent = bdi.Agent.from_source("+!get(X) <- .wait(answer(X)).")
        async with agent:
            first = asyncio.create_task(agent.achieve("get", bdi.ANY, id="a"))
            await asyncio.sleep(0.01)
            first.cancel()
            await asyncio.wait([first])
            agent.believe("answer", 42)
            return (await agent.achieve("get", bdi.ANY, id="a")).values

    assert asyncio.run(main()) == (42,)


def test_a_recording_has_the_ids(make, tmp_path):
    agent = make()
    with agent.record(tmp_path / "run.jsonl"):
        agent.adopt("double", 5, bdi.ANY, id="b").drop()
        for _ in range(2):
            agent.adopt("double", 4, bdi.ANY, id="a")
            agent.run()
    replayed = bdi.replay(tmp_path / "run.jsonl").agents["agent"]
    assert (replayed.goal("a").values, replayed.goal("b").state) == ((4, 8), "dropped")
