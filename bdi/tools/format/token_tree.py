"""The language's grammar, read for what the model leaves out: every token with its place, and the comments."""

from __future__ import annotations

import re
from functools import cache
from typing import TypeAlias

import lark

from bdi.language.parser import build_parser

Tree: TypeAlias = "lark.Tree[lark.Token]"


@cache
def concrete_parser() -> lark.Lark:
    return build_parser("concrete", keep_all_tokens=True, maybe_placeholders=False)


@cache
def ignored() -> re.Pattern[str]:
    """Matches one comment, or one stretch of white space."""
    parser = concrete_parser()
    return re.compile("|".join(parser.get_terminal(name).pattern.to_regexp() for name in parser.lexer_conf.ignore))


@cache
def prose() -> re.Pattern[str]:
    """As `ignored`, or what is between quotes. A comment or a quotation that is left open matches too."""
    closed = [concrete_parser().get_terminal(name).pattern.to_regexp() for name in ("STRING", "QUOTED_NAME")]
    return re.compile("|".join([ignored().pattern, *closed, r"""["'][^\n]*""", r"/\*[\s\S]*"]))
