"""Indexes on annotations, for a belief with many sources, or many beliefs that differ by their source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from bdi.terms.literals import has_source, is_rest, merged
from bdi.terms.term import Struct, Term, Terms, Var, order_key, struct
from bdi.terms.term_index import MAX_UNINDEXED, IndexEntry, TermIndex
from bdi.terms.unification import Trail, match_annotations, resolve, unify_each

if TYPE_CHECKING:
    from bdi.beliefs.index import Fact

_ANY_SOURCE = Struct("source", (Var(),))


class IndexedAnnotations:
    """Annotations in the standard order, which are added, removed and found without going through the others.

    It changes in place, so take `tuple` of it before it goes into a term or an event.
    """

    __slots__ = ("_index",)

    def __init__(self, annots: Terms) -> None:
        self._index: TermIndex[None] = TermIndex()
        for annot in annots:
            self.add(annot)

    def __iter__(self) -> Iterator[Term]:
        return (entry.term for entry in self._index.entries)

    def __len__(self) -> int:
        return len(self._index.entries)

    def __getitem__(self, place: int) -> Term:
        return self._index.entries[place].term

    def __contains__(self, annot: Term) -> bool:
        return self._find(annot) is not None

    def add(self, annot: Term) -> None:
        """Add the annotation, unless it is there already."""
        if annot not in self:
            self._index.add(order_key(annot), annot, None)

    def discard(self, annot: Term) -> None:
        """Remove the annotation, if it is there."""
        if (entry := self._find(annot)) is not None:
            self._index.remove(entry)

    def candidates(self, pattern: Term) -> Iterator[Term]:
        """Yield, in order, the annotations that may unify with the pattern."""
        return (entry.term for entry in self._index.candidates(resolve(pattern)))

    def _find(self, annot: Term) -> IndexEntry[None] | None:
        return next((entry for entry in self._index.candidates(resolve(annot)) if entry.term == annot), None)


class FactsByAnnotation:
    """One predicate's facts, by their arguments and annotations together."""

    __slots__ = ("_entries", "_index")

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._index: TermIndex[Fact] = TermIndex()
        self._entries: dict[Fact, IndexEntry[Fact]] = {}
        for fact in facts:
            self.update(fact, is_stored=True)

    def update(self, fact: Fact, *, is_stored: bool) -> None:
        """File a fact that has come or changed, or forget one that has gone."""
        if fact in self._entries:
            self._index.remove(self._entries.pop(fact))
        if is_stored:
            # One with many annotations is filed without them, and so is a candidate for any.
            term = struct("", fact.args, fact.annots if isinstance(fact.annots, tuple) else ())
            self._entries[fact] = self._index.add(fact.order, term, fact)

    def candidates(self, args: Terms, annots: Terms) -> Iterator[Fact]:
        """Yield, in order, the facts that may match these arguments and annotations."""
        return (entry.item for entry in self._index.candidates(resolve(struct("", args, annots))))


Annotations: TypeAlias = Terms | IndexedAnnotations


def with_annotations(own: Annotations, more: Terms) -> Annotations:
    """Add to a fact's annotations. The result replaces `own`, which may have been changed."""
    if isinstance(own, tuple):
        if len(own) <= MAX_UNINDEXED:
            return merged(own, more)
        own = IndexedAnnotations(own)
    for annot in more:
        own.add(annot)
    return own


def without_annotations(own: Annotations, removed: Terms) -> Annotations:
    """Remove from a fact's annotations, as `with_annotations` adds. The result is empty if no source is left."""
    sources: Iterable[Term]
    if isinstance(own, tuple) and len(own) <= MAX_UNINDEXED:
        own = sources = tuple([annot for annot in own if annot not in removed])
    else:
        own = IndexedAnnotations(own) if isinstance(own, tuple) else own
        for annot in removed:
            own.discard(annot)
        sources = own.candidates(_ANY_SOURCE)
    return own if has_source(sources) else ()


def match_stored(patterns: Terms, own: Annotations, trail: Trail) -> Iterator[None]:
    """Yield once for each way of finding every pattern among a fact's annotations."""
    if isinstance(own, tuple):
        return match_annotations(patterns, own, trail)
    if len(patterns) == 1 and not is_rest(patterns[0]):
        return unify_each(patterns[0], own.candidates(patterns[0]), trail)
    return match_annotations(patterns, tuple(own) if patterns else (), trail)
