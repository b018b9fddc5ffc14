"""Keeps a subgoal's deadline, urgency and motive in step with the plans that wait for it.

Its priority and utility follow beliefs too, so the motives updater sets those.
"""

from __future__ import annotations

import math

from bdi.lifecycle.claims import Role, claim_of
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import Handler, LiveGoal, Poster
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.states import ACTIVE, NEW


class Inheritance:
    """Keeps each subgoal's deadline, urgency and place in a motive in step with the plans that wait for it."""

    def __init__(self, base: GoalBase, motives: MotiveUpdater, handlers: Handlers) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._motives, self._handlers = motives, handlers

    def begin(self, goal: LiveGoal, poster: Poster | None) -> None:
        """Give a new goal what it inherits from its poster, if it has one."""
        if poster is None or poster.principal is None:
            goal.deadline = _own_deadline(goal)
            goal.serves = None if poster is None else poster.serves
        else:
            goal.deadline, goal.serves, goal.is_urgent = _deadline(goal), poster.serves, poster.principal.is_urgent
            goal.has_implied_urgency = poster.principal.has_implied_urgency
        if goal.motive_key is not None and self.is_misplaced(goal):
            self.place(goal)

    def hand_down(self, top: LiveGoal, joined: Poster | None) -> None:
        """Update the goal and its subgoals after a change to its posters. `joined` is given if it only gained that."""
        pending = [top]
        for goal in pending:
            deadline, serves = _deadline(goal, joined if goal is top else None), self._handler_served(goal)
            if serves is not goal.serves:
                self._base.wake_waiters(goal, with_ancestors=True)
            elif deadline == goal.deadline:
                continue
            pending += goal.children
            goal.serves = serves
            if deadline != goal.deadline:
                self._set_deadline(goal, deadline)
        if top.is_independent and top.state is NEW:
            self._ask.stop_patience(top)
        if (hook := self._core.observers.goal_times_changed) is not None:
            for goal in pending:
                hook(self._core, goal)

    def is_misplaced(self, goal: LiveGoal) -> bool:
        """Return True if the goal must join or leave its motive's alternatives.

        Goals of one motive normally exclude each other. A subgoal is the exception: it can run while an ancestor does,
        even if both serve the same motive.
        """
        if goal.motive_key is None:
            return False
        is_part = any(above.motive_key == goal.motive_key for above in goal.ancestors())
        return is_part == (goal.motive is not None)

    def place(self, goal: LiveGoal) -> None:
        """Put a misplaced goal among its motive's alternatives, or take it out. It must not be Active."""
        motives = self._motives
        if goal.motive is None:
            assert goal.motive_key is not None
            motive = goal.motive = motives.motive(*goal.motive_key)
            motive.goals[goal] = None
            goal.aims = ((claim_of("motive", motive.spec.motive.head.key, motive.args), Role.AIM), *goal.aims)
        else:
            motives.leave(goal, goal.motive)
            goal.motive, goal.aims = None, goal.aims[1:]

    def _handler_served(self, goal: LiveGoal) -> Handler | None:
        if goal.serves is None and not self._handlers.subgoals:
            return None
        return next(filter(None, [poster.serves for poster in goal.posters]), None)

    def _set_deadline(self, goal: LiveGoal, deadline: float) -> None:
        goal.deadline = deadline
        goal.notify_revised()
        if "urgent_from" not in goal.amounts:
            goal.urgent_from = math.inf  # it came from what a plan `takes`
        self._ask.check_times(goal)
        self._ask.check_options(goal)
        if deadline != math.inf:
            self._ask.stop_patience(goal)
        elif not goal.is_running and (goal.state is ACTIVE or (goal.state is NEW and not goal.is_independent)):
            self._ask.start_patience(goal)


def _own_deadline(goal: LiveGoal) -> float:
    amounts = goal.amounts
    deadline = goal.created + amounts["deadline"] if "deadline" in amounts else math.inf
    return min(amounts["due"], deadline) if "due" in amounts else deadline


def _deadline(goal: LiveGoal, joined: Poster | None = None) -> float:
    """Return the goal's own deadline or, if it is earlier, the last of those of the goals that wait for it."""
    own = _own_deadline(goal)
    if goal.is_independent or not goal.posters:
        return own
    last, posters = (goal.deadline, [joined]) if joined in goal.posters else (-math.inf, goal.posters)
    for poster in posters:
        if poster.principal is None or poster.principal.deadline >= own:
            return own
        last = max(last, poster.principal.deadline)
    return last
