"""Terms as text, written the way Jason writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from uuid import UUID

from bdi.terms.literals import ANY_NAMESPACE, INDIRECT, SELF, is_rest, qualified, split_name
from bdi.terms.numbers import Exact, Seconds, as_decimal
from bdi.terms.operators import BLOCKS, FIELD, INFIX, PLAN, PREFIX, RECORD, SEQUENCE
from bdi.terms.term import (
    LISTS,
    Atom,
    Container,
    Nil,
    Opaque,
    Record,
    Struct,
    Term,
    Terms,
    Text,
    Var,
    deref,
    order_key,
    split_list,
    subterms,
)

_BARE_NAME = re.compile(r"\.?[^\W\d_]\w*(\.\w+)*")
_MAX_BRIEF = 80
_BARE_KEY = re.compile(r"(?!(?:not|if|elif|else|for|while|div|mod|true|false)$)[a-z][A-Za-z0-9_]*")
_STRING_OR_ATOM = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'""")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def show(term: Term) -> str:
    """Return the term as it would be written in a plan file."""
    term = deref(term)
    if type(term) is int:
        return _whole_number(term)
    if type(term) is Atom:
        return _name(term)
    if type(term) is Text:
        return f'"{term.translate(_ESCAPES)}"'
    if isinstance(term, Struct):
        return _struct(term)
    if isinstance(term, LISTS):
        items, tail = split_list(term)
        return f"[{_joined(items)}]" if isinstance(tail, Nil) else f"[{_joined(items)}|{show(tail)}]"
    if type(term) is Var:
        return term.name
    if isinstance(term, Opaque):
        return _object(term.value)
    if type(term) is Record:
        return _record(term.sorted_fields())
    if isinstance(term, Container):
        return str(term)
    return _number(term)


def display(term: Term) -> str:
    """Return the term as `.print` writes it: a string or a date is just its text, and a decimal keeps its zeros."""
    term = deref(term)
    if type(term) is Text:
        return str(term)
    if type(term) is Exact:
        return format(term, "f")
    if type(term) is Opaque or (type(term) is Seconds and isinstance(term.value, datetime)):
        return str(term.value)
    text = show(term)
    if "'" not in text:
        return text
    names = {f"'{each}'" for each in subterms(term) if type(each) is Atom and each.is_agents_name}
    return _STRING_OR_ATOM.sub(lambda match: match[0][1:-1] if match[0] in names else match[0], text)


def brief(term: Term) -> str:
    """Return the term as `show` does, but cut short to fit in a message."""
    shown = show(term)
    return shown if len(shown) <= _MAX_BRIEF else f"{shown[:_MAX_BRIEF]}..."


def show_key(key: Term) -> str:
    """Write a record's key, with no quotes if it is a simple name."""
    if isinstance(key, Text) and key not in ("true", "false"):
        return str(key) if _BARE_KEY.fullmatch(key) else show(Text(key))
    return show(key)


def _record(fields: Iterable[tuple[Term, Term]]) -> str:
    return "{" + (", ".join([f"{show_key(key)}: {show(value)}" for key, value in fields]) or ":") + "}"


def _object(value: object) -> str:
    if type(value) is date:
        return f'bdi.date("{value}")'
    return f'bdi.uuid("{value}")' if type(value) is UUID else str(value)


def show_literal(name: str, args: Terms) -> str:
    """Return the text of a literal with this full name and these arguments."""
    return f"{_full_name(name)}({_joined(args)})" if args else _full_name(name)


@lru_cache(4096)
def _full_name(name: str) -> str:
    namespace, negated, bare = split_name(name)
    return qualified(_name(bare), negated=negated, namespace=namespace)


def _joined(terms: Terms | list[Term]) -> str:
    return ",".join(map(show, terms))


def _name(name: str) -> str:
    return str(name) if _BARE_NAME.fullmatch(name) and not name[0].isupper() else f"'{name}'"


def _whole_number(value: int) -> str:
    # str() refuses very long integers
    return str(value) if value.bit_length() < 64 else format(Decimal(value))


def _number(value: float | Exact) -> str:
    if isinstance(value, int):
        return _whole_number(int(value))
    if isinstance(value, Exact):
        return _decimal(value)
    if isinstance(value, Seconds) and isinstance(value.value, datetime):
        return f'bdi.datetime("{value.value.isoformat()}")'
    return str(int(value)) if value.is_integer() and abs(value) < 2**63 else show_float(value)


def _decimal(value: Exact) -> str:
    """Write a decimal as the int or the float that it equals, so that equal terms have the same text."""
    if value == int(value):
        return _whole_number(int(value))
    if value == as_decimal(float(value)):
        return show_float(float(value))
    return f'bdi.decimal("{format(value, "f").rstrip("0")}")'


def show_float(value: float) -> str:
    """Return a float's text as Java writes a double."""
    if not math.isfinite(value):
        return str(Decimal(value))
    if not value or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, _, exponent = format(Decimal(repr(value)).normalize(), "E").partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _struct(term: Struct) -> str:
    name, args = term.name, term.args
    if name in (SEQUENCE, PLAN, ":-") or (name in PREFIX and len(name) == 2 and name[1] in "!?" and name != "!!"):
        return f"{{ {_code(term)} }}" if args else "{ }"
    if name in INFIX and len(args) > 1:
        gap = "" if name in ("+", "-", "*", "/", "**") else " "
        return "(" + f"{gap}{name}{gap}".join([show(arg) for arg in args]) + ")"
    if name == FIELD and len(args) == 2:
        return f"{show(args[0])}.{display(args[1])}"
    if name == RECORD:
        return _record(zip(args[::2], args[1::2], strict=False))
    if name == "not" and len(args) == 1:
        return f"not ({show(args[0])})"
    if name in PREFIX and len(args) == 1:
        return name + show(args[0])
    if name == INDIRECT:
        namespace, negated, inner = args
        prefix = "" if namespace == ANY_NAMESPACE else f"{show(namespace)}::"
        return f"{prefix}{'~' if negated else ''}{show(inner)}{_annotations(term.annots)}"
    return show_literal(name, args) + _annotations(term.annots)


def _annotations(annots: Terms) -> str:
    if not annots:
        return ""
    if annots is SELF:
        return "[source(self)]"
    rest = f"|{show(annots[-1].args[0])}" if is_rest(annots[-1]) else ""
    return f"[{_joined(sorted(annots[:-1] if rest else annots, key=order_key))}{rest}]"


def _code(term: Term) -> str:
    """Return the text between the braces of a plan, a rule, a trigger or a body."""
    term = deref(term)
    if not isinstance(term, Struct):
        return show(term)
    name, args = term.name, term.args
    if name == SEQUENCE:
        return "; ".join([_code(step) for step in args])
    if name == ":-":
        return f"{show(args[0])} :- {show(args[1])}"
    if name == PLAN:
        label, trigger, context, body, *clauses = args
        parts = [] if isinstance(deref(label), Nil) else [f"@{show(label)}"]
        parts += [_code(trigger)] if context == "true" else [_code(trigger), ":", show(context)]
        parts += [f"{clause.name} {', '.join([show(value) for value in clause.args])}" for clause in clauses]
        return " ".join([*parts, "<-", _code(body)] if _code(body) else parts)
    if name in BLOCKS:
        pairs = zip(args[::2], args[1::2], strict=False)
        branches = " elif ".join([f"({show(condition)}) {show(body)}" for condition, body in pairs])
        return f"{name} {branches} else {show(args[-1])}" if len(args) % 2 else f"{name} {branches}"
    if name in PREFIX and len(args) == 1:
        return name + _code(args[0])
    return show(term)
