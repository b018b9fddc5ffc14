"""Evaluates the conditions that the host gives to `Agent.query` and `Agent.holds`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from bdi.compiler.checks import Checker
from bdi.compiler.program import Program
from bdi.compiler.queries import Every, First
from bdi.core.evaluator import Evaluator
from bdi.core.failure import FailedElsewhere, Failure
from bdi.host.actions.required_calls import no_such_internal
from bdi.language.parser import parse_expression
from bdi.model import LoadError
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Variable, variables
from bdi.terms.term import Term
from bdi.terms.unification import undo
from bdi.terms.values import to_python, to_term

Result = TypeVar("Result")


class QueryError(Exception):
    """A condition could not be worked out, as when it divides by zero or calls a function that raises."""


def solutions(
    core: Evaluator, condition: str, values: Mapping[str, Any], program: Program | None = None
) -> list[dict[str, Any]]:
    """Return the variables' values for each solution of a condition. `values` binds some of them beforehand.

    It is compiled with the agent's own program, unless another is given.
    """
    return [
        {name: to_python(term) for name, term in row.items()}
        for row in solution_terms(core, condition, values, program)
    ]


def solution_terms(
    core: Evaluator, condition: str, values: Mapping[str, Any], program: Program | None = None
) -> list[dict[str, Term]]:
    """Return what `solutions` does, with terms for values."""
    names, every, _ = _compiled(program or core.program, condition, tuple(values))
    rows = _evaluated(lambda *args: list(every(*args)), core, condition, values)
    return [dict(zip(names, row, strict=True)) for row in rows]


def holds(core: Evaluator, condition: str, values: Mapping[str, Any], program: Program | None = None) -> bool:
    """Return True if the condition has a solution. The arguments are those of `solutions`."""
    _, _, first = _compiled(program or core.program, condition, tuple(values))
    return _evaluated(first, core, condition, values) is not None


def _evaluated(code: Callable[..., Result], core: Evaluator, condition: str, values: Mapping[str, Any]) -> Result:
    mark = len(core.trail)
    try:
        return code(core, *map(to_term, values.values()))
    except Exception as error:
        failure = error.failure if isinstance(error, FailedElsewhere) else Failure.of(error)
        raise QueryError(f"{failure.message}, in the query {condition}") from failure.exception
    finally:
        undo(core.trail, mark)


@lru_cache(1024)
def _compiled(program: Program, text: str, inputs: tuple[str, ...]) -> tuple[tuple[str, ...], Every, First]:
    try:
        condition = parse_expression(text)
        vocabulary = program.vocabulary
        for call, is_condition in Checker(vocabulary.catalogue).condition(condition):
            if vocabulary.is_function(call):
                continue
            if not call.name.startswith("."):
                raise LoadError(f"the agent has no function {call.key}", call)
            # As a value, it may be just a term that names one of the host's actions.
            if is_condition or did_you_mean(call.name, vocabulary.catalogue.functions):
                raise LoadError(no_such_internal(call.name, is_condition, vocabulary.host_functions), call)
    except LoadError as error:
        raise error.locate("<query>", text) from None
    names = variables(condition)
    for name in inputs:
        if name not in names:
            raise TypeError(f"the condition has no variable {name}{did_you_mean(name, names)}")
    queries = program.queries("<query>", "query")
    return (
        names,
        queries.every(condition, inputs, [Variable(name=name) for name in names]),
        queries.first(condition, inputs),
    )
