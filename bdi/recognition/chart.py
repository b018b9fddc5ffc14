"""Finds the chains of plans that could lead from a newly posted goal to one observed action."""

from __future__ import annotations

import heapq
from collections import defaultdict
from typing import NamedTuple

from bdi.recognition.grammar import Grammar
from bdi.recognition.recipes import RecipeNode
from bdi.terms.term import Terms, Var
from bdi.terms.unification import Trail, detached, undo, unify_all

_MAX_USES_OF_A_STEP = 2


class Descent(NamedTuple):
    """A chain of plans from a goal down to an observation.

    The plan has run unseen up to `node`, where `inner` goes on. The last link is the observation, and has no node.
    """

    cost: float
    unseen: int
    node: RecipeNode | None
    values: Terms
    head: Terms
    inner: Descent | None = None
    is_linked: bool = True
    """False if it stands for more chains than are kept, so that nothing is known of its variables."""


def matched(node: RecipeNode, values: Terms, args: Terms) -> Terms | None:
    """Return the plan's values once the step has these arguments, or None if it can't have them."""
    return unified(node.recipe.filled(node.args, values), args, values)


def unified(one: Terms, other: Terms, values: Terms) -> Terms | None:
    """Return `values` as they are once the two tuples are unified, or None. No variable is left bound."""
    if one == other:
        return values
    trail: Trail = []
    if not unify_all(one, other, trail):
        return None
    if trail:
        values = detached(values)
        undo(trail, 0)
    return values


def chart(grammar: Grammar, key: str, args: Terms) -> dict[str, list[Descent]]:
    """Return the descents to an action, likeliest first, by the key of the event that starts them.

    Each step is used a few times at most, which bounds the work.
    """
    found: dict[str, list[Descent]] = defaultdict(list)
    taken: dict[RecipeNode, list[Descent]] = {}
    full: set[RecipeNode] = set()
    offers: dict[tuple[object, ...], int] = {}
    """How often each goal has been offered to its callers with the same arguments."""
    heap, serial = [(0.0, 0, key, Descent(0, 0, None, (), args))], 0
    while heap:
        _, _, key, inner = heapq.heappop(heap)
        found[key].append(inner)
        shape = key, *[(inner.head.index(arg),) if type(arg) is Var else arg for arg in inner.head]
        offers[shape] = offers.get(shape, 0) + 1
        if offers[shape] > _MAX_USES_OF_A_STEP:
            continue
        for node in grammar.nodes.get(key, ()):
            if node in full:
                continue
            recipe = node.recipe
            if (values := matched(node, recipe.fresh(), inner.head)) is None:
                continue
            earlier, head, is_linked = taken.setdefault(node, []), recipe.filled(recipe.head, values), True
            if len(earlier) >= _MAX_USES_OF_A_STEP:
                if not recipe.slots or not recipe.head:
                    full.add(node)
                if node in full or any(each.head == head for each in earlier):
                    continue
                # One that fits any caller stands for the rest, so that no goal is lost.
                full.add(node)
                values, is_linked = recipe.fresh(), False
                head = recipe.filled(recipe.head, values)
            path = grammar.paths[recipe.start][node]
            cost = inner.cost + path.cost + recipe.cost
            descent = Descent(cost, inner.unseen + path.unseen, node, values, head, inner, is_linked)
            earlier.append(descent)
            serial += 1
            heapq.heappush(heap, (cost, serial, recipe.key, descent))
    return found
