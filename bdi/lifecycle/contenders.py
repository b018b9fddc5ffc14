"""An index of the Ready and Prevented goals by the resources that they want, best first, for the look-ahead."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from bdi.lifecycle.claims import Claim, ClaimGraph, Role
from bdi.lifecycle.conflicts import conflicts_of, only
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.options import Option
from bdi.lifecycle.states import ACTIVE, PREVENTED, READY
from bdi.lifecycle.timetable import TimedPlan
from bdi.lifecycle.wait_queues import GIVES_WAY, QueueKey, WaitQueues

HORIZON = 64
"""How many waiting goals the look-ahead considers at once."""


class Contender(NamedTuple):
    """A waiting goal's entry in the index."""

    order: tuple[float, ...]
    goal: LiveGoal
    pools: tuple[Pool, ...]
    plans: tuple[TimedPlan, ...]
    """Its options, best first. There are none unless the goal `is_timed`."""
    has_other_claims: bool = False
    """It wants something beside resources and its motive."""


@dataclass(slots=True, eq=False, repr=False)
class Pool:
    """The goals that want one resource."""

    claims: ClaimGraph[LiveGoal]
    resource: Claim
    timed: list[Contender] = field(default_factory=list)
    """By priority, worth for the time, deadline and age."""
    untimed: list[Contender] = field(default_factory=list)
    """By priority, utility and age."""


def is_timed(goal: LiveGoal) -> bool:
    """Return True if the look-ahead may move the goal: its times are known, and nothing entitles it to go first."""
    if goal.deadline == inf or goal.serves is not None or goal.has_stated_urgency or not goal.options:
        return False
    return all("takes" in option.amounts for option in goal.options)


def resources_of(goal: LiveGoal, option: Option) -> list[Claim]:
    """List the resources in which the option needs a place. It shares those that an ancestor holds."""
    wanted = dict.fromkeys([claim for claim, role in option.wants if role is Role.USED])
    for above in goal.ancestors() if goal.posters else ():
        for claim, _ in above.run.option.wants if above.run and above.is_running else ():
            wanted.pop(claim, None)
    return [*wanted]


def timed_plan(goal: LiveGoal, option: Option, resources: Iterable[Hashable], takes: float) -> TimedPlan:
    """Describe an option for the timetable."""
    density = option.reliability * goal.utility / takes if takes else inf
    turn = goal.deadline, -goal.priority, -density, goal.id
    return TimedPlan(
        goal, option, tuple(resources), takes, goal.deadline, option.net_utility(goal.utility), density, turn
    )


class Contenders:
    """The index for a group of agents. It follows from the goals' states, so no snapshot holds it."""

    def __init__(self, prevented: WaitQueues) -> None:
        self._prevented = prevented
        self.pools: dict[tuple[ClaimGraph[LiveGoal], Claim], Pool] = {}
        self.entries: dict[LiveGoal, Contender] = {}

    def update(self, goal: LiveGoal) -> None:
        """Note that the goal's state, options, worth or urgency may have changed."""
        old = self.entries.pop(goal, None)
        if old is not None:
            for entries in [pool.timed if old.plans else pool.untimed for pool in old.pools]:
                del entries[bisect_left(entries, (old.order,))]
        new = self.add(goal)
        # An untimed goal's rank depends on its state too.
        if old and new and new.plans and (old.order, old.pools) == (new.order, new.pools):
            return
        for pool in {pool: None for entry in (old, new) if entry is not None for pool in entry.pools}:
            if pool.timed or pool.untimed:
                self._wake_those_who_gave_way(pool)
            else:
                del self.pools[pool.claims, pool.resource]
        if entry := old if goal.state is ACTIVE else new if new is not None and not new.plans else None:
            # It may be ahead of another for one resource, so that a second need not be kept free for that one.
            rivals = [other for pool in entry.pools for other in pool.timed[:HORIZON] if other.pools != entry.pools]
            for pool in {pool: None for other in rivals for pool in other.pools}:
                self._wake_those_who_gave_way(pool)

    def add(self, goal: LiveGoal) -> Contender | None:
        """Index a goal if it waits for a resource, and wake no other goal."""
        if goal.state is not READY and goal.state is not PREVENTED:
            return None
        if is_timed(goal):
            pools = {option: self._pools_for(goal, option) for option in goal.options}
            plans = [timed_plan(goal, option, pools[option], option.time_needed) for option in goal.options]
            plans.sort(key=lambda plan: -plan.net_utility)
            order = -goal.priority, -max([plan.density for plan in plans]), goal.deadline, goal.id
            wants = [*goal.aims, *[want for option in goal.options for want in option.wants]]
            wanted = {pool: None for each in pools.values() for pool in each}
            entry = Contender(order, goal, (*wanted,), (*plans,), not all(claim[0].is_counted for claim, _ in wants))
        else:
            wanted = {pool: None for option in goal.options for pool in self._pools_for(goal, option)}
            entry = Contender(goal.rank[1:], goal, tuple(wanted), ())
        if not entry.pools:
            return None
        self.entries[goal] = entry
        for pool in entry.pools:
            insort(pool.timed if entry.plans else pool.untimed, entry)
        return entry

    def _pools_for(self, goal: LiveGoal, option: Option) -> list[Pool]:
        keeper = conflicts_of(goal).claims.keeper
        keys = [(keeper(claim[0]), claim) for claim in resources_of(goal, option)]
        return [self.pools.get(key) or self.pools.setdefault(key, Pool(*key)) for key in keys]

    def _wake_those_who_gave_way(self, pool: Pool) -> None:
        if queue := self._prevented.by_key.get(QueueKey(pool.claims, only(pool.resource), Role.USED, GIVES_WAY)):
            queue.open()

    def _untimed_ranks(self, pool: Pool) -> list[tuple[float, ...]]:
        """List the ranks of the pool's best untimed goals, but for those that are waiting for something else."""
        rule, goals = only(pool.resource), [each.goal for each in pool.untimed[:HORIZON]]
        places = self._prevented.entries
        return [it.rank for it in goals if it not in places or any(each.queue.key.rule == rule for each in places[it])]

    def around(self, entry: Contender) -> list[Contender]:
        """List the best timed goals that compete with this one, directly or through others, and that one itself.

        None may pass a goal of a better rank that is not timed.
        """
        pools, found = dict.fromkeys(entry.pools), {entry.goal: entry}
        pending = [*pools]
        for count, pool in enumerate(pending):
            if count >= len(entry.pools) and len(found) > 2 * HORIZON:
                break
            for other in pool.timed[:HORIZON]:
                if other.goal not in found and (other.goal.motive is None or other.goal.rival is None):
                    found[other.goal] = other
                    for wanted in other.pools:
                        if wanted not in pools:
                            pools[wanted] = None
                            pending.append(wanted)
        best = sorted(found.values())
        if ranks := {pool: min(each) for pool in pools if pool.untimed and (each := self._untimed_ranks(pool))}:
            best = [it for it in best if all(it.goal.rank < ranks[pool] for pool in it.pools if pool in ranks)]
        del best[HORIZON:]
        if all(each is not entry for each in best):
            insort(best, entry)
        return best
