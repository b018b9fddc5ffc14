"""Finds where a name is defined and used, and lists a file's items."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lsprotocol import types

from bdi.tools.lsp.documents import Document, Documents
from bdi.tools.lsp.outline import NAMED, Kind, Mention, MentionRole, OutlineItem

MAX_SYMBOL_LENGTH = 80

_SYMBOL_KINDS = {
    "plan": types.SymbolKind.Function,
    "belief": types.SymbolKind.Constant,
    "initial_goal": types.SymbolKind.Event,
    "directive": types.SymbolKind.Module,
}


class Found(NamedTuple):
    """A mention, and the document that it is in."""

    document: Document
    mention: Mention

    @property
    def location(self) -> types.Location:
        """The mention's place, as the protocol gives it."""
        return types.Location(self.document.uri, self.document.range(self.mention.start, self.mention.end))


def references(documents: Documents, document: Document, mention: Mention) -> list[Found]:
    """Return every mention of the same thing: in its item for a variable, and otherwise in the whole program."""
    if mention.kind is Kind.VARIABLE:
        same = [mention] if mention.name == "_" else filter(mention.means, mention.item.mentions)
        return [Found(document, each) for each in same]
    return _mentions(documents.program_of(document), mention)


def definitions(documents: Documents, document: Document, mention: Mention) -> list[Found]:
    """Return the name's declarations, plans, rules and facts, or else the steps that add the belief.

    For a variable, return its first use.
    """
    if mention.kind is Kind.VARIABLE:
        return references(documents, document, mention)[:1]
    if mention.kind not in NAMED:
        return []
    found = _defining(_mentions(documents.with_includes(document), mention))
    if found or mention.kind in (Kind.ACTION, Kind.TERM):
        return found
    return _defining(references(documents, document, mention))


def _mentions(documents: Iterable[Document], mention: Mention) -> list[Found]:
    return [Found(each, other) for each in documents for other in each.outline.mentions if other.means(mention)]


def _defining(found: list[Found]) -> list[Found]:
    strongest = max([MentionRole.ADDS, *(each.mention.role for each in found)])
    return [each for each in found if each.mention.role is strongest]


def symbols(document: Document) -> list[types.DocumentSymbol]:
    """Return the document's items for an editor's outline, with sub-plans inside their plans."""
    outermost: list[types.DocumentSymbol] = []
    for item in document.outline.items:
        if item.subject is None:
            continue
        kind = _SYMBOL_KINDS.get(item.kind, types.SymbolKind.Class)
        subject = document.range(item.subject.start, item.subject.end)
        symbol = types.DocumentSymbol(_title(document, item), kind, document.range(item.start, item.end), subject)
        if item.outermost and outermost:
            outermost[-1].children = [*(outermost[-1].children or ()), symbol]
            outermost[-1].range = types.Range(outermost[-1].range.start, symbol.range.end)
        else:
            outermost.append(symbol)
    return outermost


def _title(document: Document, item: OutlineItem) -> str:
    title = " ".join(document.text[item.start : item.head_end].split()).removesuffix(".")
    return title if len(title) <= MAX_SYMBOL_LENGTH else f"{title[: MAX_SYMBOL_LENGTH - 1]}…"
