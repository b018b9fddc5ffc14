"""A parser that keeps every token with its place, and patterns for the comments and strings between tokens."""

from __future__ import annotations

import re
from functools import cache
from typing import TypeAlias

import lark

from bdi.language.parser import build_parser

Tree: TypeAlias = "lark.Tree[lark.Token]"


@cache
def concrete_parser() -> lark.Lark:
    """Return a parser for the language whose trees keep all tokens, punctuation too."""
    return build_parser("concrete", keep_all_tokens=True, maybe_placeholders=False)


@cache
def ignored() -> re.Pattern[str]:
    """Return a pattern for one comment, or one stretch of white space."""
    parser = concrete_parser()
    return re.compile("|".join(parser.get_terminal(name).pattern.to_regexp() for name in parser.lexer_conf.ignore))


@cache
def prose() -> re.Pattern[str]:
    """Return a pattern for a comment, white space or quoted text, even if it is left open."""
    closed = [concrete_parser().get_terminal(name).pattern.to_regexp() for name in ("STRING", "QUOTED_NAME")]
    return re.compile("|".join([ignored().pattern, *closed, r"""["'][^\n]*""", r"/\*[\s\S]*"]))
