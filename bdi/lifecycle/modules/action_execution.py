"""AE, action execution: parks plans whose in-condition is false, and resumes waiting goals.

Its other half, which gives each intention a turn, is in `cycle.py`: plain agents need that too.
"""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING

from bdi.beliefs.watching import Watch
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE
from bdi.lifecycle.wait_queues import WaitQueues
from bdi.lifecycle.work_set import WorkSet

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine


class ActionExecution:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.dirty_guards: WorkSet[Run] = WorkSet(engine.core, attrgetter("goal.id"))
        """Runs whose in-condition may have changed."""
        self.may_resume: WorkSet[LiveGoal] = WorkSet(engine.core)
        self.blocked = WaitQueues(engine.conflicts, engine.specs.exclusions.singles)
        """Waiting goals that have options, none of them free."""

    def park(self) -> None:
        for run in self.dirty_guards.take():
            if run.goal.run is run and run.goal.is_running and not run.has_ended:
                self._engine.attempt(self.guard, run.goal, run)

    def guard(self, goal: LiveGoal, run: Run) -> None:
        """Check the plan's in-condition, and watch it."""
        plan = run.option.plan
        if plan.in_condition is not None:
            run.guard = run.guard or Watch(run, self.dirty_guards.mark)
            if not self._engine.holds(run.guard, plan.in_condition, run.option.values):
                reason = Reason("in_condition_false", {"plan": plan.reference})
                self._engine.messages.append(GoalMessage("ADD-W-Q", goal, reason, run))

    def resume(self) -> None:
        engine = self._engine
        while self.may_resume or self.blocked.open_lines:
            self.may_resume |= dict.fromkeys(self.blocked.call_next())
            for goal in sorted(self.may_resume.take(), key=attrgetter("rank")):
                if goal.state is ACTIVE and not goal.is_running:
                    self._resume(goal)
                    engine.manager.drain()
                self.blocked.answered(goal)

    def _resume(self, goal: LiveGoal) -> None:
        engine = self._engine
        self.blocked.leave(goal)
        if not engine.plans.refresh(goal):
            return
        if goal.options:
            engine.messages.append(engine.filter.decide(goal))
        elif not goal.spec.waits and goal.run is None and not goal.is_interrupted:
            engine.messages.append(GoalMessage("NEW", goal, goal.reason))
