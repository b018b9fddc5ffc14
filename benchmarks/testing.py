"""What the testing kit costs, in seconds of CPU time. Prints a Markdown table."""

import math
import os
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from measuring import cpu_seconds
from tables import print_row, print_table

import bdi
from bdi.testing import Counterexample, Scenario

ROOT = Path(__file__).resolve().parent.parent
ROVER = ROOT / "examples" / "rover"
REPEATS = 3
WEEK = 7 * 24 * 3600
EMPTY = "def test_{}():\n    pass\n"
SMALL = """def test_{}():
    s = Scenario.from_file("rover.bdi")
    s.fake("drive(P)", takes=5, adds="at(P)")
    s.believe("rock", "r1", "crater")
    s.run()
    assert s.state("sample(r1)") == "achieved"
"""


def pytest_seconds(suites: dict[str, tuple[str, str, bool]]) -> dict[str, float]:
    """Each suite is a test file, the plugin's `-p` option, and whether Python caches bytecode.

    They take turns, so that a busy machine slows them alike, and each is given its least time.
    """
    least = dict.fromkeys(suites, math.inf)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROVER / "rover.bdi", folder)
        for number, (source, _, _) in enumerate(suites.values()):
            Path(folder, f"test_{number}.py").write_text(source)
        for _ in range(2 * REPEATS):
            for number, (title, (_, plugin, caches)) in enumerate(suites.items()):
                cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder, ".pyc"))}
                environment = os.environ | (cache if caches else {"PYTHONDONTWRITEBYTECODE": "1"})
                command = [sys.executable, "-m", "pytest", "-q", "-p", plugin, f"test_{number}.py"]
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
                least[title] = min(least[title], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return least


def polling(span: float, events: int) -> str:
    return f"goal poll every {span / events}. +!poll <- look."


def scenario_seconds(span: float, events: int) -> float:
    return cpu_seconds(lambda: Scenario.from_source(polling(span, events)).advance(span), REPEATS)


def bare_agent_seconds(span: float, events: int) -> float:
    def run() -> None:
        agent = bdi.Agent.from_source(polling(span, events), clock="virtual")
        agent.action(lambda: None, name="look")
        agent.run(span)

    return cpu_seconds(run, REPEATS)


def explore_seconds(change: tuple[str, str]) -> float:
    """Both of the example's explorations, or as much of them as it takes to find the bug."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(shutil.copytree(ROVER, Path(folder, "rover")), "rover.bdi")
        program.write_text(program.read_text().replace(*change))
        tests = runpy.run_path(str(program.with_name("test_rover_example.py")))

        def search() -> None:
            with suppress(Counterexample):
                tests["test_the_rock_is_sampled_in_the_end"]()
                tests["test_it_is_always_safe"]()
                if change[0]:
                    raise SystemExit(f"explore missed {change}")

        return cpu_seconds(search)


def main() -> None:
    on, off = "bdi.testing.plugin", "no:bdi.testing.plugin"
    empty = "".join(map(EMPTY.format, range(1000)))
    small = "from bdi.testing import Scenario\n" + "".join(map(SMALL.format, range(1000)))
    bugs = runpy.run_path(str(ROOT / "tests" / "testing" / "test_planted_bugs.py"))["BUGS"]
    suites = {
        "pytest, 1,000 empty tests, plugin off": (empty, off, True),
        "pytest, 1,000 empty tests, plugin on": (empty, on, True),
        "pytest, 1,000 small Scenario tests": (small, on, True),
        "the empty tests, with `PYTHONDONTWRITEBYTECODE`": (empty, on, False),
        "the Scenario tests, with `PYTHONDONTWRITEBYTECODE`": (small, on, False),
    }
    rows: dict[str, Callable[[], float]] = {
        "a simulated week with 7 goals": lambda: scenario_seconds(WEEK, 7),
        "a simulated week with 10,080 goals": lambda: scenario_seconds(WEEK, 10_080),
        "a simulated minute with 10,080 goals": lambda: scenario_seconds(60, 10_080),
        "that week on a bare agent, which records nothing": lambda: bare_agent_seconds(WEEK, 10_080),
        **{f"explore finds {bug}": lambda change=change: explore_seconds(change) for bug, change in bugs.items()},
        "explore clears the rover as it is": lambda: explore_seconds(("", "")),
    }
    print_table(["", "CPU seconds"], ((title, f"{taken:.3f}") for title, taken in pytest_seconds(suites).items()))
    for title, measure in rows.items():
        print_row([title, f"{measure():.3f}"])


if __name__ == "__main__":
    main()
