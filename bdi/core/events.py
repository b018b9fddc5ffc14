"""What an agent tells its subscribers. A trace is these, one to a line."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar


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
