"""A scenario makes most events only when they are read. They must be those that a subscriber is given at once."""

from pathlib import Path

import pytest

from bdi.testing import Scenario
from bdi.testing.event_log import FakeEnded

CASES = Path(__file__).parents[1] / "cases"
CHANGING = """
!main.
+!main <- fetch(Box); +has(Box); +has(inside(Box)); +has([[Box]]); +kept[by(Box)];
    .send(self, tell, got(Box)); !hold(Box); fill(Box); .set.create(Set); +has(Set); .set.add(Set, 1);
    +loose(X); -loose(Y); .send(self, tell, open(Z)); X = 1; Y = 2; Z = 3; +count(1); -+count(2).
+!hold(Box) cost 0.1 <- look(Box).
"""


class Box:
    label = "empty"

    def __str__(self):
        return self.label


def events_both_ways(make):
    put_off, at_once, given = make(), make(), []
    at_once.agent.subscribe(given.append)
    for scenario in (put_off, at_once):
        scenario.allow_failures()
        scenario.advance(50)
    assert any(type(entry) is tuple for entry in put_off.system.events.entries)
    return [event for event in put_off.system.events if type(event) is not FakeEnded], given


def test_what_changes_later_is_shown_as_it_was():
    def make():
        scenario = Scenario.from_source(CHANGING)
        scenario.fake("fetch", returns=Box())
        scenario.fake("fill", lambda box: setattr(box, "label", "full"))
        return scenario

    read, given = events_both_ways(make)
    assert read == given
    assert [event.action for event in read if event.kind == "action"][1:] == ["look(empty)", "fill(empty)"]


@pytest.mark.parametrize("case", sorted((CASES / "paper").glob("*.bdi"))[::4], ids=lambda path: path.stem)
def test_the_moves_of_goals_are_the_same(case):
    read, given = events_both_ways(lambda: Scenario.from_file(case))
    assert read == given


def test_asking_for_one_kind_makes_no_others():
    scenario = Scenario.from_source("!main. +!main <- +ready; go(1).")
    scenario.run()
    assert scenario.actions == ["go(1)"]
    assert [type(entry) is tuple for entry in scenario.system.events.entries] == [True, False]
