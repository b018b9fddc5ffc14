"""A lexer for Pygments, which finds it by its entry point. It imports little, as Pygments loads it for any look-up."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

_groups: Any = bygroups  # it has no types

_UNIT = r"((millisecond|second|minute|hour|day|week)s?|ms|s|min|h)"
_NAME = r"[^\W\d][\w\u0300-\u036f]*"
_DIRECTIVE = r"begin(?=\s+\w)|end(?=\s*\})|(?:include|namespace|register_function)(?=\s*\()"
# No word is reserved: `cost 3` is a clause, but `cost(3)` is a belief.
_BEFORE_A_TERM = r"""(?=\s+(?!(?:div|mod)\b)(?:[\w"'({\[~!]|[-.]\w))"""
_END_OF_A_FLAG = r"\s*\.(?!\w)"  # a clause with no value can end its declaration


class _GlossaryWords:
    """The words of one of the glossary's tables. The glossary imports pydantic, so it waits until a lexer is made."""

    def __init__(self, table: str) -> None:
        self._table = table

    def __iter__(self) -> Iterator[str]:
        from bdi.tools.lsp import glossary

        yield from getattr(glossary, self._table)


def _name(_: RegexLexer, match: re.Match[str]) -> Iterator[tuple[int, Any, str]]:
    """Tell a variable, perhaps with fields as in `Order.amount`, from an atom or a function such as `math.abs`.

    A pattern can't, since Python's have no class for the capitals of every script.
    """
    first, dot, fields = match[0].partition(".")
    if first[:1].isupper() or first[:1] == "_":
        yield match.start(), Name.Variable, first
        if dot:
            yield match.start() + len(first), Name.Attribute, dot + fields
    else:
        yield match.start(), Name.Builtin if dot else Name, match[0]


class BdiLexer(RegexLexer):
    """Highlights plan files, both `.bdi` and `.asl`."""

    name = "bdi"
    aliases = ["bdi", "agentspeak"]
    filenames = ["*.bdi", "*.asl"]
    mimetypes = ["text/x-bdi"]

    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"//.*", Comment.Single),
            (r"/\*[\s\S]*?(\*/|\Z)", Comment.Multiline),
            (r'"([^"\\\n]|\\.)*"?', String),
            (r"'[^'\n]*'", String.Symbol),
            (rf"([0-9]*\.[0-9]+|[0-9]+)([eE][+-]?[0-9]+)?([ \t]*{_UNIT}\b)?", Number),
            (rf"(\{{)(\s*)({_DIRECTIVE})", _groups(Punctuation, Whitespace, Keyword.Namespace)),
            (rf"@({_NAME})?", Name.Decorator),
            (rf"([-+^]?!!?)((?:\w*::)?~?)(?![A-Z_])({_NAME})", _groups(Operator, Name.Namespace, Name.Function)),
            (r"\w*::", Name.Namespace),
            (rf"\.{_NAME}(\.\w+)*|{_NAME}(\.\w+)+", _name),
            (words(_GlossaryWords("BLOCKS"), suffix=r"\b"), Keyword),
            (words(("not", "div", "mod"), suffix=r"\b"), Operator.Word),
            (words(("true", "false"), suffix=r"\b"), Keyword.Constant),
            (words(_GlossaryWords("DECLARATIONS"), suffix=_BEFORE_A_TERM), Keyword.Declaration),
            (words(_GlossaryWords("CLAUSE_KEYWORDS"), suffix=_BEFORE_A_TERM), Keyword),
            (rf"shared(?={_END_OF_A_FLAG})", Keyword),
            (_NAME, _name),
            (r"<-|:-|<:|=\.\.|\\==|[-+*/<>=&|!?~^:]", Operator),
            (r"[()\[\]{},;.]", Punctuation),
            (r".", Text),
        ]
    }
