"""Three scenarios in which jobs compete for resources: their random days, and how bdi does on one."""

import runpy
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import bdi

HERE = Path(__file__).parent
DELIVERY = HERE.parents[1] / "examples" / "delivery"
depot = runpy.run_path(str(DELIVERY / "compare.py"))
DAY = depot["DAY"]


class Way(NamedTuple):
    """One way to do a job."""

    uses: tuple[str, ...]
    takes: float
    """The estimate."""
    lasts: float
    """The true time."""
    value: float


class Job(NamedTuple):
    """A piece of work. Its ways are listed best first, and `fact` is the belief that tells the agent of it."""

    arrival: float
    priority: float
    due: float
    ways: list[Way]
    fact: tuple[object, ...]


class Scenario(NamedTuple):
    """A plan file, its resources, and the jobs that come in on a day."""

    plans: Path
    capacities: dict[str, int]
    top_priority: float
    gaps: dict[str, float]
    """For quiet and for busy days, the mean number of minutes between jobs."""
    day: Callable[[int, float], list[Job]]
    """Makes a day's jobs from a seed and a gap."""


def arrivals(random: Random, gap: float) -> Iterator[tuple[int, float]]:
    """Yield each job's number and time of arrival."""
    number, time = 0, 0.0
    while (time := time + random.expovariate(1 / gap)) < DAY:
        yield number, time
        number += 1


def depot_day(seed: int, gap: float) -> list[Job]:
    """Return the delivery example's orders as jobs."""
    jobs = []
    for arrival, order in depot["orders_of"](seed, gap).items():
        paces = {"van": 3, "bike": 5} if order.weight == "light" else {"van": 3}
        ways = [
            Way((vehicle,), pace * km, pace * km, value)
            for km, value in ((order.km, order.value), (order.km / 2, order.value * depot["LOCKER_SHARE"]))
            for vehicle, pace in paces.items()
        ]
        jobs.append(Job(arrival, order.priority, order.due, ways, ("order", *order)))
    return jobs


PARTS = {
    "shaft": [(("fitter", "lathe"), 1), (("fitter", "mill"), 1.5)],
    "plate": [(("fitter", "mill"), 1)],
    "drum": [(("fitter", "lathe", "crane"), 1)],
    "frame": [(("fitter", "mill", "crane"), 1)],
}
"""For each kind of part, the resources of each way to make it, and how many times as long that way takes."""


def workshop_day(seed: int, gap: float) -> list[Job]:
    """Return jobs that each need two or three resources at once."""
    random, jobs = Random(seed), []
    for number, arrival in arrivals(random, gap):
        (priority,) = random.choices((0.2, 0.5, 0.8), weights=(5, 3, 2))
        (kind,) = random.choices(list(PARTS), weights=(4, 2, 2, 1))
        value, minutes = random.uniform(0.2, 1), random.uniform(5, 40)
        due = arrival + minutes + random.uniform(15, 150)
        ways = [Way(uses, factor * minutes, factor * minutes, value) for uses, factor in PARTS[kind]]
        jobs.append(Job(arrival, priority, due, ways, ("job", number, priority, value, due, kind, minutes)))
    return jobs


def build_farm_day(seed: int, gap: float) -> list[Job]:
    """Return jobs that last between half and one and a half times their estimates."""
    random, jobs = Random(seed), []
    for number, arrival in arrivals(random, gap):
        priority, value = random.choice((0.2, 0.4, 0.6, 0.8)), random.uniform(0.1, 1)
        estimate = 3 * 10 ** random.random()
        minutes, due = estimate * random.uniform(0.5, 1.5), arrival + estimate * random.uniform(2, 6)
        way = Way(("runner",), estimate, minutes, value)
        jobs.append(Job(arrival, priority, due, [way], ("job", number, priority, value, due, estimate, minutes)))
    return jobs


SCENARIOS = {
    "depot": Scenario(DELIVERY / "depot.bdi", {"van": 2, "bike": 2}, 0.9, {"quiet": 8, "busy": 4}, depot_day),
    "workshop": Scenario(
        HERE / "workshop.bdi",
        {"fitter": 3, "lathe": 2, "mill": 1, "crane": 1},
        0.8,
        {"quiet": 10, "busy": 6},
        workshop_day,
    ),
    "build farm": Scenario(HERE / "build_farm.bdi", {"runner": 3}, 0.8, {"quiet": 5, "busy": 3}, build_farm_day),
}


def run_agent(scenario: Scenario, jobs: list[Job]) -> dict[int, float]:
    """Tell an agent of each job as it arrives. Return the value of each job that it finished in time, by number."""
    clock, gained = bdi.VirtualClock(), {}
    agent = bdi.Agent(bdi.load(scenario.plans), clock=clock)

    def finish(number: int, place: str = "door") -> None:
        if clock.now() <= jobs[number].due:
            gained[number] = jobs[number].ways[0 if place == "door" else -1].value

    agent.action(lambda number: finish(number), name="finish")
    agent.action(lambda number, place: finish(number, place), name="hand_over")
    for job in jobs:
        agent.run(job.arrival - clock.now())
        clock.advance(max(0, job.arrival - clock.now()))
        agent.believe(*job.fact)
    agent.run()
    return gained
