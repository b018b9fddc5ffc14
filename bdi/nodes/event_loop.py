"""The event loop in which a node speaks to the broker."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

_NEGLECT_SECONDS = 0.05
_POLL_SECONDS = 0.001
_NEVER_SET = threading.Event()
_BUSY_TURNS = 4
"""nats-py takes up to this many turns of the loop to pass a message between its socket and a callback."""


class SharedLoop:
    """An event loop that a thread of its own runs, except while the agents' thread has time for it.

    Handing a message from one thread to another costs as much as the broker does. So `System.run` waits in this loop,
    and the other thread takes over when it has been left alone, as during a long action.
    """

    def __init__(self, name: str) -> None:
        self.loop = asyncio.new_event_loop()
        self._lock = threading.Lock()
        """Held by the thread that is running the loop."""
        self._borrower: int | None = None
        self._borrowed_until = -math.inf
        self._is_returned = threading.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_in_background, name=name, daemon=True)
        self._thread.start()

    def call(self, callback: Callable[..., object], *args: Any) -> None:
        """Have a function called in the loop, unless that is closed. Any thread may call this."""
        if self._is_closed:
            return
        if self._lock.acquire(blocking=False):  # nobody is asleep in the loop, so it needs no waking
            self.loop.call_soon(callback, *args)
            self._lock.release()
        else:
            self.loop.call_soon_threadsafe(callback, *args)

    def result_of(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Run a coroutine in the loop, and block until it has ended."""
        future = asyncio.run_coroutine_threadsafe(work, self.loop)
        self.give_back()
        try:
            return future.result()
        finally:
            future.cancel()

    def borrow(self, seconds: float, has_news: threading.Event) -> None:
        """Run the loop on this thread for so long, or until `has_news` is set and `interrupt` is called."""
        if self._is_closed or is_in_a_loop():
            has_news.wait(seconds)
            return
        loop, self._borrowed_until = self.loop, math.inf
        if not self._lock.acquire(blocking=False):
            loop.call_soon_threadsafe(loop.stop)
            self._lock.acquire()
        try:
            self._borrower = threading.get_ident()
            if seconds <= 0:
                self._stop_after(_BUSY_TURNS)
                loop.run_forever()
            elif not has_news.is_set():
                alarm = loop.call_later(seconds, loop.stop) if seconds < math.inf else None
                loop.run_forever()
                if alarm is not None:
                    alarm.cancel()
        finally:
            self._borrower, self._borrowed_until = None, time.monotonic() + _NEGLECT_SECONDS
            self._lock.release()

    def poll(self) -> None:
        """Give the loop a few turns, unless it has just had some. Busy agents call this between their rounds."""
        if time.monotonic() > self._borrowed_until - _NEGLECT_SECONDS + _POLL_SECONDS:
            self.borrow(0, _NEVER_SET)

    def interrupt(self) -> None:
        """Make `borrow` return, if a thread is in it."""
        if self._borrower == threading.get_ident():
            self.loop.stop()
        elif self._borrower is not None:
            self.loop.call_soon_threadsafe(self.loop.stop)

    def give_back(self) -> None:
        """Have the loop's own thread take over at once."""
        if self._borrower is None and self._borrowed_until > -math.inf:
            self._borrowed_until = -math.inf
            self._is_returned.set()

    def close(self) -> None:
        """Stop the loop and its thread, and cancel the tasks that are left."""
        self._is_closed = True
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._is_returned.set()
        self._thread.join()

    def _stop_after(self, turns: int) -> None:
        if turns and self._borrower is not None:
            self.loop.call_soon(self._stop_after, turns - 1)
        else:
            self.loop.stop()

    def _run_in_background(self) -> None:
        while not self._is_closed:
            if time.monotonic() < self._borrowed_until:
                self._is_returned.wait(_NEGLECT_SECONDS)
                self._is_returned.clear()
            elif self._lock.acquire(timeout=_NEGLECT_SECONDS):
                try:
                    if time.monotonic() >= self._borrowed_until and not self._is_closed:
                        self.loop.run_forever()
                finally:
                    self._lock.release()
        with self._lock:
            for task in asyncio.all_tasks(self.loop):
                task.cancel()
            for _ in range(_BUSY_TURNS):
                self.loop.stop()
                self.loop.run_forever()
            self.loop.close()


def is_in_a_loop() -> bool:
    """Return True if this thread is running an event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
