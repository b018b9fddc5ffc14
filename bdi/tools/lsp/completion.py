"""Lists what can be written at the cursor, by putting a dummy name there and seeing what kind of name it would be."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Icon

from bdi.language.loader import DIRECTIVES
from bdi.stdlib import CATALOGUE
from bdi.tools.format.tokens import prose
from bdi.tools.lsp import glossary
from bdi.tools.lsp.documents import Document, Documents
from bdi.tools.lsp.outline import FileOutline, Kind, MentionRole, OutlineItem

MAX_NAME_LENGTH = 200

_PROBE = "x"
_BEGUN_NAME = re.compile(r"[\w.\u0300-\u036f]*\Z")
_ICONS = {Kind.GOAL: Icon.Function, Kind.BELIEF: Icon.Field, Kind.ACTION: Icon.Method}
_OFFERED = {
    Kind.TERM: (Kind.GOAL, Kind.BELIEF, Kind.TERM, Kind.DATA),
    Kind.DATA: (Kind.DATA, Kind.TERM),
}


class _Choice(NamedTuple):
    """One completion to offer."""

    name: str
    icon: Icon
    detail: str | None = None
    documentation: str | None = None


def completions(documents: Documents, document: Document, cursor: int) -> list[types.CompletionItem]:
    """Return the completions at an offset in the document."""
    text = document.text
    begun = _BEGUN_NAME.search(text, max(0, cursor - MAX_NAME_LENGTH), cursor)
    start = begun.start() if begun else cursor
    typed = text[start:cursor]
    ends_an_item = typed == "." and text[start - 1 : start] in (*")]}\"'",)
    if ends_an_item or typed[:1].isdigit() or _is_in_prose(text[:start]):
        return []
    choices = _choices(documents.with_includes(document), start)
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


def _is_in_prose(before: str) -> bool:
    """Return whether the end of the text is in a comment or between quotes."""
    return any(match.end() > len(before) for match in prose().finditer(before + _PROBE))


def _choices(program: list[Document], start: int) -> Iterator[_Choice]:
    document = program[0]
    item = next((each.outermost or each for each in reversed(document.outline.items) if each.start <= start), None)
    before = document.text[item.start if item else 0 : start]
    probe = FileOutline(before + _PROBE).at(len(before) + len(_PROBE))
    if probe is None:  # after an earlier mistake in the item there is no telling what fits
        yield from _names(program, start, Kind.TERM)
        yield from _values(Kind.ACTION, item)
    elif probe.kind is Kind.CLAUSE:
        given = {each.name for each in probe.item.mentions if each.kind is Kind.CLAUSE}
        clauses = glossary.CLAUSES.get(probe.within, {})
        yield from (_Choice(word, Icon.Keyword, None, text) for word, text in clauses.items() if word not in given)
    elif probe.kind is Kind.DIRECTIVE:
        yield from (_Choice(word, Icon.Keyword) for word in (*DIRECTIVES, "begin", "end"))
    elif probe.within in glossary.CLAUSE_VALUES:
        yield from (_Choice(word, Icon.EnumMember) for word in glossary.CLAUSE_VALUES[probe.within])
    else:
        must_be_defined = probe.role is MentionRole.USES and probe.kind in (Kind.GOAL, Kind.MOTIVE, Kind.RESOURCE)
        yield from _names(program, start, probe.kind, MentionRole.DEFINES if must_be_defined else MentionRole.USES)
        if probe.item.subject is probe and probe.item.kind == "belief":
            yield from (_Choice(word, Icon.Keyword, None, text) for word, text in glossary.DECLARATIONS.items())
        elif probe.kind in (Kind.ACTION, Kind.BELIEF, Kind.TERM, Kind.DATA):
            yield from _values(probe.kind, probe.item)


def _names(
    program: list[Document], start: int, place: Kind, weakest: MentionRole = MentionRole.USES
) -> Iterator[_Choice]:
    """Yield the program's own names that fit the place, apart from the one that is being typed at `start`."""
    kinds = _OFFERED.get(place, (place,))
    for document in program:
        for each in document.outline.mentions:
            is_being_typed = document is program[0] and each.start <= start < each.end
            is_own = each.name not in CATALOGUE.actions and each.name not in CATALOGUE.functions
            if each.kind in kinds and each.role >= weakest and is_own and not is_being_typed:
                name = each.name.removeprefix("~")
                detail = None if each.kind in _OFFERED else f"{each.kind} {name}/{each.arity}"
                if name.replace(".", "").isidentifier():
                    yield _Choice(name, _ICONS.get(each.kind, Icon.Constant), detail)


def _values(place: Kind, item: OutlineItem | None) -> Iterator[_Choice]:
    """Yield the item's variables, and the internal actions and functions that fit the place."""
    for mention in item.mentions if item else ():
        if mention.kind is Kind.VARIABLE:
            yield _Choice(mention.name, Icon.Variable)
    if place is Kind.ACTION:
        yield from (_Choice(word, Icon.Keyword) for word in glossary.BLOCKS)
    actions = [name for name, each in CATALOGUE.actions.items() if place is Kind.ACTION or not each.step_only]
    for name in [*(actions if place is not Kind.DATA else ()), *CATALOGUE.functions]:
        yield _Choice(name, Icon.Method, None, glossary.builtin(name))
