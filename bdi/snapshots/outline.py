"""Enough of a program to tell, on restoring, what is new in today's, and whether it is the same program at all."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

from bdi.compiler.program import Program
from bdi.compiler.rules import is_rule
from bdi.compiler.scopes import trigger_key
from bdi.model import Belief, InitialGoal
from bdi.model.syntax import signature


class Outline(NamedTuple):
    names: frozenset[str]
    """Of the events that it has plans for, and of the goals and beliefs that it declares or starts with."""
    initial: frozenset[int]
    """A mark for each initial belief and goal."""

    def written(self) -> dict[str, Any]:
        return {"names": sorted(self.names), "initial": sorted(self.initial)}

    @classmethod
    def read(cls, data: dict[str, Any]) -> Outline:
        return cls(frozenset(data["names"]), frozenset(data["initial"]))

    def likeness(self, other: Outline) -> float:
        """The share of the smaller one's names that the other has too."""
        fewer = min(len(self.names), len(other.names))
        return len(self.names & other.names) / fewer if fewer else 1


def outline(program: Program) -> Outline:
    library = program.library
    names = {trigger_key(plan.trigger) for plan in library.plans}
    names |= {f"+!{goal.head.key}" for goal in library.goals} | {belief.head.key for belief in library.beliefs}
    return Outline(frozenset(names), frozenset(map(_mark, _initial(program))))


def new_since(then: Outline, program: Program) -> list[Belief | InitialGoal]:
    if program.shared[outline].initial <= then.initial:
        return []
    return [each for each in _initial(program) if _mark(each) not in then.initial]


def _initial(program: Program) -> list[Belief | InitialGoal]:
    return [*[each for each in program.library.beliefs if not is_rule(each)], *program.library.initial_goals]


def _mark(definition: Belief | InitialGoal) -> int:
    text = repr((isinstance(definition, Belief), signature(definition)))
    return zlib.crc32(text.encode(errors="backslashreplace"))
