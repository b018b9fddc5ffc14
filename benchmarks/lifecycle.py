"""How the goal lifecycle scales: time, memory for each goal, memory over many goals, and the cost of idle ones.

Each figure comes from a process of its own, with Python's garbage collector as it is by default. Times are CPU
time, from a workload's `start` line to its `result` line.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import re
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx  # noqa: F401 - or its import, at the first conflict, would be timed
from bare_lifecycle import bare_seconds
from measuring import Stopwatch, apart
from tables import Claim, figure, print_claims

import bdi

CHURN_GOAL, CHURN_SHARE = 50_000, 0.3
SCALING = ("goal_queue", "goal_watch", "goal_generated", "goal_alternatives", "goal_subgoals")
LIVE_GOALS = {
    "New, watching two conditions": "goal g(I) drop cancelled(I). +!g(I) : paid(I).",
    "Prevented, queued for a resource": "resource desk. +!g(I) uses desk <- .wait(never).",
    "Active, asleep in its plan": "goal g(I). +!g(I) <- .sleep(1000).",
    "Active, holding a resource of its own": "resource dock(I). +!g(I) uses dock(I) <- .sleep(1000).",
}
IDLE = "goal g(I) deadline 1000000 drop cancelled(I). +!g(I) : paid(I). resource arm. +!job uses arm."


def workload(name: str, size: int) -> str:
    source = (Path(__file__).parent / "workloads" / f"{name}.bdi").read_text(encoding="utf-8")
    return re.sub(r"size\(\d+\)", f"size({size})", source, count=1)


def seconds_for(name: str, size: int) -> float:
    agent = bdi.Agent.from_source(workload(name, size), clock="virtual")
    with contextlib.redirect_stdout(Stopwatch()) as stopwatch:
        agent.run()
    (started, _), (ended, result) = stopwatch.lines
    if result.split()[-1] != str(size):
        raise RuntimeError(f"{name} printed {result!r}")
    return ended - started


def with_goals(source: str, count: int) -> bdi.Agent:
    agent = bdi.Agent.from_source(
        f"{source} +!post(I, N) : I < N <- !!g(I); !post(I + 1, N). +!post(I, N).", clock="virtual"
    )
    agent.adopt("post", 0, count)
    agent.run(0.5)
    return agent


def bytes_for_each_goal(source: str, count: int) -> float:
    agent = with_goals(source, 10)
    gc.collect()
    tracemalloc.start()
    agent.adopt("post", 10, 10 + count)
    agent.run(0.5)
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / count


def blocks_as_goals_pass(count: int) -> list[int]:
    """The memory blocks in use after each tenth of the goals. They have targets and deadlines, and one parent."""
    agent = bdi.Agent.from_source(
        """resource arm. single last(I).
        goal job(I) deadline 1000 target last(I).
        +!work(N) cost 0 <- for (.range(_, 1, 10)) { for (.range(_, 1, N)) { ?last(I); !job(I + 1) }; count }.
        +!job(I) uses arm <- +last(I).
        last(0).""",
        clock="virtual",
    )
    blocks: list[int] = []
    agent.action(lambda: blocks.append(sys.getallocatedblocks()), name="count")
    agent.adopt("work", count // 10)
    agent.run()
    return blocks


def seconds_for_a_cycle(idle_goals: int) -> float:
    """While one more goal after another is posted and achieved."""
    agent = with_goals(f"{IDLE} +!busy <- !job; !busy.", idle_goals)
    agent.adopt("busy")
    cycles, started = 50_000, time.process_time()
    for _ in range(cycles):
        agent.step()
    return (time.process_time() - started) / cycles


def best(repeats: int, measure: Callable[..., float], *args: Any) -> float:
    return min(apart(measure, *args) for _ in range(repeats))


def claims(goals: int = 30_000, repeats: int = 5) -> Iterator[Claim]:
    """The two are timed by turns, so that a busy spell slows both."""
    runs = [(apart(seconds_for, "goal_churn", goals), apart(bare_seconds, goals)) for _ in range(repeats)]
    ours, bare = (goals / min(seconds) for seconds in zip(*runs, strict=True))
    yield Claim(
        "`goal_churn`",
        f"{figure(ours)} lifecycles a second, {ours / bare:.0%} of a bare loop's {figure(bare)}",
        f"{CHURN_GOAL:,}, or {CHURN_SHARE:.0%}",
        ours >= min(CHURN_GOAL, CHURN_SHARE * bare),
    )


def main() -> None:
    parts = ("scaling", "churn", "size", "flat", "idle")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join((*parts, *SCALING))}")
    parser.add_argument("--goals", type=int, default=100_000, help="the larger number of goals")
    parser.add_argument("--repeats", type=int, default=3, help="times are the best of so many runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*parts, *SCALING}:
        parser.error(f"there is no part named {min(unknown)}")
    many, few, repeats = options.goals, options.goals // 10, options.repeats

    for name in SCALING:
        if "scaling" in options.parts or name in options.parts:
            short, long = best(repeats, seconds_for, name, few), best(repeats, seconds_for, name, many)
            print(f"{name}: {short:.2f} s for {few:,} goals, {long:.2f} s for {many:,}: {long / short:.1f} times")
    if "churn" in options.parts:
        print_claims(claims(many, repeats))
    if "size" in options.parts:
        for kind, source in LIVE_GOALS.items():
            print(f"{kind}: {apart(bytes_for_each_goal, source, few):,.0f} bytes")
    if "flat" in options.parts:
        blocks = apart(blocks_as_goals_pass, 10 * many)
        print(f"memory blocks: {blocks[0]:,} after {many:,} goals, {blocks[-1]:,} after {10 * many:,}")
    if "idle" in options.parts:
        for count in (10, many):
            print(f"a cycle with {count:,} idle goals: {best(repeats, seconds_for_a_cycle, count) * 1e6:.1f} µs")


if __name__ == "__main__":
    main()
