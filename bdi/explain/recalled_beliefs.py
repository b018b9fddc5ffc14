"""Beliefs, put together again from the `belief` records of a trace."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.beliefs.store import BeliefBase, Indexes
from bdi.explain.probe import Unknown
from bdi.explain.records import Data
from bdi.explain.term_text import read_term
from bdi.explain.writing import brief
from bdi.terms.literals import literal_parts
from bdi.terms.term import Terms

_PIECE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|[(\[{,}\])]""", re.DOTALL)
_USUAL_ANNOTATIONS = re.compile(r"\[(source\(\w+\))\]$")
_FLAT = re.compile(r"(\w+)\([\w.,-]+\)")


class Entry(NamedTuple):
    """Queries meet the beliefs of a predicate from the highest `rank` down."""

    rank: int
    annots: tuple[str, ...]

    def text(self, belief: str) -> str:
        return f"{belief}[{','.join(self.annots)}]" if self.annots else belief


class Change(NamedTuple):
    """`belief` is without its annotations. An entry is None while it is not believed."""

    key: str
    belief: str
    before: Entry | None
    after: Entry | None


class BeliefLog:
    """What is believed so far, as text."""

    def __init__(self) -> None:
        self.by_predicate: dict[str, dict[str, Entry]] = {}
        self._facts_to_come = self._changes = 0

    def take(self, record: Data) -> Change | None:
        if record["kind"] == "belief":
            return self._change(record["change"], record["belief"])
        if record["kind"] == "start":  # perhaps of a new agent with the name of one that was killed
            self.by_predicate, self._facts_to_come = {}, record["facts"]
        return None

    def put(self, key: str, belief: str, entry: Entry | None) -> None:
        beliefs = self.by_predicate.setdefault(key, {})
        if entry is not None:
            beliefs[belief] = entry
            return
        beliefs.pop(belief, None)
        if not beliefs:
            del self.by_predicate[key]

    def _change(self, sign: str, text: str) -> Change:
        if usual := _USUAL_ANNOTATIONS.search(text, max(0, len(text) - 80)):
            belief, annots = text[: usual.start()], [usual[1]]
        else:
            belief, _, annots = _taken_apart(text)
        key, after = predicate_of(belief), None
        before = self.by_predicate.get(key, {}).get(belief)
        self._changes += 1
        rank, had = before or (self._changes, ())
        if sign == "+":
            if self._facts_to_come > 0:  # a program's own facts are met in source order, and later beliefs before them
                self._facts_to_come -= 1
                rank = -self._changes
            after = Entry(rank, tuple(dict.fromkeys([*had, *annots])))
        elif any(annot.startswith("source(") for annot in had if annot not in annots):
            after = Entry(rank, tuple([annot for annot in had if annot not in annots]))
        self.put(key, belief, after)
        return Change(key, belief, before, after)


class RecalledBeliefs(BeliefBase):
    """A predicate's beliefs are parsed when a condition first asks for them."""

    def __init__(self, log: BeliefLog) -> None:
        super().__init__()
        self._log = log
        self._facts: dict[str, tuple[Fact, int]] = {}
        self._stale: dict[str, dict[str, None]] = {}

    def __missing__(self, key: str) -> Relation:
        entries = sorted(self._log.by_predicate.get(key, {}).items(), key=lambda item: item[1].rank)
        parts = [_parsed(entry.text(belief)) for belief, entry in entries]
        relation = super().__missing__(key)
        for (belief, entry), (args, annots) in zip(entries, parts, strict=True):
            self._insert(relation, belief, entry.rank, args, annots)
        return relation

    def note(self, change: Change) -> None:
        """The log has changed since it was read. Call `catch_up` before the next condition is tried."""
        if change.key in self:
            stale = self._stale.setdefault(change.key, {})
            if change.before is None:  # so that new beliefs stand in the order in which they came
                stale.pop(change.belief, None)
            stale[change.belief] = None

    def catch_up(self) -> None:
        stale, self._stale = self._stale, {}
        try:
            for key, beliefs in stale.items():
                for belief in beliefs:
                    self._restate(self[key], belief, self._log.by_predicate.get(key, {}).get(belief))
        except Unknown:  # this is for whoever asks for that predicate to hear
            self.clear()
            self._facts, self.indexes = {}, Indexes(self)

    def _restate(self, relation: Relation, belief: str, entry: Entry | None) -> None:
        if belief in self._facts:
            fact, rank = self._facts[belief]
            if entry is not None and entry.rank == rank:
                fact.annots = _parsed(entry.text(belief))[1]
                return
            relation.delete(self._facts.pop(belief)[0])
        if entry is not None:
            self._insert(relation, belief, entry.rank, *_parsed(entry.text(belief)))

    def _insert(self, relation: Relation, belief: str, rank: int, args: Terms, annots: Terms) -> None:
        if (fact := relation.insert(args, annots)) is not None:
            self._facts[belief] = fact, rank
        elif (same := relation.find(args)) is not None:  # an atom and a string with one text
            same.annots += annots


def predicate_of(text: str) -> str:
    """The key of a literal that has no annotations, as in `at/2`."""
    if flat := _FLAT.fullmatch(text):
        return f"{flat[1]}/{text.count(',') + 1}"
    return f"{text.partition('(')[0].replace(chr(39), '')}/{_taken_apart(text)[1]}"


@lru_cache(20_000)
def _parsed(text: str) -> tuple[Terms, Terms]:
    if (term := read_term(text)) is None:
        raise Unknown(f"reads {brief(text)}, which has a value that a trace can't bring back")
    return literal_parts(term)[1:]


def _taken_apart(text: str) -> tuple[str, int, list[str]]:
    """A literal without its annotations, the number of its arguments, and the annotations."""
    depth = arity = 0
    cuts: list[int] = []
    for piece in _PIECE.finditer(text):
        mark = piece[0]
        if (depth == 0 and mark == "[") or (depth == 1 and cuts and mark in (",", "]")):
            cuts.append(piece.start())
        elif (depth == 0 and mark == "(") or (depth == 1 and mark == ","):
            arity += 1
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
    annots = [text[start + 1 : end] for start, end in pairwise(cuts)]
    return text[: cuts[0]] if cuts else text, arity, annots
