"""Runs the actions that take time, as asyncio tasks or on threads."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
import time
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from bdi.host.actions.outcomes import CANCELLED, Cancel, Outcome, Report
from bdi.host.running.ctrl_c import MAX_WAIT
from bdi.observers import Process

Read = Callable[[Any], Outcome]
_LEFT_IN_PARENT = Outcome(problem="ran, but its result goes to the process that this one was forked from")
"""A problem that starts in this way makes the outcome unknown, so the child does not try the action again."""
_ALL_WORKERS: weakref.WeakSet[Workers] = weakref.WeakSet()
_PARENTS_OBJECTS: list[object] = []
"""Loops and tasks that a forked child inherited. Collecting them would run the `finally` of the parent's actions."""


class Workers:
    """The tasks and threads of a system's actions.

    Tasks go to the host's event loop if that is what runs the agents, and otherwise to a loop of this object's own.
    `task`, `future` and `thread` each start `call`, turn its result into an outcome with `read`, and give that to
    `report`. They return a function that cancels the call.
    """

    def __init__(self, may_use_running_loop: Callable[[], bool], defer: Callable[[Callable[[], None]], None]) -> None:
        """`defer` has a function called before the agents' next round."""
        self._defer = defer
        self._may_use_running_loop = may_use_running_loop
        self._tasks: set[asyncio.Task[Any]] = set()
        self.own_tasks: set[asyncio.Task[Any]] = set()
        """The tasks in the workers' own loop. They make progress only during `pump`."""
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._shut_own_loop: weakref.finalize[Any, Workers] | None = None
        self._is_waiting = self._is_creating_task = False
        self._reports: dict[Report, None] = {}
        """One for each task or thread that has yet to end."""
        _ALL_WORKERS.add(self)

    @property
    def has_tasks_in_running_loop(self) -> bool:
        """Whether any action's task belongs to the event loop that this thread is running."""
        loop = running_loop()
        return any(task.get_loop() is loop for task in self._tasks)

    def task(self, call: Callable[[], Awaitable[Any]], read: Read, report: Report) -> Cancel:
        """Run an async action as a task."""
        loop, tasks = running_loop(), self._tasks
        if loop is None or not self._may_use_running_loop():
            loop, tasks = self._own_loop or self._make_loop(), self.own_tasks
        self._is_creating_task = True
        try:
            task = loop.create_task(self._awaited(call))
        finally:
            self._is_creating_task = False
        tasks.add(task)
        self._reports[report] = None

        def done(_: object) -> None:
            tasks.discard(task)
            self._finish(report, _outcome(task, read))

        task.add_done_callback(done)
        return partial(call_in, loop, task.cancel)

    def future(self, call: Callable[[], Any], read: Read, report: Report) -> Cancel:
        """Follow a `concurrent.futures.Future` that an action has returned."""
        try:
            future = call()
            if isinstance(future, Future):
                future.add_done_callback(lambda _: report(_outcome(future, read)))
                return future.cancel
            outcome = read(future)
        except Exception as error:
            outcome = Outcome.of(error)
        report(outcome)
        return lambda: None

    def thread(self, call: Callable[[], Any], read: Read, report: Report) -> Cancel:
        """Run a blocking action on a new daemon thread. With no pool, one that hangs delays no other, nor the exit."""

        origin = time.monotonic() - time.perf_counter()

        def work() -> None:
            try:
                outcome = read(call())
            except BaseException as error:
                outcome = Outcome.of(error)
            if (hook := Process.observers.thread_finished) is not None:
                hook(origin + time.perf_counter())
            self._finish(report, outcome)

        self._reports[report] = None
        try:
            threading.Thread(target=contextvars.copy_context().run, args=(work,), name="bdi", daemon=True).start()
        except RuntimeError as error:
            self._finish(report, Outcome.of(error))
        return lambda: None

    def pump(self, seconds: float, interruption: threading.Event) -> None:
        """Run the workers' own loop for one turn, and then for so many seconds, or until `interrupt` is called."""
        loop = self._own_loop
        assert loop is not None
        self._is_waiting = seconds > 0
        alarm = loop.call_later(0 if interruption.is_set() else min(seconds, MAX_WAIT), loop.stop)
        try:
            if running_loop() is None:
                loop.run_forever()
            else:  # a thread can run only one loop
                with ThreadPoolExecutor(1) as helper:
                    helper.submit(loop.run_forever).result()
        finally:
            self._is_waiting = False
            alarm.cancel()

    def interrupt(self) -> None:
        """Make a `pump` that is waiting return early. Any thread may call this."""
        if self._is_waiting and (loop := self._own_loop) is not None:
            self._is_waiting = False
            call_in(loop, loop.stop)

    def close_loop(self) -> None:
        """Cancel what is left in our own loop, and free its file descriptors. A later task gets a new loop."""
        if self._shut_own_loop is not None:
            self._shut_own_loop()
            self._own_loop, self._shut_own_loop, self.own_tasks = None, None, set()

    def forget_parent(self) -> None:
        """In a forked child, give up the parent's loop, and fail the actions that the parent is running."""
        if self._own_loop is not None and self._shut_own_loop is not None:
            # Both processes share the loop's selector, so closing it here would leave the parent unable to wake.
            self._shut_own_loop.detach()
            self._own_loop.close = lambda: None  # type: ignore[method-assign]
        _PARENTS_OBJECTS.append((self._own_loop, self.own_tasks, self._tasks))
        self._own_loop, self._shut_own_loop, self.own_tasks, self._tasks = None, None, set(), set()
        for report in self._reports:
            self._defer(partial(self._finish, report, _LEFT_IN_PARENT))

    async def _awaited(self, call: Callable[[], Awaitable[Any]]) -> Any:
        if self._is_creating_task:  # an eager task starts at once, in the middle of the agent's step
            await asyncio.sleep(0)
        result = call()
        return await result if inspect.isawaitable(result) else result

    def _finish(self, report: Report, outcome: Outcome) -> None:
        if report in self._reports:
            del self._reports[report]
            report(outcome)

    def _make_loop(self) -> asyncio.AbstractEventLoop:
        # A loop keeps the context that it was made in, and this one names the action that is being launched.
        self._own_loop = contextvars.Context().run(asyncio.new_event_loop)
        self._shut_own_loop = weakref.finalize(self, _shut, self._own_loop)
        return self._own_loop


def _after_fork() -> None:
    for workers in _ALL_WORKERS:
        workers.forget_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def running_loop() -> asyncio.AbstractEventLoop | None:
    """Return the event loop that this thread is running, or None."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def call_in(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Have a loop call a function soon, from any thread. Do nothing if the loop has been closed."""
    with suppress(RuntimeError):
        (loop.call_soon if running_loop() is loop else loop.call_soon_threadsafe)(callback)


def _outcome(ended: asyncio.Task[Any] | Future[Any], read: Read) -> Outcome:
    if ended.cancelled():
        return CANCELLED
    try:
        return read(ended.result())
    except BaseException as error:
        return Outcome.of(error)


def _shut(loop: asyncio.AbstractEventLoop) -> None:
    """Cancel a loop's tasks and close it. This runs when the agents are collected, or the program ends."""
    if loop.is_running() or loop.is_closed():
        return
    if (tasks := asyncio.all_tasks(loop)) and running_loop() is None:
        for task in tasks:
            task.cancel()
        with suppress(RuntimeError):  # a stop was left over from the last wait
            loop.run_until_complete(asyncio.wait(tasks, timeout=1))
    loop.close()
