"""The same work through `bdi run`, `Agent.run`, asyncio and `Scenario`.

The four take turns in one process, and each is given its least CPU time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from in_process import DRIVERS, job_taking
from measuring import apart
from tables import Claim, figure, print_claims
from workload_table import ALL_WORKLOADS, chosen

WIDEST_GAP = 1.5
KINDS = ("fib", "lists", "belief_update", "events", "intentions", "ring", "ask_reply", "goal_churn", "actions")
SECONDS_AND_REPEATS = ((0.005, 7), (0.15, 3))


def claims_of(name: str) -> list[Claim]:
    workload, found = ALL_WORKLOADS[name], []
    for seconds, repeats in SECONDS_AND_REPEATS:
        job = job_taking(workload, seconds)
        turns = [[job.seconds(driver) for driver in DRIVERS.values()] for _ in range(repeats)]
        least = [min(times) for times in zip(*turns, strict=True)]
        each = ", ".join(f"{way} {figure(taken * 1e3)}" for way, taken in zip(DRIVERS, least, strict=True))
        gap, what = max(least) / min(least), f"{name}, {workload.work(job.size):,} {workload.unit}, four ways"
        found.append(Claim(what, f"{figure(gap)} ({each} ms)", f"within {WIDEST_GAP}", gap <= WIDEST_GAP))
    return found


def claims(names: Iterable[str] = KINDS) -> Iterator[Claim]:
    for name in names:
        yield from apart(claims_of, name)


if __name__ == "__main__":
    printing = [name for name, workload in ALL_WORKLOADS.items() if not workload.counted_belief]
    print_claims(claims(chosen(__doc__, printing) or KINDS))
