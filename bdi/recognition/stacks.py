"""Where an agent may stand in its plans, and how that moves on with an observation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bdi.recognition.chart import Descent, matched, unified
from bdi.recognition.grammar import Grammar, UnseenPath
from bdi.recognition.recipes import RecipeNode
from bdi.terms.literals import literal
from bdi.terms.term import Term, Terms, Var
from bdi.terms.unification import detached

RETRY = 5.0
"""For a subgoal that starts over, as after a failure or an interruption."""
_FARTHEST = 30.0
"""No more than this is taken to have gone by unseen at the ends of plans."""
_MAX_EXPECTED = 20
_MAX_LOOKED_AT = 2000


class PlanLevel(NamedTuple):
    """A plan that stands at a step. Bindings go down to a subgoal as it is entered, and come back as it is left."""

    place: RecipeNode
    values: Terms
    outer: PlanLevel | None
    is_linked: bool = True
    """Whether its head is the outer level's step."""


class Advance(NamedTuple):
    """From a level, by a way to one of its later steps, and from there down to the observation."""

    cost: float
    unseen: int
    level: PlanLevel
    way: UnseenPath
    descents: list[Descent]


def outwards(level: PlanLevel | None) -> Iterator[PlanLevel]:
    """The levels from the innermost, each with what those inside it have bound."""
    while level is not None:
        yield level
        outer = level.outer
        if outer is not None and level.is_linked and outer.values and (recipe := level.place.recipe).head:
            values = matched(outer.place, outer.values, recipe.filled(recipe.head, level.values))
            if values is not None and values is not outer.values:
                outer = PlanLevel(outer.place, values, outer.outer, outer.is_linked)
        level = outer


def moves(grammar: Grammar, top: PlanLevel, chart: Mapping[str, list[Descent]]) -> Iterator[Advance]:
    cost, unseen = 0.0, 0
    for level in outwards(top):
        place = level.place
        if place.is_call and place.key in chart:
            yield Advance(RETRY, 0, level, UnseenPath(0, 0, place, frozenset()), chart[place.key])
        ways = grammar.ways[place]
        for to, way in ways.items():
            if to.key in chart:
                yield Advance(cost + way.cost, unseen + way.unseen, level, way, chart[to.key])
        leaving = ways[place.recipe.end]
        cost, unseen = cost + leaving.cost, unseen + leaving.unseen
        if cost > _FARTHEST:
            return


def entered(grammar: Grammar, level: PlanLevel, way: UnseenPath, descent: Descent) -> PlanLevel | None:
    """The innermost level after the move, or None if the bindings rule it out."""
    values = matched(way.to, _freed(level.values, way), descent.head)
    if values is None:
        return None
    level, is_linked = _pushed(grammar, PlanLevel(way.to, values, level.outer, level.is_linked)), True
    while descent.place is not None and descent.inner is not None:
        place, recipe = descent.place, descent.place.recipe
        values = descent.values
        if is_linked and values and recipe.head:
            values = unified(descent.head, level.place.recipe.filled(level.place.args, level.values), values)
            if values is None:
                return None
        level = _pushed(grammar, PlanLevel(place, detached(values), level, is_linked))
        descent, is_linked = descent.inner, descent.is_linked
    return level


def expected(grammar: Grammar, top: PlanLevel) -> tuple[list[Term], bool]:
    """What can be seen next if nothing is missed, the likeliest first; and whether the goal may be over."""
    found: list[tuple[float, Term]] = []
    pending: list[tuple[float, RecipeNode, Terms, tuple[RecipeNode, ...]]] = []
    cost, may_be_over = 0.0, True
    for level in outwards(top):
        pending.append((cost, level.place, level.values, ()))
        leaving = grammar.ways[level.place][level.place.recipe.end]
        cost += leaving.cost
        if leaving.unseen:
            may_be_over = False
            break
    for cost, place, values, above in pending:
        for to, way in grammar.ways[place].items():
            if way.unseen or not to.key or to in above:
                continue
            args = detached(place.recipe.filled(to.args, _freed(values, way)))
            if not to.is_call:
                found.append((cost + way.cost, literal(to.name, args)))
            for recipe in grammar.recipes.get(to.key, ()) if len(pending) < _MAX_LOOKED_AT else ():
                fresh = recipe.fresh()
                if (inner := unified(recipe.filled(recipe.head, fresh), args, fresh)) is not None:
                    pending.append((cost + way.cost + recipe.cost, recipe.start, inner, (*above, to)))
    distinct = {repr(term): term for _, term in sorted(found, key=lambda each: each[0])}
    return list(distinct.values())[:_MAX_EXPECTED], may_be_over


def _freed(values: Terms, way: UnseenPath) -> Terms:
    return tuple([Var() if at in way.freed else value for at, value in enumerate(values)]) if way.freed else values


def _pushed(grammar: Grammar, level: PlanLevel) -> PlanLevel:
    """Of a plan that ends by calling itself, only the first call and the latest are kept."""
    outer = level.outer
    if len(grammar.ways[level.place]) == 1:
        while outer is not None and len(grammar.ways[outer.place]) == 1:
            if outer.place is level.place:
                return PlanLevel(level.place, level.values, outer if outer.is_linked else outer.outer, False)
            outer = outer.outer
    return level
