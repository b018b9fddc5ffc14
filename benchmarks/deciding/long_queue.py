"""Measure the CPU time for each goal of a long queue, with and without the look-ahead. Prints a Markdown table."""

import argparse
import time
from random import Random

import bdi

QUEUES = {
    "no `takes`, so no look-ahead": ("", 2.0),
    "all can meet their deadlines": ("takes 1", 2.0),
    "half must miss them": ("takes 1", 0.5),
}
"""For each queue, the plan's clause, and the latest deadline as a share of the time that all the goals would take."""


def microseconds_each(clause: str, share: float, count: int) -> float:
    """Adopt so many goals of random worth for one resource, and run until all have ended."""
    random = Random(0)
    source = f"resource desk. +!serve(_) uses desk {clause} <- .sleep(1). -!serve(_)[error(expired)]."
    agent, started = bdi.Agent.from_source(source, clock="virtual"), time.process_time()
    for number in range(count):
        priority, deadline = random.choice((0.2, 0.5, 0.8)), count * share * random.uniform(0.5, 1)
        agent.adopt("serve", number, priority=priority, utility=random.random(), deadline=deadline)
    agent.run()
    return 1e6 * (time.process_time() - started) / count


def main() -> None:
    """Print a row for each queue."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 10_000, 100_000])
    sizes = parser.parse_args().sizes
    print("| queue |", *[f"{size:,} goals |" for size in sizes])
    print("|---" * (len(sizes) + 1) + "|")
    for name, queue in QUEUES.items():
        microseconds_each(*queue, count=100)  # imports and compiles what the engine leaves until it is needed
        print(f"| {name} |", *[f"{microseconds_each(*queue, size):.0f} µs |" for size in sizes], flush=True)


if __name__ == "__main__":
    main()
