"""F, the filter: whether a Ready goal becomes Active, with which plan, and at whose expense."""

from __future__ import annotations

from bdi.lifecycle.agent_group import AgentGroup
from bdi.lifecycle.conflicts import Candidate, Conflicts, are_part_of
from bdi.lifecycle.decisions import activate, displace, prevent
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.look_ahead import next_review
from bdi.lifecycle.messages import Decision, Preempt, ReplaceAlternative


class Filter:
    """The paper's filter. It only decides, and changes nothing."""

    def __init__(self, conflicts: Conflicts, group: AgentGroup) -> None:
        self._conflicts, self._group = conflicts, group

    def decide(self, goal: LiveGoal) -> Decision:
        """Return the message that says what should happen to a goal that has options."""
        best_free, net_utility, candidates = self._conflicts.best_free_option(goal)

        # 1. There is a plan that conflicts with nothing.
        if best_free is not None:
            return activate(goal, best_free, net_utility, candidates)

        # 2. Only an alternative is in the way.
        rival = goal.rival
        if rival and (contenders := [each for each in candidates if are_part_of(rival, each.blockers)]):
            best = best_plan_1(contenders)
            if rival.is_committed:
                return prevent(goal, candidates, "committed", rival=rival.label)
            if not rival.is_running or best.net_utility > rival.net_utility():
                return displace(ReplaceAlternative, goal, best._replace(blockers=[rival]), "better_alternative")
            return prevent(goal, candidates, "worse_alternative", rival=rival.label, remainder=rival.net_utility())

        # 3. Only an urgent goal may displace others.
        if not goal.is_urgent:
            return prevent(goal, candidates, "conflict")

        # 4. Against waiting goals, priority decides. Against running ones, net utility or priority.
        past_waiting = [each for each in candidates if outranks_waiting(goal, each)]
        winning = [each for each in past_waiting if not each.running_blockers or outweighs_running(goal, each)]
        if not winning:
            return prevent(goal, candidates, "outweighed")

        # 5. Urgency that only `takes` implies must also save the goal, at a smaller loss.
        if goal.has_implied_urgency and self._group.look_ahead is not None:
            winning, start = self._group.look_ahead.worth_displacing(goal, winning)
            if not winning:
                refusal = prevent(goal, candidates, "costs_more" if start is None else "can_wait")
                refusal.next_review = next_review(goal, start)
                return refusal

        unopposed = [each for each in winning if not each.running_blockers]
        return displace(Preempt, goal, best_plan_1(unopposed) if unopposed else best_plan_2(winning), "urgent")


def best_plan_1(candidates: list[Candidate]) -> Candidate:
    """Return the candidate of highest net utility. A remainder comes first among the options, so it wins a tie."""
    return candidates[0] if len(candidates) == 1 else max(candidates, key=lambda each: each.net_utility)


def best_plan_2(candidates: list[Candidate]) -> Candidate:
    """Return the best candidate by the paper's formula 10, which also counts how many goals it would disturb."""
    return max(candidates, key=lambda each: round((each.net_utility + 1 / len(each.running_blockers)) / 2, 12))


def outranks_waiting(goal: LiveGoal, candidate: Candidate) -> bool:
    """Return True if the goal has a higher priority than each blocker that is waiting for a plan."""
    waiting = [blocker for blocker in candidate.blockers if not blocker.is_running]
    return all(goal.priority > max(blocker.priority, blocker.protection()) for blocker in waiting)


def outweighs_running(goal: LiveGoal, candidate: Candidate) -> bool:
    """Return True if an urgent goal may suspend the running blockers, by net utility or by priority."""
    running, preempts = candidate.running_blockers, goal.spec.goal.preempts
    if any(goal.priority <= blocker.protection() for blocker in running):
        return False
    theirs = round(sum(blocker.net_utility(whole=True) for blocker in running), 12)
    by_utility = candidate.option.net_utility(goal.utility, whole=True) > theirs
    by_priority = all(goal.priority > blocker.priority for blocker in running)
    return (by_utility and preempts != "priority") or (by_priority and preempts != "utility")
