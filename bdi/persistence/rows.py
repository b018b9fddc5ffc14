"""The records of `schema.py` as a store's rows.

A row has an agent's name, a kind, a key and JSON text. The kind is the name of a field of `AgentState` or, with no
agent's name, of `SystemState` or of its `terms`. Three tables differ from a snapshot's, so that a change stays small:
a belief's key is its predicate and its order, a row of `history` has the entries of one commit, and the system's lists
of agents are in a second row of `system`. Nor do rows say which intentions an atomic one has locked out, since that
changes for them all at once, and the next cycle finds it again.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, TypeAlias

from pydantic_core import PydanticSerializationError, SchemaSerializer, core_schema, from_json

from bdi.persistence import schema
from bdi.persistence.capturing import Writer
from bdi.persistence.snapshot import damage_reported
from bdi.persistence.terms import TABLES, Reference
from bdi.store import Row, RowKey

Changes: TypeAlias = dict[RowKey, str | None]
"""The text of each row that is to be written, or None for one that is to be deleted."""

STATE_KINDS = frozenset([*schema.AgentState.model_fields, *schema.SystemState.model_fields, *TABLES])
_SINGLE_RECORDS = ("agent", "program", "random", "lifecycle")
_MIN_BYTES_BETWEEN_SWEEPS = 65_536
_BYTES_FOR_A_ROW = 50
_MAX_DEBT_FOR_A_REFERENCE = 4096
"""A large term that many records use in turn is not worth a sweep each time that one lets go of it."""
_SERIALIZER = SchemaSerializer(core_schema.any_schema(), {"ser_json_inf_nan": "constants"})


def text_of(record: Any) -> str:
    """Return a record as JSON, without the fields that have their defaults."""
    try:
        return _SERIALIZER.to_json(record, exclude_defaults=True).decode()
    except PydanticSerializationError:  # pydantic refuses lone surrogates and deep nesting
        return json.dumps(record, separators=(",", ":"), default=schema.as_json)


def _parse(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:  # as in `text_of`
        return json.loads(text)


def state_of(rows: Iterable[Row]) -> schema.SystemState | None:
    """Return the state that a store's rows hold, or None if they hold none. Raise `SnapshotError` for damage."""
    state: dict[str, Any] = defaultdict(dict)
    agents: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    place: tuple[str, ...] = ()
    with damage_reported(lambda: place):
        for agent, kind, key, text in rows:
            place = agent, kind, key
            if kind == "beliefs":
                agents[agent][kind].setdefault(key.rpartition(" ")[0], []).append(_parse(text))
            elif kind in _SINGLE_RECORDS:
                agents[agent][kind] = _parse(text)
            elif kind in TABLES:
                state["terms"].setdefault(kind, {})[key] = _parse(text)
            elif kind in STATE_KINDS:
                is_agents = kind in schema.AgentState.model_fields and (agent or kind != "timers")
                (agents[agent] if is_agents else state)[kind][key] = _parse(text)
        if not state and not agents:
            return None
        place = ("system",)
        state["system"] = state["system"][""] | state["system"]["agents"]
        for name, tables in agents.items():
            place = "agents", name
            tables["history"] = [each for key in sorted(tables["history"], key=int) for each in tables["history"][key]]
            for facts in tables["beliefs"].values():
                facts.sort(key=itemgetter("order"))
        place = ()
        return schema.SystemState.model_validate(state | {"agents": agents})


class RowWriter:
    """Collects the rows that differ from the stored ones, with the definitions and terms that they refer to.

    Those shared rows are deleted by a sweep, once enough has changed to pay for it.
    """

    def __init__(self) -> None:
        self.writer = Writer()
        self._used = self.writer.terms.used
        self._changes: Changes = {}
        self._texts: defaultdict[str, dict[RowKey, str]] = defaultdict(dict)
        """By agent, the stored rows. Beliefs are left out, since there are many and they are never compared."""
        self._references: dict[RowKey, tuple[Reference, ...]] = {}
        self._shared: dict[Reference, RowKey] = {}
        self._to_check: dict[Reference, None] = {}
        self._debt = self._shared_size = 0
        """Roughly, the bytes that may have become garbage since the last sweep, and those that it kept."""

    def put(self, key: RowKey, record: Any) -> bool:
        """Write the record that has just been made, unless the row says the same. Return True if it differs."""
        text, texts = text_of(record), self._texts[key[0]]
        if self._used or key in self._references:
            self._refer(key)
        if key[1] != "beliefs":
            if texts.get(key) == text:
                return False
            texts[key] = text
        self._changes[key] = text
        return True

    def delete(self, key: RowKey) -> None:
        """Delete a row, if there is one."""
        if key in self._references:
            self._refer(key)
        if self._texts[key[0]].pop(key, None) is not None or key[1] == "beliefs":
            self._changes[key] = None

    def delete_agent(self, name: str) -> None:
        """Delete all of an agent's rows, except its beliefs."""
        for key in list(self._texts[name]):
            self.delete(key)
        del self._texts[name]

    def note_changed(self, term: object) -> None:
        """Have the row of a container written again, if it has one."""
        if (reference := self.writer.terms.reference_to(term)) is not None:
            self._to_check[reference] = None

    @property
    def has_changes(self) -> bool:
        """Whether any row has changed since the last `take`."""
        return bool(self._changes)

    def write_shared(self) -> None:
        """Write the shared rows that are new, and those that the changed records may have bound or altered."""
        if not (self._to_check or self._changes):
            return
        done: set[Reference] = set()
        while self._to_check:
            reference = self._to_check.popitem()[0]
            if reference not in done:
                done.add(reference)
                self._put_shared(reference)
        if self._debt > max(_MIN_BYTES_BETWEEN_SWEEPS, self._shared_size + _BYTES_FOR_A_ROW * len(self._references)):
            self.sweep()

    def take(self) -> Changes:
        """Return the changes so far, and start afresh."""
        changes, self._changes = self._changes, {}
        return changes

    def _put_shared(self, reference: Reference) -> None:
        table, name = reference
        if isinstance(name, str):
            record: Any = self.writer.definitions[name]
            self._used += [(table, record.motive)] if getattr(record, "motive", None) else []
        else:
            record = self.writer.terms.entry(reference)
        is_new = reference not in self._shared
        key = self._shared[reference] = "", table, str(name)
        self.put(key, record)
        if is_new:
            self._debt += _BYTES_FOR_A_ROW + len(self._texts[""][key])

    def _refer(self, key: RowKey) -> None:
        """Note what a row refers to now. A variable that it has just let go of may have been bound first."""
        before, now = self._references.pop(key, ()), tuple(dict.fromkeys(self._used))
        self._used.clear()
        if now:
            self._references[key] = now
        for reference in set(before).difference(now) if before != now else ():
            size = (
                0
                if reference[0] == "definitions"
                else len(self._texts[""].get(("", reference[0], str(reference[1])), ""))
            )
            self._debt += _BYTES_FOR_A_ROW + min(size, _MAX_DEBT_FOR_A_REFERENCE)
        loose = self.writer.terms.loose
        for reference in (*before, *now):
            if reference in loose or reference not in self._shared:
                self._to_check[reference] = None

    def sweep(self) -> None:
        """Delete the shared rows that no other row leads to."""
        shared_rows = set(self._shared.values())
        reached = {
            each for key, references in self._references.items() if key not in shared_rows for each in references
        }
        pending = list(reached)
        for reference in pending:
            for other in self._references.get(self._shared[reference], ()):
                if other not in reached:
                    reached.add(other)
                    pending.append(other)
        garbage = [each for each in self._shared if each not in reached]
        for reference in garbage:
            self._references.pop(key := self._shared.pop(reference), None)
            self.delete(key)
            self.writer.definitions.pop(reference[1], None)  # type: ignore[arg-type]
        self.writer.terms.forget([each for each in garbage if each[0] in TABLES])
        self.writer.programs.clear()
        self._debt, self._shared_size = 0, sum(len(self._texts[""][key]) for key in self._shared.values())
