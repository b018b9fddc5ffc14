"""FS, the filter scheduler: hands Ready goals to the filter, best first, until none is left."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING

from bdi.lifecycle.deadlock import Node, break_deadlock
from bdi.lifecycle.decisions import prevent
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED, READY
from bdi.lifecycle.wait_queues import WaitQueues
from bdi.lifecycle.work_set import WorkSet

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

_WAY_MAY_BE_CLEAR = Reason("blocker_changed")
_DISPLACING = frozenset({"BEST-ALT", "BEST-T-GS"})
_MAX_DISPLACEMENTS = 3


class FilterScheduler:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.prevented = WaitQueues(engine.conflicts, engine.specs.exclusions.singles)
        self.arrivals: dict[LiveGoal, None] = {}
        """Goals that have become Ready, or have changed rank while Ready."""
        self.suspects: WorkSet[Node] = WorkSet(engine.core)
        """Those that have begun to wait, and so may have closed a circle."""
        self._queue: list[tuple[tuple[int, float, float, int], LiveGoal]] = []
        self._displacements: dict[LiveGoal, int] = {}
        self.agendas = self.arrivals, self._queue, self.prevented.open_lines, self.suspects

    def reopen(self, goal: LiveGoal, *, with_ancestors: bool = False) -> None:
        """An Active goal's worth, protection or family has changed, so whoever waits for it may now win."""
        engine = self._engine
        if self.prevented.lines or engine.execution.blocked.lines:
            for each in (goal, *goal.ancestors()) if with_ancestors else (goal,):
                for line in engine.conflicts.claims.waiting_for(each):
                    line.open()

    def suspect(self, goal: LiveGoal) -> None:
        """It has begun to wait. That can close a circle only if something that others wait for waits for it."""
        may_have_parent = len(goal.posters) > 1 or any(poster.parent for poster in goal.posters)
        if goal.state is ACTIVE or goal.victims or goal.serves or may_have_parent:
            self.suspects[goal] = None

    def schedule(self) -> None:
        engine, arrivals = self._engine, self.arrivals
        while True:
            if self.prevented.open_lines or engine.monitor.dirty_urgency:
                self._call_prevented()
            if arrivals or self._queue:
                goal = self._take_best() if self._queue or len(arrivals) > 1 else arrivals.popitem()[0]
                if goal is None:
                    continue
                if goal.state is READY:
                    if goal.motive is not None and not goal.motive.is_committed:
                        engine.commitment.weighed[goal.motive] = None
                    verdict = engine.filter.decide(goal)
                    if verdict.kind in _DISPLACING:
                        # Preferences that span motives can run in a circle, which would never come to rest.
                        count = self._displacements[goal] = self._displacements.get(goal, 0) + 1
                        if count > _MAX_DISPLACEMENTS:
                            verdict = prevent(goal, engine.conflicts.candidates(goal), "going_round")
                    engine.messages.append(verdict)
                    engine.manager.drain()
                if self.prevented.called_from:
                    self.prevented.answered(goal)
            elif self.suspects:
                break_deadlock(engine, self.suspects.popitem()[0])
                engine.manager.drain()
            else:
                self._displacements.clear()
                return

    def _take_best(self) -> LiveGoal | None:
        """None if the best is in the queue again, at a new rank."""
        budget = self._engine.budget
        while True:
            if budget is not None:
                budget.spend(1)
            if not self.arrivals:
                break
            goal = self.arrivals.popitem()[0]
            heapq.heappush(self._queue, (goal.rank, goal))
        rank, goal = heapq.heappop(self._queue)
        return None if goal.state is READY and rank != goal.rank else goal

    def _call_prevented(self) -> None:
        engine = self._engine
        while self.prevented.open_lines or engine.monitor.dirty_urgency:
            engine.monitor.check_urgency()
            engine.manager.drain()
            for goal in self.prevented.call_next():
                if goal.state is PREVENTED:
                    engine.messages.append(GoalMessage("READY", goal, _WAY_MAY_BE_CLEAR))
                    engine.manager.drain()
                if goal.state is not READY:
                    self.prevented.answered(goal)
