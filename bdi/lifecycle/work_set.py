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

    __slots__ = ("_mind", "mark")

    def __init__(self, mind: Believer) -> None:
        self._mind = mind
        self.mark = self._mark
        """For watches and timers, which must also wake the agent. It is bound once, so that they all share it."""

    def _mark(self, item: Item) -> None:
        self[item] = None
        self._mind.stir()

    def take(self, pace: TimeBudget | None = None) -> Iterator[Item]:
        """Empty it, including of what is added meanwhile."""
        while self:
            yield from self.portion(pace)

    def portion(self, pace: TimeBudget | None) -> list[Item]:
        """Take all that it has, or at a pace, the first few."""
        if pace is None or len(self) <= PORTION:
            items = [*self]
            self.clear()
            return items
        pace.spend(PORTION)
        items = [*islice(self, PORTION)]
        for item in items:
            del self[item]
        return items
