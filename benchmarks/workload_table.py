"""The workloads in `workloads/`: how much work a size is, and what the result must be."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "workloads"


def _fibonacci(n: int) -> int:
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def _link(key: int) -> int:
    return (7 * key + 3) % 10_000


def _sum_over_keys(answer: Callable[[int], int], keys: int) -> Callable[[int], int]:
    return lambda size: sum(answer(7919 * i % keys) for i in range(size))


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


_SOURCES = {_link(key): key for key in range(10_000)}

WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("count", "goals", 5000),
        Workload("fib", "goals", 16, _fibonacci, lambda n: 2 * _fibonacci(n + 1) - 1),
        Workload("hanoi", "goals", 11, lambda n: 2**n - 1, lambda n: 2 ** (n + 1) - 1),
        Workload("belief_update", "updates", 3000),
        Workload("events", "events", 2000, largest=1_000_000),
        Workload("intentions", "steps", 100, lambda n: 20 * n, lambda n: 20 * n, largest=100_000),
        Workload("ring", "hops", 1000, agents=500),
        Workload("query_first", "queries", 20, _sum_over_keys(_link, 10_000)),
        Workload("query_second", "queries", 20, _sum_over_keys(_SOURCES.__getitem__, 10_000)),
        Workload("query_join", "queries", 20, _sum_over_keys(lambda key: _link(_link(key)), 10_000)),
        Workload("rules", "proofs", 20),
        Workload("library", "calls", 200, _sum_over_keys(lambda key: key, 1000)),
    )
}
