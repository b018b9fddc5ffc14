"""The numbers that are not a plain `int` or `float`: decimals, times and NaN.

Each is a subclass of one of Python's number types, so compiled plans can say `a + b` or `a < b` of these too.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from typing import Any, Self

MAX_EXPONENT = 1000

# The host's own decimal context is never used, so that a run gives the same results in any thread and in a replay.
EXACT = Context(prec=200, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT, traps=[])
ROUNDED = Context(prec=28, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT, traps=[])
"""For a quotient or a power whose digits don't end."""


class RichNumber:
    """Marks a number that is more than a plain int or float, and so must be saved as a term."""

    __slots__ = ()


class NotANumber(RichNumber, float):
    """NaN as a term. Unlike Python's it equals itself, so a belief that holds it can be found and removed."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return math.isnan(other) if isinstance(other, float) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not math.isnan(other) if isinstance(other, float) else NotImplemented

    def __hash__(self) -> int:
        return 0

    def _give_nan(self, other: object = 0) -> Any:
        return self if isinstance(other, NUMBERS) else NotImplemented

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __pos__ = __abs__ = _give_nan


NAN = NotANumber("nan")


def from_float(value: float) -> float:
    """Return the term for a float, which is `NAN` for any NaN."""
    return value if value == value else NAN


def from_decimal(value: Decimal) -> Any:
    """Return the term for a decimal. An infinite one, or NaN, becomes a float."""
    if not value.is_finite():
        return NAN if value.is_nan() else float(value)
    if abs(value.adjusted()) > 2 * MAX_EXPONENT:
        raise ValueError(f"the Decimal {value:.6g} is out of range: its exponent can be at most {2 * MAX_EXPONENT}")
    return Exact(value)


def as_decimal(value: float | Decimal) -> Decimal:
    """Convert a number to a decimal. A float counts as its shortest text, so 0.1 is one tenth."""
    return Decimal(float.__repr__(value) if isinstance(value, float) else value)


def _arithmetic(operation: Callable[[Decimal, Decimal], Decimal], *, reflected: bool = False) -> Any:
    def apply(self: Exact, other: Any) -> Any:
        if not isinstance(other, NUMBERS):
            return NotImplemented
        other = as_decimal(other)
        return from_decimal(operation(other, self) if reflected else operation(self, other))

    return apply


def _comparison(holds: Callable[[Any, Any], bool]) -> Any:
    def apply(self: Exact, other: Any) -> Any:
        if not isinstance(other, NUMBERS):
            return NotImplemented
        other = as_decimal(other)
        return holds(0, math.nan) if other.is_nan() else holds(Decimal(self), other)

    return apply


class Exact(RichNumber, Decimal):
    """A finite decimal as a term. Unlike Python's `Decimal`, it computes and compares with floats."""

    __slots__ = ()

    __add__ = __radd__ = _arithmetic(EXACT.add)
    __mul__ = __rmul__ = _arithmetic(EXACT.multiply)
    __sub__ = _arithmetic(EXACT.subtract)
    __rsub__ = _arithmetic(EXACT.subtract, reflected=True)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        # It must hash as the int or the float that it equals.
        return hash(whole if (whole := int(self)) == Decimal(self) else float(self))

    def __neg__(self) -> Exact:
        return Exact(self.copy_negate()) if self else self

    def __pos__(self) -> Exact:
        return self

    def __abs__(self) -> Exact:
        return Exact(self.copy_abs())


class Seconds(RichNumber, float):
    """A `datetime` as its Unix time, or a `timedelta` as its length. It goes back to Python as what it was."""

    __slots__ = ("value",)

    value: datetime | timedelta

    def __new__(cls, value: datetime | timedelta, seconds: float | None = None) -> Self:
        self = super().__new__(cls, _seconds_of(value) if seconds is None else seconds)
        self.value = value
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Seconds, (self.value, float(self))


def _seconds_of(value: datetime | timedelta) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    try:
        return value.timestamp()
    except (ValueError, OverflowError, OSError):  # local time is not known as far out as `datetime.min`
        return value.replace(tzinfo=UTC).timestamp()


def is_datetime(term: object) -> bool:
    """Return True if the term is a point in time that came from a `datetime`."""
    return isinstance(term, Seconds) and isinstance(term.value, datetime)


NUMBERS = (int, float, Exact)
"""For `isinstance`: every term that is a number."""
