"""Java's format strings, for `.printf`. Java rounds a number's shortest decimal form half up, and Python doesn't."""

from __future__ import annotations

import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from bdi.stdlib.arguments import is_number, refuse
from bdi.terms.numbers import Exact, Seconds, as_decimal
from bdi.terms.printing import display, show, show_float
from bdi.terms.term import FALSE, LISTS, Term, TermError, Terms, operand

MAX_FIELD_WIDTH = 9999

_SPECIFIER = re.compile(
    r"%(?:(?P<index>[1-9]\d{0,3})\$)?(?P<flags>[-+ 0,(<]*)(?P<width>\d*)(?:\.(?P<precision>\d+))?(?P<conversion>.?)"
)


def formatted(template: str, values: Terms) -> str:
    """Return the template with each specifier, such as `%5.2f`, replaced by its value."""
    following = latest = 0

    def fill(specifier: re.Match[str]) -> str:
        nonlocal following, latest
        if specifier["conversion"] in ("%", "n"):
            return "%" if specifier["conversion"] == "%" else "\n"
        if specifier["conversion"].lower() not in tuple("sbdxfeg"):
            raise TermError(f"{specifier[0]} is not a format that .printf knows")
        if specifier["index"]:
            latest = int(specifier["index"])
        elif "<" not in specifier["flags"]:
            latest = following = following + 1
        if not 1 <= latest <= len(values):
            raise TermError(f"there is no value for {specifier[0]}")
        return _field(values[latest - 1], specifier)

    return _SPECIFIER.sub(fill, template)


def _field(value: Term, specifier: re.Match[str]) -> str:
    flags, conversion = specifier["flags"], specifier["conversion"]
    if max(len(specifier["width"]), len(specifier["precision"] or "")) > len(str(MAX_FIELD_WIDTH)):
        raise TermError(f"a width or a precision can be at most {MAX_FIELD_WIDTH}")
    width = int(specifier["width"] or 0)
    precision = None if specifier["precision"] is None else int(specifier["precision"])
    if conversion in "sS":
        text = _as_string(value)[:precision]
    elif conversion in "bB":
        text = "false" if value == FALSE else "true"
    else:
        digits = _digits(abs(operand(value)), conversion.lower(), precision, "," if "," in flags else "")
        before = ("(" if "(" in flags else "-") if value < 0 else "+" if "+" in flags else " " if " " in flags else ""
        after = ")" if before == "(" else ""
        text = before + (digits.zfill(width - len(before + after)) if "0" in flags else digits) + after
    text = text.upper() if conversion.isupper() else text
    return text.ljust(width) if "-" in flags else text.rjust(width)


def _as_string(value: Term) -> str:
    """Write a value for `%s`. As in Jason, a number is written as a double, unless it is in a list."""
    return show_float(float(value)) if is_number(value) and not isinstance(value, Exact | Seconds) else _as_item(value)


def _as_item(value: Term) -> str:
    return f"[{', '.join(map(_as_item, value))}]" if isinstance(value, LISTS) else display(value)


def _digits(value: float, conversion: str, precision: int | None, grouping: str) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return show(value)
    if conversion in "dx":
        if value != int(value):
            refuse(value, f"a whole number, which %{conversion} needs")
        return format(int(value), "x") if conversion == "x" else format(Decimal(int(value)), grouping)
    exact, places = as_decimal(value), 6 if precision is None else precision
    with localcontext(rounding=ROUND_HALF_UP) as context:
        if conversion == "g":
            context.prec = max(places, 1)
            magnitude = (+exact).adjusted() if exact else 0
            is_plain = -4 <= magnitude < context.prec
            conversion, places = ("f", context.prec - 1 - magnitude) if is_plain else ("e", context.prec - 1)
        if conversion == "f":
            return format(exact, f"{grouping}.{places}f")
        mantissa, _, exponent = format(exact, f".{places}e").partition("e")
    return f"{mantissa}e{int(exponent) if exact else 0:+03}"
