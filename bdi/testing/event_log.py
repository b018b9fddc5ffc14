"""The events of a scenario, in order. Most are made only if they are read, since their text is slow to make."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from bdi.core.events import (
    ActionEvent,
    BeliefEvent,
    DecisionEvent,
    Event,
    FailureEvent,
    GoalEvent,
    MessageEvent,
    reads_the_same_later,
)
from bdi.terms.literals import SELF
from bdi.trace.subscribers import Publisher, action_event, belief_event, goal_event, message_event

if TYPE_CHECKING:
    from bdi.beliefs.index import Fact
    from bdi.beliefs.relation import Relation
    from bdi.core.agent_core import AgentCore
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.lifecycle.states import State
    from bdi.messaging.mail import Mail
    from bdi.terms.term import Terms

Entry: TypeAlias = tuple[Any, ...]
"""A function that makes an event, and then its arguments."""

Kind = TypeVar("Kind", bound=Event)
_MAKERS = {
    ActionEvent: action_event,
    BeliefEvent: belief_event,
    GoalEvent: goal_event,
    DecisionEvent: goal_event,
    MessageEvent: message_event,
}


@dataclass(frozen=True, slots=True)
class FakeEnded(Event):
    """A fake that took time, or failed, has ended. `outcome` is `done`, `failed` or `interrupted`."""

    kind = "fake_ended"

    action: str
    outcome: str


@dataclass(frozen=True, slots=True)
class Warned(Event):
    """The engine logged a warning about the agent."""

    kind = "warned"

    text: str


@dataclass(frozen=True, slots=True)
class Crashed(Event):
    """The test has crashed the agents."""

    kind = "crashed"


class EventLog(Publisher):
    """The events of all of a scenario's agents, in order. `on_failure` is told of each unhandled failure."""

    def __init__(self, on_failure: Callable[[FailureEvent], None]) -> None:
        super().__init__(self._add)
        self._on_failure = on_failure
        self.entries: list[Entry | Event] = []
        self.append = self.entries.append

    def belief_changed(
        self, core: AgentCore, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, last: bool
    ) -> None:
        entry = (belief_event, core.scheduler.clock.now(), core.name, fact.args, change, relation.name, annots)
        self.append(
            entry if reads_the_same_later(fact.args if annots is SELF else fact.args + annots) else _made(entry)
        )

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        entry = (goal_event, now, core.name, goal.label, goal.id, previous, goal.state, reason)
        self.append(entry if reads_the_same_later(goal.label.args) else _made(entry))

    def action_started(self, core: AgentCore, name: str, args: Terms) -> None:
        entry = (action_event, core.now(), core.name, args, name)
        self.append(entry if reads_the_same_later(args) else _made(entry))

    def message_sent(self, core: AgentCore, receiver: str, mail: Mail) -> None:
        entry = (message_event, core.scheduler.clock.now(), core.name, receiver, mail)
        self.append(entry if reads_the_same_later(mail.args) else _made(entry))

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Event]:
        return map(self._event_at, range(len(self.entries)))

    def of_kind(self, kind: type[Kind]) -> Iterator[Kind]:
        """Yield the events of one class, without making those of other classes."""
        make = _MAKERS.get(kind)
        for place, entry in enumerate(self.entries):
            if isinstance(event := self._event_at(place) if type(entry) is tuple and entry[0] is make else entry, kind):
                yield event

    def _event_at(self, place: int) -> Event:
        entry = self.entries[place]
        if not isinstance(entry, Event):
            entry = self.entries[place] = _made(entry)
        return entry

    def _add(self, event: Event) -> None:
        self.append(event)
        if type(event) is FailureEvent:
            self._on_failure(event)


def _made(entry: Entry) -> Event:
    event: Event = entry[0](*entry[1:])
    return event
