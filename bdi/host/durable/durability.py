"""`Durability` keeps a system in a store: it recovers the agents at the first step, and decides when to commit."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from time import perf_counter
from typing import TypeAlias

from bdi.collector import collector_paused
from bdi.core.evaluator import logger
from bdi.host.actions.outcomes import Outcome
from bdi.host.actions.signatures import BadResultError
from bdi.host.agent_host import AgentHost
from bdi.host.batches import Change
from bdi.host.durable import stored_calls, stored_pauses
from bdi.host.durable.stored_calls import StoredCall, StoredCalls
from bdi.host.durable.stored_pauses import StoredPauses
from bdi.host.durable.write_queue import WriteQueue
from bdi.host.host_goals import TrackedGoal
from bdi.host.running.pause_and_close import take_effect
from bdi.host.running.runner import Runner
from bdi.host.running.store_protocol import StoreProtocol
from bdi.messaging.mailbox import MemberCore
from bdi.persistence.changes import PlainCall, SystemChanges
from bdi.persistence.rows import STATE_KINDS, Changes, state_of
from bdi.persistence.schema import SystemState
from bdi.persistence.terms import SnapshotError, TermWriter
from bdi.store import CommitFailed, Store, StoreError
from bdi.terms.term import Terms

Recover: TypeAlias = Callable[[SystemState | None, bool], Mapping[str, str]]
"""Puts the agents into a state, for good or only to be read. Returns each stored agent's present name."""

MAX_SECONDS_UNCOMMITTED = 0.05
"""How long agents that stay busy may go without a commit, if nothing waits for one."""
_SECONDS_TO_GATHER = 0.005
"""Under asyncio, how long busy agents may keep an action waiting, so that more share its commit."""
_WORK_FOR_EACH_COMMIT = 4
"""Busy agents get at least so many times as long as the last commit took to prepare."""


def about_the_store(message: str) -> str:
    """Reword what a restore says of its snapshot."""
    return re.sub(r"\bthe snapshot\b", "the store", message)


class Durability(StoreProtocol):
    """A system's link to its store. The protocol says what the runner calls, and when."""

    def __init__(
        self, runner: Runner, store: Store, agent_hosts: Callable[[], list[AgentHost]], recover: Recover
    ) -> None:
        self.store = store
        self.participants: dict[str, Callable[[], Mapping[str, str | None]]] = {}
        """By a kind of row of its own, a function that gives the rows to write or delete in each commit."""
        self.has_begun = False
        self.waiters = {}
        self.error: StoreError | None = None
        self._runner, self._agent_hosts, self._recover = runner, agent_hosts, recover
        self._queue = WriteQueue(store)
        with collector_paused(), self._as_store_errors():
            self._rows = rows = store.rows()
            """As the store was opened. The first commit compares all the records with them, and then lets them go."""
            self._state = state_of(rows)
            self._calls = StoredCalls([row for row in rows if row[1] == stored_calls.KIND], self._queue)
            self._pauses = StoredPauses([row for row in rows if row[1] == stored_pauses.KIND])
        self._own_rows = [row for row in rows if row[1] not in STATE_KINDS]
        self.is_new = self._state is None and not self._calls.left_over
        self._early: list[tuple[AgentHost | None, list[StoredCall]]] = [(None, each) for each in self._calls.left_over]
        """The calls that wait for the first step, because the state that they change has yet to be recovered."""
        self._shown: tuple[list[AgentHost], Mapping[str, str], int] | None = None
        """Which agents were made readable before the first step, their names, and with how many of those calls."""
        self._changes = SystemChanges(runner.registry)
        self._waiting: list[Callable[[], None]] = []
        self._is_writing = self._is_closing = False
        self._last_commit = self._seconds_to_prepare = 0.0
        self._forgets_at = -math.inf
        """When to look again for ended goals that have been kept long enough."""

    # Rows that are not the agents' own.

    def stored(self, kind: str) -> dict[str, str]:
        """Return by their keys the rows of a participant's kind, as they were when the store was opened."""
        return {key: text for _, each, key, text in self._own_rows if each == kind}

    def write_now(self, kind: str, rows: Mapping[str, str | None]) -> None:
        """Commit a participant's rows, without the agents' changes."""
        self._queue.add({("", kind, key): text for key, text in rows.items()})
        self.flush()

    # The agents.

    def note_joined(self, core: MemberCore) -> None:
        self._changes.add(core)

    def note_started(self, core: MemberCore) -> None:
        self._changes.start(core)

    def note_left(self, core: MemberCore) -> None:
        self._changes.remove(core)

    def note_posted(self, agent_host: AgentHost, goal: TrackedGoal) -> None:
        self._calls.note_posted(agent_host, goal)

    def note_pause(self, agent_host: AgentHost) -> None:
        self._pauses.note(agent_host)

    def note_end_of_pause(self, agent_host: AgentHost) -> None:
        self._pauses.note_end(agent_host)

    # Recovering.

    def begin(self) -> None:
        if self.has_begun or self.error is not None:
            return
        if not self.is_new:
            with self._as_store_errors():
                names = self._recover(self._state, True)
                batches = [*self._early_batches(names, 0)]
            self.track_afresh()
            self._end_pauses(names)
            since = -math.inf if self._state is None else self._state.system.time
            for agent_host, calls in batches:
                time = max(since, calls[0].record.time) if calls[0].record else self._runner.clock.now()
                self._runner.submit_as_of(time, self._calls.take, agent_host, calls)
        self.has_begun, self._state, self._early = True, None, []

    def show_as_running(self) -> None:
        """In agents that have only been read, end the pause of a clean stop, so that goals show what they wait for."""
        if self._shown is not None:
            self._end_pauses(self._shown[1])
            for agent_host in self._shown[0]:
                take_effect(agent_host.core)

    def _end_pauses(self, names: Mapping[str, str]) -> None:
        stored_names = {name: stored for stored, name in names.items()}
        for agent_host in self._agent_hosts():
            self._pauses.recover(agent_host, stored_names.get(agent_host.name, agent_host.name))

    def track_afresh(self) -> None:
        """Forget what has been tracked, because a restore has replaced the agents' state."""
        self._changes.stop()
        self._changes = SystemChanges(self._runner.registry)
        for agent_host in self._agent_hosts():
            if agent_host.has_started:
                self._changes.start(agent_host.core)

    def before_reading(self) -> None:
        if self.has_begun or self.is_new:
            return
        agent_hosts = self._agent_hosts()
        with self._as_store_errors():
            if self._shown is None or self._shown[0] != agent_hosts or any(each.is_stale for each in agent_hosts):
                names, taken = self._recover(self._state, False), 0
            else:
                _, names, taken = self._shown
            self._shown = self._agent_hosts(), names, len(self._early)
            for agent_host, calls in self._early_batches(names, taken):
                agent_host.take([call.change for call in calls if call.change is not None])

    def _early_batches(self, names: Mapping[str, str], start: int) -> Iterator[tuple[AgentHost, list[StoredCall]]]:
        by_name = {each.name: each for each in self._agent_hosts()}
        for agent_host, calls in self._early[start:]:
            if agent_host is None:
                name = calls[0].key[0]  # type: ignore[index]
                agent_host = by_name.get(names.get(name, name))
                if agent_host is None and self._state is None and len(by_name) == 1:
                    (agent_host,) = by_name.values()
                if agent_host is None:
                    raise SnapshotError(f"the snapshot has a call for an agent named {name}, and the system has none")
            self._calls.read(agent_host, calls)
            yield agent_host, calls

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        try:
            yield
        except SnapshotError as error:
            raise StoreError(f"can't go on from {self.store.name}: {about_the_store(str(error))}") from error

    # The host's calls and actions.

    def accept(self, agent_host: AgentHost, changes: Sequence[Change], *, blocks: bool) -> None:
        self.require_open()
        try:
            calls = self._calls.write(agent_host, changes, self._runner.clock.now())
        except SnapshotError as error:
            raise StoreError(str(error)) from None
        if blocks:
            self.flush()
        if not (self.has_begun or self.is_new):
            with self._runner.lock:
                if not self.has_begun:
                    self._early.append((agent_host, calls))
                    return
        self._runner.submit(self._calls.take, agent_host, calls)

    def checked(self, outcome: Outcome) -> Outcome:
        if outcome.values:
            try:
                TermWriter().check(outcome.values)
            except SnapshotError as error:
                return Outcome.of(BadResultError(f"its result {error}"))
        return outcome

    def before_action(self, core: MemberCore, name: str, args: Terms, *, is_plain: bool) -> bool:
        agent = self._changes.agents.get(core)
        if agent is not None:
            is_step, agent.is_step = agent.is_step, False
            # A condition is evaluated again and again in any case, but an `if` may call an action just once.
            is_once = core.watch is None and agent.turn is not None and core.unrepeatable(name, len(args))
            if is_plain and (is_step or is_once) and self.error is None:
                agent.part_changed(core, core.intention)
                with suppress(StoreError):  # `after_work` raises it, where no plan can take it for a step's failure
                    self._prepare(PlainCall(core.intention, name, args))
                    self.flush()
        return self.error is None

    # Committing.

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._waiting.append(callback)

    def before_work(self) -> None:
        if self._pauses.due:
            self._pauses.go_on()

    def after_work(self) -> None:
        runner = self._runner
        if self.error is not None or not self.has_begun:
            if not runner.is_hosted:
                self.require_no_failure()
        elif self._is_closing and runner.stopper.are_settled():
            self._finish_closing()
        elif not runner.is_hosted:
            if self._waiting or runner.thread is None or self._is_due(MAX_SECONDS_UNCOMMITTED):
                self.commit()
        elif not self._is_writing and self._is_due(_SECONDS_TO_GATHER if self._waiting else MAX_SECONDS_UNCOMMITTED):
            self._commit_in_background()

    def _is_due(self, seconds: float) -> bool:
        least = max(seconds, _WORK_FOR_EACH_COMMIT * self._seconds_to_prepare)
        return not self._runner.has_work or perf_counter() - self._last_commit > least

    def commit(self) -> None:
        if self.has_begun and self.error is None:
            self._prepare()
            waiting, self._waiting = self._waiting, []
            self.flush()
            for callback in waiting:
                callback()

    def _commit_in_background(self) -> None:
        try:
            self._prepare()
        except StoreError:
            return
        waiting, self._waiting = self._waiting, []
        # Even with nothing queued, another thread may be in the middle of writing what they wait for.
        if self._queue.queued or waiting:
            self._is_writing = True
            self._queue.flush_soon().add_done_callback(partial(self._runner.submit, self._committed, waiting))

    def _committed(self, waiting: list[Callable[[], None]], flushed: Future[None]) -> None:
        self._is_writing = False
        if (error := flushed.exception()) is not None:
            self._fail(error)
        for callback in waiting if self.error is None else ():
            callback()

    def _prepare(self, call: PlainCall | None = None) -> None:
        """Queue all that has changed, as one transaction."""
        start = perf_counter()
        if (now := self._runner.clock.now()) >= self._forgets_at:
            self._forgets_at = now + 1
            for agent_host in self._agent_hosts():
                agent_host.forget_ended()
        try:
            changes = self._changes.collect(call)
            if self._rows:
                changes = self._without_stored(changes)
            changes |= self._pauses.changes()
            for kind, collect in self.participants.items():
                changes |= {("", kind, key): text for key, text in collect().items()}
            self._calls.commit_with(changes)
        except Exception as error:
            raise self._fail(error) from error
        except BaseException as error:  # some changes have been forgotten, so no later commit would be whole
            self._fail(error)
            raise
        self._last_commit = perf_counter()
        self._seconds_to_prepare = self._last_commit - start

    def _without_stored(self, changes: Changes) -> Changes:
        """Reduce the first commit, which has every record, to how it differs from the rows that were read."""
        rows, self._rows = self._rows, []
        for agent, kind, key, text in rows:
            if kind in STATE_KINDS and changes.setdefault((agent, kind, key)) == text:
                del changes[agent, kind, key]
        return changes

    def flush(self) -> None:
        try:
            self._queue.flush()
        except BaseException as error:
            self._fail(error)
            raise

    async def flushed(self) -> None:
        import asyncio

        try:
            await asyncio.shield(asyncio.wrap_future(self._queue.flush_soon()))
        except StoreError as error:
            self._fail(error)
            raise

    # Ending.

    def require_open(self) -> None:
        if self.error is not None:
            raise type(self.error)(*self.error.args) from self.error.__cause__

    def require_no_failure(self) -> None:
        if isinstance(self.error, CommitFailed):
            self.require_open()

    def close(self, grace: float) -> None:
        runner = self._runner
        if self._is_closing or self.error is not None:
            return
        self._is_closing = True
        if not self.has_begun:
            self._finish_closing()
            return
        if runner.scheduler.is_stopped:  # handlers are owed after `.stopMAS` too
            runner.scheduler.is_stopped = False
            runner.note_input("", "go_on", ())
        runner.stopper.begin(self._agent_hosts(), grace, closes=False)

    def _finish_closing(self) -> None:
        try:
            self.commit()
            self.flush()
        except StoreError:
            if not self._runner.is_hosted:
                raise
        else:
            self._end(StoreError(f"{self.store.name} has been closed; open it again to go on"))
        finally:
            self._runner.stopper.end_pause()

    def _fail(self, cause: BaseException) -> StoreError:
        """Stop the agents for good, since the store no longer follows them. Return the error to raise."""
        if self.error is None:
            error = cause if isinstance(cause, CommitFailed) else None
            if error is None:
                error = CommitFailed(f"can't commit to {self.store.name}: {cause!r}; open it again to go on")
                error.__cause__ = cause
            logger.error("%s", error)
            self._end(error)
        assert self.error is not None
        return self.error

    def _end(self, error: StoreError) -> None:
        self.error, self._runner.scheduler.is_stopped = error, True
        self._queue.close()
        for notify in list(self.waiters):
            notify()
        self._runner.wake()
