"""Formats a plan file's text, and checks that the result is still the same program."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from bdi.collector import collector_paused
from bdi.language.definitions import define, with_sub_plans
from bdi.language.loader import plain_text
from bdi.language.parser import parse_items
from bdi.model.errors import LoadError
from bdi.model.syntax import signature
from bdi.tools.format.line_breaking import printed
from bdi.tools.format.style import apply_style
from bdi.tools.format.tokens import TokenStream

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")


def formatted(text: str, file: str = "<source>") -> str:
    """Return the formatted text, or raise `LoadError` if it doesn't parse.

    A BOM is kept, and every line ends as the first one does.
    """
    plain = plain_text(text)
    try:
        with collector_paused():
            result = _laid_out(plain)
    except LoadError as error:
        raise error.locate(file, plain) from None
    return BOM * text.startswith(BOM) + with_line_ends_of(text, result)


def with_line_ends_of(original: str, text: str) -> str:
    """Return the text with each line ending as the first line of `original` does."""
    line_end = LINE_END.search(original)
    return text.replace("\n", line_end[0]) if line_end else text


def _laid_out(text: str) -> str:
    meaning = _meaning(text)
    try:
        tokens = apply_style(TokenStream(text))
    except RecursionError:
        raise LoadError("its brackets are nested too deeply to format") from None
    result = printed(tokens)
    with suppress(LoadError):
        if result == text or _meaning(result) == meaning:
            return result
    raise LoadError("formatting would change what this file means, which is a fault in bdi fmt")


def _meaning(text: str) -> list[tuple[Any, ...]]:
    """Return each definition and directive without its place, for comparison. No include is read.

    Parsing alone is not enough: the grammar takes many a missing `.` for a clause, and the text would be joined up.
    """
    return [
        (bool(item.parts[1]), signature(item.parts[2])) if item.kind == "directive" else signature(define(item, ""))
        for item in with_sub_plans(parse_items(text))
    ]
