"""Steps a world with one action from each agent at a time, for the Gymnasium and PettingZoo adapters."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from gymnasium import spaces

from bdi.adapters.encodings import Encoding, bundled_encoding
from bdi.adapters.environments import action_in
from bdi.host.simulation import Request, Simulation, raise_errors
from bdi.host.world import World
from bdi.worlds.lookup import world_class


class Lockstep:
    """A world and its encoding, behind the operations that Gymnasium's and PettingZoo's environments share."""

    def __init__(
        self,
        world: str | type[World[Any]],
        parameters: Mapping[str, Any],
        encoding: Encoding | None,
        agents: Iterable[str],
    ) -> None:
        self._world_class = world_class(world) if isinstance(world, str) else world
        self._parameters = self._world_class.parameter_model(**parameters).model_dump()
        self._agents = list(agents)
        self.start(0)
        self.encoding = encoding or bundled_encoding(self.world)
        self.action_space: spaces.Space[Any] = spaces.Discrete(len(self.encoding.moves))

    def start(self, seed: int) -> None:
        """Begin an episode in a new world."""
        self.world = self._world_class(seed, **self._parameters)
        self._simulation = Simulation(self.world)
        for agent in self._agents:
            self._simulation.add(agent, lambda percepts: None)

    def observation(self, agent: str) -> Any:
        """Return the agent's percepts, encoded."""
        return self.encoding.observe(list(self.world.percepts(agent)))

    def step(self, actions: Mapping[str, Any]) -> dict[str, float]:
        """Do each agent's numbered action, run the world until all are done, and return each agent's reward."""
        world, bodies, reward = self.world, self._simulation.bodies, self.encoding.reward
        moves = {agent: self.encoding.moves[action_in(self.action_space, action)] for agent, action in actions.items()}
        if world.is_over():
            return dict.fromkeys(bodies, 0.0)
        before = {agent: world.score(agent) for agent in bodies}
        for agent, move in moves.items():
            bodies[agent].request(Request(move, raise_errors))
        while not world.is_over() and any(body.requests for body in bodies.values()):
            self._simulation.wait_until(math.inf)
        return {
            agent: float(reward(list(world.percepts(agent))) if reward else world.score(agent) - before[agent])
            for agent in bodies
        }

    def has_ended(self, agent: str) -> bool:
        """Return True if the episode is over for the agent, or its time has run out."""
        return self.world.is_over() or self.world.is_over_for(agent) or self.world.is_out_of_time(agent)

    def transition(self, agent: str, reward: float) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the result of a step for one agent: observation, reward, terminated, truncated and info."""
        has_ended, is_truncated = self.has_ended(agent), self.world.is_out_of_time(agent)
        info = self.world.measures(agent) if has_ended else {}
        return self.observation(agent), reward, has_ended and not is_truncated, is_truncated, info

    def render(self, mode: str | None) -> str | None:
        """Return the world's picture if the render mode is `ansi`."""
        return self.world.picture() if mode == "ansi" else None
