"""What a module has to look at again. While its agendas are empty, a module does nothing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from bdi.core.believer import Believer
from bdi.lifecycle.time_budget import PORTION, TimeBudget

Item = TypeVar("Item")


class WorkSet(dict[Item, None]):
    """A set that keeps its order, so that a run can be repeated."""

    __slots__ = ("_core", "mark")

    def __init__(self, core: Believer) -> None:
        self._core = core
        self.mark = self._mark
        """For watches and timers, which must also wake the agent. It is bound once, so that they all share it."""

    def _mark(self, item: Item) -> None:
        self[item] = None
        self._core.mark_dirty()

    def take(self, budget: TimeBudget | None = None) -> Iterator[Item]:
        """Empty it, including of what is added meanwhile."""
        while self:
            yield from self.portion(budget)

    def portion(self, budget: TimeBudget | None) -> list[Item]:
        """Take all that it has, or at a pace, the first few."""
        if budget is None or len(self) <= PORTION:
            items = [*self]
            self.clear()
            return items
        budget.spend(PORTION)
        items = [*islice(self, PORTION)]
        for item in items:
            del self[item]
        return items
