"""Beliefs, put together again from the `belief` records of a trace."""

from __future__ import annotations

import re
from collections import OrderedDict
from functools import cached_property
from itertools import pairwise

from bdi.beliefs.relation import Relation
from bdi.beliefs.store import BeliefBase
from bdi.explain.probe import Unknown
from bdi.explain.records import Data
from bdi.explain.term_text import read_term
from bdi.explain.writing import brief
from bdi.terms.literals import literal_parts

_PIECE = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[(\[{,}\])]""")
_USUAL_ANNOTATIONS = re.compile(r"\[(source\(\w+\))\]$")


class BeliefLog:
    """What is believed so far, as text. Queries meet the beliefs in the reverse of the order that they have here."""

    def __init__(self) -> None:
        self._beliefs: OrderedDict[str, tuple[str, ...]] = OrderedDict()
        self._facts_to_come = 0

    def take(self, record: Data) -> None:
        if record["kind"] == "belief":
            self._change(record["change"], record["belief"])
        elif record["kind"] == "start":
            self._facts_to_come = record["facts"]

    def _change(self, sign: str, text: str) -> None:
        if usual := _USUAL_ANNOTATIONS.search(text, max(0, len(text) - 80)):
            belief, annots = text[: usual.start()], [usual[1]]
        else:
            belief, _, annots = _taken_apart(text)
        before = self._beliefs.get(belief, ())
        if sign == "+":
            self._beliefs[belief] = tuple(dict.fromkeys([*before, *annots]))
            if self._facts_to_come > 0:  # a program's own facts are met in source order, and later beliefs before them
                self._facts_to_come -= 1
                self._beliefs.move_to_end(belief, last=False)
        elif any(annot.startswith("source(") for annot in before if annot not in annots):
            self._beliefs[belief] = tuple([annot for annot in before if annot not in annots])
        else:
            self._beliefs.pop(belief, None)

    @cached_property
    def by_predicate(self) -> dict[str, list[str]]:
        """For when all changes are in."""
        found: dict[str, list[str]] = {}
        for belief, annots in self._beliefs.items():
            key = f"{belief.partition('(')[0].replace(chr(39), '')}/{_taken_apart(belief)[1]}"
            found.setdefault(key, []).append(f"{belief}[{','.join(annots)}]" if annots else belief)
        return found


class RecalledBeliefs(BeliefBase):
    """A predicate's beliefs are parsed when a condition first asks for them."""

    def __init__(self, log: BeliefLog) -> None:
        super().__init__()
        self._log = log

    def __missing__(self, key: str) -> Relation:
        facts = []
        for text in self._log.by_predicate.get(key, ()):
            if (term := read_term(text)) is None:
                raise Unknown(f"reads {brief(text)}, which has a value that a trace can't bring back")
            facts.append(literal_parts(term))
        relation = super().__missing__(key)
        for _, args, annots in facts:
            if (same := relation.find(args)) is None:
                relation.insert(args, annots)
            else:  # an atom and a string with one text
                same.annots += annots
        return relation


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
