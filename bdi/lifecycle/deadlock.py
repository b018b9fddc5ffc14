"""A circle in the wait-for graph is a deadlock. Its least worthy top-level goal steps back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.lifecycle.conflicts import worth
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACTIVE, PREVENTED

if TYPE_CHECKING:
    import networkx

    from bdi.lifecycle.engine import Engine


def break_deadlock(engine: Engine, waiter: LiveGoal) -> None:
    """Look for a circle through a subgoal that has just begun to wait."""
    if not waiter.parents or not engine.conflicts.is_in_use:
        return
    import networkx

    graph = wait_for_graph(engine, waiter)
    closing = next(graph.predecessors(waiter), None)
    if closing is None:
        return
    circle = networkx.shortest_path(graph, waiter, closing)
    tops = sorted({_outermost_running(goal): None for goal in circle if goal.is_running}, key=worth)
    if len(tops) > 1:
        reason = Reason("deadlock", {"by": tops[-1].label, "circle": [goal.label for goal in circle]})
        engine.messages.append(Message("SUSPEND", tops[0], reason, others=tops[-1:]))
        engine.scheduler.suspects[waiter] = None  # there may be a second circle


def wait_for_graph(engine: Engine, start: LiveGoal) -> networkx.DiGraph[LiveGoal]:
    """All that a goal waits for, and all that those wait for."""
    import networkx

    graph: networkx.DiGraph[LiveGoal] = networkx.DiGraph()
    graph.add_node(start)
    pending = [start]
    for goal in pending:
        for awaited in _awaited(engine, goal):
            if awaited not in graph:
                pending.append(awaited)
            graph.add_edge(goal, awaited)
    return graph


def _awaited(engine: Engine, goal: LiveGoal) -> list[LiveGoal]:
    if goal.is_running:
        return list(goal.children)
    if goal.state is PREVENTED or goal.state is ACTIVE:
        contests = [contest for candidate in engine.filter.candidates(goal) for contest in candidate.contests]
        return [holder for contest in contests for holder in contest.holders]
    return [goal.suspended_by] if goal.suspended_by else []


def _outermost_running(goal: LiveGoal) -> LiveGoal:
    while not goal.is_independent and len(goal.posters) == 1 and goal.parents and goal.parents[0].is_running:
        goal = goal.parents[0]
    return goal
