"""Reads terms from text: the goal that a user asks about, and the terms in a trace."""

from __future__ import annotations

from functools import cache, lru_cache

from bdi.compiler.builtins import Catalogue
from bdi.compiler.expressions import constant_of
from bdi.compiler.program import Program
from bdi.core.clocks import VirtualClock
from bdi.core.evaluator import Evaluator
from bdi.core.scheduler import Scheduler
from bdi.language.parser import parse_expression
from bdi.model import Library, LoadError
from bdi.model.syntax import Expression, Literal, Number, Operation, Variable, rewritten, variables
from bdi.terms.operators import SEQUENCE
from bdi.terms.term import Term, named_var


def read_goal(text: str, kind: str = "goal") -> Term:
    """Parse a goal, which may start with `!` or `+!`, or another `kind` of literal. Raise ValueError if it is none."""
    bare = text.strip().removeprefix("+").lstrip("!").removesuffix(".")
    try:
        node = parse_expression(bare)
    except LoadError as error:
        cause = error.cause
    else:
        if isinstance(node, Literal):
            return term_of(node)
        cause = f"a {kind} starts with a name in lower case"
    raise ValueError(f"{text[:200]!r} is not a {kind}: {cause}. Write it as in a plan file: deliver(p1), or deliver(_)")


@lru_cache(1024)
def read_term(text: str) -> Term | None:
    """Parse a term as a trace shows it. Return None if it can't be read back, as for a Python object or a set."""
    try:
        node = parse_expression(text)
        return term_of(rewritten(node, _as_number) if "Infinity" in text or "NaN" in text else node)
    except (LoadError, RecursionError):
        return None


def _as_number(node: Expression) -> Expression:
    """Turn `Infinity`, `-Infinity` and `NaN`, which parse as variables, back into the numbers that were shown so."""
    if isinstance(node, Variable) and node.name in ("Infinity", "NaN"):
        return Number(value=float(node.name))
    match node:
        case Operation(operator="-", operands=(Number(value=value),)):
            return Number(value=-value)
    return node


def term_of(node: Expression) -> Term:
    """Build the term for an expression without evaluating any of it, as for quoted code."""
    core = _empty_context()
    if (constant := constant_of(node, core.program.vocabulary)) is not None:
        return constant
    names = variables(node)
    build = core.program.queries("", "term").first(None, names, [Operation(operator=SEQUENCE, operands=(node,))])
    (quoted,) = build(core, *map(named_var, names)) or ()
    return quoted.args[0]


@cache
def _empty_context() -> Evaluator:
    return Evaluator("", Program(Library(), Catalogue({}, {})), Scheduler(VirtualClock()), 0)
