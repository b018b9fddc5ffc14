"""In a notebook, each system keeps a trace of itself in memory, so that it can be shown with no set-up."""

from __future__ import annotations

import io
from contextlib import suppress

from bdi.host.runner import Overloaded, Runner
from bdi.trace.writer import TraceWriter

MAX_RECORDS = 100_000


class KeptTrace:
    """It is the file that its `writer` writes to. When it is full, the agents go on untraced at their full speed."""

    def __init__(self, runner: Runner) -> None:
        self.has_given_way = False
        self._runner = runner
        self._pieces: list[str] = []
        self._records = 0
        self._notes: list[str] = []
        self.writer = TraceWriter(self)  # type: ignore[arg-type]

    def write(self, text: str) -> None:
        self._pieces.append(text)
        self._records += text.count("\n")
        if self._records > MAX_RECORDS:
            self._notes.append(f"Only the first {MAX_RECORDS:,} records were kept. bdi.view shows a whole trace file.")
            self.writer.is_open = False
            with suppress(Overloaded):
                self._runner.submit(self.close)  # an agent is in the middle of a cycle

    def flush(self) -> None:
        pass

    def close(self) -> None:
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
        from bdi.trace.reader import records_in
        from bdi.viewer.page import View

        with self._runner.reading():
            self.writer.flush()
            text = "".join(self._pieces)
        # It has no end while the agents live, which is nothing to warn of.
        return View(records_in(io.StringIO(text), name, warn=lambda _: None), name, self._notes)._repr_html_()
