"""Running the agents on the caller's thread, and deciding how long they can rest."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from bdi.collector import patient_collector
from bdi.core.clocks import VirtualClock
from bdi.core.executor import logger
from bdi.host.ctrl_c import DelayedCtrlC
from bdi.host.runner import Runner

_ONE_ROUND = range(1)
_ROUNDS_AT_A_TIME = 50
_SECONDS_OF_STANDSTILL = 5
_JUMPS_BEFORE_ADVICE = 200_000


class Rest:
    """Real seconds for which agents that have no work can be left. Simulated time jumps instead."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.jumps = runner.simulation is not None or isinstance(runner.clock, VirtualClock)
        self._jumps_with_no_limit = 0
        self._stall = (math.nan, math.nan)
        """A simulated time, and the real time at which the clock goes there even with actions in flight."""

    def seconds(self, limit: float = math.inf) -> float | None:
        """None if nothing more can happen of itself before the limit."""
        runner, simulation = self._runner, self._runner.simulation
        with runner.working():
            due = runner.next_time()
            now, target = runner.clock.now(), min(due, limit)
            if runner.has_work:
                return 0
            if (due > limit and now >= limit) or (simulation is not None and simulation.world.is_over()):
                return None
            if due == math.inf and not runner.calls_in_flight and not runner.stopping:
                return None
            seconds = max(0, target - now)
            if self.jumps and target < math.inf and (seconds := self._stalled_for(target, now)) <= 0:
                runner.clock.wait_until(target, runner.has_news)
                if limit == math.inf and simulation is None and not runner.is_hosted:
                    self._count_jump(target)
        return max(0, min(seconds, runner.grace_ends - time.monotonic()) if runner.stopping else seconds)

    def _count_jump(self, now: float) -> None:
        self._jumps_with_no_limit += 1
        if self._jumps_with_no_limit == _JUMPS_BEFORE_ADVICE:
            logger.warning(
                "the virtual clock is at %g, and more is due. If the program never comes to rest, as with `every`, "
                "give it a time to stop at: --until T, or run(seconds)",
                now,
            )

    def _stalled_for(self, target: float, now: float) -> float:
        """A real action takes no simulated time, unless it really takes as long as was left until the target."""
        if not self._runner.calls_in_flight:
            return 0
        if self._stall[0] != target:
            self._stall = target, time.monotonic() + target - now
        return self._stall[1] - time.monotonic()


class _Standstill:
    """Says why a run to a simulated time is not getting there. It may be a long computation, so it goes on."""

    def __init__(self) -> None:
        self._time, self._tells_at = math.nan, math.inf

    def note(self, now: float) -> None:
        if now != self._time:
            self._time, self._tells_at = now, time.monotonic() + _SECONDS_OF_STANDSTILL
        elif time.monotonic() > self._tells_at:
            self._tells_at = math.inf
            logger.warning(
                "the simulated clock is still at %g: it moves only once every agent waits, "
                "so a loop needs a .wait, an action that takes time, or an `every` above 0",
                now,
            )


def step(runner: Runner, rounds: Iterable[object] = _ONE_ROUND) -> bool:
    if runner.thread is not None:
        runner.require_undriven()
    runner.work(rounds)
    if runner.has_own_tasks:
        with _driven(runner):
            # An action that needs no waiting takes one turn of the loop to run, and one to report.
            for _ in range(2):
                runner.workers.pump(0, runner.has_news)
    return runner.has_work and not runner.scheduler.is_stopped


def run(runner: Runner, seconds: float, is_over: Callable[[], bool], *, keep_waiting: bool = False) -> None:
    clock, rest = runner.clock, Rest(runner)
    limit = clock.now() + seconds
    standstill = _Standstill() if rest.jumps and limit < math.inf else None

    def work() -> float | None:
        """Until it has to wait, for as many real seconds as it gives. None if the run is over."""
        while True:
            runner.has_news.clear()
            runner.work(ctrl_c.rounds(_ROUNDS_AT_A_TIME))
            if ctrl_c.is_pending or is_over():
                return None
            if standstill is not None:
                standstill.note(clock.now())
            if runner.has_work:
                if clock.now() > limit:
                    return None
                idle: float | None = 0
            else:
                idle = rest.seconds(limit)
            if idle is None:
                is_world_over = runner.simulation and runner.simulation.world.is_over()
                if not keep_waiting or clock.now() >= limit or is_world_over:
                    return None
                idle = limit - clock.now()
                if rest.jumps and idle < math.inf:
                    clock.wait_until(limit, runner.has_news)
                    continue
            if idle:
                return idle
            if runner.has_own_tasks:
                runner.workers.pump(0, runner.has_news)

    with DelayedCtrlC(runner) as ctrl_c, _driven(runner):
        if runner.has_tasks_in_running_loop:
            raise RuntimeError("this would block the event loop, where the agent has actions; use `async with`")
        while True:
            with patient_collector:
                idle = work()
            if idle is None:
                return
            if runner.has_own_tasks:
                runner.workers.pump(idle, runner.has_news)
            elif rest.jumps or idle == math.inf:
                runner.has_news.wait(idle)
            else:
                clock.wait_until(clock.now() + idle, runner.has_news)


@contextmanager
def _driven(runner: Runner) -> Iterator[None]:
    with runner.lock:
        runner.require_undriven()
        runner.thread = threading.get_ident()
    try:
        yield
    finally:
        runner.thread = None
        runner.free_loop_if_ended()
