"""Reads the traces of several nodes as one."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterator, Sequence

from bdi.trace.fields import TraceError
from bdi.trace.reader import Numbered, Warn, numbered_records
from bdi.trace.state_records import Data


def joined_records(paths: Sequence[str | os.PathLike[str]], warn: Warn) -> Numbered:
    """Yield the first trace's header, and then the records of all in order of time, numbered afresh."""
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise TraceError("the same trace is given twice")
    traces = [numbered_records(path, warn) for path in paths]
    yield [next(trace) for trace in traces][0]  # noqa: RUF015 - each header has to be read
    parts = [_with_own_program_ids(trace, place, len(traces)) for place, trace in enumerate(traces)]
    yield from enumerate(heapq.merge(*parts, key=lambda record: record["t"]), 2)


def _with_own_program_ids(trace: Numbered, place: int, count: int) -> Iterator[Data]:
    """Yield a trace's records, with ids for its programs that no other trace uses."""
    for _, record in trace:
        for key in ("id", "base") if record["kind"] == "program" else ():
            if type(record.get(key)) is int:
                record[key] = record[key] * count + place
        yield record
