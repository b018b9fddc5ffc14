"""A world as a Gymnasium environment, and a Gymnasium environment as a world.

Importing this module registers bdi/Tileworld-v0, bdi/Vacuum-v0 and bdi/FieldVisit-v0.
"""

from __future__ import annotations

from typing import Any

import gymnasium
from pydantic import field_validator

from bdi.adapters.encodings import Encoding
from bdi.adapters.environments import EnvironmentParameters, EnvironmentWorld, action_in, observation_percepts
from bdi.adapters.lockstep import Lockstep
from bdi.host.world import Move, Percept, World
from bdi.model.errors import did_you_mean
from bdi.worlds import BUNDLED

__all__ = ["Encoding", "GymnasiumWorld", "WorldEnv"]

_AGENT = "agent"


class WorldEnv(gymnasium.Env[Any, Any]):
    """A world with one agent in it, as a Gymnasium environment."""

    metadata = {"render_modes": ["ansi"], "render_fps": 12}

    def __init__(
        self,
        world: str | type[World[Any]],
        encoding: Encoding | None = None,
        render_mode: str | None = None,
        **parameters: Any,
    ) -> None:
        self._game = Lockstep(world, parameters, encoding, [_AGENT])
        self.action_space, self.observation_space = self._game.action_space, self._game.encoding.observation_space
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start a new world with this seed, and return the first observation and an empty info."""
        super().reset(seed=seed)
        self._game.start(int(self.np_random.integers(2**31)) if seed is None else seed)
        return self._game.observation(_AGENT), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Do the action, and return the observation, reward, terminated, truncated and info."""
        return self._game.transition(_AGENT, self._game.step({_AGENT: action})[_AGENT])

    def render(self) -> Any:
        """Return the world's picture if the render mode is `ansi`."""
        return self._game.render(self.render_mode)


class GymnasiumParameters(EnvironmentParameters):
    """`env` is a registered id or an environment, and `options` are for `gymnasium.make`."""

    @field_validator("env")
    @classmethod
    def _exists(cls, env: Any) -> Any:
        if not isinstance(env, str | gymnasium.Env):
            raise ValueError("give an id such as CartPole-v1, or a gymnasium.Env")
        if isinstance(env, str) and ":" not in env:  # With a colon, `make` first imports a module that registers it.
            names = {*gymnasium.registry, *(spec.name for spec in gymnasium.registry.values())}
            if env not in names:
                raise ValueError(f"Gymnasium has no environment {env}{did_you_mean(env, gymnasium.registry)}")
        return env


class GymnasiumWorld(EnvironmentWorld[GymnasiumParameters]):
    """One episode of a Gymnasium environment, as a world for one agent.

    The percepts are `observation(...)`, `reward(Last)` and `turn(Number)`. The action is `act(Action)`.
    """

    parameter_model = GymnasiumParameters

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        given = self.parameters
        self._use(gymnasium.make(given.env, **given.options) if isinstance(given.env, str) else given.env)
        self._view = observation_percepts(*self.env.reset(seed=seed))
        self._last_picture = ""
        self._reward = self._return = 0.0
        self._steps = 0
        self._is_over = self._has_agent = False

    def join(self, agent: str) -> None:
        if self._has_agent:
            raise ValueError("a Gymnasium environment takes one agent")
        self._has_agent = True

    def percepts(self, agent: str) -> list[Percept]:
        return [*self._view, ("reward", self._reward), ("turn", self._steps + 1)]

    def act(self, agent: str, action: Move) -> bool:
        if self._is_over:
            return False
        observation, reward, terminated, truncated, info = self.env.step(action_in(self.env.action_space, action[1]))
        self._view, self._reward = observation_percepts(observation, info), float(reward)
        self._return += self._reward
        self._steps += 1
        if terminated or truncated:
            self._last_picture, self._is_over = self.picture(), True
            self._close()
        return True

    def is_over(self) -> bool:
        return self._is_over

    def score(self, agent: str) -> float:
        return self._return

    def measures(self, agent: str) -> dict[str, float]:
        return {"score": self._return, "steps": self._steps}

    def picture(self) -> str:
        if self._is_over:
            return self._last_picture
        return str(self.env.render()) if self.env.render_mode == "ansi" else ""


for _name in BUNDLED:
    gymnasium.register(f"bdi/{_name.title().replace('-', '')}-v0", f"{__name__}:WorldEnv", kwargs={"world": _name})
