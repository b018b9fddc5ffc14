"""The look-ahead: has the filter's choices among goals with deadlines follow a `Timetable`.

A timetable is made afresh for each choice, from the goals as they are. Like the filter, this only decides.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import inf, nextafter

from bdi.lifecycle.claims import Claim, Role
from bdi.lifecycle.conflicts import Candidate, Contest, conflicts_of, only
from bdi.lifecycle.contenders import HORIZON, Contender, Contenders, Pool, resources_of, timed_plan
from bdi.lifecycle.decisions import activate, prevent
from bdi.lifecycle.goals import LiveGoal, dependants
from bdi.lifecycle.messages import Activate, Decision, Prevent, ReplaceAlternative
from bdi.lifecycle.options import Option
from bdi.lifecycle.timetable import BY_TURN, Places, TimedPlan, Timetable
from bdi.lifecycle.wait_queues import GIVES_WAY, WaitQueues


class LookAhead:
    """Looks ahead for the goals of a group of agents, one of which has a plan with `takes`."""

    def __init__(self, prevented: WaitQueues) -> None:
        self.contenders = Contenders(prevented)

    def review(self, decision: Decision) -> Decision:
        """Return the filter's decision, or a better one: to start another option or goal first, or to give way."""
        goal = decision.goal
        entry = self.contenders.entries.get(goal)
        if entry is None or not entry.plans:
            return decision
        if isinstance(decision, ReplaceAlternative):
            return self._review_replacement(entry, decision)
        if not isinstance(decision, Activate) or all(_has_room_for_all(pool) for pool in entry.pools):
            return decision
        table = self.timetable(entry)
        for plan in table.to_start_now():
            if (start := _start(plan)) is not None:
                return start
        number = table.job_of(goal)
        plan = next(plan for plan in table.jobs[number] if plan.goal is goal and plan.option is decision.option)
        harmed = table.harmed_by(number, plan) if _may_stand_idle(goal) else None
        return decision if harmed is None or harmed is plan else _give_way(entry, harmed.goal, table.start_of(number))

    def _review_replacement(self, entry: Contender, decision: ReplaceAlternative) -> Decision:
        """Let a goal replace its running alternative only if it will be in time, and makes no admitted goal late."""
        (rival,) = decision.chosen.blockers
        if not rival.is_running:
            return decision
        table = self.timetable(entry, with_own_job=False)  # the alternative is doing that job
        plan = next(plan for plan in entry.plans if plan.option is decision.chosen.option)
        harmed = table.first_late([plan, *table.order], _places(table.places, table.now, without=[rival]))
        return decision if harmed is None else _give_way(entry, rival if harmed is plan else harmed.goal, start=None)

    def worth_displacing(self, goal: LiveGoal, candidates: list[Candidate]) -> tuple[list[Candidate], float | None]:
        """For a goal whose urgency is only implied, return the candidates whose blockers it may suspend.

        There are none if it can wait, and then the time at which it is expected to start is returned too.
        """
        entry, now = self.contenders.entries.get(goal), goal.core.now()
        if entry is None or not entry.plans:
            for each in candidates:
                start = max([_expected_end(blocker, now) for blocker in each.blockers])
                if start + _time_needed(goal, each.option) < goal.deadline:
                    return [], start
            return [each for each in candidates if all(_outranks(goal, it) for it in each.blockers)], None
        table = self.timetable(entry)
        if (expected := table.start_of(table.job_of(goal))) is not None:
            return [], expected
        pairs = [(each, plan) for each in candidates for plan in entry.plans if plan.option.key == each.option.key]
        return [each for each, plan in pairs if self._saves_more(table, plan, each.blockers)], None

    def _saves_more(self, table: Timetable, plan: TimedPlan, victims: Sequence[LiveGoal]) -> bool:
        """Return True if suspending the victims for this plan loses no deadline, or only less important ones."""
        places = _places(table.places, table.now, without=victims)
        at_stake = [victim for victim in victims if victim.deadline < inf and victim.is_running]
        again = [self._plan_after_pause(victim, table, not_before=table.now + plan.takes) for victim in at_stake]
        if table.first_late([plan, *sorted([*table.order, *again], key=BY_TURN)], places) is None:
            return True
        goal = plan.goal
        if table.first_late([plan, *[each for each in table.order if each.goal.priority >= goal.priority]], places):
            return False
        if not all(_outranks(goal, victim) for victim in victims):
            return False
        # Work that is thrown away is dear, so short of the top priority the place must also be put to better use.
        holders = [holder for pool in table.places for holder in _holders(pool)]
        is_top = all(goal.priority >= other.priority for other in [table.jobs[0][0].goal, *holders])
        lost = sum([it.priority * it.utility / (_expected_end(it, table.now) - table.now) for it in at_stake])
        return is_top or goal.priority * plan.density > lost

    def _plan_after_pause(self, victim: LiveGoal, table: Timetable, not_before: float) -> TimedPlan:
        """Describe what a goal would still have to do if it were suspended now."""
        assert victim.run is not None
        option, keeper = victim.run.option, conflicts_of(victim).claims.keeper
        pools = [self.contenders.pools.get((keeper(claim[0]), claim)) for claim in resources_of(victim, option)]
        takes = option.amounts.get("takes", inf) if option.plan.restarts else option.time_needed
        plan = timed_plan(victim, option, [pool for pool in pools if pool is not None and pool in table.places], takes)
        return replace(plan, not_before=not_before)

    def timetable(self, entry: Contender, *, with_own_job: bool = True) -> Timetable:
        """Make the timetable for a timed goal and those that it competes with."""
        now, contenders = entry.goal.core.now(), self.contenders.around(entry)
        jobs: dict[object, Sequence[TimedPlan]] = {}
        for each in contenders:
            plans = [after_conflicts(plan, now) for plan in each.plans] if each.has_other_claims else each.plans
            if (key := each.goal.motive or each.goal) in jobs:
                plans = sorted([*jobs[key], *plans], key=lambda plan: -plan.net_utility)
            jobs[key] = plans
        if not with_own_job:
            del jobs[entry.goal.motive or entry.goal]
        pools = {pool: None for each in contenders for pool in each.pools}
        return Timetable([*jobs.values()], _places(pools, now), now)


def next_review(goal: LiveGoal, start: float | None) -> float:
    """Return when to look again at a goal that is expected to start then: once it has lost half of its slack."""
    if start is None:
        return inf
    latest = goal.deadline - min([_time_needed(goal, option) for option in goal.options])
    halfway = (start + latest) / 2
    return halfway if halfway > max(start, goal.core.now()) else inf


def _start(plan: TimedPlan) -> Activate | None:
    """Make the message that starts a plan, unless something that the timetable doesn't know of blocks it."""
    candidates = conflicts_of(plan.goal).candidates(plan.goal)
    blocked = [each for each in candidates if each.blockers]
    is_blocked = any(each.option is plan.option for each in blocked)
    return None if is_blocked else activate(plan.goal, plan.option, plan.net_utility, blocked)


def _give_way(entry: Contender, other: LiveGoal, start: float | None) -> Prevent:
    """Make the message that has a goal wait, though it could start, for the sake of the other."""
    goal = entry.goal
    candidates = conflicts_of(goal).candidates(goal)
    refusal = prevent(goal, candidates, GIVES_WAY, **other.as_cause(goal))
    for pool in entry.pools:
        refusal.contests.append(Contest((pool.resource, Role.USED), pool.resource, [], only(pool.resource)))
    refusal.next_review = next_review(goal, start)
    return refusal


def _may_stand_idle(goal: LiveGoal) -> bool:
    """Return False if the goal's waiting could keep other claims held, perhaps those that it would be waiting for."""
    above = [*goal.ancestors()]
    is_delegated = any(poster.principal and not poster.parent for each in (goal, *above) for poster in each.posters)
    return not is_delegated and not any(each.run and each.run.option.wants for each in above)


def _outranks(goal: LiveGoal, victim: LiveGoal) -> bool:
    """Return True if the victim has a lower priority, or no deadline to miss."""
    return goal.priority > victim.priority or victim.deadline == inf


def _time_needed(goal: LiveGoal, option: Option) -> float:
    """Return what the option takes. If it doesn't say, the goal may need all that its ancestors' plans had left."""
    if "takes" in option.amounts:
        return option.time_needed
    ends = [each.run.expected_end for each in goal.ancestors() if each.run and each.run.expected_end < inf]
    return max([0, *[end - goal.created for end in ends]])


def _expected_end(holder: LiveGoal, now: float) -> float:
    """Return when a goal is expected to give up its claims. One that is overdue is given as long again."""
    end = holder.run.expected_end if holder.run is not None and holder.is_running else inf
    if end == inf:
        return inf
    return max(min(end if end > now else 2 * now - end, holder.deadline), nextafter(now, inf))


def after_conflicts(plan: TimedPlan, now: float) -> TimedPlan:
    """Return the plan with the time at which its conflicts, other than over resources, are expected to end."""
    wants = [want for want in plan.goal.aims + plan.option.wants if not want[0][0].is_counted]
    holders = [holder for contest in conflicts_of(plan.goal).contests(plan.goal, wants) for holder in contest.holders]
    return replace(plan, not_before=max([_expected_end(each, now) for each in holders])) if holders else plan


def _holders(pool: Pool) -> Collection[LiveGoal]:
    return pool.claims.holders(pool.resource)


def _has_room_for_all(pool: Pool) -> bool:
    """Return True if the goals that the look-ahead would consider can all have a place in the resource now."""
    wanted = min(len(pool.timed), HORIZON)
    return wanted + len(_holders(pool)) <= conflicts_of(pool.timed[0].goal).capacity(pool.resource)


def _places(pools: Iterable[Pool], now: float, without: Sequence[LiveGoal] = ()) -> Places:
    """Work out when the places of these resources will be free, if the goals `without` stop now."""
    stopping = {*without, *dependants(without)} if without else ()
    return {pool: free_times(pool.timed[0].goal, pool.resource, now, stopping) for pool in pools}


def free_times(goal: LiveGoal, resource: Claim, now: float, stopping: Collection[LiveGoal] = ()) -> list[float]:
    """List when the first places in a resource that the goal wants are expected to be free."""
    holders, capacity = conflicts_of(goal).occupancy(resource)
    ends = sorted([_expected_end(holder, now) for holder in holders if holder not in stopping])
    return ([now] * min(capacity - len(ends), HORIZON + 1) + ends[-capacity:])[: HORIZON + 1]
