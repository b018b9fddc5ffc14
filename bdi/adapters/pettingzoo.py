"""A PettingZoo environment as a world, and a world as a parallel PettingZoo environment."""

from __future__ import annotations

import math
from collections.abc import Mapping
from copy import deepcopy
from random import Random
from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec
from pydantic import field_validator

from bdi.adapters.encodings import Encoding
from bdi.adapters.environments import EnvironmentParameters, EnvironmentWorld, action_in, observation_percepts
from bdi.adapters.lockstep import Lockstep
from bdi.host.world import Move, Percept, World
from bdi.worlds.lookup import imported


class PettingZooParameters(EnvironmentParameters):
    """`env` is an environment, or `package.module:function` for a function that makes one from `options`."""

    @field_validator("env")
    @classmethod
    def _exists(cls, env: Any) -> Any:
        if not isinstance(env, str | AECEnv | ParallelEnv):
            raise ValueError("give package.module:function, or a PettingZoo environment")
        return env


class PettingZooWorld(EnvironmentWorld[PettingZooParameters]):
    """One episode, in turns. A parallel environment steps when every player has had its turn.

    Percepts: `player(Name)`, `observation(...)`, `reward(Last)`, and only in its turn `turn(Number)`.
    The action is `act(Action)`, which fails out of turn. Players that no agent has taken act at random.
    """

    parameter_model = PettingZooParameters

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        given = self.parameters
        env = imported(given.env, "environment")(**given.options) if isinstance(given.env, str) else given.env
        self._use(parallel_to_aec(env) if isinstance(env, ParallelEnv) else env)
        self.env.reset(seed=seed)
        self._random = Random(seed)
        self._players: dict[str, Any] = {}
        self._views: dict[Any, list[Percept]] = {}
        self._returns: dict[Any, float] = {}
        self._playing: set[Any] = set()
        """The agents' players that have not terminated or been truncated. Some may have yet to enter the game."""
        self._turn = self._now = 0

    def join(self, agent: str) -> None:
        """Give the agent the player of its own name, or else the first player that is free."""
        every = getattr(self.env, "possible_agents", self.env.agents)
        free = [player for player in every if player not in self._players.values()]
        if not free or self._turn:
            raise ValueError(f"no player is left for {agent}: " + ("the game has begun" if free else "all are taken"))
        self._players[agent] = agent if agent in free else free[0]
        self._playing.add(self._players[agent])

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
        return not self.env.agents or (bool(self._players) and not self._playing)

    def idle_time(self, agent: str) -> float:
        return 1 if self._is_waiting_to_enter() else math.inf

    def advance(self, now: float) -> None:
        """Until one of the agents' players has entered the game, give the others a turn each at every tick."""
        while self._now + 1 <= now and self._turn and self._is_waiting_to_enter():
            self._now += 1
            for _ in range(len(self.env.agents)):
                if self._is_waiting_to_enter():
                    self._play_unless_ours()
            self._go_to_next_turn()
        self._now = math.floor(now)

    def score(self, agent: str) -> float:
        return self._returns.get(self._players[agent], 0)

    def _has_turn(self, agent: str) -> bool:
        if not self._turn:  # Not sooner, since agents may still be joining.
            self._go_to_next_turn()
        return not self.is_over() and self.env.agent_selection == self._players[agent]

    def _is_waiting_to_enter(self) -> bool:
        return not self.is_over() and self._playing.isdisjoint(self.env.agents)

    def _go_to_next_turn(self) -> None:
        self._turn += 1
        while not self._playing.isdisjoint(self.env.agents) and self._play_unless_ours():
            pass
        if self.is_over():
            self._close()

    def _play_unless_ours(self) -> bool:
        """Note what the selected player sees, and take its turn. Return False if that is for an agent to take."""
        env, player = self.env, self.env.agent_selection
        observation, reward, terminated, truncated, info = env.last()
        self._returns[player] = self._returns.get(player, 0) + float(reward)
        self._views[player] = [*observation_percepts(observation, info), ("reward", float(reward))]
        if terminated or truncated:
            self._playing.discard(player)
            env.step(None)
        elif player in self._playing:
            return False
        else:
            mask = observation.get("action_mask") if isinstance(observation, Mapping) else None
            space = env.action_space(player)
            space.seed(self._random.getrandbits(32))
            env.step(space.sample(info.get("action_mask", mask)))
        return True


class WorldParallelEnv(ParallelEnv):  # type: ignore[misc]
    """A world with several agents in it, as a parallel PettingZoo environment."""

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
        """Return the agent's own copy of the observation space."""
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Any:
        """Return the agent's own copy of the action space."""
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start a new world with this seed, and return each agent's first observation and an empty info."""
        if seed is not None:
            self._seeds.seed(seed)
        self._game.start(self._seeds.getrandbits(31) if seed is None else seed)
        self.agents = list(self.possible_agents)
        return {agent: self._game.observation(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Do the actions, and return the observations, rewards, terminations, truncations and infos, by agent."""
        game, agents = self._game, self.agents
        gone = set(self.possible_agents).difference(agents)
        rewards = game.step({agent: action for agent, action in actions.items() if agent not in gone})
        self.agents = [agent for agent in agents if not game.has_ended(agent)]
        transitions = {agent: game.transition(agent, rewards[agent]) for agent in agents}
        return tuple({agent: each[part] for agent, each in transitions.items()} for part in range(5))

    def render(self) -> str | None:
        """Return the world's picture if the render mode is `ansi`."""
        return self._game.render(self.render_mode)
