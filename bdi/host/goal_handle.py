"""The host's handle on a goal."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.host.batches import open_batch, require_no_batch
from bdi.host.host_goals import HostGoal
from bdi.host.pause_and_close import own_pursuits
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.states import State
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms
from bdi.terms.unification import detached
from bdi.terms.values import to_python

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost


class GoalFailed(Exception):  # noqa: N818 - it reads as what happened
    """A goal that was awaited has ended without being achieved. The message says why."""

    def __init__(self, goal: AdoptedGoal) -> None:
        super().__init__(goal.why())
        self.goal = goal
        self.state = goal.state


class AdoptedGoal:
    """What `Agent.adopt` returns, and `Agent.goals` lists."""

    __slots__ = ("_args", "_clauses", "_failure", "_pursuit", "_agent_host", "_state", "_waiters", "name")

    def __init__(self, agent_host: AgentHost, name: str, args: Terms, clauses: Mapping[str, Any]) -> None:
        self._agent_host = agent_host
        self.name = name
        self._args = args
        self._clauses = clauses
        self._state = State.NEW
        self._pursuit: HostGoal | None = None
        self._failure: Failure | None = None
        self._waiters: tuple[Callable[[], None], ...] = ()

    def __str__(self) -> str:
        return show_literal(self.name, self._args)

    def __repr__(self) -> str:
        return f"<goal {self}, {self.state}>"

    @property
    def state(self) -> State:
        """A plain goal is `active` from when it is posted until it ends."""
        pursuit = self._pursuit
        return pursuit.state if isinstance(pursuit, LiveGoal) and not self._state.has_ended else self._state

    @property
    def values(self) -> tuple[Any, ...]:
        """Its arguments. Once it is achieved, those that were `bdi.ANY` have the values that its plan gave them."""
        pursuit = self._pursuit
        args = pursuit.result if isinstance(pursuit, LiveGoal) and pursuit.state is State.ACHIEVED else self._args
        return tuple(map(to_python, args))

    def why(self) -> str:
        """Why it is in the state that it is in."""
        from bdi.explain.why import why_adopted

        with self._agent_host.runner.reading(self._agent_host):
            return why_adopted(self._agent_host.core, self.name, self._args, self.state, self._pursuit, self._failure)

    def drop(self) -> None:
        if (batch := open_batch(self._agent_host)) is not None:
            batch.calls.append((self._drop, ()))
        else:
            self._agent_host.runner.submit(self._drop)

    async def wait(self) -> None:
        """Until it ends. Raises `GoalFailed` unless it was achieved. Being cancelled leaves the goal as it is."""
        import asyncio

        from bdi.host.action_workers import call_in

        if not self.state.has_ended:
            require_no_batch(self._agent_host.runner)
            loop, runner = asyncio.get_running_loop(), self._agent_host.runner
            ended = loop.create_future()

            def tell() -> None:
                call_in(loop, lambda: ended.done() or ended.set_result(None))  # type: ignore[func-returns-value]

            runner.submit(self._when_ended, tell)
            try:
                await ended
            finally:
                runner.submit(self._stop_telling, tell)
        if self.state is not State.ACHIEVED:
            raise GoalFailed(self) from (self._failure.exception if self._failure else None)

    def _post(self) -> None:
        if self._state.has_ended:
            return
        if self._agent_host.is_closed or not self._agent_host.core.is_alive:
            self._end(State.DROPPED, None)
            return
        try:
            self._follow(self._agent_host.adopt(self.name, self._args, self._clauses))
        except Exception as error:
            self._end(State.FAILED, Failure.of(error))
            self._agent_host.core.report(Failure.of(error))

    def _follow(self, pursuit: HostGoal) -> None:
        self._pursuit, self._state = pursuit, State.ACTIVE
        if isinstance(pursuit, LiveGoal):
            pursuit.done_callbacks = pursuit.done_callbacks or []
            pursuit.done_callbacks.append(self._goal_ended)
        else:
            pursuit.done_callbacks += (self._intention_ended,)

    def _goal_ended(self, goal: LiveGoal) -> None:
        self._end(goal.state, goal.failure)

    def _intention_ended(self, intention: Intention, failure: Failure | None) -> None:
        if intention.was_dropped or not self._agent_host.core.is_alive:
            self._end(State.DROPPED, None)
        else:
            self._end(State.ACHIEVED if failure is None else State.FAILED, failure)

    def _end(self, state: State, failure: Failure | None) -> None:
        if not self._state.has_ended:
            self._state, self._failure = state, failure
            waiters, self._waiters = self._waiters, ()
            for tell in waiters:
                tell()

    def _when_ended(self, tell: Callable[[], None]) -> None:
        if self.state.has_ended:
            tell()
        else:
            self._waiters += (tell,)

    def _stop_telling(self, tell: Callable[[], None]) -> None:
        self._waiters = tuple([each for each in self._waiters if each is not tell])

    def _drop(self) -> None:
        if self._pursuit is None:
            self._end(State.DROPPED, None)
        elif not self.state.has_ended:
            self._agent_host.drop(self._pursuit)

    def _lose(self) -> None:
        """A restore has replaced the goal."""
        self._pursuit = None
        self._end(State.DROPPED, None)

    def _withdraw(self) -> None:
        """Drop it, unless it is one goal with another that the host has adopted and still wants."""
        pursuit = self._pursuit
        if isinstance(pursuit, LiveGoal) and any(
            each is not self and each._clauses is not _SEEN for each in _handles(pursuit)
        ):
            pursuit.done_callbacks = [each for each in pursuit.done_callbacks if each != self._goal_ended]
        else:
            self._drop()


_SEEN: Mapping[str, Any] = {}
"""The clauses of a handle that only looks at a goal, which the host did not adopt through it."""


def live_goals(agent_host: AgentHost) -> list[AdoptedGoal]:
    core = agent_host.core
    managed: list[HostGoal] = [*core.engine.goals()] if core.engine else []
    plain = [each for each in own_pursuits(core) if isinstance(each, Intention)]
    posted = [handle for pursuit in managed + plain if (handle := _handle_on(agent_host, pursuit)) is not None]
    return posted + _unposted(agent_host)


def unfinished_handles(agent_host: AgentHost) -> list[AdoptedGoal]:
    core = agent_host.core
    pursuits: list[HostGoal] = [*(core.engine.goals() if core.engine else ()), *core.intentions.values()]
    return [handle for pursuit in pursuits for handle in _handles(pursuit)] + _unposted(agent_host)


def _unposted(agent_host: AgentHost) -> list[AdoptedGoal]:
    arriving = [goal for goal in agent_host.runner.arriving if goal._agent_host is agent_host]
    return [goal for goal in agent_host.waiting_goals + arriving if not goal.state.has_ended]


def _handles(pursuit: HostGoal) -> list[AdoptedGoal]:
    owners = [getattr(callback, "__self__", None) for callback in pursuit.done_callbacks]
    return [owner for owner in owners if isinstance(owner, AdoptedGoal)]


def _handle_on(agent_host: AgentHost, pursuit: HostGoal) -> AdoptedGoal | None:
    if handles := _handles(pursuit):
        return handles[0]
    if isinstance(pursuit, LiveGoal):
        name, args = pursuit.label.name, pursuit.label.args
    else:
        calls = [(event, frame) for frame in frames.stack(pursuit.frame) if (event := frames.event_of(frame))]
        if not calls or calls[-1][0].operator != "+!":
            return None
        name, args = calls[-1][0].name, detached(calls[-1][1][3:])
    handle = AdoptedGoal(agent_host, name, args, _SEEN)
    handle._follow(pursuit)
    return handle
