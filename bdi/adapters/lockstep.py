"""A world that is driven from outside, one action of each agent at a time, as learning libraries expect."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from gymnasium import spaces

from bdi.adapters.encodings import Encoding, bundled_encoding
from bdi.adapters.spaces import action_in
from bdi.host.simulation import Request, Simulation, raise_errors
from bdi.host.world import World
from bdi.worlds.lookup import world_class


class Lockstep:
    def __init__(
        self,
        world: str | type[World[Any]],
        parameters: Mapping[str, Any],
        encoding: Encoding | None,
        agents: Iterable[str],
    ) -> None:
        self._kind = world_class(world) if isinstance(world, str) else world
        self._parameters = self._kind.parameter_model(**parameters).model_dump()
        self._agents = list(agents)
        self.start(0)
        self.encoding = encoding or bundled_encoding(self.world)
        self.action_space: spaces.Space[Any] = spaces.Discrete(len(self.encoding.moves))

    def start(self, seed: int) -> None:
        self.world = self._kind(seed, **self._parameters)
        self._simulation = Simulation(self.world)
        for agent in self._agents:
            self._simulation.add(agent, lambda percepts: None)

    def observation(self, agent: str) -> Any:
        return self.encoding.observe(list(self.world.percepts(agent)))

    def step(self, actions: Mapping[str, Any]) -> dict[str, float]:
        """Go on until every action is done, and give each agent's reward."""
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
        return self.world.is_over() or self.world.is_over_for(agent) or self.truncated(agent)

    def terminated(self, agent: str) -> bool:
        return self.has_ended(agent) and not self.truncated(agent)

    def truncated(self, agent: str) -> bool:
        return self.world.is_out_of_time(agent)

    def info(self, agent: str) -> dict[str, Any]:
        return self.world.measures(agent) if self.has_ended(agent) else {}
