"""Reads a trace's records for the user's own analysis."""

from __future__ import annotations

import os
from collections.abc import Iterator

from bdi.trace.reader import numbered_records
from bdi.trace.state_records import Data


def read_trace(path: str | os.PathLike[str]) -> Iterator[Data]:
    """Yield a trace's header, then each record. One that was cut off is read as far as it goes, with a warning."""
    for _, record in numbered_records(path):
        yield record
