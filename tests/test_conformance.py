"""check_world passes the bundled worlds, and finds each kind of fault."""

import random

import pytest

import bdi
from bdi.worlds.conformance import ContractError, check_world
from bdi.worlds.lookup import world_class


class Counter(bdi.World):
    actions = {"add": 1}
    total = 0

    def percepts(self, agent):
        return [("total", self.total)]

    def act(self, agent, action):
        self.total += action[1]
        return True

    def is_over(self):
        return False

    def score(self, agent):
        return self.total


@pytest.mark.parametrize("agents", [1, 2])
@pytest.mark.parametrize(
    ("name", "moves"),
    [
        ("tileworld", [("move", "north"), ("move", "east"), ("move", "south"), ("wait",), ("think",)]),
        ("vacuum", [("forward",), ("left",), ("right",), ("suck",)] * 5 + [("off",)]),
        ("field-visit", [("visit", 1), ("visit", 5), ("idle",)]),
    ],
)
def test_the_bundled_worlds_conform(name, moves, agents):
    check_world(world_class(name), moves, agents=agents, seeds=[1], steps=50)


def test_the_sound_counter_conforms():
    check_world(Counter, [("add", 1)], steps=5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": {}}, "must define actions"),
        ({"actions": {"Add": 1}}, "names that a plan can write"),
        ({"actions": {"add": 1, "undo": 0}}, "differ in undo/0"),
        ({"__init__": lambda self, seed: None}, "must call super"),
        ({"percepts": lambda self, agent: ["total"]}, "a percept is a tuple"),
        ({"percepts": lambda self, agent: [("all", self)]}, "give the world away"),
        ({"percepts": lambda self, agent: [("noise", random.random())]}, "the same each time"),
        ({"duration": lambda self, agent, action: random.random()}, "two games with seed 0 differ"),
        ({"picture": lambda self: str(self.act("a", ("add", 1)))}, "must not change the world"),
        ({"picture": lambda self: None}, "picture must give text"),
        ({"score": lambda self, agent: float("nan")}, "score must be a number"),
        ({"measures": lambda self, agent: {f"m{self.total}": 1}}, "the same keys"),
        ({"duration": lambda self, agent, action: -1}, "at time 0.*a duration must be"),
        ({"idle_time": lambda self, agent: 0}, "idle_time must be above 0"),
        ({"advance": lambda self, now: setattr(self, "total", now)}, "must define idle_time"),
        ({"act": lambda self, agent, action: 1 / 0}, "with seed 0, at time 1: the world raised ZeroDivisionError"),
    ],
)
def test_a_fault_is_named(change, cause):
    with pytest.raises(ContractError, match=cause):
        check_world(type("Faulty", (Counter,), change), [("add", 1)], steps=5)
