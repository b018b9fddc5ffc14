"""Ctrl-C handling. A KeyboardInterrupt at an arbitrary line could corrupt the engine or asyncio, so it is delayed."""

from __future__ import annotations

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from traceback import walk_stack
from types import FrameType
from typing import Protocol, Self

MAX_WAIT = 0.1 if sys.platform == "win32" else 3600
"""The seconds that one blocking call may last. On Windows, Ctrl-C is not seen until a wait for a lock returns."""


class InterruptibleEvent(threading.Event):
    """An event whose `wait` can be interrupted by Ctrl-C on every platform."""

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the event is set, and return True, or until the time-out, and return False."""
        ends = math.inf if timeout is None else time.monotonic() + timeout
        while not super().wait(min(MAX_WAIT, ends - time.monotonic())):
            if time.monotonic() >= ends:
                return False
        return True


class Interruptible(Protocol):
    """What `DelayedCtrlC` needs of a `Runner`."""

    is_working: bool
    is_busy: bool
    wake: Callable[[], None]


class DelayedCtrlC:
    """A block that notes Ctrl-C in `is_pending`, and raises KeyboardInterrupt when it is left.

    A second Ctrl-C, or one during a plain action, is raised at once. A handler that the host has set is left alone.
    """

    def __init__(self, runner: Interruptible) -> None:
        self.is_pending = False
        self._runner = runner
        self._process = os.getpid()
        self._rounds: list[None] = []
        self._previous: Callable[[int, FrameType | None], object] | None = None
        """The handler that this block has replaced, if any."""

    def __enter__(self) -> Self:
        # `getsignal` is asked only when needed, since it takes the `repr` of the host's handler.
        if threading.current_thread() is threading.main_thread():
            previous = signal.getsignal(signal.SIGINT)
            # An action may run another system, whose block is then inside this one.
            if previous is signal.default_int_handler or isinstance(previous, DelayedCtrlC):
                self._previous = previous
                signal.signal(signal.SIGINT, self)
        return self

    def __exit__(self, *_: object) -> None:
        if (previous := self._previous) is not None and signal.getsignal(signal.SIGINT) is self:
            signal.signal(signal.SIGINT, previous)
        if self.is_pending:
            raise KeyboardInterrupt

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if self.is_pending or os.getpid() != self._process or self._is_in_plain_action(frame):
            self.is_pending = False
            raise KeyboardInterrupt
        self.is_pending = True
        self._rounds.clear()
        # Waking takes a lock, which the interrupted thread may be holding.
        threading.Thread(target=self._runner.wake, daemon=True).start()

    def rounds(self, most: int) -> Iterator[None]:
        """Return an iterator of so many items, which ends early when Ctrl-C is pressed."""
        self._rounds = [None] * most
        return iter(() if self.is_pending else self._rounds)

    def _is_in_plain_action(self, frame: FrameType | None) -> bool:
        modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
        innermost = next((name for name in modules if name.startswith("bdi.host.")), "")
        return innermost == "bdi.host.actions.callables" and self._runner.is_working and not self._runner.is_busy
