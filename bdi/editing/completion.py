"""What can be written at the cursor. A name is put there and the item is closed off, to see what the name would be."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Icon

from bdi.editing import glossary
from bdi.editing.documents import Document, Documents
from bdi.editing.outline import Kind, Mention, Outline
from bdi.formatting.concrete import concrete_parser, ignored
from bdi.language.loader import DIRECTIVES
from bdi.stdlib import CATALOGUE

LONGEST_NAME = 200

_PROBE = "x"
_BEGUN_NAME = re.compile(r"[\w.\u0300-\u036f]*\Z")
_ICONS = {Kind.GOAL: Icon.Function, Kind.BELIEF: Icon.Field, Kind.ACTION: Icon.Method, Kind.DATA: Icon.Constant}
_OFFERED = {
    Kind.TERM: (Kind.GOAL, Kind.BELIEF, Kind.TERM, Kind.DATA),
    Kind.DATA: (Kind.DATA, Kind.TERM),
}


class _Choice(NamedTuple):
    name: str
    icon: Icon
    detail: str | None = None
    documentation: str | None = None


def completions(documents: Documents, document: Document, cursor: int) -> list[types.CompletionItem]:
    text = document.text
    begun = _BEGUN_NAME.search(text, max(0, cursor - LONGEST_NAME), cursor)
    start = begun.start() if begun else cursor
    typed = text[start:cursor]
    ends_an_item = typed == "." and text[start - 1 : start] in (*")]}\"'",)
    if ends_an_item or typed[:1].isdigit() or _is_in_text(text[:start]):
        return []
    choices = _choices(documents.with_includes(document), document, start, cursor)
    replaced = document.range(start, cursor)
    # An editor narrows the list by itself, but a dot that ends an item must not bring one up.
    stem = typed[: typed.rfind(".") + 1]
    return [
        types.CompletionItem(
            choice.name,
            kind=choice.icon,
            detail=choice.detail,
            documentation=choice.documentation and types.MarkupContent(types.MarkupKind.Markdown, choice.documentation),
            text_edit=types.TextEdit(replaced, choice.name),
        )
        for choice in dict.fromkeys(choices)
        if choice.name.startswith(stem)
    ]


def _is_in_text(before: str) -> bool:
    """Whether what follows is in a comment or between quotes."""
    return any(match.end() > len(before) for match in _texts().finditer(before + _PROBE))


@cache
def _texts() -> re.Pattern[str]:
    closed = [concrete_parser().get_terminal(name).pattern.to_regexp() for name in ("STRING", "QUOTED_NAME")]
    return re.compile("|".join([ignored().pattern, *closed, r"""["'][^\n]*""", r"/\*[\s\S]*"]))


def _choices(program: list[Document], document: Document, start: int, cursor: int) -> Iterator[_Choice]:
    item = next((each for each in reversed(document.outline.items) if each.start <= start), None)
    item = item and (item.outermost or item)
    before = document.text[item.start if item else 0 : start]
    probe = Outline(before + _PROBE).at(len(before) + 1)
    # After an earlier mistake in the same item there is no telling, so anything that has a name is offered.
    place = (probe.place or probe.kind) if probe else Kind.TERM
    within = probe.within if probe else ""
    if place is Kind.CLAUSE and probe:
        given = {each.name for each in probe.item.mentions if each.kind is Kind.CLAUSE}
        clauses = glossary.CLAUSES.get(within, {})
        yield from (_Choice(word, Icon.Keyword, None, text) for word, text in clauses.items() if word not in given)
        return
    if place is Kind.DIRECTIVE:
        yield from (_Choice(word, Icon.Keyword) for word in (*DIRECTIVES, "begin", "end"))
        return
    if within in glossary.CLAUSE_VALUES:
        yield from (_Choice(word, Icon.EnumMember) for word in glossary.CLAUSE_VALUES[within])
        return

    def is_elsewhere(mention: Mention, owner: Document) -> bool:
        return owner is not document or not mention.start <= start <= cursor <= mention.end

    kinds = _OFFERED.get(place, (place,))
    for owner in program:
        for each in owner.outline.mentions:
            is_hosts = each.kind is Kind.ACTION and glossary.builtin(each.name) is None if "." in each.name else True
            if each.kind in kinds and is_hosts and is_elsewhere(each, owner) and _can_be_typed(each.name):
                detail = f"{each.kind} {each.name}/{each.arity}" if each.kind in _ICONS else None
                yield _Choice(each.name.removeprefix("~"), _ICONS.get(each.kind, Icon.Value), detail)
    if probe and probe.item.subject is probe and probe.item.kind == "belief":
        yield from (_Choice(word, Icon.Keyword, None, text) for word, text in glossary.DECLARATIONS.items())
    elif place in (Kind.ACTION, Kind.BELIEF, Kind.TERM, Kind.DATA):
        scope = probe.item.mentions if probe else item.mentions if item else []
        yield from (_Choice(each.name, Icon.Variable) for each in scope if each.kind is Kind.VARIABLE)
        yield from _library(place)


def _can_be_typed(name: str) -> bool:
    return name.removeprefix("~").replace(".", "").isidentifier()


def _library(place: Kind) -> Iterator[_Choice]:
    if place is Kind.ACTION:
        yield from (_Choice(word, Icon.Keyword) for word in glossary.BLOCKS)
    actions = [name for name, each in CATALOGUE.actions.items() if place is Kind.ACTION or not each.step_only]
    for name in [*(actions if place is not Kind.DATA else ()), *CATALOGUE.functions]:
        yield _Choice(name, Icon.Method, None, glossary.builtin(name))
