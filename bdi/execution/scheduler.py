"""Decides who runs next: timers in order of time, then each agent that has something to do, in turn."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from itertools import count
from typing import Any, Protocol

from bdi.execution.clocks import Clock


class Sleeper(Protocol):
    is_awake: bool

    def take_round(self) -> bool:
        """Whether it has more to do."""


class Timer:
    __slots__ = ("_scheduler", "argument", "callback", "time")

    def __init__(self, scheduler: Scheduler, time: float, callback: Callable[[Any], None], argument: object) -> None:
        self._scheduler = scheduler
        self.time = time
        self.callback: Callable[[Any], None] | None = callback
        self.argument = argument

    def cancel(self) -> None:
        if self.callback is not None:
            self.callback = self.argument = None
            self._scheduler.count_cancelled()


class Scheduler:
    """An agent with nothing to do is not in it at all."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.awake: list[Sleeper] = []
        self.is_stopped = False
        self.steps: dict[Callable[[], None], None] | None = None
        """In a world, whatever wants to know of its next step. Time there moves in steps, not seconds."""
        self.is_time_up: Callable[[], bool] | None = None
        """For a host that can't be kept waiting: a round stops early once this is true, and the next goes on."""
        self._timers: list[tuple[float, int, Timer]] = []
        self._serial = count()
        self._cancelled = 0

    def wake(self, agent: Sleeper) -> None:
        if not agent.is_awake:
            agent.is_awake = True
            self.awake.append(agent)

    def at(self, time: float, callback: Callable[[Any], None], argument: object = None) -> Timer:
        timer = Timer(self, time, callback, argument)
        heapq.heappush(self._timers, (time, next(self._serial), timer))
        return timer

    def count_cancelled(self) -> None:
        self._cancelled += 1
        if self._cancelled > 64 and 2 * self._cancelled > len(self._timers):
            self._timers[:] = [entry for entry in self._timers if entry[2].callback is not None]
            heapq.heapify(self._timers)
            self._cancelled = 0

    def next_time(self) -> float:
        """When the next timer is due, or infinity."""
        timers = self._timers
        while timers and timers[0][2].callback is None:
            heapq.heappop(timers)
            self._cancelled -= 1
        return timers[0][0] if timers else math.inf

    def pending(self) -> list[Timer]:
        """The timers that have yet to fire, in the order in which they will."""
        return [timer for _, _, timer in sorted(self._timers) if timer.callback is not None]

    def round(self) -> None:
        """Fire the timers that are due, and give each agent that is awake one cycle."""
        if self._timers and self._timers[0][0] <= (now := self.clock.now()):
            while self.next_time() <= now:
                timer = heapq.heappop(self._timers)[2]
                callback, timer.callback = timer.callback, None
                assert callback is not None
                callback(timer.argument)
                if self.is_time_up is not None and self.is_time_up():
                    break
        agents, self.awake = self.awake, []
        for agent in agents:
            try:
                # It counts as awake while it runs, so that nothing puts it in line meanwhile.
                if not self.is_stopped and agent.take_round():
                    self.awake.append(agent)
                else:
                    agent.is_awake = False
            except BaseException:
                self.awake[:0] = agents[agents.index(agent) :]
                raise
            if self.is_time_up is not None and agent is not agents[-1] and self.is_time_up():
                self.awake[:0] = agents[agents.index(agent) + 1 :]
                return
