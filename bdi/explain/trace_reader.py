"""Reading traces, a line at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from functools import partial

from bdi.execution.executor import logger
from bdi.explain.records import Data
from bdi.explain.trace import FORMAT_VERSION

LONGEST_HEADER = 1_000_000
LONGEST_LINE = 500_000_000


class TraceError(ValueError):
    """A file can't be read as a trace. The message has the place and the cause."""


def read_trace(path: str | os.PathLike[str]) -> Iterator[Data]:
    """The header, then each record. A last line that was cut off is left out, with a warning."""
    for _, record in numbered_records(path):
        yield record


def numbered_records(path: str | os.PathLike[str]) -> Iterator[tuple[int, Data]]:
    try:
        # A character may have been cut in two with the last line. Any other line with such bytes is refused.
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            yield 1, _header(path, file.readline(LONGEST_HEADER))
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 2):
                try:
                    record = _record(line)
                except (ValueError, RecursionError) as error:
                    if line.isspace():
                        continue
                    if len(line) >= LONGEST_LINE:
                        raise TraceError(f"{path}:{number}: this line is over {LONGEST_LINE:,} characters") from None
                    if line.endswith("\n"):
                        raise TraceError(f"{path}:{number}: this is not a record of a trace: {_cause(error)}") from None
                    logger.warning("%s:%s: the last line is cut off, and is left out", path, number)
                else:
                    yield number, record
    except OSError as error:
        raise TraceError(f"can't read {path}: {error.strerror}") from None


def _header(path: str | os.PathLike[str], line: str) -> Data:
    if not line:
        raise TraceError(f"{path} is empty; write a trace with bdi run FILE --trace OUT.jsonl")
    try:
        header = _object(line)
    except UnicodeError:
        raise TraceError(f"{path}:1: this is not a trace: it is not UTF-8 text") from None
    except (ValueError, RecursionError):
        header = {}
    version = header.get("version")
    if header.get("kind") != "header":
        advice = "write one with bdi run FILE --trace OUT.jsonl"
        raise TraceError(f"{path}:1: this is not a trace: its first line is not a trace's header; {advice}")
    if type(version) is not int or version < 1:
        raise TraceError(f"{path}:1: the header's version must be a whole number, such as {FORMAT_VERSION}")
    if version > FORMAT_VERSION:
        raise TraceError(f"{path}:1: this trace has format {version}, and this bdi reads up to {FORMAT_VERSION}")
    return header


def _record(line: str) -> Data:
    record = _object(line)
    if record.get("kind") == "header":
        raise ValueError("a second trace starts here, and a file holds one")
    has_time = type(record.get("t")) in (int, float) and abs(record["t"]) < 1e300
    if not has_time or not type(record.get("agent")) is type(record.get("kind")) is str:
        raise ValueError("it needs a number t, an agent and a kind")
    return record


def _object(line: str) -> Data:
    if not line.isascii():
        line.encode()
    value = json.loads(line)
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON from column {error.pos + 1}"
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
