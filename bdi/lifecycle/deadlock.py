"""A circle in the wait-for graph is a deadlock. The least worthy of the goals that block others in it steps back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from bdi.lifecycle.conflicts import worth
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.handlers import Handler, Waiter
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED

if TYPE_CHECKING:
    import networkx

    from bdi.lifecycle.engine import Engine

Node: TypeAlias = LiveGoal | Handler
_SUBGOAL, _BLOCKER = "subgoal", "blocker"


def break_deadlock(engine: Engine, suspect: Node) -> None:
    """Look for a circle through something that has just begun to wait."""
    if next(_awaited(engine, suspect), None) is None:
        return
    import networkx

    graph = wait_for_graph(engine, suspect)
    closing = next(graph.predecessors(suspect), None)
    if closing is None:
        return
    engine.scheduler.suspects[suspect] = None  # there may be a second circle
    circle = networkx.shortest_path(graph, suspect, closing)
    edges = [(*pair, graph.edges[pair]["as"]) for pair in networkx.utils.pairwise(circle, cyclic=True)]
    blocked = [(goal, blocker) for goal, blocker, role in edges if role is _BLOCKER]
    held_up = [(node, role, handler) for node, handler, role in edges if isinstance(handler, Handler)]
    serving = [wait for wait in held_up if isinstance(wait[0], LiveGoal) and wait[0].serves]
    details = {"circle": [node.label for node in circle]}

    if serving or not blocked:
        # Handlers wait for each other, or for their own subgoals. Stepping back would free nothing, so one goes first.
        node, waiter, _ = (serving or held_up)[0]
        waiting_for_it = networkx.ancestors(graph, node) | {node}
        for handler in [each for each in engine.handlers.awaited[waiter] if each in waiting_for_it]:
            engine.handlers.excuse(waiter, handler)
    elif len(blocked) == 1 and not held_up:
        # A goal has joined one that it had suspended.
        engine.messages.append(GoalMessage("RELEASE", blocked[0][0], Reason("deadlock", details)))
    else:
        tops = sorted({_outermost(blocker, goal): None for goal, blocker in blocked}, key=worth)
        by = tops[-1] if len(tops) > 1 else blocked[0][0]
        engine.messages.append(GoalMessage("SUSPEND", tops[0], Reason("deadlock", {"by": by.label, **details}), by))


def wait_for_graph(engine: Engine, start: Node) -> networkx.DiGraph[Node]:
    """All that a goal or a handler waits for, and all that those wait for."""
    import networkx

    graph: networkx.DiGraph[Node] = networkx.DiGraph()
    graph.add_node(start)
    pending = [start]
    for node in pending:
        for awaited, role in _awaited(engine, node):
            if awaited not in graph:
                pending.append(awaited)
            graph.add_edge(node, awaited, **{"as": role})
    return graph


def _awaited(engine: Engine, node: Node) -> Iterator[tuple[Node, str | Waiter]]:
    """Each with its role: a subgoal, a blocker, or for a handler, whichever part of the node it holds up."""
    waiters: list[Waiter | None] = []
    if isinstance(node, Handler):
        waiters = [node.intention]
        if node in engine.handlers.subgoals:
            yield engine.handlers.subgoals[node], _SUBGOAL
    elif node.is_running and node.run is not None:
        waiters = [node.run, node.run.intention, node.run.setup_intention]
        yield from [(child, _SUBGOAL) for child in node.children]
    elif node.state is PREVENTED or node.state is ACTIVE:
        candidates = engine.conflicts.candidates(node, are_all_needed=True)
        contests = [contest for candidate in candidates for contest in candidate.contests]
        yield from [(holder, _BLOCKER) for contest in contests for holder in contest.holders]
    elif node.suspended_by is not None:
        yield node.suspended_by, _BLOCKER
    for waiter in filter(None, waiters):
        awaited = sorted(engine.handlers.awaited.get(waiter, ()), key=lambda handler: handler.intention.id)
        yield from [(handler, waiter) for handler in awaited]


def _outermost(blocker: LiveGoal, blocked: LiveGoal) -> LiveGoal:
    """The top-level goal that the blocker works for, short of any that the blocked goal works for too."""
    shared = {blocked, *blocked.ancestors()}
    while not blocker.is_independent and len(blocker.posters) == 1 and blocker.parents:
        parent = blocker.parents[0]
        if not parent.is_running or parent in shared:
            break
        blocker = parent
    return blocker
