"""The geometry of a 4-connected grid with obstacles. A cell is `width * y + x`, and north is up."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

import networkx

STEPS = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}
"""Each direction's change of x and y, in the order of preference among paths of the same length."""
_MAX_DISTANCES_KEPT = 1_000_000


class Grid:
    """A grid's free cells, and the shortest paths between them, which are cached."""

    def __init__(self, width: int, height: int, obstacles: frozenset[int]) -> None:
        self.width = width
        self.free = [cell for cell in range(width * height) if cell not in obstacles]
        self.exits: dict[int, dict[str, int]] = {cell: {} for cell in self.free}
        """For each free cell, where each open direction leads."""
        for cell, exits in self.exits.items():
            for direction, (east, south) in STEPS.items():
                if 0 <= cell % width + east < width and (neighbour := cell + south * width + east) in self.exits:
                    exits[direction] = neighbour
        neighbours: dict[int, Iterable[int]] = {cell: list(exits.values()) for cell, exits in self.exits.items()}
        self._graph: networkx.Graph[int] = networkx.Graph(neighbours)
        self._distances_to = lru_cache(_MAX_DISTANCES_KEPT // (width * height))(self._search)

    def distance(self, start: int, end: int) -> float:
        """Return the number of moves in a shortest path, or infinity if there is no path."""
        return self._distances_to(end).get(start, math.inf)

    def reachable(self, start: int, end: int) -> bool:
        """Return whether there is a path between the cells."""
        return start in self._distances_to(end)

    def direction(self, start: int, end: int) -> str:
        """Return the first move of a shortest path. Raise `ValueError` if there is none."""
        distances = self._distances_to(end)
        if start == end or start not in distances:
            raise ValueError(f"no move leads from {start} towards {end}")
        return next(direction for direction, cell in self.exits[start].items() if distances[cell] < distances[start])

    def manhattan(self, start: int, end: int) -> int:
        """Return the number of moves between the cells if there were no obstacles."""
        return abs(start % self.width - end % self.width) + abs(start // self.width - end // self.width)

    def _search(self, end: int) -> Mapping[int, int]:
        if end not in self.exits:
            raise ValueError(f"{end!r} is not a free cell")
        return networkx.single_source_shortest_path_length(self._graph, end)
