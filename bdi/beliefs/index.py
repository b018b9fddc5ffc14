"""Facts, and looking them up by some of their arguments."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from typing_extensions import TypeVar

from bdi.beliefs.annotations import Annotations
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, resolve, undo, unify_all

if TYPE_CHECKING:
    from bdi.beliefs.relation import Relation

Positions: TypeAlias = tuple[int, ...]
# A tuple is the cheapest to walk, but must be rebuilt to change. Longer buckets are linked.
Bucket: TypeAlias = "tuple[Fact, ...] | OrderedDict[Fact, None]"
Held = TypeVar("Held", bound="Iterable[Fact]", default=Any)
_MAX_TUPLE_LENGTH = 8
_ARGS = attrgetter("args")
ORDER = attrgetter("order")


class Fact:
    """One belief. Queries meet facts by ascending `order`."""

    __slots__ = ("annots", "args", "order")

    # With no __init__, one is made in half the time.
    args: Terms
    annots: Annotations
    order: int

    def __iter__(self) -> Iterator[Fact]:
        """Yield this fact. It is its own bucket in the primary index, which spares memory and the garbage collector."""
        return iter((self,))


def unstored_fact(args: Terms, annots: Annotations, order: int = 0) -> Fact:
    """Make a fact that belongs to no relation."""
    fact = Fact()
    fact.args, fact.annots, fact.order = args, annots, order
    return fact


class Listener(Protocol):
    """Something that is told when a fact that it looked for comes, changes or goes."""

    def notify(self, fact: Fact) -> None:
        """Take note that this fact has come, changed or gone."""


class Index(dict[Any, Held]):
    """Plain facts by their values at some positions: one value, or a tuple of them.

    Compiled code just says `for fact in index[key]`. A key with variables in it misses, and is then searched for.
    """

    __slots__ = ("feeds", "key_of", "positions", "relation", "watchers")

    def __init__(self, relation: Relation, positions: Positions) -> None:
        self.relation = relation
        self.positions = positions
        self.key_of: Callable[[Terms], Any] = _key_getter(positions)
        self.watchers: dict[Any, dict[Listener, None]] = {}
        """By key, those that are told of the next change."""
        self.feeds: dict[Any, dict[Listener, None]] = {}
        """By key, those that are told of every change."""

    def __missing__(self, key: Any) -> Iterable[Fact]:
        if type(key) is tuple:
            for value in key:
                if type(value) in LOOSE:
                    return self.search(key)
            return ()
        return self.search(key) if type(key) in LOOSE else ()

    def search(self, key: Any) -> Iterable[Fact]:
        """Yield each fact that unifies with the key, while the bindings are in place."""
        return self.matching(key, self.candidates(key)) if self or self.relation.loose else ()

    def candidates(self, key: Any) -> Iterable[Fact]:
        """Return, in order, the facts that may unify with the key. Nothing is bound."""
        index, known = self.narrowed(key)
        found = index.get(known, ())
        loose = self.relation.loose
        return sorted([*found, *loose.values()], key=ORDER) if loose else found

    def narrowed(self, key: Any) -> tuple[Index, Any]:
        """Return the index on just those positions where the key has a plain value, and the key for that index."""
        if type(key) is not tuple:
            if type(key) in LOOSE and type(key := resolve(key)) in LOOSE:
                return self.relation.index(()), ()
            return self, key
        if not key or LOOSE.isdisjoint(map(type, key)):
            return self, key
        positions: Positions = ()
        known: Terms = ()
        for place, part in enumerate(key):
            if type(part) not in LOOSE or type(part := resolve(part)) not in LOOSE:
                positions += (self.positions[place],)
                known += (part,)
        return self.relation.index(positions), known[0] if len(known) == 1 else known

    def matching(self, key: Any, facts: Iterable[Fact]) -> Iterator[Fact]:
        """Yield those of the facts that unify with the key, while the bindings are in place."""
        relation = self.relation
        trail = relation.trail
        mark = len(trail)
        is_tuple = type(key) is tuple
        pattern = key if is_tuple else (key,)
        for stored in facts:
            fact = unstored_fact(detached(stored.args), stored.annots, stored.order) if relation.loose else stored
            values = self.key_of(fact.args)
            if unify_all(pattern, values if is_tuple else (values,), trail):
                yield fact
                undo(trail, mark)

    def fill(self: Index[Bucket], facts: list[Fact]) -> None:
        """Put these facts, which must be in order, into their buckets."""
        self.clear()
        shared: defaultdict[Any, list[Fact]] = defaultdict(list)  # most keys have one fact, and need no list
        for key, alone in zip(map(self.key_of, map(_ARGS, facts)), zip(facts), strict=True):
            if self.setdefault(key, alone) is not alone:
                shared[key] += alone
        for key, others in shared.items():
            self[key] = _bucket([*self[key], *others])


@lru_cache(1024)
def _key_getter(positions: Positions) -> Callable[[Terms], Any]:
    return itemgetter(*positions) if positions else itemgetter(slice(0))


def _bucket(facts: Sequence[Fact]) -> Bucket:
    return tuple(facts) if len(facts) <= _MAX_TUPLE_LENGTH else OrderedDict.fromkeys(facts)


def with_fact(bucket: Bucket, fact: Fact) -> Bucket:
    """Return the bucket with the fact added: in front if its order is negative. It may change in place."""
    if isinstance(bucket, tuple):
        longer = (fact,) + bucket if fact.order < 0 else bucket + (fact,)
        return longer if len(longer) <= _MAX_TUPLE_LENGTH else OrderedDict.fromkeys(longer)
    bucket[fact] = None
    if fact.order < 0:
        bucket.move_to_end(fact, last=False)
    return bucket


def without_fact(bucket: Bucket, fact: Fact) -> Bucket:
    """Return the bucket with the fact removed. It may change in place."""
    if isinstance(bucket, tuple):
        place = bucket.index(fact)
        return bucket[:place] + bucket[place + 1 :]
    del bucket[fact]
    return bucket
