"""Breaks deadlocks among one agent's goals and handlers. The least worthy goal that blocks another steps back."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TypeAlias

from bdi.lifecycle.conflicts import worth
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import Handler, LiveGoal, Waiter
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.messages import Suspend, Unsuspend
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph

Node: TypeAlias = LiveGoal | Handler
_SUBGOAL, _BLOCKER = "subgoal", "blocker"


def break_deadlock(base: GoalBase, handlers: Handlers, suspect: Node) -> None:
    """Look for a cycle of waits through a goal or a handler that has just begun to wait, and break it."""
    graph = WaitForGraph(suspect, partial(_awaited, base, handlers))
    if not (cycle := graph.cycle()):
        return
    base.ask.check_deadlock(suspect)  # there may be a second cycle
    edges = [(node, after, graph.edges[node][after]) for node, after in zip(cycle, [*cycle[1:], suspect], strict=True)]
    blocked = [
        (node, after)
        for node, after, waiter in edges
        if waiter is _BLOCKER and isinstance(node, LiveGoal) and isinstance(after, LiveGoal)
    ]
    held_up = [(node, waiter) for node, _, waiter in edges if not isinstance(waiter, str)]
    serving = [wait for wait in held_up if isinstance(wait[0], LiveGoal) and wait[0].serves]
    details = {"circle": [node.label for node in cycle]}

    if serving or not blocked:
        # Handlers wait for each other, or for their own subgoals. Stepping back would free nothing, so one goes first.
        node, waiter = (serving or held_up)[0]
        waiting_for_it = graph.waiting_for(node)
        for handler in [each for each in handlers.awaited[waiter] if each in waiting_for_it]:
            handlers.excuse(waiter, handler)
    elif len(blocked) == 1 and not held_up:
        # A goal has joined one that it had suspended.
        base.enqueue(Unsuspend(blocked[0][0], Reason("deadlock", details)))
    else:
        tops = sorted({_outermost(blocker, goal): None for goal, blocker in blocked}, key=worth)
        by = tops[-1] if len(tops) > 1 else blocked[0][0]
        base.enqueue(Suspend(tops[0], Reason("deadlock", {"by": by.label, **details}), by))


def _awaited(base: GoalBase, handlers: Handlers, node: Node) -> Iterator[tuple[Node, str | Waiter]]:
    """Yield what a node waits for, each with how: as a subgoal, as a blocker, or the part that a handler holds up."""
    waiters: list[Waiter | None] = []
    if isinstance(node, Handler):
        waiters = [node.intention]
        if node in handlers.subgoals:
            yield handlers.subgoals[node], _SUBGOAL
    elif node.is_running and node.run is not None:
        waiters = [node.run, node.run.intention, node.run.setup_intention]
        yield from [(child, _SUBGOAL) for child in node.children]
    elif node.state is PREVENTED or node.state is ACTIVE:
        candidates = base.conflicts.candidates(node, are_all_needed=True)
        contests = [contest for candidate in candidates for contest in candidate.contests]
        yield from [(holder, _BLOCKER) for contest in contests for holder in contest.holders]
    elif node.suspended_by is not None:
        yield node.suspended_by, _BLOCKER
    for waiter in filter(None, waiters):
        awaited = sorted(handlers.awaited.get(waiter, ()), key=lambda handler: handler.intention.id)
        yield from [(handler, waiter) for handler in awaited]


def _outermost(blocker: LiveGoal, blocked: LiveGoal) -> LiveGoal:
    """Return the top-level goal that the blocker works for, short of any that the blocked goal works for too."""
    shared = {blocked, *blocked.ancestors()}
    while not blocker.is_independent and len(blocker.posters) == 1 and blocker.parents:
        parent = blocker.parents[0]
        if not parent.is_running or parent in shared:
            break
        blocker = parent
    return blocker
