"""What a module has to look at again. While its agendas are empty, a module does nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from bdi.execution.believer import Believer

Item = TypeVar("Item")


class Agenda(dict[Item, None]):
    """A set that keeps its order, so that a run can be repeated."""

    __slots__ = ("_mind", "mark")

    def __init__(self, mind: Believer) -> None:
        self._mind = mind
        self.mark = self._mark
        """For watches and timers, which must also wake the agent. It is bound once, so that they all share it."""

    def _mark(self, item: Item) -> None:
        self[item] = None
        self._mind.stir()

    def take(self) -> Iterator[Item]:
        """Empty it, including of what is added meanwhile."""
        while self:
            items = list(self)
            self.clear()
            yield from items
