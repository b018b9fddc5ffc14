"""DTUM, the deadline, target and urgency monitor."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from bdi.beliefs.watching import Watch
from bdi.execution.failure import Failure
from bdi.lifecycle.agenda import Agenda
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Message, plan_failed
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import DROP_HOLDS, TARGET_HOLDS, Reason
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED, EXPIRED, FAILED, LIVE, NEW, State
from bdi.lifecycle.subgoals import ChildWait

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

DEFAULT_PATIENCE = 60
_PLAN_SUCCEEDED = Reason("plan_succeeded")


class Monitor:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.alerted: Agenda[LiveGoal] = Agenda(engine.mind)
        """Goals whose target or `drop` may have changed."""
        self.due: Agenda[LiveGoal] = Agenda(engine.mind)
        """Goals for which a time has come, or has been set."""
        self.urging: Agenda[LiveGoal] = Agenda(engine.mind)
        """Goals that may have turned urgent."""

    def check_conditions(self, acting: LiveGoal | None) -> None:
        """`acting` is the goal whose plan has just had a turn, and so made the changes."""
        for goal in self.alerted.take():
            if goal.state in LIVE:
                self._engine.attempt(self.check_outcome, goal, acting)

    def check_outcome(self, goal: LiveGoal, acting: LiveGoal | None = None) -> None:
        mind, spec, run = self._engine.mind, goal.spec, goal.run if goal.is_running else None
        test, values, reason = spec.target, goal.values, TARGET_HOLDS
        if test is None and run is not None and run.has_ended:
            test, values, reason = run.option.plan.ensures, run.option.values, _PLAN_SUCCEEDED
            if test is None:
                return self._end(goal, ACHIEVED, reason)
        if test is not None:
            goal.target_watch = goal.target_watch or Watch(goal, self.alerted.mark)
            holds = mind.observe(goal.target_watch, test, *values) is not None
            if run is not None and not run.has_ended:
                is_own_doing = holds and acting is not None and (acting is goal or goal in acting.ancestors())
                run.is_finishing = holds and (run.is_finishing or is_own_doing)
                if run.is_finishing:
                    return None
            if holds:
                return self._end(goal, ACHIEVED, reason)
        if spec.drop is not None:
            goal.drop_watch = goal.drop_watch or Watch(goal, self.alerted.mark)
            if mind.observe(goal.drop_watch, spec.drop, *goal.values) is not None:
                self._end(goal, DROPPED, DROP_HOLDS)
        return None

    def check_times(self) -> None:
        for goal in self.due.take():
            if goal.state in LIVE:
                self._engine.attempt(self._check_times, goal)

    def check_urgency(self) -> None:
        for goal in self.urging.take():
            if not goal.is_urgent and goal.state in LIVE:
                self._engine.attempt(self._check_urgency, goal)

    def begin_waiting(self, goal: LiveGoal) -> None:
        """Start the goal's patience: it is Active with no plan, or it is a child with none."""
        if goal.deadline == math.inf:
            start = max(self._engine.mind.now(), goal.begin)
            goal.patience_ends = start + goal.amounts.get("patience", DEFAULT_PATIENCE)
            self.due[goal] = None

    def stop_waiting(self, goal: LiveGoal) -> None:
        if goal.patience_ends != math.inf:
            goal.patience_ends = math.inf
            self.due[goal] = None

    def _check_times(self, goal: LiveGoal) -> None:
        engine, run = self._engine, goal.run if goal.is_running else None
        now = engine.mind.now()
        expires = math.inf if run is None else run.expires
        if goal.deadline <= now:
            self._expire(goal)
        elif run is not None and expires <= now:
            plan = run.option.plan.plan
            what = "its goal's target" if goal.spec.target else "what it ensures"
            error, message = ("unsettled", f"ended, but {what} is false") if run.has_ended else ("timeout", "timed out")
            failure = Failure(error, f"the plan for {goal.label} {message}", plan.file, plan.line)
            engine.messages.append(plan_failed(run, failure, **_waited_for(run)))
        elif goal.patience_ends <= now:
            reason = Reason("out_of_patience", {"patience": goal.amounts.get("patience", DEFAULT_PATIENCE)})
            if goal.state is NEW:
                self._end(goal, FAILED, reason)
            else:
                engine.messages.append(Message("NEW", goal, reason))
        if goal.urgent_from <= now and not goal.is_urgent:
            self.urging[goal] = None
        urgent_from = math.inf if goal.is_urgent else goal.urgent_from
        soonest = math.inf
        for time in (goal.deadline, expires, goal.patience_ends, urgent_from):
            if now < time < soonest:
                soonest = time
        if goal.alarm is not None:
            goal.alarm.cancel()
        goal.alarm = None if soonest == math.inf else engine.mind.scheduler.at(soonest, self.due.mark, goal)

    def _expire(self, goal: LiveGoal) -> None:
        details = {"deadline": goal.deadline, **_waited_for(goal.run if goal.is_running else None)}
        if goal.spec.progress is not None:
            details["progress"] = round(goal.spec.progress(self._engine.mind, goal.values), 12)
        if goal.is_running and goal.run is not None and goal.run.is_finishing:
            self._end(goal, ACHIEVED, TARGET_HOLDS)
        elif details.get("progress", -1) >= goal.amounts.get("enough", 1):
            self._end(goal, ACHIEVED, Reason("enough_progress", details))
        else:
            self._end(goal, EXPIRED, Reason("deadline", details))

    def _check_urgency(self, goal: LiveGoal) -> None:
        """The paper's formulas 3 and 4, and the goal's own `urgent`."""
        mind, motive = self._engine.mind, goal.motive
        cause = None
        until = goal.created + goal.amounts["urgent_until"] if "urgent_until" in goal.amounts else goal.deadline
        if goal.urgent_from <= mind.now() <= until:
            cause = "critical_period"
        elif motive is not None and motive.is_urgent:
            cause = "intensity"
        elif goal.spec.urgent is not None:
            goal.urgent_watch = goal.urgent_watch or Watch(goal, self.urging.mark)
            cause = None if mind.observe(goal.urgent_watch, goal.spec.urgent, *goal.values) is None else "condition"
        if cause is None or not (goal.state is ACTIVE or goal.options):
            return
        if motive is not None and motive.active not in (None, goal):
            motive.urging[goal] = None
        else:
            self._engine.messages.append(Message("URGENT", goal, Reason("turned_urgent", {"cause": cause})))

    def _end(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        self._engine.messages.append(Message("DELETE", goal, reason, state))


def _waited_for(run: Run | None) -> dict[str, Any]:
    """What a plan was stuck on when its time ran out."""
    intention = None if run is None else run.errand or run.intention
    wait = None if intention is None else intention.wait
    if wait is None:
        return {}
    return {"waited_for": wait.describe()} | ({"child": wait.child.id} if isinstance(wait, ChildWait) else {})
