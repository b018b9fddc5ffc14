"""Agents that share a clock, and perhaps a world."""

from __future__ import annotations

import math
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from bdi.execution.clocks import Clock, RealClock, VirtualClock
from bdi.execution.events import Event
from bdi.execution.executor import logger
from bdi.execution.scheduler import Scheduler, Timer, needs_round
from bdi.language.loader import SEARCH_PATH
from bdi.model import Library, LoadError
from bdi.runtime import driving
from bdi.runtime.batches import require_no_batch
from bdi.runtime.interrupts import DelayedCtrlC
from bdi.runtime.kernel import Kernel
from bdi.runtime.messages import require_sync
from bdi.runtime.programs import load_once
from bdi.runtime.resident import Resident
from bdi.runtime.simulation import Simulation
from bdi.runtime.world import World
from bdi.society.member import Member
from bdi.society.society import Society
from bdi.stdlib import performatives

if TYPE_CHECKING:
    from bdi.runtime.agent import Agent
    from bdi.runtime.hosting import Hosting
    from bdi.runtime.notebook import KeptTrace

ClockChoice: TypeAlias = Clock | Literal["real", "virtual"] | None
Subscriber: TypeAlias = Callable[[Event], object]
MAX_PENDING = 100_000
GRACE = 30
MAX_DEPARTED = 500
"""How many names of agents that came and went are kept for snapshots, beside those that the system began with."""
NOTEBOOK_SWITCH = "BDI_NOTEBOOK_TRACE"


class System:
    """Give it to each `Agent` as `system=`. Agents take their cycles in a fixed order, on the thread that runs it."""

    def __init__(
        self,
        *,
        clock: ClockChoice = None,
        seed: int = 0,
        world: World[Any] | None = None,
        max_pending: int = MAX_PENDING,
        grace: float = GRACE,
    ) -> None:
        if world is not None and clock is not None:
            raise ValueError("a world brings its own clock")
        if max_pending < 1 or not grace >= 0:
            raise ValueError("max_pending must be at least 1, and grace at least 0")
        self.seed = seed
        self.world = world
        self.grace = grace
        """The real seconds that pausing or closing waits for handlers, and for actions to stop."""
        self.simulation = None if world is None else Simulation(world)
        self.clock: Clock = self.simulation or _clock(clock)
        self.agents: dict[str, Agent] = {}
        self.plan_folders: list[Path] = []
        """Where `.create_agent` looks for a file that is not beside its creator's."""
        self.scheduler = Scheduler(self.clock)
        self.scheduler.steps = None if self.simulation is None else self.simulation.on_step
        self.society = Society(self.scheduler, performatives.read, self._create_agent, self._forget_agent)
        self._kernel = Kernel(self.society, self.clock, self.simulation, max_pending)
        self._subscribers: tuple[Subscriber, ...] = ()
        self._hosting: Hosting | None = None
        self._is_closed = False
        self._first_names: set[str] = set()
        """The agents that the host made before any had left. It is likely to make them again before a restore."""
        self._save_lock = threading.Lock()
        self._kept_trace: KeptTrace | None = None
        if _is_in_a_notebook() and os.environ.get(NOTEBOOK_SWITCH) != "0":
            self._keep_trace()

    def _repr_html_(self) -> str | None:
        return self._shown("system")

    def subscribe(self, callback: Subscriber) -> None:
        """Have the callback given the events of every agent, present and future."""
        require_sync(callback, "a subscriber")
        self._subscribers += (callback,)
        for agent in self.agents.values():
            agent.subscribe(callback)

    def step(self) -> bool:
        """One cycle for each agent that has something to do. True if there is more to do at once."""
        require_no_batch(self._kernel)
        if not self._kernel.has_workers:  # setting a signal handler would double the cost of a short step
            return driving.step(self._kernel)
        with DelayedCtrlC(self._kernel):
            has_more = driving.step(self._kernel)
            self._kernel.free_loop_if_ended()
        return has_more

    def run(self, seconds: float = math.inf, *, keep_waiting: bool = False) -> None:
        """Until nothing more can happen, `.stopMAS`, the end of the world, or for so long on the clock.

        With `keep_waiting`, having nothing to do does not end it: it waits for other threads' calls, until `close`.
        """
        require_no_batch(self._kernel)
        if not self.scheduler.is_stopped:
            driving.run(self._kernel, seconds, self._is_over, keep_waiting=keep_waiting)

    def next_time(self) -> float:
        """For a host with its own loop: when `step` next has something to do, by the clock, or infinity."""
        kernel = self._kernel
        with kernel.reading():
            if self.scheduler.is_stopped or (self.world is not None and self.world.is_over()):
                return math.inf
            due = kernel.next_time()
            return self.clock.now() if kernel.has_work else due

    def call_at(self, time: float, callback: Callable[[], object]) -> Timer:
        """Have the callback called when the clock reaches that time, unless the result's `cancel()` is called first."""

        @needs_round
        def call(_: object) -> None:
            try:
                callback()
            except Exception:
                logger.exception("a callback for the time %s failed", time)

        with self._kernel.lock:
            timer = self.scheduler.at(time, call)
        self._kernel.wake()
        return timer

    def fingerprint(self) -> Hashable:
        """Equal for two systems at rest whose agents will behave alike. It is good for this process only."""
        from bdi.snapshots.fingerprint import fingerprint

        with self._kernel.reading(*self._residents()):
            return fingerprint(self.society)

    def close(self) -> None:
        """Drop every goal, and run `cleanup`. If something is running the agents, this returns at once."""
        self._kernel.ends_when_empty = True
        self._close(self._residents())

    async def aclose(self) -> None:
        """As `close`, in the host's event loop."""
        self._kernel.ends_when_empty = True
        await self._aclose(self._residents())

    def snapshot(self) -> str:
        """The agents' whole state, as JSON text. Raises `SnapshotError`, naming any value that can't be saved."""
        from bdi.runtime import saving

        return saving.snapshot(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot to a file, which is never left half written."""
        from bdi.runtime import saving

        saving.save(self, path)

    def restore(self, data: str | bytes) -> list[str]:
        """Replace the agents' state with a snapshot's. The result says what could not go on as it was."""
        from bdi.runtime import saving

        notes = saving.restore(self, data)
        if self._kept_trace is not None and not self._kept_trace.has_given_way:
            self._keep_trace()
        return notes

    def record(self, path: str | os.PathLike[str]) -> AbstractContextManager[None]:
        """While inside this, write a trace that also has the run's inputs, so that `bdi.replay` can repeat it."""
        from bdi.runtime.recording import recording

        return recording(self, path)

    async def __aenter__(self) -> Self:
        from bdi.runtime.hosting import Hosting, import_ahead

        if self._hosting is None:
            await import_ahead(any(each.mind.program.managed or each.library.resources for each in self._residents()))
        if self._hosting is None or self._kernel.thread != threading.get_ident():
            self._hosting = Hosting(self._kernel, self.close)
        elif not self._hosting.users:
            raise RuntimeError("the agents are still being paused, by an `async with` that has not ended")
        self._hosting.users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        """Pause the plans, and wait until their actions have stopped and their `on_pause` has run."""
        kernel, hosting = self._kernel, self._hosting
        assert hosting is not None
        hosting.users -= 1
        if hosting.users:
            return
        try:
            with kernel.working():
                kernel.begin_stopping(self._residents(), False, self.grace)
            await hosting.until(lambda: all(map(kernel.is_settled, kernel.stopping)))
        finally:
            self._hosting = None
            hosting.end()

    def _keep_trace(self) -> None:
        """From the agents as they stand now."""
        from bdi.runtime.notebook import KeptTrace

        with self._kernel.lock:
            if self._kept_trace is not None:
                self._kept_trace.close()
            self._kept_trace = KeptTrace(self._kernel)
            for agent in self.agents.values():
                self._trace(agent, self._kept_trace.writer)

    def _trace(self, agent: Agent, writer: Any) -> None:
        if self._kept_trace is not None and writer is not self._kept_trace.writer:
            self._kept_trace.give_way()
        writer.follow(agent.mind)
        if self.simulation is not None:
            from bdi.runtime.pictures import draw_into

            draw_into(writer, self.simulation)

    def _shown(self, name: str) -> str | None:
        """None leaves it to `repr`."""
        return None if self._kept_trace is None else self._kept_trace.as_html(name)

    def _is_over(self) -> bool:
        return self.scheduler.is_stopped or (self._is_closed and not self._kernel.stopping)

    def _residents(self) -> list[Resident]:
        return [agent._resident for agent in list(self.agents.values())]

    def _close(self, residents: list[Resident]) -> None:
        kernel = self._kernel
        kernel.submit(self._begin_closing, residents)
        if kernel.thread is None and not (kernel.is_working or kernel.is_busy or kernel.has_tasks_in_running_loop):
            driving.run(kernel, math.inf, lambda: not kernel.stopping)

    async def _aclose(self, residents: list[Resident]) -> None:
        kernel = self._kernel
        if kernel.thread is None and not (kernel.is_working or kernel.is_busy):
            kernel.submit(self._begin_closing, residents)
            kernel.halt_settled()
            if not any(resident.mind.is_alive for resident in residents):  # so the other agents need not be run
                return
        async with self:
            assert self._hosting is not None
            self._close(residents)
            await self._hosting.until(lambda: not any(resident.mind.is_alive for resident in residents))

    def _begin_closing(self, residents: Iterable[Resident]) -> None:
        if self.scheduler.is_stopped:  # one agent's `cleanup` can't run unless the others are closed too
            residents = self._residents()
        self._kernel.begin_stopping(residents, True, self.grace)
        are_all_stopping = len(self._kernel.stopping) >= len(self.agents)
        self._is_closed = are_all_stopping and all(resident.is_closed for resident in self._residents())
        if self._is_closed and self.scheduler.is_stopped:  # `cleanup` is owed after `.stopMAS` too
            self.scheduler.is_stopped = False
            if self._kernel.journal is not None:
                self._kernel.journal.note("", "go_on", ())

    def _admit(self, agent: Agent) -> None:
        with self._kernel.lock:
            if agent.name in self.agents:
                raise ValueError(f"there is an agent named {agent.name} already")
            if self._kernel.journal is not None and not self._kernel.is_muted:
                self._kernel.journal.note(agent.name, "join", (agent.library, agent.mind.seed))
            if self.simulation is not None:
                agent._resident.enter_world()
            self.agents[agent.name] = agent
            self.society.members[agent.name] = agent.mind
            self._kernel.unstarted.append(agent._resident)
            self._is_closed = False
            if not self._kernel.is_muted:
                self._kernel.ends_when_empty = False
                if not self.society.departed:
                    self._first_names.add(agent.name)
        if self._kept_trace is not None and self._kept_trace.writer.is_open:
            self._trace(agent, self._kept_trace.writer)
        for callback in self._subscribers:
            agent.subscribe(callback)
        if self._kernel.thread is not None:
            self._kernel.wake()

    def _create_agent(self, creator: Member, name: str, file: str | None) -> None:
        parent = self.agents[creator.name]
        beside = [Path(source.file).parent for source in parent.library.sources]
        folders = [*beside, *self.plan_folders, *map(Path, os.environ.get(SEARCH_PATH, "").split(os.pathsep)), Path()]
        library = Library() if file is None else load_once(file, folders)
        with self._kernel.unrecorded_inputs():
            from bdi.runtime.agent import Agent

            child = Agent(library, name=name, system=self)._resident
            self._kernel.unstarted.pop()
            try:
                child.start_as_child_of(parent._resident)
            except LoadError:
                self.society.remove(child.mind)
                raise

    def _forget_agent(self, name: str) -> None:
        del self.agents[name]
        if self.simulation is not None:
            del self.simulation.bodies[name]
        if len(departed := self.society.departed) > 2 * (len(self._first_names) + MAX_DEPARTED):
            first = dict.fromkeys([each for each in departed if each in self._first_names])
            self.society.departed = [*first, *departed[-MAX_DEPARTED:]]


def _is_in_a_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _clock(choice: ClockChoice) -> Clock:
    if choice is None or choice == "real":
        return RealClock()
    if choice == "virtual":
        return VirtualClock()
    if isinstance(choice, str):
        raise ValueError(f"the clock is 'real' or 'virtual', not {choice!r}")
    return choice
