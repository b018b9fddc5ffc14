"""Each bug is put into a copy of the rover, and left for the example's own explorations to find."""

import runpy
import shutil
from pathlib import Path

import pytest

from bdi.testing import Counterexample, ScenarioFailure

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "rover"
BUGS = {
    "a missing in-condition": ("    while not storm\n", ""),
    "a resource not declared": ("not storm uses arm", "not storm"),
    "a deadline missed after a preemption": ("deadline 120", "deadline 90"),
    "a race between two intentions": ("@report[atomic]", "@report"),
    "a missing failure plan": ("-!collect(Rock) <- grab(Rock).", ""),
}
CAUSES = ["storm & driving_to", "arm_on", "false: sampled", "sent", "false: sampled"]


@pytest.mark.parametrize(("bug", "cause"), list(zip(BUGS, CAUSES, strict=True)))
def test_explore_finds_the_bug_and_its_test_passes_once_it_is_mended(bug, cause, tmp_path):
    program = Path(shutil.copytree(EXAMPLE, tmp_path / "rover")) / "rover.bdi"
    sound = program.read_text()
    program.write_text(sound.replace(*BUGS[bug]))
    tests = runpy.run_path(str(program.with_name("test_rover_example.py")))
    undisturbed = tests["rover"]()
    undisturbed.run()
    assert undisturbed.holds("sampled(r1)")

    def explore_all():
        tests["test_the_rock_is_sampled_in_the_end"]()
        tests["test_it_is_always_safe"]()

    with pytest.raises(Counterexample) as found:
        explore_all()
    assert cause in found.value.cause
    exec(found.value.test, tests)
    with pytest.raises((ScenarioFailure, AssertionError)):
        tests["test_found_by_explore"]()
    program.write_text(sound)
    tests["test_found_by_explore"]()
