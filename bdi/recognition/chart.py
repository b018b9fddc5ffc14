"""For one observation: each goal that could have led to it, had that goal just been posted. Worked out bottom up."""

from __future__ import annotations

import heapq
from collections import defaultdict
from typing import NamedTuple

from bdi.recognition.grammar import Grammar
from bdi.recognition.recipes import RecipeNode
from bdi.terms.term import Terms, Var
from bdi.terms.unification import Trail, detached, undo, unify_all

_KEPT_FOR_A_STEP = 2


class Descent(NamedTuple):
    """A plan that has run unseen up to `place`, where `inner` goes on. The last has no place: it is the observation."""

    cost: float
    unseen: int
    place: RecipeNode | None
    values: Terms
    head: Terms
    inner: Descent | None = None
    is_linked: bool = True
    """False if it stands for too many to keep, so that nothing is known of its variables."""


def matched(place: RecipeNode, values: Terms, args: Terms) -> Terms | None:
    """The plan's variables once the step has these arguments, or None if it can't have them."""
    return unified(place.recipe.filled(place.args, values), args, values)


def unified(one: Terms, other: Terms, values: Terms) -> Terms | None:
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
    """By the key of an event, or of the action itself, the likeliest first. Each step is used a few times at most."""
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
        if offers[shape] > _KEPT_FOR_A_STEP:
            continue
        for place in grammar.places.get(key, ()):
            if place in full:
                continue
            recipe = place.recipe
            if (values := matched(place, recipe.fresh(), inner.head)) is None:
                continue
            earlier, head, is_linked = taken.setdefault(place, []), recipe.filled(recipe.head, values), True
            if len(earlier) >= _KEPT_FOR_A_STEP:
                if not recipe.slots or not recipe.head:
                    full.add(place)
                if place in full or any(each.head == head for each in earlier):
                    continue
                # One that fits any caller stands for the rest, so that no goal is lost.
                full.add(place)
                values, is_linked = recipe.fresh(), False
                head = recipe.filled(recipe.head, values)
            way = grammar.ways[recipe.start][place]
            cost = inner.cost + way.cost + recipe.cost
            descent = Descent(cost, inner.unseen + way.unseen, place, values, head, inner, is_linked)
            earlier.append(descent)
            serial += 1
            heapq.heappush(heap, (cost, serial, recipe.key, descent))
    return found
