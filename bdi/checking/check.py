"""The checker's entry points."""

from __future__ import annotations

import os

from bdi.checking.findings import Alarm, Finding
from bdi.language.loader import parse_library, read_library
from bdi.model import LoadError
from bdi.runtime.programs import host_calls


def findings_in(path: str | os.PathLike[str], text: str | None = None) -> list[Finding]:
    """The findings for one file, in order of place. `text` stands for what the file holds, saved or not."""
    file = os.fspath(path)
    try:
        host_calls(read_library(file) if text is None else parse_library(text, file))
    except LoadError as error:
        return [Alarm.of(error, file).placed([""] * (error.line - 1) + [error.source_line])]
    return []
