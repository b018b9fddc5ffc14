"""What the Gymnasium and PettingZoo adapters share: a world that wraps an environment, and its spaces' values."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy
from gymnasium import spaces

from bdi.host.world import Parameters, Percept, World


class EnvironmentParameters(Parameters):
    """`env` is an environment, or text that says how to make one. `options` are the keywords for making it."""

    env: Any
    options: dict[str, Any] = {}


Given = TypeVar("Given", bound=EnvironmentParameters)


class EnvironmentWorld(World[Given]):
    """One episode of another library's environment, in which the only action is `act(Action)`."""

    actions = {"act": 1}

    def __exit__(self, *_: object) -> None:
        self._close()

    def _use(self, env: Any) -> None:
        """Wrap the environment. It is closed with the world, unless it was passed in and so is its owner's to close."""
        self.env = env
        self._close = weakref.finalize(self, env.close if isinstance(self.parameters.env, str) else lambda: None)


def observation_percepts(observation: Any, info: Mapping[str, Any]) -> list[Percept]:
    """Make `observation(Value)`, or for a dictionary `observation(Key, Value)`, and the same for an action mask."""
    mask = [("observation", "action_mask", _plain(info["action_mask"]))] if "action_mask" in info else []
    if isinstance(observation, Mapping):
        return [*(("observation", key, _plain(value)) for key, value in observation.items()), *mask]
    return [("observation", _plain(observation)), *mask]


def _plain(value: Any) -> Any:
    """Convert arrays and tuples to lists, and a dictionary to a list of `[Key, Value]`."""
    if isinstance(value, numpy.ndarray | numpy.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return [[key, _plain(item)] for key, item in value.items()]
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def action_in(space: spaces.Space[Any], value: Any) -> Any:
    """Convert a plain value to an action of the space. Raise ValueError if it is not in the space."""
    with suppress(TypeError, ValueError, LookupError, OverflowError):
        if space.contains(action := _typed(space, value)):
            return action
    raise ValueError(f"{value!r} is not in the action space {space}")


def _typed(space: spaces.Space[Any], value: Any) -> Any:
    if isinstance(space, spaces.Tuple):
        return tuple(_typed(*pair) for pair in zip(space.spaces, value, strict=True))
    if isinstance(space, spaces.Dict):
        return {key: _typed(space[key], item) for key, item in dict(value).items()}
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        return value
    array = numpy.asarray(value, dtype=space.dtype)
    if array.dtype.kind != "f" and not numpy.array_equal(array, value):
        raise ValueError("not whole numbers")
    return int(array) if isinstance(space, spaces.Discrete) else array
