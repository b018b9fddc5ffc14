"""Queries and beliefs."""

from __future__ import annotations

from bdi.compiler.builtins import Form
from bdi.execution.mind import Mind
from bdi.stdlib.registry import action, function
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term, Terms, make_list, order_key


@action(".findall", Form.VALUE, query_at=1)
def findall(_: Mind, solutions: list[Terms]) -> Term:
    """`.findall(Template, Condition, List)`: the template for each solution, in order."""
    return make_list([value for (value,) in solutions])


@action(".setof", Form.VALUE, query_at=1)
def setof(_: Mind, solutions: list[Terms]) -> Term:
    """`.setof(Template, Condition, List)`: as `.findall`, but sorted and with no repeats."""
    return make_list(sorted(dict.fromkeys(value for (value,) in solutions), key=order_key))


@action(".count", Form.VALUE, query_at=0)
@function(".count", query_at=0)
def count(_: Mind, solutions: list[Terms]) -> int:
    """`.count(Condition, N)`: the number of solutions."""
    return len(solutions)


@action(".abolish", ends_turn=True)
def abolish(mind: Mind, pattern: Term) -> None:
    """`.abolish(Pattern)`: remove every belief that matches, whatever its source."""
    name, args, annots = literal_parts(pattern)
    mind.abolish(f"{name}/{len(args)}", args, annots)
