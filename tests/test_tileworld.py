"""Tileworld, and the plan file that plays it."""

import json
from importlib import resources
from random import Random

import pytest

import bdi
from bdi.worlds.tileworld import Tileworld

pytestmark = pytest.mark.slow

PLANS = resources.files("bdi.plans") / "tileworld"
BLIND, RANDOM = PLANS / "blind.bdi", PLANS / "random.bdi"
OPEN = {"width": 4, "height": 4, "obstacles": 0}


class Recorded(Tileworld):
    def __init__(self, seed, **parameters):
        super().__init__(seed, **parameters)
        self.log = []

    def advance(self, now):
        super().advance(now)
        self.time = now

    def act(self, agent, action):
        if action != ("wait",):
            self.log.append((self.time, *action))
        return super().act(agent, action)


def shortest_paths(start):
    """On the standard grid, by a search that shares no code with the world."""
    blocked = set(Random(0).sample(range(400), 40))
    paths, frontier = {start: []}, [start]
    for cell in frontier:
        y, x = divmod(cell, 20)
        for direction, to_x, to_y in ("north", x, y - 1), ("east", x + 1, y), ("south", x, y + 1), ("west", x - 1, y):
            to = 20 * to_y + to_x
            if 0 <= to_x < 20 and 0 <= to_y < 20 and to not in blocked and to not in paths:
                paths[to] = [*paths[cell], direction]
                frontier.append(to)
    return paths


def papers_policy(kind, boldness):
    """Ties go to the hole that it is heading for, and then to the oldest. It takes every wait, one at a time."""
    moves, heading, weighed, moved = [], None, set(), 0

    def policy(percepts):
        nonlocal moves, heading, weighed, moved
        here, holes = percepts[0][1], {percept[1]: percept[2:] for percept in percepts if percept[0] == "hole"}
        new = [cell for number, (cell, _) in holes.items() if number not in weighed and moved]
        if kind == "nearer":
            new = [cell for cell in new if abs(cell % 20 - here % 20) + abs(cell // 20 - here // 20) < len(moves)]
        reacts = (kind != "blind" and heading not in holes) or (kind in ("any", "nearer") and new)
        if moves and not reacts and moved != boldness:
            moved += 1
            return "move", moves.pop(0)
        moves = []
        if not holes:
            return ("wait",)
        paths = shortest_paths(here)
        heading = max(holes, key=lambda number: (holes[number][1] / len(paths[holes[number][0]]), number == heading))
        moves, weighed, moved = paths[holes[heading][0]], set(holes), 0
        return ("think",)

    return policy


def holes_in(world):
    return [percept[1:] for percept in world.percepts("a") if percept[0] == "hole"]


def test_seed_0_is_the_reference_game():
    world = Tileworld(0)
    world.join("a")
    assert world.total_score == 5473
    assert world.percepts("a") == [("at", 190)]
    assert world.picture().count("##") == 40


@pytest.mark.parametrize("kind", ["blind", "gone", "any", "nearer"])
@pytest.mark.parametrize(
    ("seed", "gamma", "planning_time", "boldness"),
    [(0, 16, 1, None), (1, 8, 2, None), (2, 64, 2, None), (3, 32, 0, None), (4, 32, 1, 1), (5, 16, 2, 4)],
)
def test_the_plan_file_acts_as_a_plain_policy_does(kind, seed, gamma, planning_time, boldness, caplog):
    ours, theirs = (Recorded(seed, gamma=gamma, planning_time=planning_time, holes=70) for _ in range(2))
    agent = bdi.Agent.from_file(PLANS / f"{kind}.bdi", system=bdi.System(world=ours))
    if boldness:
        agent.believe("boldness", boldness)
    agent.run()
    expected = bdi.play(theirs, papers_policy(kind, boldness))["agent"]
    assert ours.log == theirs.log
    assert not caplog.messages
    assert ours.measures(kind) == expected
    assert 0 < expected["effectiveness"] <= 1


def test_best_beats_nearer_and_thinks_once_for_each_hole_that_it_sets_out_for(caplog):
    worlds, events = {kind: Recorded(0, gamma=32, planning_time=2, holes=400) for kind in ("nearer", "best")}, []
    for kind, world in worlds.items():
        agent = bdi.Agent.from_file(PLANS / f"{kind}.bdi", system=bdi.System(world=world))
        if kind == "best":
            agent.subscribe(events.append)
        agent.run()
    assert not caplog.messages
    assert worlds["best"].score("best") > 1.05 * worlds["nearer"].score("nearer")
    starts = {e.t for e in events if isinstance(e, bdi.GoalEvent) and e.state == "active" and "fill" in e.goal}
    assert starts == {time - 64 for time, action, *_ in worlds["best"].log if action == "think"}
    (lifespan,) = agent.query("lifespan(Shortest, Longest)")
    assert lifespan == pytest.approx({"Shortest": 240, "Longest": 960}, abs=100)


def test_each_hole_is_a_goal_that_is_achieved_only_by_filling_it():
    world, events = Tileworld(0, holes=40, gamma=32, score=(1, 1)), []
    agent = bdi.Agent.from_file(BLIND, system=bdi.System(world=world))
    agent.subscribe(events.append)
    agent.run()
    last = {event.goal: event.state for event in events if isinstance(event, bdi.GoalEvent)}
    assert set(last) == {f"fill({number})" for number in range(1, 41)}
    assert 0 < list(last.values()).count("achieved") == world.score("blind") < 40


def test_a_hole_lasts_from_its_birth_until_just_before_its_expiry():
    world = Tileworld(0, holes=1, gap=(10, 10), life=(5, 5))
    world.join("a")
    seen = []
    for tick in (9, 10, 14, 15):
        world.advance(tick)
        seen.append((len(holes_in(world)), world.is_over()))
    assert seen == [(0, False), (1, False), (1, False), (0, True)]


def test_holes_avoid_each_other_and_the_agent_until_the_board_is_full():
    world = Tileworld(0, **OPEN, holes=30, gap=(1, 1), life=(100, 100))
    world.join("a")
    world.advance(30)
    assert sorted([world.percepts("a")[0][1], *[cell for _, cell, _ in holes_in(world)]]) == list(range(16))


def test_a_move_off_the_grid_fails():
    world = Tileworld(0, **OPEN)
    world.join("a")
    assert [world.act("a", ("move", "east")) for _ in range(2)] == [True, False]
    assert world.percepts("a") == [("at", 7)]


def test_an_empty_board_is_waited_out_in_one_step():
    views = []
    bdi.play(Tileworld(0, holes=1, gamma=7, gap=(10**9, 10**9), life=(7, 7)), views.append)
    assert [len(view) for view in views] == [1, 2]


def test_holes_that_cannot_be_reached_are_left_alone(cli):
    result = cli("run", BLIND, "--world", "tileworld", "--set", "obstacles=150", "--set", "holes=60", "--json")
    assert (result.status, result.err) == (0, "")
    assert 0 < json.loads(result.out)["effectiveness"] < 1


def test_two_agents_share_the_holes():
    world = Tileworld(0, holes=30, gamma=2)
    system = bdi.System(world=world)
    for name in "ab":
        bdi.Agent.from_file(BLIND, name=name, system=system)
    system.run()
    assert world.score("a") + world.score("b") == world.total_score


def test_the_random_baseline_is_repeatable_and_poor(cli):
    first, second = (cli("run", RANDOM, "--world", "tileworld", "--set", "holes=200", "--json") for _ in range(2))
    assert first == second
    assert (first.status, first.err) == (0, "")
    assert 0 < json.loads(first.out)["effectiveness"] < 0.1


def test_the_demo_reports_what_a_run_of_the_same_game_scores(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game = ["--seed", 2, "--set", "holes=12"]
    demo = cli("demo", *game)
    runs = [cli("run", file, "--world", "tileworld", *game, "--json") for file in (BLIND, RANDOM)]
    ours, baseline = (json.loads(run.out)["effectiveness"] for run in runs)
    assert demo.status == 0
    assert f"effectiveness {ours:.3f} (a random agent on the same seed: {baseline:.3f})" in demo.out
    assert "fill(12)" in demo.out
    assert "\x1b" not in demo.out


@pytest.mark.parametrize(
    ("world", "agent", "measure", "setting"),
    [("vacuum", "utility", "score", "furniture=0.1"), ("field-visit", "best", "return", "episodes=2")],
)
def test_the_other_worlds_have_demos(cli, world, agent, measure, setting):
    demo = cli("demo", world, "--set", setting)
    file = resources.files("bdi.plans") / world.replace("-", "_") / f"{agent}.bdi"
    expected = json.loads(cli("run", file, "--world", world, "--set", setting, "--json").out)[measure]
    assert demo.status == 0
    assert f"{measure} {expected:.3f} (a random agent" in demo.out
    assert f"it has {'goal' if world == 'vacuum' else 'best'}, " in cli("demo", world, "--agent", "nobody").err
