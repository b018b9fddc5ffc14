"""Reads a file as a tree of tokens, each with the comments and line ends that the author put before it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import lark

from bdi.language.parser import build_parser

Tree: TypeAlias = "lark.Tree[lark.Token]"
INDENT = 4

_SILENCING = re.compile(r"//\s*bdi:\s*ignore")
_SPACED_INSIDE = ("GOAL_TRIGGER", "NAMESPACE")


@cache
def concrete_parser() -> lark.Lark:
    """Return a parser for the language whose trees keep all tokens, punctuation too."""
    return build_parser("concrete", keep_all_tokens=True, maybe_placeholders=False)


@cache
def _ignored() -> re.Pattern[str]:
    """Return a pattern for one comment, or one stretch of white space."""
    parser = concrete_parser()
    return re.compile("|".join(parser.get_terminal(name).pattern.to_regexp() for name in parser.lexer_conf.ignore))


@cache
def prose() -> re.Pattern[str]:
    """Return a pattern for a comment, white space or quoted text, even if it is left open."""
    closed = [concrete_parser().get_terminal(name).pattern.to_regexp() for name in ("STRING", "QUOTED_NAME")]
    return re.compile("|".join([_ignored().pattern, *closed, r"""["'][^\n]*""", r"/\*[\s\S]*"]))


def width_of(text: str) -> int:
    """Return the number of columns that the text takes, with its tabs expanded."""
    return len(text.expandtabs(INDENT))


class Comment(NamedTuple):
    """A comment, and where the author put it."""

    text: str
    line_ends: int
    """The number of line ends between it and whatever is before it."""
    column: int


@dataclass(slots=True)
class WrapPoint:
    """A place where a line may end, and where the next one then starts."""

    anchor: SourceToken | None
    """The next line starts under this token, or if `indented` one level in from its line. None is the left edge."""
    together: tuple[SourceToken, SourceToken] | None = None
    """The line ends here unless all from the first token to the second go on one line."""
    indented: bool = False
    outdent: int = 0
    """How far the token stands out to the left of that, as `<-` does."""
    fills: bool = False
    """Whether only the tokens up to the next line end need to fit."""
    beyond: int = 0
    """The line doesn't end here for lack of room, unless it has passed this column."""
    with_token: SourceToken | None = None
    """The line ends here if that token starts a line."""
    after: SourceToken | None = None
    """The token that ends what came before. If it is a bracket that closes a hanging block, the line goes on."""
    allows_blank: bool = False


@dataclass(slots=True, eq=False)
class SourceToken:
    """A token, with the comments and white space before it, and how it is to be printed."""

    kind: str
    text: str
    comments: tuple[Comment, ...] = ()
    line_ends: int = 0
    """The number of line ends between the last comment and the token."""
    was_set_apart: bool = False
    """There was more than one space before it."""
    is_tied: bool = False
    """It is within a line that a comment silences findings on, so that line must stay whole."""

    # Set by the style.
    spaces: int = 1
    wrap: WrapPoint | None = None
    starts_line: bool = False

    # Set by the printer.
    index: int = 0
    line: int = 0
    column: int = 0
    margin: int = 0

    @property
    def first(self) -> SourceToken:
        """The token itself, so that it can be used like a group."""
        return self

    @property
    def last(self) -> SourceToken:
        """The token itself, so that it can be used like a group."""
        return self

    @property
    def comments_end_line(self) -> bool:
        """Whether it has comments before it with a line end among or after them."""
        if not self.comments:
            return False
        return bool(self.line_ends) or any(each.line_ends or "\n" in each.text for each in self.comments)

    @property
    def was_on_new_line(self) -> bool:
        """Whether the author started a new line for it, or for a comment before it."""
        return bool(self.line_ends) or self.comments_end_line

    def take_gap(self, other: SourceToken, *, other_is_earlier: bool) -> None:
        """Take over the line ends and comments before a neighbour, so that an operator moves to the other line."""
        if not other.comments_end_line:
            self.line_ends = max(self.line_ends, other.line_ends)
        else:
            earlier, later = (other, self) if other_is_earlier else (self, other)
            rest = later.comments
            # A comment behind a `<-` that starts a line is about what follows, and not about the line above.
            if rest and earlier.line_ends and (earlier.comments or earlier is self):
                rest = (rest[0]._replace(line_ends=max(1, rest[0].line_ends)), *rest[1:])
            self.comments, self.line_ends = earlier.comments + rest, max(1, later.line_ends)
            other.comments = ()
        other.line_ends = 0


class TokenGroup(NamedTuple):
    """The tokens and groups that one rule of the grammar matched."""

    kind: str
    parts: list[Part]
    first: SourceToken
    last: SourceToken


Part: TypeAlias = SourceToken | TokenGroup


class TokenStream:
    """A file as `items`, its top-level groups, and as a flat list of `tokens`.

    The last token is empty, and holds the comments at the end of the file.
    """

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self.tokens: list[SourceToken] = []
        self.items = self._parts(concrete_parser().parse(text))
        self._token("END", "", len(text))
        if _SILENCING.search(text):
            _tie_silenced_lines(self.tokens)

    def _parts(self, tree: Tree) -> list[Part]:
        parts: list[Part] = []
        for child in tree.children:
            if isinstance(child, lark.Token):
                parts.append(self._token(child.type, child.value, child.start_pos or 0))
            elif inner := self._parts(child):
                parts.append(TokenGroup(str(child.data), inner, inner[0].first, inner[-1].last))
        tree.children.clear()
        return parts

    def _token(self, kind: str, text: str, start: int) -> SourceToken:
        token = SourceToken(kind, "".join(text.split()) if kind in _SPACED_INSIDE else text)
        if self._position < start:
            self._read_gap(token, start)
        self._position = start + len(text)
        self.tokens.append(token)
        return token

    def _read_gap(self, token: SourceToken, end: int) -> None:
        comments = []
        for match in _ignored().finditer(self._text, self._position, end):
            if match[0].isspace():
                token.line_ends += match[0].count("\n")
                token.was_set_apart = len(match[0]) > 1
                continue
            is_placed = match[0].startswith("//") or "\n" in match[0]
            comments.append(
                Comment(match[0].rstrip(), token.line_ends, self._column(match.start()) if is_placed else 0)
            )
            token.line_ends = 0
        token.comments = tuple(comments)

    def _column(self, position: int) -> int:
        return width_of(self._text[self._text.rfind("\n", 0, position) + 1 : position])


def _tie_silenced_lines(tokens: list[SourceToken]) -> None:
    """Mark the tokens of each line that a `// bdi: ignore` comment applies to, so that it stays whole."""
    starts = [at for at, token in enumerate(tokens[:-1]) if at == 0 or token.was_on_new_line]
    for start, end in zip(starts, [*starts[1:], len(tokens) - 1], strict=False):
        above = [each for each in tokens[start].comments if each.line_ends or start == 0]
        behind = [each for each in tokens[end].comments if not each.line_ends]
        if any(_SILENCING.search(each.text) for each in above + behind):
            for token in tokens[start + 1 : end]:
                token.is_tied = True
