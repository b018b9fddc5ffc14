"""Pausing or dropping all that an agent is doing. Handlers run on meanwhile, and so each of these is repeated."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.core.intention import Intention
from bdi.host import host_goals
from bdi.host.action_calls import ActionCall
from bdi.host.host_goals import HostGoal
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Reason
from bdi.messaging.delegation import STOPPING
from bdi.messaging.member import Member

_PAUSED = Reason("held")
_RESUMED = Reason("poster_changed")


def spared_for(call: ActionCall) -> list[LiveGoal]:
    """List the goals that are paused only once this action has finished, since a pause would end one of their plans."""
    run: Run | None = call.intention.owner
    if run is None or call.intention.wait is not call or not call.action_in_doubt():
        return []
    goals = [run.goal, *run.goal.ancestors()]
    would_end = any(goal.run is not None and goal.run.option.plan.restarts for goal in goals)
    return [goal for goal in goals if goal.is_independent and would_end]


def pause(mind: Reasoner, held: dict[HostGoal, None], pausing: Iterable[HostGoal]) -> None:
    """Pause these goals and intentions, and add them to `held`. No goal is generated from now on."""
    _stop_generating(mind)
    for pursuit in pausing:
        if isinstance(pursuit, Intention):
            if pursuit not in held:
                held[pursuit] = None
                mind.pause(pursuit)
        elif not pursuit.is_held:
            held[pursuit] = None
            pursuit.is_held = True
            mind.lifecycle().send(GoalMessage("REVIEW", pursuit, _PAUSED))
    take_effect(mind)


def resume_all(mind: Reasoner, held: dict[HostGoal, None]) -> None:
    """Nothing goes on until the next cycle, so this is done as soon as the pause is complete, and leaves no mark."""
    for pursuit in held:
        if isinstance(pursuit, LiveGoal):
            pursuit.is_held = False
            mind.lifecycle().send(GoalMessage("REVIEW", pursuit, _RESUMED))
        elif not pursuit.has_ended:
            mind.resume(pursuit)
    held.clear()
    if mind.engine is not None:
        mind.engine.generator.is_paused = False
        mind.stir()


def drop_all(mind: Member) -> None:
    _stop_generating(mind)
    # A handler may be waiting for an answer, or a partner for the word that this agent has stopped.
    mind.mailbox[:] = [mail for mail in mind.mailbox if mail.in_reply_to or mail.performative in STOPPING]
    for pursuit in own_pursuits(mind):
        host_goals.drop(mind, pursuit)
    take_effect(mind)


def own_pursuits(mind: Reasoner) -> list[HostGoal]:
    """What the agent does for its own sake: no subgoal, and no handler."""
    goals = [goal for goal in mind.engine.goals() if goal.is_independent] if mind.engine else []
    intentions = [
        intention
        for intention in mind.intentions.values()
        if intention.owner is None
        and intention.turns_left is None
        and not (intention.wait and intention.wait.is_stand_in)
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
