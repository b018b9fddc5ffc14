"""Parses text that is still being written. At a mistake it closes what is open, and goes on from the next item."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

import lark
from lark import Token
from lark.parsers.lalr_interactive_parser import InteractiveParser

from bdi.tools.format.tokens import Tree, concrete_parser

MAX_MISTAKES = 200
MAX_STACK_DEPTH = 1000

_UNINDENTED = re.compile(r"^\S", re.MULTILINE)
# What is missing is made up from the first of these that the parser takes.
_FILLERS = ("$END", "DOT", "RPAR", "RSQB", "RBRACE", "NAME", "GOAL_TRIGGER", "LBRACE", "LPAR")


def items_in(text: str) -> Iterator[tuple[int, Tree]]:
    """Yield each top-level item, with the offset that its tokens' places count from. A made-up token is empty."""
    start = 0
    for _ in range(MAX_MISTAKES):
        parser, mistake = _read(text[start:])
        restart = None
        if mistake is not None:
            line = max(text.rfind("\n", 0, start + mistake) + 1, start + 1)
            restart = _UNINDENTED.search(text, line)
            if restart and restart.start() < start + mistake:  # the mistake is that the item before has no end
                parser, _ = _read(text[start : restart.start()])
        yield from ((start, item) for item in _closed(parser))
        if restart is None:
            return
        start = restart.start()


def _read(text: str) -> tuple[InteractiveParser, int | None]:
    """Parse up to the first mistake, and return the parser and the mistake's offset, if there is one."""
    parser = concrete_parser().parse_interactive(text)
    try:
        for token in parser.iter_parse():
            if len(parser.parser_state.state_stack) > MAX_STACK_DEPTH:
                return parser, token.start_pos or 0
    except lark.UnexpectedInput as error:
        return parser, error.pos_in_stream or 0
    return parser, None


def _closed(parser: InteractiveParser) -> list[Tree]:
    """Feed the parser made-up tokens until it finishes, and return the items."""
    for _ in range(2 * MAX_STACK_DEPTH):
        for kind in _FILLERS:
            with suppress(lark.UnexpectedToken):
                if tree := parser.feed_token(Token(kind, "")):
                    return list(tree.children)
                break
    return []
