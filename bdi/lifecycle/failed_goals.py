"""The latest top-level goals that failed or expired, kept so that the host can list and retry them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.named_goals import names_of
from bdi.lifecycle.states import State
from bdi.terms.term import Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal

MAX_FAILED_GOALS = 1000


@dataclass(slots=True, eq=False)
class GoalFailure:
    """How a goal ended, and all that is needed to post it again."""

    number: int
    name: str
    args: Terms
    annots: Terms
    clauses: Mapping[str, Any]
    """Those that the host gave it."""
    id: str | None
    state: State
    ended: float
    failure: Failure


class FailedGoals:
    """One agent's latest failed goals, oldest first."""

    __slots__ = ("by_number", "core")

    def __init__(self, core: AgentCore[Any, Any]) -> None:
        self.core = core
        self.by_number: dict[int, GoalFailure] = {}

    def add_managed(self, goal: LiveGoal, failure: Failure) -> None:
        """Keep a managed goal that has just failed or expired."""
        self._add(goal, goal.label.name, goal.label.args, goal.annots, goal.host_clauses or {}, goal.state, failure)

    def add_plain(self, intention: Intention, failed: frames.Frame, failure: Failure) -> None:
        """Keep the goal at the bottom of a stack that has failed, if it is a goal and not some other event."""
        calls = [(event, frame) for frame in frames.stack(failed) if (event := frames.event_of(frame))]
        if calls and calls[-1][0].operator == "+!":
            event, call = calls[-1]
            self._add(intention, event.name, call[3:], call[2], {}, State.FAILED, failure)

    def remove(self, number: int) -> GoalFailure:
        """Take a goal off the list, and return it."""
        self._note_change(entry := self.by_number.pop(number))
        return entry

    def _add(
        self,
        posted: LiveGoal | Intention,
        name: str,
        args: Terms,
        annots: Terms,
        clauses: Mapping[str, Any],
        state: State,
        failure: Failure,
    ) -> None:
        number = self.core.lifecycle.last_failed_goal = self.core.lifecycle.last_failed_goal + 1
        id = next((named.id for named in names_of(posted)), None)
        if failure.exception is not None:  # its traceback would keep an action's variables in memory
            failure = replace(failure, exception=None)
        entry = self.by_number[number] = GoalFailure(
            number, name, detached(args), detached(annots), clauses, id, state, self.core.now(), failure
        )
        self._note_change(entry)
        if len(self.by_number) > MAX_FAILED_GOALS:
            self.remove(next(iter(self.by_number)))

    def _note_change(self, entry: GoalFailure) -> None:
        if (hook := self.core.observers.part_changed) is not None:
            hook(self.core, entry)
