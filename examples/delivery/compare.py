"""Compare ways of choosing among goals, on the same days of orders at one depot. Prints Markdown tables."""

import argparse
import re
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from typing import Any, NamedTuple

import bdi

DAY = 480
LOCKER_SHARE = 0.6
PRIORITIES = (0.3, 0.6, 0.9)
LOADS = {"Quiet days": 8, "Busy days": 4}
"""The mean number of minutes between orders."""
BASELINE = "first come, first served"
UTILITY = "utility gained, %"


class Order(NamedTuple):
    number: int
    priority: float
    value: float
    km: float
    weight: str
    due: float


def orders_of(seed: int, mean_gap: float) -> dict[float, Order]:
    """By time of arrival."""
    random, orders = Random(seed), {}
    arrival = 0.0
    while (arrival := arrival + random.expovariate(1 / mean_gap)) < DAY:
        orders[arrival] = Order(
            number=len(orders),
            priority=random.choice(PRIORITIES),
            value=random.uniform(0.1, 1),
            km=random.uniform(2, 12),
            weight="light" if random.random() < 0.6 else "heavy",
            due=arrival + random.uniform(30, 120),
        )
    return orders


def changed(library: bdi.Library, **clauses: dict[str, Any]) -> bdi.Library:
    """With these clauses on every one of its `motives`, `goals` or managed `plans`. None takes a clause away."""
    edited = {
        kind: [
            type(each).model_validate(dict(each) | changes) if getattr(each, "has_clauses", True) else each
            for each in getattr(library, kind)
        ]
        for kind, changes in clauses.items()
    }
    return bdi.Library.model_validate(dict(library) | edited)


def policies() -> dict[str, bdi.Library]:
    """Each is the one before it with something taken away."""
    plans = Path(__file__).with_name("depot.bdi")
    full = bdi.load(plans)
    # The same check of the time that is left, as a context. That tells the look-ahead nothing.
    in_context = r"Due) & clock.now + \2 <= Due\1"
    untimed = bdi.parse(re.sub(r"_\)(\s+uses \w+)  takes (\S+ \* Km)", in_context, plans.read_text(encoding="utf-8")))
    by_priority = changed(untimed, goals={"utility": None}, plans={"cost": 0})
    return {
        "full filter": full,
        "without urgency": changed(full, goals={"urgent_from": DAY}),  # after any deadline, so never
        "without look-ahead": untimed,
        "priority alone": by_priority,
        BASELINE: changed(by_priority, motives={"priority": None}),
    }


class Day(NamedTuple):
    handed_over: list[tuple[float, int, str]]
    """The time, the order's number and the place."""
    interrupted: dict[str, str]
    """The goals whose trips were interrupted, each with its last state."""


def work(library: bdi.Library, orders: dict[float, Order]) -> Day:
    """The agent hears of an order only as it arrives."""
    clock, day = bdi.VirtualClock(), Day([], {})
    agent = bdi.Agent(library, clock=clock)

    @agent.action
    def hand_over(number: int, place: str) -> None:
        day.handed_over.append((clock.now(), number, place))

    def note_interruption(event: bdi.Event) -> None:
        if isinstance(event, bdi.GoalEvent) and (event.state == "suspended" or event.goal in day.interrupted):
            day.interrupted[event.goal] = event.state

    agent.subscribe(note_interruption)
    for arrival, order in orders.items():
        agent.run(arrival - clock.now())
        clock.advance(max(0, arrival - clock.now()))
        agent.believe("order", *order)
    agent.run()
    return day


def measures(library: bdi.Library, orders: dict[float, Order]) -> dict[str, float]:
    """Counted from what was handed over, and not from what the agent believes."""
    day, every = work(library, orders), list(orders.values())
    places = {number: place for time, number, place in day.handed_over if time <= every[number].due}
    gained = sum(every[number].value * (1 if place == "door" else LOCKER_SHARE) for number, place in places.items())
    top = [order.number in places for order in every if order.priority == PRIORITIES[-1]]
    return {
        UTILITY: 100 * gained / sum(order.value for order in every),
        "deadlines met, %": 100 * len(places) / len(every),
        "top priority met, %": 100 * fmean(top),
        "goals interrupted": len(day.interrupted),
        "of which expired": list(day.interrupted.values()).count("expired"),
    }


def table(title: str, results: dict[str, list[dict[str, float]]]) -> str:
    """Means, with the standard deviation in brackets; then the lead over the baseline, with its standard error."""
    baseline = results[BASELINE]
    rows = [[title, *baseline[0], "lead in utility"]]
    rows.append(["---"] * len(rows[0]))
    for name, days in results.items():
        columns = [[day[key] for day in days] for key in baseline[0]]
        leads = [day[UTILITY] - same_day[UTILITY] for day, same_day in zip(days, baseline, strict=True)]
        lead = "" if name == BASELINE else f"{fmean(leads):+.1f} ± {stdev(leads) / len(leads) ** 0.5:.1f}"
        rows.append([name, *[f"{fmean(column):.1f} ({stdev(column):.1f})" for column in columns], lead])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many days, at least 2")
    seeds = parser.parse_args().seeds
    if seeds < 2:
        parser.error("a spread needs at least 2 seeds")
    libraries = policies()
    for title, mean_gap in LOADS.items():
        days = [orders_of(seed, mean_gap) for seed in range(seeds)]
        results = {name: [measures(library, day) for day in days] for name, library in libraries.items()}
        print(table(title, results), end="\n\n")


if __name__ == "__main__":
    main()
