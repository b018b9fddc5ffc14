"""Pure functions for plans, over the map that an agent has made itself. None of them sees the room.

`openings` and `has_furniture` assume a rectangular room with home in its corner.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import lru_cache

from bdi.terms.values import Structure
from bdi.worlds.vacuum.geometry import ACTIONS, HEADINGS, RIGHT_OF, ROW, Square, coordinates, reachable_poses

_LIKELY = 0.45
"""An unknown square is *open* if its chance of lying within the walls is at least this."""
_MAX_PATCH_SIZE = 6


def route(floor: Collection[int], start: int, heading: int, end: int, last_heading: int | None = None) -> list[str]:
    """Return the fewest actions that lead to a square over known floor. The square itself need not be known."""
    if start == end:
        return []
    for (square, facing), way in reachable_poses((start, heading), set(floor)):
        if square + facing == end and last_heading in (None, facing):
            return [ACTIONS[initial] for initial in way + "f"]
    raise ValueError(f"no known floor leads from {start} to {end}")


def nearest_unknown(floor: Collection[int], blocked: Collection[int], start: int, heading: int) -> list[int]:
    """Return a list of the one unknown square that takes the fewest actions to try, or an empty list."""
    known = {*floor, *blocked}
    for (square, facing), _ in reachable_poses((start, heading), set(floor)):
        if square + facing not in known:
            return [square + facing]
    return []


def openings(
    floor: Collection[Square],
    blocked: Collection[Square],
    start: Square,
    heading: int,
    walls: Sequence[float],
    slack: float,
) -> list[Structure]:
    """Return the unknown squares that take at most `slack` more actions to try than the nearest open one.

    `walls` is the least and the greatest length of a side, and the chance that a square is furniture. Each result is
    `opening(Square, Heading, Actions, Kind)`. Kind is `doubtful(Chance)` for a square that is not open, and otherwise
    `open(Patch, Lane, Sides, Furniture, Corners)`: the open squares connected with it (up to 6), those straight beyond
    it, how many of the two beside it are not open, how many of those are blocked, and how many of the two diagonally
    ahead are not open.
    """
    known, found, limit = _KnownMap(floor, blocked, *walls), [], math.inf
    for (square, facing), way in reachable_poses((start, heading), known.floor):
        if len(way) > limit:
            break
        if chance := known.chance(ahead := square + facing):
            if chance >= _LIKELY:
                limit = min(limit, len(way) + slack)
            kind = known.surroundings(ahead, facing) if chance >= _LIKELY else Structure("doubtful", (chance,))
            found.append(Structure("opening", (ahead, facing, len(way) + 1, kind)))
    return found


def has_furniture(floor: Collection[Square], blocked: Collection[Square], least_side: int) -> bool:
    """Return whether some blocked square can't be part of a wall."""
    width, height = (max(length, least_side) for length in _extent(floor))
    return any(x < width and y < height for x, y in map(coordinates, blocked))


def _extent(floor: Collection[Square]) -> tuple[int, int]:
    return max(square % ROW for square in floor) + 1, max(floor) // ROW + 1


class _KnownMap:
    """The squares that an agent has tried, and what they imply about where the walls are."""

    def __init__(
        self, floor: Collection[Square], blocked: Collection[Square], least: float, most: float, furniture: float
    ) -> None:
        self.floor, self._blocked = set(floor), set(blocked)
        width, height = _extent(floor)
        bumps = [coordinates(square) for square in blocked]
        sides = int(least), int(most), furniture
        self._columns = _chances_within(width, sum(x == width for x, _ in bumps), *sides)
        self._rows = _chances_within(height, sum(y == height for _, y in bumps), *sides)

    def chance(self, square: Square) -> float:
        """Return the chance that the square lies within the walls, or 0 if it has been tried."""
        if square < 0 or square in self.floor or square in self._blocked:
            return 0
        return self._columns[square % ROW] * self._rows[square // ROW]

    def is_open(self, square: Square) -> bool:
        """Return whether the square is untried, and likely enough to lie within the walls."""
        return self.chance(square) >= _LIKELY

    def surroundings(self, square: Square, heading: int) -> Structure:
        """Return the `open(...)` term, as `openings` describes it, for entering the square with this heading."""
        sides = square + RIGHT_OF[heading], square - RIGHT_OF[heading]
        lane = 0
        while self.is_open(square + (lane + 1) * heading):
            lane += 1
        closed = sum(not self.is_open(side) for side in sides)
        furniture = sum(side in self._blocked for side in sides)
        corners = sum(not self.is_open(side + heading) for side in sides)
        return Structure("open", (self._patch(square), lane, closed, furniture, corners))

    def _patch(self, start: Square) -> int:
        patch = [start]
        for square in patch:
            patch += [square + step for step in HEADINGS if self.is_open(square + step) and square + step not in patch]
            if len(patch) >= _MAX_PATCH_SIZE:
                return _MAX_PATCH_SIZE
        return len(patch)


@lru_cache(1024)
def _chances_within(seen: int, bumps: int, least: int, most: int, furniture: float) -> tuple[float, ...]:
    """Return, for each coordinate, the chance that the room reaches so far.

    All lengths were equally likely at first. One beyond the floor seen needs each bump at its edge to be furniture.
    """
    lengths = range(max(least, seen), min(max(most, seen), ROW - 1) + 1)
    odds = {length: 1 if length == seen or seen < least else furniture**bumps for length in lengths}
    return tuple(sum(each for length, each in odds.items() if length > at) / sum(odds.values()) for at in range(ROW))
