"""Turns what an agent does into the events of `bdi.core.events`, for the host's subscribers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.core.evaluator import logger
from bdi.core.events import (
    ActionEvent,
    BeliefEvent,
    DecisionEvent,
    Event,
    FailureEvent,
    GoalEvent,
    MessageEvent,
    PrintEvent,
)
from bdi.terms.literals import literal
from bdi.terms.printing import show, show_literal
from bdi.trace.observer import Observer

if TYPE_CHECKING:
    from bdi.beliefs.index import Fact
    from bdi.beliefs.relation import Relation
    from bdi.core.agent_core import AgentCore
    from bdi.core.failure import Failure
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Label, Reason
    from bdi.lifecycle.states import State
    from bdi.messaging.mail import Mail
    from bdi.terms.term import Terms


class Publisher(Observer):
    """Makes an event of each thing that an agent does, and gives it to `publish`."""

    def __init__(self, publish: Callable[[Event], None]) -> None:
        self._publish = publish

    def belief_changed(
        self, core: AgentCore, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, last: bool
    ) -> None:
        self._publish(belief_event(core.scheduler.clock.now(), core.name, fact.args, change, relation.name, annots))

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        self._publish(goal_event(now, core.name, goal.label, goal.id, previous, goal.state, reason))

    def action_started(self, core: AgentCore, name: str, args: Terms) -> None:
        self._publish(action_event(core.now(), core.name, args, name))

    def message_sent(self, core: AgentCore, receiver: str, mail: Mail) -> None:
        self._publish(message_event(core.now(), core.name, receiver, mail))

    def printed(self, core: AgentCore, text: str) -> None:
        self._publish(PrintEvent(core.now(), core.name, text))

    def failure_unhandled(self, core: AgentCore, failure: Failure) -> None:
        self._publish(FailureEvent(core.now(), core.name, failure.error, failure.message, failure.file, failure.line))


class Subscribers(Publisher):
    """One agent's subscribers, which share each event. If one raises, that is logged and the rest go on."""

    def __init__(self) -> None:
        super().__init__(self._call_each)
        self._callbacks: tuple[Callable[[Event], object], ...] = ()

    @classmethod
    def add(cls, core: AgentCore, callback: Callable[[Event], object]) -> None:
        """Add a subscriber to an agent."""
        if (subscribers := cls.attached_to(core)) is None:
            subscribers = cls()
            subscribers.attach(core)
        subscribers._callbacks += (callback,)

    def _call_each(self, event: Event) -> None:
        for callback in self._callbacks:
            try:
                callback(event)
            except Exception:
                logger.exception("[%s] a subscriber failed", event.agent)


def belief_event(t: float, agent: str, args: Terms, change: str, name: str, annots: Terms) -> BeliefEvent:
    """Make the event for a belief that was added or removed."""
    return BeliefEvent(t, agent, change, show(literal(name, args, annots)))


def goal_event(
    t: float, agent: str, label: Label, number: int, previous: State | None, state: State, reason: Reason
) -> GoalEvent | DecisionEvent:
    """Make the event for a managed goal's change of state, or for a decision that left it in its state."""
    if previous is state:
        return DecisionEvent(t, agent, str(label), number, reason.as_data())
    return GoalEvent(t, agent, str(label), number, previous, state, reason.as_data())


def action_event(t: float, agent: str, args: Terms, name: str) -> ActionEvent:
    """Make the event for an action that was started."""
    return ActionEvent(t, agent, show_literal(name, args))


def message_event(t: float, agent: str, receiver: str, mail: Mail) -> MessageEvent:
    """Make the event for a message that was sent."""
    return MessageEvent(t, agent, receiver, mail.performative, show(mail.content))
