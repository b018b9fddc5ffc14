"""What the agents of one scenario share: a system that is run in bounded steps, and a record of what it did."""

from __future__ import annotations

import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bdi.collector import patient_collector
from bdi.core.clocks import VirtualClock
from bdi.core.events import Event, FailureEvent
from bdi.core.executor import logger
from bdi.core.lazy_events import Diary
from bdi.host import sync_runner
from bdi.host.agent import Agent
from bdi.host.system import System
from bdi.host.world import World
from bdi.terms.values import Structure
from bdi.testing.event_log import EventLog
from bdi.testing.names import plain

if TYPE_CHECKING:
    from bdi.testing.fault_injection import InjectedFault
    from bdi.testing.scenario import Scenario
    from bdi.testing.scripts import ScriptCall
    from bdi.testing.virtual_loop import VirtualLoop

__tracebackhide__ = True

RECENT: deque[ScenarioSystem] = deque(maxlen=3)
"""The stages that were last made or run, for the report on a failed test."""
_NEVER_SET = threading.Event()


class ScenarioFailure(AssertionError):  # noqa: N818 - pytest's word for it
    """The agent did something that fails the test."""


class UnhandledFailure(ScenarioFailure):
    """A plan failed, no plan handled that, and the test didn't expect it."""


class Unsettled(ScenarioFailure):
    """The agents were still going when the bound on cycles was reached."""


class BrokenClaim(ScenarioFailure):
    """A claim given to `always` was false, or one given to `until` never came true."""


@dataclass(frozen=True, slots=True)
class FakeEnded(Event):
    """`outcome` is `done`, `failed` or `interrupted`."""

    kind = "fake_ended"

    action: str
    outcome: str


@dataclass(frozen=True, slots=True)
class Warned(Event):
    """The engine logged a warning about the agent."""

    kind = "warned"

    text: str


@dataclass
class FakeCall:
    scenario: Scenario
    name: str
    args: tuple[Any, ...]

    @cached_property
    def text(self) -> str:
        return plain(str(Structure(self.name, self.args)))


class ScenarioSystem(System):
    def __init__(
        self, attach: Callable[[Agent], Scenario], seed: int, world: World[Any] | None, start: float, max_cycles: int
    ) -> None:
        if world is not None and start:
            raise ValueError("a world brings its own clock, so it can't be given a start")
        super().__init__(clock=VirtualClock(start) if world is None else None, seed=seed, world=world)
        self._attach = attach
        self.max_cycles = max_cycles
        self.cast: dict[str, Scenario] = {}
        self.events = EventLog()
        self.calls: list[FakeCall] = []
        self.faults: list[InjectedFault] = []
        self.under_way: dict[object, str] = {}
        """Each fake that has started and not ended, with what it has yet to do."""
        self.script: list[ScriptCall] = []
        """What the test has done, in order, so that it can be done again."""
        self.keeps_hidden_state = world is not None
        """Some of what decides the future is in Python objects, outside the agents."""
        self.checks: list[Callable[[], None]] = []
        self.tolerated: list[tuple[str | None, str, list[FailureEvent]]] = []
        """An agent's name or None for any, text that its failure has in it, and the failures that did."""
        self.problems: list[BaseException] = []
        """Raised after the cycle, because inside one they would only fail a plan."""
        self.is_in_cycle = False
        self.cycles = 0
        self._loop: VirtualLoop | None = None
        RECENT.append(self)

    def welcome(self, agent: Agent) -> None:
        agent.subscribe(self._note)
        if len(subscribers := agent.core.subscribers) == 1:
            agent.core.subscribers = Diary(subscribers[0], self.events.entries)
        self.cast[agent.name] = self._attach(agent)

    @property
    def loop(self) -> VirtualLoop:
        if self._loop is None:
            from bdi.testing.virtual_loop import VirtualLoop

            self._loop = VirtualLoop(self.clock)
        return self._loop

    def due(self) -> float:
        """When there is next something to do, or infinity."""
        moment, loop = self.next_time(), self._loop
        if loop is None or moment <= self.clock.now():
            return moment
        if loop.next_time() > self.clock.now():
            loop.wait_for_outside()
        return min(moment, loop.next_time())

    def cycle(self, moment: float, most: int = 1) -> None:
        """One cycle, at the time that `due` gave. Or up to so many, while nothing needs seeing to between them."""
        if moment > self.clock.now():
            self.check()
            self.clock.wait_until(moment, _NEVER_SET)
        self.is_in_cycle = True
        try:
            if self._loop is not None:
                self._loop.catch_up()
            sync_runner.step(self._runner, self._rounds(most))
        finally:
            self.is_in_cycle = False
        self.check()

    def _rounds(self, most: int) -> Iterator[None]:
        runner, scheduler, problems, checks = self._runner, self.scheduler, self.problems, self.checks
        for _ in range(most):
            self.cycles += 1
            yield
            if problems or checks or self._loop or scheduler.is_stopped:
                return
            if runner.calls_in_flight and runner.has_own_tasks:
                return

    def check(self) -> None:
        self.raise_problem()
        for check in self.checks:
            check()

    def raise_problem(self) -> None:
        if self.problems:
            problem, *_ = self.problems
            self.problems.clear()
            raise problem

    def play(self, until: float = math.inf, is_done: Callable[[], bool] | None = None) -> None:
        """Take every cycle that is due by then. With an end in sight, the bound is on the cycles of one instant."""
        self.note_use()
        with patient_collector:
            self._play(until, is_done)

    def _play(self, until: float, is_done: Callable[[], bool] | None) -> None:
        began = self.cycles
        while (moment := self.due()) <= until and moment < math.inf:
            if until < math.inf and moment > self.clock.now():
                began = self.cycles
            if (left := began + self.max_cycles - self.cycles) <= 0:
                raise self.unsettled(is_stuck=until < math.inf)
            self.cycle(moment, left if is_done is None and self.world is None else 1)
            if is_done is not None and is_done():
                return
        self.check()
        if self.clock.now() < until < math.inf and (self.world is None or not self.world.is_over()):
            self.clock.wait_until(until, _NEVER_SET)
            if self.due() <= until:  # a world may have stirred its agents
                self._play(until, is_done)

    def unsettled(self, *, is_stuck: bool) -> Unsettled:
        cause = f"the scenario has not settled after {self.max_cycles:,} cycles, at t={self.clock.now():g}"
        if is_stuck:
            return Unsettled(f"{cause}: it loops, and no time passes. Give its fakes takes=, or raise max_cycles")
        return Unsettled(f"{cause}. If it never should, use advance() or until(); otherwise raise max_cycles")

    def note_use(self) -> None:
        if self.is_in_cycle:
            raise RuntimeError("a scenario can't be run from inside one of its own actions")
        if self not in RECENT:
            RECENT.append(self)

    def stop_tasks(self) -> None:
        if self._loop is not None:
            self._loop.shut_down()

    def _note(self, event: Event) -> None:
        self.events.append(event)
        if type(event) is FailureEvent:
            self._judge(event)

    def _judge(self, failure: FailureEvent) -> None:
        told = plain(f"{failure.error}: {failure.message}")
        takers = [seen for name, text, seen in self.tolerated if name in (None, failure.agent) and plain(text) in told]
        for seen in takers:
            seen.append(failure)
        if not takers:
            place = f"{failure.file}:{failure.line}: " if failure.line else ""
            cause = f"at t={failure.t:g} no plan of {failure.agent} handled this: {place}{failure.message}"
            self.problems.append(UnhandledFailure(cause))


def _welcome(agent: Agent) -> None:
    """Plans create agents too, so the stage can't count on making them all."""
    if isinstance(agent.system, ScenarioSystem):
        agent.system.welcome(agent)


def _note_warning(record: logging.LogRecord) -> bool:
    """A filter that lets all through. A handler would keep Python from showing the log where there is no other."""
    if record.levelno == logging.WARNING:
        name, _, text = record.getMessage().removeprefix("[").partition("] ")
        for stage in list(RECENT):
            if stage.is_in_cycle and name in stage.cast:
                stage.events.append(Warned(stage.clock.now(), name, text))
    return True


Agent.on_created.append(_welcome)
logger.addFilter(_note_warning)
