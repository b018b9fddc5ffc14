"""The look-ahead: has the filter's choices among goals with deadlines follow a `Timetable`.

A timetable is made afresh for each choice, from the goals as they are. Like the filter, this only decides.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import inf, nextafter

from bdi.lifecycle.claims import Claim, Role
from bdi.lifecycle.conflicts import Candidate, Contest, conflicts_of, only
from bdi.lifecycle.contenders import HORIZON, Contender, Contenders, Pool, resources_of, way_of
from bdi.lifecycle.decisions import activate, prevent
from bdi.lifecycle.goals import LiveGoal, dependants
from bdi.lifecycle.messages import Activate, Decision, Prevent, ReplaceAlternative
from bdi.lifecycle.options import Option
from bdi.lifecycle.timetable import BY_TURN, Places, Timetable, Way
from bdi.lifecycle.wait_queues import GIVES_WAY, WaitQueues


class LookAhead:
    """Looks ahead for the goals of a group of agents, one of which has a plan with `takes`."""

    def __init__(self, prevented: WaitQueues) -> None:
        self.contenders = Contenders(prevented)

    def review(self, decision: Decision) -> Decision:
        """Return the filter's decision, or a better one: to start another option or goal first, or to give way."""
        goal = decision.goal
        entry = self.contenders.entries.get(goal)
        if entry is None or not entry.ways:
            return decision
        if isinstance(decision, ReplaceAlternative):
            return self._review_replacement(entry, decision)
        if not isinstance(decision, Activate) or all(_has_room_for_all(pool) for pool in entry.pools):
            return decision
        table = self.timetable(entry)
        for way in table.to_start_now():
            if (start := _start(way)) is not None:
                return start
        number = table.job_of(goal)
        way = next(way for way in table.jobs[number] if way.goal is goal and way.option is decision.option)
        harmed = table.harmed_by(number, way) if _may_stand_idle(goal) else None
        return decision if harmed is None or harmed is way else _give_way(entry, table, harmed)

    def _review_replacement(self, entry: Contender, decision: ReplaceAlternative) -> Decision:
        """Let a goal replace its running alternative only if that makes no admitted goal late."""
        (rival,) = decision.chosen.blockers
        if not rival.is_running:
            return decision
        table = self.timetable(entry)
        own = table.jobs[table.job_of(entry.goal)]
        way = next(way for way in entry.ways if way.option is decision.chosen.option)
        others = [each for each in table.order if each not in own]
        harmed = table.first_late([way, *others], _places(table.places, table.now, without=[rival]))
        return decision if harmed is None or harmed is way else _give_way(entry, table, harmed)

    def worth_displacing(self, goal: LiveGoal, candidates: list[Candidate]) -> tuple[list[Candidate], float | None]:
        """For a goal whose urgency is only implied, return the candidates whose blockers it may suspend.

        There are none if it can wait, and then the time at which it is expected to start is returned too.
        """
        entry, now = self.contenders.entries.get(goal), goal.core.now()
        if entry is None or not entry.ways:
            for each in candidates:
                start = max([_expected_end(blocker, now) for blocker in each.blockers])
                if start + _time_needed(goal, each.option) < goal.deadline:
                    return [], start
            return [each for each in candidates if all(_outranks(goal, it) for it in each.blockers)], None
        table = self.timetable(entry)
        if (expected := table.start_of(table.job_of(goal))) is not None:
            return [], expected
        pairs = [(each, way) for each in candidates for way in entry.ways if way.option.key == each.option.key]
        return [each for each, way in pairs if self._saves_more(table, way, each.blockers)], None

    def _saves_more(self, table: Timetable, way: Way, victims: Sequence[LiveGoal]) -> bool:
        """Return True if suspending the victims for this way loses no deadline, or only less important ones."""
        places = _places(table.places, table.now, without=victims)
        at_stake = [victim for victim in victims if victim.deadline < inf and victim.is_running]
        again = [self._way_after_pause(victim, table, not_before=table.now + way.takes) for victim in at_stake]
        if table.first_late([way, *sorted([*table.order, *again], key=BY_TURN)], places) is None:
            return True
        goal = way.goal
        if table.first_late([way, *[each for each in table.order if each.goal.priority >= goal.priority]], places):
            return False
        if not all(_outranks(goal, victim) for victim in victims):
            return False
        # Work that is thrown away is dear, so short of the top priority the place must also be put to better use.
        holders = [holder for pool in table.places for holder in _holders(pool)]
        is_top = all(goal.priority >= other.priority for other in [table.jobs[0][0].goal, *holders])
        lost = sum([it.priority * it.utility / (_expected_end(it, table.now) - table.now) for it in at_stake])
        return is_top or goal.priority * way.density > lost

    def _way_after_pause(self, victim: LiveGoal, table: Timetable, not_before: float) -> Way:
        """Describe what a goal would still have to do if it were suspended now."""
        assert victim.run is not None
        option, keeper = victim.run.option, conflicts_of(victim).claims.keeper
        pools = [self.contenders.pools.get((keeper(claim[0]), claim)) for claim in resources_of(victim, option)]
        takes = option.amounts.get("takes", inf) if option.plan.restarts else option.time_needed
        way = way_of(victim, option, [pool for pool in pools if pool is not None and pool in table.places], takes)
        return replace(way, not_before=not_before)

    def timetable(self, entry: Contender) -> Timetable:
        """Make the timetable for a timed goal and those that it competes with."""
        now, contenders = entry.goal.core.now(), self.contenders.around(entry)
        jobs: dict[object, Sequence[Way]] = {}
        for each in contenders:
            ways = [after_conflicts(way, now) for way in each.ways] if each.has_other_claims else each.ways
            if (key := each.goal.motive or each.goal) in jobs:
                ways = sorted([*jobs[key], *ways], key=lambda way: -way.net_utility)
            jobs[key] = ways
        pools = {pool: None for each in contenders for pool in each.pools}
        return Timetable([*jobs.values()], _places(pools, now), now)


def next_review(goal: LiveGoal, start: float | None) -> float:
    """Return when to look again at a goal that is expected to start then: once it has lost half of its slack."""
    if start is None:
        return inf
    latest = goal.deadline - min([_time_needed(goal, option) for option in goal.options])
    halfway = (start + latest) / 2
    return halfway if halfway > max(start, goal.core.now()) else inf


def _start(way: Way) -> Activate | None:
    """Make the message that starts a way, unless something that the timetable doesn't know of blocks it."""
    candidates = conflicts_of(way.goal).candidates(way.goal)
    blocked = [each for each in candidates if each.blockers]
    is_blocked = any(each.option is way.option for each in blocked)
    return None if is_blocked else activate(way.goal, way.option, way.net_utility, blocked)


def _give_way(entry: Contender, table: Timetable, harmed: Way) -> Prevent:
    """Make the message that has a goal wait, though it could start, for the sake of an admitted one."""
    goal = entry.goal
    candidates = conflicts_of(goal).candidates(goal)
    refusal = prevent(goal, candidates, GIVES_WAY, **harmed.goal.as_cause(goal))
    for pool in entry.pools:
        refusal.contests.append(Contest((pool.resource, Role.USED), pool.resource, [], only(pool.resource)))
    refusal.next_review = next_review(goal, table.start_of(table.job_of(goal)))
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


def after_conflicts(way: Way, now: float) -> Way:
    """Return the way with the time at which its conflicts, other than over resources, are expected to end."""
    wants = [want for want in way.goal.aims + way.option.wants if not want[0][0].is_counted]
    holders = [holder for contest in conflicts_of(way.goal).contests(way.goal, wants) for holder in contest.holders]
    return replace(way, not_before=max([_expected_end(each, now) for each in holders])) if holders else way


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
