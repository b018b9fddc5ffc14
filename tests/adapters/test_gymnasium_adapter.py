import json
import warnings

import pytest

import bdi
from bdi.worlds.conformance import check_world
from bdi.worlds.lookup import world_class

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

from bdi.adapters.gymnasium import Encoding, GymnasiumWorld, WorldEnv  # noqa: E402

pytestmark = pytest.mark.slow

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
        observation, reward, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated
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


@pytest.mark.parametrize(
    ("world", "parameters", "action", "ending"),
    [
        ("vacuum", {"most_actions": 3}, 1, [False, True]),
        ("vacuum", {"most_actions": 1}, 4, [True, False]),
        ("field-visit", {"episodes": 1}, 0, [False, True]),
        ("tileworld", {"holes": 1}, 4, [True, False]),
    ],
)
def test_a_time_limit_is_a_truncation(world, parameters, action, ending):
    env = WorldEnv(world, **parameters)
    env.reset(seed=0)
    while not any(flags := list(env.step(action)[2:4])):
        pass
    assert flags == ending


class Masked(gymnasium.Env):
    metadata = {"render_modes": ["ansi"], "render_fps": 1}
    action_space = observation_space = gymnasium.spaces.Discrete(2)
    closed = []

    def __init__(self, render_mode=None):
        self.render_mode, self.steps = render_mode, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"action_mask": [0, 1]}

    def step(self, action):
        self.steps += 1
        return 0, int(action == self.steps % 2), self.steps == 2, False, {"action_mask": [1, 0]}

    def render(self):
        assert self not in self.closed
        return f"step {self.steps}"

    def close(self):
        self.closed.append(self)


gymnasium.register("tests/Masked-v0", Masked)


@pytest.mark.parametrize("is_ours", [True, False])
def test_the_action_mask_is_perceived_and_an_environment_that_the_world_made_is_closed(is_ours):
    world = GymnasiumWorld(env="tests/Masked-v0" if is_ours else Masked("ansi"), options={"render_mode": "ansi"})
    source = "+turn(_) : observation(action_mask, Mask) & .nth(Action, Mask, 1) <- act(Action)."
    bdi.Agent.from_source(source, system=bdi.System(world=world)).run()
    assert (world.score("agent"), world.picture()) == (2, "step 2")
    assert Masked.closed.count(world.env.unwrapped) == is_ours
