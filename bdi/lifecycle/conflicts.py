"""Who stands in a goal's way, according to the graph of claims."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from bdi.lifecycle.claims import Claim, Claims, Exclusions, Role, Want, is_counted
from bdi.lifecycle.goals import LiveGoal


class Contest(NamedTuple):
    """A goal can't have what it wants while `holders` hold `claim`. `surplus` of them would have to let go."""

    want: Want
    claim: Claim
    holders: list[LiveGoal]
    surplus: int


class Conflicts:
    def __init__(self, mind: Any, exclusions: Exclusions) -> None:
        self._mind = mind
        self._exclusions = exclusions

    @cached_property
    def claims(self) -> Claims[LiveGoal]:
        """Made at the first claim, because importing networkx takes longer than many programs run."""
        return Claims(self._mind, self._exclusions)

    @property
    def is_in_use(self) -> bool:
        return "claims" in self.__dict__

    def contests(self, goal: LiveGoal, wants: Iterable[Want]) -> list[Contest]:
        found = []
        for want in wants:
            claim, role = want
            if is_counted(claim):
                if (holders := self.claims.holders(claim)) and (contest := self._for_a_place(goal, want, holders)):
                    found.append(contest)
                continue
            for opposed in self.claims.opposing(claim):
                holders = [holder for holder in self.claims.holders(opposed) if self._objects(holder, opposed, role)]
                if holders := _outside_family(goal, holders):
                    found.append(Contest(want, opposed, holders, len(holders)))
        return found

    def _objects(self, holder: LiveGoal, held: Claim, role: Role) -> bool:
        """A waiting goal objects only to other goals' aims, and two in-conditions can't undo each other."""
        if not holder.is_running:
            return role is Role.AIM
        return role is not Role.KEPT or any(other is not Role.KEPT for other in self.claims.roles(held, holder))

    def _for_a_place(self, goal: LiveGoal, want: Want, holders: list[LiveGoal]) -> Contest | None:
        claim, role = want
        if role is Role.AIM:
            return None if holders[0] is goal else Contest(want, claim, holders, 1)
        capacity = self._exclusions.capacity(self._mind, claim)
        if len(holders) < capacity:
            return None
        graph = self.claims.graph
        if goal.posters and any(graph.has_edge(claim, ancestor) for ancestor in goal.ancestors()):
            return None
        others = _outside_family(goal, holders)
        places = [each for each in others if not any(graph.has_edge(claim, above) for above in each.ancestors())]
        return Contest(want, claim, places, len(places) - capacity + 1) if len(places) >= capacity else None


def _outside_family(goal: LiveGoal, holders: list[LiveGoal]) -> list[LiveGoal]:
    if not holders or not (goal.posters or goal.children):
        return [holder for holder in holders if holder is not goal]
    family = {goal, *goal.ancestors(), *goal.descendants()}
    return [holder for holder in holders if holder not in family]


def blockers(contests: Iterable[Contest]) -> list[LiveGoal]:
    """The goals that would have to stop. Of a resource's holders, those are the least worthy that free a place."""
    found: dict[LiveGoal, None] = {}
    for contest in sorted(contests, key=lambda contest: contest.surplus < len(contest.holders)):
        holders = contest.holders
        if contest.surplus < len(holders):
            holders = sorted(holders, key=lambda holder: (holder not in found, *worth(holder)))[: contest.surplus]
        found |= dict.fromkeys(holders)
    return list(found)


def worth(goal: LiveGoal) -> tuple[float, float, float, int]:
    return goal.protection(), goal.priority, goal.net_utility(whole=True), -goal.id
