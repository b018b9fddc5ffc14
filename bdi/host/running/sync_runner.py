"""Runs the agents on the caller's thread, and decides how long to wait when they are idle."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from bdi.collector import patient_collector
from bdi.core.clocks import RealClock, VirtualClock
from bdi.core.evaluator import logger
from bdi.host.running.ctrl_c import MAX_WAIT, DelayedCtrlC
from bdi.host.running.runner import Runner

_ONE_ROUND = range(1)
_ROUNDS_AT_A_TIME = 50
_SECONDS_AWAY_FROM_BROKER = 0.002
"""How long busy agents on a node run before its mail is sent and fetched."""
_SECONDS_OF_STANDSTILL = 5
_JUMPS_BEFORE_ADVICE = 200_000


class IdleTime:
    """Works out how long idle agents can be left. A simulated clock is moved on, in place of waiting."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.jumps = runner.simulation is not None or isinstance(runner.clock, VirtualClock)
        self._jumps_with_no_limit = 0
        self._stall = (math.nan, math.nan)
        """A simulated time, and the real time at which the clock goes there even with actions in flight."""

    def seconds(self, limit: float = math.inf) -> float | None:
        """Return the real seconds to wait, or None if nothing more can happen by itself before the time `limit`."""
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
        return max(0, min(seconds, runner.stopper.grace_ends - time.monotonic()) if runner.stopping else seconds)

    def _count_jump(self, now: float) -> None:
        self._jumps_with_no_limit += 1
        if self._jumps_with_no_limit == _JUMPS_BEFORE_ADVICE:
            logger.warning(
                "the virtual clock is at %g, and more is due. If the program never comes to rest, as with `every`, "
                "give it a time to stop at: --until T, or run(seconds)",
                now,
            )

    def _stalled_for(self, target: float, now: float) -> float:
        """Return the real seconds before the clock may jump to the target. It waits only for actions in flight."""
        if not self._runner.calls_in_flight:
            return 0
        if self._stall[0] != target:
            self._stall = target, time.monotonic() + target - now
        return self._stall[1] - time.monotonic()


class _Standstill:
    """Warns when a run to a simulated time is not getting there. It may be a long computation, so the run goes on."""

    def __init__(self) -> None:
        self._time, self._tells_at = math.nan, math.inf

    def note(self, now: float) -> None:
        """Take the clock's reading, and warn once if it has stayed the same for several real seconds."""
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
    """Run so many rounds without waiting. Return True if there is more to do at once."""
    if runner.thread is not None:
        runner.require_not_running()
    runner.work(rounds)
    if runner.has_own_tasks:
        with _running(runner):
            # An action that needs no waiting takes one turn of the loop to run, and one to report.
            for _ in range(2):
                runner.workers.pump(0, runner.has_news)
    return runner.has_work and not runner.scheduler.is_stopped


def run(runner: Runner, seconds: float, is_over: Callable[[], bool], *, keep_waiting: bool = False) -> None:
    """Run the agents for so long on their clock, or until nothing more can happen, or until `is_over` is true."""
    clock, idle_time = runner.clock, IdleTime(runner)
    limit = clock.now() + seconds
    node_loop = runner.node.loop if runner.node is not None and isinstance(clock, RealClock) else None
    standstill = _Standstill() if idle_time.jumps and limit < math.inf else None

    def work() -> float | None:
        """Run rounds until the agents have to wait. Return the real seconds to wait, or None if the run is over."""
        while True:
            runner.has_news.clear()
            rounds = ctrl_c.rounds(_ROUNDS_AT_A_TIME)
            runner.work(rounds if node_loop is None else _within(_SECONDS_AWAY_FROM_BROKER, rounds))
            if ctrl_c.is_pending or is_over():
                return None
            if standstill is not None:
                standstill.note(clock.now())
            if runner.has_work:
                if clock.now() > limit:
                    return None
                idle: float | None = 0
            else:
                idle = idle_time.seconds(limit)
            if idle is None:
                is_world_over = runner.simulation and runner.simulation.world.is_over()
                if not keep_waiting or clock.now() >= limit or is_world_over:
                    return None
                idle = limit - clock.now()
                if idle_time.jumps and idle < math.inf:
                    clock.wait_until(limit, runner.has_news)
                    continue
            if idle:
                return idle
            if node_loop is not None:
                node_loop.poll()
            if runner.has_own_tasks:
                runner.workers.pump(0, runner.has_news)

    with DelayedCtrlC(runner) as ctrl_c, _running(runner):
        if runner.has_tasks_in_running_loop:
            raise RuntimeError("this would block the event loop, where the agent has actions; use `async with`")
        while True:
            with patient_collector:
                idle = work()
            if idle is None:
                runner.commit()
                return
            if runner.has_own_tasks:
                if node_loop is not None:
                    node_loop.give_back()
                runner.workers.pump(idle, runner.has_news)
            elif node_loop is not None:
                node_loop.borrow(min(idle, MAX_WAIT), runner.has_news)
            elif idle_time.jumps or idle == math.inf:
                runner.has_news.wait(idle)
            else:
                clock.wait_until(clock.now() + idle, runner.has_news)


def _within(seconds: float, rounds: Iterable[object]) -> Iterator[object]:
    """Yield the first of the rounds, and then as many as start within so many seconds."""
    ends = time.monotonic() + seconds
    for each in rounds:
        yield each
        if time.monotonic() > ends:
            return


@contextmanager
def _running(runner: Runner) -> Iterator[None]:
    with runner.lock:
        runner.require_not_running()
        runner.thread = threading.get_ident()
    try:
        yield
    finally:
        runner.thread = None
        if runner.node is not None:
            runner.node.loop.give_back()
        runner.free_loop_if_ended()
