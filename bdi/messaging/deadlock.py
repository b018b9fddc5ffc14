"""A goal that is blocked by one that waits, through other agents, for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.lifecycle.states import PREVENTED
from bdi.messaging.delegation import Delegation

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.messaging.mailbox import MemberCore

_MAX_STEPS = 100


def deadlock(core: MemberCore, goal: LiveGoal) -> str | None:
    """Describes the circle. Its goal will fail, so it counts only if no other plan or free place offers a way out."""
    search = _DeadlockSearch(goal)
    if not search.is_blocked(core, goal) or not search.partners:
        return None
    names = " -> ".join([core.name, *search.partners])
    return f"{goal.label} is blocked by a goal that waits for it, in a circle: {names}"


class _DeadlockSearch:
    """Each test says whether something can't go on until the goal has."""

    def __init__(self, goal: LiveGoal) -> None:
        self._goal = goal
        self._steps_left = _MAX_STEPS
        self.partners: list[str] = []

    def is_blocked(self, core: MemberCore, goal: LiveGoal) -> bool:
        candidates = core.lifecycle.ensure_engine().conflicts.candidates(goal, are_all_needed=True)
        return bool(candidates) and all(
            any(
                (all if contest.capacity else any)(self._goal_waits(core, holder) for holder in contest.holders)
                for contest in candidate.contests
            )
            for candidate in candidates
        )

    def _goal_waits(self, core: MemberCore, goal: LiveGoal) -> bool:
        if goal is self._goal:
            return True
        self._steps_left -= 1
        if self._steps_left < 0:
            return False
        if goal.is_running and goal.run is not None:
            return self._waits(core, goal.run.setup_intention or goal.run.intention)
        return goal.state is PREVENTED and self.is_blocked(core, goal)

    def _waits(self, core: MemberCore, intention: Intention | None) -> bool:
        wait: Any = None if intention is None or intention.pauses else intention.wait
        if isinstance(wait, ForkWait):
            return (any if wait._needs_all else all)(self._waits(core, strand) for strand in wait.strands)
        if not isinstance(wait, Delegation):
            return hasattr(wait, "child") and self._goal_waits(core, wait.child)
        partner = core.mailbox.registry.members.get(wait.partner)
        if partner is None or wait.id not in partner.mailbox.delegated_goals:
            return False
        self.partners.append(partner.name)
        count = len(self.partners)
        if self._waits(partner, partner.mailbox.delegated_goals[wait.id].intention):
            return True
        del self.partners[count - 1 :]
        return False
