import pytest

import bdi
from bdi.worlds.conformance import check_world

pytest.importorskip("pettingzoo")
from pettingzoo.test import parallel_api_test, parallel_seed_test

from bdi.adapters.pettingzoo import PettingZooWorld, WorldParallelEnv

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
