"""Creates and joins goals, and ties each to the plans that wait for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bdi.compiler.frames import BOTTOM, Frame, finish
from bdi.compiler.runtime import PlanFailure
from bdi.core.agent_core import AgentCore
from bdi.core.intention import Intention, Wait
from bdi.core.outsider_terms import sources_in
from bdi.lifecycle.claims import Role, claim_of
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goal_loops import finished_lap
from bdi.lifecycle.goals import Handler, LiveGoal, Principal
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.inheritance import Inheritance
from bdi.lifecycle.messages import Created, Regroup, Review, TurnUrgent
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Label, Reason, turned_urgent
from bdi.lifecycle.specs import GoalSpec
from bdi.terms.literals import literal, merged, outside_source
from bdi.terms.term import Terms
from bdi.terms.unification import detached, resolve, unify_all

_POSTED = Reason("posted")
_POSTER_CHANGED = Reason("poster_changed")
_POSTED_AGAIN = Reason("posted_again")
_NO_AMOUNTS: Mapping[str, float] = {}


class ChildWait(Wait):
    """An intention waits, at the call frame of a managed goal, for that goal to end."""

    __slots__ = ("_base", "_handlers", "child", "handler", "parent", "principal", "run")

    keeps_lock = False
    core: AgentCore
    child: LiveGoal
    run: Run | None
    parent: LiveGoal | None
    principal: Principal | None
    handler: Handler | None

    def __init__(self, base: GoalBase, handlers: Handlers, intention: Intention, delegated: Principal | None) -> None:
        self._base, self._handlers = base, handlers
        self.intention = intention
        if isinstance(run := intention.owner, Run):
            self.run, self.handler = run, None
            self.parent = self.principal = run.goal
        else:
            self.run = self.parent = None
            self.principal, self.handler = delegated, handlers.running.get(intention)

    @property
    def serves(self) -> Handler | None:
        """The handler that waits for the child, directly or through its ancestors."""
        return self.handler if self.parent is None else self.parent.serves

    def is_worthiest(self) -> bool:
        """Return True if the child's worth may depend on this poster, because no other has as much."""
        if self.principal is None:
            return False
        worth = self.principal.priority, self.principal.utility
        others = (poster.principal for poster in self.child.posters if poster is not self)
        return not any(other is not None and (other.priority, other.utility) >= worth for other in others)

    def attach(self, child: LiveGoal) -> None:
        """Become one of the child's posters."""
        self.child = child
        child.posters[self] = None
        if self.parent is not None:
            children = self.parent.children = self.parent.children or {}
            children[child] = children.get(child, 0) + 1
        elif self.handler is not None:
            self._handlers.subgoals[self.handler] = child

    def detach(self) -> None:
        """Stop being one of the child's posters."""
        child, parent = self.child, self.parent
        del child.posters[self]
        if parent is not None:
            assert parent.children
            parent.children[child] -= 1
            if not parent.children[child]:
                del parent.children[child]
            if child.protection() > parent.own_protection():
                self._base.wake_waiters(parent, with_ancestors=True)
        elif self.handler is not None:
            del self._handlers.subgoals[self.handler]

    def start(self) -> None:
        """Do nothing, since the goal was started when it was posted."""

    def pause(self) -> None:
        self._base.send(Review(self.child, _POSTER_CHANGED))

    resume = pause

    def cancel(self) -> None:
        self.detach()
        if self.is_worthiest():
            self._base.ask.check_worth(self.child)
        self._base.send(Regroup(self.child, _POSTER_CHANGED))

    def describe(self) -> str:
        return f"its subgoal {self.child.label}"

    def action_in_doubt(self) -> str:
        run, failure = self.child.run, self.child.failure
        return run.own_doubt if run is not None else failure.in_doubt if failure is not None else ""

    def awaited_intentions(self) -> list[Intention]:
        return [] if self.child.run is None else self.child.run.intentions_at_risk


class Subgoals:
    """Posts one agent's managed goals, whether for a plan, the host or the goal generator."""

    def __init__(
        self,
        base: GoalBase,
        motives: MotiveUpdater,
        execution: ActionExecution,
        inheritance: Inheritance,
        handlers: Handlers,
    ) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._motives, self._execution, self._inheritance, self._handlers = motives, execution, inheritance, handlers
        self.last_id = 0
        self.made: dict[str, int] = {}
        """How many goals there have been, by topic. `why` can then tell none from none that it remembers."""
        base.ask.post_child = self.post_child

    def post(
        self,
        spec: GoalSpec,
        values: Terms,
        args: Terms,
        annots: Terms,
        amounts: Mapping[str, float] | None = None,
        host_clauses: Mapping[str, Any] | None = None,
        as_of: float | None = None,
    ) -> LiveGoal:
        """Create or join a goal that nobody waits for. `amounts` are the host's, and override the declaration's."""
        # Clauses of the host's own would be lost on a goal that is alive already.
        goal = None if amounts or spec.is_amended else self._joinable(spec, args)
        if goal is None:
            goal = self.create(spec, values, args, annots, _POSTED, None, amounts, as_of)
            if host_clauses:
                goal.host_clauses = host_clauses
                if goal.worth_watch is not None:  # which has overridden them
                    self._ask.check_worth(goal)
            return goal
        if outside_source(goal.annots) is not None:  # it is no longer that outsider's alone to withdraw
            goal.annots = merged(goal.annots, sources_in(annots))
        if not goal.is_independent:
            goal.is_independent = True
            self._ask.check_worth(goal)
            self._base.send(Regroup(goal, _POSTER_CHANGED))
        return goal

    def pursue(self, key: str, call: Frame, delegated: Principal | None = None) -> None:
        """Run `!goal` in the running intention. A plan that ends by posting its own goal starts that goal again."""
        core, args = self._core, detached(call[3:])
        spec, values = self._base.specs.choose(core, key, args)
        if core.intention.owner is not None and (lap := self._lap(key, call)) and _is_same_goal(lap[-1], spec, args):
            run = lap[-1]
            unify_all(run.goal.args, run.option.args, core.trail)
            run.goal.result, run.goal.args = tuple(map(resolve, run.goal.result)), tuple(map(resolve, call[3:]))
            self._execution.post_again(lap, _POSTED_AGAIN)
        else:
            self.post_child(spec, values, args, call[2], call, delegated)

    def _lap(self, key: str, call: Frame) -> list[Run]:
        """List the runs that this call ends, if it is the last step of a managed goal's plan."""
        intention = self._core.intention
        if not isinstance(run := intention.owner, Run) or intention is not run.intention:
            return []
        if call[1] is BOTTOM:
            return [run]
        return finished_lap(self._core.program, intention, call, key) if call[1][0] is finish else []

    def post_child(
        self, spec: GoalSpec, values: Terms, args: Terms, annots: Terms, call: Frame, delegated: Principal | None = None
    ) -> None:
        """Create or join a goal, and have the running intention wait for it at the frame `call`."""
        core = self._core
        wait = ChildWait(self._base, self._handlers, core.intention, delegated)
        parent = wait.parent
        child = None if spec.target is None else self._joinable(spec, args)
        if child is not None and parent is not None and (child is parent or child in parent.ancestors()):
            if spec.need:
                raise PlanFailure("no_applicable", "is needed in order to bring itself about", literal(spec.name, args))
            child = None
        core.intention.frame = call
        if child is None:
            reason = _POSTED if parent is None else Reason("subgoal", {"of": parent.label})
            self.create(spec, values, args, annots, reason, wait)
        else:
            self._join(child, wait)
        core.wait_for(wait)

    def create(
        self,
        spec: GoalSpec,
        values: Terms,
        args: Terms,
        annots: Terms,
        reason: Reason,
        poster: ChildWait | None = None,
        amounts: Mapping[str, float] | None = None,
        as_of: float | None = None,
    ) -> LiveGoal:
        """Create a goal, now or `as_of` an earlier time, and announce it. An error in its clauses fails it."""
        base, core = self._base, self._core
        now = core.scheduler.clock.now() if as_of is None else min(as_of, core.now())
        self.last_id += 1
        if base.is_sharing:
            self.last_id = core.scheduler.last_shared_goal = max(self.last_id, core.scheduler.last_shared_goal + 1)
        self.made[spec.topic] = self.made.get(spec.topic, 0) + 1
        label = tuple.__new__(Label, (spec.name, detached(args), spec.need))  # spares every goal a Python call
        goal = LiveGoal(
            core,
            self.last_id,
            spec,
            label,
            values,
            args,
            args,
            annots,
            _NO_AMOUNTS,
            reason,
            base.cycles,
            now,
            now,
            now,
            {},
        )
        if poster is None:
            goal.is_independent = True
        else:
            poster.attach(goal)
        if spec.is_unique:
            key = (spec.topic, label.args)
            base.alive[key] = (*base.alive.get(key, ()), goal)
        base.enqueue(Created(goal, reason))
        core.mark_dirty()
        if core.goal_index is not None:
            core.goal_index.dirty[goal] = None
        try:
            self.read_clauses(goal, poster, amounts)
        except Exception as error:
            base.clause_failed(goal, error)
        return goal

    def read_clauses(self, goal: LiveGoal, poster: ChildWait | None, given: Mapping[str, float] | None) -> None:
        """Set a new goal's times, claims, priority and utility from its clauses and its poster."""
        amounts = goal.amounts = goal.spec.amounts(self._core, goal.values)
        if given:
            amounts = goal.amounts = {**amounts, **given}
        if "begin" in amounts:
            goal.begin = goal.created + amounts["begin"]
        if "urgent_from" in amounts:
            goal.urgent_from = goal.created + amounts["urgent_from"]
        if goal.spec.has_aims:
            self._read_aims(goal)
        self._inheritance.begin(goal, poster)
        self._motives.value(goal)

    def _read_aims(self, goal: LiveGoal) -> None:
        core, spec = self._core, goal.spec
        if spec.target is not None:
            goal.aims = spec.aims(core, goal.values)
        if spec.is_declared_to_conflict:
            goal.aims += ((claim_of("goal", spec.goal.head.key, goal.label.args), Role.AIM),)
        if goal.aims:
            self._base.specs.exclusions.check(core, goal.aims)
        if spec.motive is not None:
            goal.motive_key = spec.motive, spec.motive_args(core, *goal.values) or ()

    def _joinable(self, spec: GoalSpec, args: Terms) -> LiveGoal | None:
        if spec.target is not None:
            for goal in self._base.alive.get((spec.topic, args), ()):
                if goal.spec is spec or goal.spec.target_condition == spec.target_condition:
                    return goal
        return None

    def _join(self, child: LiveGoal, wait: ChildWait) -> None:
        wait.attach(child)
        self.inherit_again(wait, has_joined=True)

    def inherit_again(self, wait: ChildWait, *, has_joined: bool = False) -> None:
        """Update what a child inherits, because it has gained this poster or the poster's terms have changed."""
        parent, child = wait.principal, wait.child
        self._base.send(Regroup(child, _POSTER_CHANGED, wait if has_joined else None))
        differs = parent is not None and (parent.priority, parent.utility) != (child.priority, child.utility)
        if differs and (not has_joined or wait.is_worthiest()):
            self._ask.check_worth(child)
        if parent is not None and parent.is_urgent:
            self._base.send(TurnUrgent(child, turned_urgent("parent", is_implied=parent.has_implied_urgency)))


def _is_same_goal(run: Run, spec: GoalSpec, args: Terms) -> bool:
    """Return True if the run's goal can go on as this one. Other arguments will do only if nothing depends on them."""
    goal = run.goal
    if spec.key != goal.spec.key or goal.spec.need:
        return False
    return args == goal.args or (spec is goal.spec and not spec.reads_arguments and run.option.plan.ensures is None)
