"""The host pauses, resumes, reprioritises and retries goals."""

import asyncio
import threading

import pytest

import bdi

MANAGED = """
resource desk.
goal job(N).
+!job(N) uses desk <- +began(N); .sleep(10); +done(N).
+!plain(N) <- +began(N); .sleep(10); +done(N).
"""
FAILING = """
goal ship(P) deadline 5.
+!ship(P) : open <- .sleep(2); +shipped(P).
+!pack(P)[source(S)] : open <- +packed(P, S).
"""


def agent_of(source, **options):
    return bdi.Agent.from_source(source, **{"clock": "virtual"} | options)


def all_of(agent, name):
    return sorted(row["N"] for row in agent.query(f"{name}(N)"))


@pytest.mark.parametrize("name", ["job", "plain"])
def test_a_paused_goal_is_suspended_by_the_host_until_it_is_resumed(name):
    agent = agent_of(MANAGED)
    goal = agent.adopt(name, 1)
    agent.run(4)
    goal.pause()
    goal.pause()
    agent.run(100)
    assert (goal.state, all_of(agent, "done")) == ("suspended", [])
    assert "until the host resumes it" in goal.why()
    assert "until the host resumes it" in agent.why(f"{name}(1)")
    goal.resume()
    agent.run()
    assert goal.state == "achieved"


@pytest.mark.parametrize("name", ["job", "plain"])
def test_a_goal_that_is_paused_before_the_start_takes_no_step(name):
    agent = agent_of(MANAGED)
    goal = agent.adopt(name, 1)
    goal.pause()
    agent.run()
    assert (goal.state, all_of(agent, "began")) == ("suspended", [])


def test_a_paused_goal_gives_up_its_resource():
    agent = agent_of(MANAGED)
    first, second = agent.adopt("job", 1), agent.adopt("job", 2)
    agent.run(1)
    first.pause()
    agent.run()
    assert (first.state, second.state) == ("suspended", "achieved")


def test_neither_a_plan_nor_leaving_async_with_ends_the_pause():
    agent = agent_of(MANAGED + "+!free <- .resume(job(_)); .resume(plain(_)).")
    goals = [agent.adopt("job", 1), agent.adopt("plain", 2)]
    agent.run(1)
    for goal in goals:
        goal.pause()

    async def main():
        async with agent:
            await agent.achieve("free")

    asyncio.run(main())
    agent.run()
    assert [goal.state for goal in goals] == ["suspended", "suspended"]


@pytest.mark.parametrize("declaration", ["", "goal order."])
def test_a_pause_lets_an_action_that_is_not_repeatable_finish(declaration):
    agent, calls = agent_of(f"{declaration} +!order <- pay; +paid.", clock="real"), []

    async def main():
        began, may_end, ended = asyncio.Event(), asyncio.Event(), asyncio.Event()

        @agent.action
        async def pay():
            began.set()
            await may_end.wait()
            calls.append("paid")
            ended.set()

        async with agent:
            goal = agent.adopt("order")
            await began.wait()
            goal.pause()
            assert agent.goals == [goal]
            assert goal.state == "suspended"
            may_end.set()
            await asyncio.wait_for(ended.wait(), 20)
            assert not agent.holds("paid")
            goal.resume()
            await goal.wait()

    asyncio.run(main())
    assert calls == ["paid"]


def test_a_new_priority_changes_the_order_of_waiting_goals():
    agent = agent_of(MANAGED)
    goals = [agent.adopt("job", n) for n in range(3)]
    agent.run(1)
    goals[2].priority = 0.9
    assert [goal.priority for goal in goals] == [0.5, 0.5, 0.9]
    agent.run(20)
    assert all_of(agent, "done") == [0, 2]


def test_the_priority_from_the_host_overrides_one_that_follows_beliefs():
    agent = agent_of("level(0.1). goal job(N) priority P if level(P). +!job(N) <- .sleep(10).")
    given, set_later, left = agent.adopt("job", 1, priority=0.7), agent.adopt("job", 2), agent.adopt("job", 3)
    agent.run(1)
    assert given.priority == 0.7
    set_later.priority = 0.9
    agent.believe("level", 0.2)
    agent.run(1)
    assert [given.priority, set_later.priority, left.priority] == [0.7, 0.9, 0.2]


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("plain", 0.5, ValueError, "plain goal, which has no priority"),
        ("job", 2, ValueError, "from 0 to 1"),
        ("job", float("nan"), ValueError, "from 0 to 1"),
        ("job", "high", TypeError, "a number"),
    ],
)
def test_a_bad_priority_is_refused(name, value, error, message):
    goal = agent_of(MANAGED).adopt(name, 1)
    with pytest.raises(error, match=message):
        goal.priority = value


def test_failed_goals_are_listed_with_reasons_and_can_be_retried_once():
    agent = agent_of(FAILING)
    agent.adopt("ship", "p1", id="s-1", priority=0.8)
    agent.adopt("pack", "p2")
    agent.run()
    pack, ship = agent.failed_goals
    assert (str(pack), pack.state, pack.id, pack.values) == ('pack("p2")', "failed", None, ("p2",))
    assert (ship.state, ship.id, ship.time) == ("expired", "s-1", 5)
    assert "missed its deadline" in ship.reason
    assert "open" in pack.reason
    agent.believe("open")
    again = ship.retry()
    assert (agent.goal("s-1"), again.priority) == (again, 0.8)
    with pytest.raises(RuntimeError, match="retried already"):
        ship.retry()
    pack.retry()
    agent.run()
    assert (again.state, agent.failed_goals) == ("achieved", [])
    assert agent.holds("packed(p2, self)")


def test_a_retry_keeps_the_source_of_the_goal():
    agent = agent_of(FAILING)
    agent.receive("web", "achieve", bdi.Structure("pack", ("p1",)))
    agent.run()
    agent.believe("open")
    agent.failed_goals[0].retry()
    agent.run()
    assert agent.holds("packed(p1, web)")


def test_subgoals_handled_failures_and_delegated_goals_are_not_listed():
    system = bdi.System(clock="virtual")
    boss = bdi.Agent.from_source(
        "!a. !b. +!a <- !sub. -!a. +!b <- .delegate(worker, w). -!b. e. +e <- .fail. goal sub. +!sub <- .fail.",
        system=system,
    )
    worker = bdi.Agent.from_source("+!w <- .fail.", name="worker", system=system)
    system.run()
    assert (boss.failed_goals, worker.failed_goals) == ([], [])


def test_an_unknown_outcome_is_retried_only_when_the_host_insists():
    agent = agent_of("goal order. +!order timeout 0.01 <- pay.", clock="real")

    @agent.action
    async def pay():
        await asyncio.sleep(60)

    agent.adopt("order")
    agent.run()
    with pytest.raises(RuntimeError, match="pay may have had its effect"):
        agent.failed_goals[0].retry()
    assert not agent.failed_goals[0].retry(anyway=True).state.has_ended


def test_only_the_latest_failures_are_kept():
    agent = agent_of("goal g(N). +!g(N) <- .fail. -!g(N).")
    for n in range(1005):
        agent.adopt("g", n)
    agent.run()
    assert [each.values[0] for each in agent.failed_goals] == list(range(5, 1005))


def steered(agent):
    goals = [agent.adopt("job", n, id=f"j{n}") for n in range(3)] + [agent.adopt("plain", 9, id="p")]
    agent.adopt("ship", "p1", deadline=1, id="s1")
    agent.adopt("ship", "p2", deadline=1, priority=0.7)
    agent.run(2)
    goals[0].pause()
    goals[3].pause()
    goals[2].priority = 0.9
    agent.failed_goals[0].retry(deadline=100)


def require_steered(agent):
    assert [agent.goal(id).state for id in ("j0", "p", "s1")] == ["suspended", "suspended", "new"]
    assert agent.goal("j2").priority == 0.9
    (failed,) = agent.failed_goals
    assert 'ship("p2") missed its deadline' in failed.reason
    agent.believe("open")
    assert failed.retry(deadline=50) in agent.goals
    for id in ("j0", "p"):
        agent.goal(id).resume()
    agent.run()
    assert all_of(agent, "done") == [0, 1, 2, 9]
    assert all_of(agent, "shipped") == ["p1", "p2"]


def test_steering_survives_a_snapshot():
    agent, restored = agent_of(MANAGED + FAILING), agent_of(MANAGED + FAILING)
    steered(agent)
    restored.restore(agent.snapshot())
    require_steered(restored)


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [False, True])
def test_steering_survives_a_crash(tmp_path, is_committed):
    agent = agent_of(MANAGED + FAILING, store=tmp_path / "a.db")
    steered(agent)
    if is_committed:
        agent.step()
    agent.system.durability.store.close()
    restarted = agent_of(MANAGED + FAILING, store=tmp_path / "a.db")
    restarted.step()
    require_steered(restarted)
    restarted.close()


def test_steering_is_replayed(tmp_path):
    agent = agent_of(MANAGED + FAILING)
    with agent.record(tmp_path / "run.jsonl"):
        steered(agent)
        require_steered(agent)
    assert all_of(bdi.replay(tmp_path / "run.jsonl").agents["agent"], "done") == [0, 1, 2, 9]


def test_another_thread_can_steer():
    agent = agent_of("goal job. +!job <- .wait(go).", clock="real")
    goal = agent.adopt("job")
    agent.step()
    thread = threading.Thread(target=agent.run, kwargs={"keep_waiting": True})
    thread.start()
    try:
        goal.pause()
        goal.priority = 1
        assert (goal.priority, goal.state) == (1, "suspended")
    finally:
        agent.close()
        thread.join()


@pytest.mark.slow
@pytest.mark.parametrize("declared", ["", "goal claim."])
def test_a_failed_goal_with_an_id_is_retried_on_the_real_clock(declared):
    agent = bdi.Agent.from_source(f"{declared} +!claim : mended. +!claim <- .fail.")
    agent.adopt("claim", id="c")
    agent.run()
    agent.believe("mended")
    agent.failed_goals[0].retry()
    agent.run()
    assert agent.goal("c").state == "achieved"
