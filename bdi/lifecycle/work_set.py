"""`WorkSet`, the items that a lifecycle module must check again. While it is empty, the module does nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, Self, TypeVar

from bdi.core.agent_core import AgentCore
from bdi.lifecycle.time_budget import PORTION, TimeBudget

Item = TypeVar("Item")
BY_AGE = attrgetter("id")


class WorkSet(dict[Item, None]):
    """A set of things to look at again. They are taken in the order of `key`, or else as they were added.

    A set that watches add to needs a key, because a restore doesn't keep the order in which watches are told.
    """

    __slots__ = ("_key", "_core", "mark")

    def __new__(cls, core: AgentCore, key: Callable[[Item], Any] | None = None) -> WorkSet[Item]:
        """Make a set that reports its items if an observer wants to know of them, and otherwise a plain one."""
        return dict.__new__(cls if core.observers.part_changed is None else _ReportingWorkSet)

    def __init__(self, core: AgentCore, key: Callable[[Item], Any] | None = None) -> None:
        self._core = core
        self._key = key
        self.mark = self._mark
        """For watches and timers, which must also wake the agent. It is bound once, so that they all share it."""

    def _mark(self, item: Item) -> None:
        self[item] = None
        self._core.mark_dirty()

    def take(self, budget: TimeBudget | None = None) -> Iterator[Item]:
        """Remove and yield every item, including those that are added meanwhile."""
        while self:
            yield from self.portion(budget)

    def portion(self, budget: TimeBudget | None) -> list[Item]:
        """Remove and return all the items or, under a budget, the first few."""
        if budget is None or len(self) <= PORTION:
            items = [*self]
            self.clear()
        else:
            budget.spend(PORTION)
            items = [*islice(self, PORTION)]
            for item in items:
                del self[item]
        if len(items) > 1 and self._key is not None:
            items.sort(key=self._key)
        return items


class _ReportingWorkSet(WorkSet[Item]):
    """Reports each item that comes or goes. The modules change little else, so this finds most of their changes."""

    __slots__ = ()

    def _report(self, item: Item) -> None:
        getattr(item, "core", self._core).note_change(item)  # agents that share resources share some sets

    def __setitem__(self, item: Item, value: None) -> None:
        self._report(item)
        dict.__setitem__(self, item, None)

    def setdefault(self, item: Item, value: None = None, /) -> None:
        """Add the item."""
        self[item] = None

    def __ior__(self, items: Iterable[Item]) -> Self:  # type: ignore[override, misc]
        for item in items:
            self[item] = None
        return self

    def __delitem__(self, item: Item) -> None:
        self.pop(item)

    def pop(self, item: Item, *default: Any) -> Any:
        """Remove the item."""
        if item in self:
            self._report(item)
        return dict.pop(self, item, *default)

    def popitem(self) -> tuple[Item, None]:
        """Remove the newest item."""
        item = next(reversed(self))
        return item, self.pop(item)

    def clear(self) -> None:
        """Remove all the items."""
        for item in self:
            self._report(item)
        dict.clear(self)
