"""The operators whose meaning in Jason is not Python's. Whole numbers and decimals stay exact."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Context, Decimal, Inexact

from bdi.terms.numbers import EXACT, NAN, ROUNDED, Exact, as_decimal, from_decimal, from_float
from bdi.terms.term import Term, TermError, operand

# Past this many bits a power is worked out in floating point, because the exact one could take minutes.
_MAX_EXACT_POWER_LENGTH = 100_000


def divide(left: Term, right: Term) -> Term:
    """Return `left / right`. It is an int if the division is exact, and an infinity or NaN if `right` is 0."""
    dividend, divisor = operand(left), operand(right)
    if divisor == 0:
        return math.copysign(math.inf, dividend) if dividend and dividend is not NAN else NAN
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend / divisor if dividend % divisor else dividend // divisor
    if type(dividend) is Exact or type(divisor) is Exact:
        return _in_decimals(Context.divide, dividend, divisor)
    result = dividend / divisor
    return result if result == result else NAN


def quotient(left: Term, right: Term) -> Term:
    """Return `left div right`: the whole parts divided, and rounded toward zero."""
    left, right = operand(left), operand(right)
    dividend, divisor = int(left), int(right)
    if divisor == 0:
        raise TermError("div by zero")
    whole = abs(dividend) // abs(divisor)
    if (dividend < 0) != (divisor < 0):
        whole = -whole
    return Exact(whole) if type(left) is Exact or type(right) is Exact else whole


def remainder(left: Term, right: Term) -> Term:
    """Return `left mod right`, which has the sign of `left`."""
    if type(left) is int and type(right) is int and left >= 0 and right > 0:
        return left % right
    dividend, divisor = operand(left), operand(right)
    if divisor == 0:
        return NAN
    if type(dividend) is Exact or type(divisor) is Exact:
        return _in_decimals(Context.remainder, dividend, divisor)
    rest = abs(dividend) % abs(divisor)
    return from_float(-rest if dividend < 0 else rest)


def power(left: Term, right: Term) -> Term:
    """Return `left ** right`. Whole numbers stay exact unless the result would be huge."""
    base, exponent = operand(left), operand(right)
    are_whole = isinstance(base, int) and isinstance(exponent, int)
    if are_whole and 0 <= exponent <= _MAX_EXACT_POWER_LENGTH / (base.bit_length() or 1):
        return int(base**exponent)
    if type(base) is Exact or type(exponent) is Exact:
        return _in_decimals(Context.power, base, exponent) if exponent else Exact(1)
    try:
        return from_float(math.pow(base, exponent))
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.inf if base == 0 else NAN


def _in_decimals(operation: Callable[[Context, Decimal, Decimal], Decimal], left: Term, right: Term) -> Term:
    """Give the exact result if its digits end, and otherwise one that is rounded as Python's would be."""
    left, right, context = as_decimal(left), as_decimal(right), EXACT.copy()
    context.clear_flags()
    result = operation(context, left, right)
    return from_decimal(ROUNDED.plus(result) if context.flags[Inexact] else result)
