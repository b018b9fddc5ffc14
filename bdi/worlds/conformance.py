"""Checks that a world keeps the contract of `bdi.World`, by playing it."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from itertools import zip_longest
from numbers import Real
from random import Random
from typing import Any

from bdi.host.simulation import Request, Simulation, raise_errors
from bdi.host.world import Move, Percept, World
from bdi.worlds.lookup import undefined_members


class ContractError(AssertionError):
    """A world does not keep the contract."""


def check_world(
    kind: type[World[Any]],
    moves: Sequence[Move],
    parameters: Mapping[str, Any] | None = None,
    *,
    agents: int = 1,
    seeds: Iterable[int] = range(3),
    steps: int = 200,
) -> None:
    """Have the agents pick among the moves at random, and raise `ContractError` at the first fault."""
    _check_moves(kind, moves)
    given = dict(parameters or {})
    try:
        unpickled = pickle.loads(pickle.dumps(kind.parameter_model(**given).model_dump()))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise ContractError(f"the parameters must survive pickling, to reach a worker: {error}") from error
    for seed in seeds:
        first = _Game(kind(seed, **given), seed, agents).play(moves, steps)
        again = _Game(kind(seed, **unpickled), seed, agents).play(moves, steps)
        _require_same(
            first, again, f"two games with seed {seed} differ; draw only from Random(seed), and share no state"
        )
        watched = _Game(kind(seed, **given), seed, agents, is_watched=True).play(moves, steps)
        _require_same(first, watched, "percepts, score, measures, picture and is_over must not change the world")


def _check_moves(kind: type[World[Any]], moves: Sequence[Move]) -> None:
    if missing := undefined_members(kind) or ([] if kind.actions else ["actions"]):
        raise ContractError(f"{kind.__name__} must define {', '.join(missing)}")
    actions = kind.actions
    if not isinstance(actions, Mapping) or not all(_is_name(name) and type(n) is int for name, n in actions.items()):
        raise ContractError("actions must map names that a plan can write, such as pick_up, to numbers of arguments")
    if (tried := {(move[0], len(move) - 1) for move in moves}) != set(actions.items()):
        names = ", ".join(f"{name}/{count}" for name, count in sorted(tried ^ set(actions.items())))
        raise ContractError(f"the moves must cover the world's actions and no others, but they differ in {names}")


class _Game:
    """One game of random moves, which logs all that the agents perceive.

    If it `is_watched`, the world's read-only methods are called and checked before each step.
    """

    def __init__(self, world: World[Any], seed: int, agents: int, *, is_watched: bool = False) -> None:
        _require(hasattr(world, "parameters"), "__init__ must call super().__init__(seed, **parameters)")
        self._world, self._seed, self._is_watched = world, seed, is_watched
        self._simulation = Simulation(world)
        self._log: list[Any] = []
        self._measures: set[str] | None = None
        for number in range(agents):
            self._simulation.add(f"agent{number}", self._perceive)

    def play(self, moves: Sequence[Move], steps: int) -> list[Any]:
        """Play up to `steps` steps and return the log. Raise `ContractError` for any fault of the world's."""
        try:
            self._play(moves, steps)
        except Exception as error:
            cause = error if isinstance(error, ContractError) else f"the world raised {error!r}"
            raise ContractError(f"with seed {self._seed}, at time {self._simulation.now():g}: {cause}") from error
        return self._log

    def _play(self, moves: Sequence[Move], steps: int) -> None:
        world, simulation, random = self._world, self._simulation, Random(self._seed)
        for name in simulation.bodies:
            self._perceive(world.percepts(name))
        for _ in range(steps):
            if self._is_watched:
                self._check_queries()
            if world.is_over():
                break
            for body in simulation.bodies.values():
                if not body.requests:
                    body.request(Request(random.choice(moves), self._note_outcome))
            simulation.wait_until(math.inf)
        self._check_queries()
        self._log += [world.is_over(), *(world.measures(name) for name in simulation.bodies)]
        if not world.is_over():
            self._check_idling()

    def _note_outcome(self, outcome: bool | Exception) -> None:
        raise_errors(outcome)
        self._log.append(outcome)

    def _perceive(self, percepts: Iterable[Percept]) -> None:
        self._log.append((self._simulation.now(), _checked(percepts)))

    def _check_queries(self) -> None:
        world = self._world
        _require(isinstance(world.picture(), str), "picture must give text")
        _require(world.is_over() is not None, "is_over must give True or False")
        for name, function in world.functions().items():
            _require(_is_name(name) and callable(function), f"functions must map names to callables, unlike {name!r}")
        for agent in self._simulation.bodies:
            views = [_checked(world.percepts(agent)) for _ in range(2)]
            _require(views[0] == views[1], "percepts must give the same each time; draw any noise in act or advance")
            measures = world.measures(agent)
            for name, value in [("score", world.score(agent)), *measures.items()]:
                _require(isinstance(value, Real) and math.isfinite(value), f"{name} must be a number, not {value!r}")
            _require(self._measures in (None, set(measures)), "measures must always have the same keys")
            self._measures = set(measures)

    def _check_idling(self) -> None:
        world, agents = self._world, list(self._simulation.bodies)
        times = [world.idle_time(agent) for agent in agents]
        _require(all(time > 0 for time in times), "idle_time must be above 0")
        if min(times) == math.inf:
            before = [_checked(world.percepts(agent)) for agent in agents]
            world.advance(self._simulation.now() + 1000)
            after = [_checked(world.percepts(agent)) for agent in agents]
            _require(after == before, "the world changes of itself, so it must define idle_time")


def _checked(percepts: Iterable[Percept]) -> list[Percept]:
    view = list(percepts)
    for percept in view:
        is_percept = isinstance(percept, tuple) and len(percept) > 0 and _is_name(percept[0])
        _require(is_percept, f"a percept is a tuple such as ('at', 3), not {percept!r}")
        _require(not any(isinstance(value, World) for value in percept), "a percept must not give the world away")
    return deepcopy(view)


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and name[0].islower()


def _require_same(first: list[Any], second: list[Any], cause: str) -> None:
    for ours, theirs in zip_longest(first, second):
        if ours != theirs:
            raise ContractError(f"{cause}: {ours!r:.200} became {theirs!r:.200}")


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ContractError(cause)
