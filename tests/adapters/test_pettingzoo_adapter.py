import gc

import pytest

import bdi
from bdi.worlds.conformance import check_world

pytest.importorskip("pettingzoo")
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test

from bdi.adapters.pettingzoo import PettingZooWorld, WorldParallelEnv

pytestmark = pytest.mark.slow

NOUGHTS = "pettingzoo.classic.tictactoe.tictactoe:env"
FIRST_FREE = "+turn(_) : observation(action_mask, Mask) & .nth(Square, Mask, 1) <- act(Square)."


def play(world, **programs):
    system = bdi.System(world=world)
    for name, program in programs.items():
        bdi.Agent.from_source(program, name=name, system=system)
    system.run()
    assert world.is_over()
    return [world.score(name) for name in programs]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("world", "parameters"),
    [("tileworld", {"holes": 3}), ("vacuum", {"most_actions": 30}), ("field-visit", {"episodes": 2})],
)
def test_the_bundled_worlds_pass_pettingzoos_checks(world, parameters):
    parallel_api_test(WorldParallelEnv(world, **parameters), num_cycles=100)
    parallel_seed_test(lambda: WorldParallelEnv(world, **parameters), num_cycles=20)


def test_plan_files_take_turns_and_the_seat_goes_by_name():
    # Filling the squares in order, the first player completes the diagonal 2, 4, 6.
    assert play(PettingZooWorld(env=NOUGHTS), a=FIRST_FREE, b=FIRST_FREE) == [1, -1]
    assert play(PettingZooWorld(env=NOUGHTS), player_2=FIRST_FREE, b=FIRST_FREE) == [-1, 1]


def test_a_parallel_environment_steps_when_all_have_chosen():
    world = PettingZooWorld(env="pettingzoo.classic.rps.rps:parallel_env", options={"max_cycles": 7})
    assert play(world, rock="+turn(_) <- act(0).", paper="+turn(_) <- act(1).") == [-7, 7]


def test_a_free_seat_plays_at_random_by_the_seed():
    first, again = (
        [play(PettingZooWorld(seed, env=NOUGHTS), player_2=FIRST_FREE)[0] for seed in range(8)] for _ in "ab"
    )
    assert first == again
    assert {1, -1} <= set(first)


def test_acting_out_of_turn_fails_and_seats_run_out():
    world = PettingZooWorld(env=NOUGHTS)
    world.join("a")
    world.join("b")
    assert [world.act(agent, ("act", 4)) for agent in "ba"] == [False, True]
    with pytest.raises(ValueError, match="no player is left for c"):
        world.join("c")


@pytest.mark.parametrize("agents", [1, 2])
def test_it_keeps_the_contract(agents):
    moves = [("act", hand) for hand in range(3)]
    check_world(PettingZooWorld, moves, {"env": "pettingzoo.classic.rps.rps:env"}, agents=agents)


def test_an_agent_that_has_stopped_leaves_and_a_time_limit_is_a_truncation():
    env = WorldParallelEnv("vacuum", most_actions=3)
    env.reset(seed=0)
    _, _, terminated, truncated, infos = env.step({"agent_0": 4, "agent_1": 1})
    assert (terminated, any(truncated.values())) == ({"agent_0": True, "agent_1": False}, False)
    assert (env.agents, infos["agent_0"]["actions"], infos["agent_1"]) == (["agent_1"], 1, {})
    assert [list(part) for part in env.step({"agent_1": 1})] == [["agent_1"]] * 5
    assert env.step({"agent_1": 1})[2:4] == ({"agent_1": False}, {"agent_1": True})
    assert env.agents == []


class Endless(ParallelEnv):
    """`early` leaves after two steps, `late` enters after five, and `stayer` never leaves."""

    metadata = {"name": "endless"}
    render_mode = None
    possible_agents = ["early", "stayer", "late"]
    closed = []

    def observation_space(self, agent):
        return Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["early", "stayer"], 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        assert self.steps < 100
        agents = self.agents + ["late"] * (self.steps == 5)
        ended = {agent: agent == "early" and self.steps == 2 for agent in agents}
        self.agents = [agent for agent in agents if not ended[agent]]
        same = [dict.fromkeys(agents, value) for value in (0, 1, False, {})]
        return *same[:2], ended, *same[2:]

    def close(self):
        self.closed.append(self.steps)


def run_as(name, seconds):
    world = PettingZooWorld(env=Endless())
    bdi.Agent.from_source("+turn(_) <- act(0).", name=name, system=bdi.System(world=world)).run(seconds)
    return world


def test_the_game_is_over_when_the_agents_players_have_left():
    world = run_as("early", 50)
    assert (world.is_over(), world.score("early")) == (True, 2)


def test_time_passes_until_an_agents_player_enters():
    assert run_as("late", 3).parameters.env.steps == 3
    assert run_as("late", 10).score("late") > 3


def test_only_an_environment_that_the_world_made_is_closed():
    Endless.closed.clear()
    run_as("early", 50)
    gc.collect()
    assert Endless.closed == []
    world = PettingZooWorld(env=f"{__name__}:Endless")
    play(world, early="+turn(_) <- act(0).")
    assert Endless.closed == [2]
    with PettingZooWorld(env=f"{__name__}:Endless"):
        pass
    assert Endless.closed == [2, 0]
