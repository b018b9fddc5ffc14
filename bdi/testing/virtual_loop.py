"""An asyncio loop on a scenario's clock: `asyncio.sleep(60)` in an action takes a virtual minute."""

from __future__ import annotations

import asyncio
import math
import selectors
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from bdi.core.clocks import Clock
from bdi.host.action_workers import running_loop

SECONDS_FOR_A_THREAD = 30
SECONDS_FOR_A_SOCKET = 1


class VirtualLoop(asyncio.SelectorEventLoop):
    """It runs only inside `catch_up`. While a task waits for a thread or a socket, virtual time stands still."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sockets = selectors.DefaultSelector()
        self._alarms: list[asyncio.TimerHandle] = []
        self._threads: set[asyncio.Future[Any]] = set()
        self._tasks: set[asyncio.Future[Any]] = set()
        self._has_work = False
        self._helper = ThreadPoolExecutor(1, "bdi")
        super().__init__(self._sockets)
        self._own_sockets = len(self._sockets.get_map())

    def __del__(self) -> None:
        self.close()

    def time(self) -> float:
        return self._clock.now()

    def call_soon(self, *args: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        self._has_work = True
        return super().call_soon(*args, **options)

    def call_soon_threadsafe(self, *args: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        handle = super().call_soon_threadsafe(*args, **options)
        self._has_work = True
        return handle

    def call_at(self, when: float, *args: Any, **options: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        # asyncio runs what is due within its clock's resolution, which is lost in rounding at large times.
        self._alarms.append(super().call_at(math.nextafter(when, -math.inf), *args, **options))
        return self._alarms[-1]

    def run_in_executor(self, *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        job: asyncio.Future[Any] = super().run_in_executor(*args)
        self._threads.add(job)
        job.add_done_callback(self._threads.discard)
        return job

    def start(self, work: Awaitable[Any], on_end: Callable[[Callable[[], Any]], None], step: Future[Any]) -> None:
        """`on_end` is given a function that returns the result or raises. Cancelling the step cancels the task."""
        task = asyncio.ensure_future(work, loop=self)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: None if step.cancelled() else on_end(task.result))
        step.add_done_callback(lambda _: task.cancel())

    def next_time(self) -> float:
        times = [math.nextafter(alarm.when(), math.inf) for alarm in self._alarms if not alarm.cancelled()]
        return self.time() if self._has_work else min(times, default=math.inf)

    def catch_up(self) -> None:
        """Run the callbacks that are ready. A thread runs only one loop, so in an async test another thread does it."""
        self._has_work = False
        self._alarms = [alarm for alarm in self._alarms if alarm.when() >= self.time() and not alarm.cancelled()]
        self.stop()
        if running_loop() is None:
            self.run_forever()
        else:
            self._helper.submit(self.run_forever).result()

    def wait_for_outside(self) -> bool:
        """True if a thread or a socket that a task may be waiting for has answered."""
        if not self._tasks or not (self._threads or len(self._sockets.get_map()) > self._own_sockets):
            return False
        self._has_work = bool(self._sockets.select(SECONDS_FOR_A_THREAD if self._threads else SECONDS_FOR_A_SOCKET))
        return self._has_work

    def shut_down(self) -> None:
        for task in self._tasks:
            task.cancel()
        for _ in range(100):
            if self._has_work:
                self.catch_up()
