"""Keeps a trace of each system in memory when in a notebook, so that the system can be shown with no set-up."""

from __future__ import annotations

import io
from contextlib import suppress

from bdi.host.running.runner import Overloaded, Runner
from bdi.trace.writer import TraceWriter

MAX_RECORDS = 100_000


class KeptTrace:
    """A trace in memory, and the file object that its `writer` writes to. Once it is full, tracing stops."""

    def __init__(self, runner: Runner) -> None:
        self.has_given_way = False
        self._runner = runner
        self._pieces: list[str] = []
        self._records = 0
        self._notes: list[str] = []
        self.writer = TraceWriter(self)  # type: ignore[arg-type]

    def write(self, text: str) -> None:
        """Keep some lines of the trace, and stop tracing if that makes too many."""
        self._pieces.append(text)
        self._records += text.count("\n")
        if self._records > MAX_RECORDS:
            self._notes.append(f"Only the first {MAX_RECORDS:,} records were kept. bdi.view shows a whole trace file.")
            self.writer.is_open = False
            with suppress(Overloaded):
                self._runner.submit(self.close)  # an agent is in the middle of a cycle

    def flush(self) -> None:
        """Do nothing, since the text is in memory."""

    def close(self) -> None:
        """Stop tracing, and keep what has been written."""
        self.writer.is_open = False
        self.writer.close()

    def give_way(self) -> None:
        """An agent can have only one writer."""
        if not self.has_given_way:
            self.has_given_way = True
            self._notes.append("The rest of the run went to a trace of your own. Show that with bdi.view(path).")
            self.writer.flush()
            self.close()

    def as_html(self, name: str) -> str:
        """Return the viewer's page for the trace so far."""
        from bdi.trace.reader import records_in
        from bdi.viewer.page import View

        with self._runner.reading():
            self.writer.flush()
            text = "".join(self._pieces)
        # It has no end while the agents live, which is nothing to warn of.
        return View(records_in(io.StringIO(text), name, warn=lambda _: None), name, self._notes)._repr_html_()
