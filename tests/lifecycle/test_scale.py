"""What the lifecycle costs, counted in evaluations, moves and objects. Times are in benchmarks/lifecycle.py."""

import gc
import re
import sys
from pathlib import Path

import pytest

import bdi
from bdi.lifecycle.goals import LiveGoal

pytestmark = pytest.mark.slow

WORKLOADS = sorted((Path(__file__).parents[2] / "benchmarks" / "workloads").glob("goal_*.bdi"))


def live_goal_objects():
    gc.collect()
    return sum(type(each) is LiveGoal for each in gc.get_objects())


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda path: path.stem)
def test_each_goal_makes_a_bounded_number_of_moves(run, workload):
    outcome = run(re.sub(r"size\(\d+\)", "size(300)", workload.read_text(encoding="utf-8"), count=1))
    moves = [event for event in outcome.events if event.kind == "goal"]
    assert outcome.printed[-1] == "result 300"
    assert len(moves) <= 8 * len({move.id for move in moves})


def test_a_condition_is_evaluated_again_only_when_what_it_read_changes(start):
    outcome, looks = start("goal g(I) drop looked(I) > 0 & off(I). +!g(I) : looked(I) > 0 & on(I)."), []
    outcome.agent.function(lambda number: looks.append(number) or 1, name="looked")
    for number in range(50):
        outcome.agent.adopt("g", number)
    outcome.agent.run()
    looks.clear()
    for belief in (("other", 1), ("on", 99), ("off", 99)):
        outcome.agent.believe(*belief)
        outcome.agent.run()
    assert looks == []
    outcome.agent.believe("off", 7)
    outcome.agent.run()
    assert looks == [7]


@pytest.mark.parametrize(
    "declarations",
    [
        "goal job(O) when todo(O).",
        "later(O) :- todo(O) & not held(O). goal job(O) when later(O).",
        "limit(5). goal job(O) when limit(L) & order(O, V) & V > L & looked(O) > 0 target done(O).",
        "limit(5). zone(z, 5). goal job(O) when zone(_, L) & limit(L) & order(O, _) & looked(O) > 0.",
        "goal job(O) when (rush(O) | order(O, _)) & looked(O) > 0.",
        "goal job(O) when not held(Any) & order(O, _) & looked(O) > 0.",
        "motive m(O) when todo(O). goal job(O) for m(O).",
        "goal job(O) when order(O, _) & looked(O) > 0 & clock.now >= 1000.",
    ],
)
def test_a_when_is_solved_only_for_the_fact_that_changed(start, declarations):
    outcome = start(f"todo(O) :- order(O, _) & looked(O) > 0 & not done(O). {declarations} +!job(O) <- +done(O).")
    agent, looks = outcome.agent, []
    agent.function(lambda number: looks.append(number) or 1, name="looked")
    for number in range(20):
        looks.clear()
        agent.believe("order", number, 10)
        agent.run(2, keep_waiting=True)
        assert set(looks) == {number}
    agent.run()
    assert len(agent.query("done(O)")) == 20


def test_a_managed_goal_that_posts_itself_again_stays_one_goal(start):
    sizes = []
    source = "resource r. !count(0). +!count(N) : N < 2000 uses r <- look; !count(N + 1). +!count(N) cost 0.5."
    outcome = start(source, look=lambda: sizes.append(len(outcome.agent.core.intentions)))
    outcome.agent.run()
    assert outcome.history("count(0)") == ["new@0", "ready@0", "active@0", "achieved@0"]
    assert sizes == [1] * 2000
    assert {event.id for event in outcome.events if event.kind == "goal"} == {1}


DEEP = """
    resource r.
    goal down(N). goal alarm priority 0.9 begin 1 urgent true.
    +!down(0) uses r <- .sleep(2); .print(bottom).
    +!down(N) : N > 0 uses r <- !down(N - 1); N > 0.
    +!alarm uses r <- .print(alarm).
"""


@pytest.mark.parametrize("interference", ["preempted", "dropped"])
def test_managed_recursion_goes_ten_thousand_deep(capsys, interference):
    agent = bdi.Agent.from_source(DEEP, name="a", clock="virtual")
    top = agent.adopt("down", 10_000)
    agent.run(0.5)
    assert len(agent.core.lifecycle.engine.goals()) == 10_001
    top.drop() if interference == "dropped" else agent.adopt("alarm")
    agent.run()
    assert agent.core.lifecycle.engine.goals() == []
    assert (top.state, capsys.readouterr().out) == (
        ("dropped", "") if interference == "dropped" else ("achieved", "[a] alarm\n[a] bottom\n")
    )


def test_ended_goals_are_freed_while_their_parent_goes_on(start):
    counts = []
    outcome = start(
        """
        resource r. single last(I). goal job(I) target last(I) deadline 100. !work.
        +!work uses r <- for (.range(I, 1, 500)) { !job(I) }; count.
        +!job(I) uses r cleanup { true } <- +last(I).
        """,
        count=lambda: counts.append((live_goal_objects(), len(outcome.agent.core.intention.owner.established))),
    )
    before = live_goal_objects()
    outcome.agent.run()
    ((goals, established),) = counts
    assert goals - before == 1
    assert established <= 64


def test_the_room_that_a_crowd_needed_is_given_back_when_it_has_gone(start):
    source = """
        resource desk. resource dock(I). !post.
        +!post <- for (.range(I, 1, 500)) { !!queue(I); !!berth(I) }.
        +!queue(I) uses desk <- .sleep(1).
        +!berth(I) uses dock(I) <- .sleep(1).
    """
    agent = start(source).agent
    agent.run()
    engine = agent.core.lifecycle.engine
    tables = [*engine.queues.values(), engine.prevented.entries, engine.execution.working_for]
    assert max(map(sys.getsizeof, [*tables, agent.core.intentions])) < 1000
