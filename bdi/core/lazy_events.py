"""Events whose text is made only if someone reads them. Making it costs several times what the work itself does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias

from bdi.core.events import ActionEvent, BeliefEvent, Event
from bdi.terms.literals import literal
from bdi.terms.printing import show, show_literal
from bdi.terms.term import Atom, Cons, Nil, Struct, Term, Terms, Text

Entry: TypeAlias = tuple[Any, ...]
"""A function that makes an event, and then its arguments: the time, the agent's name, and what happened."""

_SIMPLE = frozenset({int, float, Atom, Text, Nil})


class Diary(tuple[Callable[[Event], None]]):
    """An agent's subscribers, while the only one is content with entries. Adding another gives a plain tuple."""

    entries: list[Entry | Event]

    def __new__(cls, subscriber: Callable[[Event], None], entries: list[Entry | Event]) -> Self:
        diary = super().__new__(cls, (subscriber,))
        diary.entries = entries
        return diary


def reads_the_same_later(terms: Terms) -> bool:
    """False if they have a variable, a host's object or a collection in them, or are too deep to tell at once."""
    for term in terms:
        if (kind := type(term)) in _SIMPLE:
            continue
        if kind is Struct:
            parts: Iterable[Term] = term.args + term.annots
        elif kind is Cons:
            parts = term
        else:
            return False
        for part in parts:
            if type(part) not in _SIMPLE:
                return False
    return True


def belief_event(t: float, agent: str, args: Terms, change: str, name: str, annots: Terms) -> BeliefEvent:
    return BeliefEvent(t, agent, change, show(literal(name, args, annots)))


def action_event(t: float, agent: str, args: Terms, name: str) -> ActionEvent:
    return ActionEvent(t, agent, show_literal(name, args))
