"""What ten times the work costs, in CPU time and in memory, for every workload.

Memory is the size of all the objects that are alive at the `result` line. Apart from the beliefs or the agents that the
workload itself keeps, it may grow by a byte for each further unit of work. The room that a dict has left from when it
was fuller is given separately: Python keeps it until the dict has been filled again.
"""

from __future__ import annotations

import gc
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from in_process import Job, by_run, job_taking
from measuring import apart
from tables import Claim, figure, print_claims
from workload_table import ALL_WORKLOADS, chosen

MAX_TIMES = 13
SMALL_SECONDS = 0.06
TURNS = 3
# For what is bounded, but not yet full in the smaller run.
SLACK_BYTES = 20_000
_SMALL_DICT = 4096
_PLAIN_DATA = (dict, OrderedDict, list, tuple, str, int, float)


class Bytes(NamedTuple):
    used: int
    spare: int


class Heap(NamedTuple):
    used: int
    spare: int
    beliefs: int
    belief_bytes: int


def bytes_from(roots: list[object], follows: Callable[[object], bool] = lambda _: True) -> Bytes:
    seen: set[int] = set()
    total = spare = 0
    while roots:
        fresh = {id(each): each for each in roots if id(each) not in seen and follows(each)}
        seen.update(fresh)
        total += sum(map(sys.getsizeof, fresh.values()))
        dicts = [each for each in fresh.values() if issubclass(type(each), dict)]
        spare += sum(map(spare_room, dicts))
        # The collector doesn't list the keys of a dict if they are all text.
        roots = [*gc.get_referents(*fresh.values()), *(key for each in dicts for key in dict.keys(each))]
    return Bytes(total - spare, spare)


def spare_room(table: dict[object, object]) -> int:
    size = dict.__sizeof__(table)
    return 0 if size < _SMALL_DICT else max(0, size - dict.fromkeys(dict.keys(table)).__sizeof__())


def is_part_of_beliefs(value: object) -> bool:
    return type(value) in _PLAIN_DATA or type(value).__module__.startswith(("bdi.terms", "bdi.beliefs"))


def heap_at_result(job: Job) -> Heap:
    found = []

    def look() -> None:
        gc.collect()
        whole = bytes_from(gc.get_objects())
        relations = [relation for agent in job.system.agents.values() for relation in agent.core.beliefs.values()]
        beliefs = sum(1 for relation in relations for _ in relation)
        found.append(Heap(*whole, beliefs, bytes_from(relations, is_part_of_beliefs).used))

    if job.workload.is_all_at_once:
        job.seconds(by_run, at_end=look)
    else:
        job.seconds(by_run, at_result=look)
    return found[0]


def memory_claim(small: Job, large: Job) -> Claim:
    workload, before, after = small.workload, heap_at_result(small), heap_at_result(large)
    more_work = workload.work(large.size) - workload.work(small.size)
    grown, spare, beliefs, belief_bytes = (new - old for new, old in zip(after, before, strict=True))
    notes = []
    if workload.counted_belief:
        notes.append(f"{figure(grown / more_work)} until the agent is gone")
        grown = heap_at_result(small).used - before.used
    elif beliefs >= more_work / 2:
        notes.append(f"{figure(belief_bytes / beliefs)} for each belief")
        grown -= belief_bytes
    if spare > more_work:
        notes.append(f"{figure(spare / more_work)} of spare room in dicts")
    measured = figure(max(0, grown) / more_work) + f", besides {' and '.join(notes)}" * bool(notes)
    what = f"{workload.name}, bytes kept for each of {more_work:,} more {workload.unit}"
    return Claim(what, measured, f"at most 1, plus {SLACK_BYTES:,} in all", grown <= more_work + SLACK_BYTES)


def claims_of(name: str) -> list[Claim]:
    workload = ALL_WORKLOADS[name]
    small = job_taking(workload, SMALL_SECONDS)
    large = Job(workload, workload.size_for(10 * workload.work(small.size)))
    turns = [(small.seconds(by_run), large.seconds(by_run)) for _ in range(TURNS)]
    short, long = map(min, zip(*turns, strict=True))
    times = 10 * (long / workload.work(large.size)) / (short / workload.work(small.size))
    what = f"{name}, time for ten times {workload.work(small.size):,} {workload.unit}"
    timed = Claim(what, f"{times:.1f} times", f"at most {MAX_TIMES}", times <= MAX_TIMES)
    return [timed, memory_claim(small, large)]


def claims(names: Iterable[str] = ALL_WORKLOADS) -> Iterator[Claim]:
    for name in names:
        yield from apart(claims_of, name)


if __name__ == "__main__":
    print_claims(claims(chosen(__doc__, ALL_WORKLOADS) or ALL_WORKLOADS))
