"""Turns the host's facts into terms, and finds the difference between one view of the world and the next."""

from __future__ import annotations

import marshal
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import filterfalse, repeat
from typing import Any, TypeAlias

from bdi.terms.term import Terms
from bdi.terms.values import to_terms

Fact: TypeAlias = tuple[str, Terms]
"""A predicate's key, and the arguments."""
Given: TypeAlias = Sequence[Any] | str
View: TypeAlias = Mapping[Hashable, Fact]

_PLAIN_FORMAT = 2
"""The last format of `marshal` in which equal values always give equal bytes."""


def fact_of(parts: Given) -> Fact:
    """Convert `(name, value, ...)`, or a bare name, to a predicate's key and its arguments."""
    if isinstance(parts, str):
        parts = (parts,)
    name = parts[0] if isinstance(parts, list | tuple) and parts else None
    if not isinstance(name, str) or not name or "(" in name:
        given = parts if name is None else name
        raise ValueError(f"give a name, and then the values one by one, as in ('at', 'base'); not {given!r}")
    return f"{name}/{len(parts) - 1}", to_terms(tuple(parts[1:]))


class Percepts:
    """One agent's latest view, kept so that only what is new in the next is converted or compared as terms."""

    __slots__ = ("_applied", "_given")

    def __init__(self) -> None:
        self._given: View = {}
        self._applied: View = {}

    def view(self, percepts: Iterable[Given]) -> View:
        """Convert percepts to a view, on the caller's thread. It shares nothing that the caller may later change."""
        given: list[Any] = percepts if isinstance(percepts, list) else list(percepts)
        try:
            # Bytes tell True from 1, and exist for lists. The tuples themselves would do neither.
            prints: list[Hashable] = list(map(marshal.dumps, given, repeat(_PLAIN_FORMAT)))
        except ValueError:
            prints = [_fingerprint(percept) for percept in given]
        known = self._given.get
        view = self._given = {
            mark: known(mark) or fact_of(percept) for mark, percept in zip(prints, given, strict=True)
        }
        return view

    def changes(self, view: View, perceived: Mapping[Fact, None]) -> tuple[list[Fact], list[Fact]]:
        """Return the facts that have gone and those that are new, given what the agent believes that it perceives."""
        last, self._applied = self._applied, view
        if len(last) != len(perceived):  # the agent has forgotten some, or two were the same fact
            facts = dict.fromkeys(view.values())
            return list(filterfalse(facts.__contains__, perceived)), list(filterfalse(perceived.__contains__, facts))
        new = dict.fromkeys([view[mark] for mark in filterfalse(last.__contains__, view)])
        gone = [last[mark] for mark in filterfalse(view.__contains__, last)]
        return list(filterfalse(new.__contains__, gone)), list(filterfalse(perceived.__contains__, new))


def _fingerprint(percept: Given) -> Hashable:
    try:
        return marshal.dumps(percept, _PLAIN_FORMAT)  # type: ignore[arg-type]
    except ValueError:
        return fact_of(percept)
