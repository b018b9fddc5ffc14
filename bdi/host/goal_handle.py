"""`AdoptedGoal`, the handle through which the host reads, awaits, steers or drops a goal."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

from bdi.compiler import frames
from bdi.core.intention import Intention
from bdi.host.agent_host import AgentHost
from bdi.host.batches import require_no_batch
from bdi.host.host_goals import HostGoal, TrackedGoal, trackers_of
from bdi.host.running.pause_and_close import own_goals
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.named_goals import names_of
from bdi.lifecycle.states import State
from bdi.terms.term import Terms
from bdi.terms.unification import detached
from bdi.terms.values import to_python

MAX_ID_LENGTH = 1000


class GoalFailed(Exception):  # noqa: N818 - it reads as what happened
    """A goal that was awaited has ended without being achieved. The message says why."""

    def __init__(self, goal: AdoptedGoal) -> None:
        super().__init__(goal.why())
        self.goal = goal
        self.state = goal.state


class AdoptedGoal(TrackedGoal):
    """A handle on one of an agent's goals. `Agent.adopt` returns one, and `Agent.goals` lists them."""

    __slots__ = ("__weakref__", "_agent_host")

    def __init__(self, agent_host: AgentHost, name: str, args: Terms, clauses: Mapping[str, Any] | None) -> None:
        super().__init__(agent_host.core, name, args, clauses)
        self._agent_host = agent_host

    def __repr__(self) -> str:
        return f"<goal {self}, {self.state}>"

    @property
    def values(self) -> tuple[Any, ...]:
        """The goal's arguments. Once it is achieved, those that were `bdi.ANY` have the values that its plan gave."""
        return tuple(map(to_python, self.result))

    @property
    def result(self) -> Terms:
        """The `values` as terms. It is for bdi's own tools, and is not part of the public interface."""
        posted = self.posted
        return posted.result if isinstance(posted, LiveGoal) and posted.state is State.ACHIEVED else self.args

    def why(self) -> str:
        """Explain why the goal is in its present state."""
        from bdi.explain.why import why_adopted

        with self._agent_host.runner.reading(self._agent_host):
            return why_adopted(self._agent_host.core, self.name, self.args, self.state, self.posted, self.failure)

    def drop(self) -> None:
        """Drop the goal, unless it has ended."""
        self._agent_host.ask_to_drop(self)

    def pause(self) -> None:
        """Suspend the goal until `resume`. An action that is not repeatable is left to finish. Deadlines go on."""
        self._steer("paused", 1)

    def resume(self) -> None:
        """Undo `pause`."""
        self._steer("paused", 0)

    @property
    def priority(self) -> float | None:
        """A managed goal's priority, or None for a plain goal or one that is yet to be posted.

        Setting it overrides the goal's clauses and its motive. A plain goal raises `ValueError`.
        """
        with self._agent_host.runner.reading(self._agent_host):
            return self.posted.priority if isinstance(self.posted, LiveGoal) else None

    @priority.setter
    def priority(self, value: float) -> None:
        if isinstance(value, bool) or not isinstance(value, Real | Decimal):
            raise TypeError(f"a priority is a number, not {value!r:.80}")
        if not 0 <= value <= 1:
            raise ValueError(f"a priority is from 0 to 1, not {value}")
        if not (isinstance(self.posted, LiveGoal) or self.clauses or self._agent_host.manages(self.name, self.args)):
            raise ValueError(f"{self} is a plain goal, which has no priority. Declare it, or adopt it with priority=")
        self._steer("priority", float(value))

    def _steer(self, change: str, value: float) -> None:
        if not self.state.has_ended:
            self._agent_host.give(self._agent_host.steer_goal, self, change, value)

    async def wait(self) -> None:
        """Wait until the goal ends, and raise `GoalFailed` unless it was achieved. Cancelling this leaves the goal."""
        import asyncio

        from bdi.host.actions.workers import call_in

        runner = self._agent_host.runner
        store = runner.store
        if store is not None:
            store.require_no_failure()  # the goal's end may not have been committed
            if not self.state.has_ended:
                store.require_open()
        # With a store, the host hears of the end only once it has been committed.
        if not self.state.has_ended or (store is not None and store.error is None and runner.thread is not None):
            require_no_batch(self._core.mailbox.registry)
            loop = asyncio.get_running_loop()
            ended = loop.create_future()

            def tell(is_sure: bool = True) -> None:
                call_in(loop, lambda: ended.done() or ended.set_result(is_sure))  # type: ignore[func-returns-value]

            notify = tell if store is None else partial(store.after_commit, tell)
            waiters, give_up = {} if store is None else store.waiters, partial(tell, False)
            waiters[give_up] = None
            runner.submit(self.add_waiter, notify)
            try:
                if not await ended and store is not None:
                    store.require_open()
            finally:
                del waiters[give_up]
                runner.submit(self.remove_waiter, notify)
        if self.state is not State.ACHIEVED:
            raise GoalFailed(self) from (self.failure.exception if self.failure else None)


def live_goals(agent_host: AgentHost) -> list[AdoptedGoal]:
    """Return a handle on each managed or top-level plain goal that has not ended, making those that are missing."""
    core = agent_host.core
    managed: list[HostGoal] = [*core.lifecycle.engine.goals()] if core.lifecycle.engine else []
    plain = [each for each in own_goals(core) if isinstance(each, Intention) and not _only_awaits_managed(each)]
    handles = [*[_handle_on(agent_host, each) for each in managed + plain], *agent_host.unposted_goals()]
    return [handle for handle in handles if isinstance(handle, AdoptedGoal)]


def goal_with_id(agent_host: AgentHost, id: str) -> AdoptedGoal | None:
    """Return the handle on the goal that was adopted with this id, or None if there is none or it is forgotten."""
    named, handle = agent_host.named_goal(id), agent_host.handles_by_id().get(id)
    if isinstance(handle, AdoptedGoal) and (named is not None or not handle.state.has_ended):
        return handle
    if named is None:
        return None
    handle = agent_host.handles_by_id()[id] = AdoptedGoal(agent_host, named.name, named.args, {})
    handle.follow_named(named)
    return handle


def checked_id(id: object) -> str:
    """Return the id of a goal as text. A whole number or a UUID stands for its text."""
    if isinstance(id, bool) or not (isinstance(id, str | int) or type(id).__name__ == "UUID"):
        raise TypeError(f"a goal's id is text, a whole number or a UUID, not {id!r:.80}")
    if not 0 < len(text := str(id)) <= MAX_ID_LENGTH:
        raise ValueError(f"a goal's id has from 1 to {MAX_ID_LENGTH:,} characters, and this one has {len(text):,}")
    return text


def unfinished_handles(agent_host: AgentHost) -> list[TrackedGoal]:
    """List the existing handles whose goals have not ended."""
    core = agent_host.core
    goals: list[HostGoal] = [
        *(core.lifecycle.engine.goals() if core.lifecycle.engine else ()),
        *core.intentions.values(),
    ]
    return [handle for goal in goals for handle in trackers_of(goal)] + agent_host.unposted_goals()


def _only_awaits_managed(intention: Intention) -> bool:
    """Return True if the intention's outermost goal is a managed one, as when that goal was delegated."""
    return hasattr(intention.wait, "child") and intention.frame[1] is frames.BOTTOM


def _handle_on(agent_host: AgentHost, posted: HostGoal) -> AdoptedGoal | None:
    for tracker in trackers_of(posted):
        if isinstance(tracker, AdoptedGoal):
            return tracker
    for named in names_of(posted):
        return goal_with_id(agent_host, named.id)
    if isinstance(posted, LiveGoal):
        name, args = posted.label.name, posted.label.args
    else:
        calls = [(event, frame) for frame in frames.stack(posted.frame) if (event := frames.event_of(frame))]
        if not calls or calls[-1][0].operator != "+!":
            return None
        name, args = calls[-1][0].name, detached(calls[-1][1][3:])
    handle = AdoptedGoal(agent_host, name, args, None)
    handle.follow(posted)
    return handle
