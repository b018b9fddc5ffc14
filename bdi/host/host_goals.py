"""Posts, tracks and drops the host's goals. A managed goal is a `LiveGoal`, and a plain one is just an intention."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, TypeAlias

from bdi.compiler.checks import Checker
from bdi.compiler.frames import BOTTOM
from bdi.compiler.program import Program
from bdi.core import intention_control
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.host.clause_keywords import as_number, clause_of
from bdi.language.clauses import read_clauses
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import End, Review
from bdi.lifecycle.named_goals import NamedGoal, ending_of, names_of
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import DROPPED, State
from bdi.messaging.mailbox import MemberCore
from bdi.model import Goal, Library
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Literal
from bdi.terms.literals import SELF
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms
from bdi.terms.unification import detached, unify_all

HostGoal: TypeAlias = LiveGoal | Intention

_ADOPTABLE = {keyword: clause for keyword, clause in Goal.CLAUSES.items() if not clause.generates}
_BY_HOST = Reason("dropped_by_host")
_RESUMED = Reason("resumed_by_host")


def post(
    core: MemberCore,
    name: str,
    args: Terms,
    clauses: Mapping[str, Any],
    annots: Terms = SELF,
    as_of: float | None = None,
) -> HostGoal:
    """Post a goal for the host. It is managed if the program manages it, or if it is given any clause."""
    key = f"+!{name}/{len(args)}"
    if key not in core.program.managed and not clauses:
        return core.start((core.code[key], BOTTOM, annots, *args))
    amounts, amendments = read_goal_clauses(clauses)
    engine = core.lifecycle.ensure_engine()
    spec, values = engine.specs.choose(core, key, args)
    if amendments or (amounts and not spec.waits):
        spec = engine.specs.amended(spec, amendments)
    return engine.subgoals.post(spec, values, args, annots, amounts, {**clauses, **amounts} if clauses else None, as_of)


def set_paused(core: MemberCore, goal: HostGoal, is_paused: bool) -> None:
    """Pause a managed goal or a plain one, or end that pause."""
    if goal.is_paused_by_host != is_paused:
        goal.is_paused_by_host = is_paused
        if isinstance(goal, LiveGoal):
            core.lifecycle.ensure_engine().send(Review(goal, _RESUMED))
        else:
            (core.pause if is_paused else core.resume)(goal)


def set_priority(core: MemberCore, goal: LiveGoal, priority: float) -> None:
    """Give a managed goal a priority, in place of what its clauses, its motive or its parents give it."""
    goal.amounts = {**goal.amounts, "priority": priority}
    goal.host_clauses = {**(goal.host_clauses or {}), "priority": priority}
    core.lifecycle.ensure_engine().motives.revalue(goal)
    core.mark_dirty()


def find(core: MemberCore, before: HostGoal, goals: Mapping[int, LiveGoal]) -> HostGoal | None:
    """Return the one of these goals, or the intention, that has replaced this one since a restore."""
    return goals.get(before.id) if isinstance(before, LiveGoal) else core.intentions.get(before.id)


def goals_by_id(core: MemberCore) -> dict[int, LiveGoal]:
    """Return the managed goals that have not ended."""
    return {goal.id: goal for goal in core.lifecycle.engine.each_goal()} if core.lifecycle.engine else {}


def drop(core: MemberCore, goal: HostGoal) -> None:
    """Drop a managed goal or a plain one."""
    if isinstance(goal, LiveGoal):
        core.lifecycle.ensure_engine().send(End(goal, _BY_HOST, DROPPED))
    else:
        intention_control.drop(core, goal)


def require_same(id: str, first: NamedGoal | TrackedGoal, name: str, args: Terms) -> None:
    """Raise `ValueError` if an id is adopted again for another goal, which would otherwise be lost in silence."""
    if (first.name, len(first.args)) != (name, len(args)) or not unify_all(detached(first.args), detached(args), []):
        was, now = show_literal(first.name, first.args), show_literal(name, args)
        raise ValueError(f"the id {id!r} belongs to the goal {was:.200}, so {now:.200} needs another")


def check_clauses(program: Program, clauses: Mapping[str, Any], supplied: Collection[str]) -> None:
    """Raise now what a plan file with these clauses would raise when it was loaded."""
    if amendments := read_goal_clauses(clauses)[1]:
        goal = Goal(head=Literal(name="adopted"), file="<adopt>", **dict(amendments))
        Library(goals=(goal,), resources=program.library.resources)
        Checker(program.vocabulary.catalogue, supplied=supplied).definition(goal)


def read_goal_clauses(clauses: Mapping[str, Any]) -> tuple[dict[str, float], tuple[tuple[str, Any], ...]]:
    """Split `adopt`'s keywords into the clauses that are numbers, and the rest as fields of a declaration."""
    amounts, written = {}, []
    for keyword, given in clauses.items():
        value = as_number(keyword, given)
        if keyword not in _ADOPTABLE:
            raise TypeError(f"adopt has no clause {keyword}{did_you_mean(keyword, _ADOPTABLE)}")
        clause = _ADOPTABLE[keyword]
        if clause.limits and isinstance(value, Real) and not isinstance(value, bool):
            low, high = clause.limits
            if not low <= float(value) <= high:
                raise ValueError(clause.out_of_range(value))
            amounts[keyword] = value if isinstance(value, int) else float(value)
        else:
            written.append(clause_of(keyword, value))
    return amounts, tuple(read_clauses("goal", written).items()) if written else ()


class TrackedGoal:
    """The engine's side of an `AdoptedGoal`: it follows a goal from before it is posted until after it has ended."""

    __slots__ = (
        "_core",
        "_state",
        "_waiters",
        "adopted_at",
        "args",
        "call_number",
        "clauses",
        "deferred",
        "failure",
        "id",
        "retry_of",
        "name",
        "posted",
    )

    def __init__(self, core: MemberCore, name: str, args: Terms, clauses: Mapping[str, Any] | None) -> None:
        self._core = core
        self.id: str | None = None
        """The id that it was adopted with, if any."""
        self.name = name
        self.args = args
        self.clauses = clauses
        """None if it only follows a goal, which the host did not adopt through it."""
        self.call_number = 0
        """With a store, the number of the call that adopted it."""
        self.adopted_at: float | None = None
        """If an earlier process adopted it, the time from which its deadline counts."""
        self.posted: HostGoal | None = None
        self.failure: Failure | None = None
        self.retry_of = 0
        """The number of the failed goal that it retries, if any."""
        self.deferred: tuple[tuple[str, float], ...] = ()
        """The changes that the host has asked for before the agent could post it."""
        self._state = State.NEW
        self._waiters: tuple[Callable[[], None], ...] = ()
        if core.observers.goal_adopted is not None and clauses is not None:
            core.observers.goal_adopted(core, self)

    def __str__(self) -> str:
        return show_literal(self.name, self.args)

    @property
    def state(self) -> State:
        """The goal's lifecycle state. A plain goal is `active` from when it is posted until it ends, unless paused."""
        posted = self.posted
        if posted is None or self._state.has_ended:
            return self._state
        if isinstance(posted, LiveGoal):
            return posted.state
        return State.SUSPENDED if posted.is_paused_by_host else self._state

    def let_go_if_shared(self) -> bool:
        """Stop following the goal, and return True, if the host has also adopted it through another handle."""
        posted = self.posted
        if isinstance(posted, LiveGoal) and (
            names_of(posted) or any(each is not self and each.clauses is not None for each in trackers_of(posted))
        ):
            posted.done_callbacks = [each for each in posted.done_callbacks if each != self._goal_ended]
            return True
        return False

    def follow(self, posted: HostGoal) -> None:
        """Start following the goal or the intention that has been posted."""
        self.posted, self._state = posted, State.ACTIVE
        if isinstance(posted, LiveGoal):
            posted.done_callbacks = posted.done_callbacks or []
            posted.done_callbacks.append(self._goal_ended)
        else:
            posted.done_callbacks += (self._intention_ended,)

    def follow_named(self, named: NamedGoal) -> None:
        """Start following the goal that has an id, whether it is alive or has ended."""
        self.id, self.name, self.args = named.id, named.name, named.args
        if named.posted is None:
            self.mark_ended(named.state, named.failure)
        else:
            self.follow(named.posted)

    def mark_ended(self, state: State, failure: Failure | None) -> None:
        """Record how the goal ended, unless that is known already, and call the waiters."""
        if not self._state.has_ended:
            self._state, self.failure = state, failure
            waiters, self._waiters = self._waiters, ()
            for notify in waiters:
                notify()

    def add_waiter(self, notify: Callable[[], None]) -> None:
        """Have a function called when the goal ends, or at once if it has."""
        if self.state.has_ended:
            notify()
        else:
            self._waiters += (notify,)

    def remove_waiter(self, notify: Callable[[], None]) -> None:
        """Undo `add_waiter`."""
        self._waiters = tuple([each for each in self._waiters if each is not notify])

    def mark_lost(self) -> None:
        """Count the goal as dropped, because a restore has replaced the agent's goals."""
        self.posted = None
        self.mark_ended(State.DROPPED, None)

    def _goal_ended(self, goal: LiveGoal) -> None:
        self.mark_ended(goal.state, goal.failure)

    def _intention_ended(self, intention: Intention, failure: Failure | None) -> None:
        self.mark_ended(*ending_of(self._core, intention, failure))


def trackers_of(goal: HostGoal) -> list[TrackedGoal]:
    """List the handles that follow a goal."""
    owners = [getattr(callback, "__self__", None) for callback in goal.done_callbacks or ()]
    return [owner for owner in owners if isinstance(owner, TrackedGoal)]
