"""Agents to JSON values.

A string, a number, a boolean or null stands for itself, and an array for a tuple. Anything else is an object with
one key, which says what it is. Records, frames and shared collections are kept in tables and referred to by number.
"""

from __future__ import annotations

import inspect
import itertools
import random
from collections import deque
from types import FunctionType, MethodType
from typing import Any

from bdi.beliefs.index import Fact, Index
from bdi.beliefs.relation import Relation
from bdi.beliefs.store import BeliefBase
from bdi.beliefs.watching import Watch
from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.program import Program
from bdi.core.intention import Wait
from bdi.core.scheduler import Timer
from bdi.lifecycle.claims import Claims
from bdi.lifecycle.when_solutions import JoinBranch, WhenSolution
from bdi.messaging.member import Member
from bdi.messaging.registry import AgentRegistry
from bdi.snapshots.created_agents import folder_of
from bdi.snapshots.learned import as_loaded, write_learned
from bdi.snapshots.outline import outline
from bdi.snapshots.parts import parts_of, state_of
from bdi.snapshots.places import PLACED, PlaceWriter, digest
from bdi.snapshots.terms import SnapshotError, TermWriter
from bdi.snapshots.vocabulary import ENUMS, NAMES, RECORDS, LostAction, fields_of
from bdi.terms.numbers import RichNumber
from bdi.terms.printing import show_literal
from bdi.terms.term import Symbolic

FIELDS = {kind: fields_of(kind) for kind in RECORDS.values()}
UNSET = {"unset": None}
"""For a field that has no value yet, so that one which is missing can be told from it."""
_OWNERS = {method: name for name, kind in RECORDS.items() for _, method in inspect.getmembers(kind, inspect.isfunction)}


def is_hosts(callback: Any) -> bool:
    """Whether a follower or a timer's callback is the host's own affair, which a snapshot leaves alone."""
    owner = getattr(callback, "__self__", callback)
    module = owner.__module__ if isinstance(owner, FunctionType) else type(owner).__module__
    return not module.startswith(("bdi.beliefs", "bdi.core", "bdi.lifecycle", "bdi.messaging", "bdi.stdlib"))


class Writer:
    def __init__(self, registry: AgentRegistry) -> None:
        self._registry = registry
        self._members = list(registry.members.values())
        self._parts = parts_of(registry, self._members)
        self._paths = {id(part): path for path, part in self._parts.items()}
        self._terms = TermWriter()
        self._places = [PlaceWriter(member) for member in self._members]
        self._agent = 0
        """The one whose things are being written."""
        self._bases = {path: part for path, part in self._parts.items() if isinstance(part, BeliefBase)}
        self._relations = {id(relation): path for path, base in self._bases.items() for relation in base.values()}
        self._mentioned: dict[Fact, tuple[dict[str, Any], int]] = {}
        """Facts that something refers to: what stands for each, to be filled in when beliefs are written; and whose."""
        self._facts_written = 0
        self._outlines: dict[Program, int] = {}
        self._records: list[Any] = []
        self._unwritten: list[tuple[Any, list[Any]]] = []
        self._frames: list[Any] = []
        self._shared: list[Any] = []
        self._seen: dict[int, tuple[Any, Any]] = {}
        """By identity: what has been written for a record, a frame or a collection; and the thing, to keep it alive."""

    def write(self) -> dict[str, Any]:
        scheduler = self._registry.scheduler
        parts = {}
        for path, part in sorted(self._parts.items(), key=lambda entry: not entry[0][0].isdigit()):
            self._agent = int(path.partition(".")[0]) if path[0].isdigit() else 0
            if part is not scheduler:
                parts[path] = self._part(part)
                self._write_records()
        timers = [timer for timer in scheduler.pending() if not is_hosts(timer.callback)]
        state = {
            "time": scheduler.clock.now(),
            "is stopped": scheduler.is_stopped,
            "agents": [self._agent_entry(member) for member in self._members],
            "outlines": [each.shared[outline].written() for each in self._outlines],
            "awake": [self._paths[id(member)] for member in scheduler.awake if id(member) in self._paths],
            "timers": [self.value(timer) for timer in timers if id(timer) in self._seen or self._is_societys(timer)],
            "parts": parts,
        }
        self._write_records()
        state["beliefs"] = [[path, list(map(self._relation, base.values()))] for path, base in self._bases.items()]
        for forgotten, (written, agent) in self._mentioned.items():
            self._agent = agent
            written.update(self._record(forgotten))
        self._write_records()
        tables = {"records": self._records, "frames": self._frames, "shared": self._shared}
        return state | tables | {"places": [each.entries for each in self._places], "terms": self._terms.tables()}

    def _is_societys(self, timer: Timer) -> bool:
        """Nothing but the scheduler holds a timer for stopping an agent, or all of them."""
        return id(timer.argument) in self._paths

    def _agent_entry(self, member: Member) -> dict[str, Any]:
        return {
            "name": member.name,
            "made from": member.made_from,
            "folder": folder_of(member),
            "host names": sorted({*member.actions, *member.program.vocabulary.host_functions}),
            "program": as_loaded(member.program).shared[digest],
            "outline": self._outlines.setdefault(as_loaded(member.program), len(self._outlines)),
            "learned": write_learned(member.program, self._terms),
            "has lifecycle": member.engine is not None,
        }

    def _relation(self, relation: Relation) -> dict[str, Any]:
        """One flat array holds its facts: with an array for each, a million of them outgrow every cache."""
        term, mentioned = self._terms.term, self._mentioned
        annotations: dict[int, int] = {}
        sets: list[Any] = []
        flat: list[Any] = []
        for fact in relation:
            if fact in mentioned:
                mentioned.pop(fact)[0]["belief"] = self._facts_written
            self._facts_written += 1
            try:
                if id(fact.annots) not in annotations:
                    annotations[id(fact.annots)] = len(sets)
                    sets.append(self._terms.terms(tuple(fact.annots)))
                flat += fact.order, annotations[id(fact.annots)], *map(term, fact.args)
            except SnapshotError as error:
                raise SnapshotError(f"{error}; it is in {show_literal(relation.name, fact.args):.200}") from None
        return {
            "key": relation.key,
            "orders": [relation._front.order, relation._last],
            "annotations": sets,
            "facts": flat,
        }

    def _part(self, part: Any) -> dict[str, Any]:
        if isinstance(part, BeliefBase):
            relations = [
                (key, tuple([(at, index.watchers) for at, index in relation._indexes.items()]))
                for key, relation in part.items()
            ]
            return {"watchers": self.value(tuple(relations))}
        written = {"fields": {field: self.value(value) for field, value in state_of(part, self._paths).items()}}
        if isinstance(part, dict):
            written["items"] = self.value(tuple(part))
        if isinstance(part, Claims) and part._after:
            after = tuple([(node, tuple(edges.items())) for node, edges in part._after.items()])
            written["graph"] = self.value(
                (after, tuple([(node, tuple(edges)) for node, edges in part._before.items()]))
            )
        return written

    def value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind is str or kind is bool:
            return value
        if kind is int or kind is float or isinstance(value, Symbolic | RichNumber):
            term = self._terms.term(value)
            return term if type(term) in (int, float) else {"term": term}
        if kind is tuple:
            is_frame = len(value) > 1 and type(value[0]) is FunctionType and type(value[1]) is not FunctionType
            return self._frame(value) if is_frame else [self.value(item) for item in value]
        if id(value) in self._paths:
            return {"part": self._paths[id(value)]}
        if kind in (dict, list, set, deque):
            return self._collection(value)
        if kind is Fact:
            return self._mentioned.setdefault(value, ({}, self._agent))[0]
        if kind in FIELDS or isinstance(value, Wait):
            return self._record(value)
        if kind in NAMES:
            return {NAMES[kind]: value.name if NAMES[kind] in ENUMS else [self.value(item) for item in value]}
        return self._other(value)

    def _other(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType and value in NAMES:
            return {"function": NAMES[value]}
        if isinstance(value, PLACED) or (kind is FunctionType and value.__dict__.keys() & {"event", "site"}):
            return {"place": [self._agent, self._places[self._agent].number(value)]}
        if kind is FunctionType and (owner := _OWNERS.get(value)):
            return {"function of": [owner, value.__name__]}
        if kind is MethodType:
            return {"method": [self.value(value.__self__), value.__name__]}
        if kind is frozenset:
            return {"frozenset": [self.value(item) for item in value]}
        if kind is Relation:
            return {"predicate": [self._relations[id(value)], value.key]}
        if kind is Index:
            return {"index": [self.value(value.relation), value.positions]}
        if kind is itertools.count:
            return {"counter": int(repr(value).removeprefix("count(").removesuffix(")"))}
        if kind is random.Random:
            return {"random": self.value(value.getstate())}
        if isinstance(value, BaseException):
            return None
        raise SnapshotError(f"{value!r:.200} can't be saved")

    def _collection(self, collection: Any) -> Any:
        """It is written in place, and moved to the table if it turns out to be shared."""
        if id(collection) in self._seen:
            written = self._seen[id(collection)][0]
            if "shared" not in written:
                self._shared.append(dict(written))
                written.clear()
                written["shared"] = len(self._shared) - 1
            return written
        if type(collection) is dict and any(item is not None for item in collection.values()):
            written = {
                "map": [[self.value(k), self.value(item)] for k, item in collection.items() if not _is_rebuilt(k)]
            }
        else:
            items = [self.value(item) for item in collection if not _is_rebuilt(item)]
            name = "keys" if type(collection) is dict else type(collection).__name__
            written = {name: [collection.maxlen, items] if name == "deque" else items}
        self._seen[id(collection)] = written, collection
        return written

    def _frame(self, top: Frame) -> Any:
        """Callers first, and with no recursion, because a stack can be of any depth."""
        unwritten, frame = [], top
        while frame is not BOTTOM and id(frame) not in self._seen:
            unwritten.append(frame)
            frame = frame[1]
        for frame in reversed(unwritten):
            self._frames.append([self.value(item) for item in frame])
            self._seen[id(frame)] = {"frame": len(self._frames) - 1}, frame
        return {"frame": None} if top is BOTTOM else self._seen[id(top)][0]

    def _record(self, record: Any) -> Any:
        if id(record) not in self._seen:
            saved = record if type(record) in FIELDS else _lost(record)
            self._records.append([NAMES[type(saved)], self._agent])
            self._unwritten.append((saved, self._records[-1]))
            self._seen[id(record)] = {"record": len(self._records) - 1}, record
        return self._seen[id(record)][0]

    def _write_records(self) -> None:
        while self._unwritten:
            record, entry = self._unwritten.pop()
            self._agent = entry[1]
            fields = {field: getattr(record, field) for field in FIELDS[type(record)] if hasattr(record, field)}
            fields |= getattr(record, "__dict__", {})
            if "done_callbacks" in fields:
                fields["done_callbacks"] = tuple([each for each in fields["done_callbacks"] if not is_hosts(each)])
            written = {field: self.value(value) for field, value in fields.items()}
            entry.append(dict.fromkeys(FIELDS[type(record)], UNSET) | written)


def _is_rebuilt(item: Any) -> bool:
    """Return True for a solution of a `when`, a watch of one, or such a watch's callback."""
    item = item.__self__ if type(item) is MethodType else item
    return isinstance(item.owner if type(item) is Watch else item, JoinBranch | WhenSolution)


def _lost(wait: Wait) -> LostAction:
    lost = LostAction()
    lost.intention, lost.core, lost.description = wait.intention, wait.core, wait.describe()
    lost.name, lost.args = getattr(wait, "name", ""), getattr(wait, "args", ())
    lost.was_stopping = getattr(wait, "is_transient", False)
    if not (wait.is_action or lost.was_stopping):
        raise SnapshotError(f"the wait for {wait.describe()} can't be saved")
    return lost
