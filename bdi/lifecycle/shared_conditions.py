"""Lets many waiting goals share one evaluation of a condition.

Suppose that a thousand goals have the context `order(I, Q) & stock(S) & S >= Q`. If each watched it directly, a change
of `stock` would cost a thousand evaluations. So the condition is split in two. The *own* part, `order(I, Q)`, is
evaluated for each `I`. The *common* part, `stock(S) & S >= Q`, is evaluated once for each `Q`. A goal is told only when
an answer changes in a way that matters to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from bdi.compiler.program import Program
from bdi.compiler.queries import Every, First, Queries, match_inputs
from bdi.lifecycle.specs import GoalSpec, PlanSpec, as_variables
from bdi.model.syntax import Expression, Literal, all_of, conjuncts, operation, variables

MIN_GOALS_TO_SHARE = 16
"""In a shorter queue, splitting a condition would cost more than it saves."""

Clause: TypeAlias = tuple[GoalSpec | PlanSpec, str]
"""A goal's `target` or `drop`; or a plan's `context`, or its `while` together with its context."""


class Split(NamedTuple):
    """A condition compiled in two parts: one for each goal, and one that goals have in common."""

    inputs: First
    """Takes a goal's variables, or for a plan its arguments, and gives those that the condition uses."""
    own: Every
    """Takes those, and gives rows that start with the `passed` inputs of the common part."""
    passed: int
    common: Every


@lru_cache(1024)
def split_clause(program: Program, clause: Clause) -> Split | None:
    """Compile the clause in two parts. Return None if no two goals could share anything."""
    spec, name = clause
    if isinstance(spec, GoalSpec):
        queries, given, claimed = spec.clauses.queries, spec.variables, ()
        parts = conjuncts(spec.target_condition if name == "target" else spec.goal.drop)
        return _compile(queries, None, given, given, parts, claimed)
    plan, head = spec.plan, spec.head
    assert isinstance(head, Literal)
    parts = conjuncts(plan.context)
    if name == "while" and plan.in_condition is not None:
        parts = [*parts, operation("not", operation("not", plan.in_condition))]
    in_claims = variables(plan.ensures, plan.in_condition, *(plan.uses or ()))
    from_context = [each for each in spec.variables if each in in_claims and each not in variables(head)]
    matches, inputs = match_inputs(head.args)
    return _compile(program.queries(plan.file, head.name), matches, inputs, variables(head), parts, from_context)


def _compile(
    queries: Queries,
    matches: Expression | None,
    inputs: Sequence[str],
    given: Sequence[str],
    parts: list[Expression],
    claimed: Sequence[str],
) -> Split | None:
    """`matches` binds the `given` variables from the `inputs`. The answer reports on the `claimed` ones."""
    used = [name for name in given if name in variables(*parts)]
    own, common = _partition(parts, used)
    bound = list(dict.fromkeys([*used, *variables(*own)]))
    passed = [name for name in bound if name in variables(*common)]
    if used and len(used) == len(given) and (not common or set(passed).issuperset(used)):
        return None
    own_results = as_variables([*passed, *[name for name in claimed if name in bound]])
    return Split(
        queries.first(matches, inputs, as_variables(used)),
        _solutions(queries, own, used, own_results),
        len(passed),
        _solutions(queries, common, passed, as_variables([name for name in claimed if name not in bound])),
    )


def _partition(parts: list[Expression], used: list[str]) -> tuple[list[Expression], list[Expression]]:
    """Put the parts that use the goal's first variable, which is most likely to be its id, in front of the others.

    A part stays behind if it has a variable that first occurs in one that stays behind.
    """
    own: list[Expression] = []
    common: list[Expression] = []
    bound, bound_later = set(used), set[str]()
    for part in parts:
        names = set(variables(part))
        if names.isdisjoint(used[:1]) or names & bound_later:
            common.append(part)
            bound_later |= names - bound
        else:
            own.append(part)
            bound |= names
    return own, common


def _solutions(queries: Queries, parts: list[Expression], inputs: list[str], results: Sequence[Expression]) -> Every:
    if results and parts:
        return queries.every(all_of(*parts), inputs, results)
    first = queries.first(all_of(*parts), inputs, results)
    return lambda *args: [] if (row := first(*args)) is None else [row]
