"""Runs that are saved, and restored into new agents, after every cycle.

For a long search, run this file with a first and a last seed.
"""

import logging
import math
import random
import re
import sys

from random_programs import ACTIONS, apply_input, random_program, random_script

import bdi

MOST_CYCLES = 400
CLOCK_CONDITIONS = ("clock.now > 3.5", "clock.now < 6", "math.floor(clock.now) mod 3 < 2", "clock.now * clock.now > 10")


class Run:
    def __init__(self, library, *, is_broken, names=("agent",)):
        self.library, self.is_broken, self.names = library, is_broken, names
        self.events, self.cycles = [], 0
        self.system = self.new_system()

    def new_system(self, **options):
        system = bdi.System(clock="virtual", **options)
        system.subscribe(self.events.append)
        for name in self.names:
            agent = bdi.Agent(self.library, name=name, system=system)
            for action in ACTIONS:
                agent.action(lambda *_: None, name=action, repeatable=action != "step")
        return system

    def go_on_from_snapshot(self):
        if self.is_broken:
            for agent in self.system.agents.values():
                if agent.core.lifecycle.engine is not None:
                    agent.core.lifecycle.engine.history.clear()  # only `why` reads it, and it is slow to save
            data, self.system = self.system.snapshot(), self.new_system()
            assert self.system.restore(data) == []

    def until(self, time):
        while self.cycles < MOST_CYCLES:
            self.cycles += 1
            is_busy = self.system.step()
            self.go_on_from_snapshot()
            if not is_busy:
                due, now = min(self.system.scheduler.next_time(), time), self.system.clock.now()
                if due == math.inf or self.system.scheduler.is_stopped or now >= time:
                    return
                self.system.clock.advance(max(0, due - now))
                if self.cycles % 3 == 0:  # while timers are due
                    self.go_on_from_snapshot()


def check_generated(seed, kind=Run):
    """Some programs read the clock, and some have crowds of goals, which wait in lines and share their conditions."""
    chance = random.Random(seed)
    program = random_program(chance)
    script, source = random_script(chance, program), str(program)
    if seed % 3 == 1:
        words = r" (when|drop|while|:|reconsider) (?=[a-z~])"
        source = re.sub(words, lambda it: it[0] + chance.choice(["", chance.choice(CLOCK_CONDITIONS) + " & "]), source)
        script = [(delay * 0.7, kind, argument) for delay, kind, argument in script]
    if seed % 10 == 2:
        script[1:1] = [(0, "crowd", chance.choice(list(program.goals)))]
    unbroken, broken = (kind(bdi.parse(source), is_broken=is_broken) for is_broken in (False, True))
    for run in (unbroken, broken):
        time = 0
        for delay, kind, argument in script:
            time += delay
            run.until(time)
            agent = run.system.agents["agent"]
            for _ in range(20 * (kind == "crowd")):
                agent.adopt(argument, patience=20)
            if kind != "crowd":
                apply_input(agent, kind, argument)
            run.go_on_from_snapshot()
        run.until(time + 30)
    # A run that is cut off can be so at another point, since an agent that has nothing to do may be woken more often.
    length = min(len(broken.events), len(unbroken.events)) if MOST_CYCLES in (broken.cycles, unbroken.cycles) else None
    assert broken.events[:length] == unbroken.events[:length], source


if __name__ == "__main__":
    logging.disable()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            check_generated(seed)
        except (AssertionError, bdi.SnapshotError) as error:
            print(seed, type(error).__name__, str(error)[:150].partition("\n")[0], file=sys.stderr)
