"""Breaks deadlocks among a group's goals and handlers. The least worthy goal that blocks another steps back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from bdi.core.intention import Intention
from bdi.lifecycle.conflicts import conflicts_of, worth
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import Handler, LiveGoal, Waiter
from bdi.lifecycle.handlers import handlers_of
from bdi.lifecycle.messages import Suspend, Unsuspend
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph

Node: TypeAlias = LiveGoal | Handler
_SUBGOAL, _BLOCKER = "subgoal", "blocker"


def break_deadlock(base: GoalBase, suspect: Node) -> None:
    """Look for a cycle of waits through a goal or a handler that has just begun to wait, and break it."""
    graph = WaitForGraph(suspect, _awaited)
    if not (cycle := graph.cycle()):
        return
    edges = [(node, after, graph.edges[node][after]) for node, after in zip(cycle, [*cycle[1:], suspect], strict=True)]
    blocked = [
        (node, after)
        for node, after, waiter in edges
        if waiter is _BLOCKER and isinstance(node, LiveGoal) and isinstance(after, LiveGoal)
    ]
    held_up = [(node, waiter) for node, _, waiter in edges if not isinstance(waiter, str)]
    serving = [wait for wait in held_up if isinstance(wait[0], LiveGoal) and wait[0].serves]

    if len(blocked) == 1 and not held_up and blocked[0][0].suspended_by is not None:
        # A goal has joined one that it had suspended.
        base.enqueue(Unsuspend(blocked[0][0], Reason("deadlock", _circle(cycle, blocked[0][0]))))
    elif not serving and (choice := _who_steps_back(blocked)):
        goal, by = choice
        base.enqueue(Suspend(goal, Reason("deadlock", by.as_cause(goal) | _circle(cycle, goal)), by))
    elif held_up:
        # Handlers wait for each other, or for their own subgoals. Stepping back would free nothing, so one goes first.
        node, waiter = (serving or held_up)[0]
        handlers, waiting_for_it = handlers_of(node), graph.waiting_for(node)
        for handler in [each for each in handlers.awaited[waiter] if each in waiting_for_it]:
            handlers.excuse(waiter, handler)
    else:
        # Delegated work needs what its delegator holds. It fails, unless another plan or place is a way out.
        any(goal.core.mailbox.goal_blocked(goal) for goal, _ in blocked)
        return
    base.ask.check_deadlock(suspect)  # there may be a second cycle


def has_delegated(goal: LiveGoal, work: LiveGoal) -> bool:
    """Return True if the goal's plan waits for the work through a delegation, so that suspending it would stop both."""
    if not (goal.core.scheduler.sharing_group is not None and work.core.mailbox.delegated_intentions):
        return False
    return work in WaitForGraph[Node, None](goal, lambda node: [(each, None) for each in _parts(node)]).edges


def _who_steps_back(blocked: list[tuple[LiveGoal, LiveGoal]]) -> tuple[LiveGoal, LiveGoal] | None:
    """Choose the goal to suspend, and the one that it gives way to, from pairs of a goal and its blocker."""
    tops = sorted({_outermost(blocker, goal): None for goal, blocker in blocked}, key=worth)
    for goal in tops:
        by = tops[-1] if len(tops) > 1 else blocked[0][0]
        if goal is not by and not has_delegated(goal, by) and not has_delegated(by, goal):
            return goal, by
    return None


def _circle(cycle: list[Node], goal: LiveGoal) -> dict[str, list[str]]:
    """Name the nodes of a cycle for a reason of this goal."""
    return {"circle": [str(it.label) if it.core is goal.core else f"{it.core.name}'s {it.label}" for it in cycle]}


def _awaited(node: Node) -> Iterator[tuple[Node, str | Waiter]]:
    """Yield what a node waits for, each with how: as a subgoal, as a blocker, or the part that a handler holds up."""
    yield from [(each, _SUBGOAL) for each in _parts(node)]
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


def _parts(node: Node) -> Iterator[Node]:
    """Yield the subgoals that a node waits for. In a system that has shared resources, delegated work counts too."""
    if isinstance(node, LiveGoal):
        yield from node.children if node.is_running else ()
    elif (subgoal := handlers_of(node).subgoals.get(node)) is not None:
        yield subgoal
    for waiter in _waiters(node) if node.core.scheduler.sharing_group is not None else ():
        if isinstance(waiter, Intention):
            yield from node.core.mailbox.delegated_work(waiter)


def _outermost(blocker: LiveGoal, blocked: LiveGoal) -> LiveGoal:
    """Return the top-level goal that the blocker works for, short of any that the blocked goal works for too."""
    shared = {blocked, *blocked.ancestors()}
    while not blocker.is_independent and len(blocker.posters) == 1 and blocker.parents:
        parent = blocker.parents[0]
        if not parent.is_running or parent in shared:
            break
        blocker = parent
    return blocker
