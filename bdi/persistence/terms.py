"""Terms as JSON values.

A number is a number, an atom is a string, and a short list is an array. Anything else is an object whose first
key says what it is. Variables and long lists are numbered, so that what was shared stays shared. No class is named:
a record is its fields, and an enum's member is its value.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Any
from uuid import UUID

from bdi.terms.containers import MapTerm, PriorityQueueTerm, QueueTerm, SetTerm
from bdi.terms.durations import Duration
from bdi.terms.numbers import NUMBERS, Exact, Seconds, from_float
from bdi.terms.records import make_record
from bdi.terms.term import (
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

_MAX_INLINE_LIST_LENGTH = 16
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
    """Turns terms into JSON, and keeps the tables of those that can be shared."""

    def __init__(self) -> None:
        self._variables: list[Var] = []
        self._containers: list[Container] = []
        self._numbers: dict[int, int] = {}
        self._lists: list[Any] = []
        self._cells: dict[int, tuple[int, int, Cons]] = {}
        self._objects: dict[int, tuple[int, Opaque]] = {}
        self._records: dict[int, tuple[Record, Term]] = {}

    def tables(self) -> dict[str, Any]:
        """What the terms written so far refer to. `TermReader` needs it."""
        variables: list[Any] = []
        containers: list[Any] = []
        # Writing the contents of either may bring more of both to light.
        while len(variables) < len(self._variables) or len(containers) < len(self._containers):
            for each in self._variables[len(variables) :]:
                variables.append([each.name] if each.ref is None else [each.name, self.term(each.ref)])
            for held in self._containers[len(containers) :]:
                items = (
                    [self.terms((key, held.entries[key])) for key in held]
                    if type(held) is MapTerm
                    else self.terms(tuple(held))
                )
                containers.append([_CONTAINER_NAMES[type(held)], items])
        objects = [opaque.value for _, opaque in self._objects.values()]
        return {"variables": variables, "lists": self._lists, "containers": containers, "objects": objects}

    def terms(self, terms: Terms) -> list[Any]:
        """Write several terms."""
        return [self.term(term) for term in terms]

    def term(self, term: Term) -> Any:
        """Write one term."""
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
        if isinstance(term, Struct):
            written = {"name": term.name, "args": self.terms(term.args)}
            if type(term.name) is OutsideName:
                written["outsider"] = term.name.sender
            return written | {"annots": self.terms(term.annots)} if term.annots else written
        if isinstance(term, Cons | Nil):
            return self._list(term)
        if kind is Var:
            return {"variable": self._number(term, self._variables)}
        if kind is Record:
            return {"record": self.term(self._parts_of(term))}
        if isinstance(term, Container):
            return {"container": self._number(term, self._containers)}
        return self._value(term)

    def _parts_of(self, record: Record) -> Term:
        """Return the keys and values as one list, the same each time, so that a large record is written once."""
        if id(record) not in self._records:
            self._records[id(record)] = record, make_list([part for field in record.fields.items() for part in field])
        return self._records[id(record)][1]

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

    def _number(self, term: Term, table: list[Term]) -> int:
        if id(term) not in self._numbers:
            self._numbers[id(term)] = len(table)
            table.append(term)
        return self._numbers[id(term)]

    def _list(self, first: Cons | Nil) -> Any:
        cells: list[Cons] = []
        rest: Term = first
        while isinstance(rest, Cons) and id(rest) not in self._cells:
            cells.append(rest)
            rest = rest.tail
        if not cells and isinstance(rest, Cons):
            return {"list": self._cells[id(rest)][0], "from": self._cells[id(rest)][1]}
        items = [self.term(cell.head) for cell in cells]
        if type(first) not in (Cons, LooseCons, Nil) or (isinstance(first, Nil) and first is not NIL):
            return {"tuple": items, "tail": self.term(rest) if isinstance(rest, Cons) else []}
        if len(cells) <= _MAX_INLINE_LIST_LENGTH and isinstance(rest, Nil):
            return items
        self._lists.append([items, self.term(rest)])
        self._cells |= {id(cell): (len(self._lists) - 1, place, cell) for place, cell in enumerate(cells)}
        return {"list": len(self._lists) - 1, "from": 0}

    def _object(self, term: Term) -> Any:
        value = term.value if isinstance(term, Opaque) else term
        if id(value) not in self._objects:
            if not (isinstance(term, Opaque) and _is_json(value)):
                raise SnapshotError(f"{value!r:.200} can't be saved: a {type(value).__name__} is not plain data")
            self._objects[id(value)] = len(self._objects), term
        return {"object": self._objects[id(value)][0]}


class TermReader:
    """Makes terms from JSON. Each of the tables that `TermWriter` gave is a list, or a dict by the same numbers."""

    def __init__(self, tables: Mapping[Any, Any]) -> None:
        variables, lists, containers, objects = (
            table if isinstance(table := tables.get(name, {}), dict) else dict(enumerate(table))
            for name in ("variables", "lists", "containers", "objects")
        )
        _require_ends(variables, lists)
        self._variables = {number: named_var(str(entry[0])) for number, entry in variables.items()}
        self._objects = {number: to_term(value) for number, value in objects.items()}  # version 1 has dicts here
        self._records: dict[int, tuple[Term, Record]] = {}
        self._containers: dict[int, Term] = {number: _CONTAINERS[kind]() for number, (kind, _) in containers.items()}
        self._lists: dict[int, list[Term]] = {}
        for key, (items, tail) in sorted(lists.items()):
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
        return tuple([self.term(each) for each in data])

    def term(self, data: Any) -> Term:
        """Read one term."""
        kind = type(data)
        if kind is int or (kind is float and data - data == 0):
            return data
        if kind is str:
            return Atom(data)
        if kind is list:
            return make_list(self.terms(data))
        match data:
            case {"outsider": str(sender), **rest}:
                return mark_as_outsiders(self.term(rest), sender)
            case {"agent": str(name)}:
                return agent_name(name)
            case {"atom": str(name)}:
                return Atom(name)
            case {"name": str(name), "args": list(args)}:
                return struct(name, self.terms(args), self.terms(data.get("annots", ())))
            case {"text": str(text)}:
                return Text(text)
            case {"variable": int(number)}:
                return self._variables[number]
            case {"list": int(number), "from": int(place)}:
                return self._lists[number][place]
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


def _require_ends(variables: dict[int, Any], lists: dict[int, Any]) -> None:
    """Refuse a variable that is bound to itself, or a list that is its own tail: reading either would never end."""
    following = {("variable", number): entry[-1] for number, entry in variables.items()}
    following |= {("list", number): entry[-1] for number, entry in lists.items()}
    graph = {
        node: [(kind, term[kind]) for kind in ("variable", "list") if kind in term]
        for node, term in following.items()
        if isinstance(term, dict)
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        raise ValueError("a term has no end") from None


def _is_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value) and type(value) in (dict, type(None))
    except (TypeError, ValueError):
        return False
