"""An asyncio loop on a scenario's clock: `asyncio.sleep(60)` in an action takes a virtual minute."""

from __future__ import annotations

import asyncio
import math
import selectors
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from bdi.core.clocks import Clock
from bdi.host.actions.workers import running_loop

SECONDS_FOR_A_THREAD = 30
SECONDS_FOR_A_SOCKET = 1


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop that runs only inside `catch_up`. Time stands still while a task waits for a thread or a socket."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sockets = selectors.DefaultSelector()
        self._timers: list[asyncio.TimerHandle] = []
        self._threads: set[asyncio.Future[Any]] = set()
        self._tasks: set[asyncio.Future[Any]] = set()
        self._has_work = False
        self._second_thread = ThreadPoolExecutor(1, "bdi")
        super().__init__(self._sockets)
        self._own_sockets = len(self._sockets.get_map())

    def __del__(self) -> None:
        self.close()

    def time(self) -> float:
        """Return the scenario's virtual time."""
        return self._clock.now()

    def call_soon(self, *args: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        """Schedule a callback, and note that the loop has work to do."""
        self._has_work = True
        return super().call_soon(*args, **options)

    def call_soon_threadsafe(self, *args: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        """Schedule a callback from another thread, and note that the loop has work to do."""
        handle = super().call_soon_threadsafe(*args, **options)
        self._has_work = True
        return handle

    def call_at(self, when: float, *args: Any, **options: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        """Schedule a callback for a virtual time, and keep its timer for `next_time`."""
        # asyncio runs what is due within its clock's resolution, which is lost in rounding at large times.
        self._timers.append(super().call_at(math.nextafter(when, -math.inf), *args, **options))
        return self._timers[-1]

    def run_in_executor(self, *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """Run a function on a thread, and keep its future for `wait_for_outside`."""
        job: asyncio.Future[Any] = super().run_in_executor(*args)
        self._threads.add(job)
        job.add_done_callback(self._threads.discard)
        return job

    def start(self, work: Awaitable[Any], on_end: Callable[[Callable[[], Any]], None], step: Future[Any]) -> None:
        """Run `work` as a task, which is cancelled if `step` is.

        When it ends, `on_end` is given a function that returns its result or raises its exception.
        """
        task = asyncio.ensure_future(work, loop=self)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: None if step.cancelled() else on_end(task.result))
        step.add_done_callback(lambda _: task.cancel())

    def next_time(self) -> float:
        """Return the virtual time at which the loop next has a callback to run, or infinity."""
        times = [math.nextafter(timer.when(), math.inf) for timer in self._timers if not timer.cancelled()]
        return self.time() if self._has_work else min(times, default=math.inf)

    def catch_up(self) -> None:
        """Run the callbacks that are ready. A thread runs only one loop, so in an async test another thread does it."""
        self._has_work = False
        self._timers = [timer for timer in self._timers if timer.when() >= self.time() and not timer.cancelled()]
        self.stop()
        if running_loop() is None:
            self.run_forever()
        else:
            self._second_thread.submit(self.run_forever).result()

    def wait_for_outside(self) -> None:
        """Wait in real time for a thread or a socket that a task may need."""
        if self._tasks and (self._threads or len(self._sockets.get_map()) > self._own_sockets):
            self._has_work = bool(self._sockets.select(SECONDS_FOR_A_THREAD if self._threads else SECONDS_FOR_A_SOCKET))

    def shut_down(self) -> None:
        """Cancel all tasks, and run the loop briefly so that they can clean up."""
        for task in self._tasks:
            task.cancel()
        for _ in range(100):
            if self._has_work:
                self.catch_up()
