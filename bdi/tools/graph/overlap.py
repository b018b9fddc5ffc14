"""Works out which goals and plans can be under way at the same time, without one being part of the other."""

from __future__ import annotations

from collections.abc import Iterator

import networkx

from bdi.model import InitialGoal
from bdi.model.syntax import variables
from bdi.tools.graph.tree import ANY_GOAL, Tree, declarations, flow_along

_START = "start"


class Overlap:
    """Tells which nodes of a goal-plan tree can run at the same time.

    Two can't if both are reached only through the same motive, or the same goal, and that has only one instance.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._flow = flow = flow_along(tree, "alternative", "plan", "subgoal", "needs")
        flow.add_node(_START)
        flow.add_edges_from((_START, node) for node in tree if self._starts_by_itself(node))
        # Only the host can start what nothing in the program posts, or what only posts itself.
        groups = networkx.condensation(flow)
        for group in [group for group, entries in groups.in_degree() if not entries]:
            members = groups.nodes[group]["members"] - {_START}
            flow.add_edges_from((_START, node) for node in members if tree.nodes[node]["kind"] != "plan")
        self._dominators = dominators = networkx.immediate_dominators(flow, _START)
        self._sequences: dict[str, str] = {}
        """For each node that has one, the outermost unique motive or goal that every path to it passes through."""
        for _, node in networkx.bfs_edges(flow, _START):
            if dominators[node] in self._sequences:
                self._sequences[node] = self._sequences[dominators[node]]
            elif self._is_unique(node):
                self._sequences[node] = node

    def is_possible(self, one: str, other: str) -> bool:
        """Return whether the nodes can run at the same time. For one node, that means two instances of it."""
        return one not in self._sequences or self._sequences[one] != self._sequences.get(other)

    def dominators_of(self, node: str) -> Iterator[str]:
        """Yield the node, and then each node that every path to it passes through, innermost first."""
        while node != _START:
            yield node
            node = self._dominators[node]

    def _starts_by_itself(self, node: str) -> bool:
        is_goal = self._tree.nodes[node]["kind"] == "goal"
        return is_goal and (ANY_GOAL in self._tree or self._is_spawned(node) or self._own_starts(node) > 0)

    def _is_spawned(self, node: str) -> bool:
        return any(data["kind"] == "spawns" for _, _, data in self._tree.in_edges(node, data=True))

    def _own_starts(self, node: str) -> int:
        initial = sum(isinstance(each, InitialGoal) for each in self._tree.nodes[node]["definitions"])
        return initial + sum(goal.is_generated and goal.motive is None for goal in declarations(self._tree, node))

    def _is_unique(self, node: str) -> bool:
        """Return whether the node is a motive or a goal that has at most one instance at a time."""
        data = self._tree.nodes[node]
        if data["kind"] == "motive":
            return not variables(*data["heads"])
        if data["kind"] != "goal" or node == ANY_GOAL or data["heads"][0].args:
            return False
        # Posting a goal that has a target joins the one that is alive.
        if any(goal.target_condition for goal in declarations(self._tree, node)):
            return True
        if ANY_GOAL in self._tree or self._is_spawned(node) or self._own_starts(node) > 1:
            return False
        return all(node in self.dominators_of(poster) for poster in self._flow.predecessors(node) if poster != _START)
