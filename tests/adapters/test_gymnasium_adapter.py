import json
import warnings

import pytest

import bdi
from bdi.worlds.conformance import check_world
from bdi.worlds.finding import world_class

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

from bdi.adapters.gymnasium import Encoding, GymnasiumWorld, WorldEnv  # noqa: E402

BALANCER = """
    +turn(_) : observation([_, _, Angle, Spin]) & Angle + Spin > 0 <- act(1).
    +turn(_) <- act(0).
"""


@pytest.mark.parametrize("name", ["Tileworld", "Vacuum", "FieldVisit"])
def test_the_bundled_worlds_pass_check_env(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(f"bdi/{name}-v0").unwrapped)


@pytest.mark.parametrize(
    ("world", "parameters", "moves"),
    [
        (
            "tileworld",
            {"holes": 20, "width": 2, "height": 2, "obstacles": 0},
            {1: ("move", "east"), 3: ("move", "west")},
        ),
        ("vacuum", {"dirt": 1, "most_actions": 20}, {0: ("forward",), 3: ("suck",)}),
        ("field-visit", {"episodes": 1, "discount": 1}, {1: ("visit", 1), 3: ("visit", 3)}),
    ],
)
def test_rewards_add_up_to_the_score_of_the_same_game(world, parameters, moves):
    env, total, played, is_over = WorldEnv(world, **parameters), 0, [], False
    env.reset(seed=5)
    while not is_over:
        action = list(moves)[len(played) % 2]
        observation, reward, is_over, _, info = env.step(action)
        assert observation in env.observation_space
        total += reward
        played.append(moves[action])
    expected = bdi.play(world_class(world)(5, **parameters), lambda _: played.pop(0))["agent"]
    assert info == expected
    assert total == expected["score"] != 0


def test_a_users_world_needs_an_encoding():
    with pytest.raises(ValueError, match="give its Encoding"):
        WorldEnv(GymnasiumWorld, env="FrozenLake-v1")
    encoding = Encoding([("act", n) for n in range(4)], spaces.Discrete(16), lambda percepts: percepts[0][1])
    check_env(WorldEnv(GymnasiumWorld, encoding, env="FrozenLake-v1"), skip_render_check=True)


def test_a_plan_file_balances_the_pole_as_a_plain_loop_does(cli, tmp_path):
    env, steps, is_over = gymnasium.make("CartPole-v1"), 0, False
    observation, _ = env.reset(seed=3)
    while not is_over:
        observation, _, fell, timed_out, _ = env.step(int(observation[2] + observation[3] > 0))
        steps, is_over = steps + 1, fell or timed_out
    (tmp_path / "balancer.bdi").write_text(BALANCER)
    world = ["--world", "bdi.adapters.gymnasium:GymnasiumWorld", "--seed", 3, "--json"]
    result = cli("run", tmp_path / "balancer.bdi", *world, "--set", "env=CartPole-v1")
    assert json.loads(result.out) == {"score": steps, "steps": steps}
    assert steps > 100
    assert "did you mean CartPole-v1?" in cli("run", tmp_path / "balancer.bdi", *world, "--set", "env=CartPol-v1").err


@pytest.mark.parametrize(("env", "action"), [("FrozenLake-v1", 2.0), ("Blackjack-v1", 1), ("Pendulum-v1", [0.5])])
def test_environments_keep_the_contract(env, action):
    check_world(GymnasiumWorld, [("act", action)], {"env": env}, steps=20)


@pytest.mark.parametrize("action", [2, 0.5, "left", [0, 1], 1e30])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(ValueError, match="not in the action space Discrete"):
        bdi.play(GymnasiumWorld(env="CartPole-v1"), lambda _: ("act", action))


def test_nested_spaces_cross_as_lists():
    class Echo(gymnasium.Env):
        action_space = observation_space = spaces.Dict(a=spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (1,))]))

        def reset(self, **_):
            return self.observation_space.sample(), {}

        def step(self, action):
            return action, 1, True, False, {}

    world = GymnasiumWorld(env=Echo())
    bdi.Agent.from_source("+turn(1) <- act([[a, [2, [0.5]]]]).", system=bdi.System(world=world)).run()
    assert world.percepts("agent")[0] == ("observation", "a", [2, [0.5]])
