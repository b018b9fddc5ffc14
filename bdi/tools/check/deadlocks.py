"""Checks for plans that claim resources in orders that can leave each waiting for the other.

A plan holds its resources while its subgoals claim theirs. That orders the resources, and a cycle in the order is a
possible deadlock.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

import networkx

from bdi.explain.condition_text import written
from bdi.model import Library, Plan
from bdi.model.syntax import Achieve, Literal, Number, Variable, is_operation, variables, walk
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.graph.overlap import Overlap
from bdi.tools.graph.tree import ANY_GOAL, declarations, flow_along, goal_plan_tree

_MAX_CYCLES = 50
_MAX_PLANS = 50
_MAX_ANCESTORS = 200
_HOLDERS_COMPARED = 4
_STEPS_FOR_EACH_NODE = 20
_SPARE_STEPS = 10_000


class DeadlockSearch:
    """Searches a library's goal-plan tree for cycles in the order in which resources are claimed."""

    def __init__(self, library: Library) -> None:
        self._tree = tree = goal_plan_tree(library)
        self._overlap = Overlap(tree)
        self._plans: dict[str, Plan] = {
            node: data["definitions"][0] for node, data in tree.nodes(data=True) if data["kind"] == "plan"
        }
        # A deadlock over a resource with room for several needs more goals than the text can show.
        shareable = {
            each.head.key
            for each in library.resources
            if not (each.capacity is None or (isinstance(each.capacity, Number) and each.capacity.value < 2))
        }
        self._uses = {
            node: [each for each in self._resources_of(node) if each.key not in shareable] for node in self._plans
        }
        self._open = {each.key for uses in self._uses.values() for each in uses if variables(each)}
        self._flow = flow_along(tree, "plan", "subgoal")
        self._flow.remove_nodes_from([ANY_GOAL])

    def _resources_of(self, node: str) -> list[Literal]:
        plan, (above,) = self._plans[node], self._tree.predecessors(node)
        goals = declarations(self._tree, above) if plan.trigger.operator == "+!" else []
        return [*(plan.uses or ()), *(goals[0].uses if goals else ())]

    def _names(self, node: str) -> list[str]:
        """Return the plan's resources. Instances of one are distinct only if all are named by constants."""
        return [each.key if each.key in self._open else written(each) for each in self._uses.get(node, ())]

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Report one deadlock for each group of resources that has any."""
        yield from self._within_one_resource()
        # One graph of plans and resources shows in linear time where there can be a cycle at all.
        both = self._flow.copy()
        holders: dict[str, list[str]] = {}
        for node in self._plans:
            for name in self._names(node):
                resource = f"resource: {name}"
                both.add_edge(node, resource)
                both.add_edges_from((resource, goal) for goal in self._flow.successors(node))
                holders.setdefault(resource, []).append(node)
        place = {node: number for number, node in enumerate(both)}
        for component in networkx.strongly_connected_components(both):
            resources = sorted(component & holders.keys(), key=place.__getitem__)
            if len(resources) > 1:
                plans = {holder: None for resource in resources for holder in holders[resource]}
                yield from islice(self._cycles(self._orders(list(plans), component)), 1)

    def _orders(self, holders: list[str], component: set[str]) -> networkx.DiGraph[str]:
        """Return a graph of resources. An edge lists the plans that hold its start while a subgoal claims its end."""
        orders: networkx.DiGraph[str] = networkx.DiGraph()
        steps_left = _STEPS_FOR_EACH_NODE * len(component) + _SPARE_STEPS
        for holder in holders:
            held, reached = self._held_at(holder), {holder: None}
            pending = [holder]
            for node in pending:
                if (steps_left := steps_left - 1 - len(self._flow[node])) < 0:
                    return orders
                wanted = [name for name in self._names(node) if name not in held]
                for first, second in product(self._names(holder), wanted):
                    orders.add_edge(first, second)
                    orders.edges[first, second].setdefault("holders", []).append(holder)
                later = [each for each in self._flow.successors(node) if each in component and each not in reached]
                reached.update(dict.fromkeys(later))
                pending += later
        return orders

    def _held_at(self, node: str) -> set[str]:
        """Return the resources that the plan is sure to hold: its own, and those held on every path to it."""
        return {
            name for above in islice(self._overlap.dominators_of(node), _MAX_ANCESTORS) for name in self._names(above)
        }

    def _cycles(self, graph: networkx.DiGraph[str]) -> Iterator[Diagnostic]:
        """Report each cycle whose plans can all run at the same time."""
        pairs = [[one, other] for one, other in graph.edges if graph.has_edge(other, one)]
        # As numbers, so that the order of the cycles doesn't depend on the hash seed.
        names, numbers = list(graph), {name: number for number, name in enumerate(graph)}
        numbered = networkx.DiGraph([(numbers[one], numbers[other]) for one, other in graph.edges])
        longer = islice(networkx.simple_cycles(numbered), _MAX_CYCLES)
        for cycle in (*pairs[:_MAX_CYCLES], *[[names[number] for number in each] for each in longer]):
            chosen: list[str] = []
            for edge in zip(cycle, cycle[1:] + cycle[:1], strict=True):
                for holder in graph.edges[edge]["holders"][:_MAX_PLANS]:
                    if all(self._can_meet(holder, other) for other in chosen[-_HOLDERS_COMPARED:]):
                        chosen.append(holder)
                        break
            if len(chosen) == len(cycle):
                yield self._diagnostic(cycle, chosen)

    def _can_meet(self, one: str, other: str) -> bool:
        shared = self._held_at(one) & self._held_at(other)
        return not shared - self._open and self._overlap.is_possible(one, other)

    def _diagnostic(self, cycle: list[str], holders: list[str]) -> Diagnostic:
        steps = [
            (self._plans[holder], first, second)
            for holder, first, second in zip(holders, cycle, cycle[1:] + cycle[:1], strict=True)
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
        return warning("deadlock", plan, plan.trigger, fault, "take them in one order, or claim them all in one `uses`")

    def _within_one_resource(self) -> Iterator[Diagnostic]:
        """Report each plan that holds `fork(A)` while its subgoal claims `fork(B)`, for any A and B."""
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
                    yield warning(
                        "deadlock", plan, plan.trigger, fault, "take the lesser first, or claim both in one `uses`"
                    )
                    break

    def _claimed_by_subgoals(self, plan: Plan) -> Iterator[Literal]:
        """Yield the resources that the plan's subgoals claim, with the arguments that the plan passes."""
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
