"""The example programs, run as their users would run them."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], text=True, timeout=120)


def test_the_guard_leaves_its_round_for_the_thief_and_goes_back():
    lines = output_of("examples/game_loop/game.py", "--fast").splitlines()
    paused, resumed = lines.index("[guard] Who goes there?"), lines.index("[guard] Back to my round.")
    assert all("T" in line for line in lines[paused + 1 : resumed])
    assert lines[resumed + 1] == "...G" + "." * 17
    assert "." * 20 + "G" in lines[resumed:]


def test_tool_calls_are_retried_fall_back_and_expire():
    output = output_of("examples/tool_calls/assistant.py")
    assert [line for line in output.splitlines() if not line.startswith(" ")] == [
        "tides: High water is at noon.",
        "trains: The next train is at six.",
        "weather: It was dry yesterday.",
        "lottery: failed",
        "history: expired",
    ]
    assert "the search service is down" in output


def test_the_benchmark_runs():
    assert "100 agents from one library" in output_of("benchmarks/embedding.py", "--quick")
