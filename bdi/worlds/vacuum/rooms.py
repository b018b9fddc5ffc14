"""Generates rooms from a seed: their size, shape, furniture and dirt."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from bdi.worlds.vacuum.geometry import ROW, Square, connected, coordinates

Shape: TypeAlias = Literal["rectangle", "l", "irregular", "corridor"]
Placement: TypeAlias = Literal["uniform", "clustered", "path", "numbered"]

MAX_SIDE_LENGTH = 40
_SIDES = (8, 15)
HOME = 0
_MAX_DRAWS = 200
_SQUARES_A_CLUSTER = 60
_CLUSTER_RADIUS = 1.5


class Room(NamedTuple):
    """A room's floor and its dirty squares, which are numbered from home."""

    floor: frozenset[Square]
    dirt: frozenset[Square]


def draw_room(
    seed: int, width: int | None, height: int | None, shape: Shape, furniture: float, dirt: float, placement: Placement
) -> Room:
    """Generate the room for a seed.

    Each part takes its random numbers whatever the parameters are, so that changing one leaves the others alone.
    """
    random = Random(seed)
    drawn_width, drawn_height = random.randint(*_SIDES), random.randint(*_SIDES)
    width, height = width or drawn_width, height or drawn_height
    squares = [ROW * y + x for y in range(height) for x in range(width)]
    draws = {square: random.random() for square in squares}
    is_inside = _outline(shape, width, height, Random(f"shape {seed}"))
    outline = connected(HOME, {square for square in squares if is_inside(*coordinates(square))})
    floor = _furnish(squares, outline, furniture, random)
    squares = [square for square in squares if square in floor]
    if placement == "numbered":
        return Room(floor, _numbered_layout(squares, seed))
    weights = _weights(placement, squares, Random(f"dirt {seed}"))
    chances = _chances(weights, dirt)
    return Room(floor, frozenset(square for square in squares if draws[square] < chances[square]))


def _outline(shape: Shape, width: int, height: int, random: Random) -> Callable[[int, int], bool]:
    if shape == "l":
        return lambda x, y: x < width / 2 or y >= height // 2
    if shape == "irregular":
        row_ends = [width - random.randint(0, width // 3) for _ in range(height)]
        column_ends = [height - random.randint(0, height // 3) for _ in range(width)]
        return lambda x, y: x < row_ends[y] and y < column_ends[x]
    if shape == "corridor":
        corridor_row, length = random.randrange(height), width // 4
        start = (width - length + 1) // 2
        return lambda x, y: y == corridor_row or not start <= x < start + length
    return lambda x, y: True


def _furnish(squares: list[Square], outline: frozenset[Square], furniture: float, random: Random) -> frozenset[Square]:
    """Place furniture, and return the floor that can be reached. Retry until that is half of the room, if it can."""
    largest = frozenset([HOME])
    for _ in range(_MAX_DRAWS):
        free = {square for square in squares if random.random() >= furniture}
        largest = max(largest, connected(HOME, free & outline), key=len)
        if 2 * len(largest) >= len(outline):
            break
    return largest


def _weights(placement: Placement, squares: list[Square], random: Random) -> dict[Square, float]:
    """Weigh each square by its nearness to a source of dirt: a few spots, or the line to the farthest square."""
    if placement == "uniform":
        return dict.fromkeys(squares, 1)
    sources: list[tuple[float, float]]
    if placement == "clustered":
        sources = [*map(coordinates, random.sample(squares, math.ceil(len(squares) / _SQUARES_A_CLUSTER)))]
    else:
        x, y = max(map(coordinates, squares), key=sum)
        sources = [(x * step / (x + y or 1), y * step / (x + y or 1)) for step in range(x + y + 1)]
    nearest = {square: min(math.dist(coordinates(square), source) for source in sources) for square in squares}
    return {square: math.exp(-((distance / _CLUSTER_RADIUS) ** 2)) for square, distance in nearest.items()}


def _chances(weights: dict[Square, float], mean: float) -> dict[Square, float]:
    """Return chances in proportion to the weights, with this mean. Any excess over 1 goes to lighter squares."""
    chances, dirt_left = {}, mean * len(weights)
    heaviest_first = sorted(weights, key=weights.__getitem__, reverse=True)
    weights_left = [*accumulate(weights[square] for square in reversed(heaviest_first))]
    for square in heaviest_first:
        weight_left = weights_left.pop()
        chances[square] = min(1, dirt_left * weights[square] / weight_left) if weight_left else mean
        dirt_left -= chances[square]
    return chances


def _numbered_layout(squares: list[Square], number: int) -> frozenset[Square]:
    """Return the dirt with this number among all layouts: 0 is clean, the next have one piece, and so on."""
    number, pieces = number % 2 ** len(squares), 0
    while number >= (layouts := math.comb(len(squares), pieces)):
        number, pieces = number - layouts, pieces + 1
    dirt: set[Square] = set()
    for passed, square in enumerate(squares, 1):
        if len(dirt) == pieces:
            break
        if number < (with_it := math.comb(len(squares) - passed, pieces - len(dirt) - 1)):
            dirt.add(square)
        else:
            number -= with_it
    return frozenset(dirt)
