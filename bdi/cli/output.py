"""Standard output and standard error for every command: in UTF-8, and with one response to a write that fails."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import IO, Any

PIPE_CLOSED = 1


@contextmanager
def guarded_output() -> Iterator[list[OSError]]:
    """Guard both streams, and yield a list that gathers the errors by which output is lost.

    When the reader of a pipe has gone, the command exits quietly. After any other error, such as a full disk, it goes
    on without that stream. Neither reaches the engine, which would take it for the failure of one plan.
    """
    errors: list[OSError] = []
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"  # a terminal shows only its own
            stream.reconfigure(encoding=encoding, errors="backslashreplace", line_buffering=True)
    stdout: Any = _GuardedStream(sys.stdout or io.StringIO(), errors)
    stderr: Any = _GuardedStream(sys.stderr or io.StringIO(), errors)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            yield errors
        finally:
            if not stdout.closed:  # the language server closes it
                stdout.flush()
            for error in errors[:1]:
                print(f"the output is incomplete: {error.strerror}", file=stderr)


class _GuardedStream:
    """A stream that catches errors in writing, and discards all output after the first."""

    def __init__(self, stream: IO[Any], errors: list[OSError]) -> None:
        self._stream = stream
        self._errors = errors

    def write(self, data: str | bytes) -> int:
        """Write to the stream, or give it up if that fails."""
        try:
            return self._stream.write(data)
        except OSError as error:
            self._give_up(error)
            return len(data)

    def flush(self) -> None:
        """Flush the stream, or give it up if that fails."""
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._stream, name)
        return _GuardedStream(value, self._errors) if name == "buffer" else value

    def _give_up(self, error: OSError) -> None:
        with open(os.devnull, "wb") as nowhere:  # or Python would fail again as it flushes the stream at exit
            os.dup2(nowhere.fileno(), self._stream.fileno())
        if isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise SystemExit(PIPE_CLOSED) from None
        self._errors.append(error)
