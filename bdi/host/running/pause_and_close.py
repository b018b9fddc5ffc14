"""Pauses or closes agents. Handlers run meanwhile and may start more work, so pausing and dropping are repeated."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bdi.core.intention import Intention
from bdi.core.waits import Sleep
from bdi.host import host_goals
from bdi.host.actions.calls import ActionCall
from bdi.host.host_goals import HostGoal
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Review
from bdi.lifecycle.options import run_of
from bdi.lifecycle.reasons import Reason
from bdi.messaging.delegation import STOPPING, Delegation, LimitedWait
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.replies import ReplyWait

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost

_PAUSED = Reason("held")
_RESUMED = Reason("poster_changed")


@dataclass(slots=True)
class Stop:
    """The progress of pausing or closing one agent."""

    agent_host: AgentHost
    closes: bool
    grace_ends: float
    newest_stopped: int | None = None
    """The id of its newest intention when its goals were last paused or dropped."""
    handler: Intention | None = None
    """One of the handlers that its closing waits for."""

    def is_settled(self) -> bool:
        """Return True if the agent has no action or handler left to wait for, or its grace has run out."""
        return time.monotonic() >= self.grace_ends or not (self.agent_host.calls or self.running_handler())

    def running_handler(self) -> Intention | None:
        """Return one of the agent's handlers that has not ended, such as a `cleanup`."""
        return next((each for each in self.agent_host.core.intentions.values() if each.turns_left is not None), None)

    def can_go_on_alone(self) -> bool:
        """Return True if the agent awaits no answer, and has work to do, or an action or a `.sleep` to wait for."""
        core = self.agent_host.core
        waits = [each.wait for each in core.intentions.values() if each.wait is not None]
        if any(isinstance(wait, ReplyWait | Delegation) for wait in waits):
            return False
        return core.is_awake or bool(self.agent_host.calls) or any(type(w) is Sleep or w.is_action for w in waits)

    def stop_new_work(self) -> None:
        """Pause or drop the agent's goals, if it may have begun any since that was last done."""
        core = self.agent_host.core
        has_news = core.mailbox.unread or (core.lifecycle.engine and core.lifecycle.engine.messages)
        if self.newest_stopped is None or has_news or next(reversed(core.intentions), 0) > self.newest_stopped:
            (self.agent_host.drop_all if self.closes else self.agent_host.pause_all)()
            self.newest_stopped = next(reversed(core.intentions), 0)


class Stopper:
    """Takes a system's agents through being paused or closed, a little between each round and the next."""

    def __init__(self) -> None:
        self.stops: dict[object, Stop] = {}
        """By the core of each agent that is being paused or closed."""
        self.grace_ends = math.inf
        """No agent's grace ends before this time."""
        self._to_check: dict[object, None] = {}
        """The cores whose stop may have got further even if they have not run."""

    def begin(self, agent_hosts: Iterable[AgentHost], grace: float, *, closes: bool) -> None:
        """Start to pause or close these agents. Each has `grace` real seconds for its actions and handlers."""
        grace_ends = time.monotonic() + grace
        self.grace_ends = min(self.grace_ends, grace_ends) if self.stops else grace_ends
        for agent_host in agent_hosts:
            core = agent_host.core
            if core.is_alive:
                was_closing = core in self.stops and self.stops[core].closes
                self.stops[core] = Stop(agent_host, closes or was_closing, grace_ends)
                self._to_check[core] = None
            elif closes:
                core.mailbox.close()  # a snapshot of version 1 can have agents that were closed
            if closes:
                agent_host.is_closed = True
                for goal in agent_host.waiting_goals:
                    agent_host.drop_goal(goal)

    def go_on(self, awake: Iterable[object]) -> None:
        """Pause or drop what these agents have begun, and halt those that are closed. The rest have not changed."""
        cores, self._to_check = self._to_check | dict.fromkeys(awake), {}
        if (now := time.monotonic()) >= self.grace_ends:
            cores |= dict.fromkeys(self.stops)
            ends = (stop.grace_ends for stop in self.stops.values() if stop.grace_ends > now)
            self.grace_ends = min(ends, default=math.inf)
        for stop in filter(None, map(self.stops.get, cores)):
            stop.stop_new_work()
            if stop.closes and stop.is_settled():
                self._finish(stop)
                stop.agent_host.halt()
            elif stop.closes:
                self._check_later(stop)

    def are_settled(self) -> bool:
        """Return True if none of the agents has an action or a handler left to wait for."""
        return all(stop.is_settled() for stop in self.stops.values())

    def can_go_on_alone(self) -> bool:
        """Return True if some agents are still stopping, and each can get further without the other agents."""
        return bool(self.stops) and all(stop.can_go_on_alone() for stop in self.stops.values())

    def end_pause(self) -> None:
        """Let the paused agents go on when they are next run."""
        for stop in [stop for stop in self.stops.values() if not stop.closes]:
            self._finish(stop)
            if (store := stop.agent_host.runner.store) is not None:
                store.note_end_of_pause(stop.agent_host)
            stop.agent_host.resume_all()

    def _check_later(self, stop: Stop) -> None:
        """Look at a closing agent again when an action or a handler may have ended. Neither need wake the agent."""
        core = stop.agent_host.core
        if stop.agent_host.calls:
            self._to_check[core] = None
        elif (stop.handler is None or stop.handler.has_ended) and (handler := stop.running_handler()) is not None:
            stop.handler = handler
            handler.done_callbacks += (lambda *_: self._to_check.setdefault(core),)

    def _finish(self, stop: Stop) -> None:
        agent_host = stop.agent_host
        del self.stops[agent_host.core]
        self._to_check.pop(agent_host.core, None)
        late = [call.describe() for call in agent_host.calls.values()]
        if late := late or ["a handler"] * (stop.running_handler() is not None):
            agent_host.core.log_warning(f"stopped without waiting any longer for {', '.join(late[:5])}")


def spared_for(call: ActionCall) -> list[LiveGoal]:
    """List the goals that are paused only once this action has finished, since a pause would end one of their plans."""
    run = run_of(call.intention)
    if run is None or call.intention.wait is not call or not call.action_in_doubt():
        return []
    goals = [run.goal, *run.goal.ancestors()]
    would_end = any(goal.run and (goal.run.option.plan.restarts or goal.run.setup_intention) for goal in goals)
    return [goal for goal in goals if goal.is_independent and would_end]


def pause(core: MemberCore, held: dict[HostGoal, None], pausing: Iterable[HostGoal]) -> None:
    """Pause these goals and intentions, and add them to `held`. No goal is generated from now on."""
    _stop_generating(core)
    for goal in pausing:
        if isinstance(goal, Intention):
            if goal not in held:
                held[goal] = None
                core.pause(goal)
        elif not goal.is_held:
            held[goal] = None
            goal.is_held = True
            core.lifecycle.ensure_engine().send(Review(goal, _PAUSED))
    take_effect(core)


def resume_all(core: MemberCore, held: dict[HostGoal, None]) -> None:
    """Resume what `pause` held. No plan goes on until the next cycle, so this is done once the pause is complete."""
    for goal in held:
        if isinstance(goal, LiveGoal):
            goal.is_held = False
            core.lifecycle.ensure_engine().send(Review(goal, _RESUMED))
        elif not goal.has_ended:
            core.resume(goal)
    held.clear()
    if core.lifecycle.engine is not None:
        core.lifecycle.engine.is_paused = False
        core.mark_dirty()


def limited_waits(core: MemberCore) -> list[LimitedWait]:
    """List the agent's waits that can have a time limit."""
    return [each.wait for each in core.intentions.values() if isinstance(each.wait, LimitedWait)]


def set_times_left(core: MemberCore, due: dict[int, float]) -> None:
    """Leave each paused wait the time until it is due. They are given by their orders."""
    for wait in limited_waits(core):
        if wait.order in due and wait.limit.timer is None:
            wait.limit.seconds_left = max(0, due[wait.order] - core.now())
            core.note_change(wait)


def drop_all(core: MemberCore) -> None:
    """Drop every goal, stop generating goals, and discard the mail that no handler or partner can be waiting for."""
    _stop_generating(core)
    core.mailbox.unread[:] = [mail for mail in core.mailbox.unread if _is_awaited(core, mail)]
    core.note_change(core.mailbox)
    for goal in own_goals(core):
        host_goals.drop(core, goal)
    take_effect(core)


def _is_awaited(core: MemberCore, mail: Mail) -> bool:
    """Return True if a handler may be waiting for this message, or a partner for the reply that the agent stopped."""
    delegation = core.mailbox.registry.delegations.get(mail.id)
    return (
        bool(mail.in_reply_to) or mail.performative in STOPPING or (delegation is not None and delegation.core is core)
    )


def own_goals(core: MemberCore) -> list[HostGoal]:
    """List the agent's top-level goals and intentions. Subgoals and handlers are left out."""
    goals = [goal for goal in core.lifecycle.engine.goals() if goal.is_independent] if core.lifecycle.engine else []
    intentions = [
        intention
        for intention in core.intentions.values()
        if intention.owner is None
        and intention.turns_left is None
        and not (intention.wait and intention.wait.is_stand_in)
    ]
    return [*goals, *intentions]


def _stop_generating(core: MemberCore) -> None:
    if core.lifecycle.engine is not None:
        core.lifecycle.engine.is_paused = True


def take_effect(core: MemberCore) -> None:
    """Have the goal manager act now on the messages that it has been sent."""
    if core.lifecycle.engine is not None:
        core.lifecycle.engine.drain()
