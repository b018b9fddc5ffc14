"""Time and waiting."""

from __future__ import annotations

import math
import re

from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.outsider_terms import sourced_parts
from bdi.core.plan_library import as_trigger, require_trigger
from bdi.core.waits import ConditionWait, EventWait, Sleep
from bdi.stdlib.arguments import duration
from bdi.stdlib.registry import action, function
from bdi.terms.durations import as_milliseconds
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import Symbolic, Term, TermError, Text, number, struct
from bdi.terms.unification import detached

_LATER = re.compile(
    r"now\s*\+\s*(?P<amount>\d+(\.\d+)?)\s*(ms|milliseconds?|(?P<unit>[smhd]|(second|minute|hour|day)s?))?\s*"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@function("clock.now")
def now(core: AgentCore) -> float:
    """The clock, in seconds: Unix time, virtual time, or a world's ticks."""
    return core.read_clock()


@action(".sleep", ends_turn=True, step_only=True)
def sleep(core: AgentCore, seconds: Term) -> None:
    """`.sleep(Seconds)`: wait. The time does not pass while the plan is paused."""
    core.wait_for(Sleep(duration(seconds)))


@action(".wait", ends_turn=True, step_only=True)
def wait(core: AgentCore, awaited: Term, timeout: Term = math.inf, elapsed: Term = None) -> None:
    """`.wait(Milliseconds)`, `.wait(Condition)` or `.wait({+event})`, where the event may be a goal, `{+!g}`.

    A second argument is a time-out in milliseconds, at which the step fails. With a third, it never fails, and
    that argument is bound to the milliseconds waited. A time may have a unit instead, as in `.wait(closed, 5 minutes)`.
    """
    awaited, timeout = as_milliseconds(awaited), as_milliseconds(timeout)
    if not isinstance(awaited, Symbolic):
        core.wait_for(Sleep(duration(awaited) / 1000))
        return
    trigger = require_trigger(core, awaited) if type(awaited) is Text else as_trigger(awaited)
    if trigger is not None:
        if trigger.name[0] == "^":
            raise TermError(".wait can't wait for a goal's state; write a plan for it")
        trigger = struct(trigger.name, (core.evaluated(trigger.args[0]),))
    kind = ConditionWait if trigger is None else EventWait
    # As in Jason, a negative time-out is none.
    seconds = math.inf if number(timeout) < 0 else duration(timeout) / 1000
    core.wait_for(kind(awaited if trigger is None else trigger, core.now(), seconds, elapsed))


@action(".at")
def at(core: AgentCore, when: Term, trigger: Term) -> None:
    """`.at(3 hours, {+!goal})` or `.at("now +3 h", {+!goal})`: raise the event later.

    In the text, the unit is `ms` (or none), `s`, `m`, `h` or `d`.
    """
    if match := _LATER.fullmatch(when) if isinstance(when, Text) else None:
        seconds = float(match["amount"]) * _SECONDS.get((match["unit"] or " ")[0], 0.001)
    elif as_milliseconds(when) is not when:
        seconds = duration(when)
    else:
        raise TermError(f'{show(when)} is not a time, such as 3 seconds or "now +3 seconds"')
    event = require_trigger(core, trigger)
    name, args, annots = sourced_parts(detached((core.evaluated(event.args[0]),))[0])
    TimedEvent(core, event.name, literal(name, args, annots), seconds)


class TimedEvent:
    """An event that `.at` has planned. Creating one sets its timer."""

    def __init__(self, core: AgentCore, operator: str, subject: Term, seconds: float) -> None:
        self.core = core
        self.operator = operator
        self.subject = subject
        self.timer = core.scheduler.at(core.now() + seconds, TimedEvent.fire, self)
        core.timed_events[self.timer] = None

    def fire(self) -> None:
        """Raise the event. Report an error, since there is no step for it to fail."""
        del self.core.timed_events[self.timer]
        try:
            self.core.raise_event(self.operator, self.subject)
        except Exception as error:
            self.core.report(Failure.of(error))
