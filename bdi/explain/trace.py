"""Traces: an agent's events as JSON Lines."""

from __future__ import annotations

import json
from typing import Any, TextIO

from bdi.execution.events import Event

FORMAT_VERSION = 1
_RENAMED = {"previous": "from", "state": "to"}


def record_of(event: Event) -> dict[str, Any]:
    fields = {_RENAMED.get(name, name): getattr(event, name) for name in event.__dataclass_fields__ if name != "kind"}
    return {"t": 0, "agent": "", "kind": event.kind} | fields | {"t": float(event.t)}


class TraceWriter:
    """Subscribe one to an agent or a system."""

    def __init__(self, file: TextIO, **header: Any) -> None:
        self._file = file
        self._encode = json.JSONEncoder(ensure_ascii=False).encode
        self._write({"kind": "header", "version": FORMAT_VERSION, **header})

    def __call__(self, event: Event) -> None:
        self._write(record_of(event))

    def _write(self, record: dict[str, Any]) -> None:
        self._file.write(self._encode(record) + "\n")
