"""The wait-for graph, in which every search for a deadlock or a cycle of delegations is made."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    import networkx

Node = TypeVar("Node", bound=Hashable)
Note = TypeVar("Note")


class WaitForGraph(Generic[Node, Note]):
    """All that can be reached from `start` along waits. `waits_of` gives a node's neighbours, each with a note.

    Most searches find nothing to ask about, and then networkx, which is slow to import, is not needed.
    """

    def __init__(self, start: Node, waits_of: Callable[[Node], Iterable[tuple[Node, Note]]]) -> None:
        self.start = start
        self.edges: dict[Node, dict[Node, Note]] = {start: {}}
        """The nodes, nearest first, each with its neighbours and their notes."""
        pending = [start]
        for node in pending:
            self.edges[node] = dict(waits_of(node))
            for other in self.edges[node]:
                if other not in self.edges:
                    self.edges[other] = {}
                    pending.append(other)

    @cached_property
    def _graph(self) -> networkx.DiGraph[Node]:
        import networkx

        graph: networkx.DiGraph[Node] = networkx.DiGraph()
        graph.add_node(self.start)
        graph.add_edges_from([(node, other) for node, others in self.edges.items() for other in others])
        return graph

    def path_to(self, node: Node) -> list[Node]:
        """Return a shortest path from the start to the node."""
        import networkx

        return networkx.shortest_path(self._graph, self.start, node)

    def cycle(self) -> list[Node]:
        """Return the nodes of a cycle through the start, or an empty list if there is none."""
        last = next((node for node, others in self.edges.items() if self.start in others), None)
        return [] if last is None else self.path_to(last)

    def waiting_for(self, node: Node) -> set[Node]:
        """Return the node, and all from which a path leads to it."""
        import networkx

        return networkx.ancestors(self._graph, node) | {node}

    def stuck_with_start(self, limit: Callable[[Node], int]) -> set[Node]:
        """Return the nodes that wait for the start and can never go on.

        A node can go on if fewer than `limit` of its neighbours are stuck. One with no path to the start is taken to
        be able to, since any deadlock that it is in is found from another start.
        """
        if not any(self.start in others for others in self.edges.values()):
            return set()
        stuck = self.waiting_for(self.start)
        spare = {node: len(stuck.intersection(self.edges[node])) - limit(node) for node in stuck}
        freed = [node for node in stuck if spare[node] < 0]
        for node in freed:
            for waiter in self._graph.predecessors(node):
                spare[waiter] -= 1
                if spare[waiter] == -1:
                    freed.append(waiter)
        return stuck.difference(freed)
