"""The field-visit world against the lesson's figures, and the agent that learns."""

import json
from importlib import resources

import pytest

import bdi
from bdi.worlds.field_visit import FieldVisit

PLANS = resources.files("bdi.plans") / "field_visit"


def played(name, seed=0, **parameters):
    world = FieldVisit(seed, **parameters)
    agent = bdi.Agent.from_file(PLANS / f"{name}.bdi", name="crew", system=bdi.System(world=world))
    agent.run()
    assert world.is_over()
    return world, agent


def test_the_eight_periods_of_the_lesson(cli):
    settings = "--set", "episodes=1", "--set", "periods=8"
    result = cli("run", PLANS / "random.bdi", "--world", "field-visit", *settings, "--json")
    assert round(json.loads(result.out)["return"], 3) == 16.828


def test_the_first_reward_of_each_action():
    world, actions = FieldVisit(), [*[("visit", number) for number in range(1, 6)], ("idle",)]
    for name, action in zip("abcdef", actions, strict=True):
        world.join(name)
        assert [percept[2] for percept in world.percepts(name)[:5]] == [1, 0, 0, 1, 0]
        world.act(name, action)
    assert [world.percepts(name)[5] for name in "abcdef"] == [("reward", each) for each in (-2, -2, 1, -2, 1, 0)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "returns", "states", "pairs", "share"),
    [("random", [10.432, -6.887, 31.159], 234, 1251, 0.0319), ("rule", [20.621, 2.370, 41.179], 103, 103, 0.3327)],
)
def test_the_figures_of_the_lesson(name, returns, states, pairs, share):
    measures = played(name)[0].measures("crew")
    assert [round(measures[key], 3) for key in ("return", "lowest", "highest")] == returns
    assert [measures[key] for key in ("states", "all_states", "pairs", "all_pairs")] == [states, 243, pairs, 1458]
    assert round(measures["top_three_share"], 4) == share


def test_staying_in_returns_nothing():
    assert played("idle", episodes=3)[0].returns("crew") == [0, 0, 0]


def test_each_seed_plays_the_episodes_after_those_of_the_last():
    first, second = (played("rule", seed, episodes=3)[0].returns("crew") for seed in (0, 1))
    assert first + second == played("rule", episodes=6)[0].returns("crew")


def test_stopping_after_a_good_episode_does_not_pay():
    world = FieldVisit(episodes=10)
    bdi.play(world, lambda percepts: ("visit", 3) if ("episode", 1) in percepts else None)
    (only,) = world.returns("agent")
    assert world.score("agent") == only / 10


@pytest.mark.parametrize("subscriber", [0, 6, 1.5, "a1"])
def test_an_unknown_subscriber_is_refused(subscriber):
    with pytest.raises(ValueError, match="the subscribers are 1 to 5"):
        bdi.play(FieldVisit(), lambda percepts: ("visit", subscriber))


@pytest.mark.slow
@pytest.mark.parametrize("rates", [(0.30, 0.05, 0.60, 0.15, 0.45), (0.1, 0.7, 0.3)])
def test_the_best_agent_learns_the_rates_and_beats_the_rule(rates):
    world, agent = played("best", episodes=20, rates=rates)
    learned = {row["S"]: row["Rate"] for row in agent.query("rate(S, Rate)")}
    assert [learned[number + 1] for number in range(len(rates))] == pytest.approx(rates, abs=0.1)
    assert world.score("crew") > played("rule", episodes=20, rates=rates)[0].score("crew") + 2


@pytest.mark.slow
def test_each_period_is_spent_by_one_goal():
    world, events = FieldVisit(episodes=2), []
    agent = bdi.Agent.from_file(PLANS / "best.bdi", system=bdi.System(world=world))
    agent.subscribe(events.append)
    agent.run()
    goals = [event for event in events if isinstance(event, bdi.GoalEvent)]
    assert sum(event.state == "achieved" for event in goals) == 60
    assert any(event.state == "prevented" and event.goal.startswith("inspect") for event in goals)
