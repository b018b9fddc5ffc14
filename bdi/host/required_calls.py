"""Checks that the host supplies every action and function that a library calls, and compiles the library to fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from bdi.compiler.builtins import Builtin, Form
from bdi.compiler.program import Program
from bdi.core.evaluator import Evaluator
from bdi.host.actions import HostAction
from bdi.host.loading import host_calls, program_for, require_host_calls
from bdi.host.signatures import MAX_ARGUMENTS
from bdi.model import Library
from bdi.model.definitions import Definition
from bdi.model.syntax import Literal, Variable, walk
from bdi.terms.term import Term, make_list
from bdi.terms.unification import unify_each


def program_with(library: Library, functions: frozenset[str], predicates: frozenset[str]) -> Program:
    """Return the program for a library, given the keys of the host's functions and the names of its predicates."""
    program = program_for(library, functions)
    return _with_predicates(program, predicates) if predicates else program


def require_answers(program: Program, actions: Mapping[str, HostAction | int | None]) -> None:
    """Raise `LoadError` unless the host supplies all that the plans call, with the right numbers of arguments."""
    require_host_calls(program, actions)
    for shape, (definition, step) in program.shared[_steps].items():
        if cause := wrong_count(actions[shape.name], shape):
            raise program.library.with_source_line(definition.error(cause, step))


def wrong_count(action: HostAction | int | None, shape: CallShape) -> str | None:
    """Return why such a step has the wrong number of arguments, or None. A world's action is given as its arity."""
    name, count, with_variables = shape
    if action is None or (count == action if isinstance(action, int) else action.fits(count, with_variables)):
        return None
    wanted = action if isinstance(action, int) else action.signature.describe_counts()
    return f"the action {name} takes {wanted} argument(s), not {count}"


class CallShape(NamedTuple):
    """A step's name, its number of arguments, and how many of those hold variables."""

    name: str
    arguments: int
    with_variables: int

    @classmethod
    def of(cls, step: Literal) -> CallShape:
        """Return the shape of a step."""
        with_variables = sum(any(isinstance(node, Variable) for node in walk(arg)) for arg in step.args)
        return cls(step.full_name, len(step.args), with_variables)


def _steps(program: Program) -> dict[CallShape, tuple[Definition, Literal]]:
    found: dict[CallShape, tuple[Definition, Literal]] = {}
    for definition, (step, is_step) in host_calls(program.library):
        if is_step and not program.vocabulary.is_function(step):
            found.setdefault(CallShape.of(step), (definition, step))
    return found


@lru_cache(32)
def _with_predicates(program: Program, names: frozenset[str]) -> Program:
    """Return the program with each of the host's predicates compiled as an internal action that searches."""
    vocabulary = program.vocabulary
    searches = {name: Builtin(name, partial(_search, name), Form.SEARCH, range(MAX_ARGUMENTS + 1)) for name in names}
    catalogue = replace(vocabulary.catalogue, actions={**vocabulary.catalogue.actions, **searches})
    return Program(program.library, catalogue, vocabulary.host_functions)


def _search(name: str, core: Evaluator, *args: Term) -> Iterator[None]:
    return unify_each(make_list(args), core.functions[name](*args), core.trail)
