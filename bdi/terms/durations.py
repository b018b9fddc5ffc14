"""Lengths of time that are written with a unit, such as `2 hours`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.terms.numbers import NAN, RichNumber, Seconds, is_datetime
from bdi.terms.term import Term, deref, number

_NAMED = {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
UNITS = _NAMED | {f"{name}s": size for name, size in _NAMED.items()} | {"ms": 0.001, "s": 1, "min": 60, "h": 3600}
"""The seconds in each unit."""


def _keeping_unit(operation: Callable[[float, Any], Any], *, cancels: bool = False) -> Any:
    def apply(self: Duration, other: Any) -> Any:
        result = operation(self, other)
        if result is NotImplemented or (cancels and type(other) is Duration):
            return result
        return Duration(result) if result == result else NAN

    return apply


class Duration(RichNumber, float):
    """A number that is known to be seconds, even to an action such as `.wait` that reads a bare one as milliseconds.

    Sums, differences, multiples and parts of it are durations too.
    """

    __slots__ = ()

    __add__ = __radd__ = _keeping_unit(float.__add__)
    __sub__ = _keeping_unit(float.__sub__)
    __rsub__ = _keeping_unit(float.__rsub__)
    __mul__ = __rmul__ = _keeping_unit(float.__mul__)
    __truediv__ = _keeping_unit(float.__truediv__, cancels=True)


def in_seconds(amount: float, unit: str) -> int | float:
    """Return the seconds in so many of the unit, as an int if they are whole."""
    seconds = amount / 1000 if UNITS[unit] < 1 else amount * UNITS[unit]
    return int(seconds) if isinstance(seconds, float) and seconds.is_integer() and seconds < 2**53 else seconds


def with_unit(seconds: float) -> str:
    """Write a length of time in the largest unit that divides it, as in `90 minutes`."""
    name, size = next((each for each in reversed(_NAMED.items()) if not seconds % each[1] and seconds), ("second", 1))
    return f"{seconds / size:.12g} {name}{'' if seconds == size else 's'}"


def as_milliseconds(term: Term) -> Term:
    """Return a duration or a `timedelta` as milliseconds. Any other term is returned as it is."""
    value = deref(term)
    is_length = type(value) is Duration or (type(value) is Seconds and not is_datetime(value))
    return number(value) * 1000 if is_length else term
