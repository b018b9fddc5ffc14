"""The vacuum world, its rooms and maps, and its agents."""

import json
from importlib import resources
from statistics import fmean

import pytest

import bdi
from bdi.worlds.vacuum import Vacuum

pytestmark = pytest.mark.slow

PLANS = resources.files("bdi.plans") / "vacuum"
MAP = "#####\n#*.H#\n#.#.#\n#..*#\n#####\n"


def played(name, seed=0, beliefs=(), **parameters):
    world = Vacuum(seed, **parameters)
    agent = bdi.Agent.from_file(PLANS / f"{name}.bdi", system=bdi.System(world=world))
    for belief in beliefs:
        agent.believe(*belief)
    agent.run()
    assert world.is_over()
    return world.measures(name)


def scripted(world, actions):
    """The percept vectors that were seen, and the measures."""
    script, seen = iter(actions.split()), []

    def policy(percepts):
        seen.append("".join(str(value) for _, value in percepts))
        return next(((action,) for action in script), None)

    return seen, bdi.play(world, policy)["agent"]


def best_score(room):
    """By trying every sequence of actions. It shares no code with the world."""
    layer, tried, best, actions = {(0, 1, room.dirt)}, set(), -1, 0
    right = {1: 100, 100: -1, -1: -100, -100: 1}
    while layer:
        actions += 1
        tried |= layer
        best = max([best, *[100 * len(room.dirt - dirt) - actions for at, _, dirt in layer if at == 0]])
        layer = {
            after
            for at, way, dirt in layer
            for after in [
                (at + way, way, dirt),
                (at, right[way], dirt),
                (at, -right[way], dirt),
                (at, way, dirt - {at}),
            ]
            if after[0] in room.floor
        } - tried
    return best


def test_percepts_are_touch_dirt_and_home():
    seen, measures = scripted(Vacuum(map="H*\n"), "forward forward suck suck left left forward off")
    assert seen == ["001", "010", "110", "000", "000", "000", "000", "001"]
    assert (measures["score"], measures["ideal"], measures["states"], measures["pairs"]) == (92, 94, 5, 7)


@pytest.mark.parametrize(
    ("actions", "score"), [("off", -1), ("forward off", -1002), ("forward", -1001), ("left " * 1200, -1000)]
)
def test_being_off_away_from_home_costs_1000(actions, score):
    assert scripted(Vacuum(map="H.\n"), actions)[1]["score"] == score


def test_two_agents_share_the_dirt():
    world = Vacuum(map="*.*\n")
    system = bdi.System(world=world)
    for name in "ab":
        bdi.Agent.from_file(PLANS / "goal.bdi", name=name, system=system)
    system.run()
    assert world.is_over()
    assert sum(world.measures(name)["cleaned"] for name in "ab") == 2


@pytest.mark.parametrize(("furniture", "ceiling"), [(0, 533.8), (0.1, 481.4)])
def test_the_rooms_are_the_reference_rooms(furniture, ceiling):
    rooms = [Vacuum(seed, furniture=furniture).room for seed in range(1000)]
    assert round(fmean(99 * len(room.dirt) - len(room.floor) - 1 for room in rooms), 1) == ceiling


@pytest.mark.parametrize("seed", range(6))
def test_the_ideal_is_the_best_possible_score(seed):
    world = Vacuum(seed, width=5, height=4, furniture=0.15, dirt=0.3)
    world.join("a")
    assert world.measures("a")["ideal"] == best_score(world.room)


def test_the_ideal_keeps_to_the_limit_on_actions():
    assert scripted(Vacuum(map="H*......*\n", most_actions=10), "off")[1]["ideal"] == 94


@pytest.mark.parametrize(
    ("shape", "rows"), [("l", ["H.##", "..##", "....", "...."]), ("corridor", ["H.#.", "..#.", "..#.", "...."])]
)
def test_shapes(shape, rows):
    drawn = {Vacuum(seed, shape=shape, width=4, height=4, dirt=0).room for seed in range(30)}
    assert Vacuum(map="\n".join(rows)).room in drawn


@pytest.mark.parametrize("placement", ["clustered", "path"])
def test_placed_dirt_is_as_much_but_closer_together(placement):
    def pieces_and_pairs(placement):
        layouts = [Vacuum(seed, width=12, height=12, placement=placement).room.dirt for seed in range(100)]
        return sum(map(len, layouts)), sum(square + 1 in dirt for dirt in layouts for square in dirt)

    (pieces, pairs), (uniform_pieces, uniform_pairs) = pieces_and_pairs(placement), pieces_and_pairs("uniform")
    assert pieces == pytest.approx(uniform_pieces, rel=0.1)
    assert pairs > 2 * uniform_pairs


def test_numbered_layouts_are_all_different_and_least_dirt_comes_first():
    layouts = [Vacuum(seed, width=2, height=2, placement="numbered").room.dirt for seed in range(16)]
    assert len(set(layouts)) == 16
    assert list(map(len, layouts)) == [0] + [1] * 4 + [2] * 6 + [3] * 4 + [4]


@pytest.mark.parametrize(
    "text", [MAP, MAP.replace("\n", "\r\n"), "\ufeff" + MAP, MAP.rstrip(), "\n\n  " + MAP.replace("\n", " \n  ")]
)
def test_a_map_is_read_however_it_was_saved(text, tmp_path):
    (tmp_path / "room.txt").write_bytes(text.encode())
    world = Vacuum(map=str(tmp_path / "room.txt"))
    assert world.picture().split("\n") == ["#" * 10, "## * . H##", "## .## .##", "## . . *##", "#" * 10]
    (tmp_path / "room.txt").unlink()
    assert Vacuum(**world.parameters.model_dump()).room == world.room


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"H..\n.x.\n", "room.txt:2:2: expected # (wall), . (floor), * (dirt) or H (home), but found 'x'"),
        (b"H..\n..\n", "room.txt:2:3: this row has 2 squares, but the first has 3"),
        (b"H..\n\n...\n", "room.txt:2:1: this row has 0 squares"),
        (b" H.\n...\n", "room.txt:2:1: this row begins to the left of the first"),
        (b"H..\n..H\n", "room.txt:2:3: a room has one home, and there is one on line 1 already"),
        (b"H#*\n", "room.txt:1:3: this dirt can't be reached from home"),
        (b"", "room.txt: the map has no floor"),
        (b"." * 43, "room.txt:1:43: a map is at most 42 squares each way"),
        (b"\n" * 30_000, "room.txt: a map has at most 20000 characters"),
        ("H.".encode("utf-16"), "room.txt is not UTF-8 text"),
        (None, "can't read room.txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_in_a_map_is_refused_with_its_place(text, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if text is not None:
        (tmp_path / "room.txt").write_bytes(text)
    result = cli("run", PLANS / "goal.bdi", "--world", "vacuum", "--set", "map=room.txt")
    assert result.status == 2
    assert message in result.err


def test_a_map_takes_no_furniture():
    with pytest.raises(ValueError, match="furniture can't be set beside it"):
        Vacuum(map=MAP, furniture=0.1)


def test_the_table_agent_in_the_eleven_layouts(cli):
    room = "--set", "width=2", "--set", "height=2", "--set", "placement=numbered"
    result = cli("run", PLANS / "table.bdi", "--world", "vacuum", *room, "--runs", 11, "--json")
    assert round(json.loads(result.out)["score"], 3) == 136.273


def test_the_reflex_agent_cleans_along_the_walls():
    measures = played("reflex", width=4, height=4, dirt=1)
    assert (measures["cleaned"], measures["score"]) == (12, 1200 - 12 - 12 - 7 - 1)


@pytest.mark.parametrize("shape", ["rectangle", "l", "irregular", "corridor"])
def test_the_goal_agent_cleans_any_room(shape):
    measures = played("goal", 1, shape=shape, width=8, height=7, furniture=0.1, dirt=1)
    assert (measures["cleaned"], measures["stranded"]) == (measures["dirt"], 0)


@pytest.mark.parametrize("name", ["state", "goal", "utility"])
def test_agents_get_home_before_their_actions_run_out(name):
    measures = played(name, beliefs=[("sides", 8, 40), ("actions_left", 150)], width=30, height=30, most_actions=150)
    assert measures["stranded"] == 0
    assert 100 < measures["actions"] < 150


@pytest.mark.parametrize(("width", "height"), [(8, 8), (13, 10), (10, 13), (9, 9), (15, 11), (11, 15)])
def test_the_utility_agent_sweeps_an_empty_room_with_few_actions_to_spare(width, height):
    measures = played("utility", width=width, height=height, dirt=1)
    assert measures["cleaned"] == width * height
    assert measures["actions"] <= 2 * width * height + width + height + 6


def test_furniture_ends_a_sweep_and_the_rest_is_still_cleaned():
    rows = ["*" * 8] * 4 + ["***#****"] + ["*" * 8] * 3
    world, events = Vacuum(map="\n".join(rows)), []
    agent = bdi.Agent.from_file(PLANS / "utility.bdi", system=bdi.System(world=world))
    agent.subscribe(events.append)
    agent.run()
    states = [event.state for event in events if isinstance(event, bdi.GoalEvent) and event.goal == "sweep(7,7)"]
    assert states[-2:] == ["active", "dropped"]
    assert [world.measures("utility")[key] for key in ("cleaned", "stranded")] == [63, 0]


def test_each_kind_of_agent_beats_the_last_among_furniture():
    names = "random", "state", "goal", "utility"
    scores = [sum(played(name, seed, furniture=0.1, dirt=0.1)["score"] for seed in range(3)) for name in names]
    assert scores == sorted(set(scores))
