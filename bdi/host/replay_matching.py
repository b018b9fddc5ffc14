"""Comparing the moves of goals in a replay of a recording from an earlier release.

A release may notice a condition a round sooner or later than another, and still do the same. So each goal's moves are
compared in their own order, and not at their exact place among the other records.
"""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

Record = dict[str, Any]
_ROUNDS_OF_SLACK = 2


class Mismatch(NamedTuple):
    """A move that only one of the runs made, or two that differ. `line` is the recorded move's."""

    line: int | None
    recorded: Record | None
    replayed: Record | None


class RecordedMoves:
    """Pairs each recorded move with the replay's, whichever of the two comes first."""

    def __init__(self) -> None:
        self._unpaired: dict[tuple[str, str], deque[tuple[int, Mismatch]]] = {}
        self._round = 0

    def add(self, move: Record, line: int | None = None) -> Mismatch | None:
        """Take a recorded move with its line, or a replayed one with none. Return the pair, if the two differ."""
        key = move["agent"], move["goal"]
        waiting = self._unpaired.setdefault(key, deque())
        if not waiting or (waiting[0][1].line is None) == (line is None):
            waiting.append((self._round, Mismatch(None, None, move) if line is None else Mismatch(line, move, None)))
            return None
        _, other = waiting.popleft()
        if not waiting:
            del self._unpaired[key]
        if _essence(move) == _essence(other.recorded or other.replayed or {}):
            return None
        return other._replace(replayed=move) if line is None else other._replace(line=line, recorded=move)

    def end_round(self, *, is_last: bool = False) -> Mismatch | None:
        """Return the oldest move that has waited too long for its pair, if there is one."""
        self._round += 1
        since, move = min((each[0] for each in self._unpaired.values()), key=lambda each: each[0], default=(0, None))
        return move if is_last or self._round - since > _ROUNDS_OF_SLACK else None


def _essence(move: Record) -> tuple[Any, ...]:
    return move["kind"], move.get("from"), move.get("to"), move["reason"].get("kind")
