"""Decides who runs next: timers in order of time, then each agent that has something to do, in turn."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count
from typing import Any, Protocol, TypeVar

from bdi.core.clocks import Clock
from bdi.core.intention import Intention
from bdi.core.parts import LifecycleProtocol, MailboxProtocol
from bdi.observers import NOBODY

Function = TypeVar("Function", bound=Callable[..., Any])
ONE_ROUND = (None,)


class Scheduled(Protocol):
    """An agent, as the scheduler sees it."""

    is_awake: bool
    is_alive: bool
    is_dirty: bool
    runnable: list[Intention]

    @property
    def lifecycle(self) -> LifecycleProtocol:
        """The part that runs its cycle."""

    @property
    def mailbox(self) -> MailboxProtocol:
        """The part that reads its messages."""


class ChangeProcessor(Protocol):
    """The part of an agent that acts on changes between its cycles."""

    def process_changes(self, in_full: bool) -> None:
        """Act on the conditions that have changed, and on the times that have come. Take no step of a plan."""


def needs_round(callback: Function) -> Function:
    """Mark a timer's callback that runs the host's code or stops agents, so that only a round fires it."""
    callback.__dict__["needs_round"] = True
    return callback


class Timer:
    """A call of `callback(argument)` that the scheduler will make at `time`."""

    __slots__ = ("_scheduler", "argument", "callback", "order", "time")

    # With no __init__, one is made in two thirds of the time: see `Scheduler.at`.
    _scheduler: Scheduler
    time: float
    order: int
    callback: Callable[[Any], None] | None
    argument: Any

    def cancel(self) -> None:
        """Keep the timer from firing."""
        if self.callback is not None:
            if self._scheduler.observers.timer_changed is not None:
                self._scheduler.observers.timer_changed(self)
            self.callback = self.argument = None
            self._scheduler.count_cancelled()


class Scheduler:
    """Holds one system's timers, and its agents that have work. An agent with nothing to do is not in it."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.observers = NOBODY
        self.awake: list[Scheduled] = []
        self.only: Container[object] | None = None
        """If it is set, a round runs only these agents. The others stay awake for a later one."""
        self.is_stopped = False
        self.must_return = True
        """`run` must return after this round, because its caller has something to do before the next."""
        self.steps: dict[Callable[[], None], None] | None = None
        """In a world, whatever wants to know of its next step. Time there moves in steps, not seconds."""
        self.is_time_up: Callable[[], bool] | None = None
        """For a host that can't be kept waiting: a round stops early once this is true, and the next goes on."""
        self.horizon = math.inf
        """The time of the change that is being dealt with, or of the oldest input that has yet to be.

        No time-out after it counts yet. That is how what came in time beats a time-out, however late the host steps.
        """
        self.is_behind = False
        """The last round left timers that are due."""
        self.running: Scheduled | None = None
        """The agent that is in the middle of its cycle."""
        self.dirty_agents: dict[ChangeProcessor, None] | None = None
        """While late timers fire, the agents whose conditions they have changed."""
        self.mail_times: Callable[[], Iterable[float]] = tuple
        """Gives, for each agent with unread messages, when the first of them arrived. Later timers wait for those."""
        self.on_warning: Callable[[str, str], None] | None = None
        """Given the agent's name and the text of each warning that is logged about an agent."""
        self.sharing_group: object = None
        """The lifecycle's group of the agents that share resources, once one of them has a managed goal."""
        self.last_shared_goal = 0
        """The number of the latest goal of any of those agents."""
        self.serial = count()
        """Numbers timers, waits and whatever else must be served in the order of its creation."""
        self.clock_may_go_back = False
        """True while a restore evaluates each watched condition as of the time when it was last evaluated."""
        self._latest_reading = -math.inf
        self.timers: list[tuple[float, int, Timer]] = []
        """A heap, by time and order. It may hold timers that have been cancelled."""
        self._cancelled = 0

    def time(self) -> float:
        """Return the time as of which time-outs are checked: the clock's, unless input from before it is waiting."""
        now = self.clock.now()
        return now if now <= self.horizon else self.horizon

    def time_for_conditions(self) -> float:
        """Return `time`, but never less than before, so that a condition on the clock can't turn back."""
        if self.clock_may_go_back:
            return self.time()
        self._latest_reading = max(self._latest_reading, self.time())
        return self._latest_reading

    def wake(self, agent: Scheduled) -> None:
        """Give the agent a cycle in the next round."""
        if not agent.is_awake:
            agent.is_awake = True
            self.awake.append(agent)

    def at(
        self, time: float, callback: Callable[[Any], None], argument: object = None, order: int | None = None
    ) -> Timer:
        """Set a timer that calls `callback(argument)` at that time."""
        timer = Timer()
        timer._scheduler, timer.time = self, time
        timer.callback, timer.argument = callback, argument
        timer.order = next(self.serial) if order is None else order
        heapq.heappush(self.timers, (time, timer.order, timer))
        if self.observers.timer_changed is not None:
            self.observers.timer_changed(timer)
        return timer

    def clear(self) -> None:
        """Forget all timers, and who is awake."""
        self.timers, self._cancelled, self.awake, self._latest_reading = [], 0, [], -math.inf

    def add_again(self, timer: Timer) -> None:
        """Put back a timer that `clear` has removed, behind the others for its time."""
        heapq.heappush(self.timers, (timer.time, next(self.serial), timer))

    def count_cancelled(self) -> None:
        """Note that a timer was cancelled. Once most are, clear them out of the heap."""
        self._cancelled += 1
        if self._cancelled > 64 and 2 * self._cancelled > len(self.timers):
            self.timers[:] = [entry for entry in self.timers if entry[2].callback is not None]
            heapq.heapify(self.timers)
            self._cancelled = 0

    def next_time(self) -> float:
        """Return the time of the next timer, or infinity."""
        timers = self.timers
        while timers and timers[0][2].callback is None:
            heapq.heappop(timers)
            self._cancelled -= 1
        return timers[0][0] if timers else math.inf

    def has_timer_before(self, time: float) -> bool:
        """Return whether a timer is due before that time."""
        return bool(self.timers) and self.timers[0][0] < time and self.next_time() < time

    def pending(self) -> list[Timer]:
        """Return the timers that have yet to fire, in the order in which they will."""
        return [timer for _, _, timer in sorted(self.timers) if timer.callback is not None]

    def catch_up(self, time: float) -> bool:
        """Fire the timers from before a change at that time. Return False if some have to wait for a round."""
        first = self.next_time()
        if not any(arrived < first for arrived in self.mail_times()):
            self._fire(min([math.nextafter(time, -math.inf), *self.mail_times()]), time, is_in_round=False)
        return not self.has_timer_before(time)

    def run(self, rounds: Iterable[object] = ONE_ROUND) -> None:
        """Run so many rounds, or until the agents rest, the time is up, or `must_return` is set.

        In a round, the timers that are due fire, up to the horizon, and then each agent that is awake has a cycle,
        or one for each of its unread messages.
        """
        is_time_up, only, self.is_behind = self.is_time_up, self.only, False
        rounds = iter(rounds)
        try:
            for _ in rounds:
                if self.timers and self.timers[0][0] <= (now := self.clock.now()):
                    self._fire_in_round(now)
                agents, self.awake = self.awake, []
                if only is not None:
                    agents = self._pick(agents, only)
                for agent in agents:
                    try:
                        # It counts as awake while it runs, so that nothing puts it in line meanwhile.
                        self.running = agent
                        if self.is_stopped or not agent.is_alive:
                            agent.is_awake = False
                        else:
                            if agent.mailbox.unread:
                                agent.mailbox.read_all()
                            else:
                                agent.lifecycle.cycle(rounds if agent is agents[-1] else None)
                            if (agent.runnable or agent.is_dirty or agent.mailbox.unread) and agent.is_alive:
                                self.awake.append(agent)
                            else:
                                agent.is_awake = False
                    except BaseException:
                        self.awake[:0] = agents[agents.index(agent) :]
                        raise
                    if is_time_up is not None and agent is not agents[-1] and is_time_up():
                        self.awake[:0] = agents[agents.index(agent) + 1 :]
                        return
                if self.must_return or not self.awake or (is_time_up is not None and is_time_up()):
                    return
        finally:
            self.running, self.horizon = None, math.inf

    def skip_to_next_round(self, agent: Scheduled, rounds: Iterator[object]) -> bool:
        """Count one more of the rounds and return True, if it would do nothing but go on with this running agent."""
        if self.awake or self.must_return or self.is_stopped or agent.mailbox.unread:
            return False
        if self.timers and self.timers[0][0] <= self.clock.now():
            return False
        return (self.is_time_up is None or not self.is_time_up()) and next(rounds, self) is not self

    def _pick(self, agents: list[Scheduled], only: Container[object]) -> list[Scheduled]:
        """Return the agents that may run, and leave the others awake."""
        self.awake = [agent for agent in agents if agent not in only]
        return [agent for agent in agents if agent in only]

    def _fire_in_round(self, now: float) -> None:
        """Fire the timers that are due. If some must wait for older input, the next round starts afresh."""
        self.running, until = None, min(now, self.horizon, *self.mail_times())
        self._fire(until, now, is_in_round=True)
        self.is_behind = self.next_time() <= now
        self.horizon = min(until, self.next_time()) if self.is_behind else math.inf
        if self.is_behind:
            self.must_return = True

    def _fire(self, until: float, now: float, *, is_in_round: bool) -> None:
        """Fire timers in order. What those of one past moment have changed is acted on as of that moment."""
        outer, is_time_up = self.horizon, self.is_time_up if is_in_round else None
        dirty_agents: dict[ChangeProcessor, None] = {}
        try:
            while (time := self.next_time()) <= until:
                timer = self.timers[0][2]
                callback = timer.callback
                assert callback is not None
                if not is_in_round and hasattr(callback, "needs_round"):
                    return
                heapq.heappop(self.timers)
                if self.observers.timer_changed is not None:
                    self.observers.timer_changed(timer)
                timer.callback = None
                self.horizon, self.dirty_agents = time, dirty_agents if time < now else None
                callback(timer.argument)
                if dirty_agents and self.next_time() > time:
                    self.dirty_agents = None
                    for agent in () if self.is_stopped else dirty_agents:
                        agent.process_changes(in_full=is_time_up is None)
                    dirty_agents.clear()
                if is_time_up is not None and is_time_up():
                    return
        finally:
            self.horizon, self.dirty_agents = outer, None
