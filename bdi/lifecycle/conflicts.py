"""Finds the goals that block a goal's options, from the graph of claims."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse, islice
from typing import NamedTuple

from bdi.core.evaluator import Evaluator
from bdi.lifecycle.claims import Claim, ClaimGraph, Exclusions, Role, Rule, Want, new_claims
from bdi.lifecycle.goals import UNPROTECTED, LiveGoal, dependants
from bdi.lifecycle.options import Option

ENOUGH_BLOCKERS = 16
"""A goal that can displace nobody is refused whoever else is in its way, so the search ends after so many."""
_AIM = Role.AIM  # looking a member up on its class is slow


class Contest(NamedTuple):
    """One conflict: a goal can't have what it wants while `holders` hold `claim`, or fill all its places."""

    want: Want
    claim: Claim
    holders: list[LiveGoal]
    rule: Rule
    capacity: int = 0


class Candidate(NamedTuple):
    """An option, with the conflicts that it has and the goals that would have to stop for it."""

    option: Option
    net_utility: float
    contests: Sequence[Contest]
    blockers: Sequence[LiveGoal]

    @property
    def running_blockers(self) -> list[LiveGoal]:
        """The blockers that are running a plan."""
        return [blocker for blocker in self.blockers if blocker.is_running]


class Conflicts:
    """Answers the filter's questions about one agent's claims."""

    def __init__(self, core: Evaluator, exclusions: Exclusions, shared: ClaimGraph[LiveGoal]) -> None:
        self._core = core
        self._exclusions = exclusions
        self.singles = exclusions.singles
        self.claims = new_claims(core, exclusions, shared)

    def best_free_option(self, goal: LiveGoal) -> tuple[Option | None, float, list[Candidate]]:
        """Return the best option that has no blocker, or None; its net utility; and the blocked ones that were tried.

        If none is free, all were tried. A remainder comes first among the options, so it wins a tie.
        """
        over_aims = self.contests(goal, goal.aims, _needs_all(goal)) if goal.aims else []
        best, most, blocked = None, -1.0, []
        for option in goal.options:
            if (net_utility := option.net_utility(goal.utility)) <= most:
                continue
            if over_aims or self.claims.may_oppose(option.wants):
                candidate = self._candidate(goal, option, net_utility, over_aims, _needs_all(goal))
                if candidate.blockers:
                    blocked.append(candidate)
                    continue
            best, most = option, net_utility
        return best, most, blocked

    def candidates(self, goal: LiveGoal, *, are_all_needed: bool = False) -> list[Candidate]:
        """List each option of the goal with its blockers. Unless `are_all_needed`, a long list may be cut short."""
        are_all_needed = are_all_needed or _needs_all(goal)
        over_aims = self.contests(goal, goal.aims, are_all_needed)
        return [
            self._candidate(goal, option, option.net_utility(goal.utility), over_aims, are_all_needed)
            for option in goal.options
        ]

    def _candidate(
        self, goal: LiveGoal, option: Option, net_utility: float, over_aims: list[Contest], are_all_needed: bool
    ) -> Candidate:
        contests = over_aims + self.contests(goal, option.wants, are_all_needed)
        blockers = _blockers(contests, None if are_all_needed else ENOUGH_BLOCKERS) if contests else ()
        return Candidate(option, net_utility, contests, blockers)

    def contests(self, goal: LiveGoal, wants: Iterable[Want], are_all_needed: bool = False) -> list[Contest]:
        """List the conflicts that the goal would have if it made these claims."""
        found: list[Contest] = []
        most = None if are_all_needed else ENOUGH_BLOCKERS
        for want in wants:
            claim = want[0]
            if not claim[0].is_counted:
                found += islice(self._literal_contests(goal, want, most), most)
            elif contest := self._for_a_place(goal, want, self.claims.holders(claim)):
                found.append(contest)
        return found

    def occupancy(self, resource: Claim) -> tuple[list[LiveGoal], int]:
        """Return the goals that fill the places of a resource, and how many places it has."""
        return _places([*self.claims.holders(resource)]), self.capacity(resource)

    def is_opposed_by_family(self, goal: LiveGoal, claim: Claim) -> bool:
        """Return True if the goal, an ancestor or a descendant holds a claim that is inconsistent with this one."""
        family = _family(goal)
        return any(
            holder in family for opposed in self.claims.opposing(claim) for holder in self.claims.holders(opposed)
        )

    def capacity(self, resource: Claim) -> int:
        """Return how many places a resource has."""
        return self._exclusions.capacity(self._core, resource)

    def _literal_contests(self, goal: LiveGoal, want: Want, most: int | None) -> Iterator[Contest]:
        family = None
        for rule, opposed in self.claims.opposing_by_rule(want[0]):
            family = family or _family(goal)
            holders = self.claims.holders(opposed)
            objectors = (each for each in holders if each not in family and self._objects(each, opposed, want[1]))
            if found := list(islice(objectors, most)):
                yield Contest(want, opposed, found, rule)

    def _objects(self, holder: LiveGoal, held: Claim, role: Role) -> bool:
        """Return True if the holder objects to a claim in this role. A waiting goal objects only to others' aims."""
        return self.claims.clashes(held, holder, role) if holder.is_running else role is _AIM

    def _for_a_place(self, goal: LiveGoal, want: Want, holders: Collection[LiveGoal]) -> Contest | None:
        claim, role = want
        if not (taken := len(holders)):
            return None
        if role is _AIM:
            return None if goal in holders else Contest(want, claim, list(holders), only(claim))
        capacity = self._exclusions.capacity(self._core, claim)
        if taken < capacity or (taken == capacity and goal.is_running and goal in holders):
            return None
        if goal.posters and any(above in holders for above in goal.ancestors()):
            return None
        others = list(filterfalse(_family(goal).__contains__, holders))
        return Contest(want, claim, others, only(claim), capacity) if len(_places(others)) >= capacity else None


def conflicts_of(goal: LiveGoal) -> Conflicts:
    """Return the `Conflicts` of the goal's own agent."""
    conflicts: Conflicts = goal.core.lifecycle.engine.conflicts
    return conflicts


def only(claim: Claim) -> Rule:
    """Return the rule for a resource or a motive, which only that same claim can block."""
    return Rule(claim[0], None, claim[1])


def _needs_all(goal: LiveGoal) -> bool:
    """Return True if the goal might displace its blockers, and so must know every one."""
    return goal.is_urgent or (goal.motive is not None and goal.rival is not None)


def worth(goal: LiveGoal) -> tuple[float, float, float, int]:
    """Return a key that sorts goals from the one that should give way first to the one that should last."""
    protection = UNPROTECTED if goal.has_implied_urgency and goal.serves is None else goal.protection()
    return protection, goal.priority, goal.net_utility(whole=True), -goal.id


def are_part_of(rival: LiveGoal, goals: Sequence[LiveGoal]) -> bool:
    """Return True if all these goals would stop if the rival did."""
    return {rival, *dependants([rival])}.issuperset(goals) if rival.children else all(goal is rival for goal in goals)


def _blockers(contests: list[Contest], most: int | None) -> list[LiveGoal]:
    """List the goals that would have to stop. Of a resource's holders, those are the least worthy that free a place."""
    if len(contests) == 1 and len(contests[0].holders) == 1:
        return contests[0].holders
    found = {holder: None for contest in contests if not contest.capacity for holder in contest.holders}
    for contest in sorted([each for each in contests if each.capacity], key=lambda each: each.capacity):
        while True:
            stopping = {*found, *dependants(found)} if found else ()
            places = _places([holder for holder in contest.holders if holder not in stopping])
            if len(places) < contest.capacity:
                break
            found[min(places[:most], key=worth)] = None
    return list(found)


def _places(holders: list[LiveGoal]) -> list[LiveGoal]:
    """List the holders that fill a place in a resource. The others share an ancestor's."""
    if len(holders) < 2:
        return holders
    all_of_them = set(holders)
    return [each for each in holders if not each.posters or all_of_them.isdisjoint(each.ancestors())]


def _family(goal: LiveGoal) -> Collection[LiveGoal]:
    return {goal, *goal.ancestors(), *goal.descendants()} if goal.posters or goal.children else (goal,)
