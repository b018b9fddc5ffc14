"""The rule of the look-ahead: which waiting jobs can be done in time, by which plans, and in what order.

It is a form of best-effort scheduling, and knows only times and places. `look_ahead.py` applies it to the filter.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.options import Option

MARGIN = 1.25
"""A job is at risk if it would be late were everything up to its end to take so many times its estimate."""


@dataclass(slots=True, eq=False)
class TimedPlan:
    """An option of a goal, with the figures that scheduling needs."""

    goal: LiveGoal
    option: Option
    resources: tuple[Hashable, ...]
    takes: float
    deadline: float
    net_utility: float
    density: float
    """Its worth for the time: the utility to be expected, over `takes`."""
    turn: tuple[float, ...]
    """The order in which admitted plans run. The deadline comes first."""
    not_before: float = float("-inf")
    """When its conflicts, other than over resources, are expected to end."""


Job: TypeAlias = Sequence[TimedPlan]
"""The plans of a goal and of its alternatives, of which one is enough. The highest net utility comes first."""
Places: TypeAlias = dict[Any, list[float]]
"""For each resource, the times at which its places are expected to be free, earliest first."""

BY_TURN = attrgetter("turn")


def start_times(plans: Sequence[TimedPlan], places: Places, now: float) -> list[float]:
    """Return when each plan starts if they run in this order. The list stops before one that would be late."""
    free = {resource: times.copy() for resource, times in places.items()}
    starts = []
    for plan in plans:
        start = plan.not_before if plan.not_before > now else now
        for resource in plan.resources:
            if free[resource][0] > start:
                start = free[resource][0]
        end = start + plan.takes
        if end >= plan.deadline:
            break
        for resource in plan.resources:
            times = free[resource]
            del times[bisect_right(times, start) - 1]  # the place that would stand idle for the least time
            insort(times, end)
        starts.append(start)
    return starts


class Timetable:
    """The jobs that are admitted, each with one of its plans, in the order in which they are to run."""

    def __init__(self, jobs: Sequence[Job], places: Places, now: float) -> None:
        """`jobs` are in the order of their claims to be admitted: by priority, and then by worth for the time."""
        self.jobs, self.places, self.now = jobs, places, now
        self.chosen = {number: job[0] for number, job in enumerate(jobs)}
        """The plan of each admitted job, by the job's place in `jobs`."""
        self.order = sorted(self.chosen.values(), key=BY_TURN)
        self.starts = start_times(self.order, places, now)
        if len(self.starts) < len(self.order):
            self._admit()

    def _admit(self) -> None:
        """Admit each job by its quickest plan that fits. Then spend the time that is left on better plans."""
        self.chosen, self.order, self.starts = {}, [], []
        for number, job in enumerate(self.jobs):
            self._choose_first_that_fits(number, sorted(job, key=attrgetter("takes")))
        for number in sorted(self.chosen, key=lambda each: -self.jobs[each][0].density):
            job = self.jobs[number]
            self._choose_first_that_fits(number, job[: job.index(self.chosen[number])])

    def _choose_first_that_fits(self, number: int, plans: Sequence[TimedPlan]) -> None:
        for plan in plans:
            order = self.order.copy()
            if number in self.chosen:
                order.remove(self.chosen[number])
            insort(order, plan, key=BY_TURN)
            if len(starts := start_times(order, self.places, self.now)) == len(order):
                self.chosen[number], self.order, self.starts = plan, order, starts
                return

    def job_of(self, goal: LiveGoal) -> int:
        """Return the place in `jobs` of the goal's job."""
        return next(number for number, job in enumerate(self.jobs) for plan in job if plan.goal is goal)

    def start_of(self, number: int) -> float | None:
        """Return when a job is expected to start, or None if it is not admitted."""
        return self.starts[self.order.index(self.chosen[number])] if number in self.chosen else None

    def to_start_now(self) -> Iterator[TimedPlan]:
        """Yield the plans that may start now, best first."""
        due = [plan for plan, start in zip(self.order, self.starts, strict=True) if start <= self.now]
        if due:
            yield from self._at_risk(above=due[0].goal.priority)
            yield from due
        # A place stands idle only for the sake of an admitted job.
        for number, job in enumerate(self.jobs):
            yield from (plan for plan in job if self._is_free(plan) and self.harmed_by(number, plan) is None)

    def _at_risk(self, above: float) -> Iterator[TimedPlan]:
        """Yield the plans of top priority that have little time to spare, if they can go first at no one's cost."""
        top = self.chosen[min(self.chosen)].goal.priority
        for plan, start in zip(self.order, self.starts, strict=True) if top > above else ():
            is_at_risk = (
                plan.goal.priority == top and MARGIN * (start + plan.takes - self.now) > plan.deadline - self.now
            )
            if is_at_risk and self._is_free(plan) and self.harmed_by(self.job_of(plan.goal), plan) is None:
                yield plan

    def harmed_by(self, number: int, plan: TimedPlan) -> TimedPlan | None:
        """Return an admitted plan that would be late, or lost to a worse alternative, if this job started now.

        A job that is not admitted need not spare those of lower priority.
        """
        own = self.chosen.get(number)
        if own is None:
            return self.first_late([plan, *[each for each in self.order if each.goal.priority >= plan.goal.priority]])
        if own.goal.utility > plan.goal.utility:
            return own
        return self.first_late([plan, *[each for each in self.order if each is not own]])

    def first_late(self, plans: Sequence[TimedPlan], places: Places | None = None) -> TimedPlan | None:
        """Return the first of these plans that would be late if they ran in this order, or None."""
        in_time = len(start_times(plans, places or self.places, self.now))
        return plans[in_time] if in_time < len(plans) else None

    def _is_free(self, plan: TimedPlan) -> bool:
        return plan.not_before <= self.now and all(self.places[each][0] <= self.now for each in plan.resources)
