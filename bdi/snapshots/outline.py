"""Enough of a program to tell, on restoring, what is new in today's, and whether it is the same program at all."""

from __future__ import annotations

from typing import Any, NamedTuple

from bdi.compiler.program import Program
from bdi.compiler.sub_plans import trigger_key
from bdi.model import InitialGoal
from bdi.snapshots.facts import StatedFacts, checksum_of_text, stated_facts


class Outline(NamedTuple):
    names: frozenset[str]
    """Of the events that it has plans for, and of the goals and beliefs that it declares or starts with."""
    initial: frozenset[int]
    """A checksum for each initial goal, and in version 1, for each fact too."""
    facts: dict[str, StatedFacts] | None
    """By predicate. Version 1 has none."""

    def written(self) -> dict[str, Any]:
        return {"names": sorted(self.names), "initial": sorted(self.initial), "facts": self.facts}

    @classmethod
    def read(cls, data: dict[str, Any]) -> Outline:
        facts = {key: StatedFacts(*each) for key, each in data["facts"].items()} if "facts" in data else None
        return cls(frozenset(data["names"]), frozenset(data["initial"]), facts)

    def likeness(self, other: Outline) -> float:
        """The share of the smaller one's names that the other has too."""
        fewer = min(len(self.names), len(other.names))
        return len(self.names & other.names) / fewer if fewer else 1


def outline(program: Program) -> Outline:
    library = program.library
    names = {trigger_key(plan.trigger) for plan in library.plans}
    names |= {f"+!{goal.head.key}" for goal in library.goals} | {belief.head.key for belief in library.beliefs}
    goals = frozenset(map(checksum_of_text, library.initial_goals))
    return Outline(frozenset(names), goals, program.shared[stated_facts])


def new_goals(then: Outline, program: Program) -> list[InitialGoal]:
    """Return the initial goals that the program didn't have then."""
    return [each for each in program.library.initial_goals if checksum_of_text(each) not in then.initial]
