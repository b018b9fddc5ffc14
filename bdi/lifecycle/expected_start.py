"""Works out when a Prevented goal is expected to start, for `why`. Nothing that the agent does depends on it."""

from __future__ import annotations

from dataclasses import replace
from math import inf
from operator import attrgetter
from typing import NamedTuple

from bdi.lifecycle.conflicts import conflicts_of
from bdi.lifecycle.contenders import HORIZON, is_timed, resources_of, timed_plan
from bdi.lifecycle.goal_base import base_of
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.look_ahead import after_conflicts, free_times
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.timetable import Places, TimedPlan, start_times


class Outlook(NamedTuple):
    """What a waiting goal can expect, if no other goal arrives."""

    start: float | None
    """None if the look-ahead has no place for it before its deadline."""
    goal: LiveGoal
    """The goal itself, or the alternative that is to run in its place."""


def outlook(goal: LiveGoal) -> Outlook | None:
    """Return the goal's outlook. Return None if that depends on a plan with no `takes`, or on too many goals."""
    base = base_of(goal)
    if (look_ahead := base.group.look_ahead) is None or goal.state is not PREVENTED or goal.rival is not None:
        return None
    queues = [entry.queue for entry in base.prevented.entries.get(goal, ())]
    waiting = {entry.goal: None for queue in queues for entry in queue.heap + queue.latecomers}
    ahead = [other for other in waiting if other is not None and other.rank < goal.rank]
    entry = look_ahead.contenders.entries.get(goal)
    if entry is None or not entry.plans or not all(map(is_timed, ahead)):
        return _in_order_of_rank(goal, ahead) if len(ahead) <= HORIZON else None
    if len(look_ahead.contenders.around(entry)) > HORIZON:
        return None
    table = look_ahead.timetable(entry)
    number = table.job_of(goal)
    if all(
        inf in (plan.not_before, *[table.places[each][0] for each in plan.resources]) for plan in table.jobs[number]
    ):
        return None
    return Outlook(table.start_of(number), table.chosen[number].goal if number in table.chosen else goal)


def _in_order_of_rank(goal: LiveGoal, ahead: list[LiveGoal]) -> Outlook | None:
    """Add up the best plans of the goals ahead. This is for a queue in which the look-ahead moves nobody."""
    now = goal.core.now()
    places: Places = {}
    plans: list[TimedPlan] = []
    for each in [*sorted([other for other in ahead if other.options], key=attrgetter("rank")), goal]:
        if not each.options:
            return None
        option = max(each.options, key=lambda option: option.net_utility(each.utility))
        keys = [(conflicts_of(each).claims.keeper(claim[0]), claim) for claim in resources_of(each, option)]
        places |= {key: free_times(each, key[1], now) for key in keys if key not in places}
        plan = after_conflicts(timed_plan(each, option, keys, 0 if each is goal else option.time_needed), now)
        plans.append(replace(plan, deadline=inf))
    starts = start_times(plans, places, now)
    return Outlook(starts[-1], goal) if len(starts) == len(plans) and starts[-1] < goal.deadline else None
