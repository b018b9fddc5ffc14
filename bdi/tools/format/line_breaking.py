"""Sets styled words on lines: decides at each fold whether the line ends, and places the comments."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import accumulate, groupby

from bdi.tools.format.words import INDENT, Comment, Fold, Word, width_of

WIDTH = 120
BEFORE_A_COMMENT = 2
FARTHEST_NEIGHBOUR = 8
"""Comments at the ends of lines count as lined up with each other if they are at most this many lines apart."""


@dataclass(slots=True)
class _Line:
    pieces: list[str] = field(default_factory=list)
    width: int = 0
    remark: Comment | None = None
    """The `//` comment at its end. Its column is chosen last."""


def printed(words: list[Word]) -> str:
    page = _Page(words)
    for word in words:
        page.put(word)
    return "\n".join(_with_remarks(page.lines))


class _Page:
    def __init__(self, words: list[Word]) -> None:
        self.lines = [_Line()]
        self._margin = 0
        self._line_starts: set[Word] = set()
        for index, word in enumerate(words):
            word.index = index
        # With these three, whether a stretch of words fits is known without looking at each.
        self._ends = list(accumulate(len(_flat_gap(word)) + len(word.text) for word in words))
        self._next_forced = [0] * len(words)
        self._next_fold = [0] * len(words)
        forced = fold = len(words)
        for word in reversed(words):
            self._next_forced[word.index], self._next_fold[word.index] = forced, fold
            if word.starts_line or word.comments_end_line:
                forced = fold = word.index
            elif word.fold and word.text not in (")", "]", "."):
                fold = word.index

    def put(self, word: Word) -> None:
        if word.comments_end_line or (word.fold and self._folds(word, word.fold)):
            self._start_line(word)
        else:
            self._write(_flat_gap(word))
        word.line, word.column, word.margin = len(self.lines), self.lines[-1].width, self._margin
        self._write(word.text)

    def _folds(self, word: Word, fold: Fold) -> bool:
        if fold.after and fold.after in self._line_starts:
            is_next_branch = word.text in ("elif", "else")
            if is_next_branch or fold.after.column < self._indent(fold):
                return False
        if word.starts_line:
            return True
        if word.is_tied:
            return False
        if fold.with_word in self._line_starts:
            return True
        column = self.lines[-1].width
        if fold.together is None or column <= fold.beyond:
            return False
        first, last = fold.together
        forced = self._next_forced[word.index]
        if first.line != len(self.lines) or (forced <= last.index and not fold.fills):
            return True
        reach = min(forced, self._next_fold[last.index]) - 1
        return column + self._ends[reach] - self._ends[word.index - 1] > WIDTH

    def _start_line(self, word: Word) -> None:
        fold = word.fold
        indent = self._indent(fold)
        outdent = fold.outdent if fold else 0
        allows_blank = bool(fold and fold.allows_blank)
        on_own_line = word.index == 0
        for at, comment in enumerate(word.comments):
            if not comment.line_ends and (at or word.index):
                self._write_behind(comment, on_own_line)
                continue
            if self._continues_remark(comment):
                self.lines.append(_Line(remark=comment))
            else:
                self._new_line(indent - min(outdent, 0), comment.line_ends > 1 and (allows_blank or on_own_line))
                self._write_comment(comment)
            on_own_line = True
        self._line_starts.add(word)
        self._margin = indent
        follows_comment = on_own_line and bool(word.comments) and not outdent
        if not word.text:
            self._new_line(0, after_blank=False)
        elif follows_comment and not word.line_ends and self._stays_behind(word):
            self._write(" ")
        else:
            self._new_line(indent - outdent, word.line_ends > 1 and (allows_blank or follows_comment))

    def _stays_behind(self, word: Word) -> bool:
        """A short comment that leads a line, as in `/* 1 */ first.`"""
        last = word.comments[-1]
        return self.lines[-1].pieces[1:] == [last.text] and "\n" not in last.text

    def _indent(self, fold: Fold | None) -> int:
        if fold is None:
            return self._margin + INDENT
        if fold.anchor is None:
            return 0
        return fold.anchor.margin + INDENT if fold.indented else fold.anchor.column

    def _new_line(self, indent: int, after_blank: bool) -> None:
        if self.lines[-1].width or self.lines[-1].remark:
            self.lines += [_Line(), _Line()] if after_blank else [_Line()]
        self._write(" " * indent)

    def _write(self, text: str) -> None:
        line = self.lines[-1]
        line.pieces.append(text)
        line.width += len(text)

    def _continues_remark(self, comment: Comment) -> bool:
        above = self.lines[-1].remark
        is_below = above is not None and comment.line_ends == 1 and comment.column == above.column
        return is_below and comment.text.startswith("//")

    def _write_behind(self, comment: Comment, on_own_line: bool) -> None:
        if comment.text.startswith("//") and not on_own_line:
            self.lines[-1].remark = comment
        else:
            self._write(" ")
            self._write_comment(comment)

    def _write_comment(self, comment: Comment) -> None:
        """The later lines of a comment move as far as its first did, if there is room."""
        first, *rest = [line.rstrip() for line in comment.text.split("\n")]
        shift = width_of("".join(self.lines[-1].pieces)) - comment.column if rest else 0
        indents = [width_of(line[: -len(line.lstrip())]) + shift if line else 0 for line in rest]
        if shift and min(indents, default=0) >= 0:
            rest = [" " * indent + line.lstrip() for indent, line in zip(indents, rest, strict=True)]
        self._write(first)
        self.lines += [_Line([line], len(line)) for line in rest]


def _flat_gap(word: Word) -> str:
    if not word.comments:
        return " " * word.spaces
    return "".join(f" {comment.text}" for comment in word.comments) + " " * (word.text not in ("", *",;.)]"))


def _with_remarks(lines: list[_Line]) -> list[str]:
    """Comments that the author lined up stay so. One on its own follows its line closely."""
    texts = ["".join(line.pieces) for line in lines]
    groups: list[list[tuple[int, Comment]]] = []
    remarks = [(at, line.remark) for at, line in enumerate(lines) if line.remark]
    for _, aligned in groupby(remarks, lambda each: each[1].column):
        groups.append([])
        for at, remark in aligned:
            if groups[-1] and at - groups[-1][-1][0] > FARTHEST_NEIGHBOUR:
                groups.append([])
            groups[-1].append((at, remark))
    for group in groups:
        column = max(width_of(texts[at]) for at, _ in group) + BEFORE_A_COMMENT
        if len(group) > 1:
            column = max(column, group[0][1].column)
        for at, remark in group:
            texts[at] += " " * (column - width_of(texts[at])) + remark.text
    return texts
