"""Waiting for a time, a condition or an event."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bdi.beliefs.watching import Watch
from bdi.core.event_listeners import event_key
from bdi.core.failure import Failure
from bdi.core.intention import Wait
from bdi.core.scheduler import Timer
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import Term, struct
from bdi.terms.unification import unify

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore


class Sleep(Wait):
    """Time does not pass for it while its plan is paused."""

    __slots__ = ("_timer", "seconds", "seconds_left")

    def __init__(self, seconds: float) -> None:
        self.seconds = self.seconds_left = seconds
        self._timer: Timer | None = None

    def start(self) -> None:
        if self.seconds_left < math.inf:
            self._timer = self.core.scheduler.at(self.core.now() + self.seconds_left, type(self).time_is_up, self)

    def cancel(self) -> None:
        if self._timer is not None:
            self.seconds_left = max(0, self._timer.time - self.core.now())
            self._timer.cancel()
            self._timer = None

    @property
    def ends_at(self) -> float:
        return math.inf if self._timer is None else self._timer.time

    def time_is_up(self) -> None:
        self.core.wake(self.intention)

    def reason(self) -> Term:
        return literal("wait", (self.intention.id,), (struct("time", (self.seconds * 1000,)),))

    def describe(self) -> str:
        return "its sleep to end"


class TimedWait(Sleep):
    """A wait for something, up to a time. Running out of it fails the plan, unless the plan asked how long it took."""

    __slots__ = ("_elapsed", "_since", "awaited")

    core: AgentCore

    def __init__(self, awaited: Term, since: float, seconds: float = math.inf, elapsed: Term | None = None) -> None:
        super().__init__(seconds)
        self.awaited = awaited
        self._since = since
        self._elapsed = elapsed

    def succeed(self) -> None:
        self.cancel()
        if self._elapsed is not None:
            self.core.unify(self._elapsed, max(0, round((self.core.scheduler.time() - self._since) * 1000)))
        self.core.wake(self.intention)

    @property
    def is_in_time(self) -> bool:
        """False if it is over, or if its time ran out during a slow action and its timer has yet to fire."""
        return self.intention.wait is self and (self._timer is None or self.core.scheduler.time() <= self._timer.time)

    def fail(self, failure: Failure) -> None:
        self.cancel()
        self.core.wake_to_fail(self.intention, failure)

    def time_is_up(self) -> None:
        if self._elapsed is None:
            self.fail(Failure("wait_timeout", f"the wait for {show(self.awaited)} timed out"))
        else:
            self.succeed()

    def reason(self) -> Term:
        return literal("wait", (self.intention.id,), (self.awaited,))

    def describe(self) -> str:
        return show(self.awaited)


class ConditionWait(TimedWait):
    __slots__ = ("_watch",)

    def start(self) -> None:
        super().start()
        self._watch = Watch(self, self.core.mark_stale)
        self._test()

    def cancel(self) -> None:
        super().cancel()
        self._watch.cancel()
        self.core.stale_waits.pop(self, None)

    def recheck(self) -> None:
        if self.is_in_time:
            self._test()

    def _test(self) -> None:
        try:
            holds = self.core.evaluate_watched(self._watch, lambda core: any(True for _ in core.solve(self.awaited)))
        except Exception as error:
            self.fail(Failure.of(error, self.intention.frame))
        else:
            if holds:
                self.succeed()


class EventWait(TimedWait):
    """`awaited` is a trigger: a struct named after its operator, around a literal."""

    __slots__ = ()

    @property
    def key(self) -> str:
        return event_key(self.awaited)

    @property
    def pattern(self) -> Term:
        return self.awaited.args[0]

    def start(self) -> None:
        self.order = next(self.core.scheduler.serial)  # after a pause, it is the last to listen
        self.core.listen(self.key, self)
        super().start()

    def cancel(self) -> None:
        super().cancel()
        self.core.stop_listening(self.key, self)

    def offer(self, operator: str, event: Term) -> None:
        # These bindings must outlast whatever search the event comes in the middle of.
        if self.is_in_time and unify(self.pattern, event, []):
            self.succeed()
