"""Finds the waits that an event may end, without offering it to every wait for such an event."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Protocol

from bdi.terms.literals import INDIRECT, literal_parts
from bdi.terms.term import Struct, Term, Var, deref
from bdi.terms.term_index import IndexEntry, TermIndex


class ConditionWatcher(Protocol):
    order: int

    def recheck(self) -> None:
        """Evaluate a watched condition again."""


class EventListener(Protocol):
    @property
    def pattern(self) -> Term:
        """It has no use for an event that doesn't unify with this."""

    def offer(self, operator: str, event: Term) -> None: ...


class ListenerIndex:
    """The listeners for one kind of event, in the order in which they began to listen."""

    __slots__ = ("_entries", "_index", "_serial")

    def __init__(self, listeners: Iterable[EventListener]) -> None:
        self._index: TermIndex[EventListener] = TermIndex()
        self._entries: dict[EventListener, IndexEntry[EventListener]] = {}
        self._serial = count()
        for listener in listeners:
            self.add(listener)

    def add(self, listener: EventListener) -> None:
        if listener not in self._entries:
            self._entries[listener] = self._index.add(next(self._serial), listener.pattern, listener)

    def discard(self, listener: EventListener) -> None:
        if listener in self._entries:
            self._index.remove(self._entries.pop(listener))

    def candidates(self, event: Term) -> list[EventListener]:
        return [entry.item for entry in self._index.candidates(event)]


def event_key(trigger: Struct) -> str:
    """As in `+!go/1`; or just the operator, if the name is not known."""
    subject = deref(trigger.args[0])
    if type(subject) is Var or (isinstance(subject, Struct) and subject.name == INDIRECT):
        return trigger.name
    name, args, _ = literal_parts(subject)
    return f"{trigger.name}{name}/{len(args)}"
