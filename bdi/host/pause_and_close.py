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
    would_end = any(goal.run and (goal.run.option.plan.restarts or goal.run.setup_intention) for goal in goals)
    return [goal for goal in goals if goal.is_independent and would_end]


def pause(core: Reasoner, held: dict[HostGoal, None], pausing: Iterable[HostGoal]) -> None:
    """Pause these goals and intentions, and add them to `held`. No goal is generated from now on."""
    _stop_generating(core)
    for pursuit in pausing:
        if isinstance(pursuit, Intention):
            if pursuit not in held:
                held[pursuit] = None
                core.pause(pursuit)
        elif not pursuit.is_held:
            held[pursuit] = None
            pursuit.is_held = True
            core.lifecycle().send(GoalMessage("REVIEW", pursuit, _PAUSED))
    take_effect(core)


def resume_all(core: Reasoner, held: dict[HostGoal, None]) -> None:
    """Nothing goes on until the next cycle, so this is done as soon as the pause is complete, and leaves no mark."""
    for pursuit in held:
        if isinstance(pursuit, LiveGoal):
            pursuit.is_held = False
            core.lifecycle().send(GoalMessage("REVIEW", pursuit, _RESUMED))
        elif not pursuit.has_ended:
            core.resume(pursuit)
    held.clear()
    if core.engine is not None:
        core.engine.generator.is_paused = False
        core.mark_dirty()


def drop_all(core: Member) -> None:
    _stop_generating(core)
    # A handler may be waiting for an answer, or a partner for the word that this agent has stopped.
    core.mailbox[:] = [mail for mail in core.mailbox if mail.in_reply_to or mail.performative in STOPPING]
    for pursuit in own_pursuits(core):
        host_goals.drop(core, pursuit)
    take_effect(core)


def own_pursuits(core: Reasoner) -> list[HostGoal]:
    """What the agent does for its own sake: no subgoal, and no handler."""
    goals = [goal for goal in core.engine.goals() if goal.is_independent] if core.engine else []
    intentions = [
        intention
        for intention in core.intentions.values()
        if intention.owner is None
        and intention.turns_left is None
        and not (intention.wait and intention.wait.is_stand_in)
    ]
    return [*goals, *intentions]


def newest_intention(core: Reasoner) -> int:
    return next(reversed(core.intentions), 0)


def has_begun_more(core: Member, since: int) -> bool:
    """Whether it may have a goal or an intention that it did not have when that was its newest."""
    return newest_intention(core) > since or bool(core.mailbox or (core.engine and core.engine.messages))


def is_running_handlers(core: Reasoner) -> bool:
    return any(intention.turns_left is not None for intention in core.intentions.values())


def _stop_generating(core: Reasoner) -> None:
    if core.engine is not None:
        core.engine.generator.is_paused = True


def take_effect(core: Reasoner) -> None:
    if core.engine is not None:
        core.engine.manager.drain()
