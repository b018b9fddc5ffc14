"""lark's complaints, put in the user's terms."""

from __future__ import annotations

import re
from typing import NamedTuple

import lark

from bdi.model.errors import LoadError

_CLOSERS = {"RPAR": "`)`", "RSQB": "`]`", "RBRACE": "`}`", "DOT": "`.`"}
_SEPARATORS = {"SEMICOLON": "`;`", "COMMA": "`,`"}
_BORROWED = {
    "!=": "write \\== for `is not equal to`",
    "\\=": "write \\== for `is not equal to`",
    "=<": "write <= for `is at most`",
    "&&": "write & for `and`",
    "||": "write | for `or`",
    "()": "leave out the brackets when there are no arguments",
}
# Each pattern has \0 where the parser stopped.
_SLIPS = {
    r"else\s+\0if\b": "write elif for `else if`",
    r"[^.\s]\s*\n\+\0!": "is a `.` missing before this plan?",
    r"[:&|]\s*\0!": "write not for negation",
    r"\b\d+(ms|s|m|min|h)\s*\0": "a time is a number of seconds, with no unit",
    r"\bgoal\s[^\n]*,\s*[a-z_]+\s+\0": "no commas go between clauses",
    r"\b(uses|cost|ensures)\s[^:\n]*\0:": "the context comes before the other clauses",
    r"\s:\s[^<\n]*\0,": "write & for `and`",
}


class _Place(NamedTuple):
    line: int
    column: int


def explain(error: lark.UnexpectedInput, text: str) -> LoadError:
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        last = error.token
        return LoadError(
            f"the text ends too soon: expected {_expected(error)}", _Place(last.end_line or 1, last.end_column or 1)
        )
    position = error.pos_in_stream or 0
    place = _Place(error.line, error.column)
    for start in (position, position - 1):
        if start >= 0 and (advice := _BORROWED.get(text[start : start + 2])):
            return LoadError(advice, place)
    if isinstance(error, lark.UnexpectedToken):
        return LoadError(f"expected {_expected(error)}, but found `{error.token[:40]}`{_hint(text, position)}", place)
    return LoadError(_stray(text[position : position + 2]), place)


def _hint(text: str, position: int) -> str:
    marked = f"{text[max(0, position - 200) : position]}\0{text[position : position + 10]}"
    return next((f"; {advice}" for pattern, advice in _SLIPS.items() if re.search(pattern, marked)), "")


def _stray(ahead: str) -> str:
    character = ahead[0]
    if character == '"':
        return "this string has no closing quote on its line"
    if character == "'":
        return "this quoted name has no closing quote on its line"
    if ahead == "/*":
        return "this comment has no closing */"
    if character in "\u201c\u201d\u2018\u2019":
        return f'{character} is a typographic quote; a string needs the straight one, "'
    if character in "#%":
        remainder = ", and a remainder is written `mod`" if character == "%" else ""
        return f"unexpected `{character}`; a comment starts with //{remainder}"
    return f"unexpected `{character}`" if character.isprintable() else f"unexpected character U+{ord(character):04X}"


def _expected(error: lark.UnexpectedToken) -> str:
    accepted = set(error.accepts or error.expected)
    if {"GOAL_TRIGGER", "$END"} <= accepted:
        return "a belief, a goal, a plan or a declaration"
    if "NUMBER" in accepted:
        return "a step" if "QUERY" in accepted else "a term"
    if "QUOTED_NAME" in accepted and "DOT" not in accepted:
        return "a name"
    words = [word for name, word in (_SEPARATORS | _CLOSERS).items() if name in accepted]
    if "COLON" in accepted:
        words.insert(0, "`:`")
    if "_ARROW" in accepted:
        words.insert(0, "`<-`")
    openers = {"LBRACE": "`{`", "LPAR": "`(`", "GOAL_TRIGGER": "a trigger such as +!goal"}
    words = words or [word for name, word in openers.items() if name in accepted] or ["an operator"]
    return " or ".join(words)
