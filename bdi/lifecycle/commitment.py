"""When a motive's goals are weighed against each other: `commit`, `reconsider` and `on_deliberate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.beliefs.watching import Watch
from bdi.compiler.frames import unnamed_call
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.handlers import unfinished
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.term import Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine


class Commitment:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.weighed: WorkSet[LiveMotive] = WorkSet(engine.core, _age_of_active_goal)
        self.stale: WorkSet[LiveMotive] = WorkSet(engine.core, _age_of_active_goal)
        """Motives whose `reconsider` may have gained a solution."""

    def begin(self, goal: LiveGoal) -> None:
        """The goal's plan is about to take a step, or its motive has just been weighed."""
        motive = goal.motive
        if motive is not None and not motive.is_committed:
            motive.is_committed = motive.spec.motive.commit is not None
            motive.actions_taken = 0
            self._gained_cue(goal)

    def end(self, motive: LiveMotive) -> None:
        motive.is_committed = False
        if motive.cues_watch is not None:
            motive.cues_watch.cancel()

    def count_action(self, goal: LiveGoal) -> None:
        for each in (goal, *goal.ancestors()):
            motive = each.motive
            if motive is not None and motive.is_committed and "commit" in motive.amounts:
                motive.actions_taken += 1
                if motive.actions_taken >= motive.amounts["commit"]:
                    self._weigh_now(each, motive)

    def reconsider(self) -> None:
        for motive in self.stale.take():
            if motive.active is not None and motive.active.is_running:
                self._engine.attempt(self._reconsider, motive.active, motive)

    def conclude(self) -> None:
        """Commit to each winner, and have it wait for `on_deliberate`."""
        for motive in self.weighed.take():
            if motive.active is not None and motive.active.is_running:
                self._engine.attempt(self._conclude, motive.active, motive)

    def _reconsider(self, goal: LiveGoal, motive: LiveMotive) -> None:
        if self._gained_cue(goal):
            self._weigh_now(goal, motive)

    def _weigh_now(self, goal: LiveGoal, motive: LiveMotive) -> None:
        motive.is_committed = False
        self.weighed[motive] = None
        self._engine.scheduler.prevented.open_for_motive(goal)
        self._engine.core.mark_dirty()

    def _conclude(self, goal: LiveGoal, motive: LiveMotive) -> None:
        handlers = self._engine.handlers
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
            self._engine.core.evaluate_watched(motive.cues_watch, reconsider, *values_for_deliberation(goal, motive))
        )
        return not motive.cues <= before


def _age_of_active_goal(motive: LiveMotive) -> int:
    return 0 if motive.active is None else motive.active.id


def values_for_deliberation(goal: LiveGoal, motive: LiveMotive) -> Terms:
    """Return what `reconsider` and `on_deliberate` take: the motive's own variables, then the goal's."""
    return (*[motive.values[place] for place in goal.spec.deliberation.places], *goal.values)
