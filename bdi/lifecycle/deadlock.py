"""Breaks deadlocks among a group's goals and handlers. The least worthy goal that blocks another steps back."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias

from bdi.core.intention import Intention
from bdi.lifecycle.conflicts import conflicts_of, worth
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import ABOVE_EVERY_PRIORITY, Handler, LiveGoal, Waiter
from bdi.lifecycle.handlers import handlers_of
from bdi.lifecycle.messages import Suspend, Unsuspend
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph

Node: TypeAlias = LiveGoal | Handler
Edge: TypeAlias = tuple[Node, str | Waiter]
"""What a node waits for, and how: as a subgoal, as a blocker, or by the run or intention that a handler holds up."""
_SUBGOAL, _BLOCKER = "subgoal", "blocker"


def break_deadlock(base: GoalBase, suspect: Node) -> None:
    """Look for a cycle of waits through a goal or a handler that has just begun to wait, and break it."""
    unbreakable: dict[tuple[LiveGoal, LiveGoal], None] = {}

    def awaited(node: Node) -> list[Edge]:
        return [(each, how) for each, how in _awaited(node) if (node, each) not in unbreakable]

    while cycle := (graph := WaitForGraph(suspect, awaited)).cycle():
        blocked = [
            (node, after)
            for node, after in pairwise([*cycle, suspect])
            if graph.edges[node][after] is _BLOCKER and isinstance(node, LiveGoal) and isinstance(after, LiveGoal)
        ]
        if _break_cycle(base, graph, cycle, blocked):
            base.ask.check_deadlock(suspect)  # there may be a second cycle
            return
        if not blocked:
            break
        unbreakable |= dict.fromkeys(blocked)
    # Delegated work needs what its delegator holds. It fails, unless another plan or place is a way out.
    any(goal.core.mailbox.goal_blocked(goal) for goal, _ in unbreakable)


def _break_cycle(
    base: GoalBase, graph: WaitForGraph[Node, str | Waiter], cycle: list[Node], blocked: list[tuple[LiveGoal, LiveGoal]]
) -> bool:
    """Have a goal step back, or stop waiting for a handler. Return False if neither can end this cycle."""
    held_up = [
        (node, waiter, after)
        for node, after in pairwise([*cycle, cycle[0]])
        if not isinstance(waiter := graph.edges[node][after], str)
    ]
    serving = [wait for wait in held_up if isinstance(wait[0], LiveGoal) and handlers_served(wait[0])]

    # A goal has joined one that it had suspended, or that waits for it to come back from a deadlock.
    suspended = [goal for goal, by in blocked if goal.suspended_by is by]
    joined = [it for it in suspended if (len(blocked) == 1 and not held_up) or it.suspended_by in suspended]
    choice = None if joined or serving else _who_steps_back(blocked)
    recurring = [wait for wait in held_up if choice and _would_recur(choice[0], wait[2])]

    if joined:
        base.enqueue(Unsuspend(joined[0], Reason("deadlock", _circle(cycle, joined[0]))))
    elif choice and not recurring:
        goal, by = choice
        base.enqueue(Suspend(goal, Reason("deadlock", by.as_cause(goal) | _circle(cycle, goal)), by))
    elif held_up:
        # Handlers wait for each other, or for their own subgoals. Stepping back would free nothing, so one goes first.
        node, waiter, after = (serving or recurring or held_up)[0]
        handlers = handlers_of(after if isinstance(waiter, Intention) else node)
        waiting_for_it = graph.waiting_for(node)
        for handler in [each for each in handlers.awaited[waiter] if each in waiting_for_it]:
            handlers.excuse(waiter, handler)
    else:
        return False
    return True


def has_delegated(goal: LiveGoal, work: LiveGoal) -> bool:
    """Return True if the goal's plan waits for the work through a delegation, so that suspending it would stop both."""
    if not (goal.core.scheduler.sharing_group is not None and work.core.mailbox.delegated_intentions):
        return False
    parts = WaitForGraph[Node, object](goal, lambda node: [edge for edge in _parts(node) if edge[1] is _SUBGOAL])
    return work in parts.edges


def _who_steps_back(blocked: list[tuple[LiveGoal, LiveGoal]]) -> tuple[LiveGoal, LiveGoal] | None:
    """Choose the goal to suspend, and the one that it gives way to, from pairs of a goal and its blocker."""
    tops = sorted({_outermost(blocker, goal): None for goal, blocker in blocked}, key=_worth_in_a_deadlock)
    for goal in tops:
        by = tops[-1] if len(tops) > 1 else blocked[0][0]
        if goal is not by and not has_delegated(goal, by) and not has_delegated(by, goal):
            return goal, by
    return None


def _would_recur(top: LiveGoal, handler: Node) -> bool:
    """Return True if the goal's `on_resume` waits for a handler of its own, and so would again after stepping back."""
    family, running = (top, *top.descendants()), handlers_of(top).running
    is_resuming = any(goal.run is not None and goal.run.setup_intention in running for goal in family)
    return is_resuming and any(handler in goal.handlers for goal in family)


def _worth_in_a_deadlock(goal: LiveGoal) -> tuple[float, ...]:
    """Return the goal's `worth`. Work that a handler has delegated is worth as much as a handler's own subgoal."""
    protection, *rest = worth(goal)
    return ABOVE_EVERY_PRIORITY if any(not it.is_overdue for it in handlers_served(goal)) else protection, *rest


def handlers_served(goal: LiveGoal) -> list[Handler]:
    """List the handlers that wait for the goal. In a system that has shared resources, they may have delegated it."""
    if goal.serves is not None:
        return [goal.serves]
    return [] if goal.core.scheduler.sharing_group is None else goal.core.mailbox.handlers_waiting_for(goal)


def _circle(cycle: list[Node], goal: LiveGoal) -> dict[str, list[str]]:
    """Name the nodes of a cycle for a reason of this goal."""
    return {"circle": [str(it.label) if it.core is goal.core else f"{it.core.name}'s {it.label}" for it in cycle]}


def _awaited(node: Node) -> Iterator[Edge]:
    """Yield all that a node waits for."""
    yield from _parts(node)
    if isinstance(node, LiveGoal) and not node.is_running:
        if node.state is PREVENTED or node.state is ACTIVE:
            candidates = conflicts_of(node).candidates(node, are_all_needed=True)
            contests = [contest for candidate in candidates for contest in candidate.contests]
            yield from [(holder, _BLOCKER) for contest in contests for holder in contest.holders]
        elif node.suspended_by is not None:
            yield node.suspended_by, _BLOCKER
    for waiter in _waiters(node):
        awaited = sorted(handlers_of(node).awaited.get(waiter, ()), key=lambda it: (it.intention.id, it.core.name))
        yield from [(handler, waiter) for handler in awaited]


def _waiters(node: Node) -> list[Waiter]:
    """List the parts of a handler, or of a running goal, that can wait."""
    if isinstance(node, Handler):
        return [node.intention]
    run = node.run if node.is_running else None
    return [] if run is None else [each for each in (run, run.intention, run.setup_intention) if each is not None]


def _parts(node: Node) -> Iterator[Edge]:
    """Yield the subgoals that a node waits for. In a system that has shared resources, delegated work counts too."""
    if isinstance(node, LiveGoal):
        yield from [(child, _SUBGOAL) for child in node.children if node.is_running]
    elif (subgoal := handlers_of(node).subgoals.get(node)) is not None:
        yield subgoal, _SUBGOAL
    for waiter in _waiters(node) if node.core.scheduler.sharing_group is not None else ():
        if isinstance(waiter, Intention):
            yield from [(each, held or _SUBGOAL) for each, held in node.core.mailbox.delegated_work(waiter)]


def _outermost(blocker: LiveGoal, blocked: LiveGoal) -> LiveGoal:
    """Return the top-level goal that the blocker works for, short of any that the blocked goal works for too."""
    shared = {blocked, *blocked.ancestors()}
    while not blocker.is_independent and len(blocker.posters) == 1 and blocker.parents:
        parent = blocker.parents[0]
        if not parent.is_running or parent in shared:
            break
        blocker = parent
    return blocker
