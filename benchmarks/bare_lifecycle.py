"""The least that `goal_churn` could cost: its lifecycles written out by hand, on the engine's own libraries.

Each goal has slots, a deadline in a heap and two plans to choose from. It is moved by messages on a queue, through
the shared `transitions` machine, and holds its resource in a networkx graph. There is no plan to match or to run,
no intention, no cycle, and no record of why.
"""

from __future__ import annotations

import heapq
import math
import time
from collections import deque
from types import SimpleNamespace
from typing import Any

import networkx

from bdi.lifecycle.machine import move_to
from bdi.lifecycle.states import ACHIEVED, ACTIVE, LIVE, NEW, READY, State

PLANS = (("arm", 0.2), (None, 0.6))
"""The resource that each uses, and its cost."""


class Goal:
    __slots__ = ("deadline", "id", "patience_ends", "resource", "state", "utility")

    def __init__(self, identity: int, deadline: float, utility: float) -> None:
        self.id, self.deadline, self.utility = identity, deadline, utility
        self.state, self.patience_ends = NEW, math.inf
        self.resource: str | None = None


def bare_seconds(goals: int) -> float:
    graph: networkx.DiGraph[object] = networkx.DiGraph()
    messages: deque[tuple[Goal, State]] = deque()
    deadlines: list[tuple[float, int, Goal]] = []
    base: Any = SimpleNamespace(queues={state: {} for state in LIVE}, waiting={})
    started = time.process_time()
    for identity in range(goals):
        goal = Goal(identity, 1000, 0.7)
        heapq.heappush(deadlines, (goal.deadline, identity, goal))
        base.queues[NEW][goal] = None
        messages.append((goal, READY))
        while messages:
            goal, state = messages.popleft()
            move_to(goal, state, base)
            if state is READY:
                most = -1.0
                for resource, cost in PLANS:
                    if (net_utility := (goal.utility + 1 - cost) / 2) > most and resource not in graph:
                        most, goal.resource = net_utility, resource
                messages.append((goal, ACTIVE))
            elif state is ACTIVE:
                graph.add_edge(goal.resource, goal)
                messages.append((goal, ACHIEVED))
            else:
                graph.remove_nodes_from((goal, goal.resource))
                heapq.heappop(deadlines)
    return time.process_time() - started
