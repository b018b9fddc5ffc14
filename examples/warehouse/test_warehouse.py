"""The warehouse keeps to its capacities, whenever orders come and robots break down."""

from pathlib import Path

import pytest

from bdi.testing import Counterexample, Scenario, explore, may

HERE = Path(__file__).parent
WITHIN_CAPACITY = [
    ".count(.believes(_, in(north))) <= 1",
    ".count(.believes(_, in(south))) <= 1",
    ".count(.believes(_, in(wide))) <= 2",
    ".count(.believes(_, charging)) <= 2",
]


def warehouse():
    s = Scenario.from_project(HERE / "warehouse.mas2j")
    for claim in WITHIN_CAPACITY:
        s.always(claim)
    return s


def test_every_order_is_filled_and_no_aisle_is_ever_over_capacity():
    s = warehouse()
    s.run()
    assert s.printed == ["all orders are filled"]


def test_the_wide_aisle_and_the_chargers_do_take_two():
    s = warehouse()
    s.until(".count(.believes(_, in(wide))) == 2")
    s.until(".count(.believes(_, charging)) == 2")


def test_a_broken_robot_keeps_its_aisle_until_it_is_towed_out():
    s = warehouse()
    s.advance_to(38)
    assert s["r1"].holds("broken & in(north)")
    assert "waits for the cleanup of r1's pick(north)" in s["r2"].why("pick(north)")
    s.advance_to(39)
    assert s.holds(".believes(Robot, in(north)) & Robot \\== r1")
    s.run()
    assert s.holds("filled(7)")  # the order that it was fetching


@pytest.mark.slow
@pytest.mark.parametrize("time", range(1, 90, 11))
def test_a_second_robot_may_break_down_too(time):
    s = warehouse()
    s["r4"].believe("breaks_down_at", time)
    s.run()
    assert s.printed == ["all orders are filled"]


def two_robots(folder=HERE):
    s = Scenario.from_file(folder / "robot.bdi", name="r1")
    s.add(folder / "robot.bdi", name="r2")
    s.add(name="dispatcher")
    return s


MAY_HAPPEN = [
    may.adopt("fetch", 1, "north"),
    may.adopt("fetch", 2, "north", agent="r2"),
    may.believe("broken"),
    may.believe("battery", 10, agent="r2"),
]


@pytest.mark.slow
def test_two_robots_never_meet_whatever_the_timing():
    found = explore(two_robots, MAY_HAPPEN, always=WITHIN_CAPACITY[0], eventually="not .believes(_, in(_))", depth=2)
    assert found.skipped > 0


def test_they_do_meet_if_the_aisles_are_not_shared(tmp_path):
    (tmp_path / "robot.bdi").write_text((HERE / "robot.bdi").read_text().replace(" shared.", "."))
    with pytest.raises(Counterexample, match="north"):
        explore(two_robots(tmp_path), MAY_HAPPEN, always=WITHIN_CAPACITY[0], depth=2)
