"""The findings that the checker reports, and their names."""

from __future__ import annotations

import re
import typing
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from bdi.model.definitions import Definition
from bdi.model.errors import LoadError, Placed

Severity = typing.Literal["error", "warning"]

NAMES = (
    *("load-error", "unknown-action", "no-plan", "never-written", "never-posted", "misspelt", "wrong-arity"),
    *("unbound-variable", "single-use-variable", "fixed-variable", "compared-with-number"),
    *("shadowed-plan", "shadowed-declaration", "replaced-fact", "removed-percept"),
    *("short-deadline", "unbound-head", "motive-never-off", "deadlock", "unhandled-interruption", "bad-comment"),
    "shared-resource",
)

_WORD = re.compile(r"""[-+^!?@~]*(?:\w*::)?~?\.?\w+(?:\.\w+)*|"[^"]*"|'[^']*'|\S""")


@dataclass(frozen=True, slots=True, order=True)
class Finding:
    """A mistake at a place in a file.

    Lines and columns count from 1, in characters. The end is the place just after the last character. With an `error`
    the program would be refused. With a `warning` it would run, but probably not as was meant.
    """

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    severity: Severity
    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message} [{self.name}]"


class Diagnostic(NamedTuple):
    """What a check yields. It becomes a `Finding` once the end of its place has been found in the file's text."""

    name: str
    file: str
    at: Placed
    message: str
    severity: Severity = "warning"

    @classmethod
    def of(cls, error: LoadError, file: str, name: str = "load-error") -> Diagnostic:
        """Convert a load error. `file` is used if the error names none."""
        return cls(name, error.file or file, error, error.cause, "error")

    def placed(self, lines: list[str]) -> Finding:
        """Return the finding, which spans the word at this place in the file's lines."""
        line, column = max(self.at.line, 1), max(self.at.column, 1)
        word = _WORD.match(lines[line - 1], column - 1) if line <= len(lines) else None
        end = word.end() + 1 if word else column + 1
        return Finding(self.file, line, column, line, end, self.severity, self.name, self.message)


def warning(name: str, definition: Definition, at: Placed, *parts: str) -> Diagnostic:
    """Make a warning at a place in the definition. The parts of its message are the fault and any advice."""
    return Diagnostic(name, definition.file, at, "; ".join(parts))


def place_of(definition: Definition, seen_from: Definition, at: Placed | None = None) -> str:
    """Describe where a definition, or `at` within it, is. The file is left out if it is that of `seen_from`."""
    line = (at or definition).line
    if not definition.file:
        return "the project file"
    return f"line {line}" if definition.file == seen_from.file else f"{PurePath(definition.file).name}:{line}"
