"""A short run of `kill_harness.py`, which says how to make a long one."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it needs fork and prlimit")]


def harness(*arguments):
    command = [sys.executable, Path(__file__).with_name("kill_harness.py"), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_nothing_is_lost_or_done_twice_on_sqlite():
    done = harness("sqlite", "--kills=4", "--trouble", "kill", "stop", "full-disk", "two-writers")
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["0 faults"]), done.stdout + done.stderr


@pytest.mark.usefixtures("server")  # for its skip
def test_nothing_is_lost_or_done_twice_on_postgresql():
    done = harness("postgresql", "--kills=2", "--trouble", "kill", "stop", "full-disk", "restart", "two-writers")
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["0 faults"]), done.stdout + done.stderr


def test_a_store_that_answers_before_it_has_written_is_found_out():
    done = harness("sqlite", "--kills=20", "--plant-fault")
    assert done.returncode == 1
    assert "is lost" in done.stdout or "had an action twice" in done.stdout, done.stdout + done.stderr
