"""Reading traces, a line at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import TextIO, TypeAlias

from bdi.core.evaluator import logger
from bdi.trace import version_1
from bdi.trace.fields import MAX_TIME, TraceError, fault_in, fault_in_header, origin_of, show_time
from bdi.trace.state_records import Data
from bdi.trace.strict_json import decode_json
from bdi.trace.writer import FORMAT_VERSION

MAX_HEADER_LENGTH = 1_000_000
MAX_LINE_LENGTH = 500_000_000
Numbered: TypeAlias = Iterator[tuple[int, Data]]
Warn: TypeAlias = Callable[[str], object]


def numbered_records(path: str | os.PathLike[str], warn: Warn = logger.warning) -> Numbered:
    """Yield a trace file's header and each record, with its line number. Raise `TraceError` if it is bad."""
    try:
        # A character may have been cut in two with the last line. Any other line with such bytes is refused.
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            yield from records_in(file, path, warn)
    except OSError as error:
        raise TraceError(f"can't read {path}: {error.strerror}") from None


def records_in(file: TextIO, path: str | os.PathLike[str], warn: Warn) -> Numbered:
    """Yield the header and each record with its line number, all in the current format."""
    header, records = _header(path, file.readline(MAX_HEADER_LENGTH)), _records_after_header(file, path, warn)
    if header["version"] == 1:
        header, records = version_1.migrated_header(header), version_1.migrated_records(records, path)
    yield 1, header
    yield from records


def _records_after_header(file: TextIO, path: str | os.PathLike[str], warn: Warn) -> Numbered:
    number, followed, origin, now = 1, 0, None, 0.0
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 2):
        try:
            record = _record(line)
        except (ValueError, RecursionError) as error:
            if line.isspace():
                continue
            if len(line) >= MAX_LINE_LENGTH:
                raise TraceError(f"{path}:{number}: this line is over {MAX_LINE_LENGTH:,} characters") from None
            if line.endswith("\n"):
                raise TraceError(f"{path}:{number}: this is not a record of a trace: {_cause(error)}") from None
            warn(f"{path}:{number}: the last line is cut off, and is left out")
            break
        if fault := fault_in(record):
            raise TraceError(f"{path}:{number}: the trace is damaged: {fault}")
        kind, now = record["kind"], record["t"]
        if origin is None:
            origin = origin_of(began_at(record))
        followed += (kind == "start") - (kind == "end")
        yield number, record
    if followed > 0 or origin is None:
        time = show_time(now, origin or 0)
        warn(f"{path}:{number}: the trace is cut off at {time}: its run crashed, or is still going")


def began_at(first: Data) -> float:
    """Return the time at which a trace's run began, given its first record."""
    return float(first["began" if first["kind"] == "start" else "t"])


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
    if fault := fault_in_header(header):
        raise TraceError(f"{path}:1: the trace is damaged: {fault}")
    return header


def _record(line: str) -> Data:
    record = _object(line)
    if record.get("kind") == "header":
        raise ValueError("a second trace starts here, and a file holds one")
    has_time = type(record.get("t")) in (int, float) and abs(record["t"]) < MAX_TIME
    if not has_time or not type(record.get("agent")) is type(record.get("kind")) is str:
        raise ValueError("it needs a number t, an agent and a kind")
    return record


def _object(line: str) -> Data:
    if not line.isascii():
        line.encode()
    value = decode_json(line)
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON from column {error.pos + 1}"
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
