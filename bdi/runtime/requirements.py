"""Fitting a library to the host's code: the program that it compiles to, and whether each call can be answered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial

from bdi.compiler.builtins import Builtin, Form
from bdi.compiler.program import Program
from bdi.execution.knowledge import Knowledge
from bdi.model import Library
from bdi.model.definitions import Definition
from bdi.model.syntax import Literal, Variable, walk
from bdi.runtime.actions import FALSE_IS_NO_RESULT, HostAction
from bdi.runtime.host_code import MOST_ARGUMENTS
from bdi.runtime.programs import host_calls, program_for, require_host_calls
from bdi.terms.term import Term, make_list
from bdi.terms.unification import unify_each


def program_with(library: Library, functions: frozenset[str], predicates: frozenset[str]) -> Program:
    """`functions` are keys, those of the predicates among them. `predicates` are names."""
    program = program_for(library, functions)
    return _with_predicates(program, predicates) if predicates else program


def require_answers(program: Program, actions: Mapping[str, HostAction | int | None]) -> None:
    """Raise `LoadError` unless every call can be answered. An action is the host's, or a number of arguments."""
    require_host_calls(program, actions)
    for (name, count, with_variables), (definition, step) in program.shared[_steps].items():
        action = actions[name]
        if action is None or (count == action if isinstance(action, int) else action.fits(count, with_variables)):
            continue
        wanted = action if isinstance(action, int) else action.signature.describe_counts()
        cause = f"the action {name} takes {wanted} argument(s), not {count}"
        if not isinstance(action, int) and with_variables and action.fits(count - 1, with_variables - 1):
            cause += f". {FALSE_IS_NO_RESULT}" * action.signature.gives_bool
        raise program.library.with_source_line(definition.error(cause, step))


def _steps(program: Program) -> dict[tuple[str, int, int], tuple[Definition, Literal]]:
    found: dict[tuple[str, int, int], tuple[Definition, Literal]] = {}
    for definition, (step, is_step) in host_calls(program.library):
        if is_step and not program.vocabulary.is_function(step):
            with_variables = sum(any(isinstance(node, Variable) for node in walk(arg)) for arg in step.args)
            found.setdefault((step.full_name, len(step.args), with_variables), (definition, step))
    return found


@lru_cache(32)
def _with_predicates(program: Program, names: frozenset[str]) -> Program:
    """To the compiler, a predicate is an internal action that searches."""
    vocabulary = program.vocabulary
    searches = {name: Builtin(name, partial(_search, name), Form.SEARCH, range(MOST_ARGUMENTS + 1)) for name in names}
    catalogue = replace(vocabulary.catalogue, actions={**vocabulary.catalogue.actions, **searches})
    return Program(program.library, catalogue, vocabulary.host_functions)


def _search(name: str, mind: Knowledge, *args: Term) -> Iterator[None]:
    return unify_each(make_list(args), mind.functions[name](*args), mind.trail)
