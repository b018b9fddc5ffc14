"""Builds the messages by which the filter activates or refuses a goal, with the figures behind each decision."""

from __future__ import annotations

from functools import lru_cache
from operator import attrgetter
from typing import Any

from bdi.lifecycle.claims import label_of
from bdi.lifecycle.conflicts import ENOUGH_BLOCKERS, Candidate, Contest, are_part_of
from bdi.lifecycle.goals import UNPROTECTED, LiveGoal
from bdi.lifecycle.messages import Activate, Decision, Preempt, Prevent, ReplaceAlternative
from bdi.lifecycle.options import Option
from bdi.lifecycle.reasons import BlockerFigures, OptionFigures, Reason
from bdi.lifecycle.specs import PlanSpec


def activate(goal: LiveGoal, option: Option, net_utility: float, blocked: list[Candidate]) -> Activate:
    """Make the message that starts a free option. Its reason names a better one that is `blocked`, if any."""
    if option.run is None and not blocked:
        return Activate(goal, _unopposed(option.plan, net_utility), option)
    details = _figures(goal, Candidate(option, net_utility, (), ())).stated()
    if blocked and (best := max(blocked, key=attrgetter("net_utility"))).net_utility > net_utility:
        details["passed_over"] = _figures(goal, best)
    return Activate(goal, Reason("free_plan", details), option)


def displace(kind: type[ReplaceAlternative | Preempt], goal: LiveGoal, chosen: Candidate, why: str) -> Decision:
    """Make the message that starts an option at the expense of its blockers."""
    return kind(goal, Reason(why, _figures(goal, chosen).stated()), chosen)


def prevent(goal: LiveGoal, candidates: list[Candidate], why: str, **details: Any) -> Prevent:
    """Make the message that refuses a goal, with the figures for each of its options."""
    awaited = [contest for each in candidates for contest in _worth_waiting_on(goal, each)]
    options = tuple([_figures(goal, each) for each in candidates])
    return Prevent(goal, Reason(why, {"priority": goal.priority, "options": options, **details}), awaited)


@lru_cache(256)
def _unopposed(plan: PlanSpec, net_utility: float) -> Reason:
    """Make the reason for an option that nothing opposed. Many goals share one."""
    return Reason("free_plan", {"plan": plan.reference, "net_utility": net_utility})


def _worth_waiting_on(goal: LiveGoal, candidate: Candidate) -> list[Contest]:
    """List the contests whose end could change the filter's answer."""
    if goal.is_urgent:
        return list(candidate.contests)
    if (rival := goal.rival) is not None:
        return [each for each in candidate.contests if not are_part_of(rival, each.holders)]
    return [*candidate.contests[:1]]  # the option stays blocked until the last one ends, so any will do


def _figures(goal: LiveGoal, candidate: Candidate) -> OptionFigures:
    option = candidate.option
    blockers = [
        BlockerFigures(
            blocker.label,
            tuple([label_of(each.claim) for each in candidate.contests if blocker in each.holders]),
            blocker.priority,
            blocker.net_utility(whole=True) if blocker.is_running else None,
            blocker.protection() > UNPROTECTED,
            "" if blocker.core is goal.core else blocker.core.name,
        )
        for blocker in candidate.blockers[:ENOUGH_BLOCKERS]
    ]
    whole = None if option.run is None else option.net_utility(goal.utility, whole=True)
    return OptionFigures(option.plan.reference, candidate.net_utility, whole, tuple(blockers) or None)
