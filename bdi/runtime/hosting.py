"""Running the agents in the host's asyncio loop, a short slice at a time. With nothing to do, nothing is scheduled."""

from __future__ import annotations

import asyncio
import contextvars
import math
import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import repeat
from time import perf_counter

from bdi.collector import patient_collector
from bdi.execution.executor import logger
from bdi.runtime.driving import Rest
from bdi.runtime.kernel import BEING_RUN, Kernel
from bdi.runtime.workers import call_in

SLICE_SECONDS = 0.001
"""Well under what the host may be kept waiting: the tasks that a slice starts, and its last turn, come on top."""
_POLL_SECONDS = 0.01


async def import_ahead(has_managed_goals: bool) -> None:
    """What the engine imports on first use would stall the loop for tenths of a second."""
    for module in ["bdi.lifecycle.engine", "bdi.explain.why", *(["networkx"] if has_managed_goals else [])]:
        if module not in sys.modules:
            await asyncio.to_thread(import_module, module)


class Hosting:
    def __init__(self, kernel: Kernel, on_stop: Callable[[], None]) -> None:
        """`on_stop` is called if the agents stop the system themselves."""
        self._kernel = kernel
        self._on_stop = on_stop
        self._loop = asyncio.get_running_loop()
        self._rest = Rest(kernel)
        self._slice_in_context = partial(contextvars.copy_context().run, self._run_slice)
        """Or actions would see the context variables of whichever request happened to wake the agents."""
        self._is_due = self._has_ended = self._is_collector_patient = False
        self._alarm: asyncio.TimerHandle | None = None
        self._slice_ends = math.inf
        self._awaited: dict[asyncio.Future[None], Callable[[], bool]] = {}
        self.users = 0
        with kernel.working():
            if kernel.thread is not None:
                raise RuntimeError(BEING_RUN)
            kernel.start_newcomers()
            kernel.thread, kernel.is_hosted = threading.get_ident(), True
            self._other_wake, kernel.wake = kernel.wake, self._wake
        self._wake()

    async def until(self, condition: Callable[[], bool]) -> None:
        """It is looked at after each slice."""
        future = self._loop.create_future()
        self._awaited[future] = condition
        self._wake()
        try:
            await future
        finally:
            del self._awaited[future]

    def end(self) -> None:
        kernel = self._kernel
        self._has_ended = True
        self._set_alarm(math.inf)
        self._keep_collector_patient(False)
        with kernel.working():
            kernel.end_pause()
            kernel.thread, kernel.is_hosted, kernel.wake = None, False, self._other_wake
        kernel.free_loop_if_ended()

    def _wake(self) -> None:
        if not self._is_due:
            self._is_due = True
            call_in(self._loop, self._slice_in_context)

    def _is_time_up(self) -> bool:
        return perf_counter() > self._slice_ends

    def _run_slice(self) -> None:
        if self._has_ended:
            return
        self._keep_collector_patient(True)
        goes_on = False
        try:
            goes_on = self._work()
        finally:
            # Between the slices of one stretch of work too, or it would catch up on its passes in each gap.
            self._keep_collector_patient(goes_on and not self._has_ended)

    def _keep_collector_patient(self, is_wanted: bool) -> None:
        if is_wanted != self._is_collector_patient:
            self._is_collector_patient = is_wanted
            (patient_collector.__enter__ if is_wanted else patient_collector.__exit__)()

    def _work(self) -> bool:
        """True if the agents have more to do at once."""
        kernel, scheduler = self._kernel, self._kernel.scheduler
        self._is_due = False
        kernel.has_news.clear()
        self._slice_ends, scheduler.is_time_up = perf_counter() + SLICE_SECONDS, self._is_time_up
        try:
            kernel.work(repeat(None))
        except Exception as error:
            self._give_up_on_newcomer(error)
        finally:
            scheduler.is_time_up = None
        if scheduler.is_stopped:
            self._on_stop()
        for future, condition in self._awaited.items():
            if not future.done() and condition():
                future.set_result(None)
        seconds = 0 if kernel.has_work else self._rest.seconds()
        if kernel.has_own_tasks:  # left over from `run` or `step`
            kernel.workers.pump(0, kernel.has_news)
            seconds = min(_POLL_SECONDS, seconds or 0)
        self._set_alarm(seconds or math.inf)
        if seconds == 0:
            self._wake()
        return kernel.has_work

    def _give_up_on_newcomer(self, error: Exception) -> None:
        """An agent that joined the running system can't start. There is no caller to raise that to."""
        kernel = self._kernel
        if not kernel.unstarted:
            raise error
        resident = kernel.unstarted[0]
        logger.error("[%s] %s", resident.name, error)
        kernel.begin_stopping([resident], True, 0)

    def _set_alarm(self, seconds: float) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm = self._loop.call_later(seconds, self._wake) if seconds < math.inf else None
