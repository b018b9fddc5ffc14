"""Decides when a motive's goals are weighed against each other, from `commit`, `reconsider` and `on_deliberate`."""

from __future__ import annotations

from bdi.beliefs.watching import Watch
from bdi.compiler.frames import unnamed_call
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal, LiveMotive, unfinished
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.term import Terms
from bdi.terms.unification import detached


class Commitment:
    """Keeps each motive committed to its Active goal until the motive's clauses say to weigh the alternatives."""

    def __init__(self, base: GoalBase, handlers: Handlers) -> None:
        self._base, self._core = base, base.core
        self._handlers = handlers
        self.weighed: WorkSet[LiveMotive] = WorkSet(base.core, _age_of_active_goal)
        self.stale: WorkSet[LiveMotive] = WorkSet(base.core, _age_of_active_goal)
        """Motives whose `reconsider` may have gained a solution."""

    def begin(self, goal: LiveGoal) -> None:
        """Commit the goal's motive to it, because its plan is about to take a step or it has just won a weighing."""
        motive = goal.motive
        if motive is not None and not motive.is_committed:
            motive.is_committed = motive.spec.motive.commit is not None
            motive.actions_taken = 0
            self._gained_cue(goal)

    def end(self, motive: LiveMotive) -> None:
        """End the motive's commitment, because its goal has stopped."""
        motive.is_committed = False
        if motive.cues_watch is not None:
            motive.cues_watch.cancel()

    def count_action(self, goal: LiveGoal) -> None:
        """Count a finished action for the goal and its ancestors, and weigh each motive that reaches its `commit`."""
        for each in (goal, *goal.ancestors()):
            motive = each.motive
            if motive is not None and motive.is_committed and "commit" in motive.amounts:
                motive.actions_taken += 1
                self._core.note_change(motive)
                if motive.actions_taken >= motive.amounts["commit"]:
                    self._weigh_now(each, motive)

    def note_weighing(self, motive: LiveMotive) -> None:
        """Note that the filter is weighing the motive's goals, so that `conclude` commits to the winner."""
        self.weighed[motive] = None

    def reconsider(self) -> None:
        """Weigh the goals of each motive whose `reconsider` has gained a solution."""
        for motive in self.stale.take():
            if motive.active is not None and motive.active.is_running:
                self._base.attempt(self._reconsider, motive.active, motive)

    def conclude(self) -> None:
        """Commit each motive that was weighed to its winner, and have that wait for `on_deliberate`."""
        for motive in self.weighed.take():
            if motive.active is not None and motive.active.is_running:
                self._base.attempt(self._conclude, motive.active, motive)

    def _reconsider(self, goal: LiveGoal, motive: LiveMotive) -> None:
        if self._gained_cue(goal):
            self._weigh_now(goal, motive)

    def _weigh_now(self, goal: LiveGoal, motive: LiveMotive) -> None:
        motive.is_committed = False
        self.weighed[motive] = None
        self._base.prevented.open_for_motive(goal)
        self._core.mark_dirty()

    def _conclude(self, goal: LiveGoal, motive: LiveMotive) -> None:
        handlers = self._handlers
        self.begin(goal)
        on_deliberate = goal.spec.deliberation.on_deliberate
        if on_deliberate is None:
            return
        frame = (on_deliberate, unnamed_call(), *detached(values_for_deliberation(goal, motive)))
        earlier = [motive.handler] if motive.handler else []
        handler = motive.handler = handlers.start(frame, "on_deliberate", goal, motive.spec.motive, earlier)
        for each in (goal, *goal.descendants()):
            each.handlers = (*unfinished(each.handlers), handler)
            if each.run is not None and each.run.is_launched:
                handlers.hold(each.run.intention if each.run.is_going and each.run.intention else each.run, [handler])

    def _gained_cue(self, goal: LiveGoal) -> bool:
        motive, reconsider = goal.motive, goal.spec.deliberation.reconsider
        if motive is None or reconsider is None:
            return False
        motive.cues_watch = motive.cues_watch or Watch(motive, self.stale.mark)
        before = motive.cues
        motive.cues = frozenset(
            self._core.evaluate_watched(motive.cues_watch, reconsider, *values_for_deliberation(goal, motive))
        )
        return not motive.cues <= before


def _age_of_active_goal(motive: LiveMotive) -> int:
    return 0 if motive.active is None else motive.active.id


def values_for_deliberation(goal: LiveGoal, motive: LiveMotive) -> Terms:
    """Return what `reconsider` and `on_deliberate` take: the motive's own variables, then the goal's."""
    return (*[motive.values[place] for place in goal.spec.deliberation.places], *goal.values)
