"""Timing and memory, of a function or of a process.

A child's peak memory is never reported as less than its parent's, so this imports nothing large, and nor should a
script before it has measured its processes.
"""

from __future__ import annotations

import io
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

Result = TypeVar("Result")
MAX_WAIT_LENGTH = 120
_MAXRSS_IN_A_MEGABYTE = 1024**2 if sys.platform == "darwin" else 1024


class Stopwatch(io.TextIOBase):
    """Takes the place of standard output, and notes the CPU time of each write."""

    def __init__(self) -> None:
        self.lines: list[tuple[float, str]] = []

    def write(self, text: str) -> int:
        self.lines.append((time.process_time(), text))
        return len(text)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of so many runs. What they print is dropped."""
    times = []
    for _ in range(repeats):
        with redirect_stdout(io.StringIO()):
            started = time.process_time()
            work()
            times.append(time.process_time() - started)
    return min(times)


def apart(measure: Callable[..., Result], *args: Any) -> Result:
    """Call it in a new interpreter, so that nothing that was measured earlier is in its heap."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *args).result()


class Line(NamedTuple):
    seconds: float
    """Of wall time, since the process was started."""
    text: str


class Process:
    """A command whose lines of output are timed as they come. It is killed at the end of a `with`."""

    def __init__(self, command: Sequence[str], folder: Path | str | None = None, wait: float = MAX_WAIT_LENGTH) -> None:
        self._wait = wait
        self._started = time.perf_counter()
        self._program = Path(command[0]).name
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
        )
        self.megabytes = 0.0
        """Its peak memory, once it has ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._child:
            self._kill()
            self.megabytes = os.wait4(self._child.pid, 0)[2].ru_maxrss / _MAXRSS_IN_A_MEGABYTE

    def tell(self, line: str) -> None:
        print(line, file=self._child.stdin, flush=True)

    def until(self, word: str) -> Line:
        """The next line that has the word in it."""
        watchdog, others = threading.Timer(self._wait, self._kill), []
        watchdog.start()
        try:
            for text in self._child.stdout or ():
                if word in text.split():
                    return Line(time.perf_counter() - self._started, text.strip())
                others.append(text)
        finally:
            watchdog.cancel()
        cause = f"{self._program} ended, or took {self._wait} s, without printing `{word}`"
        raise RuntimeError(f"{cause}:\n{''.join(others[-8:])}")

    def until_end(self) -> float:
        """The wall time from its start until it closes its output."""
        for _ in self._child.stdout or ():
            pass
        return time.perf_counter() - self._started

    def _kill(self) -> None:
        os.kill(self._child.pid, signal.SIGKILL)  # Popen.kill could reap it, and lose its figures
