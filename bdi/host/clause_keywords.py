"""Reads the clauses of goals and plans that are given as Python keywords, such as `priority=0.5`."""

from __future__ import annotations

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from bdi.language.parser import Clause, parse_expression
from bdi.model import LoadError
from bdi.model.syntax import Expression, Literal, Number
from bdi.terms.term import number
from bdi.terms.values import to_term


def clause_of(keyword: str, value: Any) -> Clause:
    """Turn a keyword into a clause. Text is read as it would be in a plan file, and a list is several values."""
    values = value if isinstance(value, list | tuple) else [value]
    if not values:
        raise ValueError(f"{keyword} needs at least one value")
    return Clause(keyword, tuple([(expression_of(keyword, each), None) for each in values]), 0, 0)


def as_number(keyword: str, value: Any) -> Any:
    """Convert a `timedelta`, a `Decimal`, or the `datetime` for `due`, to a float. Leave any other value as it is."""
    if isinstance(value, timedelta | Decimal) or (keyword == "due" and isinstance(value, datetime)):
        return number(to_term(value))
    return value


def expression_of(keyword: str, value: Any) -> Expression:
    """Turn a number, a bool or plan-file text into an expression. Errors name the keyword."""
    value = as_number(keyword, value)
    if isinstance(value, bool):
        return Literal(name=str(value).lower())
    if isinstance(value, int | float):
        return Number(value=value)
    if not isinstance(value, str):
        raise TypeError(f"{keyword} takes a number, or text as in a plan file; not {value!r}")
    try:
        return parse_expression(value)
    except LoadError as error:
        raise error.locate(f"<{keyword}>", value) from None
