"""Work grows no faster than the job. It is counted in lines of Python run; `benchmarks/growth.py` has the times."""

import gc
import sys
from pathlib import Path

import pytest

import bdi
from bdi.beliefs import relation
from bdi.lifecycle import goal_base

pytestmark = pytest.mark.slow

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from growth_shapes import SHAPES


def lines_run(work, size):
    count, outer = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work(size)
    finally:
        sys.settrace(outer)
    return count


def growth_of(work):
    """What one more unit costs between sizes 60 and 120, as a multiple of what it costs between 30 and 60."""
    work(30)
    small, middle, large = (lines_run(work, size) for size in (30, 60, 120))
    return (large - middle) / (middle - small) / 2


@pytest.mark.parametrize("name", SHAPES)
def test_each_unit_of_work_costs_the_same_at_any_size(name, monkeypatch):
    monkeypatch.setattr(goal_base, "HISTORY_LENGTH", 32)  # `why` reads this history, which must be full at every size
    monkeypatch.setattr(relation, "_MAX_FACTS_SEARCHED", 8)
    assert growth_of(SHAPES[name].work) < 1.06


def test_the_count_shows_quadratic_work():
    def count_on_each_arrival(size):
        agent = bdi.Agent.from_source("+item(_) <- .count(item(X) & X >= 0, _).", clock="virtual")
        for number in range(size):
            agent.believe("item", number)
            agent.run()

    assert growth_of(count_on_each_arrival) > 1.1


def believe_and_forget(agent, names):
    for name in names:
        agent.believe(name, 1)
        agent.forget(name, 1)


def forget_all_at_the_end(agent, names):
    for name in names:
        agent.believe(name, 1)
    for name in names:
        agent.forget(name, 1)
    agent.run()


def perceive(agent, names):
    for name in names:
        agent.perceive([(name, 1)])
        agent.run()


def tell_and_untell(agent, names):
    for name in names:
        agent.receive("web", "tell", name)
        agent.receive("web", "untell", name)
    agent.run()


def query(agent, names):
    for name in names:
        assert not agent.holds(".belief(Name)", Name=name)


@pytest.mark.parametrize("use", [believe_and_forget, forget_all_at_the_end, perceive, tell_and_untell, query])
def test_belief_names_that_are_no_longer_used_are_freed(use):
    agent = bdi.Agent.from_source("kept(1).", clock="virtual")
    names = [f"name{number}" for number in range(15_000)]
    use(agent, names[:5_000])
    gc.collect()
    before = sys.getallocatedblocks()
    use(agent, names[5_000:])
    gc.collect()
    assert sys.getallocatedblocks() - before < 30_000  # caches are bounded; a relation takes about 15 for each name
    assert len(agent.core.beliefs) <= 2048
    assert agent.holds("kept(1)")


def test_freeing_names_keeps_what_is_waited_for_and_what_rules_derive(start):
    outcome = start(
        """
        goal greet when guest(G). warm :- heating. !wait.
        +!wait <- .wait(door); .print(door). +!greet <- .print(hello).
        """
    )
    outcome.agent.run()
    believe_and_forget(outcome.agent, [f"name{number}" for number in range(3_000)])
    for belief in (("door",), ("guest", "ann"), ("heating",)):
        outcome.agent.believe(*belief)
        outcome.agent.run()
    assert outcome.printed == ["door", "hello"]
    assert outcome.agent.holds("warm")
