"""Blocked goals wait in lines, so that a claim coming free costs the same however many goals want it.

Goals in one line are blocked by the same claims, and stand in the order that the filter would take them.
When one of those claims is released the line *opens*: goals are called from its head, one at a time, until the
head is sure to be refused again. In the graph of claims, a closed line has an edge to each claim that it waits for.
"""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any

from bdi.lifecycle.claims import Claim, Exclusions, Want, is_counted
from bdi.lifecycle.conflicts import Conflicts, Contest, are_part_of
from bdi.lifecycle.goals import LiveGoal
from bdi.terms.term import LOOSE

# Its order, a serial number, the goal (None once it has left), what it wants, and the line.
Ticket = list[Any]
# A motive has two lines: for goals that step 4 of the filter refused, and for those that must outdo their rival.
_OUTWEIGHED, _OUTDONE = "outweighed", "outdone"


class Line:
    __slots__ = ("by_claim", "heap", "is_open", "key", "latecomers", "size", "waiters")

    def __init__(self, waiters: Waiters, key: Hashable) -> None:
        self.waiters = waiters
        self.key = key
        self.heap: list[Ticket] = []
        self.latecomers: list[Ticket] = []
        """Refused since the line opened. They are not called again until something else is released."""
        self.by_claim: dict[Claim, dict[LiveGoal, None]] = {}
        """In the line for a `single` belief, who wants each value."""
        self.is_open = False
        self.size = 0

    def open(self) -> None:
        self.admit_latecomers()
        self.is_open = True
        self.waiters.open_lines[self] = None

    def admit_latecomers(self) -> None:
        while self.latecomers:
            heapq.heappush(self.heap, self.latecomers.pop())


class Waiters:
    def __init__(self, conflicts: Conflicts, exclusions: Exclusions) -> None:
        self.open_lines: dict[Line, None] = {}
        self._conflicts = conflicts
        self._singles = exclusions.singles
        self.lines: dict[Hashable, Line] = {}
        self._tickets: dict[LiveGoal, tuple[Ticket, ...]] = {}
        self._called_from: dict[LiveGoal, Line] = {}
        self._serial = count()

    def join(self, goal: LiveGoal, contests: Iterable[Contest]) -> None:
        """Wait for the contested claims. A goal with a motive also waits to be weighed against its next alternative."""
        self.leave(goal)
        joined: dict[Hashable, Ticket] = {}
        for want, claim in [*[(each.want, each.claim) for each in contests], *_motive_of(goal)]:
            key = self._key(goal, want, claim)
            if goal.rival and not _is_motive(want):
                key = key, goal.motive  # for these, a claim that passes to their rival is as good as free
            if key not in joined:
                joined[key] = self._enter(goal, want, key)
            self._conflicts.claims.add_waiter(self.lines[key], claim)
        self._tickets[goal] = tuple(joined.values())

    def reorder(self, goal: LiveGoal) -> None:
        """Take the place that the goal's new worth gives it."""
        old = self._tickets.get(goal, ())
        self._tickets[goal] = tuple([self._enter(goal, ticket[3], ticket[4].key) for ticket in old])
        for ticket in old:
            self._tear_up(ticket, forget_claim=False)

    def leave(self, goal: LiveGoal) -> None:
        for ticket in self._tickets.pop(goal, ()):
            self._tear_up(ticket)

    def open_for_motive(self, goal: LiveGoal) -> None:
        """Have the goal's alternatives weighed against it."""
        for _, claim in _motive_of(goal):
            for refusal in (_OUTWEIGHED, _OUTDONE):
                if line := self.lines.get((claim, refusal)):
                    line.open()

    def call_next(self) -> list[LiveGoal]:
        """The goals that might now get through. Say `answered` for each, once it has been filtered."""
        called = []
        while self.open_lines:
            line = next(iter(self.open_lines))
            del self.open_lines[line]
            heap = line.heap
            while heap and heap[0][2] is None:
                heapq.heappop(heap)
            contests = self._sure_refusal(line, *heap[0][2:4]) if heap else []
            if contests is None:
                goals = [heap[0][2]]
                self._called_from[goals[0]] = line
            else:
                goals = self._close(line, contests)
            for goal in goals:
                self.leave(goal)
            called += goals
        return called

    def answered(self, goal: LiveGoal) -> None:
        line = self._called_from.pop(goal, None)
        if line is not None and line.is_open and line.size:
            self.open_lines[line] = None

    def _close(self, line: Line, contests: list[Contest]) -> list[LiveGoal]:
        line.is_open = False
        line.admit_latecomers()
        agreeing: list[LiveGoal] = []
        for contest in contests:
            self._conflicts.claims.add_waiter(line, contest.claim)
            agreeing += line.by_claim.get(contest.claim, ())
        return agreeing

    def _sure_refusal(self, line: Line, goal: LiveGoal, want: Want) -> list[Contest] | None:
        """What blocks the head of a line, if the filter is sure to refuse it and all behind it."""
        contests = self._conflicts.contests(goal, (want,))
        if len(line.by_claim) > 1:  # those behind it want other values, and only rival values block them all
            contests = [contest for contest in contests if contest.claim[0] == want[0][0]]
        if (rival := goal.rival) and not _is_motive(want):
            contests = [contest for contest in contests if not _yields_with(rival, contest)]
        if not contests:
            return None
        holders = [holder for contest in contests for holder in contest.holders]
        if _is_motive(want):
            (rival,) = holders
            is_outdone = rival.is_committed or (rival.is_running and _best(goal) <= rival.net_utility())
            is_sure = is_outdone and line.key != (want[0], _OUTWEIGHED)
        else:
            is_sure = not goal.is_urgent or all(holder.protection() >= goal.priority for holder in holders)
        return contests if is_sure else None

    def _key(self, goal: LiveGoal, want: Want, held: Claim) -> Hashable:
        claim, role = want
        topic, args = claim
        if _is_motive(want):
            return claim, _OUTWEIGHED if goal.reason.kind == _OUTWEIGHED else _OUTDONE
        # What its own family holds doesn't block it, so its blockers may not be those of other goals.
        if goal.children or goal.serves or not LOOSE.isdisjoint(map(type, args)):
            return goal, want
        if is_counted(claim):
            return claim
        if goal.posters and self._conflicts.is_opposed_by_family(goal, claim):
            return goal, want
        if topic == held[0] and topic in self._singles:
            return (topic, role, tuple([args[place] for place in self._singles[topic]]))
        return want

    def _enter(self, goal: LiveGoal, want: Want, key: Hashable) -> Ticket:
        line = self.lines.get(key)
        if line is None:
            line = self.lines[key] = Line(self, key)
        order = (-_best(goal), *goal.rank) if _is_motive(want) else goal.rank
        ticket = [order, next(self._serial), goal, want, line]
        line.size += 1
        if line.is_open:
            line.latecomers.append(ticket)
        else:
            heapq.heappush(line.heap, ticket)
        if want[0][0] in self._singles:
            line.by_claim.setdefault(want[0], {})[goal] = None
        return ticket

    def _tear_up(self, ticket: Ticket, *, forget_claim: bool = True) -> None:
        goal, (claim, _), line = ticket[2:]
        ticket[2] = None
        line.size -= 1
        if forget_claim and claim in line.by_claim:
            line.by_claim[claim].pop(goal, None)
            if not line.by_claim[claim]:
                del line.by_claim[claim]
        if not line.size:
            del self.lines[line.key]
            self.open_lines.pop(line, None)
            self._conflicts.claims.remove_waiter(line)
        elif len(line.heap) > 2 * line.size + 16:
            line.heap[:] = [kept for kept in line.heap if kept[2] is not None]
            heapq.heapify(line.heap)


def _is_motive(want: Want) -> bool:
    return want[0][0][0] == "m"


def _yields_with(rival: LiveGoal, contest: Contest) -> bool:
    """Whether the contest might end if the rival were replaced."""
    if contest.capacity:
        return any(are_part_of(rival, [holder]) for holder in contest.holders)
    return are_part_of(rival, contest.holders)


def _motive_of(goal: LiveGoal) -> list[tuple[Want, Claim]]:
    return [(want, want[0]) for want in goal.aims[:1] if _is_motive(want)]


def _best(goal: LiveGoal) -> float:
    return max((option.net_utility(goal.utility) for option in goal.options), default=0)
