import pytest

import bdi

mesa = pytest.importorskip("mesa")
from bdi.adapters.mesa import BDIAgent  # noqa: E402

pytestmark = pytest.mark.slow


class Walker(BDIAgent):
    actions = ("walk", "leave")
    most_cycles = 20
    place = 0

    def percepts(self):
        return [("at", self.place)]

    def walk(self, steps):
        self.place += steps

    def leave(self):
        self.remove()


class Street(mesa.Model):
    def __init__(self, program, walkers=1, seed=0):
        super().__init__(seed=seed)
        self.walkers = list(Walker.create_agents(self, walkers, bdi.parse(program)))
        self.data = mesa.DataCollector(agent_reporters={"place": "place"})

    def step(self):
        self.agents.shuffle_do("step")
        self.data.collect(self)

    def places(self, steps):
        for _ in range(steps):
            self.step()
        return list(self.data.get_agent_vars_dataframe()["place"])


def test_a_goal_is_pursued_one_action_a_step_until_it_is_seen_to_hold():
    assert Street("goal go target at(3). !go. +!go <- walk(1); !go.").places(5) == [1, 2, 3, 3, 3]


def test_time_is_the_models_steps():
    assert Street("!go. +!go <- .sleep(2); walk(clock.now); walk(1).").places(4) == [0, 0, 3, 4]


def test_the_models_seed_decides_each_agents_chances():
    program = "!go. +!go <- .random(X); walk(X)."
    first, again, other = (Street(program, 3, seed).places(1) for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == 3


def test_endless_thought_does_not_hold_the_model_up():
    assert Street("!muse. +!muse <- !muse.").places(2) == [0, 0]


@pytest.mark.parametrize("body", ["leave; .sleep(9)", ".sleep(9)"])
def test_removal_runs_cleanup(body):
    street = Street(f"!go. +!go cleanup {{ walk(7) }} <- {body}.")
    street.step()
    street.remove_all_agents()
    assert (len(street.agents), street.walkers[0].place) == (0, 7)
