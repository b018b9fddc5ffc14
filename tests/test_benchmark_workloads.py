"""Each workload gives the result that is worked out for it in Python."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BENCHMARKS)
    import scaling
    from in_process import DRIVERS, Job, by_run
    from workload_table import ALL_WORKLOADS


@pytest.mark.parametrize("name", ALL_WORKLOADS)
def test_a_workload_gives_its_result(name):
    workload = ALL_WORKLOADS[name]
    job = Job(workload, workload.smallest)
    job.seconds(by_run)
    assert float(job.lines[-1][1].split()[-1]) == workload.result(workload.smallest)


@pytest.mark.parametrize("way", DRIVERS)
@pytest.mark.parametrize("name", ["ask_reply", "actions", "litter"])
def test_each_way_of_running_gives_the_result(name, way):
    job = Job(ALL_WORKLOADS[name], 10)
    job.seconds(DRIVERS[way])
    assert float(job.lines[-1][1].split()[-1]) == job.workload.result(10)


def test_a_wrong_result_is_not_timed():
    with pytest.raises(RuntimeError, match="and not 11"):
        Job(replace(ALL_WORKLOADS["count"], result=lambda size: size + 1), 10).seconds(by_run)


def test_memory_is_counted_through_what_the_collector_does_not_track():
    assert scaling.bytes_from([{"a" * 1000: (b"b" * 2000,)}]).used > 3000


def test_the_room_in_an_emptied_dict_is_told_apart():
    table = dict.fromkeys(range(10_000))
    assert scaling.bytes_from([table]).spare == 0
    for key in range(10_000):
        del table[key]
    used, spare = scaling.bytes_from([table])
    assert used < 1000 < 100_000 < spare


def test_the_comparison_says_so_if_jason_is_absent():
    environment = {name: value for name, value in os.environ.items() if name != "JASON_CLASSPATH"}
    command = [sys.executable, BENCHMARKS / "compare.py", "memory", "fib", "--without", "python-agentspeak"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "Jason is left out: set JASON_CLASSPATH" in run.stderr
    assert "| left out | left out |" in run.stdout
