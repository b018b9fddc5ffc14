"""The language's grammar, read for what the model leaves out: every token with its place, and the comments."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import lark
from platformdirs import user_cache_path

from bdi.language.parser import GRAMMAR

Tree: TypeAlias = "lark.Tree[lark.Token]"


@cache
def concrete_parser() -> lark.Lark:
    tables: str | bool = False
    with suppress(OSError):
        tables = str(user_cache_path("bdi", ensure_exists=True) / f"concrete-{sys.implementation.cache_tag}")
    grammar = GRAMMAR.read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", keep_all_tokens=True, maybe_placeholders=False, cache=tables)


@cache
def ignored() -> re.Pattern[str]:
    """Matches one comment, or one stretch of white space."""
    parser = concrete_parser()
    return re.compile("|".join(parser.get_terminal(name).pattern.to_regexp() for name in parser.lexer_conf.ignore))
