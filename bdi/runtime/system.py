"""Agents that share a clock, and perhaps a world."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from bdi.execution.clocks import Clock, RealClock, VirtualClock
from bdi.execution.events import Event
from bdi.execution.executor import logger
from bdi.execution.scheduler import Scheduler
from bdi.model import Library, LoadError
from bdi.runtime import performatives
from bdi.runtime.programs import load_once
from bdi.runtime.simulation import Simulation
from bdi.runtime.world import World
from bdi.society.member import Member
from bdi.society.society import Society

if TYPE_CHECKING:
    from bdi.runtime.agent import Agent

ClockChoice: TypeAlias = Clock | Literal["real", "virtual"] | None
Subscriber: TypeAlias = Callable[[Event], None]
_ROUNDS_AT_A_TIME = range(50)


class System:
    """Give it to each `Agent` as `system=`. Agents take their cycles in a fixed order, on the thread that runs it."""

    def __init__(self, *, clock: ClockChoice = None, seed: int = 0, world: World[Any] | None = None) -> None:
        if world is not None and clock is not None:
            raise ValueError("a world brings its own clock")
        self.seed = seed
        self.world = world
        self.simulation = None if world is None else Simulation(world)
        self.clock: Clock = self.simulation or _clock(clock)
        self.scheduler = Scheduler(self.clock)
        self.scheduler.steps = None if self.simulation is None else self.simulation.on_step
        self.agents: dict[str, Agent] = {}
        self.society = Society(self.scheduler, performatives.read, self._create_agent, self._forget_agent)
        self.plan_folders: list[Path] = []
        """Where `.create_agent` looks for a file that is not beside its creator's."""
        self.subscribers: tuple[Subscriber, ...] = ()
        self._unstarted: deque[Agent] = deque()
        self._inbox: deque[Callable[[], None]] = deque()
        self._lock = threading.RLock()
        self._has_mail = threading.Event()
        self._is_running = False

    def subscribe(self, callback: Subscriber) -> None:
        """Have the callback given the events of every agent, present and future."""
        self.subscribers += (callback,)
        for agent in self.agents.values():
            agent.subscribe(callback)

    def step(self) -> bool:
        """One cycle for each agent that has something to do. True if there is more to do at once."""
        with self._running():
            self._take_in()
            self.scheduler.round()
            return bool(self.scheduler.awake or self._inbox) and not self.scheduler.is_stopped

    def run(self, seconds: float = math.inf) -> None:
        """Until nothing more can happen, `.stopMAS`, the end of the world, or for so long on the clock."""
        scheduler, clock = self.scheduler, self.clock
        limit = clock.now() + seconds
        while not scheduler.is_stopped:
            with self._running():
                self._has_mail.clear()
                self._take_in()
                for _ in _ROUNDS_AT_A_TIME:
                    scheduler.round()
                    if not scheduler.awake:
                        break
                due = min(scheduler.next_time(), self.simulation.next_time() if self.simulation else math.inf)
                now = clock.now()
                if scheduler.awake or self._inbox or self._unstarted:
                    if now > limit:
                        return
                    continue
                if due == math.inf or (due > limit and now >= limit) or (self.world and self.world.is_over()):
                    return
                if self.simulation is not None:
                    self.simulation.wait_until(min(due, limit))
                    continue
            clock.wait_until(min(due, limit), self._has_mail)

    def admit(self, agent: Agent) -> None:
        if agent.name in self.agents:
            raise ValueError(f"there is an agent named {agent.name} already")
        self.agents[agent.name] = agent
        self.society.members[agent.name] = agent.mind
        self._unstarted.append(agent)
        for callback in self.subscribers:
            agent.subscribe(callback)

    def submit(self, change: Callable[[], None]) -> None:
        """Make a change now, or if another thread is running the agents, have it made before their next cycle."""
        if self._lock.acquire(blocking=False):
            try:
                self._read_mail()
                change()
            finally:
                self._lock.release()
        else:
            self._inbox.append(change)
        self._has_mail.set()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep the agents still, with all changes that were submitted made."""
        with self._lock:
            self._read_mail()
            yield

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._lock:
            if self._is_running:
                raise RuntimeError("an agent can't be run from inside one of its own actions")
            self._is_running = True
            try:
                yield
            finally:
                self._is_running = False

    def _create_agent(self, creator: Member, name: str, file: str | None) -> None:
        parent = self.agents[creator.name]
        folders = [Path(source.file).parent for source in parent.library.sources[:1]] + self.plan_folders + [Path()]
        child = parent.offspring(Library() if file is None else load_once(file, folders), name)
        try:
            child.start()
        except LoadError:
            self.society.remove(child.mind)
            raise
        finally:
            self._unstarted.remove(child)

    def _forget_agent(self, name: str) -> None:
        del self.agents[name]
        if self.simulation is not None:
            del self.simulation.bodies[name]

    def _take_in(self) -> None:
        while self._unstarted:
            self._unstarted[0].start()
            self._unstarted.popleft()
        self._read_mail()

    def _read_mail(self) -> None:
        while self._inbox:
            try:
                self._inbox.popleft()()
            except Exception:
                logger.exception("a call from another thread failed")


def _clock(choice: ClockChoice) -> Clock:
    if choice is None or choice == "real":
        return RealClock()
    if choice == "virtual":
        return VirtualClock()
    if isinstance(choice, str):
        raise ValueError(f"the clock is 'real' or 'virtual', not {choice!r}")
    return choice
