"""Encodes a world for reinforcement learning: actions as numbers, and percepts as arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from gymnasium import spaces

from bdi.host.world import Move, Percept, World
from bdi.worlds.field_visit import FieldVisit
from bdi.worlds.grid import STEPS
from bdi.worlds.tileworld import Tileworld
from bdi.worlds.vacuum import Vacuum

_DELAY_CLASSES = 3


class Encoding(NamedTuple):
    """The actions that a learner chooses from, and the functions that turn percepts into observations and rewards."""

    moves: Sequence[Move]
    """Action `n` is `moves[n]`."""
    observation_space: spaces.Space[Any]
    observe: Callable[[list[Percept]], Any]
    reward: Callable[[list[Percept]], float] | None = None
    """By default a step's reward is the change in the score."""


def bundled_encoding(world: World[Any]) -> Encoding:
    """Return the encoding of a bundled world. Raise ValueError for any other."""
    if isinstance(world, Tileworld):
        return _tileworld(world)
    if isinstance(world, Vacuum):
        return Encoding([(name,) for name in world.actions], spaces.MultiBinary(3), _bits)
    if isinstance(world, FieldVisit):
        return _field_visit(len(world.parameters.rates))
    raise ValueError(f"{type(world).__name__} is not a bundled world, so give its Encoding")


def _tileworld(world: Tileworld) -> Encoding:
    given = world.parameters
    shape = (2, given.height, given.width)

    def observe(percepts: list[Percept]) -> Any:
        planes = numpy.zeros((2, given.height * given.width), numpy.float32)
        for name, *values in percepts:
            if name == "at":
                planes[0, values[0]] = 1
            elif name == "hole":
                planes[1, values[1]] = values[2] / given.score[1]
        return planes.reshape(shape)

    return Encoding([*(("move", direction) for direction in STEPS), ("wait",)], spaces.Box(0, 1, shape), observe)


def _bits(percepts: list[Percept]) -> Any:
    return numpy.array([bit for _, bit in percepts], numpy.int8)


def _field_visit(subscribers: int) -> Encoding:
    return Encoding(
        [("idle",), *(("visit", number + 1) for number in range(subscribers))],
        spaces.MultiDiscrete([_DELAY_CLASSES] * subscribers),
        lambda percepts: numpy.array([percept[2] for percept in percepts if percept[0] == "delay"], numpy.int64),
        lambda percepts: next(percept[1] for percept in percepts if percept[0] == "reward"),
    )
