"""Indexes a program's recipes (see `recipes`), and finds the likeliest unobserved path between two of their steps."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from bdi.compiler.program import OnDemand, Program
from bdi.model import Plan
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Achieve, Expression, Literal, walk
from bdi.recognition.recipe_reader import RecipeReader
from bdi.recognition.recipes import Recipe, RecipeNode, recipe_for_goal

UNSEEN = 3.0
"""The cost of an action that was done and not seen, which has a chance of about 1 in 20."""
_EXCEPTIONAL = 3.0
"""The cost of running a failure plan or a handler."""
_MAX_UNSEEN = 6
"""Passing a whole goal unseen costs no more than this many actions, even if it never ends."""


class UnseenPath(NamedTuple):
    """The likeliest path to a node of a recipe with nothing observed on it. `unseen` counts the missed actions."""

    cost: float
    unseen: int
    to: RecipeNode
    freed: frozenset[int]


class Grammar:
    """A program's plans as recipes, by the key of the event that each is for."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._plans = list(_plans_by_event(program.library.plans))
        self._answered = {event for event, _, _ in self._plans}
        self._answered |= {key for _, _, plan in self._plans for key, _ in _needs(plan.ensures)}
        self.recipes: dict[str, list[Recipe]] = defaultdict(list)
        self.nodes: dict[str, list[RecipeNode]] = defaultdict(list)
        """By key, the steps that do an action or post an event."""
        for event, head, plan in self._plans:
            self._add(event, head, plan)
        for recipes in self.recipes.values():
            for recipe in recipes:
                recipe.cost += math.log(len(recipes))
        self._unseen_costs = dict.fromkeys(self.recipes, (UNSEEN * _MAX_UNSEEN, _MAX_UNSEEN))
        self._compute_unseen_costs()
        self.paths: OnDemand[RecipeNode, dict[RecipeNode, UnseenPath]] = OnDemand(self._paths_from)
        """For a node, the paths to each step that can follow it and to the end. The likeliest come first."""
        self.tops: OnDemand[str, Recipe] = OnDemand(recipe_for_goal)

    @cached_property
    def top_level(self) -> list[str]:
        """The keys of the goals that an agent has for their own sake, and of the events whose own plans act."""
        import networkx

        library = self._program.library
        posts: networkx.DiGraph[str] = networkx.DiGraph()
        own = {f"+!{each.goal.key}" for each in library.initial_goals}
        own |= {f"+!{goal.head.key}" for goal in library.goals if goal.is_generated}
        for key, _, plan in self._plans:
            is_for_goal = plan.trigger.operator[1:] == "!"
            if is_for_goal:
                posts.add_node(key)
            for step in walk(*plan.body):
                if isinstance(step, Achieve) and isinstance(step.goal, Literal):
                    if is_for_goal and not step.separate:
                        posts.add_edge(key, f"+!{step.goal.key}")
                    else:
                        own.add(f"+!{step.goal.key}")
        groups = networkx.condensation(posts)
        own |= {key for group, callers in groups.in_degree if not callers for key in groups.nodes[group]["members"]}
        return [key for key, recipes in self.recipes.items() if key in own or _is_reaction_that_acts(key, recipes)]

    def _add(self, event: str, head: Literal, plan: Plan) -> None:
        cost = _EXCEPTIONAL if plan.trigger.operator in ("-!", "-?") else 0
        for key, callee in [(event, head), *_needs(plan.ensures)]:
            bodies = [(plan.body, cost, _needs(plan.needs))]
            bodies += [(body, _EXCEPTIONAL, []) for body in (plan.on_pause, plan.on_resume, plan.cleanup) if body]
            for body, its_cost, needs in bodies:
                recipe = Recipe(key, callee.full_name, plan, its_cost)
                RecipeReader(recipe, callee, self._program.vocabulary, self._answered).read(body, needs)
                self.recipes[key].append(recipe)
                for node in recipe.nodes:
                    self.nodes[node.key].append(node)

    def _compute_unseen_costs(self) -> None:
        """Compute the least cost for each goal to be carried out with none of its actions seen."""
        pending = {recipe: None for recipes in self.recipes.values() for recipe in recipes}
        while pending:
            recipe, _ = pending.popitem()
            path = self._paths_from(recipe.start)[recipe.end]
            if recipe.cost + path.cost < self._unseen_costs[recipe.key][0]:
                self._unseen_costs[recipe.key] = recipe.cost + path.cost, path.unseen
                pending |= {node.recipe: None for node in self.nodes.get(recipe.key, ())}

    def _paths_from(self, origin: RecipeNode) -> dict[RecipeNode, UnseenPath]:
        """Return the cheapest path from the node to each later step and to the end, by Dijkstra's algorithm."""
        found: dict[RecipeNode, UnseenPath] = {}
        heap = [(edge.cost, at, 0, edge.to, edge.freed) for at, edge in enumerate(origin.edges)]
        heapq.heapify(heap)
        serial = len(heap)
        while heap:
            cost, _, unseen, node, freed = heapq.heappop(heap)
            if node in found:
                continue
            found[node] = UnseenPath(cost, unseen, node, freed)
            more, missed = self._unseen_costs.get(node.key, (UNSEEN, 1) if node.key and not node.is_call else (0, 0))
            for edge in node.edges:
                serial += 1
                heapq.heappush(heap, (cost + more + edge.cost, serial, unseen + missed, edge.to, freed | edge.freed))
        return {node: path for node, path in found.items() if node.key or node is origin.recipe.end}


def _is_reaction_that_acts(key: str, recipes: list[Recipe]) -> bool:
    is_goal_or_need = key[1] in "! "
    return not is_goal_or_need and any(not node.is_call for recipe in recipes for node in recipe.nodes)


def _plans_by_event(plans: tuple[Plan, ...]) -> Iterator[tuple[str, Literal, Plan]]:
    """Yield each plan and sub-plan with its event's key and its head. A failure plan counts as a plan for its goal."""
    for plan in plans:
        operator, head = plan.trigger.operator, plan.trigger.literal
        if isinstance(head, Literal) and operator[0] != "^":
            yield f"{operator if len(operator) == 1 else '+' + operator[1]}{head.key}", head, plan
        yield from _plans_by_event(plan.sub_plans)


def _needs(condition: Expression | None) -> list[tuple[str, Literal]]:
    """Return each literal of the condition, with the key under which the plans that ensure it are found."""
    signed = signed_literals(condition)
    return [(f"{'+' if is_positive else '-'} {each.key}", each) for is_positive, each in signed]
