"""Turns the host's facts into terms, and finds the difference between one view of the world and the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse
from marshal import dumps
from typing import Any, TypeAlias

from bdi.terms.term import Terms
from bdi.terms.values import to_terms

Fact: TypeAlias = tuple[str, Terms]
"""A predicate's key, and the arguments."""
Given: TypeAlias = Sequence[Any] | str
Facts: TypeAlias = dict[Hashable, Fact]
"""The facts of a view, by the fingerprints of their percepts."""
View: TypeAlias = tuple[Facts, Facts, list[Fact], list[Fact]]
"""A view's facts, those of the view before it, and of these the ones that have gone and the ones that are new."""

_PLAIN_FORMAT = 2
"""The last format of `marshal` in which equal values always give equal bytes."""


def fact_of(parts: Given) -> Fact:
    """Convert `(name, value, ...)`, or a bare name, to a predicate's key and its arguments."""
    if type(parts) is not tuple:
        if not isinstance(parts, str | list | tuple):
            raise _misgiven(parts)
        parts = (parts,) if isinstance(parts, str) else tuple(parts)
    if not parts or not isinstance(parts[0], str):
        raise _misgiven(parts[0] if parts and parts[0] is not None else parts)
    return _key(parts[0], len(parts)), to_terms(parts[1:])


@lru_cache(4096, typed=True)
def _key(name: str, parts: int) -> str:
    if not name or "(" in name:
        raise _misgiven(name)
    return f"{name}/{parts - 1}"


def _misgiven(given: object) -> ValueError:
    return ValueError(f"give a name, and then the values one by one, as in ('at', 'base'); not {given!r}")


class Percepts:
    """One agent's latest view, kept so that only what is new in the next is converted or compared as terms."""

    __slots__ = ("_applied", "_given")

    def __init__(self) -> None:
        self._given: Facts = {}
        self._applied = self._given

    def view(self, percepts: Iterable[Given]) -> View:
        """Convert percepts to a view, on the caller's thread. It shares nothing that the caller may later change."""
        last, new = self._given, []
        gone = last.copy()
        facts: Facts = {}
        for percept in percepts:
            try:
                # Bytes tell True from 1, and exist for lists. Checking a tuple for those takes just as long.
                mark: Hashable = dumps(percept, _PLAIN_FORMAT)  # type: ignore[arg-type]
            except ValueError:
                mark = fact_of(percept)
            if (fact := gone.pop(mark, None)) is None:
                new.append(fact := fact_of(percept))
            facts[mark] = fact
        self._given = facts
        return facts, last, [*gone.values()], new

    def changes(self, view: View, perceived: dict[Fact, None]) -> tuple[list[Fact], list[Fact]]:
        """Return the facts that have gone and those that are new, given what the agent believes that it perceives."""
        facts, last, gone, new = view
        applied, self._applied = self._applied, facts
        if applied is not last or len(last) != len(perceived):
            # A view was discarded, the agent has forgotten some percepts, or two were the same fact.
            gone, new = [*perceived], [*facts.values()]
        elif perceived.keys().isdisjoint(new):
            return gone, new
        seen = dict.fromkeys(new)
        return list(filterfalse(seen.__contains__, gone)), list(filterfalse(perceived.__contains__, seen))
