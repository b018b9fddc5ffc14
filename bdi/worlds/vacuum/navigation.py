"""Pure functions for plans, over the map that an agent has made itself. None of them sees the room."""

from __future__ import annotations

from collections.abc import Collection

from bdi.worlds.vacuum.geometry import ACTIONS, reachable_poses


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
