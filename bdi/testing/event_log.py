"""The events of a scenario, in order. Most are kept as entries of a diary until they are read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from bdi.core.events import ActionEvent, BeliefEvent, DecisionEvent, Event, GoalEvent
from bdi.core.lazy_events import Entry, action_event, belief_event
from bdi.lifecycle.state_changes import move_event
from bdi.messaging.mailbox import MessageEvent, message_event

Kind = TypeVar("Kind", bound=Event)
_MAKERS = {
    ActionEvent: action_event,
    BeliefEvent: belief_event,
    GoalEvent: move_event,
    DecisionEvent: move_event,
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


class EventLog:
    """The events of all of a scenario's agents, in order."""

    def __init__(self) -> None:
        self.entries: list[Entry | Event] = []
        self.append = self.entries.append

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Event]:
        return map(self._event_at, range(len(self.entries)))

    def __reversed__(self) -> Iterator[Event]:
        return map(self._event_at, reversed(range(len(self.entries))))

    def of_kind(self, kind: type[Kind]) -> Iterator[Kind]:
        """Yield the events of one class, without making those of other classes."""
        make = _MAKERS.get(kind)
        for place, entry in enumerate(self.entries):
            if isinstance(event := self._event_at(place) if type(entry) is tuple and entry[0] is make else entry, kind):
                yield event

    def _event_at(self, place: int) -> Event:
        entry = self.entries[place]
        if isinstance(entry, Event):
            return entry
        event: Event = entry[0](*entry[1:])
        self.entries[place] = event
        return event
