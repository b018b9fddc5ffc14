"""Beliefs, put together again from the `belief` records of a trace."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.beliefs.store import BeliefBase, Indexes
from bdi.explain.condition_probe import Unknown
from bdi.explain.condition_text import brief
from bdi.explain.term_text import read_term
from bdi.terms.literals import literal_parts
from bdi.terms.term import Terms
from bdi.trace.state_records import Data


class BeliefEntry(NamedTuple):
    """Queries meet the beliefs of a predicate from the highest `rank` down."""

    rank: int
    annotations: str

    def text(self, belief: str) -> str:
        return belief + self.annotations


class Change(NamedTuple):
    """`belief` is without its annotations. An entry is None while it is not believed."""

    key: str
    belief: str
    before: BeliefEntry | None
    after: BeliefEntry | None


class BeliefLog:
    """What is believed so far, as text."""

    def __init__(self) -> None:
        self.by_predicate: dict[str, dict[str, BeliefEntry]] = {}
        self._changes = 0

    def take(self, record: Data) -> Change | None:
        if record["kind"] == "belief":
            return self._change(record)
        if record["kind"] == "start":  # perhaps of a new agent with the name of one that was killed
            self.by_predicate = {}
        return None

    def put(self, key: str, belief: str, entry: BeliefEntry | None) -> None:
        beliefs = self.by_predicate.setdefault(key, {})
        if entry is not None:
            beliefs[belief] = entry
            return
        beliefs.pop(belief, None)
        if not beliefs:
            del self.by_predicate[key]

    def _change(self, record: Data) -> Change:
        key, belief, annotations = record["predicate"], record["fact"], record["annotations"]
        if not type(key) is type(belief) is type(annotations or "") is str:
            raise TypeError("a belief's parts are text")
        before = self.by_predicate.get(key, {}).get(belief)
        self._changes += 1
        rank = before.rank if before else -self._changes if record.get("goes_last") else self._changes
        after = None if annotations is None else BeliefEntry(rank, annotations)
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

    def _restate(self, relation: Relation, belief: str, entry: BeliefEntry | None) -> None:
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
            same.annots = (*same.annots, *annots)


@lru_cache(20_000)
def _parsed(text: str) -> tuple[Terms, Terms]:
    if (term := read_term(text)) is None:
        raise Unknown(f"reads {brief(text)}, which has a value that a trace can't bring back")
    return literal_parts(term)[1:]
