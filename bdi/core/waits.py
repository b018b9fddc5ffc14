"""Waiting for a time, a condition or an event."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from bdi.beliefs.watching import Watch
from bdi.core.agent_core import AgentCore
from bdi.core.event_listeners import event_key
from bdi.core.failure import Failure
from bdi.core.intention import Intention, Wait
from bdi.core.scheduler import Timer
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import Term, struct
from bdi.terms.unification import unify

Waiter = TypeVar("Waiter", bound=Wait)


class TimeLimit:
    """The time that a wait may still take. It runs only between `start` and `stop`, so a pause costs none of it."""

    __slots__ = ("seconds", "seconds_left", "timer")

    def __init__(self, seconds: float) -> None:
        self.seconds = self.seconds_left = seconds
        self.timer: Timer | None = None

    def start(self, core: AgentCore, time_is_up: Callable[[Waiter], None], wait: Waiter) -> None:
        """Set a timer that calls `time_is_up(wait)`, unless the time is infinite."""
        if self.seconds_left < math.inf:
            self.timer = core.scheduler.at(core.now() + self.seconds_left, time_is_up, wait)

    def stop(self, core: AgentCore) -> None:
        """Cancel the timer, and keep the time that is left."""
        if self.timer is not None:
            self.seconds_left = max(0, self.timer.time - core.now())
            self.timer.cancel()
            self.timer = None

    def reason(self, intention: Intention) -> Term:
        """Return what `.suspended` says of an intention that waits for this long."""
        return literal("wait", (intention.id,), (struct("time", (self.seconds * 1000,)),))


class Sleep(Wait):
    """Waits for so many seconds."""

    __slots__ = ("limit",)

    core: AgentCore

    def __init__(self, seconds: float) -> None:
        self.limit = TimeLimit(seconds)

    def start(self) -> None:
        self.limit.start(self.core, Sleep.time_is_up, self)

    def cancel(self) -> None:
        self.limit.stop(self.core)

    def time_is_up(self) -> None:
        """End the sleep."""
        self.core.wake(self.intention)

    def reason(self) -> Term:
        return self.limit.reason(self.intention)

    def describe(self) -> str:
        return "its sleep to end"


class TimedWait(Wait):
    """Waits for a condition or an event, up to a time. `elapsed` is the variable, if any, for how long it took."""

    __slots__ = ("_elapsed", "_since", "awaited", "limit")

    core: AgentCore

    def __init__(self, awaited: Term, since: float, seconds: float = math.inf, elapsed: Term | None = None) -> None:
        self.limit = TimeLimit(seconds)
        self.awaited = awaited
        self._since = since
        self._elapsed = elapsed

    def succeed(self) -> None:
        """End the wait, and bind the variable for how long it took."""
        self.cancel()
        if self._elapsed is not None:
            self.core.unify(self._elapsed, max(0, round((self.core.scheduler.time() - self._since) * 1000)))
        self.core.wake(self.intention)

    @property
    def is_in_time(self) -> bool:
        """Whether it is still waiting. Its time can run out during a slow action, before its timer fires."""
        timer = self.limit.timer
        return self.intention.wait is self and (timer is None or self.core.scheduler.time() <= timer.time)

    def fail(self, failure: Failure) -> None:
        """End the wait, and fail its step."""
        self.cancel()
        self.core.wake_to_fail(self.intention, failure)

    def time_is_up(self) -> None:
        """Fail the step, unless the plan asked how long the wait took."""
        if self._elapsed is None:
            self.fail(Failure("wait_timeout", f"the wait for {show(self.awaited)} timed out"))
        else:
            self.succeed()

    def end_overdue(self) -> None:
        """End a wait whose time has run out while it was paused."""
        self.time_is_up()

    def reason(self) -> Term:
        return literal("wait", (self.intention.id,), (self.awaited,))

    def describe(self) -> str:
        return show(self.awaited)


class ConditionWait(TimedWait):
    """Waits until the condition `awaited` holds."""

    __slots__ = ("_watch",)

    def start(self) -> None:
        self.limit.start(self.core, TimedWait.time_is_up, self)
        self._watch, self.core.has_extras = Watch(self, self.core.mark_stale), True
        self._test()

    def cancel(self) -> None:
        self.limit.stop(self.core)
        self._watch.cancel()
        self.core.stale_waits.pop(self, None)

    def recheck(self) -> None:
        """Evaluate the condition again, and end the wait if it holds."""
        if self.is_in_time:
            self._test()

    def end_overdue(self) -> None:
        self._test()  # it may have come true early in the pause
        if self.intention.wait is self:
            self.time_is_up()

    def _test(self) -> None:
        try:
            holds = self.core.evaluate_watched(self._watch, lambda core: any(True for _ in core.solve(self.awaited)))
        except Exception as error:
            self.fail(Failure.of(error, self.intention.frame))
        else:
            if holds:
                self.succeed()


class EventWait(TimedWait):
    """Waits for an event. `awaited` is its trigger: a struct named after its operator, around a literal."""

    __slots__ = ()

    @property
    def key(self) -> str:
        """The key of the event, as in `+!go/1`."""
        return event_key(self.awaited)

    @property
    def pattern(self) -> Term:
        """The literal that the event must match."""
        return self.awaited.args[0]

    def start(self) -> None:
        self.order = next(self.core.scheduler.serial)  # after a pause, it is the last to listen
        self.core.listen(self.key, self)
        self.limit.start(self.core, TimedWait.time_is_up, self)

    def cancel(self) -> None:
        self.limit.stop(self.core)
        self.core.stop_listening(self.key, self)

    def offer(self, operator: str, event: Term) -> None:
        """End the wait if the event matches."""
        # These bindings must outlast whatever search the event comes in the middle of.
        if self.is_in_time and unify(self.pattern, event, []):
            self.succeed()
