"""Textbook dispatch rules, in plain Python. None of them interrupts a job, except at its deadline."""

import heapq
from collections.abc import Callable

from scenarios import Job, Scenario

RULES: dict[str, Callable[[Job], object]] = {
    "first come": lambda job: job.arrival,
    "earliest deadline": lambda job: job.due,
    "priority": lambda job: (-job.priority, job.arrival),
    "priority, then value": lambda job: (-job.priority, -job.ways[0].value),
    "value for the time": lambda job: -job.ways[0].value / job.ways[0].takes,
}


def dispatch(scenario: Scenario, jobs: list[Job], rank: Callable[[Job], object]) -> dict[int, float]:
    """Return the value of each job that is finished in time, by number.

    At each event, each waiting job in turn takes its first way that is free and is estimated to be in time.
    """
    free, waiting, gained = dict(scenario.capacities), [], {}
    events: list[tuple[float, int, tuple[str, ...]]] = [(job.arrival, number, ()) for number, job in enumerate(jobs)]
    while events:
        now, number, released = heapq.heappop(events)
        for resource in released:
            free[resource] += 1
        waiting = [each for each in waiting if jobs[each].due > now] + ([] if released else [number])
        for number in sorted(waiting, key=lambda each: rank(jobs[each])):
            job = jobs[number]
            usable = (way for way in job.ways if now + way.takes <= job.due and all(free[each] for each in way.uses))
            if way := next(usable, None):
                waiting.remove(number)
                for resource in way.uses:
                    free[resource] -= 1
                heapq.heappush(events, (min(now + way.lasts, job.due), number, way.uses))
                if now + way.lasts <= job.due:
                    gained[number] = way.value
    return gained
