"""What is known of one agent at one moment, through one interface for a live agent and for a trace."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from bdi.compiler.program import Program
from bdi.explain.condition_probe import Probe
from bdi.lifecycle.states import LIVE
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term
from bdi.terms.unification import detached, unifiable
from bdi.trace.fields import show_time
from bdi.trace.state_records import Data

if TYPE_CHECKING:
    from bdi.lifecycle.generation_specs import Generation
    from bdi.lifecycle.specs import GoalSpec, Specs

FAILURES_KEPT = 32
_MAX_FAILURES_OF_A_GOAL = 6
_AT_ONCE = 0.25
"""In seconds. On the real clock, time passes between one cycle and the next."""


class StateChange(NamedTuple):
    """A change in a managed goal's state, with its reason. `position` is its line in a trace."""

    t: float
    state: str
    reason: Data
    position: int = 0


@dataclass(slots=True)
class GoalHistory:
    """One managed goal, with the few changes of state that explain where it is."""

    id: int
    label: str
    predicate: str
    need: Data | None
    """For the goal of bringing about a plan's `needs`: the `literal`, and whether it is `positive`."""
    last: StateChange
    since: float
    before: StateChange | None = None
    """The last state but `ready` that it was in before this one."""
    urgency: StateChange | None = None
    choice: StateChange | None = None
    """The last change that gave it a plan."""
    restart: StateChange | None = None
    """The last change at which a false `while` stopped a plan that was then begun afresh, at once."""
    failures: tuple[StateChange, ...] = ()
    standing: Data = field(default_factory=dict)
    spec: GoalSpec | None = None
    """Known for a live goal, which the host may have given clauses of its own."""

    @classmethod
    def begun(cls, record: Data, move: StateChange) -> GoalHistory:
        """Return the history of the goal that a `goal` record names, whose first known change is `move`."""
        history = cls(record["id"], record["goal"], record.get("predicate", ""), record.get("need"), move, move.t)
        history.add(move)
        return history

    @property
    def state(self) -> str:
        """The goal's latest state."""
        return self.last.state

    @property
    def is_alive(self) -> bool:
        """Whether the goal has yet to end."""
        return self.last.state in LIVE

    @property
    def is_in_doubt(self) -> bool:
        """Whether the goal ended while the outcome of an action that is not repeatable was unknown."""
        return "in_doubt" in self.last.reason or self.last.reason["kind"] == "outcome_unknown"

    @property
    def plan(self) -> Data | None:
        """The name and place of the last plan that the goal was given, if it had one."""
        return None if self.choice is None else self.choice.reason["plan"]

    def add(self, move: StateChange) -> None:
        """Take in the goal's next change of state."""
        last, kind = self.last, move.reason["kind"]
        if kind == "turned_urgent":
            self.urgency = self.urgency or move
            if move.state == last.state:
                return
        if kind in ("plan_failed", "every_plan_failed", "outcome_unknown"):
            self.failures = (*self.failures, move)[-_MAX_FAILURES_OF_A_GOAL:]
        if "values" in move.reason and "values" not in self.standing:
            self.standing = self.standing | {"values": move.reason["values"]}
        if "net_utility" in move.reason and "plan" in move.reason:
            self.choice = move
            if _is_restart(last, move):
                self.restart = last
        if move.state != last.state:
            # Being put to the filter again, and turned down again, does not end a wait.
            is_still_prevented = move.state == "prevented" and self.before and self.before.state == "prevented"
            if move.state != "ready" and not is_still_prevented:
                self.since = move.t
            if last.state != "ready":
                self.before = last
        self.last = move


class AgentView(ABC):
    """An agent's program, beliefs, goals and failures at one moment."""

    name: str
    program: Program
    now: float
    began: float
    probe: Probe
    """Tries conditions against the beliefs of this moment."""
    is_settled: bool
    """Whether the agent has looked at all that has changed."""

    @abstractmethod
    def has_forgotten(self, goal: Term) -> bool:
        """Tell whether goals like this one may have ended so long ago that no history of them is left."""

    @abstractmethod
    def term(self, text: str) -> Term | None:
        """Return the term that a text in one of the view's records shows, or None if it can't be read back."""

    @abstractmethod
    def probe_at(self, position: int) -> Probe | None:
        """Return a probe with the beliefs at an earlier `position`, or None if they are not kept."""

    @abstractmethod
    def histories(self, pattern: Term) -> Iterable[GoalHistory]:
        """Yield the managed goals that match: first those that are alive, then those that have ended, latest first."""

    @abstractmethod
    def history(self, identity: int) -> GoalHistory | None:
        """Return the managed goal with that id, if it is alive or has ended recently."""

    @abstractmethod
    def named(self, label: str) -> list[GoalHistory]:
        """Return the managed goals that are alive and have that label."""

    @abstractmethod
    def holders(self, claims: list[str]) -> list[GoalHistory]:
        """Return the Active goals that hold any of the claims."""

    def running_handlers(self, history: GoalHistory) -> list[Data]:
        """List the `clause` and the `intention` of each unfinished handler of a goal, if those are known."""
        return []

    def expected_start(self, history: GoalHistory) -> tuple[float | None, str] | None:
        """Return when a Prevented goal is expected to start, and the label of the goal or alternative that will.

        The time is None if that is not before its deadline. Only a live agent knows, and not for every goal.
        """
        return None

    @abstractmethod
    def other(self, name: str) -> AgentView | None:
        """Return a view of another agent of the system at the same moment, if there is one."""

    @abstractmethod
    def others_holding(self, claims: list[str]) -> Iterable[str]:
        """Yield the names of the other agents that hold any of these shared resources, and perhaps of more."""

    @abstractmethod
    def intentions(self, pattern: Term) -> Iterable[Data]:
        """Yield the intentions that have a matching goal on their stack, and perhaps others.

        In each record, `within` is the id of the managed goal that the intention works for.
        """

    @abstractmethod
    def failures(self) -> list[Data]:
        """Return the latest failures of steps, oldest first, each with its time `t`."""

    @abstractmethod
    def undertaken(self, partner: str, identity: str) -> tuple[AgentView, Data] | None:
        """Return a view of the partner, and its intention for the goal that this agent delegated with that id."""

    def scheduled_for(self, generation: Generation, goal: Term) -> float:
        """Return when a declaration with a `schedule` is next to create the goal."""
        return generation.next_time(self.probe.scheduler.clock, self.now)

    def rests_until(self, generation: Generation, goal: Term, ended: GoalHistory | None, every: float) -> float:
        """Return when a goal whose conditions hold may be generated again.

        `ended` is the last such goal, if one is remembered. The result is NaN if one may have ended, at an unknown
        time.
        """
        if ended is None:
            return math.nan if self.has_forgotten(goal) else -math.inf
        return -math.inf if ended.last.reason["kind"] in ("target_holds", "drop_holds") else ended.last.t + every

    @property
    def specs(self) -> Specs:
        """The program's compiled goal and motive declarations."""
        from bdi.lifecycle.specs import Specs

        specs: Specs = self.program.shared[Specs]
        return specs

    def time(self, t: float) -> str:
        """Format a time as a date on the real clock, and otherwise as `t=1.5`."""
        return show_time(t, self.began)

    def is_match(self, pattern: Term, text: str) -> bool:
        """Tell whether the goal that `text` shows matches the pattern."""
        term = self.term(text)
        return term is not None and matches(pattern, term)

    def values(self, texts: dict[str, str]) -> dict[str, Term]:
        """Read a record's variables back as terms, leaving out those that can't be read."""
        return {name: term for name, text in texts.items() if (term := self.term(text)) is not None}


def _is_restart(last: StateChange, choice: StateChange) -> bool:
    is_afresh = "whole_net_utility" not in choice.reason and choice.t - last.t < _AT_ONCE
    return last.reason["kind"] == "in_condition_false" and last.reason["plan"] == choice.reason["plan"] and is_afresh


def matches(pattern: Term, goal: Term) -> bool:
    """Tell whether a goal unifies with a pattern, ignoring annotations."""
    (name, args, _), (its_name, its_args, _) = literal_parts(pattern), literal_parts(goal)
    return name == its_name and len(args) == len(its_args) and unifiable(args, detached(its_args))


def key_of(goal: Term) -> str:
    """Return a goal's name and arity, as in `deliver/1`."""
    name, args, _ = literal_parts(goal)
    return f"{name}/{len(args)}"
