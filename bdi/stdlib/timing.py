"""Time and waiting."""

from __future__ import annotations

import math

from bdi.execution.mind import Mind
from bdi.execution.waits import ConditionWait, EventWait, Sleep
from bdi.stdlib.registry import action, function
from bdi.terms import operators
from bdi.terms.term import Struct, Symbolic, Term, TermError, number


@function("clock.now")
def now(mind: Mind) -> float:
    """The clock, in seconds: Unix time, virtual time, or a world's ticks."""
    return mind.read_clock()


@action(".sleep", ends_turn=True, step_only=True)
def sleep(mind: Mind, seconds: Term) -> None:
    """`.sleep(Seconds)`: wait. The time does not pass while the plan is paused."""
    mind.wait_for(Sleep(_duration(seconds)))


@action(".wait", ends_turn=True, step_only=True)
def wait(mind: Mind, awaited: Term, timeout: Term = math.inf, elapsed: Term = None) -> None:
    """`.wait(Milliseconds)`, `.wait(Condition)` or `.wait({+event})`.

    A second argument is a time-out in milliseconds, at which the step fails. With a third, it never fails, and
    that argument is bound to the milliseconds waited.
    """
    if not isinstance(awaited, Symbolic):
        mind.wait_for(Sleep(_duration(awaited) / 1000))
        return
    trigger = as_trigger(awaited)
    kind = ConditionWait if trigger is None else EventWait
    mind.wait_for(kind(awaited if trigger is None else trigger, mind.now(), _duration(timeout) / 1000, elapsed))


def as_trigger(term: Term) -> Struct | None:
    """`{+b}` reads as a body of one step, and `{+!g}` as a trigger. Both stand for an event."""
    if isinstance(term, Struct) and term.name == operators.SEQUENCE and len(term.args) == 1:
        term = term.args[0]
    is_trigger = isinstance(term, Struct) and len(term.args) == 1 and term.name in {"+", "-", *operators.GOAL_TRIGGERS}
    return term if is_trigger else None


def _duration(term: Term) -> float:
    value = number(term)
    if math.isnan(value):
        raise TermError("NaN is not a length of time")
    return max(0, value)
