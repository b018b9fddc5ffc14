"""The goal-plan tree: motives, their goals, each goal's plans, and the goals that those post.

Recursion and shared subgoals make it a graph. A node has a `kind`, the `lines` of its label, and the `definitions`
behind it. An edge has a `kind` and a `label`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import TypeAlias

import networkx

from bdi.explain.condition_text import written
from bdi.model import Goal, Library, Motive, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Achieve, Literal, Number, Variable, walk

Tree: TypeAlias = "networkx.MultiDiGraph[str]"
ANY_GOAL = "goal *"


def goal_plan_tree(library: Library) -> Tree:
    """Build the library's goal-plan tree, with its resources."""
    tree: Tree = networkx.MultiDiGraph()
    for motive in library.motives:
        _add_posts(tree, _add(tree, "motive", motive.head, motive), motive)
    for resource in library.resources:
        node = _add(tree, "resource", resource.head, resource)
        if (capacity := resource.capacity) is not None and not (isinstance(capacity, Number) and capacity.value == 1):
            tree.nodes[node]["lines"].append(f"capacity {written(capacity)}")
        if resource.shared and "shared" not in tree.nodes[node]["lines"][1:]:
            tree.nodes[node]["lines"].append("shared")
    for goal in library.goals:
        node = _add(tree, "goal", goal.head, goal)
        if goal.motive is not None:
            link(tree, f"motive {goal.motive.key}", node, "alternative")
        _add_uses(tree, node, goal.uses)
    plans = {_add_plan(tree, place, plan): plan for place, plan in enumerate(library.plans)}
    for node, plan in plans.items():
        _add_posts(tree, node, plan)
        _add_uses(tree, node, plan.uses or ())
    for initial in library.initial_goals:
        _add(tree, "goal", initial.goal, initial)
    for node, data in tree.nodes(data=True):
        if "heads" in data:
            data["lines"][0] += _title(data["heads"])
        is_named_goal = data["kind"] == "goal" and node != ANY_GOAL
        if is_named_goal and not any(isinstance(each, Plan) for each in data["definitions"]):
            data["lines"].append("no plan names it")
    return tree


def link(tree: Tree, start: str, end: str, kind: str, label: str = "") -> None:
    """Add an edge, unless there is already one with the same ends, kind and label."""
    tree.add_edge(start, end, (kind, label), kind=kind, label=label)


def flow_along(tree: Tree, *kinds: str) -> networkx.DiGraph[str]:
    """Return a graph with all of the tree's nodes, and its edges of these kinds."""
    flow: networkx.DiGraph[str] = networkx.DiGraph()
    flow.add_nodes_from(tree)
    flow.add_edges_from((start, end) for start, end, data in tree.edges(data=True) if data["kind"] in kinds)
    return flow


def head_text(head: Literal | Variable) -> str:
    """Return the head as written, but without annotations, which don't make a node of their own."""
    return written(head.without_annotations())


def _add(tree: Tree, kind: str, head: Literal | Variable, definition: Definition | None, sign: str = "") -> str:
    """Add a head to the node for its name and number of arguments, creating that if need be, and return the node."""
    node = f"{kind} {sign}{head.key if isinstance(head, Literal) else '*'}"
    if node not in tree:
        tree.add_node(node, kind=kind, lines=[sign], heads=[], definitions=[])
    tree.nodes[node]["heads"].append(head)
    if definition is not None:
        tree.nodes[node]["definitions"].append(definition)
    return node


def _title(heads: Sequence[Literal | Variable]) -> str:
    """Return the most general head, or the key if there are several instances, such as go(home) and go(work)."""
    if not isinstance(heads[0], Literal):
        return "(any)"
    general = [head for head in heads if all(isinstance(arg, Variable) for arg in getattr(head, "args", ()))]
    if general or len(set(map(head_text, heads))) == 1:
        return head_text((general or heads)[0])
    return heads[0].key


def _add_plan(tree: Tree, place: int, plan: Plan) -> str:
    operator, head = plan.trigger.operator, plan.trigger.literal
    if operator == "+!":
        above = _add(tree, "goal", head, plan)
    elif operator == "-!":
        above = _add(tree, "goal", head, None)
    else:
        above = _add(tree, "event", head, plan, operator)
    node = f"plan {place}"
    name = f"@{plan.label.name}" if plan.label and plan.label.name else operator + head_text(head)
    tree.add_node(node, kind="plan", lines=[name, f"{PurePath(plan.file).name}:{plan.line}"], definitions=[plan])
    link(tree, above, node, "plan", "on failure" if operator == "-!" else "")
    return node


def _add_posts(tree: Tree, poster: str, definition: Motive | Plan) -> None:
    for step in walk(definition):
        if isinstance(step, Achieve):
            is_separate = step.separate or isinstance(definition, Motive)
            goal = _add(tree, "goal", step.goal, None)
            link(tree, poster, goal, "spawns" if is_separate else "subgoal", "!!" if step.separate else "")


def _add_uses(tree: Tree, user: str, resources: Iterable[Literal]) -> None:
    for resource in resources:
        link(tree, user, f"resource {resource.key}", "uses", written(resource) if resource.args else "")


def declarations(tree: Tree, node: str) -> list[Goal]:
    """Return the `goal` declarations behind a node."""
    return [each for each in tree.nodes[node]["definitions"] if isinstance(each, Goal)]
