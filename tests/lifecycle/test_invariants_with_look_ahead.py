"""The five invariants, on random programs and systems in which goals with deadlines compete.

For a long search, run this file with a first and a last seed.
"""

import collections
import logging
import random
import sys

import pytest
from oracle import play
from random_programs import random_program, random_script, short_of_time
from system_oracle import play_team, random_team, random_team_script

from bdi.lifecycle.contenders import Contenders

pytestmark = pytest.mark.slow


def play_agents(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        program = short_of_time(random_program(chance), chance)
        yield from play(program, [random_script(chance, program) for _ in range(2)])


def play_systems(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        team = random_team(chance)
        for program in team.programs.values():
            short_of_time(program, chance)
        yield from play_team(team, [random_team_script(chance, team)])


def reasons_in(traces):
    events = [event for trace in filter(None, traces) for event in trace]
    return collections.Counter(event.reason["kind"] for event in events if hasattr(event, "reason"))


@pytest.mark.parametrize(("play_seeds", "count"), [(play_agents, 40), (play_systems, 12)])
def test_they_hold_through_every_decision_of_the_look_ahead(play_seeds, count):
    assert reasons_in(play_seeds(range(count))).keys() >= {"gives_way", "can_wait", "out_of_time", "still_waiting"}


def test_a_goal_that_goes_on_giving_way_to_nobody_is_found(monkeypatch):
    monkeypatch.setattr(Contenders, "_wake_those_who_gave_way", lambda *_: None)
    with pytest.raises(AssertionError, match="gives way to one that has a live blocker"):
        list(play_agents(range(100)))


if __name__ == "__main__":
    logging.disable()
    for play_seeds in (play_agents, play_systems):
        print(reasons_in(play_seeds(range(*map(int, sys.argv[1:3])))))
