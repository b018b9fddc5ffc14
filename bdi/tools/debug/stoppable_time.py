"""Keeps the time that a debugger's stop takes from counting against any deadline."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.01


class StoppableTime:
    """Takes the place of `time.monotonic`, by which the real clock, the `grace` and asyncio all measure time."""

    def __init__(self) -> None:
        self._real = time.monotonic
        self._state: tuple[float, float | None] = (0, None)
        """The seconds lost so far, and the reading during a stop. It is one value, since other threads read it."""

    def __call__(self) -> float:
        lost, reading = self._state
        return self._real() - lost if reading is None else reading

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Be the process's `time.monotonic` during the block."""
        time.monotonic = self
        try:
            yield
        finally:
            time.monotonic = self._real

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Stand still during the block, and then go on from the same reading."""
        reading = self()
        self._state = 0, reading
        try:
            yield
        finally:
            self._state = self._real() - reading, None

    def wait_if_stopped(self, moment: float) -> None:
        """If time is standing still, block until it has gone on as far as that reading."""
        if self._state[1] is not None:
            while self() < moment:
                time.sleep(_POLL_SECONDS)
