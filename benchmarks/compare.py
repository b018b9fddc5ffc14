"""Run the same plan files on bdi, python-agentspeak and Jason, check their results, and compare them with the goals.

With no arguments it measures everything. Jason is found through JASON_CLASSPATH and JASON_JAVA.
"""

from __future__ import annotations

import argparse
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median

from engines import absent
from runners import RUNNERS, Runner
from tables import Claim, figure, print_claims, print_row, print_table, spread, verdict
from workload_table import WORKLOADS, Workload

LEAD_OVER_AGENTSPEAK = 20
PEERS = ("Jason", "python-agentspeak")
# Each is a script with `claims()`. Those that import bdi come last: see measuring.py.
SCRIPTS = ("starting", "lifecycle", "tracing", "drivers", "scaling")
PARTS = ("rates", "memory", *SCRIPTS)


class Comparison:
    def __init__(self, engines: Sequence[str], folder: Path, seconds: float, repeats: int) -> None:
        self._engines, self._folder, self._seconds, self._repeats = engines, folder, seconds, repeats
        self.claims: list[Claim] = []

    def rates(self, workloads: Sequence[Workload]) -> None:
        for title, is_held_out in (("workload", False), ("workload written after tuning", True)):
            if group := [each for each in workloads if each.is_held_out == is_held_out]:
                print_table([title, "bdi, per second", *(cell for peer in PEERS for cell in (peer, "ratio", "goal"))])
                for workload in group:
                    print_row(self._rates_of(workload))

    def memory(self, workloads: Sequence[Workload]) -> None:
        print_table(["whole process, cold, at equal work", "bdi", *PEERS], map(self._memory_of, workloads))

    def _rates_of(self, workload: Workload) -> Iterator[str]:
        """The engines take turns, and each ratio is of two runs of the same turn."""
        with ExitStack() as stack:
            runs: dict[str, Callable[[], float]] = {
                engine: stack.enter_context(runner.warmed(self._seconds))
                for engine, runner in self._runners(workload).items()
            }
            turns = [{engine: run() for engine, run in runs.items()} for _ in range(self._repeats)]
        yield f"{workload.name}, {workload.unit}"
        yield figure(median(turn["bdi"] for turn in turns))
        for peer, goal in zip(PEERS, (workload.lead_over_jason, LEAD_OVER_AGENTSPEAK), strict=True):
            what = f"{workload.name} against {peer}"
            if peer in runs:
                ratios = [turn["bdi"] / turn[peer] for turn in turns]
                self.claims.append(claim := Claim(what, spread(ratios), f"at least {goal}", median(ratios) >= goal))
                yield from (figure(median(turn[peer] for turn in turns)), claim.measured)
                yield f"{goal}: {verdict(claim.is_met)}"
            else:
                if peer not in workload.lacking:
                    self.claims.append(Claim(what, "", f"at least {goal}", None))
                yield from (workload.lacking.get(peer, "left out"), "", "")

    def _memory_of(self, workload: Workload) -> Iterator[str]:
        size = workload.size_for(10 * workload.work(workload.smallest))
        runs = {engine: runner.cold(size) for engine, runner in self._runners(workload).items()}
        yield f"{workload.name}, {workload.work(size):,} {workload.unit}"
        for engine in ("bdi", *PEERS):
            run = runs.get(engine)
            yield f"{run.megabytes:.0f} MB, {run.seconds:.2f} s" if run else workload.lacking.get(engine, "left out")

    def _runners(self, workload: Workload) -> dict[str, Runner]:
        return {each: RUNNERS[each](workload, self._folder) for each in self._engines if each not in workload.lacking}

    def script(self, name: str) -> None:
        claims = list(import_module(name).claims())
        self.claims += claims
        print_claims(claims)

    def sum_up(self) -> None:
        verdicts = [claim.is_met for claim in self.claims]
        met, missed, unmeasured = map(verdicts.count, (True, False, None))
        print(f"\nGoals: {met} met, {missed} missed, {unmeasured} not measured.")
        if missed:
            print_claims(claim for claim in self.claims if claim.is_met is False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"parts: {', '.join(PARTS)}; workloads: {', '.join(WORKLOADS)}")
    add("--without", action="append", default=[], choices=PEERS, help="leave an engine out of rates and memory")
    add("--seconds", type=float, default=0.4, help="about how long each timed run of a workload takes")
    add("--repeats", type=int, default=5, help="how many timed runs each engine has")
    arguments = parser.parse_args()
    names = arguments.names
    if unknown := [name for name in names if name not in (*PARTS, *WORKLOADS)]:
        parser.error(f"there is no part or workload named {unknown[0]}")
    if not (arguments.seconds > 0 and arguments.repeats > 0):
        parser.error("--seconds and --repeats must be above 0")
    parts = [part for part in PARTS if part in names] or (["rates"] if names else PARTS)
    workloads = [WORKLOADS[name] for name in names if name in WORKLOADS] or list(WORKLOADS.values())
    for engine, advice in absent().items():
        print(f"{engine} is left out: {advice}", file=sys.stderr)
    engines = [engine for engine in RUNNERS if engine not in (*absent(), *arguments.without)]
    print(f"{platform.python_implementation()} {platform.python_version()} on {platform.system()} {platform.machine()}")
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(engines, Path(folder), arguments.seconds, arguments.repeats)
        for part in parts:
            if part in SCRIPTS:
                comparison.script(part)
            else:
                getattr(comparison, part)(workloads)
    comparison.sum_up()


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"The comparison stopped: {error}")
