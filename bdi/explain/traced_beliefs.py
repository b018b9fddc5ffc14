"""Beliefs, put together again from the `belief` records of a trace."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.beliefs.store import BeliefBase, Indexes
from bdi.core.belief_writers import plain_writer
from bdi.explain.condition_probe import Unknown
from bdi.explain.condition_text import brief
from bdi.explain.term_text import read_term
from bdi.terms.literals import literal_parts
from bdi.terms.term import Terms
from bdi.trace.state_records import Data


class BeliefEntry(NamedTuple):
    """A belief's annotations and its rank. Queries meet a predicate's beliefs from the highest rank down."""

    rank: int
    annotations: str

    def text(self, belief: str) -> str:
        """Return the belief's text with these annotations."""
        return belief + self.annotations


class BeliefChange(NamedTuple):
    """A belief's entry before and after a record, with None for not believed. `belief` has no annotations."""

    key: str
    belief: str
    before: BeliefEntry | None
    after: BeliefEntry | None


class BeliefLog:
    """What an agent believes after the records so far, as text."""

    def __init__(self) -> None:
        self.by_predicate: dict[str, dict[str, BeliefEntry]] = {}
        self._changes = 0

    def take(self, record: Data) -> BeliefChange | None:
        """Apply a record, and return the change if it is a `belief` record."""
        if record["kind"] == "belief":
            return self._change(record)
        if record["kind"] == "start":  # perhaps of a new agent with the name of one that was killed
            self.by_predicate = {}
        return None

    def put(self, key: str, belief: str, entry: BeliefEntry | None) -> None:
        """Set a belief's entry, or with None remove the belief."""
        beliefs = self.by_predicate.setdefault(key, {})
        if entry is not None:
            beliefs[belief] = entry
            return
        beliefs.pop(belief, None)
        if not beliefs:
            del self.by_predicate[key]

    def _change(self, record: Data) -> BeliefChange:
        key, belief, annotations = record["predicate"], record["fact"], record["annotations"]
        if not type(key) is type(belief) is type(annotations or "") is str:
            raise TypeError("a belief's parts are text")
        before = self.by_predicate.get(key, {}).get(belief)
        self._changes += 1
        rank = before.rank if before else -self._changes if record.get("goes_last") else self._changes
        after = None if annotations is None else BeliefEntry(rank, annotations)
        self.put(key, belief, after)
        return BeliefChange(key, belief, before, after)


class TracedBeliefs(BeliefBase):
    """A belief base over a log. A predicate's beliefs are parsed when a condition first asks for them."""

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

    def note(self, change: BeliefChange) -> None:
        """Note a change that the log has taken. Call `catch_up` before the next condition is tried."""
        if change.key in self:
            stale = self._stale.setdefault(change.key, {})
            if change.before is None:  # so that new beliefs stand in the order in which they came
                stale.pop(change.belief, None)
            stale[change.belief] = None

    def catch_up(self) -> None:
        """Apply the noted changes to the predicates that have been parsed."""
        stale, self._stale = self._stale, {}
        try:
            for key, beliefs in stale.items():
                for belief in beliefs:
                    self._restate(self[key], belief, self._log.by_predicate.get(key, {}).get(belief))
        except Unknown:  # forget all, so that it is raised again for whoever asks for that predicate
            self.clear()
            self._facts, self.indexes = {}, Indexes(self)

    def _restate(self, relation: Relation, belief: str, entry: BeliefEntry | None) -> None:
        if belief in self._facts:
            fact, rank = self._facts[belief]
            if entry is not None and entry.rank == rank:
                fact.annots = _parsed(entry.text(belief))[1]
                return
            plain_writer(relation).delete(self._facts.pop(belief)[0])
        if entry is not None:
            self._insert(relation, belief, entry.rank, *_parsed(entry.text(belief)))

    def _insert(self, relation: Relation, belief: str, rank: int, args: Terms, annots: Terms) -> None:
        if (fact := plain_writer(relation).insert(args, annots)) is not None:
            self._facts[belief] = fact, rank
        elif (same := relation.find(args)) is not None:  # an atom and a string with one text
            same.annots = (*same.annots, *annots)


@lru_cache(20_000)
def _parsed(text: str) -> tuple[Terms, Terms]:
    if (term := read_term(text)) is None:
        raise Unknown(f"reads {brief(text)}, which has a value that a trace can't bring back")
    return literal_parts(term)[1:]
