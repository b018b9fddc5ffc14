"""Converts Python values to terms and back. A string stays data in both directions, and is never parsed."""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import pydantic
from pydantic import BaseModel

from bdi.terms.literals import literal
from bdi.terms.numbers import NAN, NUMBERS, Exact, RichNumber, Seconds, from_decimal, from_float
from bdi.terms.printing import show
from bdi.terms.records import make_record
from bdi.terms.term import (
    FALSE,
    LISTS,
    NIL,
    TRUE,
    Atom,
    Cons,
    Nil,
    Opaque,
    Record,
    Struct,
    Symbolic,
    Term,
    TermError,
    Text,
    Var,
    deref,
    make_list,
    order_key,
)


class _Any:
    """The type of `ANY`."""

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


class _EnumInt(RichNumber, int):
    """The value of an enum's member, which goes back to Python as the member. For a string, see `Text.member`."""

    member: Enum


class _EnumFloat(RichNumber, float):
    """As `_EnumInt`, for a member whose value is a float."""

    member: Enum


class _EnumTuple(Cons):
    """As `_EnumInt`, for a member whose value is a tuple."""

    member: Enum


_EMPTY_TUPLE = Nil()

TEXT_FORMS: dict[str, Callable[[str], object]] = {
    "bdi.decimal": Decimal,
    "bdi.datetime": datetime.fromisoformat,
    "bdi.date": date.fromisoformat,
    "bdi.uuid": UUID,
}
"""The functions by which a plan file, or a trace, writes a value that the language has no literal for."""


def from_text_form(function: str, text: str) -> Term:
    """Return the value of a call such as `bdi.date("2030-01-31")`."""
    try:
        return to_term(TEXT_FORMS[function](text))
    except (ValueError, ArithmeticError):
        raise TermError(f"{function} can't read {Text(text)!r:.200}") from None


def to_term(value: object) -> Term:
    """Convert a Python value to a term. An object with no other meaning becomes an `Opaque`."""
    kind = type(value)
    if kind is int:
        return value
    if kind is float:
        return value if value == value else NAN
    if kind is str:
        return Text(value)
    if kind is bool:
        return TRUE if value else FALSE
    if isinstance(value, Symbolic):
        return value
    if value is ANY:
        return Var()
    if isinstance(value, Structure):
        return literal(value.name, to_terms(value.args), to_terms(value.annotations) if value.annotations else ())
    if isinstance(value, list | tuple) and kind in (list, tuple):
        items = make_list(to_terms(value))
        if kind is list:
            return items
        if items is NIL:
            return _EMPTY_TUPLE
        if type(items) is Cons:
            items.__class__ = _TupleCons
        return items
    return _from_object(value)


def _from_object(value: Any) -> Term:
    if type(value) is dict:
        return _to_record(value, value.items())
    if isinstance(value, Enum):
        return _from_member(value)
    if isinstance(value, RichNumber):
        return value
    if isinstance(value, Decimal):
        return from_decimal(value)
    if isinstance(value, datetime | timedelta) and value == value:  # pandas' NaT is a datetime, with no time
        return Seconds(value)
    # pydantic imports RootModel at its first use, and importlib.metadata with it, so that waits for a host's model.
    if isinstance(value, BaseModel) and isinstance(value, pydantic.RootModel):
        return to_term(value.root)
    if (fields := _fields_of(value)) is not None:
        return _to_record(value, fields)
    if isinstance(value, str):
        return Text(str.__str__(value))
    if isinstance(value, float):
        return from_float(float(value))
    if (scalar := from_numpy(value)) is not value:
        return to_term(scalar)
    if hasattr(value, "__index__") and not hasattr(value, "__len__"):
        return int(value.__index__())
    return Opaque(value)


def from_numpy(value: Any) -> Any:
    """Return a NumPy scalar as Python's own bool, int or float, and any other value as it is."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic) or value.dtype.kind not in "biuf":
        return value
    # By its text, so that a float32 of 35.1 equals the 35.1 in a plan.
    return float(str(value)) if value.dtype.kind == "f" else value.item()


def _from_member(member: Enum) -> Term:
    term = to_term(member.value)
    if type(term) is int:
        term = _EnumInt(term)
    elif type(term) is float:
        term = _EnumFloat(term)
    elif type(term) is _TupleCons:
        first, term = term, _EnumTuple()
        term.head, term.tail, term.known_hash = first.head, first.tail, None
    elif type(term) is not Text:
        return Opaque(member) if type(term) is Opaque else term
    term.member = member
    return term


def _fields_of(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """Return the names and values of an object that counts as a record, or None for any other."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, BaseModel):
        declared = [(name, each) for name, each in value.__dict__.items() if name in type(value).model_fields]
        return [*declared, *(value.model_extra or {}).items()]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    # A dataclass with `eq=False` asks to be known by its identity.
    if hasattr(type(value), "__dataclass_params__") and value.__dataclass_params__.eq:
        return [
            (each.name, getattr(value, each.name)) for each in dataclasses.fields(value) if hasattr(value, each.name)
        ]
    return None


def _to_record(value: Any, fields: Iterable[tuple[Any, Any]]) -> Record:
    parts: list[Term] = []
    is_plain = type(value) is dict
    try:
        for key, each in fields:
            if type(each) in (set, frozenset):
                each, is_plain = sorted(map(to_term, each), key=order_key), False
            parts += to_term(key), to_term(each)
        record = make_record(tuple(parts))
    except RecursionError:
        raise ValueError(
            f"a {type(value).__name__} that holds itself, or is nested this deeply, can't be copied"
        ) from None
    except TermError as error:
        raise ValueError(str(error)) from None
    record.template = None if is_plain else copy.copy(value)
    return record


def _from_record(record: Record, with_classes: bool) -> Any:
    """Convert a record to a new Python object, so that whoever changes the object changes no belief."""
    fields = {to_python(key): to_python(value, with_classes) for key, value in record.fields.items()}
    template = record.template
    if template is None or not with_classes:
        return fields
    for key, original in _fields_of(template) or ():
        if type(original) in (set, frozenset):
            fields[key] = type(original)(fields[key])
    if isinstance(template, tuple):
        return tuple.__new__(type(template), fields.values())
    if isinstance(template, BaseModel):
        model = template.model_copy(update=fields)
        model.model_fields_set.intersection_update(template.model_fields_set)
        return model
    result = copy.copy(template)
    for key, value in fields.items():
        dict.__setitem__(result, key, value) if isinstance(result, dict) else object.__setattr__(result, key, value)
    return result


def to_terms(values: Sequence[object]) -> tuple[Term, ...]:
    """Convert each Python value to a term."""
    for value in values:
        if type(value) is not int:
            return tuple(map(to_term, values))
    return tuple(values)


def to_python(term: Term, with_classes: bool = True) -> Any:
    """Convert a term to Python. Without `with_classes`, a record is a dict and an enum's member is its value."""
    term = deref(term)
    kind = type(term)
    if kind is int or kind is float:
        return term
    if kind is Atom:
        return bool(term == TRUE) if term in (TRUE, FALSE) else str(term)
    if kind is Text:
        return str(term) if term.member is None or not with_classes else term.member
    if kind is _EnumInt or kind is _EnumFloat or kind is _EnumTuple:
        return term.member if with_classes else term.member.value
    if isinstance(term, LISTS):
        items = [to_python(item, with_classes) for item in term]
        return tuple(items) if kind is _TupleCons or term is _EMPTY_TUPLE else items
    if isinstance(term, Struct):
        return Structure(term.name, tuple(map(to_python, term.args)), tuple(map(to_python, term.annots)))
    if kind is Record:
        return _from_record(term, with_classes)
    if kind is Opaque or kind is Seconds:
        return term.value
    if isinstance(term, NUMBERS):
        return Decimal(term) if kind is Exact else float(term)
    return ANY if kind is Var else term
