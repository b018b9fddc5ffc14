"""What ten times the work costs, in CPU time and in memory, for every workload.

Memory is the size of all the objects that are alive at the `result` line. It may grow by what the workload itself
keeps, its beliefs or its agents, and by no more than a byte for each further unit of work.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from in_process import Job, by_run
from measuring import apart
from tables import Claim, figure, print_claims
from workload_table import ALL_WORKLOADS, chosen

MOST_TIMES = 13
SMALL_SECONDS = 0.08
TURNS = 3
# For what is bounded, but not yet full in the smaller run.
SLACK_BYTES = 20_000


class Heap(NamedTuple):
    total_bytes: int
    beliefs: int
    belief_bytes: int


def bytes_from(roots: list[object], follows: Callable[[object], bool] = lambda _: True) -> int:
    seen: set[int] = set()
    total = 0
    while roots:
        fresh = {id(each): each for each in roots if id(each) not in seen and follows(each)}
        seen.update(fresh)
        total += sum(map(sys.getsizeof, fresh.values()))
        # The collector doesn't list the keys of a dict if they are all text.
        roots = [*gc.get_referents(*fresh.values()), *(key for d in fresh.values() if type(d) is dict for key in d)]
    return total


def is_part_of_beliefs(value: object) -> bool:
    kind = type(value)
    return kind in (dict, list, tuple, str, int, float) or kind.__module__.startswith(("bdi.terms", "bdi.beliefs"))


def heap_at_result(job: Job) -> Heap:
    found = []

    def look() -> None:
        gc.collect()
        bases = [agent.mind.beliefs for agent in job.system.agents.values()]
        beliefs = sum(1 for base in bases for relation in base.values() for _ in relation)
        found.append(Heap(bytes_from(gc.get_objects()), beliefs, bytes_from(bases, is_part_of_beliefs)))

    job.seconds(by_run, at_result=look)
    return found[0]


def memory_claim(small: Job, large: Job) -> Claim:
    workload, before, after = small.workload, heap_at_result(small), heap_at_result(large)
    what, more_work = f"{workload.name}, memory", workload.work(large.size) - workload.work(small.size)
    grown, beliefs, belief_bytes = (new - old for new, old in zip(after, before, strict=True))
    if workload.counted_belief:
        left = heap_at_result(small).total_bytes - before.total_bytes
        measured = f"{figure(max(0, left) / more_work)} bytes left of each agent that is gone"
        return Claim(what, f"{measured}, of {figure(grown / more_work)}", "at most 1", left <= more_work + SLACK_BYTES)
    needed = ""
    if beliefs >= more_work / 2:
        grown, needed = grown - belief_bytes, f", besides {figure(belief_bytes / beliefs)} for each belief"
    measured = f"{figure(max(0, grown) / more_work)} bytes more for each of {more_work:,} more {workload.unit}{needed}"
    return Claim(what, measured, "at most 1", grown <= more_work + SLACK_BYTES)


def claims_of(name: str) -> list[Claim]:
    workload = ALL_WORKLOADS[name]
    small = Job(workload, workload.fitting_size(lambda size: Job(workload, size).warm_seconds(), SMALL_SECONDS))
    large = Job(workload, workload.size_for(10 * workload.work(small.size)))
    memory = memory_claim(small, large)  # first, since it also compiles the plans
    turns = [(small.seconds(by_run), large.seconds(by_run)) for _ in range(TURNS)]
    short, long = map(min, zip(*turns, strict=True))
    times = 10 * (long / workload.work(large.size)) / (short / workload.work(small.size))
    what = f"{name}, time for ten times {workload.work(small.size):,} {workload.unit}"
    return [Claim(what, f"{times:.1f} times", f"at most {MOST_TIMES}", times <= MOST_TIMES), memory]


def claims(names: Iterable[str] = ALL_WORKLOADS) -> Iterator[Claim]:
    for name in names:
        yield from apart(claims_of, name)


if __name__ == "__main__":
    print_claims(claims(chosen(__doc__, ALL_WORKLOADS) or ALL_WORKLOADS))
