"""The goals that the host has adopted with an id. Each is remembered for a time after it has ended."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.states import State
from bdi.terms.term import Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal


@dataclass(slots=True, eq=False)
class NamedGoal:
    """A goal with an id. While it is alive it has `posted`, and afterwards only how it ended."""

    table: NamedGoals
    id: str
    name: str
    args: Terms
    """Once it is achieved, these have the values that its plan gave."""
    posted: LiveGoal | Intention | None = None
    state: State = State.ACTIVE
    failure: Failure | None = None
    ended: float = 0

    def follow(self, posted: LiveGoal | Intention) -> None:
        """Start following the managed goal or the intention that pursues it."""
        self.posted = posted
        if isinstance(posted, Intention):
            posted.done_callbacks += (self._intention_ended,)
        else:
            posted.done_callbacks = [*posted.done_callbacks, self._goal_ended]

    def _intention_ended(self, intention: Intention, failure: Failure | None) -> None:
        self.table.end(self, *ending_of(self.table.core, intention, failure))

    def _goal_ended(self, goal: LiveGoal) -> None:
        from bdi.lifecycle.goal_results import failure_of

        failure = None
        if goal.state is State.ACHIEVED:
            self.args = goal.result
        elif goal.state in (State.FAILED, State.EXPIRED):
            failure = failure_of(goal, self.table.core.lifecycle.engine.specs)
        self.table.end(self, goal.state, failure)


class NamedGoals:
    """One agent's goals by id."""

    __slots__ = ("by_id", "core", "ended")

    def __init__(self, core: AgentCore[Any]) -> None:
        self.core = core
        self.by_id: dict[str, NamedGoal] = {}
        self.ended: OrderedDict[str, NamedGoal] = OrderedDict()
        """Those that have ended, oldest first."""

    def add(self, id: str, name: str, args: Terms) -> NamedGoal:
        """Add a goal, in place of any ended one that had this id."""
        self.ended.pop(id, None)
        goal = self.by_id[id] = NamedGoal(self, id, name, args)
        self.core.note_change(goal)
        return goal

    def end(self, goal: NamedGoal, state: State, failure: Failure | None) -> None:
        """Note how a goal has ended, and let go of all that pursued it."""
        goal.posted, goal.args, goal.state, goal.ended = None, detached(goal.args), state, self.core.now()
        # A traceback would keep the action's variables in memory for days.
        goal.failure = failure if failure is None or failure.exception is None else replace(failure, exception=None)
        self.ended[goal.id] = goal
        self.core.note_change(goal)

    def forget_ended(self, until: float) -> None:
        """Forget the goals that had ended by this time."""
        while self.ended and next(iter(self.ended.values())).ended <= until:
            id, _ = self.ended.popitem(last=False)
            self.core.note_change(self.by_id.pop(id))


def ending_of(core: AgentCore, intention: Intention, failure: Failure | None) -> tuple[State, Failure | None]:
    """Return the state that a plain goal has ended in, and its failure if it has one."""
    if intention.was_dropped or not core.is_alive:
        return State.DROPPED, None
    return State.ACHIEVED if failure is None else State.FAILED, failure


def names_of(posted: LiveGoal | Intention) -> list[NamedGoal]:
    """List the ids that a live goal has been adopted with. A managed one can have several."""
    owners = [getattr(callback, "__self__", None) for callback in posted.done_callbacks]
    return [owner for owner in owners if isinstance(owner, NamedGoal)]
