"""PettingZoo, both ways: any of its environments as a world, and a world as a parallel environment."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from random import Random
from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec
from pydantic import field_validator

from bdi.adapters.encodings import Encoding
from bdi.adapters.lockstep import Lockstep
from bdi.adapters.spaces import action_in, observation_percepts, plain
from bdi.runtime.world import Move, Parameters, Percept, World
from bdi.worlds.finding import imported


class PettingZooParameters(Parameters):
    env: Any
    """An environment, or `package.module:function` for a function that makes one."""
    options: dict[str, Any] = {}
    """For that function."""

    @field_validator("env")
    @classmethod
    def _exists(cls, env: Any) -> Any:
        if not isinstance(env, str | AECEnv | ParallelEnv):
            raise ValueError("give package.module:function, or a PettingZoo environment")
        return env


class PettingZooWorld(World[PettingZooParameters]):
    """One episode, in turns. A parallel environment steps when every player has had its turn.

    Percepts: `player(Name)`, `observation(...)`, `reward(Last)`, and only in its turn `turn(Number)`.
    The action is `act(Action)`, which fails out of turn. Players that no agent has taken act at random.
    """

    parameter_model = PettingZooParameters
    actions = {"act": 1}

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        given = self.parameters
        env = imported(given.env, "environment")(**given.options) if isinstance(given.env, str) else given.env
        self.env = parallel_to_aec(env) if isinstance(env, ParallelEnv) else env
        self.env.reset(seed=seed)
        self._random = Random(seed)
        self._players: dict[str, Any] = {}
        self._views: dict[Any, list[Percept]] = {}
        self._returns: dict[Any, float] = {}
        self._turn = 0

    def join(self, agent: str) -> None:
        """An agent plays the player of its own name, or else the first that is free."""
        every = getattr(self.env, "possible_agents", self.env.agents)
        free = [player for player in every if player not in self._players.values()]
        if not free or self._turn:
            raise ValueError(f"no player is left for {agent}: " + ("the game has begun" if free else "all are taken"))
        self._players[agent] = agent if agent in free else free[0]

    def percepts(self, agent: str) -> list[Percept]:
        turn = [("turn", self._turn)] if self._has_turn(agent) else []
        player = self._players[agent]
        return [("player", player), *self._views.get(player, ()), *turn]

    def act(self, agent: str, action: Move) -> bool:
        if not self._has_turn(agent):
            return False
        self.env.step(action_in(self.env.action_space(self._players[agent]), action[1]))
        self._go_to_next_turn()
        return True

    def is_over(self) -> bool:
        return not self.env.agents

    def score(self, agent: str) -> float:
        return self._returns.get(self._players[agent], 0)

    def _has_turn(self, agent: str) -> bool:
        if not self._turn:  # Not sooner, since agents may still be joining.
            self._go_to_next_turn()
        return not self.is_over() and self.env.agent_selection == self._players[agent]

    def _go_to_next_turn(self) -> None:
        env = self.env
        self._turn += 1
        while env.agents:
            player = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            self._returns[player] = self._returns.get(player, 0) + float(reward)
            self._views[player] = [*observation_percepts(observation), ("reward", float(reward))]
            if "action_mask" in info:
                self._views[player].append(("observation", "action_mask", plain(info["action_mask"])))
            if terminated or truncated:
                env.step(None)
            elif player in self._players.values():
                return
            else:
                mask = observation.get("action_mask") if isinstance(observation, Mapping) else None
                space = env.action_space(player)
                space.seed(self._random.getrandbits(32))
                env.step(space.sample(info.get("action_mask", mask)))


class WorldParallelEnv(ParallelEnv):  # type: ignore[misc]
    """A world with several agents in it. The seed given to `reset` is the world's."""

    metadata = {"name": "bdi", "render_modes": ["ansi"]}

    def __init__(
        self,
        world: str | type[World[Any]],
        agents: int = 2,
        encoding: Encoding | None = None,
        render_mode: str | None = None,
        **parameters: Any,
    ) -> None:
        self.possible_agents = [f"agent_{number}" for number in range(agents)]
        self.agents: list[str] = []
        self.render_mode = render_mode
        self._game = game = Lockstep(world, parameters, encoding, self.possible_agents)
        self._spaces = {
            agent: deepcopy((game.encoding.observation_space, game.action_space)) for agent in self.possible_agents
        }
        self._seeds = Random()

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        if seed is not None:
            self._seeds.seed(seed)
        self._game.start(self._seeds.getrandbits(31) if seed is None else seed)
        self.agents = list(self.possible_agents)
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        game, agents = self._game, self.possible_agents
        rewards, is_over = game.step(actions), game.world.is_over()
        if is_over:
            self.agents = []
        infos = {agent: game.info(agent) for agent in agents}
        return self._observations(), rewards, dict.fromkeys(agents, is_over), dict.fromkeys(agents, False), infos

    def render(self) -> str | None:
        return self._game.world.picture() if self.render_mode == "ansi" else None

    def _observations(self) -> dict[str, Any]:
        return {agent: self._game.observation(agent) for agent in self.possible_agents}
