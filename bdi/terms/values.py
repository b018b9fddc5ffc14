"""Python values into terms and back. Text is data in both directions: it is never parsed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import (
    FALSE,
    LISTS,
    NIL,
    TRUE,
    Atom,
    Cons,
    Nil,
    Opaque,
    Struct,
    Symbolic,
    Term,
    Text,
    Var,
    deref,
    make_list,
)


class _Any:
    def __repr__(self) -> str:
        return "bdi.ANY"


ANY = _Any()
"""Matches any value in a pattern, and stands for a variable with no value in a result."""


@dataclass(frozen=True, slots=True)
class Structure:
    """A compound term such as `pos(3, 4)`, as Python sees it."""

    name: str
    args: tuple[Any, ...] = ()
    annotations: tuple[Any, ...] = ()

    def __str__(self) -> str:
        return show(to_term(self))


class _TupleCons(Cons):
    """The first cell of a list that came in as a tuple, and so goes out as one."""

    __slots__ = ()


_EMPTY_TUPLE = Nil()


def to_term(value: object) -> Term:
    kind = type(value)
    if kind is int or kind is float:
        return value
    if kind is str:
        return Text(value)
    if kind is bool:
        return TRUE if value else FALSE
    if isinstance(value, Symbolic):
        return value
    if value is ANY:
        return Var()
    if isinstance(value, Structure):
        return literal(value.name, to_terms(value.args), to_terms(value.annotations))
    if isinstance(value, list | tuple) and kind in (list, tuple):
        items = make_list(to_terms(value))
        if kind is list:
            return items
        if items is NIL:
            return _EMPTY_TUPLE
        if type(items) is Cons:
            items.__class__ = _TupleCons
        return items
    return _from_subclass(value)


def _from_subclass(value: object) -> Term:
    """Enums and array scalars would otherwise fail, in silence, to match the number or text they stand for."""
    if isinstance(value, str):
        return Text(str.__str__(value))
    if isinstance(value, float):
        return float(value)
    if hasattr(value, "__index__") and not hasattr(value, "__len__"):
        return int(value.__index__())
    return Opaque(value)


def to_terms(values: tuple[object, ...] | list[object]) -> tuple[Term, ...]:
    return tuple([to_term(value) for value in values])


def to_python(term: Term) -> Any:
    term = deref(term)
    kind = type(term)
    if kind is int or kind is float:
        return term
    if kind is Atom and term in (TRUE, FALSE):
        return bool(term == TRUE)
    if isinstance(term, Text):
        return str(term)
    if isinstance(term, LISTS):
        items = [to_python(item) for item in term]
        return tuple(items) if kind is _TupleCons or term is _EMPTY_TUPLE else items
    if isinstance(term, Struct):
        return Structure(term.name, tuple(map(to_python, term.args)), tuple(map(to_python, term.annots)))
    if isinstance(term, Opaque):
        return term.value
    return ANY if kind is Var else term
