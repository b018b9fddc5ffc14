"""Plans that take resources in orders that can leave each waiting for the other.

A plan holds its resources while its subgoals claim theirs. That orders the resources, and a circle is a deadlock.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

import networkx

from bdi.explain.condition_text import written
from bdi.model import Library, Plan
from bdi.model.syntax import Achieve, Literal, Number, Variable, is_operation, variables, walk
from bdi.tools.check.findings import Diagnostic, place_of
from bdi.tools.graph.overlap import Overlap
from bdi.tools.graph.tree import ANY_GOAL, declarations, goal_plan_tree

_MAX_CIRCLES = 50
_MAX_PLANS = 50
_MAX_ANCESTORS = 200
_HOLDERS_COMPARED = 4
_STEPS_FOR_EACH_NODE = 20
_SPARE_STEPS = 10_000


def deadlocks(library: Library) -> Iterator[Diagnostic]:
    return _Orders(library).diagnostics()


class _Orders:
    def __init__(self, library: Library) -> None:
        self._tree = tree = goal_plan_tree(library)
        self._overlap = Overlap(tree)
        self._plans: dict[str, Plan] = {
            node: data["definitions"][0] for node, data in tree.nodes(data=True) if data["kind"] == "plan"
        }
        # With room for several it takes more goals than a program's text can show.
        roomy = {
            each.head.key
            for each in library.resources
            if not (each.capacity is None or (isinstance(each.capacity, Number) and each.capacity.value < 2))
        }
        self._uses = {
            node: [each for each in self._resources_of(node) if each.key not in roomy] for node in self._plans
        }
        self._open = {each.key for uses in self._uses.values() for each in uses if variables(each)}
        self._flow: networkx.DiGraph[str] = networkx.DiGraph()
        self._flow.add_nodes_from(tree)
        self._flow.add_edges_from(
            (start, end)
            for start, end, data in tree.edges(data=True)
            if data["kind"] in ("plan", "subgoal") and ANY_GOAL not in (start, end)
        )

    def _resources_of(self, node: str) -> list[Literal]:
        plan = self._plans[node]
        goals = [
            goal
            for above in self._tree.predecessors(node)
            if plan.trigger.operator == "+!"
            for goal in declarations(self._tree, above)[:1]
        ]
        return [*(plan.uses or ()), *[each for goal in goals for each in goal.uses]]

    def _names(self, node: str) -> list[str]:
        """Instances of a resource are told apart only if all are named by constants."""
        return [each.key if each.key in self._open else written(each) for each in self._uses.get(node, ())]

    def diagnostics(self) -> Iterator[Diagnostic]:
        yield from self._within_one_resource()
        # One graph of plans and resources shows in linear time where there can be a circle at all.
        both = self._flow.copy()
        holders: dict[str, list[str]] = {}
        for node in self._plans:
            for name in self._names(node):
                resource = f"resource: {name}"
                both.add_edge(node, resource)
                both.add_edges_from((resource, goal) for goal in self._flow.successors(node))
                holders.setdefault(resource, []).append(node)
        place = {node: number for number, node in enumerate(both)}
        for knot in networkx.strongly_connected_components(both):
            resources = sorted(knot & holders.keys(), key=place.__getitem__)
            if len(resources) > 1:
                plans = {holder: None for resource in resources for holder in holders[resource]}
                yield from islice(self._circles(self._orders(list(plans), knot)), 1)

    def _orders(self, holders: list[str], knot: set[str]) -> networkx.DiGraph[str]:
        """An edge from one resource to another has the plans that hold the first while a subgoal claims the second."""
        orders: networkx.DiGraph[str] = networkx.DiGraph()
        steps_left = _STEPS_FOR_EACH_NODE * len(knot) + _SPARE_STEPS
        for holder in holders:
            held, reached = self._held_at(holder), {holder: None}
            pending = [holder]
            for node in pending:
                if (steps_left := steps_left - 1 - self._flow.out_degree(node)) < 0:
                    return orders
                wanted = [name for name in self._names(node) if name not in held]
                for first, second in product(self._names(holder), wanted):
                    orders.add_edge(first, second)
                    orders.edges[first, second].setdefault("holders", []).append(holder)
                later = [each for each in self._flow.successors(node) if each in knot and each not in reached]
                reached.update(dict.fromkeys(later))
                pending += later
        return orders

    def _held_at(self, node: str) -> set[str]:
        """What a plan is sure to have: its own, and what is held on every way to it."""
        return {
            name for above in islice(self._overlap.ways_through(node), _MAX_ANCESTORS) for name in self._names(above)
        }

    def _circles(self, graph: networkx.DiGraph[str]) -> Iterator[Diagnostic]:
        pairs = [[one, other] for one, other in graph.edges if graph.has_edge(other, one)]
        # As numbers, so that the order of the circles doesn't depend on the hash seed.
        names, numbers = list(graph), {name: number for number, name in enumerate(graph)}
        numbered = networkx.DiGraph([(numbers[one], numbers[other]) for one, other in graph.edges])
        longer = islice(networkx.simple_cycles(numbered), _MAX_CIRCLES)
        for circle in (*pairs[:_MAX_CIRCLES], *[[names[number] for number in each] for each in longer]):
            chosen: list[str] = []
            for edge in zip(circle, circle[1:] + circle[:1], strict=True):
                for holder in graph.edges[edge]["holders"][:_MAX_PLANS]:
                    if all(self._can_meet(holder, other) for other in chosen[-_HOLDERS_COMPARED:]):
                        chosen.append(holder)
                        break
            if len(chosen) == len(circle):
                yield self._alarm(circle, chosen)

    def _can_meet(self, one: str, other: str) -> bool:
        shared = self._held_at(one) & self._held_at(other)
        return not shared - self._open and self._overlap.is_possible(one, other)

    def _alarm(self, circle: list[str], holders: list[str]) -> Diagnostic:
        steps = [
            (self._plans[holder], first, second)
            for holder, first, second in zip(holders, circle, circle[1:] + circle[:1], strict=True)
        ]
        last = max(range(len(steps)), key=lambda at: (steps[at][0].file, steps[at][0].line))
        (plan, first, second), *others = steps[last:] + steps[:last]
        rest = ", and ".join(
            f"the plan at {place_of(other, plan)} holds {held} while it waits for {wanted}"
            for other, held, wanted in others[:3]
        )
        fault = (
            f"this plan holds {first} while a subgoal waits for {second}, and {rest}{', and so on' * (len(others) > 3)}"
        )
        return Diagnostic(
            "deadlock", plan.file, plan.trigger, f"{fault}; take them in one order, or claim them all in one `uses`"
        )

    def _within_one_resource(self) -> Iterator[Diagnostic]:
        """As with two forks: a plan holds `fork(A)` and its subgoal claims `fork(B)`, for any A and B."""
        for node, plan in self._plans.items():
            held = [each for each in plan.uses or () if variables(each) and each in self._uses[node]]
            is_ordered = any(is_operation(part, "<", ">", "<=", ">=") for part in walk(plan.context))
            if not held or is_ordered or not self._overlap.is_possible(node, node) or self._held_at(node) - self._open:
                continue
            texts = {written(each) for each in held}
            for wanted in (each for each in self._claimed_by_subgoals(plan) if each.key == held[0].key):
                if written(wanted) not in texts and all(isinstance(arg, Variable) for arg in wanted.args):
                    fault = f"this plan holds {written(held[0])} while a subgoal waits for {written(wanted)}"
                    fault += ", and another goal can hold those the other way round"
                    yield Diagnostic(
                        "deadlock",
                        plan.file,
                        plan.trigger,
                        f"{fault}; take the lesser first, or claim both in one `uses`",
                    )
                    break

    def _claimed_by_subgoals(self, plan: Plan) -> Iterator[Literal]:
        """In the plan's own terms, where a subgoal's arguments settle which instance it claims."""
        for step in walk(*plan.body):
            if not isinstance(step, Achieve) or step.separate or not isinstance(step.goal, Literal):
                continue
            for node in islice(self._flow.successors(f"goal {step.goal.key}"), _MAX_PLANS):
                head = self._plans[node].trigger.literal
                pairs = zip(getattr(head, "args", ()), step.goal.args, strict=True)
                values = {its.name: ours for its, ours in pairs if isinstance(its, Variable)}
                for resource in self._plans[node].uses or ():
                    args = [values.get(arg.name) if isinstance(arg, Variable) else None for arg in resource.args]
                    if None not in args:
                        yield resource.model_copy(update={"args": tuple(args)})
