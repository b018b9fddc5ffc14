"""FS, the filter scheduler: hands Ready goals to the filter, best first, until none is left."""

from __future__ import annotations

import heapq

from bdi.lifecycle.commitment import Commitment
from bdi.lifecycle.deadlock import Node, break_deadlock
from bdi.lifecycle.decisions import prevent
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Decision, MakeReady, Preempt, ReplaceAlternative
from bdi.lifecycle.modules.filter import Filter
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import PREVENTED, READY
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import WorkSet

_WAY_MAY_BE_CLEAR = Reason("blocker_changed")
_DISPLACING = frozenset({ReplaceAlternative, Preempt})
_MAX_DISPLACEMENTS = 3


class FilterScheduler:
    """Decides the order in which goals go to the filter, and looks for deadlock once they all have.

    Agents that share resources have one queue of Ready goals, which the scheduler of any of them empties.
    """

    def __init__(self, base: GoalBase, filter: Filter, monitor: Monitor, commitment: Commitment) -> None:
        self._base, self._ask = base, base.ask
        self._filter, self._monitor, self._commitment = filter, monitor, commitment
        self._prevented, self._group = base.prevented, base.group
        self.arrivals, self._queue = base.group.arrivals, base.group.ready
        self.suspects: WorkSet[Node] = WorkSet(base.core)
        """Goals and handlers that have begun to wait, and so may be in a deadlock."""
        self._displacements: dict[LiveGoal, int] = {}
        to_filter = self.arrivals, self._queue, base.prevented.opened, self.suspects
        self.work = *to_filter, commitment.stale, commitment.weighed
        base.ask.queue_for_filter, base.ask.check_deadlock = self.arrivals.setdefault, self.suspects.setdefault

    def run(self, budget: TimeBudget | None) -> None:
        """Filter all Ready goals, with those that a `reconsider` calls for, and commit to the motives' winners."""
        if self._commitment.stale:
            self._commitment.reconsider()
        self.schedule(budget)
        if self._commitment.weighed:
            self._commitment.conclude()

    def schedule(self, budget: TimeBudget | None) -> None:
        """Filter goals one at a time until none is Ready. The goal manager acts on each decision before the next."""
        base, arrivals = self._base, self.arrivals
        while True:
            if self._prevented.opened or self._monitor.dirty_urgency:
                self._wake_prevented()
            if arrivals or self._queue:
                goal = self._take_best(budget) if self._queue or len(arrivals) > 1 else arrivals.popitem()[0]
                if goal is None:
                    continue
                if goal.state is READY:
                    own: FilterScheduler = self if goal.core is base.core else goal.core.lifecycle.engine.scheduler
                    decision = own._filter.decide(goal)
                    if self._group.look_ahead is not None:
                        decision = self._group.look_ahead.review(decision)
                        if decision.goal is not goal:
                            self._start_first(decision)
                            arrivals[goal] = None
                            continue
                    if goal.motive is not None and not goal.motive.is_committed:
                        own._commitment.note_weighing(goal.motive)
                    if type(decision) in _DISPLACING:
                        # Preferences that span motives can form a cycle, which would never come to rest.
                        count = self._displacements[goal] = self._displacements.get(goal, 0) + 1
                        if count > _MAX_DISPLACEMENTS:
                            decision = prevent(goal, own._base.conflicts.candidates(goal), "going_round")
                    base.enqueue(decision)
                    self._ask.drain_messages()
                if self._prevented.taken_from:
                    self._prevented.mark_filtered(goal)
            elif self.suspects:
                break_deadlock(base, self.suspects.popitem()[0])
                self._ask.drain_messages()
            else:
                self._displacements.clear()
                return

    def _start_first(self, decision: Decision) -> None:
        """Start a goal that the look-ahead has put ahead of the one whose turn it was."""
        goal = decision.goal
        if goal.motive is not None and not goal.motive.is_committed:
            goal.core.lifecycle.engine.commitment.note_weighing(goal.motive)
        if goal.state is PREVENTED:
            self._base.enqueue(MakeReady(goal, _WAY_MAY_BE_CLEAR, goal.options))
        self._base.enqueue(decision)
        self._ask.drain_messages()

    def _take_best(self, budget: TimeBudget | None) -> LiveGoal | None:
        """Take the best Ready goal off the queue. Return None for an entry that a change of rank has outdated."""
        while True:
            if budget is not None:
                budget.spend(1)
            if not self.arrivals:
                break
            goal = self.arrivals.popitem()[0]
            heapq.heappush(self._queue, (goal.rank, goal))
        rank, goal = heapq.heappop(self._queue)
        return None if goal.state is READY and rank != goal.rank else goal

    def _wake_prevented(self) -> None:
        while self._prevented.opened or self._monitor.dirty_urgency:
            if self._monitor.dirty_urgency:
                self._monitor.check_urgency()
            if self._base.messages:
                self._ask.drain_messages()
            for goal in self._prevented.take_next():
                if goal.state is PREVENTED:
                    self._base.enqueue(MakeReady(goal, _WAY_MAY_BE_CLEAR))
                    self._ask.drain_messages()
                if goal.state is not READY:
                    self._prevented.mark_filtered(goal)
