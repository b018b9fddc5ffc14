"""Kinny and Georgeff's Tileworld: holes come and go on a grid, and an agent scores by reaching them in time."""

from __future__ import annotations

import heapq
import math
from collections import deque
from collections.abc import Callable, Mapping
from functools import lru_cache
from random import Random
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from bdi.host.world import Move, Parameters, Percept, World
from bdi.worlds.grid import STEPS, Grid

_REDRAW_SEED_OFFSET = 10**6


def _in_order(limits: tuple[int, int]) -> tuple[int, int]:
    if limits[0] > limits[1]:
        raise ValueError("a range is [least, most]")
    return limits


Range = Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(_in_order)]


class TileworldParameters(Parameters):
    """The settings of the Tileworld."""

    gamma: float = Field(16, ge=0.01, le=1e6, description="ticks that a move takes: how fast the world changes")
    planning_time: float = Field(1, ge=0, le=1e6, description="what `think` takes, in moves")
    holes: int = Field(1000, ge=1, le=100_000, description="holes in a game")
    width: int = Field(20, ge=2, le=100)
    height: int = Field(20, ge=2, le=100)
    obstacles: int = Field(40, ge=0, description="how many cells are drawn to be blocked; the start never is")
    layout: int = Field(0, description="the seed that places the obstacles")
    gap: Range = Field((60, 240), description="ticks from one hole's birth to the next")
    life: Range = Field((240, 960), description="ticks that a hole lasts")
    score: Range = Field((1, 10), description="what a hole is worth")

    @model_validator(mode="after")
    def _check_obstacles(self) -> Self:
        if self.obstacles > (most := self.width * self.height - 2):
            raise ValueError(f"a grid of {self.width} by {self.height} has room for at most {most} obstacles")
        return self


class Hole(NamedTuple):
    """A hole, with the ticks at which it opens and closes."""

    number: int
    birth: int
    expiry: int
    score: int
    cell: int


class Tileworld(World[TileworldParameters]):
    """The Tileworld, in which an agent fills a hole by moving onto it.

    The percepts are `at(Cell)`, `hole(Number, Cell, Score)`, and `filled(Number)` after a move that filled one.
    """

    parameter_model = TileworldParameters
    actions = {"move": 1, "wait": 0, "think": 0}

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        given = self.parameters
        self._start = (given.height - 1) // 2 * given.width + given.width // 2
        self._grid = _grid(given.width, given.height, given.obstacles, given.layout, self._start)
        self._unborn = deque(self._draw_holes())
        self.total_score = sum(hole.score for hole in self._unborn)
        self._redraw = Random(seed + _REDRAW_SEED_OFFSET)
        self._open: dict[int, Hole] = {}
        """The holes that are open, by cell, oldest first."""
        self._expiries: list[tuple[int, Hole]] = []
        self._places: dict[str, int] = {}
        self._scores: dict[str, int] = {}
        self._just_filled: dict[str, int] = {}
        self._moves_made: dict[str, set[tuple[int, str]]] = {}
        self._now: float = 0

    def join(self, agent: str) -> None:
        self._places[agent], self._scores[agent], self._moves_made[agent] = self._start, 0, set()

    def percepts(self, agent: str) -> list[Percept]:
        view: list[Percept] = [("at", self._places[agent])]
        view += [("hole", hole.number, hole.cell, hole.score) for hole in self._open.values()]
        if agent in self._just_filled:
            view.append(("filled", self._just_filled[agent]))
        return view

    def duration(self, agent: str, action: Move) -> float:
        return self.parameters.gamma * (self.parameters.planning_time if action[0] == "think" else 1)

    def idle_time(self, agent: str) -> float:
        """Return the time of one `wait` or, on an empty board, of all the waits until the next hole opens."""
        gamma = self.parameters.gamma
        if self._open or not self._unborn:
            return gamma
        return gamma * max(1, math.ceil((self._unborn[0].birth - self._now) / gamma))

    def act(self, agent: str, action: Move) -> bool:
        self._just_filled.pop(agent, None)
        if action[0] != "move":
            return True
        if action[1] not in STEPS:
            raise ValueError(f"the directions are {', '.join(STEPS)}")
        cell = self._grid.exits[self._places[agent]].get(action[1])
        if cell is None:
            return False
        self._moves_made[agent].add((self._places[agent], action[1]))
        self._places[agent] = cell
        if hole := self._open.pop(cell, None):
            self._scores[agent] += hole.score
            self._just_filled[agent] = hole.number
        return True

    def advance(self, now: float) -> None:
        self._now = now
        while self._unborn and self._unborn[0].birth <= now:
            self._expire(self._unborn[0].birth)
            self._open_hole(self._unborn.popleft())
        self._expire(now)

    def is_over(self) -> bool:
        return not self._unborn and not self._open

    def score(self, agent: str) -> float:
        return self._scores[agent]

    def measures(self, agent: str) -> dict[str, float]:
        """Return the score, its share of all holes' worth, and how many cells (states) and moves (pairs) were tried."""
        moves = self._moves_made[agent]
        return {
            "score": self.score(agent),
            "effectiveness": self.score(agent) / self.total_score,
            "states": len({self._places[agent], *(cell for cell, _ in moves)}),
            "all_states": len(self._grid.free),
            "pairs": len(moves),
            "all_pairs": sum(map(len, self._grid.exits.values())),
        }

    def functions(self) -> Mapping[str, Callable[..., Any]]:
        grid = self._grid
        return {
            function.__name__: function for function in (grid.distance, grid.reachable, grid.direction, grid.manhattan)
        }

    def picture(self) -> str:
        width = self.parameters.width
        marks = dict.fromkeys(self._grid.free, " .")
        marks |= {cell: f"{min(hole.score, 99):2}" for cell, hole in self._open.items()}
        marks |= dict.fromkeys(self._places.values(), " @")
        rows = range(self.parameters.height)
        return "\n".join("".join(marks.get(width * y + x, "##") for x in range(width)) for y in rows)

    def _draw_holes(self) -> list[Hole]:
        given, random, birth, holes = self.parameters, Random(self.seed), 0, []
        for number in range(1, given.holes + 1):
            birth += random.randint(*given.gap)
            expiry = birth + random.randint(*given.life)
            holes.append(Hole(number, birth, expiry, random.randint(*given.score), random.choice(self._grid.free)))
        return holes

    def _open_hole(self, hole: Hole) -> None:
        """Open the hole, in another cell if its own is taken. If no cell is vacant, it is lost."""
        occupied = set(self._places.values())
        if len(self._open) + len(occupied) >= len(self._grid.free):
            return
        while hole.cell in self._open or hole.cell in occupied:
            hole = hole._replace(cell=self._redraw.choice(self._grid.free))
        self._open[hole.cell] = hole
        heapq.heappush(self._expiries, (hole.expiry, hole))

    def _expire(self, now: float) -> None:
        while self._expiries and self._expiries[0][0] <= now:
            _, hole = heapq.heappop(self._expiries)
            if self._open.get(hole.cell) is hole:
                del self._open[hole.cell]


@lru_cache(4)
def _grid(width: int, height: int, obstacles: int, layout: int, start: int) -> Grid:
    """Return the grid for a layout. It is cached, so that games on one layout share its shortest paths."""
    return Grid(width, height, frozenset(Random(layout).sample(range(width * height), obstacles)) - {start})
