"""Random teams that share resources and delegate, with plain and async actions, crashed at random commits.

The rows are compared with a snapshot at every commit. For a long search, run this file with a first and a last seed.
"""

import asyncio
import logging
import random
import sys
from contextlib import suppress

import pytest
from checked_runs import Rows, short_history
from random_programs import apply_input
from system_oracle import random_team, random_team_script

import bdi

pytestmark = pytest.mark.slow

MOST_STEPS = 12


class Failing(Rows):
    """Now and then a commit fails, before or after its rows are written."""

    def __init__(self, rows, chance):
        super().__init__(rows)
        self.chance = chance

    def _write(self, puts, deletes):
        luck = self.chance.random()
        if luck > 0.02:
            super()._write(puts, deletes)
        if luck < 0.04:
            raise OSError("the power is cut")


class CrashingTeam:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        team = random_team(chance)
        self.script = random_team_script(chance, team)
        self.libraries = {name: bdi.parse(team.source(name)) for name in team.programs}
        self.is_async = {name: chance.random() < 0.5 for name in team.programs}
        self.keys, self.accepted, self.crashes, self.store, self.time = [], [], 0, Rows(), 0
        self.restart()

    def restart(self):
        self.check()
        self.store = Failing(self.store._read(), self.chance)
        self.system = bdi.System(clock=bdi.VirtualClock(self.time), store=self.store, grace=0)
        self.store.follow(self.system)
        for name, library in self.libraries.items():
            agent = bdi.Agent(library, name=name, system=self.system)
            agent.action(self.slow_step if self.is_async[name] else self.step, name="step")
            for action in ("begin", "cleaned"):
                agent.action(lambda _: None, name=action, repeatable=True)

    def check(self):
        assert not self.store.differences, "\n".join(self.store.differences[:3])
        assert len(set(self.keys)) == len(self.keys)

    def step(self, _):
        self.keys.append(bdi.action_key())

    async def slow_step(self, plan):
        self.step(plan)
        for _ in range(self.chance.choice((0, 3, 20))):
            await asyncio.sleep(0)

    def give(self, agent, kind, argument):
        if kind == "adopt":
            agent.adopt(argument, id=(id := self.chance.getrandbits(60)))
            self.accepted.append((agent.name, id))
        elif kind in ("drop", "hold") and (goals := agent.goals):
            goal = goals[argument % len(goals)]
            (goal.drop if kind == "drop" else self.chance.choice((goal.pause, goal.resume)))()
        elif kind in ("drop", "hold", "kill"):
            for failed in agent.failed_goals[:1]:
                with suppress(RuntimeError):
                    failed.retry(anyway=True)
        else:
            apply_input(agent, kind, argument)

    def play(self):
        for seconds, name, kind, argument in self.script:
            self.system.clock.advance(seconds)
            try:
                self.give(self.system.agents[name], kind, argument)
                for _ in range(self.chance.choice((0, 2, MOST_STEPS))):
                    self.system.step()
                if self.chance.random() > 0.05:
                    continue
                self.system.close()
            except bdi.CommitFailed as error:
                if "the power is cut" not in str(error):
                    raise
                self.crashes += 1
            self.time = self.system.clock.now()
            self.restart()
        self.time = self.system.clock.now()
        self.restart()
        assert all(self.system.agents[name].goal(id) is not None for name, id in self.accepted)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_lost_or_repeated(seed):
    with short_history():
        (team := CrashingTeam(seed)).play()
    assert team.accepted


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    logging.getLogger("bdi").addFilter(lambda record: record.exc_info is not None)
    for seed in range(*map(int, sys.argv[1:])):
        try:
            with short_history():
                CrashingTeam(seed).play()
        except Exception as error:
            print(seed, type(error).__name__, str(error)[:400].partition("\n")[0], file=sys.stderr)
