"""The event classes that an agent's subscribers receive, such as a goal's change of state or a new belief."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bdi.terms.term import Atom, Cons, Nil, Struct, Term, Terms, Text

_SIMPLE = frozenset({int, float, Atom, Text, Nil})


@dataclass(frozen=True, slots=True)
class Event:
    """Something that an agent did, or that happened to it, at time `t`."""

    kind: ClassVar[str]

    t: float
    agent: str


@dataclass(frozen=True, slots=True)
class GoalEvent(Event):
    """A managed goal changed state. `previous` is None when it was created."""

    kind = "goal"

    goal: str
    id: int
    previous: str | None
    state: str
    reason: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class DecisionEvent(Event):
    """Something happened to a managed goal that left its state as it was, such as turning urgent."""

    kind = "decision"

    goal: str
    id: int
    reason: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class BeliefEvent(Event):
    """A belief was added or removed. `change` is `+` or `-`."""

    kind = "belief"

    change: str
    belief: str


@dataclass(frozen=True, slots=True)
class ActionEvent(Event):
    """An action was started."""

    kind = "action"

    action: str


@dataclass(frozen=True, slots=True)
class PrintEvent(Event):
    """A plan printed a line."""

    kind = "print"

    text: str


@dataclass(frozen=True, slots=True)
class FailureEvent(Event):
    """A plan failed, and no plan handled the failure."""

    kind = "failure"

    error: str
    message: str
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class MessageEvent(Event):
    """The agent sent a message."""

    kind = "message"

    receiver: str
    performative: str
    content: str


def reads_the_same_later(terms: Terms) -> bool:
    """Tell whether the terms' text can be made later: they hold nothing that can change, and are not nested deeply."""
    for term in terms:
        if (kind := type(term)) in _SIMPLE:
            continue
        if kind is Struct:
            parts: Iterable[Term] = term.args + term.annots
        elif kind is Cons:
            parts = term
        else:
            return False
        for part in parts:
            if type(part) not in _SIMPLE:
                return False
    return True
