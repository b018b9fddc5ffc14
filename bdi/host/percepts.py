"""Turns the host's facts into terms, and finds the difference between one view of the world and the next."""

from __future__ import annotations

import marshal
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, filterfalse, repeat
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
_SEQUENCES = (tuple, list)
_UNCHANGING = frozenset({tuple, str})
_FLAT = frozenset({int, float, str})
"""Values of these types are equal just when their terms are. That is not so of `True` and 1."""


def fact_of(parts: Given) -> Fact:
    """Convert `(name, value, ...)`, or a bare name, to a predicate's key and its arguments."""
    if isinstance(parts, str):
        parts = (parts,)
    name = parts[0] if isinstance(parts, _SEQUENCES) and parts else None
    if not isinstance(name, str) or not name or "(" in name:
        given = parts if name is None else name
        raise ValueError(f"give a name, and then the values one by one, as in ('at', 'base'); not {given!r}")
    return f"{name}/{len(parts) - 1}", to_terms(parts[1:])


class Percepts:
    """One agent's latest view, kept so that only what is new in the next is converted or compared as terms."""

    __slots__ = ("_applied", "_given")

    def __init__(self) -> None:
        self._given: Facts = {}
        self._applied = self._given

    def view(self, percepts: Iterable[Given]) -> View:
        """Convert percepts to a view, on the caller's thread. It shares nothing that the caller may later change."""
        given: list[Any] = percepts if type(percepts) is list else list(percepts)
        is_flat = _UNCHANGING.issuperset(map(type, given)) and _FLAT.issuperset(map(type, chain.from_iterable(given)))
        marks: Any = given if is_flat else _fingerprints(given)
        last, new = self._given, []
        gone = last.copy()
        facts: Facts = {}
        for mark in marks:
            if (fact := gone.pop(mark, None)) is None:
                new.append(fact := fact_of(mark if is_flat else marks[mark]))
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


def _fingerprints(given: list[Any]) -> dict[Hashable, Given]:
    """Return the percepts by their bytes, which tell True from 1 and exist for lists, or else by their facts."""
    try:
        return dict(zip(map(marshal.dumps, given, repeat(_PLAIN_FORMAT)), given, strict=True))
    except ValueError:
        return {_fingerprint(percept): percept for percept in given}


def _fingerprint(percept: Given) -> Hashable:
    try:
        return marshal.dumps(percept, _PLAIN_FORMAT)  # type: ignore[arg-type]
    except ValueError:
        return fact_of(percept)
