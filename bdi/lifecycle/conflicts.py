"""Who stands in a goal's way, according to the graph of claims."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bdi.lifecycle.claims import Claim, Claims, Exclusions, Role, Rule, Want, is_counted
from bdi.lifecycle.goals import LiveGoal, dependants
from bdi.lifecycle.options import Option

ENOUGH_BLOCKERS = 16
"""A goal that can displace nobody is refused whoever else is in its way, so the search ends after so many."""


class Contest(NamedTuple):
    """A goal can't have what it wants while `holders` hold `claim`, or if that has several places, fill them."""

    want: Want
    claim: Claim
    holders: list[LiveGoal]
    rule: Rule
    capacity: int = 0


class Candidate(NamedTuple):
    """An option, and what stands in its way."""

    option: Option
    net_utility: float
    contests: Sequence[Contest]
    blockers: Sequence[LiveGoal]

    @property
    def running_blockers(self) -> list[LiveGoal]:
        return [blocker for blocker in self.blockers if blocker.is_running]


class Conflicts:
    def __init__(self, core: Any, exclusions: Exclusions) -> None:
        self._core = core
        self._exclusions = exclusions
        self.claims: Claims[LiveGoal] = Claims(core, exclusions)

    def survey(self, goal: LiveGoal) -> tuple[Option | None, float, list[Candidate]]:
        """The best option that has no blocker, and its net utility. If there is none: what blocks each option.

        A remainder comes first among the options, so it wins a tie.
        """
        over_aims = self.contests(goal, goal.aims, _needs_all(goal)) if goal.aims else []
        best, most, blocked = None, -1.0, []
        for option in goal.options:
            net_utility = option.net_utility(goal.utility)
            if net_utility <= most:
                continue
            if over_aims or self.claims.may_oppose(option.wants):
                candidate = self._candidate(goal, option, over_aims, _needs_all(goal))
                if candidate.blockers:
                    blocked.append(candidate)
                    continue
            best, most = option, net_utility
        return best, most, blocked

    def candidates(self, goal: LiveGoal, *, are_all_needed: bool = False) -> list[Candidate]:
        are_all_needed = are_all_needed or _needs_all(goal)
        over_aims = self.contests(goal, goal.aims, are_all_needed)
        return [self._candidate(goal, option, over_aims, are_all_needed) for option in goal.options]

    def _candidate(self, goal: LiveGoal, option: Option, over_aims: list[Contest], are_all_needed: bool) -> Candidate:
        contests = over_aims + self.contests(goal, option.wants, are_all_needed)
        blockers = _blockers(contests, None if are_all_needed else ENOUGH_BLOCKERS) if contests else ()
        return Candidate(option, option.net_utility(goal.utility), contests, blockers)

    def contests(self, goal: LiveGoal, wants: Iterable[Want], are_all_needed: bool = False) -> list[Contest]:
        found: list[Contest] = []
        most = None if are_all_needed else ENOUGH_BLOCKERS
        for want in wants:
            claim = want[0]
            if not is_counted(claim):
                found += islice(self._over_a_literal(goal, want, most), most)
            elif (holders := self.claims.holders(claim)) and (contest := self._for_a_place(goal, want, holders)):
                found.append(contest)
        return found

    def is_opposed_by_family(self, goal: LiveGoal, claim: Claim) -> bool:
        family = _family(goal)
        return any(
            holder in family for opposed in self.claims.opposing(claim) for holder in self.claims.holders(opposed)
        )

    def _over_a_literal(self, goal: LiveGoal, want: Want, most: int | None) -> Iterator[Contest]:
        family = None
        for rule, opposed in self.claims.opposing_by_rule(want[0]):
            family = family or _family(goal)
            holders = self.claims.holders(opposed)
            objectors = (each for each in holders if each not in family and self._objects(each, opposed, want[1]))
            if found := list(islice(objectors, most)):
                yield Contest(want, opposed, found, rule)

    def _objects(self, holder: LiveGoal, held: Claim, role: Role) -> bool:
        """A waiting goal objects only to other goals' aims."""
        return self.claims.clashes(held, holder, role) if holder.is_running else role is Role.AIM

    def _for_a_place(self, goal: LiveGoal, want: Want, holders: Collection[LiveGoal]) -> Contest | None:
        claim, role = want
        if role is Role.AIM:
            return None if goal in holders else Contest(want, claim, list(holders), only(claim))
        capacity = self._exclusions.capacity(self._core, claim)
        if len(holders) < capacity or (len(holders) == capacity and goal in holders):
            return None
        if goal.posters and any(above in holders for above in goal.ancestors()):
            return None
        family = _family(goal)
        others = [holder for holder in holders if holder not in family]
        return Contest(want, claim, others, only(claim), capacity) if len(_places(others)) >= capacity else None


def only(claim: Claim) -> Rule:
    """Return the rule for a resource or a motive, which only that same claim can block."""
    return Rule(claim[0], None, claim[1])


def _needs_all(goal: LiveGoal) -> bool:
    """Whether it might displace its blockers, and so must know every one."""
    return goal.is_urgent or (goal.motive is not None and goal.rival is not None)


def worth(goal: LiveGoal) -> tuple[float, float, float, int]:
    return goal.protection(), goal.priority, goal.net_utility(whole=True), -goal.id


def are_part_of(rival: LiveGoal, goals: Sequence[LiveGoal]) -> bool:
    """Whether they would all stop if the rival did."""
    return {rival, *dependants([rival])}.issuperset(goals) if rival.children else all(goal is rival for goal in goals)


def _blockers(contests: list[Contest], most: int | None) -> list[LiveGoal]:
    """The goals that would have to stop. Of a resource's holders, those are the least worthy that free a place."""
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
    """Those that fill a place in a resource. The others share an ancestor's."""
    if len(holders) < 2:
        return holders
    all_of_them = set(holders)
    return [each for each in holders if not each.posters or all_of_them.isdisjoint(each.ancestors())]


def _family(goal: LiveGoal) -> Collection[LiveGoal]:
    return {goal, *goal.ancestors(), *goal.descendants()} if goal.posters or goal.children else (goal,)
