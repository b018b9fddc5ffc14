"""The belief base: an agent's facts, grouped by predicate, and the indexes in which compiled code looks them up."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from bdi.beliefs.index import Fact, Index, Positions
from bdi.beliefs.relation import Front, Relation
from bdi.terms.term import Terms, Var
from bdi.terms.unification import Trail

STORED = "="
"""After an index's name: just the facts, whether or not there are rules as well."""
ANY_ORDER = "#"
"""After an index's name: the facts are only counted, so none need be put in order to find them all."""


Derivation: TypeAlias = Callable[[str, Terms], Iterable[Fact]]
_NONE: Mapping[str, Any] = {}
_NAMES_BETWEEN_SWEEPS = 1024


def index_name(key: str, positions: Positions) -> str:
    """Return the name of a predicate's index. `link/2:0` is the index of `link/2` on its first argument."""
    return f"{key}:{','.join(map(str, positions))}"


@lru_cache(4096)
def whole_index_name(name: str, arity: int) -> str:
    """Return the name of the index of a predicate's stored facts on all of their arguments."""
    return index_name(f"{name}/{arity}", tuple(range(arity))) + STORED


class BeliefBase(dict[str, Relation]):
    """Relations by key, such as `at/2`. Each is made when it is first asked for, and `sweep` drops it again."""

    __slots__ = ("_names_until_sweep", "front", "indexes", "is_large", "needs_sweep", "trail")

    def __init__(self) -> None:
        self.trail: Trail = []
        self.front = Front()
        self.indexes = Indexes(self)
        self.is_large = self.needs_sweep = False
        """`is_large` means that it has had enough names for a sweep to pay."""
        self._names_until_sweep = _NAMES_BETWEEN_SWEEPS

    def __missing__(self, key: str) -> Relation:
        relation = self[key] = Relation(key, self.trail, self.front, self.indexes.withdraw)
        self.count_empty_relation()
        return relation

    def count_empty_relation(self) -> None:
        """Note that a relation is new or has been emptied. A sweep is due once enough of them would pay for it."""
        self._names_until_sweep -= 1
        self.is_large = len(self) > _NAMES_BETWEEN_SWEEPS
        self.needs_sweep = self.is_large and self._names_until_sweep <= 0

    def sweep(self, derived: Container[str]) -> None:
        """Drop the relations that have no facts, rules or watchers. No belief update may be under way."""
        kept = {key: relation for key, relation in self.items() if relation.is_in_use or key in derived}
        for relation in self.values():
            relation.drop_writer()
        self.clear()
        self.update(kept)
        self.indexes.forget_names()
        self.needs_sweep, self._names_until_sweep = False, max(_NAMES_BETWEEN_SWEEPS, len(kept) // 2)


class Indexes(dict[str, Any]):
    """Indexes by name. Each is built when it is first asked for."""

    __slots__ = ("_beliefs", "_by_name", "derivations")

    def __init__(self, beliefs: BeliefBase) -> None:
        self._beliefs = beliefs
        self.derivations: Mapping[str, Derivation] = _NONE
        """For the predicates that got their first rule after code that looks them up as facts had begun to run."""
        self._by_name: dict[str, Index] = {}

    def __missing__(self, name: str) -> Index | IndexProxy:
        if self.derivations and (deriving := self.deriving(name)):
            return deriving
        if name.endswith(f":{ANY_ORDER}"):
            proxy = self[name] = Unordered(self._beliefs[name.rpartition(":")[0]])
            return proxy
        index = self.named(name)
        if index.relation.loose:
            return Searching(index)
        self[name] = index
        return index

    def named(self, name: str) -> Index:
        """Return the index itself, never a proxy, and build it if it is new."""
        index = self._by_name.get(name)
        if index is None:
            key, _, positions = name.rstrip(STORED + ANY_ORDER).rpartition(":")
            index = self._beliefs[key].index(tuple(map(int, positions.split(","))) if positions else ())
            self._by_name[name] = index
        return index

    def forget_names(self) -> None:
        """Empty the table, so that each name is looked up again in the belief base."""
        self.clear()
        self._by_name.clear()

    def derive(self, key: str, solutions: Derivation) -> None:
        """Answer every later look-up of this predicate by calling `solutions`, which asks its rules."""
        self.derivations = {**self.derivations, key: solutions}
        self.clear()

    def deriving(self, name: str) -> Deriving | None:
        """Return a proxy that asks the rules, if `derive` was called for the index's predicate, or None."""
        solutions = self.derivations.get(name.rpartition(":")[0])
        return None if solutions is None or name.endswith(STORED) else Deriving(self.named(name), solutions)

    def withdraw(self, relation: Relation) -> None:
        """Drop a relation's indexes from the table at its first loose fact, since a hit is then not all."""
        if len(relation.loose) == 1:
            for name, index in self._by_name.items():
                if index.relation is relation:
                    self.pop(name, None)


class IndexProxy:
    """The base of the objects that answer compiled code's look-ups in place of an index."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Iterable[Fact]:
        raise NotImplementedError

    def get(self, key: Any, _: object) -> Iterable[Fact]:
        """Look the key up. Compiled code calls this as it would `dict.get`."""
        return self[key]


class Searching(IndexProxy):
    """An index proxy for a relation with loose facts. It searches by unification for every key."""

    __slots__ = ("_index",)

    def __init__(self, index: Index) -> None:
        self._index = index

    def __getitem__(self, key: Any) -> Iterable[Fact]:
        return self._index.search(key)


class Unordered(IndexProxy):
    """An index proxy that gives something with an item for each of a relation's facts, and builds no index for it."""

    __slots__ = ("_relation",)

    def __init__(self, relation: Relation) -> None:
        self._relation = relation

    def __getitem__(self, key: Any) -> Iterable[Any]:
        return self._relation if self._relation.loose else self._relation.primary


class Deriving(IndexProxy):
    """An index proxy that asks a predicate's rules."""

    __slots__ = ("_index", "_solutions")

    def __init__(self, index: Index, solutions: Derivation) -> None:
        self._index = index
        self._solutions = solutions

    def __getitem__(self, key: Any) -> Iterable[Fact]:
        known = dict(zip(self._index.positions, key if type(key) is tuple else (key,), strict=True))
        return self._solutions(
            self._index.relation.key, tuple([known.get(at, Var()) for at in self._index.relation.primary.positions])
        )
