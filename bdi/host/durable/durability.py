"""`Durability` keeps a system in a store: it stores the host's calls, and decides when to commit."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import TypeAlias

from bdi.core.evaluator import logger
from bdi.host.actions.outcomes import Outcome
from bdi.host.actions.signatures import BadResultError
from bdi.host.agent_host import AgentHost
from bdi.host.batches import Change
from bdi.host.durable.recovery import Recover, Recovery
from bdi.host.durable.write_queue import WriteQueue
from bdi.host.host_goals import TrackedGoal
from bdi.host.running.runner import Runner
from bdi.host.running.store_protocol import StoreProtocol
from bdi.messaging.mailbox import MemberCore
from bdi.persistence.changes import PlainCall, SystemChanges
from bdi.persistence.terms import SnapshotError, check_terms
from bdi.store import CommitFailed, Store, StoreError
from bdi.terms.term import Terms

Participant: TypeAlias = Callable[[], tuple[Mapping[str, str | None], list[Callable[[], None]]]]
"""Gives the rows to write or delete in a commit, and what to call as soon as that is on disk."""

MAX_SECONDS_UNCOMMITTED = 0.05
"""How long agents that stay busy may go without a commit, if nothing waits for one."""
_SECONDS_TO_GATHER = 0.005
"""Under asyncio, how long busy agents may keep an action waiting, so that more share its commit."""
_WORK_FOR_EACH_COMMIT = 4
"""Busy agents get at least so many times as long as the last commit took to prepare."""


class Durability(StoreProtocol):
    """A system's link to its store. The protocol says what the runner calls, and when."""

    def __init__(
        self, runner: Runner, store: Store, agent_hosts: Callable[[], list[AgentHost]], recover: Recover
    ) -> None:
        self.store = store
        self.participants: dict[str, Participant] = {}
        """By a kind of row of its own."""
        self.has_begun = False
        self.waiters = {}
        self.error: StoreError | None = None
        self._runner, self._agent_hosts = runner, agent_hosts
        self._queue = WriteQueue(store)
        self.recovery = Recovery(store, self._queue, agent_hosts, recover)
        self.is_new, self._calls, self._pauses = self.recovery.is_new, self.recovery.calls, self.recovery.pauses
        self._changes = SystemChanges(runner.registry)
        self._waiting: list[Callable[[], None]] = []
        """The callbacks that wait for changes which have not been queued yet."""
        self._queued_for: deque[Callable[[], None]] = deque()
        """Those that wait only for a flush."""
        self._called = 0
        self._is_writing = self._is_closing = False
        self._last_commit = self._seconds_to_prepare = 0.0
        self._forgets_at = -math.inf
        """When to look again for ended goals that have been kept long enough."""

    # Rows that are not the agents' own.

    def stored(self, kind: str) -> dict[str, str]:
        """Return by their keys the rows of a participant's kind, as they were when the store was opened."""
        return {key: text for _, each, key, text in self.recovery.other_rows if each == kind}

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
        if not self.has_begun and self.error is None:
            if not self.is_new:
                self.recovery.finish(self._runner, self.track_afresh)
            self.has_begun = True

    def track_afresh(self) -> None:
        """Forget what has been tracked, because a restore has replaced the agents' state."""
        self._changes.stop()
        self._changes = SystemChanges(self._runner.registry)
        for agent_host in self._agent_hosts():
            if agent_host.has_started:
                self._changes.start(agent_host.core)

    def before_reading(self) -> None:
        if not (self.has_begun or self.is_new):
            self.recovery.show()

    def show_as_running(self) -> None:
        """In agents that have only been read, end the pause of a clean stop, so that goals show what they wait for."""
        self.recovery.show_as_running()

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
                    self.recovery.add_calls(agent_host, calls)
                    return
        self._runner.submit(self._calls.take, agent_host, calls)

    def checked(self, outcome: Outcome) -> Outcome:
        if outcome.values:
            try:
                check_terms(outcome.values)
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
                    self.commit(PlainCall(core.intention, name, args))
        return self.error is None

    # Committing.

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._waiting.append(callback)

    def before_work(self) -> None:
        if self._pauses.due:
            self._pauses.go_on()

    def after_work(self) -> None:
        runner, is_awaited = self._runner, self._waiting or self._queued_for
        if self.error is not None or not self.has_begun:
            if not runner.is_hosted:
                self.require_no_failure()
        elif self._is_closing and runner.stopper.are_settled():
            self._finish_closing()
        elif not runner.is_hosted:
            if is_awaited or runner.thread is None or self._is_due(MAX_SECONDS_UNCOMMITTED):
                self.commit()
        elif not self._is_writing and self._is_due(_SECONDS_TO_GATHER if is_awaited else MAX_SECONDS_UNCOMMITTED):
            self._commit_in_background()

    def _is_due(self, seconds: float) -> bool:
        least = max(seconds, _WORK_FOR_EACH_COMMIT * self._seconds_to_prepare)
        return not self._runner.has_work or perf_counter() - self._last_commit > least

    def commit(self, call: PlainCall | None = None) -> None:
        if self.has_begun and self.error is None:
            self._prepare(call)
            self.flush()
            self._call_back(self._called + len(self._queued_for))

    def queue_changes(self) -> None:
        if self.has_begun and self.error is None:
            self._prepare()

    def _commit_in_background(self) -> None:
        try:
            self._prepare()
            # Even with nothing queued, another thread may be in the middle of writing what they wait for.
            if self._queue.queued or self._queued_for:
                self._is_writing, last = True, self._called + len(self._queued_for)
                self._queue.flush_soon(partial(self._runner.submit, self._committed, last))
        except StoreError as error:
            self._fail(error)

    def _committed(self, last: int, error: Exception | None) -> None:
        self._is_writing = False
        if error is not None:
            self._fail(error)
        self._call_back(last)

    def _call_back(self, last: int) -> None:
        """Call the callbacks up to the one with this number, except those that a later commit has called already."""
        while self._called < last and self.error is None:
            self._called += 1
            self._queued_for.popleft()()

    def _prepare(self, call: PlainCall | None = None) -> None:
        """Queue all that has changed, as one transaction."""
        start = perf_counter()
        if (now := self._runner.clock.now()) >= self._forgets_at:
            self._forgets_at = now + 1
            for agent_host in self._agent_hosts():
                agent_host.forget_ended()
        try:
            changes = self.recovery.without_stored(self._changes.collect(call)) | self._pauses.changes()
            for kind, collect in self.participants.items():
                rows, callbacks = collect()
                changes |= {("", kind, key): text for key, text in rows.items()}
                self._queued_for += callbacks
            self._calls.commit_with(changes)
            self._queued_for += self._waiting
            self._waiting.clear()
        except Exception as error:
            raise self._fail(error) from error
        except BaseException as error:  # some changes have been forgotten, so no later commit would be whole
            self._fail(error)
            raise
        self._last_commit = perf_counter()
        self._seconds_to_prepare = self._last_commit - start

    def flush(self) -> None:
        try:
            self._queue.flush()
        except BaseException as error:
            self._fail(error)
            raise

    async def flushed(self) -> None:
        import asyncio

        from bdi.host.actions.workers import call_in

        loop = asyncio.get_running_loop()
        done: asyncio.Future[Exception | None] = loop.create_future()

        def finish(error: Exception | None) -> None:
            if not done.done():
                done.set_result(error)

        self._queue.flush_soon(lambda error: call_in(loop, partial(finish, error)))
        if (error := await done) is not None:
            self._fail(error)
            raise error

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
        runner.unstarted.clear()  # one may be unable to start, and its calls stay in the store in any case
        runner.stopper.begin([each for each in self._agent_hosts() if each.has_started], grace, closes=False)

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
