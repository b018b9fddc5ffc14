"""Finding the grammar's tokens, and running lark's LALR table over them.

It accepts and builds what lark does with its contextual lexer. But one match takes a token and the space before it,
and the punctuation that no rule keeps is given no place. No token may start as white space or a comment does.

This file and `parse_table` use lark's inner parts, so pyproject.toml pins lark to the minor versions that were tested.
With them, parsing takes about a third of the time that it takes with plain lark.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

import lark

from bdi.language.limits import MAX_NESTING_DEPTH, MAX_SEPARATORS, too_deep, too_long
from bdi.language.parse_table import END, ParseTable, Stack
from bdi.model.errors import Place

# What is far past a limit is refused here, before the rest of it has been read.
_MAX_STACK_DEPTH = 25 * MAX_NESTING_DEPTH  # a level of nesting takes a dozen places at most
_SEPARATORS = frozenset({"SEMICOLON", "AND", "BAR", "BOTH", "EITHER", "IF", "_ELIF", "FOR", "WHILE"})
_FULL_STOP = "DOT"
_STRAY = "$STRAY"
# They are common, and no other token starts as they do.
_TRIED_FIRST = frozenset({"COMMA", "LPAR", "RPAR", "LSQB", "RSQB", "SEMICOLON"})
_COUNTED = _SEPARATORS | {_FULL_STOP}


class KeptToken:
    """A token that a rule keeps. It has those fields of lark's own that the parser reads, and is quicker to make."""

    __slots__ = ("column", "line", "type", "value")

    type: str
    value: str
    line: int
    column: int


class _Scanner(NamedTuple):
    """A compiled pattern for the next token, and the kind of token that each of its groups stands for."""

    scan: Callable[[str, int], Iterator[Any]]
    """No text lies between its matches. Group 1 is what was skipped, and the last says which token follows, if any."""
    kinds: list[str]


class Feeder:
    """Scans text, and parses its tokens by lark's table."""

    def __init__(self, parser: lark.Lark, transformer: object) -> None:
        """Wrap a parser that has lark's basic lexer, whose terminals are in the order in which they are tried."""
        self._patterns = {str(each.name): each.pattern.to_regexp() for each in parser.parser.lexer.terminals}
        space, *comments = [self._patterns.pop(name) for name in parser.lexer_conf.ignore]
        space = space.removesuffix("+") + "*+"
        self._skipped = f"{space}(?:(?:{'|'.join(comments)}){space})*+"
        kept: Any = [symbol for rule in parser.rules for symbol in rule.expansion if symbol.is_term]
        self._placed = {sys.intern(str(each.name)) for each in kept if not each.filter_out}
        """The kinds of token that a rule keeps."""
        self._built = {kind: getattr(transformer, kind) for kind in self._placed if hasattr(transformer, kind)}
        self._scanner = cache(self._new_scanner)
        settings: Any = parser.parse_interactive("", parser.options.start[0]).parser_state.parse_conf
        self._table = ParseTable(settings.parse_table, transformer)

    def parse(self, text: str, start: str) -> Any:
        """Parse the text from the rule `start`. Raise lark's errors, or `LoadError` if a limit is passed."""
        table, placed, built = self._table, self._placed, self._built
        scan, kinds = self._scanner(None)
        row = table.first_row(start)
        stack: Stack = (row, None, 0, None)
        lines, line, line_end, separators = text + "\n", 0, -1, 0
        matches = scan(text, 0)
        while True:
            found = next(matches)
            kind = kinds[found.lastindex]
            try:
                action = row[kind]
            except KeyError:
                found, kind = self._in_context(text, found, kind, table.symbols(row))
                matches, action = scan(text, found.end()), row.get(kind) or table.action(row, kind)
            token = None
            if kind in placed:
                at = found.end(1)
                while at > line_end:
                    line, before_line, line_end = line + 1, line_end, lines.index("\n", line_end + 1)
                token = KeptToken()
                token.type, token.value = kind, text[at : found.end()]
                token.line, token.column = line, at - before_line
            if kind in _COUNTED:
                separators = 0 if kind is _FULL_STOP else separators + 1
                if separators > MAX_SEPARATORS:
                    raise too_long(Place.of(text, found.end(1)))
            while type(action) is not dict:
                if action is None:
                    raise lark.UnexpectedToken(_placed(found, kind), table.accepted(stack))  # type: ignore[no-untyped-call]
                stack = action(stack)
                try:
                    action = stack[0][kind]
                except KeyError:
                    action = table.action(stack[0], kind)
            if kind is END:
                return stack[1]
            if (depth := stack[2]) > _MAX_STACK_DEPTH:
                raise too_deep(Place.of(text, found.end(1)))
            if kind in built:
                token = built[kind](token)
            stack = (row := action, token, depth + 1, stack)

    def _in_context(self, text: str, found: Any, kind: str, accepted: Collection[str]) -> tuple[Any, str]:
        """If the token is not accepted, scan again for those that are: `mod` is a name where no operator can stand."""
        at = found.end(1)
        if kind is _STRAY:
            raise lark.UnexpectedCharacters(text, at, *Place.of(text, at))  # type: ignore[no-untyped-call]
        if kind is END or kind in accepted:
            return found, kind
        scan, kinds = self._scanner(frozenset(accepted).intersection(self._patterns))
        other = next(scan(text, at))
        return (found, kind) if kinds[other.lastindex] in (END, _STRAY) else (other, kinds[other.lastindex])

    def _new_scanner(self, accepted: frozenset[str] | None) -> _Scanner:
        names = [name for name in self._patterns if accepted is None or name in accepted]
        names.sort(key=lambda name: name not in _TRIED_FIRST)
        # A mark after each token, and not a group around it, lets `re` reject most by their first character.
        tokens = "".join([f"(?:{self._patterns[name]})(?P<{name}>)|" for name in names])
        pattern = re.compile(f"({self._skipped})(?:{tokens}\\Z()|())")
        kinds = {at: sys.intern(name) for name, at in pattern.groupindex.items()}
        return _Scanner(pattern.finditer, [*[kinds.get(at, END) for at in range(pattern.groups)], _STRAY])


def _placed(found: re.Match[str], kind: str) -> lark.Token:
    """Build the token for an error. The end of the text is placed after the last token."""
    text, at = found.string, found.start() if kind is END else found.end(1)
    value, (line, column) = text[found.end(1) : found.end()], Place.of(text, at)
    return lark.Token(kind, value, at, line, column, line, column + len(value))
