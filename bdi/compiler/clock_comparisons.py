"""Works out when a comparison with the clock, such as `clock.now - Since > 60`, will change its answer."""

from __future__ import annotations

from collections.abc import Callable

from bdi.model.syntax import Expression, Operation, Variable, is_atom, is_operation, walk
from bdi.model.unchecked import unchecked

NOW = "Clock.now"
"""The variable that stands for `clock.now`."""
_SECONDS_AHEAD = 1e10  # over 300 years
_HALVINGS = 100


def as_function_of_time(comparison: Operation) -> tuple[Operation, dict[str, Expression]] | None:
    """Return the comparison with `NOW` for the clock and a variable for each other operand, and those operands.

    Return None unless it reads the clock once, in a way that only rises or only falls.
    """
    if sum(is_atom(node, "clock.now") for node in walk(comparison)) != 1:
        return None
    operands: dict[str, Expression] = {}

    def rewrite(node: Expression) -> Expression | None:
        if is_atom(node, "clock.now"):
            return unchecked(Variable, name=NOW)
        if not reads_clock(node):
            operands[name := f"Operand.{len(operands)}"] = node
            return unchecked(Variable, name=name)
        is_dividend = is_operation(node, "/", "div") and reads_clock(node.operands[0])
        if not isinstance(node, Operation) or not (
            node is comparison or node.operator in ("+", "-", "*") or is_dividend
        ):
            return None
        parts = tuple(map(rewrite, node.operands))
        return None if None in parts else node.model_copy(update={"operands": parts})

    rewritten = rewrite(comparison)
    return (rewritten, operands) if isinstance(rewritten, Operation) else None


def time_of_change(holds_at: Callable[[float], bool], now: float) -> float | None:
    """Return the first time at which the answer differs from now's, or None.

    It is found by bisection, so it agrees with the comparison's own rounding, whatever the operands' types.
    """
    answer, before, after = holds_at(now), now, now + _SECONDS_AHEAD
    if holds_at(after) == answer:
        return None
    for _ in range(_HALVINGS):
        middle = (before + after) / 2
        if not before < middle < after:
            break
        before, after = (middle, after) if holds_at(middle) == answer else (before, middle)
    return after


def reads_clock(node: Expression) -> bool:
    """Return True if the expression has `clock.now` in it."""
    return any(is_atom(each, "clock.now") for each in walk(node))
