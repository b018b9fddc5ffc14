"""Blocked goals wait in lines, so that a claim coming free costs the same however many goals want it.

Goals in one line are blocked by the same claims, and stand in the order that the filter would take them.
When one of those claims is released the line *opens*: goals are called from its head, one at a time, until the
head is sure to be refused again.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bdi.lifecycle.claims import Claim, Role, Rule, Want, is_counted
from bdi.lifecycle.conflicts import Conflicts, Contest, are_part_of, only
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.states import ACTIVE

# A motive has two lines: for goals that step 4 of the filter refused, and for those that must outdo their rival.
_OUTWEIGHED, _OUTDONE = "outweighed", "outdone"


class QueueKey(NamedTuple):
    """What the goals in a line have in common."""

    rule: Rule
    """That of their contests."""
    role: Role
    only: LiveGoal | LiveMotive | str | None = None
    """The one goal that the line is for, the one motive, or the kind of refusal."""


@dataclass(slots=True, eq=False, repr=False)
class QueueEntry:
    order: tuple[float, ...]
    goal: LiveGoal | None
    """None once it has left."""
    want: Want
    line: WaitQueue
    is_late: bool = False
    """It is among its line's latecomers."""

    def __lt__(self, other: QueueEntry) -> bool:
        return self.order < other.order


@dataclass(slots=True, eq=False, repr=False)
class WaitQueue:
    waiters: WaitQueues
    key: QueueKey
    heap: list[QueueEntry] = field(default_factory=list)
    latecomers: list[QueueEntry] = field(default_factory=list)
    """Refused since the line opened. They are not called again until something else is released."""
    by_claim: dict[Claim, dict[QueueEntry, None]] = field(default_factory=dict)
    """In the line for a `single` belief, who wants each value."""
    is_open: bool = False
    size: int = 0

    def open(self) -> None:
        self.admit_latecomers()
        self.is_open = True
        self.waiters.open_lines[self] = None

    def head(self) -> QueueEntry | None:
        """Return the first ticket, leaving latecomers aside."""
        while self.heap and self.heap[0].goal is None:
            heapq.heappop(self.heap)
        return self.heap[0] if self.heap else None

    def admit_latecomers(self) -> None:
        while self.latecomers:
            self.latecomers[-1].is_late = False
            heapq.heappush(self.heap, self.latecomers.pop())


class WaitQueues:
    def __init__(self, conflicts: Conflicts, singles: Iterable[str]) -> None:
        self.lines: dict[QueueKey, WaitQueue] = {}
        self.open_lines: dict[WaitQueue, None] = {}
        self._conflicts = conflicts
        self._singles = frozenset(singles)
        self.tickets: dict[LiveGoal, tuple[QueueEntry, ...]] = {}
        self.called_from: dict[LiveGoal, WaitQueue] = {}

    def join(self, goal: LiveGoal, contests: Iterable[Contest]) -> None:
        """Wait for the contested claims. A goal with a motive also waits to be weighed against its next alternative."""
        self.leave(goal)
        awaited = [(self._key(goal, each), each.want) for each in contests if not _is_motive(each.want)]
        if goal.motive is not None:
            claim, role = want = goal.aims[0]
            awaited.append(
                (QueueKey(only(claim), role, _OUTWEIGHED if goal.reason.kind == _OUTWEIGHED else _OUTDONE), want)
            )
        # Its options may want different values of one belief, and any of those may be the one that comes free.
        self.tickets[goal] = tuple([self.enter(goal, want, key) for key, want in dict.fromkeys(awaited)])

    def reorder(self, goal: LiveGoal) -> None:
        """Take the place that the goal's new worth gives it."""
        old = self.tickets.get(goal, ())
        self.tickets[goal] = tuple([self.enter(goal, ticket.want, ticket.line.key) for ticket in old])
        for ticket in old:
            self._tear_up(ticket)

    def leave(self, goal: LiveGoal) -> None:
        for ticket in self.tickets.pop(goal, ()):
            self._tear_up(ticket)

    def open_for_motive(self, goal: LiveGoal) -> None:
        """Have the goal's alternatives weighed against it."""
        for refusal in (_OUTWEIGHED, _OUTDONE):
            if line := self.lines.get(QueueKey(only(goal.aims[0][0]), Role.AIM, refusal)):
                line.open()

    def call_next(self) -> list[LiveGoal]:
        """The goals that might now get through. Say `answered` for each, once it has been filtered."""
        called = []
        lines = sorted(self.open_lines, key=self._rank) if len(self.open_lines) > 1 else [*self.open_lines]
        self.open_lines.clear()
        for line in lines:
            ticket = line.head()
            head = None if ticket is None else ticket.goal
            contests = [] if ticket is None or head is None else self._sure_refusal(line.key, head, ticket.want)
            if head is not None and not contests:
                goals = [head]
                self.called_from[head] = line
            else:
                goals = self._close(line, contests)
            for goal in goals:
                self.leave(goal)
            called += goals
        return called

    def _rank(self, line: WaitQueue) -> tuple[object, ...]:
        """Order lines by their heads, so that the order in which they opened doesn't matter."""
        ticket = line.head()
        if ticket is None or ticket.goal is None:
            return ()
        return ticket.goal.rank, self.tickets[ticket.goal].index(ticket)

    def answered(self, goal: LiveGoal) -> None:
        line = self.called_from.pop(goal, None)
        if line is not None and line.is_open and line.size:
            self.open_lines[line] = None

    def _close(self, line: WaitQueue, contests: list[Contest]) -> list[LiveGoal]:
        """Returns those who want the very value that blocks the rest."""
        line.is_open = False
        line.admit_latecomers()
        tickets = sorted([ticket for each in contests for ticket in line.by_claim.get(each.claim, ())])
        return [ticket.goal for ticket in tickets if ticket.goal]

    def _sure_refusal(self, key: QueueKey, goal: LiveGoal, want: Want) -> list[Contest]:
        """What blocks the head of a line, if the filter is sure to refuse it and all behind it."""
        rival = goal.rival
        if _is_motive(want):
            if rival is None or key.only == _OUTWEIGHED:
                return []
            is_outdone = rival.is_committed or (rival.is_running and _best(goal) <= rival.net_utility())
            return [Contest(want, want[0], [rival], key.rule)] if is_outdone else []
        contests = self._conflicts.contests(goal, (want,), are_all_needed=goal.is_urgent or rival is not None)
        contests = [each for each in contests if each.rule == key.rule and not (rival and _yields_with(rival, each))]
        if goal.is_urgent and any(holder.protection() < goal.priority for each in contests for holder in each.holders):
            return []
        return contests

    def _key(self, goal: LiveGoal, contest: Contest) -> QueueKey:
        claim, role = contest.want
        # What it or its family holds doesn't block it, so its blockers may not be those of other goals.
        is_apart = goal.children or goal.serves or (goal.state is ACTIVE and goal.aims) or contest.rule.kind == "some"
        if is_apart or (goal.posters and not is_counted(claim) and self._conflicts.is_opposed_by_family(goal, claim)):
            return QueueKey(contest.rule, role, goal)
        # For a goal with a rival, a claim that passes to that rival is as good as free.
        return QueueKey(contest.rule, role, goal.motive if goal.rival else None)

    def enter(self, goal: LiveGoal, want: Want, key: QueueKey) -> QueueEntry:
        """Make a ticket for the goal in the line with this key. The caller puts it in `tickets`."""
        line = self.lines.get(key)
        if line is None:
            line = self.lines[key] = WaitQueue(self, key)
            self._conflicts.claims.add_waiter(line, key.rule)
        ticket = QueueEntry((-_best(goal), *goal.rank) if _is_motive(want) else goal.rank, goal, want, line)
        line.size += 1
        if line.is_open:
            ticket.is_late = True
            line.latecomers.append(ticket)
        else:
            heapq.heappush(line.heap, ticket)
        if want[0][0] in self._singles:
            line.by_claim.setdefault(want[0], {})[ticket] = None
        return ticket

    def _tear_up(self, ticket: QueueEntry) -> None:
        line, claim = ticket.line, ticket.want[0]
        ticket.goal = None
        line.size -= 1
        if line.by_claim and claim in line.by_claim:
            del line.by_claim[claim][ticket]
            if not line.by_claim[claim]:
                del line.by_claim[claim]
        if not line.size:
            del self.lines[line.key]
            self.open_lines.pop(line, None)
            self._conflicts.claims.remove_waiter(line, line.key.rule)
            line.heap.clear()
            line.latecomers.clear()
        elif len(line.heap) > 2 * line.size + 16:
            line.heap[:] = [kept for kept in line.heap if kept.goal is not None]
            heapq.heapify(line.heap)


def _is_motive(want: Want) -> bool:
    return want[0][0].startswith("motive")


def _yields_with(rival: LiveGoal, contest: Contest) -> bool:
    """Whether the contest might end if the rival were replaced."""
    if contest.capacity:
        return any(are_part_of(rival, [holder]) for holder in contest.holders)
    return are_part_of(rival, contest.holders)


def _best(goal: LiveGoal) -> float:
    return max((option.net_utility(goal.utility) for option in goal.options), default=0)
