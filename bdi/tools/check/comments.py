"""Reads the comments that direct the checker: `// bdi: ignore NAME` and `// bdi: given at/1, !deliver`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bdi.model.errors import Place, did_you_mean
from bdi.tools.check.findings import NAMES, Diagnostic
from bdi.tools.format.tokens import prose

_REQUEST = re.compile(r"//\s*bdi:\s*(\S*)\s*((?:[^\s,]+\s*,\s*)*[^\s,]*)")
_LISTED = re.compile(r"[^\s,]+")
GIVEN = re.compile(r"(!?(\w+::)?~?|\.)[^\W\dA-Z_][\w.]*(/\d+)?")
_MAX_LINES_AHEAD = 20


class Comments:
    """The `// bdi:` comments of one file, and the mistakes in them. Text after a list of names is ignored."""

    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self.lines = text.split("\n")
        self.ignored: set[tuple[int, str]] = set()
        """The silenced findings, each as a line number and a name."""
        self.given: list[str] | None = None
        self.diagnostics: list[Diagnostic] = []
        for place, comment in _line_comments(text) if "bdi:" in text else ():
            if request := _REQUEST.search(comment):
                self._apply(request, place)

    def _apply(self, request: re.Match[str], start: Place) -> None:
        def complain(offset: int, message: str) -> None:
            self.diagnostics.append(
                Diagnostic("bad-comment", self._file, Place(start.line, start.column + offset), message)
            )

        verb, listed = request[1], list(_LISTED.finditer(request.string, *request.span(2)))
        if verb not in ("ignore", "given"):
            complain(request.start(1), "a comment to bdi check is `// bdi: ignore NAME` or `// bdi: given NAME, ...`")
        elif verb == "given":
            self.given = [*(self.given or ()), *[name[0] for name in listed]]
            for name in listed:
                if not GIVEN.fullmatch(name[0]):
                    complain(name.start(), "name a belief as `at` or `at/1`, and a goal as `!deliver` or `!deliver/2`")
        elif not listed:
            complain(request.start(1), "say which finding to ignore, by the name in its brackets")
        else:
            line = self._line_meant(start)
            for name in listed:
                self.ignored.add((line, name[0]))
                if name[0] not in NAMES:
                    advice = did_you_mean(name[0], NAMES) or "; give the name that stands in a finding's brackets"
                    complain(name.start(), f"no finding is named {name[0]}{advice}")

    def _line_meant(self, comment: Place) -> int:
        """Return the comment's line or, if the comment is alone on it, the next line that has code."""
        if self.lines[comment.line - 1][: comment.column - 1].strip():
            return comment.line
        later = range(comment.line + 1, min(comment.line + _MAX_LINES_AHEAD, len(self.lines)) + 1)
        return next((line for line in later if self.lines[line - 1].strip()[:2] not in ("", "//")), 0)


def _line_comments(text: str) -> Iterator[tuple[Place, str]]:
    line, counted = 1, 0
    for match in prose().finditer(text):
        if match[0].startswith("//"):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            yield Place(line, counted - text.rfind("\n", 0, counted)), match[0]
