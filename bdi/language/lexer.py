"""Finding the grammar's tokens, and feeding them to lark's parser.

It finds what lark's contextual lexer does, but one match takes a token and the space before it, and the punctuation
that no rule keeps is given no place.

This file and `parse_table` use lark's inner parts, so pyproject.toml pins lark to the minor versions that were tested.
With them a program of 500 plans and 500 beliefs loads in 100 ms, and with plain lark in 200 ms.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from copy import copy
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

import lark
from lark import Token
from lark.parsers.lalr_parser_state import ParseConf

from bdi.language.limits import MAX_NESTING_DEPTH, MAX_SEPARATORS, too_deep, too_long
from bdi.language.parse_table import Shortcuts
from bdi.model.errors import Place

_END = "$END"
# What is far past a limit is refused here, before the rest of it has been read.
_MAX_STACK_DEPTH = 25 * MAX_NESTING_DEPTH  # a level of nesting takes a dozen places at most
_SEPARATORS = frozenset({"SEMICOLON", "AND", "BAR", "BOTH", "EITHER", "IF", "_ELIF", "FOR", "WHILE"})
_FULL_STOP = "DOT"
_COUNTED = _SEPARATORS | {_FULL_STOP}


class _Scanner(NamedTuple):
    """A compiled pattern for the next token, and the kind of token that each of its groups stands for."""

    match: Callable[[str, int], Any]
    """It always matches. Group 1 is what was skipped, and the last group says which token follows, if any."""
    kinds: dict[int, str | None]


class Feeder:
    """Scans text, and feeds its tokens to lark's LALR parser."""

    def __init__(self, parser: lark.Lark) -> None:
        """Wrap a parser that has lark's basic lexer, whose terminals are in the order in which they are tried."""
        self._parser = parser
        self._patterns = {str(each.name): each.pattern.to_regexp() for each in parser.parser.lexer.terminals}
        self._before_skipped = list(takewhile(lambda name: name not in parser.lexer_conf.ignore, self._patterns))
        self._skipped = "|".join([self._patterns.pop(name) for name in parser.lexer_conf.ignore])
        kept: Any = [symbol for rule in parser.rules for symbol in rule.expansion if symbol.is_term]
        kept = {symbol.name for symbol in kept if not symbol.filter_out}
        self._unplaced = {name: Token(name, "") for name in self._patterns if name not in kept}
        self._scanner = cache(self._new_scanner)
        settings: Any = parser.parse_interactive("", parser.options.start[0]).parser_state.parse_conf
        self._rows = Shortcuts(settings.states, settings.callbacks)
        self._table = copy(settings.parse_table)
        self._table.states = self._rows

    def parse(self, text: str, start: str) -> Any:
        """Parse the text from the rule `start`. Raise lark's errors, or `LoadError` if a limit is passed."""
        parser = self._parser.parse_interactive("", start)
        state, rows, unplaced = parser.parser_state, self._rows, self._unplaced
        state.parse_conf = ParseConf(self._table, rows.callbacks, start)
        feed, stack, new = state.feed_token, state.state_stack, str.__new__
        scan, kinds = self._scanner(None)
        position, line, line_start, line_end, separators = 0, 1, 0, -1, 0
        try:
            while True:
                found = scan(text, position)
                kind = kinds[found.lastindex]
                if kind not in rows[stack[-1]]:
                    found, kind = self._in_context(text, found, kind, rows[stack[-1]])
                    if kind is None:
                        return feed(Token(_END, ""), True)
                position = found.end()
                if kind in _COUNTED:
                    separators = 0 if kind == _FULL_STOP else separators + 1
                    if separators > MAX_SEPARATORS:
                        raise too_long(Place.of(text, found.end(1)))
                if kind in unplaced:
                    feed(unplaced[kind])
                    continue
                at = found.end(1)
                if at > line_end:
                    line += text.count("\n", line_start, at)
                    line_start, line_end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
                    line_end = line_end if line_end >= 0 else len(text)
                token = new(Token, value := text[at:position])
                token.type, token.value, token.start_pos = kind, value, at
                token.line, token.column = line, at - line_start + 1
                if len(stack) > _MAX_STACK_DEPTH:
                    raise too_deep(Place.of(text, at))
                feed(token)
        except lark.UnexpectedToken as error:
            raise lark.UnexpectedToken(_placed(found, kind), error.expected, interactive_parser=parser) from None  # type: ignore[no-untyped-call]

    def _in_context(self, text: str, found: Any, kind: str | None, accepted: Collection[str]) -> tuple[Any, str | None]:
        """Scan again for only the accepted tokens, since `mod` is a name where no operator can stand.

        At the end of the text the kind is None.
        """
        at = found.end(1)
        if kind is None:
            if at < len(text):
                raise lark.UnexpectedCharacters(text, at, *Place.of(text, at))  # type: ignore[no-untyped-call]
            return found, None
        scan, kinds = self._scanner(frozenset(accepted).intersection(self._patterns))
        other = scan(text, at)
        return (found, kind) if kinds[other.lastindex] is None else (other, kinds[other.lastindex])

    def _new_scanner(self, accepted: frozenset[str] | None) -> _Scanner:
        names = [name for name in self._patterns if accepted is None or name in accepted]
        # A mark after each token, and not a group around it, lets `re` reject most by their first character.
        tokens = "".join([f"(?:{self._patterns[name]})(?P<{name}>)|" for name in names])
        sooner = "".join([f"{self._patterns[name]}|" for name in names if name in self._before_skipped])
        pattern = re.compile(f"((?:(?={self._skipped})(?!{sooner}(?!))(?:{self._skipped}))*)(?:{tokens}())")
        return _Scanner(pattern.match, {pattern.groups: None} | {at: name for name, at in pattern.groupindex.items()})


def _placed(found: re.Match[str], kind: str | None) -> Token:
    """Build the token for an error. The end of the text is placed after the last token."""
    text, at = found.string, found.start() if kind is None else found.end(1)
    value, (line, column) = text[found.end(1) : found.end()], Place.of(text, at)
    return Token(kind or _END, value, at, line, column, line, column + len(value))
