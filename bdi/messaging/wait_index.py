"""An index of the questions and delegations that are waiting for each agent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

_MIN_ENTRIES = 100


class WaitIndex:
    """Finds the waits for an agent that has gone.

    It is built when the first agent goes. Entries are not removed when a wait ends. The index is dropped instead
    once it has doubled in size, and built again when it is next needed.
    """

    def __init__(self, open_waits: Callable[[], Iterable[tuple[str, str]]]) -> None:
        """`open_waits` yields the id of each open wait, with the name of each agent that it waits for."""
        self._open_waits = open_waits
        self._ids: defaultdict[str, dict[str, None]] | None = None
        self._room = 0

    def add(self, identity: str, names: Iterable[str]) -> None:
        """Note that the question or delegation with this id is waiting for these agents."""
        if self._ids is not None:
            for name in names:
                self._ids[name][identity] = None
                self._room -= 1
            if self._room < 0:
                self._ids = None

    def pop(self, name: str) -> Iterable[str]:
        """Remove and return the ids of what waits for an agent. Some of them may have ended."""
        if self._ids is None:
            self._ids = defaultdict(dict)
            for identity, awaited in self._open_waits():
                self._ids[awaited][identity] = None
            self._room = _MIN_ENTRIES + sum(map(len, self._ids.values()))
        return self._ids.pop(name, ())

    def rebuild(self) -> None:
        """Have the open waits indexed afresh."""
        self._ids = None
