"""Records: reading their fields, and building them in a plan."""

from __future__ import annotations

from itertools import islice

from bdi.terms.printing import brief, show_key
from bdi.terms.term import BadValueError, Record, Term, TermError, Terms, Var, deref
from bdi.terms.unification import is_ground, resolve

_MAX_FIELDS_LISTED = 40


def read_field(record: Term, name: Term, written: str) -> Term:
    """Return the value of a field. `written` is what the plan calls the record, for the error."""
    if type(record) is not Record:
        record = deref(record)
        if type(record) is Var:
            raise BadValueError(f"{written} has no value, so its field {name} can't be read")
        if type(record) is not Record:
            raise BadValueError(f"{written} is {brief(record)}, which is not a record and has no field {name}")
    value = record.fields.get(name)
    if value is None:
        names = ", ".join(map(show_key, islice(record.fields, _MAX_FIELDS_LISTED)))
        more = " and more" * (len(record.fields) > _MAX_FIELDS_LISTED)
        known = f"its fields are {names}{more}" if names else "it has no fields"
        raise BadValueError(f"{written} has no field {name}; {known}")
    return value


def make_record(parts: Terms) -> Record:
    """Build a record from its keys and values, which alternate."""
    if len(parts) % 2:
        raise TermError("a record needs a value for each key")
    parts = tuple(map(resolve, parts))
    fields = dict(zip(parts[::2], parts[1::2], strict=True))
    if 2 * len(fields) < len(parts):
        keys = parts[::2]
        twice = next(key for key, last in zip(keys, [*fields, None], strict=False) if key is not last)
        raise TermError(f"a record can't have the field {show_key(twice)} twice")
    for key, value in fields.items():
        if not (is_ground(key) and is_ground(value)):
            raise TermError(f"the field {show_key(key)} has no value, and a record can't hold a variable")
    return Record(fields)
