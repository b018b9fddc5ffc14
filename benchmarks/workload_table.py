"""The workloads in `workloads/`: how much work a size is, and what the result must be."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import expected

FOLDER = Path(__file__).parent / "workloads"


@dataclass(frozen=True)
class Workload:
    name: str
    unit: str
    smallest: int
    result: Callable[[int], int] = lambda size: size
    work: Callable[[int], int] = lambda size: size
    agents: int = 1
    largest: int = 10**9

    def source(self, size: int) -> str:
        text = (FOLDER / f"{self.name}.asl").read_text(encoding="utf-8")
        return re.sub(r"size\(\d+\)", f"size({size})", text, count=1)

    def size_for(self, work: float) -> int:
        """The smallest size that is at least so much work."""
        low, high = self.smallest, self.smallest
        while self.work(high) < work and high < self.largest:
            low, high = high, min(self.largest, high + max(1, high // 4))
        return next((size for size in range(low, high + 1, max(1, (high - low) // 8)) if self.work(size) >= work), high)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("count", "goals", 5000),
        Workload("fib", "goals", 16, expected.fibonacci, lambda n: 2 * expected.fibonacci(n + 1) - 1),
        Workload("hanoi", "goals", 11, lambda n: 2**n - 1, lambda n: 2 ** (n + 1) - 1),
        Workload("belief_update", "updates", 3000),
        Workload("events", "events", 2000, largest=1_000_000),
        Workload("intentions", "steps", 100, lambda n: 20 * n, lambda n: 20 * n, largest=100_000),
        Workload("ring", "hops", 1000, agents=500),
        Workload("query_first", "queries", 20, expected.sum_over_keys(expected.link)),
        Workload("query_second", "queries", 20, expected.sum_over_keys(expected.link_to)),
        Workload("query_join", "queries", 20, expected.sum_over_keys(lambda key: expected.link(expected.link(key)))),
        Workload("rules", "proofs", 20),
        Workload("library", "calls", 200, expected.sum_over_keys(lambda key: key, 1000)),
        Workload("lists", "batches", 5, expected.lists),
        Workload("annotations", "readings", 200, expected.annotations),
        Workload("ask_reply", "purchases", 100, expected.ask_reply, agents=6),
    )
}
