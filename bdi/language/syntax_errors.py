"""Turning lark's syntax errors into messages in the user's terms."""

from __future__ import annotations

import re
from typing import NamedTuple

import lark

from bdi.model.definitions import KINDS
from bdi.model.errors import LoadError, Place, did_you_mean
from bdi.terms.durations import UNITS


class _Advice(NamedTuple):
    """Advice for a common mistake."""

    advice: str
    is_certain: bool = False
    """Then the advice is the whole message."""


_CLOSERS = {"RPAR": "`)`", "RSQB": "`]`", "RBRACE": "`}`", "DOT": "`.`"}
_SEPARATORS = {"SEMICOLON": "`;`", "COMMA": "`,`"}
# Strings and comments are matched too, so that the words in them are passed over.
_WORD_AFTER_NUMBER = re.compile(
    r"""'.*?'|"(?:\\.|[^"])*"|//.*|/\*.*?\*/|\b\d++[ \t]*(?P<word>(?!e[-+]?\d)[a-z]++)(?![\w(])"""
)
# Each pattern has \0 where the parser stopped. The first that matches gives the advice.
_COMMON_MISTAKES = {
    r"\0[!\\]=|[!\\]\0=": _Advice("write \\== for `is not equal to`", is_certain=True),
    r"\0=<|=\0<": _Advice("write <= for `is at most`", is_certain=True),
    r"\0&&|&\0&": _Advice("write & for `and`", is_certain=True),
    r"\0\|\||\|\0\|": _Advice("write | for `or`", is_certain=True),
    r"\0\(\)|\(\0\)": _Advice("leave out the brackets when there are no arguments", is_certain=True),
    r"\0<-\d|<-\d[^;]*\0<-": _Advice("`<-` starts a body; to compare with a negative number, leave a space: T < -2"),
    r"\burgent(\s+when)?(\s+[a-z_]+)?\s*\0": _Advice("urgent takes a condition, as in `urgent frost` or `urgent true`"),
    r"else\s+\0if\b": _Advice("write elif for `else if`"),
    r"[^.\s]\s*\n\+\0!": _Advice("is a `.` missing before this plan?"),
    r"[:&|]\s*\0!": _Advice("write not for negation"),
    r"\bresource\s[^\n]*\0\.": _Advice("a resource can have `capacity N`, and `shared` with no value"),
    r"\bgoal\s[^\n]*,\s*[a-z_]+\s+\0": _Advice("no commas go between clauses"),
    r"\b(uses|cost|ensures)\s[^:\n]*\0:": _Advice("the context comes before the other clauses"),
    r"\s:\s[^<\n]*\0,": _Advice("write & for `and`"),
}


def explain(error: lark.UnexpectedInput, text: str) -> LoadError:
    """Build the `LoadError` for a syntax error, with advice if it is a common mistake."""
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        last = error.token
        place = Place(last.end_line or 1, last.end_column or 1)
        return LoadError(f"the text ends too soon: expected {_expected(error)}", place)
    position = error.pos_in_stream or 0
    if isinstance(error, lark.UnexpectedToken) and (unit := _unknown_unit(text, position + len(error.token))):
        return unit
    marked = f"{text[max(0, position - 200) : position]}\0{text[position : position + 10]}"
    mistake = next((mistake for pattern, mistake in _COMMON_MISTAKES.items() if re.search(pattern, marked)), None)
    if mistake is not None and mistake.is_certain:
        return LoadError(mistake.advice, error)
    if not isinstance(error, lark.UnexpectedToken):
        return LoadError(stray(text, position), error)
    hint = f"; {mistake.advice}" if mistake else ""
    return LoadError(f"expected {_expected(error)}, but found `{error.token[:40]}`{hint}", error)


def _unknown_unit(text: str, end: int) -> LoadError | None:
    """Return an error for a word that follows a number, shortly before `end`, and is neither a unit nor a keyword."""
    start = text.rfind("\n", 0, max(0, text.rfind("\n", 0, end))) + 1
    keywords = [keyword for kind in KINDS.values() for keyword in kind.CLAUSES]
    for found in _WORD_AFTER_NUMBER.finditer(text, max(start, end - 200), end):
        if (word := found["word"]) and word not in (*UNITS, *keywords, "div", "mod", "if"):
            advice = did_you_mean(word, [*UNITS, *keywords]) or "; is a `;`, an `&` or a `,` missing before it?"
            units = "ms, seconds, minutes, hours, days and weeks"
            return LoadError(
                f"{word} is not a unit of time (those are {units}){advice}", Place.of(text, found.start("word"))
            )
    return None


def stray(text: str, position: int) -> str:
    """Say what is wrong with a character that starts no token."""
    character = text[position]
    if character == '"':
        return "this string has no closing quote on its line"
    if character == "'":
        return "this quoted name has no closing quote on its line"
    if text.startswith("/*", position):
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
