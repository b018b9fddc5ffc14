"""The networkx graph that claims are kept in. Importing it takes longer than many programs run."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import repeat
from typing import Any, TypeAlias

import networkx

Adjacency: TypeAlias = Mapping[Any, Mapping[Any, dict[str, Any]]]


def claim_graph() -> tuple[networkx.DiGraph[Any], Adjacency, Adjacency]:
    """An empty graph, and for reading only, its own tables of successors and predecessors.

    A view costs more than a look-up. networkx lets its user supply the tables, through factories.
    """
    tables: list[dict[Any, Any]] = [{}, {}]
    graph: Any = networkx.DiGraph()
    graph.adjlist_outer_dict_factory = iter(tables).__next__
    graph.node_attr_dict_factory = repeat({}).__next__  # no node has attributes, so all share one empty table
    graph.__init__()
    graph.add_edge("from", "to")
    after, before = tables if tables[0]["from"] else reversed(tables)
    graph.clear()
    return graph, after, before
