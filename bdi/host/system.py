"""`System`, a group of agents that share a clock, can message each other, and may share a world."""

from __future__ import annotations

import math
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from bdi.core.clocks import Clock, RealClock, VirtualClock
from bdi.core.evaluator import logger
from bdi.core.events import Event
from bdi.core.scheduler import Scheduler, Timer, needs_round
from bdi.host.agent_host import AgentHost
from bdi.host.batches import require_no_batch
from bdi.host.loading import load_once
from bdi.host.messages import require_sync
from bdi.host.running import sync_runner
from bdi.host.running.ctrl_c import DelayedCtrlC
from bdi.host.running.runner import Runner
from bdi.host.simulation import Simulation
from bdi.host.world import World
from bdi.language.loader import SEARCH_PATH
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.registry import AgentRegistry
from bdi.model import Library, LoadError
from bdi.model.shared_resources import ResourceDeclarations
from bdi.stdlib import performatives

if TYPE_CHECKING:
    from bdi.host.agent import Agent
    from bdi.host.durable.durability import Durability
    from bdi.host.notebook_trace import KeptTrace
    from bdi.host.running.asyncio_runner import AsyncioRunner
    from bdi.nodes.broker import Broker
    from bdi.store import Location, Store

ClockChoice: TypeAlias = Clock | Literal["real", "virtual"] | None
Subscriber: TypeAlias = Callable[[Event], object]
MAX_PENDING = 100_000
GRACE = 30
KEEP_ENDED = timedelta(days=7)
"""How long a goal with an id is remembered after it has ended."""
MAX_DEPARTED = 500
"""How many names of agents that came and went are kept for snapshots, beside those that the system began with."""
NOTEBOOK_SWITCH = "BDI_NOTEBOOK_TRACE"


class System:
    """A group of agents that take their cycles in a fixed order, on one thread. Give it to each as `system=`."""

    def __init__(
        self,
        *,
        clock: ClockChoice = None,
        seed: int = 0,
        world: World[Any] | None = None,
        max_pending: int = MAX_PENDING,
        grace: float = GRACE,
        keep_ended: float | timedelta = KEEP_ENDED,
        store: Location | Store | None = None,
        standby: bool = False,
        node: str | None = None,
        broker: Broker | str | None = None,
    ) -> None:
        """With a `store`, which is a file's path or a `postgresql://` URL, the agents go on from where they were.

        If another writer has it open, `standby` waits until that one has gone. With a name as a `node`, and a
        `broker`, the agents can reach those of the other nodes.
        """
        if world is not None and store is not None:
            raise ValueError("a world's state can't be saved, so its agents can have no store")
        if standby and store is None:
            raise ValueError("standby waits for a store, so it needs store=")
        if world is not None and clock is not None:
            raise ValueError("a world brings its own clock")
        if max_pending < 1 or not grace >= 0:
            raise ValueError("max_pending must be at least 1, and grace at least 0")
        keep_ended = keep_ended.total_seconds() if isinstance(keep_ended, timedelta) else keep_ended
        if not keep_ended >= 0:
            raise ValueError(f"keep_ended must be at least 0 seconds, but it is {keep_ended}")
        self.seed = seed
        self.world = world
        self.simulation = None if world is None else Simulation(world)
        self.clock: Clock = self.simulation or _clock(clock)
        self.agents: dict[str, Agent] = {}
        self.plan_folders: list[Path] = []
        """Where `.create_agent` looks for a file that is not beside its creator's."""
        self.scheduler = Scheduler(self.clock)
        self.scheduler.steps = None if self.simulation is None else self.simulation.on_step
        self.registry = AgentRegistry(
            self.scheduler, performatives.ROUTES, self._create_agent, self._forget_agent, grace
        )
        self.runner = Runner(self.registry, self.clock, self.simulation, max_pending)
        self._resources = ResourceDeclarations()
        self.runner.keep_ended = keep_ended
        self._subscribers: tuple[Subscriber, ...] = ()
        self._hosting: AsyncioRunner | None = None
        self.is_closed = False
        self._first_names: set[str] = set()
        """The agents that the host made before any had left. It is likely to make them again before a restore."""
        self.save_lock = threading.Lock()
        self._kept_trace: KeptTrace | None = None
        if _is_in_a_notebook() and os.environ.get(NOTEBOOK_SWITCH) != "0":
            self._keep_trace()
        self.durability: Durability | None = None
        """For bdi's own tools. It is not part of the public interface."""
        if store is not None or node is not None or broker is not None:
            self._open(store, standby, node, broker)

    def _open(
        self, store: Location | Store | None, standby: bool, node: str | None, broker: Broker | str | None
    ) -> None:
        """Open the store, and then join the other nodes."""
        from bdi.host import joining, saving

        settings = None if node is None and broker is None else joining.checked_broker(self.runner, node, broker)
        if store is not None:
            self.durability = self.runner.store = saving.durability_for(self, store, standby)
        try:
            if node is not None and settings is not None:
                self.runner.node = joining.join(self.runner, node, settings, self.durability)
            elif self.durability is not None:
                joining.stored_id(self.durability, None)
        except BaseException:
            self.close()
            raise

    @property
    def grace(self) -> float:
        """The seconds to wait for work to stop.

        Pausing and closing wait so many real seconds for handlers and actions. A plan that has stopped waits so long
        for a partner on another node that it had delegated to.
        """
        return self.registry.grace

    @grace.setter
    def grace(self, seconds: float) -> None:
        self.registry.grace = seconds

    def _repr_html_(self) -> str | None:
        return self.as_html("system")

    def subscribe(self, callback: Subscriber) -> None:
        """Have the callback given the events of every agent, present and future."""
        require_sync(callback, "a subscriber")
        self._subscribers += (callback,)
        for agent in self.agents.values():
            agent.subscribe(callback)

    def step(self) -> bool:
        """Run one cycle of each agent that has something to do. Return True if there is more to do at once."""
        require_no_batch(self.registry)
        if not self.runner.has_workers:  # setting a signal handler would double the cost of a short step
            return sync_runner.step(self.runner)
        with DelayedCtrlC(self.runner):
            has_more = sync_runner.step(self.runner)
            self.runner.free_loop_if_ended()
        return has_more

    def run(self, seconds: float = math.inf, *, keep_waiting: bool = False) -> None:
        """Run until nothing more can happen, `.stopMAS`, the end of the world, or for so long on the clock.

        With `keep_waiting`, or on a node, having nothing to do does not end it: it waits for input, until `close`.
        """
        require_no_batch(self.registry)
        if self.durability is not None:
            self.durability.require_no_failure()
        node = self.runner.node
        if not self.scheduler.is_stopped:
            sync_runner.run(self.runner, seconds, self._is_over, keep_waiting=keep_waiting or node is not None)
        if node is not None and node.error is not None:
            raise node.error

    def wait_for_agents(self, names: Iterable[str], seconds: float = 60) -> list[str]:
        """Block until some node has each of these agents, or for so long. Return the names that are still missing."""
        missing = [name for name in ([names] if isinstance(names, str) else names) if name not in self.agents]
        return missing if self.runner.node is None else self.runner.node.wait_for(missing, seconds)

    def next_time(self) -> float:
        """Return the clock's time at which `step` next has something to do, or infinity."""
        runner = self.runner
        with runner.reading():
            if self.scheduler.is_stopped or (self.world is not None and self.world.is_over()):
                return math.inf
            due = runner.next_time()
            has_mail_to_send = runner.node is not None and runner.node.has_mail_to_send
            return self.clock.now() if runner.has_work or has_mail_to_send else due

    def call_at(self, time: float, callback: Callable[[], object]) -> Timer:
        """Have the callback called when the clock reaches that time, unless the result's `cancel()` is called first."""

        @needs_round
        def call(_: object) -> None:
            try:
                callback()
            except Exception:
                logger.exception("a callback for the time %s failed", time)

        with self.runner.lock:
            timer = self.scheduler.at(time, call)
        self.runner.wake()
        return timer

    def fingerprint(self) -> Hashable:
        """Return a value that is equal for two idle systems that will behave alike. It holds in this process only."""
        from bdi.persistence.fingerprint import fingerprint

        with self.runner.reading(*self.agent_hosts()):
            return fingerprint(self.registry)

    def close(self) -> None:
        """Drop every goal, and run `cleanup`. If something is running the agents, this returns at once.

        With a store, pause the plans instead, commit, and let the store go. No goal is dropped.
        """
        self.runner.ends_when_empty = True
        self.close_agents(self.agent_hosts())

    async def aclose(self) -> None:
        """Close the system as `close` does, in the host's event loop, and wait until its agents have stopped."""
        self.runner.ends_when_empty = True
        await self.aclose_agents(self.agent_hosts())
        if self.runner.node is not None:
            import asyncio

            await asyncio.to_thread(self.runner.node.close)

    def snapshot(self) -> str:
        """Return the agents' whole state as JSON text. Raise `SnapshotError`, naming any value that can't be saved."""
        from bdi.host import saving

        return saving.snapshot(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot to a file, which is never left half written."""
        from bdi.host import saving

        saving.save(self, path)

    def restore(self, data: str | bytes) -> list[str]:
        """Replace the agents' state with a snapshot's. Return a note on each thing that could not go on as it was."""
        from bdi.host import saving

        notes = saving.restore(self, data)
        if self._kept_trace is not None and not self._kept_trace.has_given_way:
            self._keep_trace()
        return notes

    def record(self, path: str | os.PathLike[str]) -> AbstractContextManager[None]:
        """Return a block that writes a trace with the run's inputs, so that `bdi.replay` can repeat the run."""
        from bdi.host.recording import recording

        return recording(self, path)

    async def __aenter__(self) -> Self:
        from bdi.host.running.asyncio_runner import AsyncioRunner, import_ahead

        if self._hosting is None:
            await import_ahead(any(each.core.program.managed or each.library.resources for each in self.agent_hosts()))
        if self._hosting is None or self.runner.thread != threading.get_ident():
            self._hosting = AsyncioRunner(self.runner, self.close)
        elif not self._hosting.users:
            raise RuntimeError("the agents are still being paused, by an `async with` that has not ended")
        self._hosting.users += 1
        return self

    async def __aexit__(self, raised: object, *_: object) -> None:
        """Pause the plans, and wait until their actions have stopped and their `on_pause` has run."""
        runner, hosting = self.runner, self._hosting
        assert hosting is not None
        hosting.users -= 1
        if hosting.users:
            return
        try:
            if not self._is_store_closed():
                with runner.working():
                    runner.stopper.begin(self.agent_hosts(), self.grace, closes=False)
                await hosting.until(lambda: self._is_store_closed() or runner.stopper.are_settled())
        finally:
            self._hosting = None
            hosting.end()
            runner.commit()
        if self.durability is not None and raised is None:
            self.durability.require_no_failure()

    # For `Agent` and bdi's own tools. Like `runner`, these are not part of the public interface.

    def agent_hosts(self) -> list[AgentHost]:
        """List the engine's side of each agent."""
        return [agent.agent_host for agent in list(self.agents.values())]

    def admit(self, agent: Agent) -> None:
        """Add a new agent to the system. It starts before the next round."""
        with self.runner.lock:
            if agent.name in self.agents and self.durability is not None:
                self.durability.recovery.hide()
            if agent.name in self.agents:
                raise ValueError(f"there is an agent named {agent.name} already")
            if self.runner.node is not None:
                self.runner.node.admit(agent.name, agent.library)
            if agent.library.resources:
                self._resources.add(agent.name, agent.library)
            if not self.runner.is_muted:
                self.runner.note_input(agent.name, "join", (agent.library, agent.core.seed))
            if self.simulation is not None:
                agent.agent_host.enter_world()
            self.agents[agent.name] = agent
            self.registry.members[agent.name] = agent.core
            if self.durability is not None:
                self.durability.note_joined(agent.core)
            self.runner.unstarted.append(agent.agent_host)
            self.scheduler.must_return = True
            self.is_closed = False
            if not self.runner.is_muted:
                self.runner.ends_when_empty = False
                if not self.registry.departed:
                    self._first_names.add(agent.name)
        if self._kept_trace is not None and self._kept_trace.writer.is_open:
            self.trace_into(agent, self._kept_trace.writer)
        for callback in self._subscribers:
            agent.subscribe(callback)
        if self.runner.thread is not None:
            self.runner.wake()

    def trace_into(self, agent: Agent, writer: Any) -> None:
        """Have a writer trace an agent, and the world if there is one."""
        if self._kept_trace is not None and writer is not self._kept_trace.writer:
            self._kept_trace.give_way()
        writer.follow(agent.core)
        if self.simulation is not None:
            from bdi.host.world_pictures import trace_pictures

            trace_pictures(writer, self.simulation)

    def as_html(self, name: str) -> str | None:
        """Return the trace that a notebook keeps, as a page. Outside a notebook return None, so that `repr` is used."""
        return None if self._kept_trace is None else self._kept_trace.as_html(name)

    def close_agents(self, agent_hosts: list[AgentHost]) -> None:
        """Close these agents. Unless something else is running the system, run it until they have stopped."""
        runner = self.runner
        may_run = runner.thread is None and not (runner.is_working or runner.is_busy)
        if (durability := self._store_to_close(agent_hosts)) is not None:
            runner.submit(durability.close, self.grace)
            if may_run and not (self._is_store_closed() or runner.has_tasks_in_running_loop):
                sync_runner.run(runner, math.inf, self._is_store_closed)
            elif may_run:
                runner.free_loop_if_ended()
            return
        if may_run and self.durability is not None:
            with runner.working():
                self.durability.begin()
        runner.submit(self._begin_closing, agent_hosts)
        if may_run and not runner.has_tasks_in_running_loop:
            sync_runner.run(runner, math.inf, lambda: not runner.stopping)

    async def aclose_agents(self, agent_hosts: list[AgentHost]) -> None:
        """Close these agents in the host's event loop, and wait until they have stopped."""
        runner = self.runner
        if (durability := self._store_to_close(agent_hosts)) is not None:
            runner.submit(durability.close, self.grace)
            if not self._is_store_closed():
                async with self:
                    assert self._hosting is not None
                    await self._hosting.until(self._is_store_closed)
            return
        if runner.thread is None and not (runner.is_working or runner.is_busy) and self.durability is None:
            runner.submit(self._begin_closing, agent_hosts)
            runner.halt_settled()
            if 0 < len(runner.stopping) < len(self.agents):
                from bdi.host.running.asyncio_runner import run_closing_agents

                await run_closing_agents(runner)
            if not any(agent_host.core.is_alive for agent_host in agent_hosts):  # so the other agents need not be run
                return
        async with self:
            assert self._hosting is not None
            self.close_agents(agent_hosts)
            await self._hosting.until(lambda: not any(agent_host.core.is_alive for agent_host in agent_hosts))

    def _store_to_close(self, agent_hosts: list[AgentHost]) -> Durability | None:
        """Return the link to the store, if closing these agents is the end of the whole system."""
        if self.durability is None or not (self.runner.ends_when_empty or self._is_store_closed()):
            return None
        staying = [each for each in self.agent_hosts() if each.core.made_from is None and each not in agent_hosts]
        return self.durability if self._is_store_closed() or not staying else None

    def _is_store_closed(self) -> bool:
        return self.durability is not None and self.durability.error is not None

    def _keep_trace(self) -> None:
        """Start a new trace in memory for a notebook, from the agents as they are now."""
        from bdi.host.notebook_trace import KeptTrace

        with self.runner.lock:
            if self._kept_trace is not None:
                self._kept_trace.close()
            self._kept_trace = KeptTrace(self.runner)
            for agent in self.agents.values():
                self.trace_into(agent, self._kept_trace.writer)

    def _is_over(self) -> bool:
        return self.scheduler.is_stopped or (self.is_closed and not self.runner.stopping)

    def _begin_closing(self, agent_hosts: Iterable[AgentHost]) -> None:
        if self.scheduler.is_stopped:  # one agent's `cleanup` can't run unless the others are closed too
            agent_hosts = self.agent_hosts()
        self.runner.stopper.begin(agent_hosts, self.grace, closes=True)
        are_all_stopping = len(self.runner.stopping) >= len(self.agents)
        self.is_closed = are_all_stopping and all(agent_host.is_closed for agent_host in self.agent_hosts())
        if self.is_closed and self.scheduler.is_stopped:  # `cleanup` is owed after `.stopMAS` too
            self.scheduler.is_stopped = False
            self.runner.note_input("", "go_on", ())

    def _create_agent(self, creator: MemberCore, name: str, file: str | None) -> None:
        parent = self.agents[creator.name]
        beside = [Path(source.file).parent for source in parent.library.sources]
        folders = [*beside, *self.plan_folders, *map(Path, os.environ.get(SEARCH_PATH, "").split(os.pathsep)), Path()]
        library = Library() if file is None else load_once(file, folders)
        with self.runner.unrecorded_inputs():
            from bdi.host.agent import Agent

            child = Agent(library, name=name, system=self).agent_host
            self.runner.unstarted.pop()
            try:
                child.start_as_child_of(parent.agent_host)
            except LoadError:
                self.registry.remove(child.core)
                raise

    def _forget_agent(self, name: str) -> None:
        if self.durability is not None:
            self.durability.note_left(self.agents[name].core)
        del self.agents[name]
        self._resources.remove(name)
        if self.simulation is not None:
            del self.simulation.bodies[name]
        if len(departed := self.registry.departed) > 2 * (len(self._first_names) + MAX_DEPARTED):
            first = dict.fromkeys([each for each in departed if each in self._first_names])
            self.registry.departed = [*first, *departed[-MAX_DEPARTED:]]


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
