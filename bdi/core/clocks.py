"""The engine reads time from a clock that it is given, and from nowhere else."""

from __future__ import annotations

import threading
import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds. It never goes back."""

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        """Return when that time has come, or sooner if the event is set."""


class RealClock:
    """Unix time, counted on from when the clock was made, so that setting the system's clock changes nothing."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        return self._offset + time.monotonic()

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        interruption.wait(min(max(0.0, moment - self.now()), threading.TIMEOUT_MAX))


class VirtualClock:
    """Stands still while there is work to do, and then jumps to the next thing due."""

    def __init__(self, start: float = 0) -> None:
        self._now = start

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("a clock can't go back")
        self._now += seconds

    def wait_until(self, moment: float, interruption: threading.Event) -> None:
        if not interruption.is_set():
            self._now = max(self._now, moment)
