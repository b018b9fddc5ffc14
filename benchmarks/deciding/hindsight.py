"""Compare bdi and the dispatch rules with the optimum in hindsight, on small days. It needs `pip install ortools`."""

import argparse
import math
from functools import partial

from compare import POLICIES, table
from ortools.sat.python import cp_model
from scenarios import SCENARIOS, Job, Scenario

TICKS = 100
"""The solver's units in a minute. Times are rounded in its favour, so no policy can beat it."""
POINTS = 10_000
"""Its units in a value of 1."""


def optimum(scenario: Scenario, jobs: list[Job], *, top_first: bool) -> dict[int, float]:
    """Return the value of each job in the best schedule that interrupts nothing, knowing arrivals and true times.

    With `top_first`, it first finishes as many jobs of top priority as it can.
    """
    model, gains, choices = cp_model.CpModel(), [], []
    intervals: dict[str, list[cp_model.IntervalVar]] = {resource: [] for resource in scenario.capacities}
    for number, job in enumerate(jobs):
        first, last = math.floor(job.arrival * TICKS), math.ceil(job.due * TICKS)
        bonus = POINTS * len(jobs) if top_first and job.priority == scenario.top_priority else 0
        taken = []
        for way in job.ways:
            if first + (length := math.floor(way.lasts * TICKS)) <= last:
                is_taken, start = model.new_bool_var(""), model.new_int_var(first, last - length, "")
                for resource in way.uses:
                    intervals[resource].append(model.new_optional_fixed_size_interval_var(start, length, is_taken, ""))
                taken.append(is_taken)
                gains.append((round(way.value * POINTS) + bonus) * is_taken)
                choices.append((number, way.value, is_taken))
        model.add_at_most_one(taken)
    for resource, capacity in scenario.capacities.items():
        model.add_cumulative(intervals[resource], [1] * len(intervals[resource]), capacity)
    model.maximize(sum(gains))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    if solver.solve(model) != cp_model.OPTIMAL:
        raise RuntimeError("the solver did not prove a schedule to be the best")
    return {number: value for number, value, is_taken in choices if solver.value(is_taken)}


def main() -> None:
    """Print a table for each scenario."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append", help="by default, all")
    parser.add_argument("--days", type=int, default=30, help="how many days, at least 2")
    parser.add_argument("--jobs", type=int, default=12, help="how many jobs a day")
    args = parser.parse_args()
    if args.days < 2:
        parser.error("a standard error needs at least 2 days")
    policies = POLICIES | {
        "optimum": partial(optimum, top_first=False),
        "optimum, top priority first": partial(optimum, top_first=True),
    }
    for name in args.scenario or SCENARIOS:
        scenario = SCENARIOS[name]
        # So few jobs compete only if they come close together: here, four times as fast as on a busy day.
        days = [scenario.day(seed, scenario.gaps["busy"] / 4)[: args.jobs] for seed in range(args.days)]
        print(table(name, scenario, {"small": days}, policies), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
