"""The rules of the vacuum world: clean up, go home, and switch off."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from bdi.host.world import Move, Parameters, Percept, World
from bdi.worlds.vacuum.geometry import EAST, HEADINGS, NORTH, RIGHT_OF, ROW, SOUTH, WEST, Pose, Square
from bdi.worlds.vacuum.ideal import DIRT_REWARD, ideal_score
from bdi.worlds.vacuum.maps import checked_map, parse_map
from bdi.worlds.vacuum.plan_functions import has_furniture, nearest_unknown, openings, route
from bdi.worlds.vacuum.rooms import HOME, MAX_SIDE_LENGTH, Placement, Shape, draw_room

_STRANDED_PENALTY = 1000
_DRAWN = ("width", "height", "shape", "furniture", "dirt", "placement")
_CLEANERS = {EAST: "@>", SOUTH: "@v", WEST: "<@", NORTH: "@^"}


class VacuumParameters(Parameters):
    """The settings of the vacuum world."""

    width: int | None = Field(None, ge=1, le=MAX_SIDE_LENGTH, description="from 8 to 15, by the seed, if left out")
    height: int | None = Field(None, ge=1, le=MAX_SIDE_LENGTH, description="from 8 to 15, by the seed, if left out")
    shape: Shape = "rectangle"
    furniture: float = Field(0, ge=0, le=0.4, description="the chance that a square is blocked")
    dirt: float = Field(0.05, ge=0, le=1, description="the mean chance that a square is dirty")
    placement: Placement = Field("uniform", description="where the dirt lies")
    map: Annotated[str, AfterValidator(checked_map)] | None = Field(None, description="a map's file, or its text")
    most_actions: int = Field(1000, ge=1, le=10_000, description="after these the agent is switched off")

    @model_validator(mode="after")
    def _check_map_is_alone(self) -> Self:
        for name in _DRAWN if self.map else ():
            if getattr(self, name) != VacuumParameters.model_fields[name].default:
                raise ValueError(f"a map gives the whole room, so {name} can't be set beside it")
        return self


@dataclass(slots=True)
class _Cleaner:
    """The state of one agent's vacuum cleaner."""

    square: Square = HOME
    heading: int = EAST
    has_bumped: bool = False
    is_off: bool = False
    has_switched_off: bool = False
    actions: int = 0
    cleaned: int = 0
    pairs: set[tuple[Pose, str]] = field(default_factory=set)

    def squares_seen(self) -> set[Square]:
        """Return the squares that the cleaner has been on."""
        return {self.square, *(square for (square, _), _ in self.pairs)}


class Vacuum(World[VacuumParameters]):
    """The vacuum world, in which agents share the dirt and never collide.

    The percepts are `touch(B)`, `dirt(B)` and `home(B)`, where B is 0 or 1.
    """

    parameter_model = VacuumParameters
    actions = {"forward": 0, "left": 0, "right": 0, "suck": 0, "off": 0}

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        given = self.parameters
        self.room = parse_map(given.map) if given.map else draw_room(seed, *(getattr(given, name) for name in _DRAWN))
        self._dirt = set(self.room.dirt)
        self._cleaners: dict[str, _Cleaner] = {}
        self._now: float = 0

    def join(self, agent: str) -> None:
        self._cleaners[agent] = _Cleaner()

    def percepts(self, agent: str) -> list[Percept]:
        cleaner = self._cleaners[agent]
        return [
            ("touch", int(cleaner.has_bumped)),
            ("dirt", int(cleaner.square in self._dirt)),
            ("home", int(cleaner.square == HOME)),
        ]

    def act(self, agent: str, action: Move) -> bool:
        cleaner, name = self._cleaners[agent], action[0]
        if cleaner.is_off:
            return True
        cleaner.pairs.add(((cleaner.square, cleaner.heading), name))
        cleaner.actions += 1
        cleaner.has_bumped = False
        if name == "forward":
            square = cleaner.square + cleaner.heading
            cleaner.has_bumped = square not in self.room.floor
            if not cleaner.has_bumped:
                cleaner.square = square
        elif name in ("right", "left"):
            cleaner.heading = RIGHT_OF[cleaner.heading] * (1 if name == "right" else -1)
        elif name == "suck" and cleaner.square in self._dirt:
            self._dirt.remove(cleaner.square)
            cleaner.cleaned += 1
        cleaner.has_switched_off = name == "off"
        cleaner.is_off = cleaner.has_switched_off or cleaner.actions == self.parameters.most_actions
        return True

    def idle_time(self, agent: str) -> float:
        """Return the time left. An agent that stops acting is switched off then, so that it can't dodge the penalty."""
        return math.inf if self._cleaners[agent].is_off else self.parameters.most_actions + 1 - self._now

    def advance(self, now: float) -> None:
        self._now = now
        if now > self.parameters.most_actions:
            for cleaner in self._cleaners.values():
                cleaner.is_off = True

    def is_over(self) -> bool:
        return bool(self._cleaners) and all(cleaner.is_off for cleaner in self._cleaners.values())

    def is_over_for(self, agent: str) -> bool:
        return self._cleaners[agent].is_off

    def is_out_of_time(self, agent: str) -> bool:
        return self._cleaners[agent].is_off and not self._cleaners[agent].has_switched_off

    def score(self, agent: str) -> float:
        cleaner = self._cleaners[agent]
        return DIRT_REWARD * cleaner.cleaned - cleaner.actions - _STRANDED_PENALTY * self._is_stranded(cleaner)

    def measures(self, agent: str) -> dict[str, float]:
        """Return the score, the ideal score, and counts that include the states tried: squares with a heading."""
        cleaner, all_states = self._cleaners[agent], len(self.room.floor) * len(HEADINGS)
        return {
            "score": self.score(agent),
            "ideal": ideal_score(self.room, self.parameters.most_actions),
            "cleaned": cleaner.cleaned,
            "dirt": len(self.room.dirt),
            "actions": cleaner.actions,
            "stranded": int(self._is_stranded(cleaner)),
            "states": len({pose for pose, _ in cleaner.pairs}),
            "all_states": all_states,
            "pairs": len(cleaner.pairs),
            "all_pairs": all_states * len(self.actions),
        }

    def functions(self) -> Mapping[str, Callable[..., Any]]:
        return {function.__name__: function for function in (route, nearest_unknown, openings, has_furniture)}

    def picture(self) -> str:
        """Draw the room. Floor that an agent has been on is blank."""
        marks = dict.fromkeys(self.room.floor, " .")
        for cleaner in self._cleaners.values():
            marks |= dict.fromkeys(cleaner.squares_seen(), "  ")
        marks[HOME] = " H"
        marks |= dict.fromkeys(self._dirt, " *")
        marks |= {cleaner.square: _CLEANERS[cleaner.heading] for cleaner in self._cleaners.values()}
        ys = {round(square / ROW) for square in self.room.floor}
        xs = {square - ROW * round(square / ROW) for square in self.room.floor}
        columns, rows = range(min(xs) - 1, max(xs) + 2), range(min(ys) - 1, max(ys) + 2)
        return "\n".join("".join(marks.get(ROW * y + x, "##") for x in columns) for y in rows)

    def _is_stranded(self, cleaner: _Cleaner) -> bool:
        return cleaner.is_off and cleaner.square != HOME
