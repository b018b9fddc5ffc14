"""Squares, headings, and the ways between them when a turn costs as much as a move.

A square is the number `100 * y + x`, with y growing southwards. A heading is what a move adds to the square.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TypeAlias

Square: TypeAlias = int
Pose: TypeAlias = tuple[Square, int]

ROW = 100
HEADINGS = EAST, SOUTH, WEST, NORTH = (1, ROW, -1, -ROW)
RIGHT_OF = {EAST: SOUTH, SOUTH: WEST, WEST: NORTH, NORTH: EAST}
ACTIONS = {"f": "forward", "r": "right", "l": "left"}


def coordinates(square: Square) -> tuple[int, int]:
    """Return the square's x and y. Neither may be negative."""
    return square % ROW, square // ROW


def connected(start: Square, floor: Container[Square]) -> frozenset[Square]:
    """Return the squares that can be reached from `start` over the floor, with `start` itself."""
    found, queue = {start}, [start]
    for square in queue:
        for heading in HEADINGS:
            if (other := square + heading) in floor and other not in found:
                found.add(other)
                queue.append(other)
    return frozenset(found)


def reachable_poses(start: Pose, floor: Container[Square]) -> Iterator[tuple[Pose, str]]:
    """Yield each pose that can be reached, nearest first, with the initials of the fewest actions to it."""
    ways, queue = {start: ""}, [start]
    for pose in queue:
        way = ways[pose]
        yield pose, way
        square, heading = pose
        if square + heading in floor and (moved := (square + heading, heading)) not in ways:
            ways[moved] = way + "f"
            queue.append(moved)
        right = RIGHT_OF[heading]
        for turned, initial in ((square, -right), "l"), ((square, right), "r"):
            if turned not in ways:
                ways[turned] = way + initial
                queue.append(turned)
