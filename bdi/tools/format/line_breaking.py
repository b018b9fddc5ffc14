"""Prints styled tokens as lines: decides at each wrap point whether the line ends, and places the comments."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import accumulate, groupby

from bdi.tools.format.tokens import INDENT, Comment, SourceToken, WrapPoint, width_of

WIDTH = 120
COMMENT_GAP = 2
MAX_ALIGNED_DISTANCE = 8
"""Comments at the ends of lines count as lined up with each other if they are at most this many lines apart."""


@dataclass(slots=True)
class _OutputLine:
    """A line of output, as it is being built."""

    pieces: list[str] = field(default_factory=list)
    width: int = 0
    end_comment: Comment | None = None
    """The `//` comment at its end. Its column is chosen last."""


def printed(tokens: list[SourceToken]) -> str:
    """Return the text of the tokens, which `apply_style` has given their spaces and wrap points."""
    printer = _Printer(tokens)
    for token in tokens:
        printer.put(token)
    return "\n".join(_with_end_comments(printer.lines))


class _Printer:
    """Fills `lines` with tokens, one at a time and in order."""

    def __init__(self, tokens: list[SourceToken]) -> None:
        self.lines = [_OutputLine()]
        self._margin = 0
        self._line_starts: set[SourceToken] = set()
        for index, token in enumerate(tokens):
            token.index = index
        # These three lists tell in constant time whether a stretch of tokens fits on a line.
        self._ends = list(accumulate(len(_flat_gap(token)) + len(token.text) for token in tokens))
        self._next_forced = [0] * len(tokens)
        self._next_wrap = [0] * len(tokens)
        forced = wrap = len(tokens)
        for token in reversed(tokens):
            self._next_forced[token.index], self._next_wrap[token.index] = forced, wrap
            if token.starts_line or token.comments_end_line:
                forced = wrap = token.index
            elif token.wrap and token.text not in (")", "]", "."):
                wrap = token.index

    def put(self, token: SourceToken) -> None:
        """Print the token and the comments before it, on a new line if need be."""
        if token.comments_end_line or (token.wrap and self._wraps(token, token.wrap)):
            self._start_line(token)
        else:
            self._write(_flat_gap(token))
        token.line, token.column, token.margin = len(self.lines), self.lines[-1].width, self._margin
        self._write(token.text)

    def _wraps(self, token: SourceToken, wrap: WrapPoint) -> bool:
        """Return whether the line ends at this wrap point."""
        if wrap.after and wrap.after in self._line_starts:
            is_next_branch = token.text in ("elif", "else")
            if is_next_branch or wrap.after.column < self._indent(wrap):
                return False
        if token.starts_line:
            return True
        if token.is_tied:
            return False
        if wrap.with_token in self._line_starts:
            return True
        column = self.lines[-1].width
        if wrap.together is None or column <= wrap.beyond:
            return False
        first, last = wrap.together
        forced = self._next_forced[token.index]
        if first.line != len(self.lines) or (forced <= last.index and not wrap.fills):
            return True
        reach = min(forced, self._next_wrap[last.index]) - 1
        return column + self._ends[reach] - self._ends[token.index - 1] > WIDTH

    def _start_line(self, token: SourceToken) -> None:
        wrap = token.wrap
        indent = self._indent(wrap)
        outdent = wrap.outdent if wrap else 0
        allows_blank = bool(wrap and wrap.allows_blank)
        on_own_line = token.index == 0
        for at, comment in enumerate(token.comments):
            if not comment.line_ends and (at or token.index):
                self._write_behind(comment, on_own_line)
                continue
            if self._continues_end_comment(comment):
                self.lines.append(_OutputLine(end_comment=comment))
            else:
                self._new_line(indent - min(outdent, 0), comment.line_ends > 1 and (allows_blank or on_own_line))
                self._write_comment(comment)
            on_own_line = True
        self._line_starts.add(token)
        self._margin = indent
        follows_comment = on_own_line and bool(token.comments) and not outdent
        if not token.text:
            self._new_line(0, after_blank=False)
        elif follows_comment and not token.line_ends and self._stays_behind(token):
            self._write(" ")
        else:
            self._new_line(indent - outdent, token.line_ends > 1 and (allows_blank or follows_comment))

    def _stays_behind(self, token: SourceToken) -> bool:
        """Return whether the token stays on the line of a short comment before it, as in `/* 1 */ first.`"""
        last = token.comments[-1]
        return self.lines[-1].pieces[1:] == [last.text] and "\n" not in last.text

    def _indent(self, wrap: WrapPoint | None) -> int:
        if wrap is None:
            return self._margin + INDENT
        if wrap.anchor is None:
            return 0
        return wrap.anchor.margin + INDENT if wrap.indented else wrap.anchor.column

    def _new_line(self, indent: int, after_blank: bool) -> None:
        if self.lines[-1].width or self.lines[-1].end_comment:
            self.lines += [_OutputLine(), _OutputLine()] if after_blank else [_OutputLine()]
        self._write(" " * indent)

    def _write(self, text: str) -> None:
        line = self.lines[-1]
        line.pieces.append(text)
        line.width += len(text)

    def _continues_end_comment(self, comment: Comment) -> bool:
        above = self.lines[-1].end_comment
        is_below = above is not None and comment.line_ends == 1 and comment.column == above.column
        return is_below and comment.text.startswith("//")

    def _write_behind(self, comment: Comment, on_own_line: bool) -> None:
        if comment.text.startswith("//") and not on_own_line:
            self.lines[-1].end_comment = comment
        else:
            self._write(" ")
            self._write_comment(comment)

    def _write_comment(self, comment: Comment) -> None:
        """Print a comment. Its later lines move as far as its first did, if there is room."""
        first, *rest = [line.rstrip() for line in comment.text.split("\n")]
        shift = width_of("".join(self.lines[-1].pieces)) - comment.column if rest else 0
        indents = [width_of(line[: -len(line.lstrip())]) + shift if line else 0 for line in rest]
        if shift and min(indents, default=0) >= 0:
            rest = [" " * indent + line.lstrip() for indent, line in zip(indents, rest, strict=True)]
        self._write(first)
        self.lines += [_OutputLine([line], len(line)) for line in rest]


def _flat_gap(token: SourceToken) -> str:
    """Return what is printed before the token if it stays on the same line."""
    if not token.comments:
        return " " * token.spaces
    return "".join(f" {comment.text}" for comment in token.comments) + " " * (token.text not in ("", *",;.)]"))


def _with_end_comments(lines: list[_OutputLine]) -> list[str]:
    """Return the lines' texts with their `//` comments. Those that the author lined up stay lined up."""
    texts = ["".join(line.pieces) for line in lines]
    groups: list[list[tuple[int, Comment]]] = []
    end_comments = [(at, line.end_comment) for at, line in enumerate(lines) if line.end_comment]
    for _, aligned in groupby(end_comments, lambda each: each[1].column):
        groups.append([])
        for at, end_comment in aligned:
            if groups[-1] and at - groups[-1][-1][0] > MAX_ALIGNED_DISTANCE:
                groups.append([])
            groups[-1].append((at, end_comment))
    for group in groups:
        column = max(width_of(texts[at]) for at, _ in group) + COMMENT_GAP
        if len(group) > 1:
            column = max(column, group[0][1].column)
        for at, end_comment in group:
            texts[at] += " " * (column - width_of(texts[at])) + end_comment.text
    return texts
