"""The wait-for graph, in which every search for a deadlock or a cycle of delegations is made."""

from __future__ import annotations

from collections import Counter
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

    def stuck_behind(self, node: Node, has_choice: Callable[[Node], bool]) -> dict[Node, list[Node]]:
        """Return all that can't go on until the node has, each with the neighbours that hold it up.

        One such neighbour is enough to hold a node up, unless it `has_choice` and can go on after any of them.
        """
        stuck: dict[Node, list[Node]] = {node: []}
        counts: Counter[Node] = Counter()
        pending = [node] if node in self.edges else []
        for awaited in pending:
            for waiter in self._graph.predecessors(awaited):
                counts[waiter] += 1
                if counts[waiter] == (len(self.edges[waiter]) if has_choice(waiter) else 1):
                    stuck[waiter] = [*self.edges[waiter]] if has_choice(waiter) else [awaited]
                    pending.append(waiter)
        return stuck
