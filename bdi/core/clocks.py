"""The clocks that an agent can be given. The engine reads time from nowhere else."""

from __future__ import annotations

import threading
import time
from datetime import UTC, tzinfo
from typing import Protocol


class Clock(Protocol):
    """A source of time, and a way to wait for it."""

    def now(self) -> float:
        """Return the time in seconds. It never goes back."""

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        """Return when that time has come, or sooner if the event is set."""


class RealClock:
    """Unix time, counted on from when the clock was made, so that setting the system's clock changes nothing."""

    zone: tzinfo | None = None
    """The time zone of its dates, if that is not the machine's."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        """Return the Unix time, in seconds."""
        return self._offset + time.monotonic()

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        """Sleep until that time, or until the event is set."""
        interruption.wait(min(max(0.0, moment - self.now()), threading.TIMEOUT_MAX))


class HeldClock(RealClock):
    """Stands for the real clock in a recording, a replay or an explanation. It moves only when it is set."""

    def __init__(self, time: float = 0, zone: tzinfo | None = None) -> None:
        self._now, self.zone = time, zone

    def now(self) -> float:
        return self._now

    def set(self, time: float) -> None:
        """Move the clock to this time."""
        self._now = time


class VirtualClock:
    """A clock that stands still while there is work to do, and then jumps to the next thing that is due."""

    def __init__(self, start: float = 0) -> None:
        self._now = start

    def now(self) -> float:
        """Return the simulated time, in seconds."""
        return self._now

    def advance(self, seconds: float) -> None:
        """Move the time forward by so many seconds."""
        if seconds < 0:
            raise ValueError("a clock can't go back")
        self._now += seconds

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        """Jump to that time, unless the event is set."""
        if not interruption.is_set():
            self._now = max(self._now, moment)


def zone_of(clock: Clock) -> tzinfo:
    """Return the time zone in which a clock's dates are read: the machine's for the real clock, and otherwise UTC."""
    if not isinstance(clock, RealClock):
        return UTC
    from dateutil.tz import tzlocal

    return clock.zone or tzlocal()
