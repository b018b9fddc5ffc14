"""Pausing or dropping all that an agent is doing. Handlers run on meanwhile, and so each of these is repeated."""

from __future__ import annotations

from bdi.execution.intention import Intention
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Reason
from bdi.runtime import pursuits
from bdi.runtime.calls import Unwinding
from bdi.runtime.pursuits import Pursuit
from bdi.society.member import Member

_PAUSED = Reason("held")
_RESUMED = Reason("poster_changed")


def pause_all(mind: Reasoner, held: dict[Pursuit, None]) -> None:
    _stop_generating(mind)
    for pursuit in own_pursuits(mind):
        if isinstance(pursuit, Intention):
            if pursuit not in held:
                held[pursuit] = None
                mind.pause(pursuit)
        elif not pursuit.is_held:
            held[pursuit] = None
            pursuit.is_held = True
            mind.lifecycle().send(Message("REVIEW", pursuit, _PAUSED))
    take_effect(mind)


def resume_all(mind: Reasoner, held: dict[Pursuit, None]) -> None:
    """Nothing goes on until the next cycle, so this is done as soon as the pause is complete, and leaves no mark."""
    for pursuit in held:
        if isinstance(pursuit, LiveGoal):
            pursuit.is_held = False
            mind.lifecycle().send(Message("REVIEW", pursuit, _RESUMED))
        elif not pursuit.has_ended:
            mind.resume(pursuit)
    held.clear()
    if mind.engine is not None:
        mind.engine.generator.is_paused = False
        mind.stir()


def drop_all(mind: Member) -> None:
    _stop_generating(mind)
    mind.mailbox.clear()
    for pursuit in own_pursuits(mind):
        pursuits.drop(mind, pursuit)
    take_effect(mind)


def own_pursuits(mind: Reasoner) -> list[Pursuit]:
    """What the agent does for its own sake: no subgoal, and no handler."""
    goals = [goal for goal in mind.engine.goals() if goal.is_independent] if mind.engine else []
    intentions = [
        intention
        for intention in mind.intentions.values()
        if intention.owner is None and intention.turns_left is None and not isinstance(intention.wait, Unwinding)
    ]
    return [*goals, *intentions]


def newest_intention(mind: Reasoner) -> int:
    return next(reversed(mind.intentions), 0)


def has_begun_more(mind: Member, since: int) -> bool:
    """Whether it may have a goal or an intention that it did not have when that was its newest."""
    return newest_intention(mind) > since or bool(mind.mailbox or (mind.engine and mind.engine.messages))


def is_running_handlers(mind: Reasoner) -> bool:
    return any(intention.turns_left is not None for intention in mind.intentions.values())


def _stop_generating(mind: Reasoner) -> None:
    if mind.engine is not None:
        mind.engine.generator.is_paused = True


def take_effect(mind: Reasoner) -> None:
    if mind.engine is not None:
        mind.engine.manager.drain()
