"""A system that shares resources, and is saved and restored after every round, runs as if it never was.

For a long search, run this file with a first and a last seed.
"""

import logging
import random
import sys

import pytest
from broken_runs import MOST_CYCLES, Run
from random_programs import ACTIONS
from system_oracle import apply_team_input, random_team, random_team_script

import bdi

pytestmark = pytest.mark.slow


class TeamRun(Run):
    def new_system(self):
        system = bdi.System(clock="virtual")
        system.subscribe(self.events.append)
        for name, library in self.library.items():
            agent = bdi.Agent(library, name=name, system=system)
            for action in ACTIONS:
                agent.action(lambda *_: None, name=action, repeatable=action != "step")
        return system


@pytest.mark.parametrize("seed", range(6))
def test_generated_team(seed):
    team = random_team(chance := random.Random(seed))
    script, libraries = random_team_script(chance, team), {name: bdi.parse(team.source(name)) for name in team.programs}
    unbroken, broken = (TeamRun(libraries, is_broken=is_broken) for is_broken in (False, True))
    for run in (unbroken, broken):
        time = 0
        for delay, *given in script:
            time += delay
            run.until(time)
            apply_team_input(run.system, *given)
            run.go_on_from_snapshot()
        run.until(time + 30)
    length = min(len(broken.events), len(unbroken.events)) if MOST_CYCLES in (broken.cycles, unbroken.cycles) else None
    assert broken.events[:length] == unbroken.events[:length], team


if __name__ == "__main__":
    logging.disable()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            test_generated_team(seed)
        except (AssertionError, bdi.SnapshotError) as error:
            print(seed, type(error).__name__, str(error)[:150].partition("\n")[0], file=sys.stderr)
