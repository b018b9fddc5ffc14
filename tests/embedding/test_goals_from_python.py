"""adopt, and the handle that it gives."""

import pytest

import bdi


def test_a_plain_goal_is_new_then_active_then_achieved(start):
    agent = start("+!double(X, Y) <- .sleep(1); Y = 2 * X.").agent
    goal = agent.adopt("double", 4, bdi.ANY)
    assert goal.state == "new"
    agent.step()
    assert goal.state is bdi.State.ACTIVE
    agent.run()
    assert (goal.state, goal.values) == ("achieved", (4, 8))


def test_a_managed_goal_gives_its_values_too(start):
    agent = start("+!double(X, Y) cost 0.1 <- Y = 2 * X.").agent
    goal = agent.adopt("double", 4, bdi.ANY)
    agent.run()
    assert (goal.state, goal.values) == ("achieved", (4, 8))


def test_keywords_are_clauses(start):
    outcome = start("resource arm. +!work(N) : ready <- .sleep(10); .print(N).")
    agent = outcome.agent
    low, high = (agent.adopt("work", n, priority=p, uses="arm") for n, p in [("low", 0.1), ("high", 0.9)])
    late = agent.adopt("work", "late", deadline=5, uses=["arm"], priority=0.2)
    met = agent.adopt("work", "met", target="ready")
    agent.believe("ready")
    agent.run()
    assert outcome.printed == ["high", "low"]
    assert [goal.state for goal in (low, high, late, met)] == ["achieved", "achieved", "expired", "achieved"]


@pytest.mark.parametrize(
    ("clauses", "error", "message"),
    [
        ({"dedline": 1}, TypeError, "did you mean deadline"),
        ({"priority": 2}, ValueError, "between 0 and 1"),
        ({"deadline": float("nan")}, ValueError, "at least 0"),
        ({"deadline": None}, TypeError, "takes a number"),
        ({"target": "done("}, bdi.LoadError, "<target>:1"),
        ({"target": ".nonsense(1)"}, bdi.LoadError, "no internal action"),
        ({"uses": "leg"}, bdi.LoadError, "no resource leg"),
        ({"when": "x"}, TypeError, "no clause when"),
    ],
)
def test_bad_clauses_are_refused_at_once(start, clauses, error, message):
    with pytest.raises(error, match=message):
        start("+!work.").agent.adopt("work", **clauses)


def test_an_unknown_goal_is_refused(start):
    with pytest.raises(ValueError, match="no plan for the goal wrok/0; did you mean work/0"):
        start("+!work.").agent.adopt("wrok")


@pytest.mark.parametrize("clause", ["", "cost 0.1"])
@pytest.mark.parametrize("steps", [0, 1])
def test_a_dropped_goal_does_no_more(start, clause, steps):
    outcome = start(f"+!work {clause} <- .sleep(1); .print(done).")
    goal = outcome.agent.adopt("work")
    for _ in range(steps):
        outcome.agent.step()
    goal.drop()
    assert goal.state == "dropped"
    outcome.agent.run()
    assert (goal.state, outcome.printed, outcome.agent.goals) == ("dropped", [], [])


def test_goals_lists_what_is_alive_whoever_posted_it(start):
    agent = start("!a(1). !b. +!a(N) <- !c. +!c <- .sleep(9). goal b. +!d <- .sleep(9).").agent
    adopted = agent.adopt("d")
    assert agent.goals == [adopted]
    agent.run(1)
    assert [str(goal) for goal in agent.goals] == ["b", "a(1)", "d"]
    assert agent.goals[2] is adopted
    for goal in agent.goals[:2]:
        goal.drop()
    agent.step()
    assert agent.goals == [adopted]


def test_close_drops_goals_and_runs_cleanup(start):
    outcome = start(
        """goal watch maintain safe.
        +!watch cleanup { .print(unwatch) } <- .sleep(99).
        +!work cleanup { .sleep(1); .print(tidy) } <- .sleep(99); .print(never).
        +!plain <- .sleep(99); .print(never)."""
    )
    agent = outcome.agent
    goals = [agent.adopt("work"), agent.adopt("plain")]
    agent.run(1)
    agent.close()
    agent.close()
    agent.run()
    assert [goal.state for goal in goals] == ["dropped", "dropped"]
    assert outcome.printed == ["unwatch", "tidy"]
    assert not agent.holds("safe")
    with pytest.raises(RuntimeError, match="has been closed"):
        agent.adopt("work")


def test_closing_one_agent_leaves_the_others(start):
    system, library = bdi.System(clock="virtual"), bdi.parse("+!work <- .sleep(5).")
    agents = [bdi.Agent(library, name=name, system=system) for name in "ab"]
    goals = [agent.adopt("work") for agent in agents]
    system.step()
    agents[0].close()
    system.run()
    assert [goal.state for goal in goals] == ["dropped", "achieved"]


def test_close_after_ctrl_c_in_an_action_still_runs_cleanup(start):
    def interrupt():
        raise KeyboardInterrupt

    outcome = start("!b. !a. +!a cleanup { .print(a) } <- hit. +!b cleanup { .print(b) } <- .sleep(9).", hit=interrupt)
    with pytest.raises(KeyboardInterrupt):
        outcome.agent.run()
    outcome.agent.system.close()
    assert sorted(outcome.printed) == ["a", "b"]


def test_next_time_and_call_at_serve_a_host_with_its_own_loop(start):
    outcome = start("!a. +!a <- .sleep(5). +ping <- .print(ping).")
    system = outcome.agent.system
    assert system.next_time() == 0
    system.step()
    assert system.next_time() == 5
    system.call_at(2, lambda: outcome.agent.believe("ping"))
    system.call_at(1, lambda: outcome.agent.believe("never")).cancel()
    assert system.next_time() == 2
    system.run()
    assert (outcome.printed, system.next_time()) == (["ping"], float("inf"))
