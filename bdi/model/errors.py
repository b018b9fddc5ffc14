"""`LoadError`, which reports a mistake in a program with its file, line and column, and helpers for making one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol


class Placed(Protocol):
    """Anything with a place in a file, such as a node or a token."""

    @property
    def line(self) -> int:
        """The line, counted from 1."""

    @property
    def column(self) -> int:
        """The column, counted from 1."""


class Place(NamedTuple):
    """A line and a column."""

    line: int
    column: int

    @classmethod
    def of(cls, text: str, offset: int) -> Place:
        """Return the place of the character at this offset in the text."""
        return cls(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def place_of(at: Placed) -> dict[str, Any]:
    """Return the `line` and `column` fields for a node that stands where this does."""
    return {"line": at.line, "column": at.column}


class LoadError(Exception):
    """A program can't be run as it stands. Prints as `file:line:column: cause`, with the line and a caret."""

    def __init__(self, cause: str, at: Placed | None = None, file: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = at.line if at else 0
        self.column = at.column if at else 0
        self.source_line = ""

    def locate(self, file: str, text: str) -> LoadError:
        """Say which file the mistake is in, unless that is known, and keep its line for showing."""
        self.file = self.file or file
        lines = text.split("\n")
        if self.file == file and not self.source_line and 0 < self.line <= len(lines):
            self.source_line = lines[self.line - 1]
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        message = f"{place}: {self.cause}" if place else self.cause
        if not self.source_line.strip():
            return message
        start = max(0, self.column - 100)
        shown = self.source_line[start : start + 160].replace("\t", " ")
        return f"{message}\n    {shown}\n    {' ' * (self.column - 1 - start)}^"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return `; did you mean X?` for the known word that is closest, or "" if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, sorted(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
