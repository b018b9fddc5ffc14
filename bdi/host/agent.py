"""`Agent`, the class through which a host program gives an agent code, beliefs and goals, and runs it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypedDict, TypeVar, Unpack, overload

from bdi.host import queries
from bdi.host.actions.callables import HostAction, HostFunction, HostPredicate
from bdi.host.actions.python_plans import PlanStep, with_plan
from bdi.host.agent_host import AgentHost
from bdi.host.batches import BatchBlock, open_batch
from bdi.host.failed_goal import FailedGoal
from bdi.host.goal_handle import AdoptedGoal, checked_id, goal_with_id, live_goals
from bdi.host.host_goals import check_clauses, require_same
from bdi.host.loading import load, parse
from bdi.host.messages import Message, as_filter, checked_content, require_sync
from bdi.host.percepts import Given, fact_of
from bdi.host.system import ClockChoice, Subscriber, System
from bdi.messaging.mailbox import MemberCore
from bdi.model import Library
from bdi.model.errors import did_you_mean
from bdi.stdlib import CATALOGUE
from bdi.stdlib.outsiders import as_sender

if TYPE_CHECKING:
    from uuid import UUID

    from bdi.lifecycle.option_preview import PlanOption

GoalId: TypeAlias = "str | int | UUID"
Function = TypeVar("Function", bound=Callable[..., Any])
Filter = TypeVar("Filter", bound=Callable[[Message], object])


class ActionSettings(TypedDict, total=False):
    """The keywords of `Agent.action`."""

    blocking: bool
    timeout: float | None
    repeatable: bool
    cancellable: bool


class Agent:
    """An agent made from a library of plans. Its methods for input and queries are safe from any thread or action."""

    on_created: ClassVar[list[Callable[[Agent], None]]] = []
    """Each is called with every new agent: for tools that watch them all."""

    def __init__(
        self,
        library: Library,
        *,
        name: str = "agent",
        clock: ClockChoice = None,
        seed: int | None = None,
        system: System | None = None,
        **options: Any,
    ) -> None:
        """Create an agent in `system`, or in a new system. The options are that `System`'s, such as `store`."""
        if not isinstance(library, Library):
            raise TypeError("Agent takes a Library; for a file or for text, use Agent.from_file or Agent.from_source")
        if system is not None and (clock is not None or options):
            raise ValueError(f"an agent in a system uses the system's {', '.join(options) or 'clock'}")
        self.name = name
        self.system = system or System(clock=clock, seed=seed or 0, **options)
        self._runner = self.system.runner
        try:
            self.agent_host = AgentHost(self._runner, name, library, self.system.seed if seed is None else seed)
            """For bdi's own tools. It is not part of the public interface."""
            self.system.admit(self)
        except BaseException:
            if system is None:
                self.system.close()  # which lets its store go
            raise
        if system is None:
            self._runner.ends_when_empty = True
        for callback in self.on_created:
            callback(self)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], *, name: str | None = None, **options: Any) -> Self:
        """Create an agent from a plan file, named after it unless a name is given. The options are `Agent`'s."""
        return cls(load(path), name=name or Path(path).stem, **options)

    @classmethod
    def from_source(cls, text: str, **options: Any) -> Self:
        """Create an agent from the text of a plan file. The options are `Agent`'s."""
        return cls(parse(text), **options)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def _repr_html_(self) -> str | None:
        return self.system.as_html(self.name)

    @property
    def library(self) -> Library:
        """The library that the agent was given, together with its plans that were written in Python."""
        return self.agent_host.library

    @property
    def core(self) -> MemberCore:
        """The engine's state for this agent. It is for bdi's own tools, and is not part of the public interface."""
        return self.agent_host.core

    # The host's code.

    @overload
    def action(
        self, function: Function, /, *, name: str | None = None, **settings: Unpack[ActionSettings]
    ) -> Function: ...
    @overload
    def action(
        self, /, *, name: str | None = None, **settings: Unpack[ActionSettings]
    ) -> Callable[[Function], Function]: ...
    def action(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Let plans call a function as a step. Returning False, or raising, fails the step.

        The engine calls it again after a pause or a restore only if it is `repeatable`. A pause cancels it unless
        it is `blocking` or not `cancellable`.
        """
        if function is None:
            return partial(self.action, name=name, **options)
        self.agent_host.add_actions({_name_for(function, name): HostAction(function, **options)})
        return function

    @overload
    def function(self, function: Function, /, *, name: str | None = None) -> Function: ...
    @overload
    def function(self, /, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def function(self, function: Any = None, /, *, name: str | None = None) -> Any:
        """Let expressions and conditions call a function. It must be pure."""
        if function is None:
            return partial(self.function, name=name)
        self.agent_host.add_function(_name_for(function, name), HostFunction(function))
        return function

    @overload
    def predicate(self, function: Function, /, *, name: str | None = None) -> Function: ...
    @overload
    def predicate(self, /, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def predicate(self, function: Any = None, /, *, name: str | None = None) -> Any:
        """Let conditions call a function that binds. It gets `bdi.ANY` for what is unbound, and gives solutions."""
        if function is None:
            return partial(self.predicate, name=name)
        self.agent_host.add_function(_name_for(function, name), HostPredicate(function))
        return function

    def plan(
        self,
        trigger: str,
        context: str | None = None,
        *,
        blocking: bool = False,
        repeatable: bool = False,
        cancellable: bool = True,
        **clauses: Any,
    ) -> Callable[[Function], Function]:
        """Make a function the body of a plan. Its parameters are named after the plan's variables."""
        if not isinstance(trigger, str):
            raise TypeError('give the plan its trigger: @agent.plan("+!goal(X)")')

        def register(function: Function) -> Function:
            agent_host, body = (
                self.agent_host,
                PlanStep(function, blocking=blocking, repeatable=repeatable, cancellable=cancellable),
            )
            agent_host.add_plan(*with_plan(agent_host.library, body, trigger, context, clauses, agent_host.free_name))
            return function

        return register

    def accept(self, accepts: Filter) -> Filter:
        """Have each message put to this function first. Usable as a decorator.

        False drops the message, True trusts it in full, and `bdi.LIMITED` keeps the limits on an outsider.
        """
        self.agent_host.set_filter(as_filter(accepts))
        return accepts

    def subscribe(self, callback: Subscriber) -> None:
        """Have the callback given each of the agent's events. If it raises, that is logged and the agent goes on."""
        require_sync(callback, "a subscriber")
        from bdi.trace.subscribers import Subscribers
        from bdi.trace.writer import TraceWriter

        if isinstance(callback, TraceWriter):
            self.system.trace_into(self, callback)
        else:
            Subscribers.add(self.core, callback)

    # Beliefs and messages.

    def believe(self, name: str, /, *values: Any) -> None:
        """Add a belief. The values are data, and are never parsed."""
        self.agent_host.give_all(((self.agent_host.believe, fact_of((name, *values))),))

    def forget(self, name: str, /, *values: Any) -> None:
        """Remove every belief that matches. `bdi.ANY` matches any value."""
        self.agent_host.give(self.agent_host.forget, *fact_of((name, *values)))

    def perceive(self, percepts: Iterable[Given]) -> None:
        """Give the whole current view, as `(name, value, ...)`. Percepts that are not in it are forgotten."""
        if type(percepts) is not list and isinstance(percepts, str | Mapping):
            raise TypeError("perceive takes all of the percepts, as in [('at', 'base')]")
        agent_host = self.agent_host
        agent_host.give_all(((agent_host.perceive, (agent_host.percepts.view(percepts),)),))

    def receive(self, sender: str, performative: str, content: Any) -> None:
        """Deliver a message from outside the system. The content is data: a name, a `Structure`, or a list of them.

        Raises `PermissionError` for what an outsider may not send: see docs/guides/trust.md.
        """
        agent_host = self.agent_host
        term = checked_content(
            sender, performative, content, self.system.registry, agent_host.bindings.accepts is not None
        )
        agent_host.give(agent_host.receive, as_sender(sender), performative, term)

    def batch(self) -> BatchBlock:
        """Make the calls in a `with` or `async with` block one change, so that no condition is evaluated between them.

        They take effect when the outermost block ends, and until then nobody sees them. If it raises, none does.
        """
        return BatchBlock(self.agent_host.batching(), self._runner.store)

    def query(self, condition: str, /, **values: Any) -> list[dict[str, Any]]:
        """Return the variables' values for each solution. Pass data as keywords, never in the condition's text."""
        with self._runner.reading(self.agent_host):
            return queries.solutions(self.core, condition, values)

    def holds(self, condition: str, /, **values: Any) -> bool:
        """Return True if the condition has a solution. Pass data as keywords, as for `query`."""
        with self._runner.reading(self.agent_host):
            return queries.holds(self.core, condition, values)

    # Goals.

    def adopt(self, name: str, /, *values: Any, id: GoalId | None = None, **clauses: Any) -> AdoptedGoal:
        """Post a goal. The other keywords are goal clauses: numbers, or for a condition, its text.

        Adopting an `id` again gives the first goal, whether it is alive or has ended, and posts nothing.
        """
        key, args = fact_of((name, *values))
        agent_host = self.agent_host
        if id is not None and (first := self.goal(id)) is not None:
            require_same(checked_id(id), first, name, args)
            if self._runner.store is not None and open_batch(self.core) is None:
                self._runner.store.flush()  # the first call may still be waiting for the disk
            return first
        check_clauses(
            self.core.program,
            clauses,
            {*agent_host.bindings.actions, *agent_host.bindings.functions} if clauses else (),
        )
        if not agent_host.knows_goal(key):
            known = {plan.trigger.literal.key for plan in self.library.plans if plan.trigger.literal.kind == "literal"}
            raise ValueError(f"{self.name} has no plan for the goal {key}{did_you_mean(key, known)}")
        goal = AdoptedGoal(agent_host, name, args, clauses)
        goal.id = None if id is None else checked_id(id)
        agent_host.give(agent_host.queue_goal, goal)
        return goal

    async def achieve(self, name: str, /, *values: Any, id: GoalId | None = None, **clauses: Any) -> AdoptedGoal:
        """Adopt a goal and wait for it. Raises `GoalFailed` unless it is achieved.

        Cancelling this drops the goal, unless it has an `id`, by which the caller can come back for it, or there
        is a store: a process that shuts down cancels its tasks, and must lose no goal.
        """
        if self._runner.thread is None:
            raise RuntimeError("nothing is running the agent; await this inside `async with agent`")
        if self._runner.store is not None:
            with self.agent_host.batching():  # the goal's end is committed before `wait` returns
                goal = self.adopt(name, *values, id=id, **clauses)
            await goal.wait()
            return goal
        goal = self.adopt(name, *values, id=id, **clauses)
        try:
            await goal.wait()
        finally:
            if id is None and not goal.state.has_ended:
                self._runner.submit(self.agent_host.withdraw_goal, goal)
        return goal

    def goal(self, id: GoalId) -> AdoptedGoal | None:
        """Return the goal that was adopted with this id, or None. One that has ended is kept for `keep_ended`."""
        if self._runner.store is not None:  # what is in memory may never have been stored
            self._runner.store.require_no_failure()
        with self._runner.reading(self.agent_host):
            return goal_with_id(self.agent_host, checked_id(id))

    @property
    def goals(self) -> list[AdoptedGoal]:
        """The goals that have not ended, whether the host or a plan posted them."""
        self._runner.queue_changes()  # so that the store knows each goal that the host may now drop
        with self._runner.reading(self.agent_host):
            return live_goals(self.agent_host)

    @property
    def failed_goals(self) -> list[FailedGoal]:
        """The latest 1,000 top-level goals that failed or expired and have not been retried, oldest first."""
        self._runner.queue_changes()  # so that the store knows each goal that the host may now retry
        with self._runner.reading(self.agent_host):
            entries = self.core.lifecycle.ensure_failed_goals().by_number.values()
            return [FailedGoal(self.agent_host, entry) for entry in entries]

    def why(self, goal: str | AdoptedGoal) -> str:
        """Explain why the latest such goal is in its present state, or why none was ever created.

        A handle is answered for its own goal, as by its `why`.
        """
        from bdi.explain.why import why

        if isinstance(goal, AdoptedGoal):
            return goal.why()
        with self._runner.reading(self.agent_host):
            return why(self.core, str(goal))

    def options(self, name: str, /, *values: Any) -> list[PlanOption]:
        """List the plans that apply to a goal now, with their net utilities and the one that would be chosen."""
        from bdi.lifecycle.option_preview import preview

        key, args = fact_of((name, *values))
        with self._runner.reading(self.agent_host):
            return preview(self.core.lifecycle.ensure_engine(), f"+!{key}", args)

    # Running. These run the whole of the agent's system.

    def step(self) -> bool:
        """Run one cycle, for a host with a loop of its own. Return True if there is more to do at once."""
        return self.system.step()

    def run(self, seconds: float = math.inf, *, keep_waiting: bool = False) -> None:
        """Run until nothing more can happen, or for so long on the agent's clock. See `System.run`."""
        self.system.run(seconds, keep_waiting=keep_waiting)

    def snapshot(self) -> str:
        """Return the agent's whole state as JSON text."""
        return self._own_system().snapshot()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot to a file, which is never left half written."""
        self._own_system().save(path)

    def restore(self, data: str | bytes) -> list[str]:
        """Replace the agent's state with a snapshot's. Return a note on each thing that could not go on as it was."""
        return self._own_system().restore(data)

    def _own_system(self) -> System:
        from bdi.host.saving import system_of

        return system_of(self)

    def record(self, path: str | os.PathLike[str]) -> AbstractContextManager[None]:
        """Return a block that writes a trace with the run's inputs, for `bdi.replay`. See `System.record`."""
        return self.system.record(path)

    async def __aenter__(self) -> Self:
        await self.system.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.system.__aexit__(*details)

    def close(self) -> None:
        """Drop the agent's goals, run `cleanup`, and stop it for good. Its beliefs can still be read.

        If it has a store to itself, it is paused and committed instead, and no goal is dropped.
        """
        self.system.close_agents([self.agent_host])

    async def aclose(self) -> None:
        """Close the agent as `close` does, in the host's event loop, and wait until it has stopped."""
        await self.system.aclose_agents([self.agent_host])


def _name_for(function: Any, name: str | None) -> str:
    if not callable(function):
        raise TypeError(f"{function!r} is not a function; to choose a name, write name=...")
    name = name or getattr(function, "__name__", "")
    if not name or name.startswith("<"):
        raise ValueError(f"a plan can't call this {name or 'function'}; give it a name=, such as 'grab' or 'arm.grab'")
    if name.startswith(".") and CATALOGUE.has(name):
        raise ValueError(f"{name} is a name in the standard library, and can't be replaced; choose another")
    return name
