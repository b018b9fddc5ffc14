"""MU, the motives updater: keeps intensities, priorities and utilities in step with the beliefs."""

from __future__ import annotations

from operator import attrgetter

from bdi.beliefs.watching import Watch
from bdi.core.evaluator import Evaluator
from bdi.core.failure import Failure
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import DEFAULT_PRIORITY, LiveGoal, LiveMotive
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.specs import MotiveSpec
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import BY_AGE, WorkSet
from bdi.model import Motive
from bdi.terms.term import Terms

_WORTH = attrgetter("priority", "utility")
_WORTH_CHANGED = Reason("worth_changed")


class MotiveUpdater:
    """Keeps an agent's motives, and works out what they and their goals are worth."""

    def __init__(self, base: GoalBase) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self.motives: dict[tuple[MotiveSpec, Terms], LiveMotive] = {}
        self.stale_motives: WorkSet[LiveMotive] = WorkSet(base.core)
        self.stale_goals: WorkSet[LiveGoal] = WorkSet(base.core, BY_AGE)
        self.work = self.stale_motives, self.stale_goals
        base.ask.check_worth = self.stale_goals.setdefault

    def run(self, budget: TimeBudget | None = None) -> None:
        """Evaluate again the motives, and then the goals' priorities and utilities, whose beliefs have changed."""
        for motive in self.stale_motives.take(budget):
            self._refresh(motive)
        self._base.work_through(self.stale_goals, self.revalue, budget)

    def motive(self, spec: MotiveSpec, args: Terms) -> LiveMotive:
        """Return the motive's instance for these arguments. It is kept until `let_go` finds that nothing uses it."""
        motive = self.motives.get((spec, args))
        if motive is None:
            motive = self.motives[spec, args] = LiveMotive(spec, args)
            motive.watch = Watch(motive, self.stale_motives.mark)
            self._core.note_change(motive)
            self._refresh(motive)
        return motive

    def leave(self, goal: LiveGoal, motive: LiveMotive) -> None:
        """Take the goal out of the motive's alternatives."""
        del motive.goals[goal]
        motive.dirty_urgency.pop(goal, None)
        self.let_go(motive)

    def let_go(self, motive: LiveMotive) -> None:
        """Forget the motive, unless it has a goal or a solution of a `when`."""
        self._core.note_change(motive)
        if not motive.goals and not motive.has_sources and (motive.spec, motive.args) in self.motives:
            del self.motives[motive.spec, motive.args]
            motive.watch.cancel()
            self.stale_motives.pop(motive, None)

    def forget_unused(self) -> None:
        """`let_go` of every motive."""
        for motive in list(self.motives.values()):
            self.let_go(motive)

    def stop(self) -> None:
        """Stop watching the motives' conditions, for good."""
        for motive in self.motives.values():
            motive.watch.cancel()

    def value(self, goal: LiveGoal) -> None:
        """Set the goal's priority and utility from its clauses, its motive or the worthiest of its parents."""
        priority, utility = goal.amounts.get("priority"), goal.amounts.get("utility")
        if goal.spec.priority or goal.spec.utility:
            goal.worth_watch = goal.worth_watch or Watch(goal, self.stale_goals.mark)
            priority, utility = self._core.evaluate_watched(goal.worth_watch, read_worth, goal, priority, utility)
        if priority is None and goal.motive is not None:
            priority = goal.motive.priority
        elif priority is None and goal.posters:
            parent = None
            for poster in goal.posters:
                if poster.principal is not None and (parent is None or _WORTH(poster.principal) > _WORTH(parent)):
                    parent = poster.principal
            if parent is not None and (not goal.is_independent or parent.priority > DEFAULT_PRIORITY):
                priority, utility = parent.priority, parent.utility if utility is None else utility
        goal.priority = DEFAULT_PRIORITY if priority is None else priority
        goal.utility = goal.priority if utility is None else utility

    def revalue(self, goal: LiveGoal) -> None:
        """Work out the goal's worth again and, if it has changed, tell its subgoals and its queues."""
        base, before = self._base, (goal.priority, goal.utility)
        self.value(goal)
        if (goal.priority, goal.utility) == before:
            return
        self.stale_goals |= dict.fromkeys(goal.children)
        goal.notify_revised()
        if goal.state is PREVENTED:
            base.reconsider(goal, _WORTH_CHANGED)
        else:
            base.requeue(goal)
        base.wake_waiters(goal, with_ancestors=goal.is_urgent)

    def _refresh(self, motive: LiveMotive) -> None:
        before = (motive.is_on, motive.priority, motive.is_urgent)
        try:
            self._core.evaluate_watched(motive.watch, feel, motive)
        except Exception as error:
            motive.intensity, motive.is_on = 0, False
            self._core.report(Failure.of(error))
        if motive.is_on != before[0]:
            self._ask.check_generation(motive)
        if motive.priority != before[1]:
            self.stale_goals |= motive.goals
        if motive.is_urgent and not before[2]:
            for goal in motive.goals:
                self._ask.check_urgency(goal)


def feel(core: Evaluator, motive: LiveMotive) -> None:
    """Evaluate a motive's clauses, and set its values, priority, intensity and whether it is on."""
    spec = motive.spec
    felt = spec.feel(core, *motive.args)
    if felt is not None:
        motive.values = felt[: len(spec.variables)]
    elif not motive.values:
        motive.values = spec.bind_head(core, *motive.args) or ()
    if felt is not None or (not spec.needs_when and len(motive.values) == len(spec.variables)):
        motive.amounts = spec.amounts(core, motive.values)
        motive.priority = spec.priority(core, motive.values) if spec.priority else Motive.default("priority")
    if felt is None:
        motive.intensity = 0
    elif spec.motive.intensity:
        motive.intensity = spec.clauses.checked("intensity", felt[-1])
    else:
        motive.intensity = Motive.default("intensity")
    # Rounded, so that 1 - 0.9 reaches a threshold of 0.1.
    motive.intensity = round(motive.intensity, 12)
    threshold = motive.amounts.get("threshold", Motive.default("threshold"))
    motive.is_on = motive.intensity > 0 and motive.intensity >= threshold


def read_worth(
    core: Evaluator, goal: LiveGoal, priority: float | None, utility: float | None
) -> tuple[float | None, float | None]:
    """Return the goal's priority and utility: from its clauses that follow beliefs, or else as they were given."""
    spec, given = goal.spec, goal.host_clauses or ()
    return (
        spec.priority(core, goal.values)
        if spec.priority and (priority is None or "priority" not in given)
        else priority,
        spec.utility(core, goal.values) if spec.utility and (utility is None or "utility" not in given) else utility,
    )
