"""Managed goals that end by posting each other run in constant memory, and behave as if every lap had been kept."""

import pytest

LOOPS = {
    "through a plain goal": "+!patrol uses r <- .sleep(1); !rest. +!rest <- .sleep(1); !patrol.",
    "from a plain goal": "+!patrol <- .sleep(1); !rest. +!rest uses r <- .sleep(1); !patrol.",
    "both managed": "+!patrol uses r <- .sleep(1); !rest. +!rest uses r <- .sleep(1); !patrol.",
    "three goals": "goal rest. +!patrol uses r <- .sleep(1); !eat. +!eat <- !rest. +!rest <- .sleep(1); !patrol.",
    "with a counter": "+!patrol <- !go(0). +!go(N) uses r <- .sleep(1); !rest(N). +!rest(N) uses r <- !go(N + 1).",
    "with failure plans": "+!patrol uses r <- .sleep(1); !rest. +!rest <- !patrol. -!rest. -!patrol.",
    "through a failure plan": "+!patrol uses r <- .sleep(1); !rest. +!rest <- .fail. -!rest <- !patrol.",
    "with targets": "goal patrol target safe. goal rest target fit. +!patrol <- .sleep(1); !rest. +!rest <- !patrol.",
    "with handlers": "+!patrol cleanup { .sleep(1) } <- .sleep(1); !rest. +!rest cleanup { true } <- !patrol.",
    "by changing ways": """
        goal eat. +!patrol uses r <- .sleep(1); if (clock.now mod 3 == 0) { !eat } else { !rest }.
        +!rest <- !patrol. +!eat <- !patrol.
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("plans", LOOPS.values(), ids=LOOPS)
def test_goals_that_post_each_other_do_not_pile_up(start, plans):
    agent = start(f"resource r. !patrol. {plans}").agent
    agent.run(500)
    assert 0 < len(agent.goals) < 7
    assert agent.core.unhandled_failures == 0


COUNTING = """
    resource r. !go. +!go <- !ping(0); .print(over).
    +!ping(N) uses r <- .print(N); !pong(N).
    +!pong(N) : N < 5 {clause} <- !ping(N + 1).
"""


@pytest.mark.parametrize("clause", ["", "uses r"])
def test_a_loop_takes_each_step_once_and_then_returns(run, clause):
    outcome = run(COUNTING.format(clause=clause) + "+!pong(5).")
    assert outcome.printed == [*"012345", "over"]
    assert {event.state for event in outcome.events if event.kind == "goal"} == {"new", "ready", "active", "achieved"}


@pytest.mark.parametrize("clause", ["", "uses r"])
@pytest.mark.parametrize("goal", ["ping", "pong"])
def test_a_failure_plan_gets_the_arguments_of_the_latest_lap(run, clause, goal):
    outcome = run(COUNTING.format(clause=clause) + f"+!pong(5) <- .fail. -!{goal}(N) <- .print(failed, N).")
    assert outcome.printed[-2:] == ["failed5", "over"]


def test_a_failure_plan_in_the_loop_still_handles_a_late_failure(run):
    source = "resource r. !a. +!a : clock.now < 9 uses r <- .sleep(1); !b. +!b <- !a. -!b <- .print(clock.now)."
    assert run(source).printed == ["9"]


@pytest.mark.parametrize("clause", ["", "uses r"])
def test_a_result_comes_back_through_the_loop(run, clause):
    source = f"""
        resource r. !go. +!go <- !even(9, Answer); .print(Answer).
        +!even(0, yes) uses r. +!even(N, A) : N > 0 uses r <- !odd(N - 1, A).
        +!odd(0, no) {clause}. +!odd(N, A) : N > 0 {clause} <- !even(N - 1, A).
    """
    assert run(source).printed == ["no"]


def test_each_lap_runs_its_cleanup_once(run):
    source = """
        !a(0). +!a(N) cleanup { .print(a, N) } <- !b(N). +!b(N) : N < 4 cleanup { .print(b, N) } <- !a(N + 1). +!b(4).
    """
    assert sorted(run(source).printed) == ["a0", "a1", "a2", "a3", "a4", "b0", "b1", "b2", "b3"]


def test_a_loop_keeps_its_resource_from_lap_to_lap(start):
    outcome = start(
        "resource r. !a. !other. +!a uses r <- .sleep(1); !b. +!b <- !a. +!other uses r <- .print(barged_in)."
    )
    outcome.agent.run(20)
    assert outcome.printed == []
