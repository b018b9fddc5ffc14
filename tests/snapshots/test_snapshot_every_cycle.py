"""A run that is saved, and restored into a new agent, after every cycle is the run that was never broken."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from random_programs import ACTIONS, apply_input, random_program, random_script

import bdi

CASES = sorted(
    path
    for path in (Path(__file__).parent.parent / "cases").rglob("*")
    if path.suffix in (".bdi", ".asl") and "//!" not in path.read_text(encoding="utf-8")
)
MAX_CYCLES = 400


class Run:
    def __init__(self, library, *, is_broken):
        self.library, self.is_broken = library, is_broken
        self.events, self.cycles = [], 0
        self.agent = self.new_agent()

    def new_agent(self):
        agent = bdi.Agent(self.library, clock="virtual")
        agent.subscribe(self.events.append)
        for name in ACTIONS:
            agent.action(lambda *_: None, name=name)
        return agent

    def until(self, time):
        while self.cycles < MAX_CYCLES:
            self.cycles += 1
            is_busy = self.agent.step()
            if self.is_broken:
                data, self.agent = self.agent.snapshot(), self.new_agent()
                assert self.agent.restore(data) == []
            system = self.agent.system
            if not is_busy:
                due, now = min(system.scheduler.next_time(), time), system.clock.now()
                if due == float("inf") or system.scheduler.is_stopped or now >= time:
                    return
                system.clock.advance(max(0, due - now))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_case(case):
    unbroken, broken = (Run(bdi.load(case), is_broken=is_broken) for is_broken in (False, True))
    for run in (unbroken, broken):
        run.until(float("inf"))
    assert unbroken.events
    assert broken.events == unbroken.events


def check_generated(seed):
    chance = random.Random(seed)
    program = random_program(chance)
    script, library = random_script(chance, program), bdi.parse(str(program))
    unbroken, broken = (Run(library, is_broken=is_broken) for is_broken in (False, True))
    for run in (unbroken, broken):
        time = 0
        for delay, kind, argument in script:
            time += delay
            run.until(time)
            apply_input(run.agent, kind, argument)
        run.until(time + 30)
    assert broken.events == unbroken.events, program


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(strategies.integers(0, 10**9))
def test_generated_program(seed):
    check_generated(seed)
