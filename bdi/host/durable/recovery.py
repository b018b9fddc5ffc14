"""`Recovery` holds what a store was opened with until the first step, when plans and actions have all been given."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from bdi.collector import collector_paused
from bdi.core.evaluator import logger
from bdi.host.agent_host import AgentHost
from bdi.host.durable import stored_calls, stored_pauses
from bdi.host.durable.stored_calls import StoredCall, StoredCalls
from bdi.host.durable.stored_pauses import StoredPauses
from bdi.host.durable.write_queue import WriteQueue
from bdi.host.running.pause_and_close import take_effect
from bdi.host.running.runner import Runner
from bdi.persistence.rows import STATE_KINDS, Changes, state_of
from bdi.persistence.schema import SystemState
from bdi.persistence.terms import SnapshotError
from bdi.store import Store, StoreError

Recover: TypeAlias = Callable[[SystemState | None, bool], Mapping[str, str]]
"""Puts the agents into a state, for good or only to be read. Returns each stored agent's present name."""


def about_the_store(message: str) -> str:
    """Reword what a restore says of its snapshot."""
    return re.sub(r"\bthe snapshot\b", "the store", message)


class Recovery:
    """Reads a store, lets the host read the stored agents meanwhile, and at the first step recovers them for good."""

    def __init__(self, store: Store, queue: WriteQueue, agent_hosts: Callable[[], list[AgentHost]], recover: Recover):
        self._store, self._agent_hosts, self._recover = store, agent_hosts, recover
        with collector_paused(), self._as_store_errors():
            self._rows = rows = store.rows()
            self._state = state_of(rows)
            self.calls = StoredCalls([row for row in rows if row[1] == stored_calls.KIND], queue)
            self.pauses = StoredPauses([row for row in rows if row[1] == stored_pauses.KIND])
        self.other_rows = [row for row in rows if row[1] not in (*STATE_KINDS, stored_calls.KIND)]
        self.is_new = self._state is None and not self.calls.left_over
        self._early: list[tuple[str | AgentHost, list[StoredCall]]] = [*self.calls.left_over]
        """The batches of calls that wait for the state that they change, each with its agent or that one's old name."""
        self._names: Mapping[str, str] = {}
        self._shown: list[AgentHost] | None = None
        """The agents that have been made readable."""
        self._batches_shown = 0

    def add_calls(self, agent_host: AgentHost, calls: list[StoredCall]) -> None:
        """Keep a batch of calls until the agents have been recovered."""
        self._early.append((agent_host if agent_host.core.made_from is None else agent_host.name, calls))

    def show(self) -> None:
        """Let the agents show the stored state, with the effects of the calls so far."""
        agent_hosts = self._agent_hosts()
        with self._as_store_errors():
            if self._shown != agent_hosts or any(each.is_stale for each in agent_hosts):
                self._shown = None
                self._names, self._batches_shown = self._recover(self._state, False), 0
                self._shown = self._agent_hosts()
            start, self._batches_shown = self._batches_shown, len(self._early)
            for agent_host, calls in self._batches(start, is_final=False):
                agent_host.take([call.change for call in calls if call.change is not None])

    def hide(self) -> None:
        """Undo `show`, which may have made stand-ins for agents that the host had yet to make."""
        if self._shown is not None:
            self._shown = None
            self._recover(None, False)

    def show_as_running(self) -> None:
        """In agents that have only been read, end the pause of a clean stop, so that goals show what they wait for."""
        if self._shown is not None:
            self._end_pauses()
            for agent_host in self._shown:
                take_effect(agent_host.core)

    def finish(self, runner: Runner, on_restored: Callable[[], None]) -> None:
        """Recover the agents for good, and submit the calls that have waited. After `StoreError` it can be repeated."""
        self._shown = None
        with self._as_store_errors():
            self._names = self._recover(self._state, True)
            batches = [*self._batches(0, is_final=True)]
        on_restored()
        since = -math.inf if self._state is None else self._state.system.time
        times = [max(since, calls[0].record.time) if calls[0].record else runner.clock.now() for _, calls in batches]
        self._end_pauses(min(times, default=-math.inf))
        for agent_host in dict(batches) if self.pauses.was_paused else ():
            agent_host.deliberate()  # or a paused `.wait` would miss the calls' events
        for time, (agent_host, calls) in zip(times, batches, strict=True):
            runner.submit_as_of(time, self.calls.take, agent_host, calls)
        self._state, self._early = None, []

    def without_stored(self, changes: Changes) -> Changes:
        """Reduce the first commit, which has every record, to how it differs from the rows that were read."""
        rows, self._rows = self._rows, []
        for agent, kind, key, text in rows:
            if kind in STATE_KINDS and changes.setdefault((agent, kind, key)) == text:
                del changes[agent, kind, key]
        return changes

    def _end_pauses(self, first_call: float = -math.inf) -> None:
        stored_names = {name: stored for stored, name in self._names.items()}
        for agent_host in self._agent_hosts():
            self.pauses.recover(agent_host, stored_names.get(agent_host.name, agent_host.name), first_call)

    def _batches(self, start: int, *, is_final: bool) -> Iterator[tuple[AgentHost, list[StoredCall]]]:
        if start == len(self._early):
            return
        by_name = {each.name: each for each in self._agent_hosts()}
        for owner, calls in self._early[start:]:
            name = owner if isinstance(owner, str) else owner.name
            agent_host = by_name.get(self._names.get(name, name) if isinstance(owner, str) else name)
            if agent_host is None and self._state is None and len(by_name) == 1:
                (agent_host,) = by_name.values()
            if agent_host is not None:
                self.calls.read(agent_host, calls)
                yield agent_host, calls
            elif is_final and self._is_gone(name, calls):
                logger.warning("[%s] a call was stored for it, but the agent is gone", name)
                self.calls.discard(calls)
            elif is_final:
                raise SnapshotError(f"the snapshot has a call for an agent named {name}, and the system has none")

    def _is_gone(self, name: str, calls: list[StoredCall]) -> bool:
        """Return True if the host can't bring this agent back: a plan created it, or it was closed or killed."""
        has_departed = self._state is not None and name in self._state.system.departed
        return has_departed or all(call.record is None or call.record.is_for_offspring for call in calls)

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        try:
            yield
        except SnapshotError as error:
            raise StoreError(f"can't go on from {self._store.name}: {about_the_store(str(error))}") from error
