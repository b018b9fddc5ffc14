"""Records and other values from Python.

A field is read as `Order.amount`, and a record is written as `{amount: 10, tier: gold}`.
"""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import is_number, refuse, string_of, unify_rows
from bdi.stdlib.registry import action, function
from bdi.terms.numbers import as_decimal, from_decimal
from bdi.terms.term import LOOSE, Opaque, Record, Term
from bdi.terms.unification import unify_each
from bdi.terms.values import from_text_form


@action(".field", Form.SEARCH)
def field(core: AgentCore, record: Term, key: Term, value: Term) -> Iterator[None]:
    """`.field(Record, Key, Value)`: a solution for each matching field. Use it for a field that may be missing."""
    if type(record) is not Record:
        refuse(record, "a record")
    if type(key) in LOOSE:
        return unify_rows((key, value), record.sorted_fields(), core.trail)
    return unify_each(value, [record.fields[key]] if key in record.fields else [], core.trail)


@function("bdi.none")
def none(_: AgentCore) -> Term:
    """`bdi.none`: Python's `None`, as in `Order.note == bdi.none`. In a record, it can be written `None`."""
    return Opaque(None)


@function("bdi.decimal")
def decimal(_: AgentCore, value: Term) -> Term:
    """`bdi.decimal("10.10")`, `bdi.decimal(Number)`: an exact decimal."""
    return from_decimal(as_decimal(value)) if is_number(value) else from_text_form("bdi.decimal", string_of(value))


@function("bdi.datetime")
def datetime(_: AgentCore, text: Term) -> Term:
    """`bdi.datetime("2030-01-31T12:00:00Z")`: a `datetime`, which compares with `clock.now`."""
    return from_text_form("bdi.datetime", string_of(text))


@function("bdi.date")
def date(_: AgentCore, text: Term) -> Term:
    """`bdi.date("2030-01-31")`: a `date`."""
    return from_text_form("bdi.date", string_of(text))


@function("bdi.uuid")
def uuid(_: AgentCore, text: Term) -> Term:
    """`bdi.uuid(Text)`: a `UUID`."""
    return from_text_form("bdi.uuid", string_of(text))
