"""The host's calls, as rows. One is written before the call returns, and deleted by the commit that holds its effect.

So a call is durable even if the agent can't take it yet: before the first step, in the middle of a cycle, or while
another thread is running the agents.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from typing import Any
from weakref import WeakKeyDictionary

from bdi.core.intention import Intention
from bdi.host.agent_host import AgentHost
from bdi.host.batches import Change
from bdi.host.durable.write_queue import WriteQueue
from bdi.host.goal_handle import AdoptedGoal
from bdi.host.host_goals import TrackedGoal, goals_by_id
from bdi.lifecycle.goals import LiveGoal
from bdi.persistence.rows import Changes, text_of
from bdi.persistence.schema import CallRecord
from bdi.persistence.snapshot import damage_reported
from bdi.persistence.terms import TermReader, TermWriter, check_terms
from bdi.stdlib.outsiders import as_sender
from bdi.store import Row, RowKey
from bdi.terms.values import to_python, to_term

KIND = "calls"
_AIMED = ("drop", "steer")
"""The kinds of call that are aimed at a goal."""


@dataclass(slots=True)
class StoredCall:
    """One call of the host's. A `perceive` has no row, and a call from an earlier process has only its record."""

    change: Change | None
    key: RowKey | None = None
    record: CallRecord | None = None


class StoredCalls:
    """Keeps the rows of the calls whose effects have not been committed."""

    def __init__(self, rows: Iterable[Row], queue: WriteQueue) -> None:
        self._queue = queue
        self._lock = threading.Lock()
        self._adopted: dict[int, TrackedGoal] = {}
        """By the numbers of their calls, the adopted goals whose rows are still needed."""
        self._unposted: dict[TrackedGoal, RowKey] = {}
        self._aimed: dict[RowKey, tuple[CallRecord, TrackedGoal]] = {}
        self._taken: list[tuple[AgentHost | None, RowKey]] = []
        self._goals: dict[object, dict[int, LiveGoal]] = {}
        """While calls are being read, the managed goals of each agent's engine."""
        self._views: WeakKeyDictionary[AgentHost, object] = WeakKeyDictionary()
        """Each agent's last view that could be stored."""
        found = {}
        for agent, kind, key, text in rows:
            with damage_reported(lambda place=(agent, kind, key): place):  # type: ignore[misc]
                found[int(key)] = StoredCall(None, (agent, kind, key), CallRecord.model_validate(json.loads(text)))
        self._numbers = count(max(found, default=0) + 1)
        in_order = [found[number] for number in sorted(found)]
        batches = groupby(in_order, lambda call: (call.key[0], call.record.batch))  # type: ignore[index, union-attr]
        self.left_over = [(name, [*calls]) for (name, _), calls in batches]
        """The calls from the last process, in their batches, each with its agent's name."""

    def write(self, agent_host: AgentHost, changes: Sequence[Change], time: float) -> list[StoredCall]:
        """Queue the rows for a batch of calls. Raise `SnapshotError`, and queue none, if a value can't be stored."""
        calls = [StoredCall(change, record=self._record(agent_host, change, time)) for change in changes]
        rows: Changes = {}
        with self._lock:
            batch = 0
            for call, (_, args) in zip(calls, changes, strict=True):
                if (record := call.record) is not None:
                    number = next(self._numbers)
                    call.key = agent_host.name, KIND, str(number)
                    record.batch = batch = batch or number
                    if record.kind == "adopt":
                        args[0].call_number, self._adopted[number] = number, args[0]
                    elif record.kind in _AIMED:
                        self._aimed[call.key] = _aim(record, args[0]), args[0]
                    rows[call.key] = text_of(record)
            self._queue.add(rows)
        return calls

    def _record(self, agent_host: AgentHost, change: Change, time: float) -> CallRecord | None:
        (method, args), terms = change, TermWriter()
        fields: dict[str, Any]
        if method == agent_host.queue_goal:
            goal = args[0]
            clauses = {name: terms.term(to_term(value)) for name, value in goal.clauses.items()}
            fields = {"kind": "adopt", "name": goal.name, "args": terms.terms(goal.args), "clauses": clauses}
            fields |= {"id": goal.id, "retry_of": goal.retry_of}
        elif method == agent_host.drop_goal:
            fields = {"kind": "drop"}
        elif method == agent_host.steer_goal:
            fields = {"kind": "steer", "name": args[1], "args": terms.terms(args[2:])}
        elif method == agent_host.receive:
            fields = {"kind": "receive", "sender": str(args[0]), "name": args[1], "args": terms.terms(args[2:])}
        elif method == agent_host.perceive:  # the world is seen afresh after a crash, so it is only checked
            facts, last, _, new = args[0]
            unchecked = new if last is self._views.get(agent_host) else facts.values()
            check_terms([term for _, values in unchecked for term in values])
            self._views[agent_host] = facts
            return None
        else:
            fields = {"kind": method.__name__, "name": args[0], "args": terms.terms(args[1])}
        fields["is_for_offspring"] = agent_host.core.made_from is not None
        return CallRecord(time=time, terms=terms.tables() if terms.used else {}, **fields)

    def read(self, agent_host: AgentHost, calls: Sequence[StoredCall]) -> None:
        """Give each call its `change`, for an agent whose state has just been read from the store."""
        for call in calls:
            if call.change is not None and call.change[0].__self__ is not agent_host:  # type: ignore[attr-defined]
                call.change = None  # each reading makes afresh the agents that plans created
            if call.record is not None and (call.change is None or call.record.kind in _AIMED):
                assert call.key is not None
                with damage_reported(lambda key=call.key: key):  # type: ignore[misc]
                    call.change = self._read(agent_host, call.key, call.record)

    def discard(self, calls: Sequence[StoredCall]) -> None:
        """Have the rows of calls that no agent will take deleted."""
        self._taken += [(None, call.key) for call in calls if call.key is not None]

    def _read(self, agent_host: AgentHost, key: RowKey, record: CallRecord) -> Change:
        number, terms = int(key[2]), TermReader(record.terms)
        args = terms.terms(record.args)
        if record.kind == "adopt":
            clauses = {name: to_python(terms.term(value)) for name, value in record.clauses.items()}
            goal = self._adopted[number] = AdoptedGoal(agent_host, record.name, args, clauses)
            goal.call_number, goal.id, goal.retry_of = number, record.id, record.retry_of
            goal.adopted_at = record.time
            return agent_host.queue_goal, (goal,)
        if record.kind in _AIMED:
            handle = self._adopted.get(record.adopted_by) or self._handle_for(agent_host, record)
            self._aimed[key] = record, handle
            if record.kind == "drop":
                return agent_host.drop_goal, (handle,)
            return agent_host.steer_goal, (handle, record.name, *args)
        if record.kind == "receive":
            return agent_host.receive, (as_sender(record.sender), record.name, *args)
        return getattr(agent_host, record.kind), (record.name, args)

    def _handle_for(self, agent_host: AgentHost, record: CallRecord) -> TrackedGoal:
        """Make a handle on the goal that a call is aimed at. If that goal has ended, so has the handle."""
        core, engine = agent_host.core, agent_host.core.lifecycle.engine
        if engine not in self._goals:
            self._goals[engine] = goals_by_id(core)
        handle = TrackedGoal(core, "", (), None)
        if posted := self._goals[engine].get(record.goal) or core.intentions.get(record.intention):
            handle.follow(posted)
        else:
            handle.mark_lost()
        return handle

    def take(self, agent_host: AgentHost, calls: Sequence[StoredCall]) -> None:
        """Have the agent take a batch of calls. The next commit deletes their rows, except an unposted goal's."""
        self._goals.clear()
        try:
            agent_host.take([call.change for call in calls if call.change is not None])
        finally:
            for call in calls:
                if call.key is None or call.record is None or call.change is None:
                    continue
                if call.record.kind != "adopt":
                    self._taken.append((agent_host, call.key))
                    continue
                goal = call.change[1][0]
                self._unposted[goal] = call.key
                if goal.posted is None:
                    goal.add_waiter(partial(self.note_posted, agent_host, goal))
                else:
                    self.note_posted(agent_host, goal)

    def note_posted(self, agent_host: AgentHost, goal: TrackedGoal) -> None:
        """Note that an adopted goal has been posted, or has ended without that."""
        if (key := self._unposted.pop(goal, None)) is not None:
            self._taken.append((agent_host, key))
            self._adopted.pop(goal.call_number, None)

    def commit_with(self, changes: Changes) -> None:
        """Queue the agents' changes, and delete with them the rows of the calls that they are the effect of."""
        if not (changes or self._taken):
            return
        taken, self._taken = self._taken, []
        with self._lock:
            for agent_host, key in taken:
                if agent_host is None or agent_host.has_started or agent_host.is_closed:
                    changes[key] = None
                    self._aimed.pop(key, None)
                else:  # the agent has no rows yet
                    self._taken.append((agent_host, key))
            for key, (record, goal) in self._aimed.items():  # the goal may have been posted since
                changes[key] = text_of(_aim(record, goal))
            self._queue.add(changes)


def _aim(record: CallRecord, goal: TrackedGoal) -> CallRecord:
    """Say in a call's record which goal it is for, both before that has been posted and after."""
    record.adopted_by, posted = goal.call_number, goal.posted
    record.goal = posted.id if isinstance(posted, LiveGoal) else 0
    record.intention = posted.id if isinstance(posted, Intention) else 0
    return record
