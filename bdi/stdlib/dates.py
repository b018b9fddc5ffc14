"""Dates.

They come from the agent's clock: in local time if that is the real one, and otherwise in UTC, from 1 January 1970.
"""

from __future__ import annotations

from datetime import datetime

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.core.clocks import zone_of
from bdi.stdlib.registry import action, function
from bdi.terms.term import Term, TermError
from bdi.terms.unification import unify_all


@action(".date")
def date(core: AgentCore, year: Term, month: Term, day: Term) -> bool:
    """`.date(Year, Month, Day)`: today. January is 1."""
    now = _now(core)
    return unify_all((year, month, day), (now.year, now.month, now.day), core.trail)


@action(".time")
def time(core: AgentCore, hour: Term, minute: Term, second: Term, millisecond: Term = None) -> bool:
    """`.time(Hour, Minute, Second)`, `.time(Hour, Minute, Second, Millisecond)`: the time of day."""
    now = _now(core)
    wanted = (hour, minute, second) if millisecond is None else (hour, minute, second, millisecond)
    return unify_all(wanted, (now.hour, now.minute, now.second, now.microsecond // 1000)[: len(wanted)], core.trail)


@action(".nano_time", Form.VALUE)
def nano_time(core: AgentCore) -> int:
    """`.nano_time(N)`: the clock in nanoseconds."""
    return round(core.read_clock() * 1e9)


@function("system.time")
def milliseconds(core: AgentCore) -> int:
    """`system.time`: the clock in whole milliseconds."""
    return round(core.read_clock() * 1000)


def _now(core: AgentCore) -> datetime:
    seconds = core.read_clock()
    try:
        return datetime.fromtimestamp(seconds, zone_of(core.scheduler.clock))
    except (ValueError, OverflowError, OSError):
        raise TermError(f"the clock, at {seconds:g} seconds, is outside the calendar") from None
