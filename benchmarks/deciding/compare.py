"""Compare bdi with textbook dispatch rules on the same days of jobs. Prints Markdown tables."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean, stdev

from rules import RULES, dispatch
from scenarios import SCENARIOS, Job, Scenario, run_agent

Policy = Callable[[Scenario, list[Job]], dict[int, float]]
POLICIES: dict[str, Policy] = {"bdi": run_agent} | {name: partial(dispatch, rank=rank) for name, rank in RULES.items()}
MEASURES = ("utility", "deadlines", "top priority")


def measures(scenario: Scenario, jobs: list[Job], gained: dict[int, float]) -> tuple[float, ...]:
    """Return the percentages of the value that was gained, the deadlines that were met, and those of top priority."""
    top = [number in gained for number, job in enumerate(jobs) if job.priority == scenario.top_priority]
    utility = sum(gained.values()) / sum(job.ways[0].value for job in jobs)
    return 100 * utility, 100 * len(gained) / len(jobs), 100 * fmean(top or [True])


def table(title: str, scenario: Scenario, loads: dict[str, list[list[Job]]], policies: dict[str, Policy]) -> str:
    """Make a table of each policy's means over the days of each load, with their standard errors."""
    rows = [[title, *[f"{load}: {measure}" for load in loads for measure in MEASURES]]]
    rows.append(["---"] * len(rows[0]))
    for name, policy in policies.items():
        rows.append([name])
        for days in loads.values():
            columns = zip(*[measures(scenario, jobs, policy(scenario, jobs)) for jobs in days], strict=True)
            rows[-1] += [f"{fmean(each):.1f} ± {stdev(each) / len(each) ** 0.5:.1f}" for each in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    """Print a table for each scenario."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append", help="by default, all")
    parser.add_argument("--days", type=int, default=100, help="how many days, at least 2")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.days < 2:
        parser.error("a standard error needs at least 2 days")
    seeds = range(args.first_seed, args.first_seed + args.days)
    for name in args.scenario or SCENARIOS:
        scenario = SCENARIOS[name]
        loads = {load: [scenario.day(seed, gap) for seed in seeds] for load, gap in scenario.gaps.items()}
        print(table(name, scenario, loads, POLICIES), end="\n\n")


if __name__ == "__main__":
    main()
