"""Listeners that wait for a condition or an event, indexed so that an event finds those that it may match."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Protocol

from bdi.terms.literals import INDIRECT, literal_parts
from bdi.terms.term import Struct, Term, Var, deref
from bdi.terms.term_index import MAX_UNINDEXED, IndexEntry, TermIndex


class ConditionWatcher(Protocol):
    """A wait for a condition, or a plan's goal condition."""

    order: int
    """Those that are stale at once are evaluated in this order."""

    def recheck(self) -> None:
        """Evaluate the condition again, and act if it holds."""


class EventListener(Protocol):
    """A wait for an event, or a plan with sub-plans for events."""

    @property
    def pattern(self) -> Term:
        """A term that every event which concerns the listener unifies with."""

    def offer(self, operator: str, event: Term) -> None:
        """Act on an event, if it matches."""


class Listeners:
    """The listeners for one kind of event, in the order in which they began to listen.

    They are indexed by their patterns once an event comes while there are many of them.
    """

    __slots__ = ("_entries", "_index", "_serial")

    def __init__(self) -> None:
        self._entries: dict[EventListener, IndexEntry[EventListener] | None] = {}
        self._index: TermIndex[EventListener] | None = None
        self._serial = count()

    def __contains__(self, listener: object) -> bool:
        return listener in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, listener: EventListener) -> None:
        """Add a listener, unless it is there already."""
        if self._entries.setdefault(listener) is None and self._index is not None:
            self._entries[listener] = self._index.add(next(self._serial), listener.pattern, listener)

    def discard(self, listener: EventListener) -> None:
        """Remove a listener, if it is there."""
        if (entry := self._entries.pop(listener, None)) is not None and self._index is not None:
            self._index.remove(entry)

    def candidates(self, event: Term) -> Iterable[EventListener]:
        """Return the listeners that the event may match."""
        if len(self._entries) <= MAX_UNINDEXED:
            return self._entries
        if self._index is None:
            self._index = TermIndex()
            for listener in self._entries:
                self.add(listener)
        return [entry.item for entry in self._index.candidates(event)]


def event_key(trigger: Struct) -> str:
    """Return a trigger's key, as in `+!go/1`; or just its operator, if its name is not known."""
    subject = deref(trigger.args[0])
    if type(subject) is Var or (isinstance(subject, Struct) and subject.name == INDIRECT):
        return trigger.name
    name, args, _ = literal_parts(subject)
    return f"{trigger.name}{name}/{len(args)}"
