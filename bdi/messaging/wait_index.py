"""An index of the questions and delegations that are waiting for each agent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

_MIN_ENTRIES = 100


class WaitIndex:
    """Finds the waits for an agent that has gone.

    Entries are not removed when a wait ends. The index is rebuilt instead, each time that it doubles in size.
    """

    def __init__(self, open_waits: Callable[[], Iterable[tuple[str, str]]]) -> None:
        """`open_waits` yields the id of each open wait, with the name of each agent that it waits for."""
        self._open_waits = open_waits
        self._ids: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._room = _MIN_ENTRIES

    def add(self, identity: str, names: Iterable[str]) -> None:
        """Note that the question or delegation with this id is waiting for these agents."""
        for name in names:
            self._ids[name][identity] = None
            self._room -= 1
        if self._room < 0:
            self.rebuild()

    def pop(self, name: str) -> Iterable[str]:
        """Remove and return the ids of what waits for an agent. Some of them may have ended."""
        return self._ids.pop(name, ())

    def rebuild(self) -> None:
        """Index the open waits afresh."""
        self._ids.clear()
        for identity, name in self._open_waits():
            self._ids[name][identity] = None
        self._room = _MIN_ENTRIES + sum(map(len, self._ids.values()))
