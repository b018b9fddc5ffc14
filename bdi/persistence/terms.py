"""Terms as JSON values.

A number is a number, an atom is a string, and a short list is an array. Anything else is an object whose first
key says what it is. Variables and long lists are numbered, so that what was shared stays shared. No class is named:
a record is its fields, and an enum's member is its value.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias
from uuid import UUID

from bdi.terms.containers import MapTerm, PriorityQueueTerm, QueueTerm, SetTerm
from bdi.terms.durations import Duration
from bdi.terms.numbers import NUMBERS, Exact, Seconds, from_float
from bdi.terms.records import make_record
from bdi.terms.term import (
    LOOSE,
    NIL,
    Atom,
    Cons,
    Container,
    LooseCons,
    Nil,
    Opaque,
    OutsideName,
    Record,
    Struct,
    Term,
    Terms,
    Text,
    Var,
    agent_name,
    make_list,
    mark_as_outsiders,
    named_var,
    number,
    struct,
)
from bdi.terms.values import to_term

Reference: TypeAlias = tuple[str, int | str]
"""The name of a table of what records share, and a key in it."""
TABLES = ("variables", "lists", "containers", "objects")
_MAX_INLINE_LIST_LENGTH = 16
_MAX_DEPTH = 24
"""What is nested deeper goes into a list of one item, so that neither writing nor reading runs out of stack."""
_MAX_JSON_INTEGER_SIZE = 2**63
_CONTAINERS: dict[str, type] = {"set": SetTerm, "map": MapTerm, "queue": QueueTerm, "priority queue": PriorityQueueTerm}
_CONTAINER_NAMES = {kind: name for name, kind in _CONTAINERS.items()}
# The values that are saved as one text: for each class, the key, and how to write and read it.
_AS_TEXT: dict[type, tuple[str, Callable[[Any], str], Callable[[str], object]]] = {
    Exact: ("decimal", str, Decimal),
    date: ("date", date.isoformat, date.fromisoformat),
    time: ("time", time.isoformat, time.fromisoformat),
    UUID: ("uuid", str, UUID),
    bytes: ("bytes", bytes.hex, bytes.fromhex),
}
_TEXT_READERS = {key: read for key, _, read in _AS_TEXT.values()}


class SnapshotError(Exception):
    """A snapshot can't be made, or can't be used. The agents are as they were."""


class TermWriter:
    """Turns terms into JSON. A term that can be shared becomes a reference, and `entry` says what that stands for."""

    def __init__(self) -> None:
        self.used: list[Reference] = []
        """The references that have been written, in order. Whoever keeps the writer may clear it."""
        self.loose: set[Reference] = set()
        """The variables, and the lists that hold some. Any of them may have been bound since it was written."""
        self._shared: dict[Reference, Any] = {}
        self._counts = dict.fromkeys(TABLES, 0)
        self._references: dict[int, Reference] = {}
        self._cells: dict[int, tuple[Reference, int]] = {}
        self._records: dict[int, tuple[Record, Term]] = {}

    def tables(self) -> dict[str, Any]:
        """Return all that the terms written so far refer to. `TermReader` needs it."""
        entries = {}
        for reference in self.used:  # which grows meanwhile
            if reference not in entries and reference in self._shared:
                entries[reference] = self.entry(reference)
        return {table: [entries[table, number] for number in range(self._counts[table])] for table in TABLES}

    def entry(self, reference: Reference) -> Any:
        """Write what a reference stands for, as it is now."""
        table, held = reference[0], self._shared[reference]
        if table == "variables":
            return [held.name] if held.ref is None else [held.name, self.term(held.ref)]
        if table == "lists":
            return [self.terms([cell.head for cell in held]), self.term(held[-1].tail)]
        if table == "objects":
            return held
        items = [self.terms((key, held.entries[key])) for key in held] if type(held) is MapTerm else self.terms(held)
        return [_CONTAINER_NAMES[type(held)], items]

    def reference_to(self, term: Term) -> Reference | None:
        """Return the reference for a variable or a container, if it has one."""
        return self._references.get(id(term))

    def forget(self, references: Iterable[Reference]) -> None:
        """Let go of the terms that nothing refers to any longer. If one is written again, it gets a new number."""
        for reference in references:
            held = self._shared.pop(reference)
            self.loose.discard(reference)
            if reference[0] != "lists":
                del self._references[id(held)]
            elif self._cells.pop(id(held[0]), None) is None:
                del self._references[id(held[0].head)]
            else:
                for cell in held[1:]:
                    del self._cells[id(cell)]
        self._records = {key: each for key, each in self._records.items() if id(each[1]) in self._cells}

    def terms(self, terms: Iterable[Term], depth: int = 0) -> list[Any]:
        """Write several terms."""
        written = []
        for term in terms:
            written.append(self.term(term, depth))
        return written

    def term(self, term: Term, depth: int = 0) -> Any:
        """Write one term, which is nested so deeply in the one that is being written."""
        kind = type(term)
        if kind is int:
            return term if abs(term) < _MAX_JSON_INTEGER_SIZE else {"hex": hex(term)}
        if kind is Atom:
            if term.outside is None:
                return {"agent": term} if term.is_agents_name else term
            return {"agent" if term.is_agents_name else "atom": term, "outsider": term.outside.sender}
        if kind is float:
            return term if math.isfinite(term) else {"float": str(term)}
        if kind is Text:
            written: dict[str, Any] = {"text": str(term)}
            return written if term.outside is None else written | {"outsider": term.outside.sender}
        if kind is Var:
            return {"variable": self._number("variables", term, term)}
        if isinstance(term, Container):
            return {"container": self._number("containers", term, term)}
        if isinstance(term, Struct | Cons | Nil | Record):
            return self._compound(term, depth + 1)
        return self._value(term)

    def _compound(self, term: Term, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            return {"deep": self._number("lists", term, [make_list([term])])}
        if type(term) is Record:
            return {"record": self._list(self._parts_of(term), depth)}
        if not isinstance(term, Struct):
            return self._list(term, depth)
        written: dict[str, Any] = {"name": term.name, "args": self.terms(term.args, depth)}
        if type(term.name) is OutsideName:
            written["outsider"] = term.name.sender
        return written | {"annots": self.terms(term.annots, depth)} if term.annots else written

    def _parts_of(self, record: Record) -> Term:
        """Return the keys and values as one list. For a large record it is the same each time, and is written once."""
        if id(record) in self._records:
            return self._records[id(record)][1]
        parts = make_list([part for field in record.fields.items() for part in field])
        if 2 * len(record.fields) > _MAX_INLINE_LIST_LENGTH:
            self._records[id(record)] = record, parts
        return parts

    def _value(self, term: Term) -> Any:
        value = term.value if isinstance(term, Opaque | Seconds) else term
        if type(value) in _AS_TEXT:
            key, write, _ = _AS_TEXT[type(value)]
            return {key: write(value)}
        if not isinstance(term, NUMBERS):
            return self._object(term)
        if type(term) is Duration:
            return {"duration": self.term(float(term))}
        if isinstance(value, datetime):
            # With its seconds, because one with no time zone may be read in another zone.
            return {"datetime": value.isoformat(), "seconds": float(term)}
        if isinstance(value, timedelta):
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        return self.term(number(term))

    def _number(self, table: str, term: Term, held: Any) -> int:
        if (reference := self._references.get(id(term))) is None:
            reference = self._references[id(term)] = self._share(table, held, type(term) in LOOSE)
        self.used.append(reference)
        return int(reference[1])

    def _share(self, table: str, held: Any, is_loose: bool) -> Reference:
        reference = table, self._counts[table]
        self._counts[table] += 1
        self._shared[reference] = held
        if is_loose:
            self.loose.add(reference)
        return reference

    def _list(self, first: Cons | Nil, depth: int) -> Any:
        cells: list[Cons] = []
        rest: Term = first
        while isinstance(rest, Cons) and id(rest) not in self._cells:
            cells.append(rest)
            rest = rest.tail
        if cells or isinstance(rest, Nil):
            if type(first) not in (Cons, LooseCons, Nil) or (isinstance(first, Nil) and first is not NIL):
                items = self.terms([cell.head for cell in cells], depth)
                return {"tuple": items, "tail": self.term(rest) if isinstance(rest, Cons) else []}
            if len(cells) <= _MAX_INLINE_LIST_LENGTH and isinstance(rest, Nil):
                return self.terms([cell.head for cell in cells], depth)
            reference = self._share("lists", cells, type(first) is LooseCons)
            self._cells |= {id(cell): (reference, place) for place, cell in enumerate(cells)}
        reference, place = self._cells[id(first)]
        self.used.append(reference)
        return {"list": reference[1], "from": place}

    def _object(self, term: Term) -> Any:
        value = term.value if isinstance(term, Opaque) else term
        if id(value) not in self._references and not (isinstance(term, Opaque) and _is_json(value)):
            raise SnapshotError(f"{value!r:.200} can't be saved: a {type(value).__name__} is not plain data")
        return {"object": self._number("objects", value, value)}


def check_terms(terms: Iterable[Term]) -> None:
    """Raise `SnapshotError` if one of the terms can't be saved."""
    if doubtful := [term for term in terms if type(term) not in (int, float, Atom, Text)]:
        writer = TermWriter()
        writer.terms(doubtful)
        writer.tables()


class TermReader:
    """Makes terms from JSON. Each of the tables that `TermWriter` gave is a list, or a dict by the same numbers."""

    def __init__(self, tables: Mapping[Any, Any]) -> None:
        variables, lists, containers, objects = (
            table if isinstance(table := tables.get(name, {}), dict) else dict(enumerate(table)) for name in TABLES
        )
        self._variables = {number: named_var(str(entry[0])) for number, entry in variables.items()}
        self._objects = {number: to_term(value) for number, value in objects.items()}  # version 1 has dicts here
        self._records: dict[int, tuple[Term, Record]] = {}
        self._containers: dict[int, Term] = {number: _CONTAINERS[kind]() for number, (kind, _) in containers.items()}
        self._lists: dict[int, list[Term]] = {}
        for key in _in_order_of_need(variables, lists):
            items, tail = lists[key]
            cells = [make_list(self.terms(items), self.term(tail))]
            for _ in items[1:]:
                cells.append(cells[-1].tail)
            self._lists[key] = cells
        for key, (_, *value) in variables.items():
            if value:
                self._variables[key].ref = self.term(value[0])
        for key, (_, items) in containers.items():
            container = self._containers[key]
            for item in items:
                if type(container) is MapTerm:
                    field, entry = self.terms(item)
                    container.put(field, entry)
                else:
                    (container.put if type(container) is SetTerm else container.add)(self.term(item))

    def terms(self, data: list[Any]) -> Terms:
        """Read several terms."""
        return tuple(map(self.term, data))

    def term(self, data: Any) -> Term:
        """Read one term."""
        kind = type(data)
        if kind is int or (kind is float and data - data == 0):
            return data
        if kind is str:
            return Atom(data)
        if kind is list:
            return make_list(self.terms(data))
        if kind is dict and len(data) == 1 and isinstance(text := data.get("text"), str):  # a `case` takes far longer
            return Text(text)
        match data:
            case {"outsider": str(sender), **rest}:
                return mark_as_outsiders(self.term(rest), sender)
            case {"agent": str(name)}:
                return agent_name(name)
            case {"atom": str(name)}:
                return Atom(name)
            case {"name": str(name), "args": list(args)}:
                return struct(name, self.terms(args), self.terms(data.get("annots", ())))
            case {"variable": int(number)}:
                return self._variables[number]
            case {"list": int(number), "from": int(place)}:
                return self._lists[number][place]
            case {"deep": int(number)}:
                return self._lists[number][0].head
            case {"tuple": list(items)}:
                return to_term((*self.terms(items), *self.term(data["tail"])))
            case {"container": int(number)}:
                return self._containers[number]
            case {"object": int(number)}:
                return self._objects[number]
            case {"hex": str(digits)}:
                return int(digits, 16)
            case {"float": str(text)}:
                return from_float(float(text))
            case {"record": parts}:
                return self._record(self.term(parts))
            case {"datetime": str(text), "seconds": int(seconds) | float(seconds)}:
                return Seconds(datetime.fromisoformat(text), seconds)
            case {"duration": seconds}:
                return Duration(self.term(seconds))
            case {"timedelta": [int(days), int(seconds), int(microseconds)]}:
                return Seconds(timedelta(days, seconds, microseconds))
            case dict() if len(data) == 1 and (key := next(iter(data))) in _TEXT_READERS:
                return to_term(_TEXT_READERS[key](str(data[key])))
        raise ValueError(f"{data!r:.80} is not a term")

    def _record(self, parts: Term) -> Record:
        if id(parts) not in self._records:
            self._records[id(parts)] = parts, make_record(tuple(parts))
        return self._records[id(parts)][1]


def _in_order_of_need(variables: dict[int, Any], lists: dict[int, Any]) -> list[int]:
    """Order the lists so that each follows those in it. Refuse a term whose reading would never end."""
    graph = {("list", number): [("list", each) for each in _lists_in(entry)] for number, entry in lists.items()}
    for kind, table in (("variable", variables), ("list", lists)):
        for key, (*_, last) in table.items():
            if isinstance(last, dict):
                graph.setdefault((kind, key), []).extend((to, last[to]) for to in ("variable", "list") if to in last)
    try:
        return [number for kind, number in TopologicalSorter(graph).static_order() if kind == "list"]
    except CycleError:
        raise ValueError("a term has no end") from None


def _lists_in(data: Any) -> Iterator[int]:
    if type(data) is dict:
        yield from [data[key] for key in ("list", "deep") if key in data]
    for part in data.values() if type(data) is dict else data:
        if type(part) in (dict, list):
            yield from _lists_in(part)


def _is_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value) and type(value) in (dict, type(None))
    except (TypeError, ValueError):
        return False
