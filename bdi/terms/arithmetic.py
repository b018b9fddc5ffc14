"""The operators whose meaning in Jason is not Python's. Whole numbers stay exact."""

from __future__ import annotations

import math

from bdi.terms.term import Term, TermError, number

# Past this many bits a power is worked out in floating point, because the exact one could take minutes.
_LONGEST_EXACT_POWER = 100_000


def divide(left: Term, right: Term) -> int | float:
    dividend, divisor = number(left), number(right)
    if divisor == 0:
        return math.copysign(math.inf, dividend) if dividend else math.nan
    if type(dividend) is int and type(divisor) is int and dividend % divisor == 0:
        return dividend // divisor
    return dividend / divisor


def quotient(left: Term, right: Term) -> int:
    """`div`: the whole parts divided, toward zero."""
    dividend, divisor = int(number(left)), int(number(right))
    if divisor == 0:
        raise TermError("div by zero")
    whole = abs(dividend) // abs(divisor)
    return whole if (dividend < 0) == (divisor < 0) else -whole


def remainder(left: Term, right: Term) -> int | float:
    """`mod`: it has the sign of the left side."""
    if type(left) is int and type(right) is int and left >= 0 and right > 0:
        return left % right
    dividend, divisor = number(left), number(right)
    if divisor == 0:
        return math.nan
    rest = abs(dividend) % abs(divisor)
    return -rest if dividend < 0 else rest


def power(left: Term, right: Term) -> int | float:
    base, exponent = number(left), number(right)
    if type(base) is int and type(exponent) is int and 0 <= exponent <= _LONGEST_EXACT_POWER / (base.bit_length() or 1):
        return int(base**exponent)
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.inf if base == 0 else math.nan
