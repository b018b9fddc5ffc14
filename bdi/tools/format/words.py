"""A file as a tree of words, each with the comments and line ends that the author put before it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lark import Token

from bdi.tools.format.token_tree import Tree, concrete_parser, ignored

INDENT = 4

_SILENCING = re.compile(r"//\s*bdi:\s*ignore")
_SPACED_INSIDE = ("GOAL_TRIGGER", "NAMESPACE")


def width_of(text: str) -> int:
    return len(text.expandtabs(INDENT))


class Comment(NamedTuple):
    text: str
    line_ends: int
    """How many came between it and whatever is before it."""
    column: int


@dataclass(slots=True)
class Fold:
    """A place where a line may end, and where the next one then starts."""

    anchor: Word | None
    """The next line starts under this word, or if `indented` one level in from its line. None is the left edge."""
    together: tuple[Word, Word] | None = None
    """The line ends here unless all from the first word to the second go on one line."""
    indented: bool = False
    outdent: int = 0
    """How far the word stands out to the left of that, as `<-` does."""
    fills: bool = False
    """Only as far as the next line end need fit."""
    beyond: int = 0
    """Up to this column there is room enough to fold further in."""
    with_word: Word | None = None
    """The line ends here if that word starts a line."""
    after: Word | None = None
    """The word that ends what came before. If it is a bracket that closes a hanging block, the line goes on."""
    allows_blank: bool = False


@dataclass(slots=True, eq=False)
class Word:
    """A token, and the gap before it."""

    kind: str
    text: str
    comments: tuple[Comment, ...] = ()
    line_ends: int = 0
    """How many came after the last comment."""
    was_set_apart: bool = False
    """There was more than one space before it."""
    is_tied: bool = False
    """It is within a line that a comment silences findings on, so that line must stay whole."""

    # Set by the style.
    spaces: int = 1
    fold: Fold | None = None
    starts_line: bool = False

    # Set by the page.
    index: int = 0
    line: int = 0
    column: int = 0
    margin: int = 0

    @property
    def first(self) -> Word:
        return self

    @property
    def last(self) -> Word:
        return self

    @property
    def comments_end_line(self) -> bool:
        if not self.comments:
            return False
        return bool(self.line_ends) or any(each.line_ends or "\n" in each.text for each in self.comments)

    @property
    def was_on_new_line(self) -> bool:
        return bool(self.line_ends) or self.comments_end_line

    def take_gap(self, other: Word, *, other_is_earlier: bool) -> None:
        """Make the gap before a neighbour part of this one, so that an operator goes to the other line."""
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


class Phrase(NamedTuple):
    """What one rule of the grammar matched."""

    kind: str
    parts: list[Part]
    first: Word
    last: Word


Part: TypeAlias = Word | Phrase


class TokenStream:
    """`words` ends with an empty one, which holds the comments at the end of the file."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self.words: list[Word] = []
        self.items = self._parts(concrete_parser().parse(text))
        self._word("END", "", len(text))
        if _SILENCING.search(text):
            _tie_silenced_lines(self.words)

    def _parts(self, tree: Tree) -> list[Part]:
        parts: list[Part] = []
        for child in tree.children:
            if isinstance(child, Token):
                parts.append(self._word(child.type, child.value, child.start_pos or 0))
            elif inner := self._parts(child):
                parts.append(Phrase(str(child.data), inner, inner[0].first, inner[-1].last))
        tree.children.clear()
        return parts

    def _word(self, kind: str, text: str, start: int) -> Word:
        word = Word(kind, "".join(text.split()) if kind in _SPACED_INSIDE else text)
        if self._position < start:
            self._read_gap(word, start)
        self._position = start + len(text)
        self.words.append(word)
        return word

    def _read_gap(self, word: Word, end: int) -> None:
        comments = []
        for match in ignored().finditer(self._text, self._position, end):
            if match[0].isspace():
                word.line_ends += match[0].count("\n")
                word.was_set_apart = len(match[0]) > 1
                continue
            is_placed = match[0].startswith("//") or "\n" in match[0]
            comments.append(Comment(match[0].rstrip(), word.line_ends, self._column(match.start()) if is_placed else 0))
            word.line_ends = 0
        word.comments = tuple(comments)

    def _column(self, position: int) -> int:
        return width_of(self._text[self._text.rfind("\n", 0, position) + 1 : position])


def _tie_silenced_lines(words: list[Word]) -> None:
    starts = [at for at, word in enumerate(words[:-1]) if at == 0 or word.was_on_new_line]
    for start, end in zip(starts, [*starts[1:], len(words) - 1], strict=False):
        above = [each for each in words[start].comments if each.line_ends or start == 0]
        behind = [each for each in words[end].comments if not each.line_ends]
        if any(_SILENCING.search(each.text) for each in above + behind):
            for word in words[start + 1 : end]:
                word.is_tied = True
