"""The engine's side of a `System`: it decides when the host's calls may change the agents, and runs their rounds."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from bdi.core.clocks import Clock
from bdi.core.evaluator import logger
from bdi.core.scheduler import ONE_ROUND
from bdi.host.host_goals import TrackedGoal
from bdi.host.running.ctrl_c import InterruptibleEvent
from bdi.host.running.pause_and_close import Stopper
from bdi.host.running.store_protocol import StoreProtocol
from bdi.host.simulation import Simulation
from bdi.messaging.registry import AgentRegistry
from bdi.observers import NOBODY

if TYPE_CHECKING:
    from bdi.host.actions.outcomes import Outcome, Pending
    from bdi.host.actions.workers import Workers
    from bdi.host.agent_host import AgentHost
    from bdi.nodes.node import NetworkNode

SECONDS_TO_WAIT_FOR_ROOM = 5
BEING_RUN = "the agents are being run already"
_INSIDE = "this can't be done from inside one of the agent's own actions or callbacks"
_GOALS_IN_A_SLICE = 25


class Overloaded(RuntimeError):  # noqa: N818 - it reads as what happened
    """Input came faster than the agent could take it. The call that raises this has changed nothing."""


class Runner:
    """Keeps the host's calls, from any thread, apart from the agents' own work.

    A call that can't be made at once waits in an inbox until before the next round. `sync_runner` and `asyncio_runner`
    decide when to call `work`.
    """

    def __init__(self, registry: AgentRegistry, clock: Clock, simulation: Simulation | None, max_pending: int) -> None:
        self.registry = registry
        self.scheduler = registry.scheduler
        self.clock = clock
        self.simulation = simulation
        self.max_pending = max_pending
        self.keep_ended = math.inf
        """The seconds for which a goal with an id is remembered after it has ended."""
        self.observers = NOBODY
        self.store: StoreProtocol | None = None
        self.node: NetworkNode | None = None
        self.replayed_answer: Callable[[str, str], Outcome | Pending] | None = None
        """In a replay, gives the outcome of an agent's call in place of the host's code."""
        self.is_muted = False
        """Inputs are not recorded for now, because the agents' own plans are making them."""
        self.unstarted: deque[AgentHost] = deque()
        self.arriving: deque[tuple[AgentHost, TrackedGoal]] = deque()
        """Adopted, and to be posted before a coming round."""
        self.stopper = Stopper()
        self.stopping = self.stopper.stops
        """The agents that are being paused or closed."""
        self.ends_when_empty = False
        """No agent is expected after the present ones: the system was closed, or was made for one agent."""
        self.calls_in_flight = 0
        self.call_numbers = count()
        self.thread: int | None = None
        """The thread that is running the agents, or waiting to. Calls from any other are left in the inbox for it."""
        self.is_hosted = False
        """That thread is the host's event loop."""
        self.is_busy = False
        """The engine is in the middle of something, so even a call from its own thread has to wait."""
        self.is_working = False
        self.has_news = InterruptibleEvent()
        self.wake: Callable[[], None] = self._interrupt_wait
        self.lock = threading.RLock()
        self._workers: Workers | None = None
        self._inbox: deque[tuple[float, Callable[..., object], tuple[Any, ...]]] = deque()
        """The calls that have to wait, each with the time at which it was made."""

    @property
    def workers(self) -> Workers:
        """The tasks and threads for actions that take time. They are made at first use, which imports asyncio."""
        if self._workers is None:  # with `cached_property`, CPython would read all the other attributes more slowly
            from bdi.host.actions.workers import Workers

            self._workers = Workers(lambda: self.is_hosted or self.thread is None, self._defer)
        return self._workers

    @property
    def has_workers(self) -> bool:
        """Whether an async or a blocking action has ever been started."""
        return self._workers is not None

    @property
    def has_own_tasks(self) -> bool:
        """Whether any action is a task in the workers' own event loop, which runs only when it is pumped."""
        return bool(self.calls_in_flight and self.workers.own_tasks)

    @property
    def has_tasks_in_running_loop(self) -> bool:
        """Whether any action is a task in the event loop that this thread is running."""
        return bool(self.calls_in_flight) and self.workers.has_tasks_in_running_loop

    @property
    def has_work(self) -> bool:
        """Whether a round would have something to do now."""
        scheduler = self.scheduler
        if scheduler.only is not None:
            return bool(self._inbox) or any(agent in scheduler.only for agent in scheduler.awake)
        return bool(scheduler.awake or self._inbox or self.unstarted or self.arriving or scheduler.is_behind)

    def next_time(self) -> float:
        """Return when a timer or the world's next step is due, or infinity."""
        return min(self.scheduler.next_time(), math.inf if self.simulation is None else self.simulation.next_time())

    def require_not_running(self) -> None:
        """Raise `RuntimeError` if something is running the agents already."""
        with self.working():
            if self.thread is not None:
                raise RuntimeError(BEING_RUN)

    def require_room(self, agent_host: AgentHost) -> None:
        """Raise `Overloaded` if the agent has too much input waiting. Another thread first waits for it to catch up."""
        gives_up, node = math.inf, self.node
        while len(self._inbox) + len(self.arriving) + agent_host.backlog() >= (
            self.max_pending if node is None else self.max_pending - node.waiting_senders
        ):
            gives_up = min(gives_up, time.monotonic() + SECONDS_TO_WAIT_FOR_ROOM)
            if self.thread in (None, threading.get_ident()) or time.monotonic() > gives_up:
                raise Overloaded(
                    f"{agent_host.name} has {self.max_pending} inputs that it has not dealt with yet; "
                    "let it run, or raise max_pending"
                )
            time.sleep(0.001)

    def submit(self, change: Callable[..., object], *args: Any) -> None:
        """Make a change now if that is safe, and otherwise before the next round."""
        if (self.thread is None or self.thread == threading.get_ident()) and self.lock.acquire(False):
            was_busy, self.is_busy = self.is_busy, True
            try:
                if self.is_working and not was_busy:  # from an action, so the rounds that are running can go on
                    change(*args)
                    if not (self.arriving or self.unstarted or self.stopping):
                        return
                else:
                    now = self.clock.now()
                    if was_busy or (self._inbox and not self._read_in_order()) or not self._catch_up(now):
                        self._inbox.append((now, change, args))
                    else:
                        self._make(now, change, args)
            finally:
                self.is_busy = was_busy
                self.lock.release()
        else:
            self._inbox.append((self.clock.now(), change, args))
        self.scheduler.must_return = True
        self.wake()

    def submit_as_of(self, time: float, change: Callable[..., object], *args: Any) -> None:
        """Have a change made before the next round, after the timers from before that time."""
        self._inbox.append((time, change, args))
        self.scheduler.must_return = True

    def _defer(self, change: Callable[[], object]) -> None:
        self.submit_as_of(self.clock.now(), change)

    def _catch_up(self, time: float) -> bool:
        """Fire the timers from before a call at that time. Return False if a round has to come first."""
        if not self.scheduler.has_timer_before(time) or self.scheduler.is_stopped:
            return True
        self.note_input("", "catch_up", (time,))
        was_working, self.is_working = self.is_working, True
        try:
            return self.scheduler.catch_up(time)
        finally:
            self.is_working = was_working

    def _make(self, time: float, change: Callable[..., object], args: tuple[Any, ...]) -> None:
        """Make a change as of the time at which the host called for it."""
        was_working, self.is_working, self.scheduler.horizon = self.is_working, True, time
        try:
            change(*args)
        finally:
            self.is_working, self.scheduler.horizon = was_working, math.inf

    @contextmanager
    def reading(self, *agent_hosts: AgentHost) -> Iterator[None]:
        """Hold the lock for a block that reads these agents, after making the waiting changes. Nothing is recorded."""
        with self.lock:
            was_busy, self.is_busy = self.is_busy, True
            kept = self.observers, self.replayed_answer
            try:
                if not was_busy:
                    if not self.is_working:
                        if self.store is not None:
                            self.store.before_reading()
                        self.read_inbox()
                    for agent_host in agent_hosts:
                        agent_host.prepare()
                self.observers, self.replayed_answer = NOBODY, None
                yield
            finally:
                self.is_busy = was_busy
                self.observers, self.replayed_answer = kept

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold the lock for a block that runs or changes the agents. Raise `RuntimeError` inside another such block."""
        with self.lock:
            if self.is_working or self.is_busy:
                raise RuntimeError(_INSIDE)
            self.is_working = self.is_busy = True
            try:
                yield
            except (KeyboardInterrupt, SystemExit):
                self._repair_queues()
                raise
            finally:
                self.is_working = self.is_busy = False

    @contextmanager
    def unrecorded_inputs(self) -> Iterator[None]:
        """Leave the block's inputs out of a recording, because a replay's plans will make them again."""
        was_muted, self.is_muted = self.is_muted, True
        try:
            yield
        finally:
            self.is_muted = was_muted

    def work(self, rounds: Iterable[object]) -> None:
        """Take in what has come, and run so many rounds, or until the agents rest or the scheduler's time is up."""
        with self.lock:  # as `working` does, whose generator would cost as much as all the rest of a short step
            if self.is_working or self.is_busy:
                raise RuntimeError(_INSIDE)
            self.is_working = self.is_busy = True
            try:
                if self.store is not None:
                    self.store.before_work()
                if self.node is not None and not self.node.has_begun:
                    self.start_newcomers()
                self._work(iter(rounds))
                if self.node is not None:
                    self.node.end_work()
                if self.store is not None:
                    self.store.after_work()
            except (KeyboardInterrupt, SystemExit):
                self._repair_queues()
                raise
            finally:
                self.is_working = self.is_busy = False

    def _work(self, rounds: Iterator[object]) -> None:
        scheduler, is_time_up = self.scheduler, self.scheduler.is_time_up
        for _ in rounds:
            scheduler.must_return = False  # first, since another thread may give input at any moment
            if self._inbox or self.unstarted or self.arriving:
                self.take_in(is_time_up)
                if self._inbox:
                    scheduler.horizon = self._inbox[0][0]
                if self._inbox or self.unstarted or self.arriving:
                    scheduler.must_return = True
            if self.stopping:
                self.stopper.go_on(scheduler.awake)
                ran = scheduler.awake  # the round adds those that its timers wake, and starts a new list
                self._one_round()
                self.stopper.go_on(ran + scheduler.awake)
                return
            if self.observers is NOBODY:
                scheduler.run(chain(ONE_ROUND, rounds))
            else:
                self._one_round()
            if not scheduler.awake or (is_time_up is not None and is_time_up()):
                return

    def commit(self) -> None:
        """Commit to the store, if there is one, unless the agents are in the middle of a round."""
        if self.store is not None:
            self._between_rounds(self.store.commit)

    def queue_changes(self) -> None:
        """Do as `commit` does, but don't wait for the disk. Any thread may call this."""
        if self.store is not None:
            self._between_rounds(self.store.queue_changes)

    def _between_rounds(self, work: Callable[[], None]) -> None:
        with self.lock:
            if not (self.is_working or self.is_busy):
                with self.working():
                    work()

    def _one_round(self) -> None:
        observers, self.scheduler.must_return = self.observers, True
        if observers.round_started is not None:
            observers.round_started()
        try:
            self.scheduler.run()
        finally:
            if observers.round_ended is not None:
                observers.round_ended()

    def note_input(self, agent: str, name: str, args: tuple[Any, ...]) -> None:
        """Tell the observers that the host is about to change an agent, or with no agent's name, the system."""
        if (hook := self.observers.input_received) is not None:
            hook(agent, name, args)

    def start_newcomers(self) -> None:
        """Start the agents that have been created since the last round. The first time, recover them from a store."""
        if self.node is not None and not self.node.has_begun and self.node.is_new:
            for agent_host in self.unstarted:  # first, since a node that has begun keeps its names
                if not agent_host.is_closed:
                    agent_host.require_host_code()
        if self.store is not None:
            self.store.begin()
        if self.node is not None and not self.node.has_begun:
            self.node.begin()
        while self.unstarted:
            if not (agent_host := self.unstarted[0]).is_closed and agent_host.core.is_alive:
                agent_host.start()
            self.unstarted.popleft()

    def take_in(self, is_time_up: Callable[[], bool] | None = None) -> None:
        """Start new agents, make the waiting changes, and post adopted goals, until `is_time_up` says to stop."""
        if self.scheduler.only is not None:
            self._read_in_order(is_time_up)
            return
        self.start_newcomers()
        self._read_in_order(is_time_up)
        # One weighing of goals can't be cut short, so within a slice it is given few new ones.
        managed = 0
        while self.arriving:
            agent_host, goal = self.arriving.popleft()
            agent_host.post_goal(goal)
            managed += goal.state != "active"
            if is_time_up is not None and (managed >= _GOALS_IN_A_SLICE or is_time_up()):
                return

    def halt_settled(self) -> None:
        """Without running a round, finish closing the agents that have no handler or action to wait for."""
        with self.working():
            self.stopper.go_on(())
        self.free_loop_if_ended()

    def free_loop_if_ended(self) -> None:
        """Close the event loops of the async actions and of the node, once there will be no more work for them."""
        is_over = self.ends_when_empty and not self.registry.members
        if is_over and self.has_workers and not self.workers.own_tasks:
            self.workers.close_loop()
        if self.node is not None and (is_over if self.store is None else self.store.error is not None):
            self.node.close_without_blocking_a_loop()

    def _repair_queues(self) -> None:
        """Queue again the agents and intentions that were left out of their queues when a round was interrupted."""
        awake = set(map(id, self.scheduler.awake))
        for member in self.registry.members.values():
            queued = {*member.runnable, *member.locked_out}
            member.runnable += [each for each in member.intentions.values() if each.is_queued and each not in queued]
            if id(member) not in awake:
                member.is_awake = False
                member.mark_dirty()

    def read_inbox(self) -> None:
        """Make the changes that are waiting, even those that should come after a round, because they will be read."""
        for _ in range(len(self._inbox)):
            self._catch_up(self._inbox[0][0])
            self._make_next()

    def _read_in_order(self, is_time_up: Callable[[], bool] | None = None) -> bool:
        """Make the waiting changes, each after the timers from before it. Return False if a round has to come first.

        What comes meanwhile is left for next time, so that no other thread can keep the agents from their work.
        """
        for _ in range(len(self._inbox)):
            if not self._catch_up(self._inbox[0][0]):
                return False
            self._make_next()
            if is_time_up is not None and is_time_up():
                break
        return True

    def _make_next(self) -> None:
        try:
            self._make(*self._inbox.popleft())
        except Exception:
            logger.exception("a call that had to wait for the agent failed")

    def _interrupt_wait(self) -> None:
        if not self.has_news.is_set():
            self.has_news.set()
        if self.has_workers:
            self.workers.interrupt()
        if self.node is not None:
            self.node.loop.interrupt()
