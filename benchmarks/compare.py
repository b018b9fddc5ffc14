"""Run the same plan files on bdi, python-agentspeak and Jason, check their results, and compare their speed.

Each engine gets a size that keeps it busy for about the same time, found from trial runs. The time is that
between its `start` and its `result` line, so loading is not counted.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from engines import ENGINES, absent
from workload_table import WORKLOADS, Workload

LONGEST_RUN = 120
# A JVM needs longer, for most of its run to be after the JIT compiler has settled.
JASON_TIME_FACTOR = 4


class Measurement(NamedTuple):
    rate: float
    seconds: float
    megabytes: float


def measure(engine: str, workload: Workload, size: int) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "ag.asl")
        file.write_text(workload.source(size), encoding="utf-8")
        command = ENGINES[engine](file, workload.agents)
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
            watchdog = threading.Timer(LONGEST_RUN, run.kill)
            watchdog.start()
            lines = []
            for line in run.stdout or ():
                lines.append((time.perf_counter(), line))
                if "result" in line:
                    break
            watchdog.cancel()
            os.kill(run.pid, signal.SIGKILL)  # Popen.kill could reap it, and lose its figures
            kilobytes = os.wait4(run.pid, 0)[2].ru_maxrss
    started = next((moment for moment, line in lines if line.rstrip().endswith("start")), None)
    result = re.search(r"result\s+(\S+)", lines[-1][1]) if lines else None
    if started is None or result is None:
        raise RuntimeError(f"{engine} did not finish {workload.name}:\n{''.join(line for _, line in lines[-5:])}")
    if float(result[1]) != workload.result(size):
        raise RuntimeError(f"{engine} gave {result[1]} for {workload.name}, and not {workload.result(size)}")
    seconds = lines[-1][0] - started
    return Measurement(workload.work(size) / seconds, seconds, kilobytes / 1024)


def fitting_size(engine: str, workload: Workload, seconds: float) -> int:
    size = workload.smallest
    while (trial := measure(engine, workload, size)).seconds < seconds / 2 and size < workload.largest:
        # The time may grow faster than the work, so the size is approached in steps.
        size = workload.size_for(min(trial.rate * seconds, 30 * workload.work(size)))
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"from {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--seconds", type=float, default=1, help="about how long each run should take")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]}")
    for engine, advice in absent().items():
        print(f"{engine} is left out: {advice}", file=sys.stderr)
    engines = [engine for engine in ENGINES if engine not in absent()]
    print("| workload | bdi, per second | " + " | ".join(f"{e}, per second | bdi / {e}" for e in engines[1:]), end="")
    print(" | peak MB, in that order |\n" + "|---" * (2 * len(engines) + 1) + "|")
    for workload in [WORKLOADS[name] for name in arguments.names or WORKLOADS]:
        print(row(workload, engines, arguments.seconds, arguments.repeats), flush=True)


def row(workload: Workload, engines: list[str], seconds: float, repeats: int) -> str:
    """Engines take turns, and each ratio is of two runs that are next to each other. Shown: median (range)."""
    sizes = {e: fitting_size(e, workload, seconds * (JASON_TIME_FACTOR if e == "Jason" else 1)) for e in engines}
    rounds = [{engine: measure(engine, workload, sizes[engine]) for engine in engines} for _ in range(repeats)]
    cells = [f"{workload.name}, {workload.unit}"]
    for engine in engines:
        cells.append(figure(median(each[engine].rate for each in rounds)))
        if engine != "bdi":
            ratios = [each["bdi"].rate / each[engine].rate for each in rounds]
            cells.append(f"{figure(median(ratios))} ({figure(min(ratios))} to {figure(max(ratios))})")
    cells.append(", ".join(f"{max(each[engine].megabytes for each in rounds):.0f}" for engine in engines))
    return f"| {' | '.join(cells)} |"


def figure(value: float) -> str:
    return f"{value:.1f}" if value < 10 else f"{float(f'{value:.3g}'):,.0f}"


if __name__ == "__main__":
    main()
