"""Mathematics.

Outside its domain a function gives `NaN`. Those that take a list pass over atoms and structures, as in Jason.
A string in the list is an error, since `"10"` left out of a sum would give a wrong total.
Decimals stay decimals, except in roots, logarithms, trigonometry and `math.std_dev`, which give floats.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import reduce
from operator import add

from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import is_number, items_of
from bdi.stdlib.registry import function
from bdi.terms.arithmetic import divide
from bdi.terms.numbers import NAN, Exact, from_float
from bdi.terms.term import Term, TermError, Text, operand


def _of_one_number(name: str, compute: Callable[[float], float], meaning: str) -> None:
    """Register the function `math.<name>` of one number. `meaning` is its row in the reference."""

    def run(_: AgentCore, term: Term) -> float:
        try:
            result = compute(operand(term))
        except ValueError:
            return NAN
        return result if result == result else NAN

    run.__doc__ = f"`math.{name}(X)`: {meaning}."
    function(f"math.{name}")(run)


def _rounding(to_whole: Callable[[float], int]) -> Callable[[float], float]:
    def rounded(value: Term) -> Term:
        if type(value) is Exact:
            return Exact(to_whole(operand(value)))
        return to_whole(value) if isinstance(value, float) and math.isfinite(value) else value

    return rounded


def _nearest(value: float) -> int:
    below = math.floor(value)
    return below + (value - below >= 0.5)


_of_one_number("abs", abs, "the absolute value")
_of_one_number("floor", _rounding(math.floor), "rounded down")
_of_one_number("ceil", _rounding(math.ceil), "rounded up")
_of_one_number("round", _rounding(_nearest), "the nearest whole number; a half goes up")
_of_one_number("sqrt", math.sqrt, "the square root")
_of_one_number("log", lambda value: math.log(value) if value else -math.inf, "the natural logarithm")
_of_one_number("sin", math.sin, "the sine of an angle in radians")
_of_one_number("cos", math.cos, "the cosine")
_of_one_number("tan", math.tan, "the tangent")
_of_one_number("asin", math.asin, "the angle with this sine")
_of_one_number("acos", math.acos, "the angle with this cosine")
_of_one_number("atan", math.atan, "the angle with this tangent")


@function("math.pi")
def pi(_: AgentCore) -> float:
    """`math.pi`: 3.14159..."""
    return math.pi


@function("math.e")
def e(_: AgentCore) -> float:
    """`math.e`: 2.71828..."""
    return math.e


@function("math.min")
def least(_: AgentCore, first: Term, second: Term = None) -> Term:
    """`math.min(X, Y)`, `math.min(List)`: the least. Of no numbers, it is the largest float."""
    if second is None:
        return min(_numbers(first), default=sys.float_info.max)
    return min(operand(first), operand(second))


@function("math.max")
def greatest(_: AgentCore, first: Term, second: Term = None) -> Term:
    """`math.max(X, Y)`, `math.max(List)`: the greatest. Of no numbers, it is the smallest float above 0."""
    if second is None:
        return max(_numbers(first), default=math.ulp(0))
    return max(operand(first), operand(second))


@function("math.sum")
def total(_: AgentCore, items: Term) -> Term:
    """`math.sum(List)`: the sum."""
    return _sum(_numbers(items))


@function("math.average")
def average(_: AgentCore, items: Term) -> Term:
    """`math.average(List)`: the mean, or `NaN` if there are no numbers."""
    return _mean(_numbers(items))


@function("math.mean")
def mean(_: AgentCore, items: Term) -> Term:
    """`math.mean(List)`: the mean. Having no numbers is an error."""
    if not (values := _numbers(items)):
        raise TermError("math.mean needs at least one number")
    return _mean(values)


@function("math.median")
def median(_: AgentCore, items: Term) -> Term:
    """`math.median(List)`: the middle number, or the mean of the middle two. Every item must be a number."""
    if not (values := sorted(map(operand, items_of(items)))):
        raise TermError("math.median needs at least one number")
    return _mean(values[(len(values) - 1) // 2 : len(values) // 2 + 1])


@function("math.std_dev")
def standard_deviation(_: AgentCore, items: Term) -> float:
    """`math.std_dev(List)`: the standard deviation of a sample."""
    values = _numbers(items)
    centre = _mean(values)
    return from_float(
        math.sqrt(divide(_sum([(value - centre) * (value - centre) for value in values]), len(values) - 1))
    )


def _numbers(items: Term) -> list[float]:
    found = items_of(items)
    if (text := next((item for item in found if type(item) is Text), None)) is not None:
        raise TermError(f"{text!r} is a string, and a number is needed")
    return [item for item in found if is_number(item)]


def _sum(values: list[float]) -> Term:
    # The built-in rounds differently from Python 3.12 on, and a run must repeat on every version.
    zero: Term = Exact(0) if Exact in map(type, values) else 0
    return reduce(add, values, zero)


def _mean(values: list[float]) -> Term:
    return divide(_sum(values), len(values))
