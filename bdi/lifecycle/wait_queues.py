"""Queues of blocked goals, so that a claim coming free costs the same however many goals want it.

The goals in one queue are blocked by the same claims, and are in the order in which the filter would take them.
When one of those claims is released the queue *opens*: goals are taken from its head, one at a time, until the
head is sure to be refused again. The queue for a shared resource has the goals of all agents.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from bdi.lifecycle.claims import Claim, ClaimGraph, Role, Rule, Want
from bdi.lifecycle.conflicts import Contest, are_part_of, conflicts_of, only
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.states import ACTIVE

# A motive has two queues: for goals that step 4 of the filter refused, and for those that must outdo their rival.
_OUTWEIGHED, _OUTDONE = "outweighed", "outdone"
GIVES_WAY = "gives_way"
"""A resource has a second queue, for goals that the look-ahead keeps from it while it is free."""
_SHORT_OF_TIME = "short_of_time"
"""Goals whose urgency is only implied have a queue of their own, so that no stated urgency waits behind them."""
_MAX_REFUSED: dict[object, int] = {GIVES_WAY: 1, _SHORT_OF_TIME: 8}
"""After so many refusals these queues close, because each refusal has cost a timetable of the best waiting goals."""


class QueueKey(NamedTuple):
    """What the goals in a queue have in common."""

    claims: ClaimGraph[LiveGoal]
    """Where the claims that block them are kept: in their agent's graph, or in the one for shared resources."""
    rule: Rule
    """The claims that block them."""
    role: Role
    only: LiveGoal | LiveMotive | str | None = None
    """The one goal that the queue is for, the one motive, or the kind of refusal."""


def queue_key(goal: LiveGoal, rule: Rule, role: Role, only: LiveGoal | LiveMotive | str | None = None) -> QueueKey:
    """Return the key of a queue in which this goal can wait."""
    return QueueKey(conflicts_of(goal).claims.keeper(rule.topic), rule, role, only)


@dataclass(slots=True, eq=False, repr=False)
class QueueEntry:
    """A goal's place in a wait queue."""

    order: tuple[float, ...]
    goal: LiveGoal | None
    """None once it has left."""
    want: Want
    queue: WaitQueue
    is_late: bool = False
    """It is among its queue's latecomers."""

    def __lt__(self, other: QueueEntry) -> bool:
        # Only one goal's entries tie. Which is first must not depend on the heap's history, which a restore loses.
        return self.order < other.order or (self.order == other.order and repr(self.want) < repr(other.want))


@dataclass(slots=True, eq=False, repr=False)
class WaitQueue:
    """The goals that are blocked by the same claims, best first."""

    waiters: WaitQueues
    key: QueueKey
    heap: list[QueueEntry] = field(default_factory=list)
    latecomers: list[QueueEntry] = field(default_factory=list)
    """Refused since the queue opened. They are not taken again until something else is released."""
    by_claim: dict[Claim, dict[QueueEntry, None]] = field(default_factory=dict)
    """In the queue for a `single` belief, who wants each value."""
    is_open: bool = False
    size: int = 0

    def open(self) -> None:
        """Have the queue's goals filtered again, because something that blocked them has changed."""
        self.admit_latecomers()
        self.is_open = True
        self.waiters.opened[self] = None

    def head(self) -> QueueEntry | None:
        """Return the first entry, leaving latecomers aside."""
        while self.heap and self.heap[0].goal is None:
            heapq.heappop(self.heap)
        return self.heap[0] if self.heap else None

    def any_entry(self) -> QueueEntry | None:
        """Return the first entry or, if there are only latecomers, the first of those."""
        return self.head() or next((entry for entry in self.latecomers if entry.goal), None)

    def admit_latecomers(self) -> None:
        """Give the goals that were refused since the queue opened their places in it."""
        while self.latecomers:
            self.latecomers[-1].is_late = False
            heapq.heappush(self.heap, self.latecomers.pop())


class WaitQueues:
    """A set of wait queues. A goal has an entry in one for each claim that it waits for."""

    def __init__(self) -> None:
        self.by_key: dict[QueueKey, WaitQueue] = {}
        self.opened: dict[WaitQueue, None] = {}
        self.entries: dict[LiveGoal, tuple[QueueEntry, ...]] = {}
        self.taken_from: dict[LiveGoal, WaitQueue] = {}

    def join(self, goal: LiveGoal, contests: Iterable[Contest]) -> None:
        """Queue the goal for the contested claims. One with a motive also waits to meet its next rival."""
        self.leave(goal)
        awaited = [(self._key(goal, each), each.want) for each in contests if not _is_motive(each.want)]
        if goal.motive is not None:
            claim, role = want = goal.aims[0]
            awaited.append(
                (queue_key(goal, only(claim), role, _OUTWEIGHED if goal.reason.kind == _OUTWEIGHED else _OUTDONE), want)
            )
        # Its options may want different values of one belief, and any of those may be the one that comes free.
        self.entries[goal] = tuple([self.enter(goal, want, key) for key, want in dict.fromkeys(awaited)])

    def reorder(self, goal: LiveGoal) -> None:
        """Move the goal to the places that its new worth gives it."""
        old = self.entries.get(goal, ())
        self.entries[goal] = tuple([self.enter(goal, entry.want, entry.queue.key) for entry in old])
        for entry in old:
            self._remove(entry)

    def leave(self, goal: LiveGoal) -> None:
        """Take the goal out of all its queues."""
        for entry in self.entries.pop(goal, ()):
            self._remove(entry)

    def open_for_motive(self, goal: LiveGoal) -> None:
        """Have the goal's alternatives weighed against it."""
        for refusal in (_OUTWEIGHED, _OUTDONE):
            if queue := self.by_key.get(queue_key(goal, only(goal.aims[0][0]), Role.AIM, refusal)):
                queue.open()

    def take_next(self) -> list[LiveGoal]:
        """Take out and return the goals that might now get through. Call `mark_filtered` for each afterwards."""
        taken = []
        queues = sorted(self.opened, key=self._rank) if len(self.opened) > 1 else [*self.opened]
        self.opened.clear()
        for queue in queues:
            entry = queue.head()
            head = None if entry is None else entry.goal
            contests = [] if entry is None or head is None else self._sure_refusal(queue.key, head, entry.want)
            if head is not None and not contests and len(queue.latecomers) < _MAX_REFUSED.get(queue.key.only, inf):
                goals = [head]
                self.taken_from[head] = queue
            else:
                goals = self._close(queue, contests)
            for goal in goals:
                self.leave(goal)
            taken += goals
        return taken

    def _rank(self, queue: WaitQueue) -> tuple[object, ...]:
        """Order queues by their heads, so that the order in which they opened doesn't matter."""
        entry = queue.head()
        if entry is None or entry.goal is None:
            return ()
        return entry.goal.rank, self.entries[entry.goal].index(entry)

    def mark_filtered(self, goal: LiveGoal) -> None:
        """Note that a goal from `take_next` has been filtered, so that the one behind it can be taken."""
        queue = self.taken_from.pop(goal, None)
        if queue is not None and queue.is_open and queue.size:
            self.opened[queue] = None

    def _close(self, queue: WaitQueue, contests: list[Contest]) -> list[LiveGoal]:
        """Close the queue, and return those in it who want the very value that blocks the rest."""
        queue.is_open = False
        queue.admit_latecomers()
        entries = sorted([entry for each in contests for entry in queue.by_claim.get(each.claim, ())])
        return [entry.goal for entry in entries if entry.goal]

    def _sure_refusal(self, key: QueueKey, goal: LiveGoal, want: Want) -> list[Contest]:
        """Return what blocks the head of a queue, if the filter is sure to refuse it and all behind it."""
        rival = goal.rival
        if _is_motive(want):
            if rival is None or key.only == _OUTWEIGHED:
                return []
            is_outdone = rival.is_committed or (rival.is_running and _best(goal) <= rival.net_utility())
            return [Contest(want, want[0], [rival], key.rule)] if is_outdone else []
        contests = conflicts_of(goal).contests(goal, (want,), are_all_needed=goal.is_urgent or rival is not None)
        contests = [each for each in contests if each.rule == key.rule and not (rival and _yields_with(rival, each))]
        if goal.is_urgent and any(holder.protection() < goal.priority for each in contests for holder in each.holders):
            return []
        return contests

    def _key(self, goal: LiveGoal, contest: Contest) -> QueueKey:
        claim, role = contest.want
        if not contest.holders:
            return queue_key(goal, contest.rule, role, GIVES_WAY)
        # What it or its family holds doesn't block it, so its blockers may not be those of other goals.
        is_apart = goal.children or goal.serves or (goal.state is ACTIVE and goal.aims) or contest.rule.kind == "some"
        if is_apart or (
            goal.posters and not claim[0].is_counted and conflicts_of(goal).is_opposed_by_family(goal, claim)
        ):
            return queue_key(goal, contest.rule, role, goal)
        # For a goal with a rival, a claim that passes to that rival is as good as free.
        if goal.rival:
            return queue_key(goal, contest.rule, role, goal.motive)
        return queue_key(
            goal, contest.rule, role, _SHORT_OF_TIME if goal.has_implied_urgency and contest.capacity else None
        )

    def enter(self, goal: LiveGoal, want: Want, key: QueueKey) -> QueueEntry:
        """Make a entry for the goal in the queue with this key. The caller puts it in `entries`."""
        queue = self.by_key.get(key)
        if queue is None:
            queue = self.by_key[key] = WaitQueue(self, key)
            key.claims.add_waiter(queue, key.rule)
        entry = QueueEntry((-_best(goal), *goal.rank) if _is_motive(want) else goal.rank, goal, want, queue)
        queue.size += 1
        if queue.is_open:
            entry.is_late = True
            queue.latecomers.append(entry)
        else:
            heapq.heappush(queue.heap, entry)
        if not want[0][0].is_counted and want[0][0] in conflicts_of(goal).singles:
            queue.by_claim.setdefault(want[0], {})[entry] = None
        return entry

    def _remove(self, entry: QueueEntry) -> None:
        queue, claim = entry.queue, entry.want[0]
        entry.goal = None
        queue.size -= 1
        if queue.by_claim and claim in queue.by_claim:
            del queue.by_claim[claim][entry]
            if not queue.by_claim[claim]:
                del queue.by_claim[claim]
        if not queue.size:
            del self.by_key[queue.key]
            self.opened.pop(queue, None)
            queue.key.claims.remove_waiter(queue, queue.key.rule)
            queue.heap.clear()
            queue.latecomers.clear()
        elif len(queue.heap) > 2 * queue.size + 16:
            queue.heap[:] = [kept for kept in queue.heap if kept.goal is not None]
            heapq.heapify(queue.heap)


def _is_motive(want: Want) -> bool:
    return want[0][0].kind == "motive"


def _yields_with(rival: LiveGoal, contest: Contest) -> bool:
    """Return True if the contest might end if the rival were replaced."""
    if contest.capacity:
        return any(are_part_of(rival, [holder]) for holder in contest.holders)
    return are_part_of(rival, contest.holders)


def _best(goal: LiveGoal) -> float:
    return max((option.net_utility(goal.utility) for option in goal.options), default=0)
