"""A long weighing stops when the host's time is up, and goes on in the next slice."""

import itertools
import random

import pytest
from oracle import Oracle
from random_programs import random_program, random_script

import bdi
from bdi.lifecycle import time_budget, work_set

CROWD = """
    resource desk. resource dock(I).
    goal pack(I) when go & order(I) target sent(I) deadline 900 priority (I * 7) mod 100 / 100.
    +!pack(I) : I mod 2 == 0 uses desk <- .sleep(1); +sent(I).
    +!pack(I) : I mod 2 == 1 uses dock(I) <- .sleep(2); +sent(I).
"""


def crowd(orders, *, is_hurried):
    agent, events = bdi.Agent.from_source(CROWD, clock="virtual"), []
    for number in range(orders):
        agent.believe("order", number)
    agent.run()
    agent.subscribe(events.append)
    agent.system.scheduler.is_time_up = (lambda: True) if is_hurried else None
    agent.believe("go")
    return agent, events


@pytest.mark.slow
def test_each_slice_does_a_little_and_the_outcome_is_the_same():
    (whole, expected), (sliced, events) = crowd(400, is_hurried=False), crowd(400, is_hurried=True)
    counts = [0]
    while sliced.step():
        counts.append(len(events))
    assert len(events) > 1200
    assert max(after - before for before, after in itertools.pairwise(counts)) <= 4 * time_budget.PORTION
    sliced.system.scheduler.is_time_up = None
    whole.run()
    sliced.run()
    assert events == expected


def test_no_step_is_taken_in_the_middle_of_a_weighing(capsys):
    agent = bdi.Agent.from_source(f"{CROWD} go. !chat. +!chat <- .print(hello).", clock="virtual")
    for number in range(400):
        agent.believe("order", number)
    agent.system.scheduler.is_time_up = lambda: True
    printed = []
    while agent.step():
        printed.append((agent.core.lifecycle.engine.is_cut, capsys.readouterr().out))
    assert {text for is_cut, text in printed if is_cut} == {""}
    assert "hello" in "".join(text for _, text in printed)


def test_input_that_keeps_coming_does_not_put_off_the_end_of_a_weighing():
    agent, events = crowd(400, is_hurried=True)
    numbers = itertools.count(400)
    for _ in range(100):
        agent.step()
        if not agent.core.lifecycle.engine.is_cut:
            break
        for number in itertools.islice(numbers, 100):
            agent.believe("order", number)
    assert not agent.core.lifecycle.engine.is_cut
    assert any(getattr(event, "state", "") == "active" for event in events)


def test_a_snapshot_in_the_middle_of_a_weighing_goes_on_with_it():
    (whole, expected), (agent, events) = crowd(100, is_hurried=False), crowd(100, is_hurried=True)
    while agent.step() and agent.core.lifecycle.engine.is_cut:
        agent.restore(agent.snapshot())
    agent.system.scheduler.is_time_up = None
    whole.run()
    agent.run()
    assert events == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_the_invariants_hold_if_weighings_are_cut_at_every_chance(monkeypatch, seed):
    for module in (work_set, time_budget):
        monkeypatch.setattr(module, "PORTION", 1)
    program = random_program(random.Random(seed))
    oracle = Oracle(program, bdi.parse(str(program)))
    scheduler, deliberate = oracle.agent.system.scheduler, oracle.engine.deliberate

    def deliberate_with_no_time():
        scheduler.is_time_up = lambda: True
        has_work = deliberate()
        scheduler.is_time_up = lambda: False
        return has_work

    scheduler.is_time_up, oracle.engine.deliberate = lambda: False, deliberate_with_no_time
    assert oracle.play(random_script(random.Random(seed), program))
