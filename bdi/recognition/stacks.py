"""The stacks of plans that an observed agent may have, and how an observation advances them."""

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
"""The cost of a subgoal that starts over, as after a failure or an interruption."""
_MAX_SKIPPED_COST = 30.0
"""The most that may be spent on the unseen ends of plans, on the way to an outer one."""
_MAX_EXPECTED = 20
_MAX_EXPANSIONS = 2000


class PlanLevel(NamedTuple):
    """One plan on a stack, at one of its steps. Bindings pass into a subgoal on entry, and back when it is left."""

    node: RecipeNode
    values: Terms
    outer: PlanLevel | None
    is_linked: bool = True
    """Whether its head is the outer level's step."""


class Advance(NamedTuple):
    """A way to explain an observation: a path from a level to a later step, and the descents from that step."""

    cost: float
    unseen: int
    level: PlanLevel
    path: UnseenPath
    descents: list[Descent]


def outwards(level: PlanLevel | None) -> Iterator[PlanLevel]:
    """Yield the levels of a stack from the innermost, each with the bindings made by those inside it."""
    while level is not None:
        yield level
        outer = level.outer
        if outer is not None and level.is_linked and outer.values and (recipe := level.node.recipe).head:
            values = matched(outer.node, outer.values, recipe.filled(recipe.head, level.values))
            if values is not None and values is not outer.values:
                outer = PlanLevel(outer.node, values, outer.outer, outer.is_linked)
        level = outer


def moves(grammar: Grammar, top: PlanLevel, chart: Mapping[str, list[Descent]]) -> Iterator[Advance]:
    """Yield each way in which the stack can advance to an observation, given that observation's chart."""
    cost, unseen = 0.0, 0
    for level in outwards(top):
        node = level.node
        if node.is_call and node.key in chart:
            yield Advance(RETRY, 0, level, UnseenPath(0, 0, node, frozenset()), chart[node.key])
        paths = grammar.paths[node]
        for to, path in paths.items():
            if to.key in chart:
                yield Advance(cost + path.cost, unseen + path.unseen, level, path, chart[to.key])
        leaving = paths[node.recipe.end]
        cost, unseen = cost + leaving.cost, unseen + leaving.unseen
        if cost > _MAX_SKIPPED_COST:
            return


def entered(grammar: Grammar, level: PlanLevel, path: UnseenPath, descent: Descent) -> PlanLevel | None:
    """Return the innermost level after following a path and a descent, or None if the bindings rule that out."""
    values = matched(path.to, _freed(level.values, path), descent.head)
    if values is None:
        return None
    level, is_linked = _pushed(grammar, PlanLevel(path.to, values, level.outer, level.is_linked)), True
    while descent.node is not None and descent.inner is not None:
        node, recipe = descent.node, descent.node.recipe
        values = descent.values
        if is_linked and values and recipe.head:
            values = unified(descent.head, level.node.recipe.filled(level.node.args, level.values), values)
            if values is None:
                return None
        level = _pushed(grammar, PlanLevel(node, detached(values), level, is_linked))
        descent, is_linked = descent.inner, descent.is_linked
    return level


def expected(grammar: Grammar, top: PlanLevel) -> tuple[list[Term], bool]:
    """Return what can be seen next if nothing is missed, likeliest first, and whether the goal may be over."""
    found: list[tuple[float, Term]] = []
    pending: list[tuple[float, RecipeNode, Terms, tuple[RecipeNode, ...]]] = []
    cost, may_be_over = 0.0, True
    for level in outwards(top):
        pending.append((cost, level.node, level.values, ()))
        leaving = grammar.paths[level.node][level.node.recipe.end]
        cost += leaving.cost
        if leaving.unseen:
            may_be_over = False
            break
    for cost, node, values, above in pending:
        for to, path in grammar.paths[node].items():
            if path.unseen or not to.key or to in above:
                continue
            args = detached(node.recipe.filled(to.args, _freed(values, path)))
            if not to.is_call:
                found.append((cost + path.cost, literal(to.name, args)))
            for recipe in grammar.recipes.get(to.key, ()) if len(pending) < _MAX_EXPANSIONS else ():
                fresh = recipe.fresh()
                if (inner := unified(recipe.filled(recipe.head, fresh), args, fresh)) is not None:
                    pending.append((cost + path.cost + recipe.cost, recipe.start, inner, (*above, to)))
    distinct = {repr(term): term for _, term in sorted(found, key=lambda each: each[0])}
    return list(distinct.values())[:_MAX_EXPECTED], may_be_over


def _freed(values: Terms, path: UnseenPath) -> Terms:
    return tuple([Var() if at in path.freed else value for at, value in enumerate(values)]) if path.freed else values


def _pushed(grammar: Grammar, level: PlanLevel) -> PlanLevel:
    """Return the level. Of a plan that ends by calling itself, keep only the first call and the latest."""
    outer = level.outer
    if len(grammar.paths[level.node]) == 1:
        while outer is not None and len(grammar.paths[outer.node]) == 1:
            if outer.node is level.node:
                return PlanLevel(level.node, level.values, outer if outer.is_linked else outer.outer, False)
            outer = outer.outer
    return level
