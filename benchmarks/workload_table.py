"""The workloads in `workloads/`: how much work a size is, and what the result must be."""

from __future__ import annotations

import argparse
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import expected

FOLDER = Path(__file__).parent / "workloads"
_NO_FAILURE = {"python-agentspeak": "has no failure plans"}


@dataclass(frozen=True)
class Workload:
    name: str
    unit: str
    smallest: int
    """The size to start from. It takes the slowest engine a few tenths of a second at most."""
    result: Callable[[int], int] = lambda size: size
    work: Callable[[int], int] = lambda size: size
    agents: int = 1
    lead_over_jason: int = 2
    """The goal, as a ratio of rates."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    """The engines that can't run it, each with why."""
    is_held_out: bool = False
    """It was written after the engine was tuned, and is reported apart."""
    counted_belief: str | None = None
    """If given, the size is the number of agents. They print nothing; the result is how many believe this."""
    is_all_at_once: bool = False
    """All of its work is alive until its last cycle, so what it keeps can be seen only after that."""
    first_run_size: int = 0
    """If given, bdi is timed on a first run of this size, so that compiling counts."""
    file: str = ""
    """The name of its plan file, if that is not its own."""
    suffix: str = ".asl"
    host: Path | None = None
    """A Python file of the actions that it calls, as `bdi run --actions` takes."""
    environment: Path | None = None
    """The Java file of the class that does the same for Jason."""

    def source(self, size: int) -> str:
        text = (FOLDER / f"{self.file or self.name}{self.suffix}").read_text(encoding="utf-8")
        return re.sub(r"size\(\d+\)", f"size({size})", text, count=1)

    def write(self, folder: Path, size: int) -> Path:
        """The agents are named after the file."""
        file = folder / f"ag{self.suffix}"
        file.write_text(self.source(size), encoding="utf-8")
        return file

    def agents_at(self, size: int) -> int:
        return size if self.counted_belief else self.agents

    @property
    def host_options(self) -> list[str]:
        return ["--actions", str(self.host)] if self.host else []

    def check(self, size: int, line: str, engine: str = "bdi") -> None:
        if float(line.split()[-1]) != self.result(size):
            printed = f"{engine} printed `{line.strip()}`, and not {self.result(size)}"
            raise RuntimeError(f"for {self.name} at size {size}, {printed}")

    def size_for(self, work: float) -> int:
        """The smallest size that is at least so much work."""
        high = self.smallest
        while self.work(high) < work:
            high *= 2
        return self.smallest + bisect_left(range(self.smallest, high), work, key=self.work)

    def size_taking(self, seconds: float, size: int, taken: float) -> int:
        """From one trial. The time may grow faster than the work, so a size is approached in steps."""
        return self.size_for(self.work(size) * seconds / max(taken, seconds / 30))

    def fitting_size(self, seconds_at: Callable[[int], float], seconds: float) -> int:
        """One that takes about so long."""
        size = self.smallest
        while (taken := seconds_at(size)) < seconds / 5:
            size = self.size_taking(seconds, size, taken)
        return self.size_taking(seconds, size, taken)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("count", "goals", 5000),
        Workload("fib", "goals", 16, expected.fibonacci, lambda n: 2 * expected.fibonacci(n + 1) - 1),
        Workload("hanoi", "goals", 11, lambda n: 2**n - 1, lambda n: 2 ** (n + 1) - 1),
        Workload("belief_update", "updates", 3000),
        Workload("events", "events", 2000),
        Workload("events_four", "events", 2000),
        Workload("intentions", "steps", 100, lambda n: 20 * n, lambda n: 20 * n, is_all_at_once=True),
        Workload("ring", "hops", 1000, agents=500),
        Workload("busy_ring", "hops", 20, lambda n: 50 * n, lambda n: 50 * n, agents=500),
        Workload("query_first", "queries", 20, expected.sum_over_keys(expected.link), lead_over_jason=100),
        Workload("query_second", "queries", 20, expected.sum_over_keys(expected.link_to), lead_over_jason=100),
        Workload("query_join", "queries", 20, expected.sum_over_keys(expected.link_twice), lead_over_jason=100),
        Workload("rules", "proofs", 20, lead_over_jason=20),
        Workload("library", "calls", 200, expected.sum_over_keys(lambda key: key, 1000), lead_over_jason=20),
        Workload(
            "library_first_run",
            "calls",
            200,
            expected.sum_over_keys(lambda key: key, 1000),
            first_run_size=30_000,
            file="library",
        ),
        Workload("lists", "batches", 5, expected.lists),
        Workload("annotations", "readings", 200, expected.annotations),
        Workload(
            "ask_reply",
            "purchases",
            100,
            expected.ask_reply,
            agents=6,
            lacking={"python-agentspeak": "has no askOne or askAll"},
        ),
        Workload("spawn", "agents", 1000, counted_belief="ready"),
        Workload("journeys", "enquiries", 20, expected.journeys, is_held_out=True),
        Workload("recovery", "orders", 200, expected.recovery, lacking=_NO_FAILURE, is_held_out=True),
        Workload(
            "litter",
            "steps",
            200,
            expected.litter,
            lead_over_jason=1,
            is_held_out=True,
            host=FOLDER / "park.py",
            environment=FOLDER / "Park.java",
        ),
        Workload("contract_net", "jobs", 50, expected.contract_net, agents=6, lacking=_NO_FAILURE, is_held_out=True),
        Workload(
            "blocks",
            "rounds",
            20,
            expected.blocks,
            lacking={"python-agentspeak": "can't read a list with two items before its tail"},
            is_held_out=True,
        ),
        Workload("butler", "requests", 50, expected.butler, agents=3, lacking=_NO_FAILURE, is_held_out=True),
        Workload("haggling", "deals", 10, expected.haggling, agents=2, lacking=_NO_FAILURE, is_held_out=True),
        Workload("jugs", "puzzles", 20, expected.jugs, lacking=_NO_FAILURE, is_held_out=True),
    )
}
OWN_WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("actions", "calls", 1000, lambda n: n * (n - 1), suffix=".bdi", host=FOLDER / "host.py"),
        *(Workload(file.stem, "goals", 100, suffix=".bdi") for file in sorted(FOLDER.glob("goal_*.bdi"))),
    )
}
"""Those that only bdi runs. They need a virtual clock."""
ALL_WORKLOADS = {name: each for name, each in (WORKLOADS | OWN_WORKLOADS).items() if not each.first_run_size}
"""Each program once."""


def chosen(description: str, offered: Collection[str]) -> list[str]:
    """The workloads that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(offered)}")
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in offered]:
        parser.error(f"there is no workload named {unknown[0]}")
    return names
