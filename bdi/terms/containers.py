"""Sets, maps and queues. Unlike other terms they change in place, and all who hold one see the change.

Each is a slots class over built-in collections of terms, so `copy.deepcopy` and `pickle` keep contents and sharing.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Iterable, Iterator

from bdi.terms.printing import show
from bdi.terms.term import Container, Symbolic, Term, deref, order_key


class Keyed(Symbolic, Container):
    """The base of sets and maps. Entries are looked up by hashing, and listed in the standard order."""

    __slots__ = ("_sorted", "entries")

    def __init__(self, entries: Iterable[tuple[Term, Term]] = ()) -> None:
        self.entries: dict[Term, Term] = dict(entries)
        self._sorted: list[Term] | None = None

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Term]:
        # The list is replaced and never changed, so a search can go on while the container changes.
        if self._sorted is None:
            self._sorted = sorted(self.entries, key=order_key)
        return iter(self._sorted)

    def __eq__(self, other: object) -> bool:
        other = deref(other)
        return isinstance(other, Keyed) and type(other) is type(self) and self.entries == other.entries

    # By identity, so that a belief which holds one is still found after it changes.
    __hash__ = object.__hash__

    def put(self, key: Term, value: Term = None) -> None:
        """Add the key, or replace its value."""
        if key not in self.entries:
            self._sorted = None
        self.entries[key] = value

    def remove(self, key: Term) -> Term | None:
        """Remove the key and return its value, or None if it is not there."""
        self._sorted = None
        return self.entries.pop(key, None)

    def clear(self) -> None:
        """Remove every entry."""
        self._sorted = None
        self.entries.clear()

    def copy(self) -> Keyed:
        """Return a new container with the same entries."""
        return type(self)(self.entries.items())


class SetTerm(Keyed):
    """A set: the keys are its members."""

    __slots__ = ()
    kind = "set"

    def __str__(self) -> str:
        return "{" + ",".join(map(show, self)) + "}"


class MapTerm(Keyed):
    """A map from terms to terms."""

    __slots__ = ()
    kind = "map"

    def __str__(self) -> str:
        return "{" + ",".join([f"{show(key)}->{show(self.entries[key])}" for key in self]) + "}"


class QueueTerm(Symbolic, Container):
    """A queue whose items leave in the order in which they came."""

    __slots__ = ("items",)
    kind = "queue"

    def __init__(self, items: Iterable[Term] = ()) -> None:
        self.items: Term = deque(items)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Term]:
        return iter(tuple(self.items))

    def __str__(self) -> str:
        return "[" + ", ".join(map(show, self)) + "]"

    def add(self, item: Term) -> None:
        """Put the item in the queue."""
        self.items.append(item)

    def first(self) -> Term:
        """Return the item that would leave next."""
        return self.items[0]

    def pop(self) -> Term:
        """Remove and return the next item."""
        return self.items.popleft()

    def copy(self) -> QueueTerm:
        """Return a new queue with the same items."""
        return type(self)(self)


class PriorityQueueTerm(QueueTerm):
    """A queue whose least item, in the standard order, leaves first. Its items are a heap."""

    __slots__ = ()

    def __init__(self, items: Iterable[Term] = ()) -> None:
        self.items = list(map(_wrapped, items))
        heapq.heapify(self.items)

    def __iter__(self) -> Iterator[Term]:
        return iter(list(map(_unwrapped, self.items)))

    def add(self, item: Term) -> None:
        heapq.heappush(self.items, _wrapped(item))

    def first(self) -> Term:
        return _unwrapped(self.items[0])

    def pop(self) -> Term:
        return _unwrapped(heapq.heappop(self.items))


class _Ordered:
    """Wraps a term so that `<` is the standard order. The term's own `<` would refuse a string against a number."""

    __slots__ = ("key", "term")

    def __init__(self, term: Term) -> None:
        self.term = term
        self.key = order_key(term)

    def __lt__(self, other: Term) -> bool:
        return type(other) is _Ordered and self.key < other.key

    def __gt__(self, other: Term) -> bool:
        return type(other) is not _Ordered or self.key > other.key


def _wrapped(term: Term) -> Term:
    return _Ordered(term) if isinstance(term, Symbolic) else term


def _unwrapped(item: Term) -> Term:
    return item.term if type(item) is _Ordered else item
