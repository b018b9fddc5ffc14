"""An index that finds the terms that may unify with a pattern. Both sides can hold variables."""

from __future__ import annotations

import heapq
from bisect import bisect_left, insort
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeAlias, TypeVar

from bdi.terms.literals import INDIRECT, REST
from bdi.terms.operators import SEQUENCE
from bdi.terms.term import Cons, Container, Struct, Term, Text, Var

Item = TypeVar("Item")
Path: TypeAlias = tuple[int | str, ...]
"""The way to a subterm. A number is the position of an argument, and a string is the name of an annotation."""
Paths: TypeAlias = tuple[Path, ...]
Features: TypeAlias = dict[Path, Hashable]

MAX_UNINDEXED = 8
"""Trying this many terms is quicker than looking them up."""
_MAX_FEATURES = 24
# These can unify with a term of another name or length.
_IRREGULAR = frozenset({INDIRECT, SEQUENCE, REST})
_RANK = attrgetter("rank")


@dataclass(slots=True, eq=False)
class IndexEntry(Generic[Item]):
    """An item in a `TermIndex`, with the term that it is filed under and its place in the order."""

    rank: Any
    term: Term
    item: Item


class TermIndex(Generic[Item]):
    """Items, each filed under a term and kept in order of rank.

    Two terms can unify only if they agree wherever both have a name or a value. So terms are grouped by the paths at
    which they have one, and each group builds a hash table for each set of paths that it is asked by.
    """

    __slots__ = ("_groups", "entries")

    def __init__(self) -> None:
        self.entries: list[IndexEntry[Item]] = []
        self._groups: dict[Paths, _PathGroup[Item]] | None = None

    def add(self, rank: Any, term: Term, item: Item) -> IndexEntry[Item]:
        """File the item, and return the entry that `remove` takes."""
        entry = IndexEntry(rank, term, item)
        insort(self.entries, entry, key=_RANK)
        if self._groups is not None:
            _file(self._groups, entry)
        return entry

    def remove(self, entry: IndexEntry[Item]) -> None:
        """Remove an entry that `add` returned."""
        _remove(self.entries, entry)
        if not self.entries:
            self._groups = None
        elif self._groups is not None:
            features = _features(entry.term)
            group = self._groups[paths := tuple(features)]
            group.remove(entry, features)
            if not group.entries:
                del self._groups[paths]

    def candidates(self, pattern: Term) -> Iterator[IndexEntry[Item]]:
        """Give, in order of rank, at least the entries whose terms unify with the pattern, which must be resolved."""
        if self._groups is None:
            if len(self.entries) <= MAX_UNINDEXED:
                return iter(self.entries)
            self._groups = {}
            for entry in self.entries:
                _file(self._groups, entry)
        features = _features(pattern)
        found = [entries for paths, group in self._groups.items() if (entries := group.agreeing(paths, features))]
        return iter(found[0]) if len(found) == 1 else iter(heapq.merge(*found, key=_RANK))


class _PathGroup(Generic[Item]):
    """The entries whose terms have features at the same paths."""

    __slots__ = ("entries", "tables")

    def __init__(self) -> None:
        self.entries: list[IndexEntry[Item]] = []
        self.tables: dict[Paths, dict[Hashable, list[IndexEntry[Item]]]] = {}

    def add(self, entry: IndexEntry[Item], features: Features) -> None:
        """File the entry in each table that has been built."""
        insort(self.entries, entry, key=_RANK)
        for paths, table in self.tables.items():
            insort(table.setdefault(_key(features, paths), []), entry, key=_RANK)

    def remove(self, entry: IndexEntry[Item], features: Features) -> None:
        """Take the entry out of each table that has been built."""
        _remove(self.entries, entry)
        for paths, table in self.tables.items():
            _remove(entries := table[key := _key(features, paths)], entry)
            if not entries:
                del table[key]

    def agreeing(self, own_paths: Paths, features: Features) -> list[IndexEntry[Item]] | None:
        """Return the entries that equal the features at every path that both have, or None."""
        paths = tuple(filter(features.__contains__, own_paths))
        table = self.tables.get(paths)
        if table is None:
            table = self.tables[paths] = {}
            for entry in self.entries:
                table.setdefault(_key(_features(entry.term), paths), []).append(entry)
        return table.get(_key(features, paths))


def _file(groups: dict[Paths, _PathGroup[Item]], entry: IndexEntry[Item]) -> None:
    features = _features(entry.term)
    if (paths := tuple(features)) not in groups:
        groups[paths] = _PathGroup()
    groups[paths].add(entry, features)


def _remove(entries: list[IndexEntry[Item]], entry: IndexEntry[Item]) -> None:
    del entries[entries.index(entry, bisect_left(entries, entry.rank, key=_RANK))]


def _key(features: Features, paths: Paths) -> Hashable:
    return tuple(map(features.__getitem__, paths))


def _features(term: Term) -> Features:
    """List the names and values in the term, outermost first.

    A variable gives none even if it is bound, because backtracking can free it. A container gives none because it
    can change.
    """
    features: Features = {}
    pending: list[tuple[Path, Term]] = [((), term)]
    for path, part in pending:
        if isinstance(part, Struct):
            if part.name not in _IRREGULAR:
                features[path] = (part.name, len(part.args)) if part.args else part.name
                pending += [((*path, place), arg) for place, arg in enumerate(part.args)]
                if part.annots:
                    pending += [((*path, annot.name), annot) for annot in _uniquely_named(part.annots)]
        elif isinstance(part, Cons):
            pending += ((*path, 0), part.head), ((*path, 1), part.tail)
        elif type(part) is not Var and not isinstance(part, Container):
            features[path] = part
        del pending[_MAX_FEATURES:]
    return features


def _uniquely_named(annots: tuple[Term, ...]) -> list[Struct]:
    """Pick the annotations that are the only ones that a pattern with their name could match."""
    structs = [annot for annot in annots if not isinstance(annot, Text)]
    names = {annot.name for annot in structs if isinstance(annot, Struct)}
    return structs if len(names) == len(structs) and names.isdisjoint(_IRREGULAR) else []
