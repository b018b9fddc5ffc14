"""F, the filter: whether a Ready goal becomes Active, with which plan, and at whose expense."""

from __future__ import annotations

from typing import Any, NamedTuple

from bdi.lifecycle.claims import label_of
from bdi.lifecycle.conflicts import Conflicts, Contest, blockers
from bdi.lifecycle.goals import LiveGoal, Option
from bdi.lifecycle.messages import Kind, Message
from bdi.lifecycle.reasons import Reason


class Candidate(NamedTuple):
    """An option, and what stands in its way."""

    option: Option
    net_utility: float
    contests: list[Contest]
    blockers: list[LiveGoal]

    @property
    def running_blockers(self) -> list[LiveGoal]:
        return [blocker for blocker in self.blockers if blocker.is_running]


class Filter:
    def __init__(self, conflicts: Conflicts) -> None:
        self._conflicts = conflicts

    def decide(self, goal: LiveGoal) -> Message:
        candidates = self.candidates(goal)

        # 1. There is a plan that conflicts with nothing.
        if free := [each for each in candidates if not each.blockers]:
            return _activate("ADD-I-Q", goal, _best_plan_1(free), "free_plan")

        # 2. Only an alternative is in the way.
        rival = goal.motive.active if goal.motive and goal.motive.active is not goal else None
        if rival and (contenders := [each for each in candidates if _all_part_of(rival, each.blockers)]):
            best = _best_plan_1(contenders)
            if rival.is_running and rival.motive and rival.motive.is_committed:
                return _prevent(goal, candidates, "committed", rival=rival.label)
            if not rival.is_running or best.net_utility > rival.net_utility():
                return _activate("BEST-ALT", goal, best._replace(blockers=[rival]), "better_alternative")
            return _prevent(goal, candidates, "worse_alternative", rival=rival.label, remainder=rival.net_utility())

        # 3. Only an urgent goal may displace others.
        if not goal.is_urgent:
            return _prevent(goal, candidates, "conflict")

        # 4. Against waiting goals, priority decides. Against running ones, net utility or priority.
        candidates_past_waiting = [each for each in candidates if _outranks_waiting(goal, each)]
        if unopposed := [each for each in candidates_past_waiting if not each.running_blockers]:
            return _activate("BEST-T-GS", goal, _best_plan_1(unopposed), "urgent")
        if interesting := [each for each in candidates_past_waiting if _outweighs_running(goal, each)]:
            return _activate("BEST-T-GS", goal, _best_plan_2(interesting), "urgent")
        return _prevent(goal, candidates, "outweighed")

    def candidates(self, goal: LiveGoal) -> list[Candidate]:
        over_aims = self._conflicts.contests(goal, goal.aims) if goal.aims else []
        found = []
        for option in goal.options:
            contests = over_aims + self._conflicts.contests(goal, option.wants) if option.wants else over_aims
            found.append(Candidate(option, option.net_utility(goal.utility), contests, contests and blockers(contests)))  # type: ignore[arg-type]
        return found


def _best_plan_1(candidates: list[Candidate]) -> Candidate:
    """By net utility. A remainder comes first among the options, so it wins a tie."""
    return candidates[0] if len(candidates) == 1 else max(candidates, key=lambda each: each.net_utility)


def _best_plan_2(candidates: list[Candidate]) -> Candidate:
    """By the paper's formula 10, which also counts how many goals a plan would disturb."""
    return max(candidates, key=lambda each: (each.net_utility + 1 / len(each.running_blockers)) / 2)


def _all_part_of(rival: LiveGoal, goals: list[LiveGoal]) -> bool:
    return all(goal is rival or rival in goal.ancestors() for goal in goals)


def _outranks_waiting(goal: LiveGoal, candidate: Candidate) -> bool:
    waiting = [blocker for blocker in candidate.blockers if not blocker.is_running]
    return all(goal.priority > max(blocker.priority, blocker.protection()) for blocker in waiting)


def _outweighs_running(goal: LiveGoal, candidate: Candidate) -> bool:
    running, preempts = candidate.running_blockers, goal.spec.goal.preempts
    if any(goal.priority <= blocker.protection() for blocker in running):
        return False
    theirs = round(sum(blocker.net_utility(whole=True) for blocker in running), 12)
    by_utility = candidate.option.net_utility(goal.utility, whole=True) > theirs
    by_priority = all(goal.priority > blocker.priority for blocker in running)
    return (by_utility and preempts != "priority") or (by_priority and preempts != "utility")


def _activate(kind: Kind, goal: LiveGoal, chosen: Candidate, why: str) -> Message:
    return Message(kind, goal, Reason(why, _describe(goal, chosen)), chosen.option, chosen.blockers)


def _prevent(goal: LiveGoal, candidates: list[Candidate], why: str, **details: Any) -> Message:
    # For a goal that isn't urgent, an option stays blocked until its last contest ends, so any one will do to wait on.
    awaited = [
        contest for each in candidates for contest in (each.contests if goal.is_urgent else _decisive(goal, each))
    ]
    options = [_describe(goal, each) for each in candidates]
    return Message("PREVENTED", goal, Reason(why, {"priority": goal.priority, "options": options, **details}), awaited)


def _decisive(goal: LiveGoal, candidate: Candidate) -> list[Contest]:
    rival = goal.motive.active if goal.motive else None
    with_others = [each for each in candidate.contests if not (rival and _all_part_of(rival, each.holders))]
    return with_others[:1] if rival is None else with_others


def _describe(goal: LiveGoal, candidate: Candidate) -> dict[str, Any]:
    details: dict[str, Any] = {"plan": candidate.option.plan.reference, "net_utility": candidate.net_utility}
    if candidate.option.run is not None:
        details["whole_net_utility"] = candidate.option.net_utility(goal.utility, whole=True)
    if candidate.blockers:
        details["blockers"] = [
            {
                "goal": blocker.label,
                "over": [label_of(each.claim) for each in candidate.contests if blocker in each.holders],
                "priority": blocker.priority,
                "net_utility": blocker.net_utility(whole=True) if blocker.is_running else None,
                "urgent": blocker.protection() >= 0,
            }
            for blocker in candidate.blockers
        ]
    return details
