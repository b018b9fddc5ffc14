"""Who stands in a goal's way, according to the graph of claims."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from bdi.lifecycle.claims import Claim, Claims, Exclusions, Role, Want, is_counted
from bdi.lifecycle.goals import LiveGoal, dependants
from bdi.lifecycle.options import Option


class Contest(NamedTuple):
    """A goal can't have what it wants while `holders` hold `claim`, or if that has several places, fill them."""

    want: Want
    claim: Claim
    holders: list[LiveGoal]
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
    def __init__(self, mind: Any, exclusions: Exclusions) -> None:
        self._mind = mind
        self._exclusions = exclusions
        self.claims: Claims[LiveGoal] = Claims(mind, exclusions)

    def candidates(self, goal: LiveGoal) -> list[Candidate]:
        over_aims = self.contests(goal, goal.aims) if goal.aims else []
        found = []
        for option in goal.options:
            contests = over_aims + self.contests(goal, option.wants) if option.wants else over_aims
            blockers = _blockers(contests) if contests else ()
            found.append(Candidate(option, option.net_utility(goal.utility), contests, blockers))
        return found

    def contests(self, goal: LiveGoal, wants: Iterable[Want]) -> list[Contest]:
        found = []
        for want in wants:
            claim, role = want
            if is_counted(claim):
                if (holders := self.claims.holders(claim)) and (contest := self._for_a_place(goal, want, holders)):
                    found.append(contest)
                continue
            for opposed in self.claims.opposing(claim):
                objecting = [each for each in self.claims.holders(opposed) if self._objects(each, opposed, role)]
                if objecting := _outside_family(goal, objecting):
                    found.append(Contest(want, opposed, objecting))
        return found

    def is_opposed_by_family(self, goal: LiveGoal, claim: Claim) -> bool:
        holders = [holder for opposed in self.claims.opposing(claim) for holder in self.claims.holders(opposed)]
        return len(_outside_family(goal, holders)) < len(holders)

    def _objects(self, holder: LiveGoal, held: Claim, role: Role) -> bool:
        """A waiting goal objects only to other goals' aims."""
        return self.claims.clashes(held, holder, role) if holder.is_running else role is Role.AIM

    def _for_a_place(self, goal: LiveGoal, want: Want, holders: Collection[LiveGoal]) -> Contest | None:
        claim, role = want
        if role is Role.AIM:
            return None if goal in holders else Contest(want, claim, list(holders))
        capacity = self._exclusions.capacity(self._mind, claim)
        if len(holders) < capacity or (goal.posters and any(above in holders for above in goal.ancestors())):
            return None
        others = _outside_family(goal, holders)
        return Contest(want, claim, others, capacity) if len(_places(others)) >= capacity else None


def worth(goal: LiveGoal) -> tuple[float, float, float, int]:
    return goal.protection(), goal.priority, goal.net_utility(whole=True), -goal.id


def are_part_of(rival: LiveGoal, goals: Sequence[LiveGoal]) -> bool:
    """Whether they would all stop if the rival did."""
    return {rival, *dependants([rival])}.issuperset(goals) if rival.children else all(goal is rival for goal in goals)


def _blockers(contests: list[Contest]) -> list[LiveGoal]:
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
            found[min(places, key=worth)] = None
    return list(found)


def _places(holders: list[LiveGoal]) -> list[LiveGoal]:
    """Those that fill a place in a resource. The others share an ancestor's."""
    if len(holders) < 2:
        return holders
    all_of_them = set(holders)
    return [each for each in holders if not each.posters or all_of_them.isdisjoint(each.ancestors())]


def _outside_family(goal: LiveGoal, holders: Collection[LiveGoal]) -> list[LiveGoal]:
    if not holders or not (goal.posters or goal.children):
        return [holder for holder in holders if holder is not goal]
    family = {goal, *goal.ancestors(), *goal.descendants()}
    return [holder for holder in holders if holder not in family]
