"""DTUM, the deadline, target and urgency monitor: tells the goal manager when one of those changes a goal's state."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.core.events import reads_the_same_later
from bdi.core.failure import Failure
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import End, MakeNew, MakeReady, TurnUrgent, plan_failed
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.belief_revision import BeliefRevision
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import DROP_HOLDS, PLAN_SUCCEEDED, TARGET_HOLDS, Reason, turned_urgent
from bdi.lifecycle.shared_conditions import MIN_GOALS_TO_SHARE
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED, EXPIRED, FAILED, LIVE, NEW, PREVENTED, State
from bdi.lifecycle.subgoals import ChildWait
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import BY_AGE, WorkSet
from bdi.model import Goal, Plan
from bdi.terms.printing import show
from bdi.terms.term import Terms

DEFAULT_PATIENCE = Goal.default("patience")
DEFAULT_SETTLES = Plan.default("settles")
_STILL_WAITING = Reason("still_waiting")


class Monitor:
    """Watches each goal's target, `drop`, times and urgency, and tells the goal manager when one calls for a move."""

    def __init__(
        self, base: GoalBase, revision: BeliefRevision, plans: ApplicablePlans, execution: ActionExecution
    ) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._revision, self._plans, self._execution = revision, plans, execution
        self._scheduler = base.core.scheduler
        self.dirty_outcomes: WorkSet[LiveGoal] = WorkSet(base.core, BY_AGE)
        """Goals whose target or `drop` may have changed."""
        self.due: WorkSet[LiveGoal] = WorkSet(base.core, BY_AGE)
        """Goals for which a time has come, or has been set."""
        self.dirty_urgency: WorkSet[LiveGoal] = WorkSet(base.core, BY_AGE)
        """Goals that may have turned urgent."""
        self.work = self.dirty_outcomes, self.due, self.dirty_urgency
        base.ask.check_outcome, base.ask.check_times = self.dirty_outcomes.setdefault, self.due.setdefault
        base.ask.check_urgency = self.dirty_urgency.setdefault
        base.ask.start_patience, base.ask.stop_patience = self._start_patience, self._stop_patience

    def run(self, budget: TimeBudget | None) -> None:
        """Check targets and `drop`, then times, then urgency. The goal manager acts on each before the next."""
        if self.dirty_outcomes:
            self.check_conditions(None, budget)
            self._ask.drain_messages()
        if self.due:
            self.check_times(budget)
        if self.dirty_urgency:
            self.check_urgency(budget)

    def check_times(self, budget: TimeBudget | None = None) -> None:
        """Act on the deadlines, time-outs and other times that have come, and set the alarms for the rest."""
        self._base.work_through(self.due, self._check_times, budget)
        if self._base.messages:
            self._ask.drain_messages()

    def forget(self, goal: LiveGoal) -> None:
        """Cancel the alarm and the watches of a goal that has ended, or was only made for a preview."""
        if self.due:
            self.due.pop(goal, None)
        if goal.alarm is not None:
            goal.alarm.cancel()
            goal.alarm = None
        if goal.options_watch or goal.target_watch or goal.drop_watch or goal.urgent_watch or goal.worth_watch:
            watches = goal.options_watch, goal.target_watch, goal.drop_watch, goal.urgent_watch, goal.worth_watch
            for watch in filter(None, watches):
                watch.cancel()
            goal.options_watch = goal.target_watch = goal.drop_watch = goal.urgent_watch = goal.worth_watch = None

    def check_conditions(self, acting: LiveGoal | None, budget: TimeBudget | None = None) -> None:
        """Check the targets and `drop` clauses that may have changed. `acting` is the goal whose plan changed them."""
        self._base.work_through(self.dirty_outcomes, lambda goal: self.check_outcome(goal, acting), budget)

    def check_outcome(self, goal: LiveGoal, acting: LiveGoal | None = None) -> None:
        """End the goal if its target, what its ended plan ensures, or its `drop` holds. Otherwise watch them."""
        spec, run = goal.spec, goal.run if goal.is_running else None
        test, values, reason = spec.target, goal.values, TARGET_HOLDS
        if test is None and run is not None and run.has_ended:
            test, values, reason = run.option.plan.ensures, run.option.values, PLAN_SUCCEEDED
            if test is None:
                return self._end(goal, ACHIEVED, reason)
        # The alarm for the deadline has yet to ring if a slow action has just held the agent up.
        is_overdue = goal.deadline < inf and goal.target_watch is not None and goal.deadline < self._scheduler.time()
        if is_overdue and not (self._base.is_cut or _is_own_doing(goal, acting)):
            return None
        was_watched = goal.target_watch is not None or goal.drop_watch is not None
        shares = was_watched and run is None and len(self._base.queues[goal.state]) >= MIN_GOALS_TO_SHARE
        if test is not None:
            goal.target_watch = goal.target_watch or Watch(goal, self.dirty_outcomes.mark)
            holds = self._base.holds(goal.target_watch, test, values)
            if run is not None and not run.has_ended:
                run.is_finishing = holds and (run.is_finishing or _is_own_doing(goal, acting))
                if run.is_finishing:
                    return None
            if holds:
                return self._end(goal, ACHIEVED, reason)
            if shares:
                goal.target_watch = self._shared(goal.target_watch, "target")
        if spec.drop is not None:
            goal.drop_watch = goal.drop_watch or Watch(goal, self.dirty_outcomes.mark)
            if self._base.holds(goal.drop_watch, spec.drop, goal.values):
                self._end(goal, DROPPED, DROP_HOLDS)
            elif shares:
                goal.drop_watch = self._shared(goal.drop_watch, "drop")
        return None

    def _shared(self, watch: Watch[LiveGoal], clause: str) -> Watch[LiveGoal]:
        goal, shared = watch.owner, self._revision
        return shared.replace(watch, lambda _: shared.follow((goal.spec, clause), goal.values))

    def await_outcome(self, goal: LiveGoal, run: Run) -> None:
        """Give a plan that has taken its last step time for its effects to show, and check them."""
        if run.expires == inf:  # or it was waiting already when the host stopped the agent
            now = self._scheduler.clock.now()
            run.settles = run.option.amounts.get("settles", DEFAULT_SETTLES)
            if run.has_called_host and "settles" not in run.option.amounts and self._scheduler.steps is None:
                # A device or a service may take long to confirm. In a world, the next percepts show the effect.
                run.settles = min(goal.amounts.get("patience", DEFAULT_PATIENCE), (goal.deadline - now) / 2)
            run.expires = now + run.settles
        self.due[goal] = None
        self._base.attempt(self.check_outcome, goal)

    def _check_times(self, goal: LiveGoal) -> None:
        """Act on those of the goal's times that have come, and set its alarm for the next."""
        now, times = self._scheduler.time(), _times(goal)
        soonest = min(times)
        if goal.patience_ends <= now < goal.deadline and self._has_found_plan(goal):
            soonest = self._core.now()  # look again after the cycle, since the option may be blocked
        elif soonest <= now:
            self._act_on_times(goal, goal.run if goal.is_running else None, now)
            soonest = min([time for time in times if time > now], default=inf)
        self._set_alarm(goal, soonest)

    def set_alarms(self) -> None:
        """Set the alarms of the goals whose times have changed, so that a later change can tell if it is too late."""
        for goal in self.due.portion(None):
            if goal.state in LIVE:
                self._set_alarm(goal, min(_times(goal)))

    def _set_alarm(self, goal: LiveGoal, time: float) -> None:
        if goal.alarm is not None:
            goal.alarm.cancel()
        goal.alarm = self._scheduler.at(time, self.due.mark, goal) if time < inf else None

    def check_urgency(self, budget: TimeBudget | None = None) -> None:
        """Tell the goal manager of each goal that has turned urgent."""
        for goal in self.dirty_urgency.take(budget):
            if not goal.has_stated_urgency and goal.state in LIVE:
                self._base.attempt(self._check_urgency, goal)

    def _start_patience(self, goal: LiveGoal) -> None:
        """Start the patience of a goal that has no deadline: it is Active with no plan, or a subgoal with none."""
        if goal.deadline == inf:
            start = max(self._core.now(), goal.begin)
            goal.patience_ends = start + goal.amounts.get("patience", DEFAULT_PATIENCE)
            self.due[goal] = None

    def _stop_patience(self, goal: LiveGoal) -> None:
        if goal.patience_ends != inf:
            goal.patience_ends = inf
            self.due[goal] = None

    def _act_on_times(self, goal: LiveGoal, run: Run | None, now: float) -> None:
        if goal.deadline <= now:
            self._expire(goal)
        elif run is not None and run.expires <= now:
            plan = run.option.plan.plan
            error, message = ("unsettled", _unsettled(run)) if run.has_ended else ("timeout", "timed out")
            failure = Failure(error, f"the plan for {goal.label} {message}", plan.file, plan.line)
            self._base.enqueue(plan_failed(run, failure, **_waited_for(run), **_kept_values(goal, run)))
        elif goal.patience_ends <= now:
            reason = Reason("out_of_patience", {"patience": goal.amounts.get("patience", DEFAULT_PATIENCE)})
            if goal.state is NEW:
                self._end(goal, FAILED, reason)
            else:
                self._base.enqueue(MakeNew(goal, reason))
        if goal.urgent_from <= now and not goal.is_urgent:
            self.dirty_urgency[goal] = None
        if goal.next_review <= now:
            goal.next_review = inf
            if goal.state is PREVENTED:
                self._base.enqueue(MakeReady(goal, _STILL_WAITING))
            else:
                self._base.requeue(goal)

    def _has_found_plan(self, goal: LiveGoal) -> bool:
        """Return True if a change has given a waiting goal an option, and no cycle has acted on that yet."""
        self._plans.catch_up(goal)
        return bool(goal.options) and (goal.state is NEW or self._execution.may_resume_soon(goal))

    def _expire(self, goal: LiveGoal) -> None:
        details = {"deadline": goal.deadline, **_waited_for(goal.run if goal.is_running else None)}
        details |= _kept_values(goal, None)
        if goal.spec.progress is not None:
            details["progress"] = round(goal.spec.progress(self._core, goal.values), 12)
        if goal.is_running and goal.run is not None and goal.run.is_finishing:
            self._end(goal, ACHIEVED, TARGET_HOLDS)
        elif details.get("progress", -1) >= goal.amounts.get("enough", Goal.default("enough")):
            self._end(goal, ACHIEVED, Reason("enough_progress", details))
        else:
            self._end(goal, EXPIRED, Reason("deadline", details))

    def _check_urgency(self, goal: LiveGoal) -> None:
        """Apply the paper's formulas 3 and 4, and the goal's own `urgent`."""
        core, motive = self._core, goal.motive
        cause = None
        until = goal.created + goal.amounts["urgent_until"] if "urgent_until" in goal.amounts else goal.deadline
        is_critical = goal.urgent_from <= core.now() <= until
        if is_critical and "urgent_from" in goal.amounts:
            cause = "critical_period"
        elif motive is not None and motive.is_urgent:
            cause = "intensity"
        elif goal.spec.urgent is not None:
            goal.urgent_watch = goal.urgent_watch or Watch(goal, self.dirty_urgency.mark)
            cause = "condition" if self._base.holds(goal.urgent_watch, goal.spec.urgent, goal.values) else None
        if is_implied := cause is None and is_critical and not goal.is_urgent:
            cause = "critical_period"
        if cause is None or not (goal.state is ACTIVE or goal.options):
            return
        if motive is not None and motive.active not in (None, goal):
            motive.dirty_urgency[goal] = None
        else:
            self._base.enqueue(TurnUrgent(goal, turned_urgent(cause, is_implied=is_implied)))

    def _end(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        self._base.enqueue(End(goal, reason, state))


def _is_own_doing(goal: LiveGoal, acting: LiveGoal | None) -> bool:
    return acting is not None and (acting is goal or goal in acting.ancestors())


def _times(goal: LiveGoal) -> tuple[float, ...]:
    expires = goal.run.expires if goal.is_running and goal.run is not None else inf
    return goal.deadline, expires, goal.patience_ends, goal.next_review, inf if goal.is_urgent else goal.urgent_from


def _unsettled(run: Run) -> str:
    what = "its goal's target" if run.goal.spec.target else "what it ensures"
    return f"ended, but {what} was still false {run.settles:g} s later; the plan's `settles` sets how long to wait"


def _kept_values(goal: LiveGoal, run: Run | None) -> dict[str, Any]:
    """Return what `when`, or the context, gave to a clause that stayed false, for `why` to use after the goal ends."""
    if run is not None and run.has_ended and goal.spec.target is None:
        return {"plan_values": _texts(run.option.plan.variables, run.option.values)}
    is_read = goal.spec.has_ending and goal.spec.goal.when is not None
    return {"values": _texts(goal.spec.variables, goal.values)} if is_read else {}


def _texts(names: Sequence[str], values: Terms) -> dict[str, str]:
    return {name: show(value) for name, value in zip(names, values, strict=False) if reads_the_same_later((value,))}


def _waited_for(run: Run | None) -> dict[str, Any]:
    """Describe what a plan was waiting for when its time ran out."""
    intention = None if run is None else run.setup_intention or run.intention
    wait = None if intention is None else intention.wait
    if wait is None:
        return {}
    return {"waited_for": wait.describe()} | ({"child": wait.child.id} if isinstance(wait, ChildWait) else {})
