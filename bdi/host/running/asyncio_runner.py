"""Runs the agents in the host's asyncio loop, a short slice at a time. While they are idle, nothing is scheduled."""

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
from bdi.core.evaluator import logger
from bdi.host.actions.workers import call_in
from bdi.host.running.runner import BEING_RUN, Runner
from bdi.host.running.sync_runner import IdleTime, step

SLICE_SECONDS = 0.001
"""Well under what the host may be kept waiting: the tasks that a slice starts, and its last turn, come on top."""
_POLL_SECONDS = 0.01


async def import_ahead(has_managed_goals: bool) -> None:
    """Import on a thread what the engine would import at first use, which would stall the loop noticeably."""
    for module in ["bdi.lifecycle.engine", "bdi.explain.why", *(["networkx"] if has_managed_goals else [])]:
        if module not in sys.modules:
            await asyncio.to_thread(import_module, module)


async def run_closing_agents(runner: Runner) -> None:
    """Run only the agents that are being closed, until they have stopped or can get no further without the others."""
    scheduler, idle_time = runner.scheduler, IdleTime(runner)
    while runner.thread is None:
        runner.has_news.clear()
        scheduler.only = runner.stopping
        try:
            step(runner)
            seconds = idle_time.seconds() if runner.stopper.can_go_on_alone() else None
        finally:
            scheduler.only = None
        if seconds is None or scheduler.is_behind:  # a timer can't fire before another agent has read its mail
            return
        await asyncio.sleep(min(seconds, _POLL_SECONDS))


class AsyncioRunner:
    """Runs a system in the current event loop, from when it is created until `end`."""

    def __init__(self, runner: Runner, on_stop: Callable[[], None]) -> None:
        """Start running the agents. `on_stop` is called if they stop the system themselves."""
        self._runner = runner
        self._on_stop = on_stop
        self._loop = asyncio.get_running_loop()
        self._idle_time = IdleTime(runner)
        self._slice_in_context = partial(contextvars.copy_context().run, self._run_slice)
        """Without a context of its own, an action would see the context variables of whoever woke the agents."""
        self._is_due = self._has_ended = self._is_collector_patient = False
        self._alarm: asyncio.TimerHandle | None = None
        self._slice_ends = math.inf
        self._awaited: dict[asyncio.Future[None], Callable[[], bool]] = {}
        self.users = 0
        with runner.working():
            if runner.thread is not None:
                raise RuntimeError(BEING_RUN)
            runner.start_newcomers()
            runner.thread, runner.is_hosted = threading.get_ident(), True
            self._other_wake, runner.wake = runner.wake, self._wake
        self._wake()

    async def until(self, condition: Callable[[], bool]) -> None:
        """Wait until the condition is true. It is checked after each slice."""
        future = self._loop.create_future()
        self._awaited[future] = condition
        self._wake()
        try:
            await future
        finally:
            del self._awaited[future]

    def end(self) -> None:
        """Stop running the agents, and let those that were paused go on when they are next run."""
        runner = self._runner
        self._has_ended = True
        self._set_alarm(math.inf)
        self._keep_collector_patient(False)
        with runner.working():
            runner.stopper.end_pause()
            runner.thread, runner.is_hosted, runner.wake = None, False, self._other_wake
        runner.free_loop_if_ended()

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
        """Run one slice, and schedule the next. Return True if the agents have more to do at once."""
        runner, scheduler = self._runner, self._runner.scheduler
        self._is_due = False
        runner.has_news.clear()
        self._slice_ends, scheduler.is_time_up = perf_counter() + SLICE_SECONDS, self._is_time_up
        try:
            runner.work(repeat(None))
        except Exception as error:
            self._give_up_on_newcomer(error)
        finally:
            scheduler.is_time_up = None
        if scheduler.is_stopped:
            self._on_stop()
        for future, condition in self._awaited.items():
            if not future.done() and condition():
                future.set_result(None)
        seconds = 0 if runner.has_work else self._idle_time.seconds()
        if runner.has_own_tasks:  # left over from `run` or `step`
            runner.workers.pump(0, runner.has_news)
            seconds = min(_POLL_SECONDS, seconds or 0)
        self._set_alarm(seconds or math.inf)
        if seconds == 0:
            self._wake()
        return runner.has_work

    def _give_up_on_newcomer(self, error: Exception) -> None:
        """Log the error and close an agent that joined the running system but can't start."""
        runner = self._runner
        if not runner.unstarted:
            raise error
        agent_host = runner.unstarted[0]
        logger.error("[%s] %s", agent_host.name, error)
        runner.stopper.begin([agent_host], 0, closes=True)

    def _set_alarm(self, seconds: float) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm = self._loop.call_later(seconds, self._wake) if seconds < math.inf else None
