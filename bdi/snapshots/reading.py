"""JSON values back into agents: the reverse of `writing`."""

from __future__ import annotations

import itertools
import random
from collections import deque
from collections.abc import Callable
from functools import partial
from operator import index
from types import FunctionType, MethodType
from typing import Any

from bdi.beliefs.index import Fact
from bdi.beliefs.store import BeliefBase
from bdi.compiler.frames import BOTTOM, Frame
from bdi.lifecycle.claims import Claims
from bdi.messaging.member import Member
from bdi.messaging.registry import AgentRegistry
from bdi.snapshots.learned import as_loaded, read_learned
from bdi.snapshots.parts import GIVEN_BY_HOST, parts_of, set_attributes
from bdi.snapshots.places import PlaceReader
from bdi.snapshots.soundness import Position, UnsoundError, require_fields, require_frame, require_like_blank
from bdi.snapshots.terms import TermReader
from bdi.snapshots.vocabulary import ENUMS, FUNCTIONS, RECORDS, TUPLES
from bdi.snapshots.writing import FIELDS, UNSET
from bdi.terms.literals import PERCEPT, SELF, merged

_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "map": lambda _: {},
    "keys": lambda _: {},
    "list": lambda _: [],
    "set": lambda _: set(),
    "deque": lambda data: deque(maxlen=data[0]),
}


class Reader:
    """Makes each member anew, in place. The members are those of the snapshot's agents, in the same order."""

    def __init__(
        self, registry: AgentRegistry, members: list[Member], state: dict[str, Any], position: Position
    ) -> None:
        self._state, self._position = state, position
        each = partial(position.each, state)
        position.at("terms")
        self._terms = TermReader(state["terms"])
        for entry, member in zip(each("agents"), members, strict=True):
            _make_blank(member)
            read_learned(member, entry["learned"], self._terms)
            if entry["has lifecycle"]:
                member.lifecycle()
        self.places = [PlaceReader(member, entries) for entries, member in zip(each("places"), members, strict=True)]
        self._parts = parts_of(registry, members)
        self._facts: list[Fact] = []
        self._records: list[Any] = []
        self._by_agent: dict[int, list[Any]] = {}
        for name, agent, _ in each("records"):
            self._records.append(object.__new__(RECORDS[name]))
            self._by_agent.setdefault(agent, []).append(self._records[-1])
        self._shared = [_COLLECTIONS[kind](data) for entry in each("shared") for kind, data in entry.items()]
        self._frames: list[Frame] = []

    def read(self) -> None:
        each = partial(self._position.each, self._state)
        for path, relations in each("beliefs"):
            self._read_facts(self._parts[path], relations)
        for written in each("frames"):
            self._frames.append(self._frame(written))
        for entry, collection in zip(each("shared"), self._shared, strict=True):
            ((kind, data),) = entry.items()
            self._fill(collection, kind, data)
        for (_, _, fields), record in zip(each("records"), self._records, strict=True):
            require_fields(fields, FIELDS[type(record)])
            for field, value in fields.items():
                if value != UNSET:
                    setattr(record, field, self.value(value))
        for path, written in each("parts"):
            self._read_part(self._parts[path], written)

    def records_of(self, agent: int) -> list[Any]:
        return self._by_agent.get(agent, [])

    def _read_facts(self, base: BeliefBase, relations: list[dict[str, Any]]) -> None:
        for relation in base.values():
            relation.watched = False
        for written in relations:
            relation = base[written["key"]]
            sets = [self._terms.terms(annots) for annots in written["annotations"]]
            # The engine is quickest when these are the very same objects.
            sets = [next((usual for usual in (SELF, PERCEPT) if usual == annots), annots) for annots in sets]
            terms, insert = self._terms.terms, relation.insert
            # Each fact is its order, the number of its annotations, and its arguments, all in one flat array.
            rows = zip(*[iter(written["facts"])] * (2 + len(relation.primary.positions)), strict=True)
            for order, annots, *args in rows:
                if (fact := insert(terms(args), sets[annots], index(order))) is None:
                    if not self._terms.may_have_doubles or (fact := relation.find(terms(args))) is None:
                        raise UnsoundError(f"a belief of {relation.key} is there twice")
                    fact.annots = merged(tuple(fact.annots), sets[annots])
                self._facts.append(fact)
            first, relation._last = map(index, written["orders"])
            base.front.order = min(base.front.order, first)

    def _read_part(self, part: Any, written: dict[str, Any]) -> None:
        for key, indexes in self.value(written.get("watchers", [])):
            relation = part[key]
            for positions, watchers in indexes:
                relation.index(positions).watchers = watchers
            relation.watched = any(watchers for _, watchers in indexes)
            relation._indexes = {positions: relation.index(positions) for positions, _ in indexes} | relation._indexes
        for field, data in written.get("fields", {}).items():
            require_like_blank(part, field, value := self.value(data))
            setattr(part, field, value)
        if "items" in written:
            part.clear()
            part.update(dict.fromkeys(self.value(written["items"])))
        if "graph" in written:
            _read_graph(part, *self.value(written["graph"]))

    def value(self, data: Any) -> Any:
        if type(data) is list:
            return tuple([self.value(item) for item in data])
        if type(data) is not dict:
            return data
        ((kind, content),) = data.items()
        if kind == "record":
            return self._records[content]
        if kind == "term":
            return self._terms.term(content)
        if kind in _COLLECTIONS:
            return self._fill(_COLLECTIONS[kind](content), kind, content)
        if kind in TUPLES:
            return TUPLES[kind](*self.value(content))
        return ENUMS[kind][content] if kind in ENUMS else self._other(kind, content)

    def _other(self, kind: str, content: Any) -> Any:
        match kind:
            case "part":
                return self._parts[content]
            case "frame":
                return BOTTOM if content is None else self._frames[content]
            case "shared":
                return self._shared[content]
            case "belief":
                return self._facts[content]
            case "place":
                return self._place(*content)
            case "function":
                return FUNCTIONS[content]
            case "predicate":
                return self._parts[content[0]][content[1]]
            case "index":
                return self.value(content[0]).index(tuple(content[1]))
            case "frozenset":
                return frozenset(self.value(content))
            case "counter":
                return itertools.count(content)
            case "random":
                generator = random.Random()
                generator.setstate(self.value(content))
                return generator
            case "function of":
                return _method(RECORDS[content[0]], content[1])
            case "method":
                owner = self.value(content[0])
                return MethodType(_method(type(owner), content[1]), owner)
        raise UnsoundError(f"{kind} is not a kind of value")

    def _place(self, agent: int, number: int) -> Any:
        try:
            return self.places[agent][number]
        except Exception:
            self._position.at(f"places[{agent!r:.20}]", number)
            raise

    def _fill(self, collection: Any, kind: str, data: Any) -> Any:
        items = self.value(data[1] if kind == "deque" else data)
        if kind in ("list", "deque"):
            collection.extend(items)
        else:
            collection.update(dict.fromkeys(items) if kind == "keys" else items)
        return collection

    def _frame(self, written: list[Any]) -> Frame:
        """A plan's variables are matched by name, whatever order its code wants them in."""
        code, parent, *values = self.value(written)
        place = written[0].get("place")
        if place and (then := self.places[place[0]].variables_then.get(code)):
            by_name = dict(zip(then, values, strict=True))
            values = [by_name[name] for name in code.site.variables]
        require_frame(frame := (code, parent, *values))
        return frame


def _method(kind: type, name: str) -> FunctionType:
    method = getattr(kind, name)
    if not (isinstance(method, FunctionType) and method.__module__.startswith("bdi.")):
        raise UnsoundError(f"{name} is not one of the engine's methods")
    return method


def _make_blank(member: Member) -> None:
    given = {field: getattr(member, field) for field in GIVEN_BY_HOST}
    Member.__init__(member, member.name, as_loaded(member.program), member.registry, member.seed)
    set_attributes(member, given)


def _read_graph(claims: Claims[Any], after: Any, before: Any) -> None:
    """The order of each node's edges, in both directions, is the order in which blockers are met and lines opened."""
    claims.graph.add_nodes_from([node for node, _ in after])
    claims.graph.add_edges_from([(node, other, data) for node, edges in after for other, data in edges])
    for node, others in before:
        edges: Any = claims._before[node]
        edges.update({other: edges.pop(other) for other in others})
