"""What a trace costs managed goals: the CPU time of each goal_* workload with one, against that without."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from lifecycle import SCALING, workload
from measuring import cpu_seconds
from tables import Claim, print_claims, print_table

import bdi

GOALS = 2000
RUNS = 5
MAX_TIMES = 2


def seconds(name: str, trace: Path, *, is_traced: bool) -> float:
    """Only the workload that never waits can run on the real clock, which is what `bdi run` has by default."""
    agent = bdi.Agent.from_source(workload(name, GOALS), clock="real" if name == "goal_churn" else "virtual")

    def run() -> None:
        with trace.open("w", encoding="utf-8") as file, closing(bdi.TraceWriter(file)) as writer:
            if is_traced:
                agent.subscribe(writer)
            agent.run()

    return cpu_seconds(run)


def measure(name: str) -> tuple[float, float, int]:
    """The seconds without a trace and with one, and the trace's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.jsonl"
        runs = [(seconds(name, trace, is_traced=False), seconds(name, trace, is_traced=True)) for _ in range(RUNS)]
        off, on = map(min, zip(*runs, strict=True))
        return off, on, trace.stat().st_size


def measure_all() -> dict[str, tuple[float, float, int]]:
    return {name: measure(name) for name in ("goal_churn", *SCALING)}


def claims(measured: dict[str, tuple[float, float, int]] | None = None) -> Iterator[Claim]:
    ratios = {name: on / off for name, (off, on, _) in (measured or measure_all()).items()}
    worst = max(ratios, key=ratios.__getitem__)
    figures = f"{ratios['goal_churn']:.2f} times on `goal_churn`; at most {ratios[worst]:.2f} times, on `{worst}`"
    yield Claim("tracing on, against off", figures, f"at most {MAX_TIMES} times", ratios[worst] <= MAX_TIMES)


def main() -> None:
    measured = measure_all()
    rows = [
        (f"`{name}`", f"{off / GOALS * 1e6:.1f}", f"{on / GOALS * 1e6:.1f}", f"{on / off:.2f}", f"{size // GOALS:,}")
        for name, (off, on, size) in measured.items()
    ]
    print_table(["for each item of", "µs without a trace", "µs with", "ratio", "bytes"], rows)
    print_claims(claims(measured))


if __name__ == "__main__":
    main()
