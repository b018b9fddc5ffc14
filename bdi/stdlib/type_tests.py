"""Kinds of term."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import is_number, is_open
from bdi.stdlib.registry import action
from bdi.terms import operators
from bdi.terms.literals import split_name
from bdi.terms.term import LISTS, Atom, Container, Record, Struct, Term, Text, Var
from bdi.terms.unification import is_ground, unify_each


@action(".atom")
def is_atom(_: AgentCore, term: Term) -> bool:
    """`.atom(Term)`: it is a name with no arguments, annotations or `~`."""
    if isinstance(term, Struct):
        return not (term.args or term.annots or split_name(term.name)[1] or term.name in operators.ALL)
    return type(term) is Atom


@action(".number")
def is_number_(_: AgentCore, term: Term) -> bool:
    """`.number(Term)`: it is a number."""
    return is_number(term)


@action(".string")
def is_string(_: AgentCore, term: Term) -> bool:
    """`.string(Term)`: it is a string, and not an atom."""
    return type(term) is Text


@action(".list")
def is_list(_: AgentCore, term: Term) -> bool:
    """`.list(Term)`: it is a list."""
    return isinstance(term, LISTS)


@action(".literal")
def is_literal(_: AgentCore, term: Term) -> bool:
    """`.literal(Term)`: it is an atom or a structure, but not a list."""
    return isinstance(term, Atom | Struct) and not is_open(term)


@action(".structure")
def is_structure(core: AgentCore, term: Term) -> bool:
    """`.structure(Term)`: it is a list, or a literal that is more than an atom."""
    return isinstance(term, LISTS) or (is_literal(core, term) and not is_atom(core, term))


@action(".ground")
def is_ground_(_: AgentCore, term: Term) -> bool:
    """`.ground(Term)`: it holds no variable without a value."""
    return is_ground(term)


@action(".internal_action")
def is_internal_action(_: AgentCore, term: Term) -> bool:
    """`.internal_action(Term)`: it is a literal with a dot in its name."""
    name = term.name if isinstance(term, Struct) else term if type(term) is Atom else ""
    return "." in name and name not in operators.ALL


def _container(kind: str) -> Callable[[AgentCore, Term], bool]:
    return lambda _, term: isinstance(term, Container) and term.kind == kind


def _code(operator: str) -> Callable[[AgentCore, Term], bool]:
    return lambda _, term: isinstance(term, Struct) and term.name == operator


_TYPES: dict[str, Callable[[AgentCore, Term], bool]] = {
    "number": is_number_,
    "atom": is_atom,
    "literal": is_literal,
    "string": is_string,
    "list": is_list,
    "set": _container("set"),
    "map": _container("map"),
    "structure": is_structure,
    "rule": _code(":-"),
    "plan": _code(operators.SEQUENCE),
    "queue": _container("queue"),
    "record": lambda _, term: type(term) is Record,
    "ground": is_ground_,
    "free": lambda _, term: is_open(term),
}


@action(".type", Form.SEARCH)
def type_(core: AgentCore, term: Term, kind: Term) -> Iterator[None]:
    """`.type(Term, Kind)`: a solution for each kind that the term is of.

    They are `number`, `atom`, `literal`, `string`, `list`, `set`, `map`, `structure`, `rule`, `plan` (steps in
    braces), `queue`, `record`, `ground` and `free`.
    """
    names = _TYPES if type(kind) is Var else [str(kind)] if isinstance(kind, Text) and kind in _TYPES else []
    return unify_each(kind, [Atom(name) for name in names if _TYPES[name](core, term)], core.trail)
