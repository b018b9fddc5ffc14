"""The rover, whatever the order and timing of what happens to it."""

from pathlib import Path

import pytest

from bdi.testing import Scenario, explore, may

pytestmark = pytest.mark.slow


def rover():
    s = Scenario.from_file(Path(__file__).with_name("rover.bdi"))
    s.fake("drive(P)", takes=20, removes="at(_)", adds="at(P)", during="driving_to(P)")
    s.fake("charge", takes=30, adds="battery(1.0)")
    s.fake("grab(R)", takes=8, during="arm_on(R)")
    s.fake("wipe", takes=4, during="arm_on(lens)", removes="dusty")
    s.fake("transmit(N, What)", takes=2, adds="sent(N, What)")
    s.believe("rock", "r1", "crater")
    return s


def test_a_flat_battery_interrupts_sampling():
    s = rover()
    s.advance(24)
    s.believe("battery", 0.1)
    s.run()
    assert s.actions[:6] == ["drive(crater)", "grab(r1)", "drive(base)", "charge", "drive(crater)", "grab(r1)"]
    assert "suspended" in s.history("sample(r1)")


def test_it_is_always_safe():
    explore(
        rover,
        [may.come_and_go("storm"), may.believe("dusty"), may.believe("seen", "dust_devil"), may.fail("grab(_)")],
        always=[
            "not (storm & driving_to(crater))",
            "not (arm_on(A) & arm_on(B) & A \\== B)",
            "not (sent(N, A) & sent(N, B) & A \\== B)",
        ],
        depth=2,
    )


def test_the_rock_is_sampled_in_the_end():
    found = explore(rover, [may.believe("battery", 0.1), may.fail("grab(_)")], eventually="sampled(r1)")
    assert found.is_complete
