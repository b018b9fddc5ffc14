"""An agent among others."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from bdi.compiler.frames import Frame
from bdi.compiler.program import Program
from bdi.compiler.runtime import PlanFailure
from bdi.core.events import Event
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import DROPPED, FAILED
from bdi.messaging.deadlock import deadlock
from bdi.messaging.delegation import CIRCLE, Undertaking
from bdi.messaging.delegation_cycles import circle
from bdi.messaging.mail import Mail, Verdict
from bdi.model.errors import did_you_mean
from bdi.terms.printing import show
from bdi.terms.term import LOOSE
from bdi.terms.unification import detached, resolve

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.messaging.registry import AgentRegistry

_MAX_NAMES_COMPARED = 1000


@dataclass(frozen=True, slots=True)
class MessageEvent(Event):
    """The agent sent a message."""

    kind = "message"

    receiver: str
    performative: str
    content: str


def message_event(t: float, agent: str, receiver: str, mail: Mail) -> MessageEvent:
    return MessageEvent(t, agent, receiver, mail.performative, show(mail.content))


class Member(Reasoner):
    __slots__ = ("registry", "mailbox", "undertakings", "mandates", "accepts", "is_alive", "made_from")

    def __init__(self, name: str, program: Program, registry: AgentRegistry, seed: int) -> None:
        super().__init__(name, program, registry.scheduler, seed)
        self.registry = registry
        self.mailbox: list[Mail] = []
        self.undertakings: dict[str, Undertaking] = {}
        """By id, the goals that it pursues for others."""
        self.mandates: dict[Intention, Undertaking] = {}
        """The same, by their intentions."""
        self.accepts: Callable[[Mail], Verdict] | None = None
        self.is_alive = True
        self.made_from: str | None = None
        """For an agent that a plan created, its plan file, or "" if it has none."""

    def take_round(self) -> bool:
        """Each message has a cycle to itself, as in Jason: the plan for one sees none of those behind it."""
        if not self.mailbox or (self.engine is not None and self.engine.is_cut):
            if self.is_alive:
                self.cycle()
        else:
            mailbox, self.mailbox = self.mailbox, []
            scheduler = self.scheduler
            for taken, mail in enumerate(mailbox, 1):
                if not self.is_alive or scheduler.is_stopped:
                    break
                if scheduler.has_timer_before(mail.arrived) and scheduler.next_time() <= self.now():
                    self.mailbox[:0] = mailbox[taken - 1 :]  # the next round fires that timer first
                    break
                self._read(mail)
                self.cycle()
                if scheduler.is_time_up is not None and taken < len(mailbox) and scheduler.is_time_up():
                    self.mailbox[:0] = mailbox[taken:]
                    break
        return self.is_alive if self.runnable or self.is_dirty or self.mailbox else False

    def _read(self, mail: Mail) -> None:
        """Read a message, and judge what it changes, as of the time at which it arrived."""
        scheduler = self.scheduler
        horizon, scheduler.horizon = scheduler.horizon, mail.arrived
        try:
            self.registry.read(self, mail)
        except Exception as error:
            failure = Failure.of(error)
            failure.message = f"{failure.message}, in a message from {mail.sender} ({mail.performative})"
            self.report(failure)
        if self.is_dirty and self.is_alive:
            self.judge(in_full=scheduler.is_time_up is None)
        scheduler.horizon = horizon

    def send(self, receiver: str, mail: Mail) -> None:
        if type(mail.content) in LOOSE:
            content = resolve(mail.content, {})
            mail = Mail(mail.sender, mail.performative, content, mail.id, mail.in_reply_to, mail.terms)
        found = self.registry.members.get(receiver)
        (self.addressee(receiver) if found is None or receiver == "self" else found).deliver(mail)
        if self.subscribers:
            self.tell((message_event, self.scheduler.clock.now(), self.name, receiver, mail), (mail.content,))

    def addressee(self, name: str) -> Member:
        members = self.registry.members
        found = self if name == "self" else members.get(name)
        if found is None:
            advice = did_you_mean(name, members) if len(members) <= _MAX_NAMES_COMPARED else ""
            raise PlanFailure("receiver_not_found", f"there is no agent named {name}{advice}")
        return found

    def deliver(self, mail: Mail, arrived: float | None = None) -> None:
        """Put a message in the mailbox. The host's may have `arrived` earlier, and waited for the agents to stop."""
        if arrived is None:
            mail.arrived = self.scheduler.clock.now()
            self.mailbox.append(mail)
        else:
            mail.arrived = arrived
            insort(self.mailbox, mail, key=attrgetter("arrived"))
        if not self.is_awake:
            self.scheduler.wake(self)

    def mandate(self) -> Undertaking | None:
        """What the running intention has undertaken, if it works for another agent."""
        intention = self.intention
        while intention.parent is not None:
            intention = intention.parent
        return self.mandates.get(intention)

    def pursue(self, key: str, call: Frame) -> None:
        if not self.mandates:
            return self.lifecycle().subgoals.pursue(key, call)
        engine, (name, _, _) = self.lifecycle(), key[2:].rpartition("/")
        # Joining a goal that is alive can close a circle too.
        is_alive = engine.alive and (key, detached(call[3:])) in engine.alive
        if is_alive and (found := circle(self, self.intention, self, name, call[3:], across_agents=True)):
            raise PlanFailure(CIRCLE, found)
        return engine.subgoals.pursue(key, call, self.mandate())

    def goal_blocked(self, goal: LiveGoal) -> None:
        if self.mandates and goal.posters and not goal.is_independent and (found := deadlock(self, goal)):
            reason = Reason("failed_by_circle", {"failure": Failure(CIRCLE, found)})
            self.lifecycle().send(GoalMessage("DELETE", goal, reason, FAILED))

    def fail(self, intention: Intention, failed: Frame, failure: Failure) -> None:
        if intention in self.mandates:  # the agent that asked answers for it
            failure.is_intended = True
        super().fail(intention, failed, failure)

    def halt(self) -> None:
        """Leave the society, because the host has closed the agent."""
        self.registry.remove(self, "was closed")

    def stop(self) -> None:
        """Stop for good, at once. No plan runs after this, not even a `cleanup`."""
        self.is_alive = False
        if self.engine is not None:
            for goal in self.engine.goals():
                self.engine.messages.append(GoalMessage("DELETE", goal, Reason("agent_killed"), DROPPED))
            self.engine.manager.drain()
            self.engine.generator.stop()
        while self.intentions:
            self.complete(next(iter(self.intentions.values())))
        for timer in (*self.expiries.values(), *self.timed_events):
            timer.cancel()
