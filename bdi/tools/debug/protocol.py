"""The messages of the Debug Adapter Protocol: JSON, each after a header that gives its length."""

from __future__ import annotations

import io
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.client import parse_headers
from itertools import count
from typing import IO, Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class EditorConnection:
    """The streams to and from an editor. Any thread may send."""

    def __init__(self, reader: io.BufferedReader, writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer
        self._numbers = count(1)
        self._lock = threading.Lock()

    def requests(self) -> Iterator[Json]:
        """Yield each request, until the editor closes the stream."""
        while length := parse_headers(self._reader)["Content-Length"]:
            yield json.loads(self._reader.read(int(length)))

    def respond(self, request: Json, body: Json | None, error: str | None = None) -> None:
        """Answer a request."""
        outcome = {"success": True, "body": body or {}} if error is None else {"success": False, "message": error}
        self._send({"type": "response", "request_seq": request["seq"], "command": request["command"], **outcome})

    def event(self, name: str, **body: Any) -> None:
        """Send an event."""
        self._send({"type": "event", "event": name, "body": body})

    def _send(self, message: Json) -> None:
        with self._lock, suppress(BrokenPipeError):  # `requests` ends too, and that ends the run
            data = json.dumps({"seq": next(self._numbers), **message}).encode()
            self._writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
            self._writer.flush()


class EditorOutput(io.TextIOBase):
    """A stream, `stdout` or `stderr`, whose text appears in the editor's debug console."""

    encoding = "utf-8"

    def __init__(self, connection: EditorConnection, category: str) -> None:
        self._connection, self._category = connection, category

    def write(self, text: str) -> int:
        """Send the text to the editor."""
        self._connection.event("output", category=self._category, output=text)
        return len(text)
