"""The system behind a scenario, which runs in bounded steps and records what it did, and its agents."""

from __future__ import annotations

import inspect
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Protocol

from bdi.collector import patient_collector
from bdi.core.clocks import VirtualClock
from bdi.core.events import FailureEvent
from bdi.host.actions.keys import context_for_step
from bdi.host.agent import Agent
from bdi.host.running import sync_runner
from bdi.host.system import System
from bdi.host.world import World
from bdi.testing.call_patterns import FakeCall
from bdi.testing.event_log import EventLog, Warned
from bdi.testing.fault_injection import InjectedFault
from bdi.testing.names import plain
from bdi.testing.scripts import ScriptCall
from bdi.testing.timeline import timeline

if TYPE_CHECKING:
    from bdi.testing.scenario import Scenario
    from bdi.testing.virtual_loop import VirtualLoop

__tracebackhide__ = True

RECENT: deque[ScenarioSystem] = deque(maxlen=3)
"""The systems that were last made or run, for the report on a failed test."""
_MAX_LINES_REPORTED = 60
_MAX_GOALS_EXPLAINED = 8
_NEVER_SET = threading.Event()


class ScenarioFailure(AssertionError):  # noqa: N818 - pytest's word for it
    """The agent did something that fails the test."""


class UnhandledFailure(ScenarioFailure):
    """A plan failed, no plan handled that, and the test didn't expect it."""


class Unsettled(ScenarioFailure):
    """The agents were still going when the bound on cycles was reached."""


class BrokenClaim(ScenarioFailure):
    """A claim given to `always` was false, or one given to `until` never came true."""


class RunningFake(Protocol):
    """A call of a fake, as a crash sees it."""

    def forget_during(self) -> None:
        """Remove the beliefs that are held while the call is under way."""


class ScenarioSystem(System):
    """The system behind a scenario: it runs the agents for a bounded number of cycles and records their events."""

    def __init__(
        self, attach: Callable[[Agent], Scenario], seed: int, world: World[Any] | None, start: float, max_cycles: int
    ) -> None:
        if world is not None and start:
            raise ValueError("a world brings its own clock, so it can't be given a start")
        super().__init__(clock=VirtualClock(start) if world is None else None, seed=seed, world=world)
        self._attach = attach
        self.max_cycles = max_cycles
        self.scenarios: dict[str, Scenario] = {}
        """By agent name. An agent that has left stays here, so that a test can ask what it did."""
        self.events = EventLog(self._check_failure)
        self.calls: list[FakeCall] = []
        self.faults: list[InjectedFault] = []
        self.running_fakes: dict[RunningFake, str] = {}
        """Each fake that has started and not ended, with what it has yet to do."""
        self.unanswered_steps: dict[Future[Any], None] = {}
        self.due_restart: Callable[[], None] | None = None
        """Crashes and restarts the agents. It is called at the end of the cycle."""
        self.script: list[ScriptCall] = []
        """What the test has done, in order, so that it can be done again."""
        self.keeps_hidden_state = world is not None
        """True if Python objects outside the agents hold state, so that equal fingerprints don't mean equal futures."""
        self.checks: list[Callable[[], None]] = []
        self.allowed_failures: list[tuple[str | None, str, list[FailureEvent]]] = []
        """Each entry is an agent's name (None for any), text that a failure must contain, and the failures matched."""
        self.problems: list[BaseException] = []
        """Errors that fail the test. They are raised after the cycle, since inside it they would only fail a plan."""
        self.is_in_cycle = False
        self.cycles = 0
        self._loop: VirtualLoop | None = None
        self.scheduler.on_warning = self._note_warning
        RECENT.append(self)

    def admit(self, agent: Agent) -> None:
        """Add the agent, record its events, and give it a scenario. Agents that plans create come here too."""
        super().admit(agent)
        self.events.attach(agent.core)
        self.scenarios[agent.name] = self._attach(agent)

    @property
    def loop(self) -> VirtualLoop:
        """The asyncio loop that runs the scenario's coroutines. It is made when it is first needed."""
        if self._loop is None:
            from bdi.testing.virtual_loop import VirtualLoop

            self._loop = VirtualLoop(self.clock)
        return self._loop

    def next_due(self) -> float:
        """Return the time at which an agent or a coroutine next has something to do, or infinity."""
        moment, loop = self.next_time(), self._loop
        if loop is None or moment <= self.clock.now():
            return moment
        if loop.next_time() > self.clock.now():
            loop.wait_for_outside()
        return min(moment, loop.next_time())

    def cycle(self, moment: float, max_cycles: int = 1) -> None:
        """Move the clock to `moment`, which `next_due` gave, and run one cycle.

        With `max_cycles`, go on for up to that many while there is no claim, coroutine or problem to check between
        them.
        """
        if moment > self.clock.now():
            self.check()
            self.clock.wait_until(moment, _NEVER_SET)
        self.is_in_cycle = True
        try:
            if self._loop is not None:
                self._loop.catch_up()
            sync_runner.step(self.runner, self._rounds(max_cycles))
        finally:
            self.is_in_cycle = False
        if (restart := self.due_restart) is not None:
            self.due_restart = None
            restart()
        self.check()

    def _rounds(self, max_cycles: int) -> Iterator[None]:
        runner, scheduler, problems, checks = self.runner, self.scheduler, self.problems, self.checks
        for _ in range(max_cycles):
            self.cycles += 1
            yield
            if problems or checks or self._loop or self.due_restart or scheduler.is_stopped:
                return
            if runner.calls_in_flight and runner.has_own_tasks:
                return

    def check(self) -> None:
        """Raise the first problem that was noted, or `BrokenClaim` if a claim given to `always` is false."""
        self.raise_problem()
        for check in self.checks:
            check()

    def raise_problem(self) -> None:
        """Raise the first problem that was noted during a cycle, if any, and forget the others."""
        if self.problems:
            problem, *_ = self.problems
            self.problems.clear()
            raise problem

    def run_until(self, until: float = math.inf, is_done: Callable[[], bool] | None = None) -> None:
        """Run every cycle that is due by `until`, or stop sooner once `is_done()` is true.

        `max_cycles` limits the whole run if `until` is infinite, and otherwise the cycles of each instant.
        """
        self.note_use()
        with patient_collector:
            self._run_due(until, is_done)

    def _run_due(self, until: float, is_done: Callable[[], bool] | None) -> None:
        began = self.cycles
        while (moment := self.next_due()) <= until and moment < math.inf:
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
            if self.next_due() <= until:  # a world may have woken its agents
                self._run_due(until, is_done)

    def unsettled(self, *, is_stuck: bool) -> Unsettled:
        """Return the error for reaching `max_cycles`. `is_stuck` means that no time passed in those cycles."""
        cause = f"the scenario has not settled after {self.max_cycles:,} cycles, at t={self.clock.now():g}"
        if is_stuck:
            return Unsettled(f"{cause}: it loops, and no time passes. Give its fakes takes=, or raise max_cycles")
        return Unsettled(f"{cause}. If it never should, use advance() or until(); otherwise raise max_cycles")

    def note_use(self) -> None:
        """Include this system in the report if the test fails. Raise RuntimeError if it is running already."""
        if self.is_in_cycle:
            raise RuntimeError("a scenario can't be run from inside one of its own actions")
        if self not in RECENT:
            RECENT.append(self)

    def report(self) -> str:
        """Return what a failed test shows: a short timeline, and `why` for the goals that were not achieved."""
        has_several = len(self.scenarios) > 1
        parts = [timeline(self.events, has_several, _MAX_LINES_REPORTED)]
        for name, scenario in self.scenarios.items():
            goals = scenario.unachieved()[:_MAX_GOALS_EXPLAINED] if name in self.agents else []
            parts += [f"[{name}] " * has_several + scenario.why(goal) for goal in goals]
        return "\n\n".join(parts)

    def note_unanswered(self, step: Future[Any]) -> None:
        """Keep the future that an action has returned until it is done, for a crash to cancel."""
        self.unanswered_steps[step] = None
        step.add_done_callback(self.unanswered_steps.pop)

    def stop_tasks(self) -> None:
        """Cancel the coroutines that are still running."""
        if self._loop is not None:
            self._loop.shut_down()

    def _note_warning(self, agent: str, text: str) -> None:
        if self.is_in_cycle:
            self.events.append(Warned(self.clock.now(), agent, text))

    def _check_failure(self, failure: FailureEvent) -> None:
        description = plain(f"{failure.error}: {failure.message}")
        matches = [
            seen
            for name, text, seen in self.allowed_failures
            if name in (None, failure.agent) and plain(text) in description
        ]
        for seen in matches:
            seen.append(failure)
        if not matches:
            place = f"{failure.file}:{failure.line}: " if failure.line else ""
            cause = f"at t={failure.t:g} no plan of {failure.agent} handled this: {place}{failure.message}"
            self.problems.append(UnhandledFailure(cause))


class ScenarioAgent(Agent):
    """An agent whose registered actions become fakes that a test can fail, and whose coroutines use virtual time."""

    system: ScenarioSystem

    def action(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Register a real action, and make it the scenario's fake for that name if the plans call it."""
        if function is None:
            return partial(self.action, name=name, **options)
        super().action(function, name=name, **options)
        scenario, name = self.system.scenarios[self.name], name or function.__name__
        scenario.settings[name] = options
        if scenario.uses_action(name):
            scenario.fake(name, function)
        else:
            scenario.unused_actions[name] = function
        return function

    def plan(self, trigger: str, context: str | None = None, *, blocking: bool = False, **clauses: Any) -> Any:
        """Register a plan written in Python. Its coroutines run in virtual time, and it never runs on a thread."""
        clauses = {keyword: self._in_virtual_time(value) for keyword, value in clauses.items()}
        register = super().plan(trigger, context, **clauses | ({"cancellable": False} if blocking else {}))
        self.system.keeps_hidden_state = True

        def register_in_virtual_time(function: Callable[..., Any]) -> Callable[..., Any]:
            register(self._in_virtual_time(function))
            return function

        return register_in_virtual_time

    def _in_virtual_time(self, function: Any) -> Any:
        if not inspect.iscoroutinefunction(function):
            return function

        @wraps(function)
        def start(*args: Any) -> Future[Any]:
            step: Future[Any] = Future()
            self.system.note_unanswered(step)
            context_for_step().run(self.system.loop.start, function(*args), partial(finish_step, step), step)
            return step

        return start


def finish_step(step: Future[Any], work: Callable[[], Any]) -> None:
    """Complete `step` with what `work` returns or raises. If it returns `step` itself, leave that pending."""
    try:
        result = work()
    except BaseException as error:
        step.set_exception(error)
    else:
        if result is not step and not step.done():
            step.set_result(result)
