"""Finished runs, kept as they arrive, so that a sweep can go on where it stopped."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from bdi.experiments.jobs import JobOutcome


class RunJournal:
    """A file with one JSON outcome a line. A line that a crash cut short is skipped, and its run is made again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.outcomes: dict[str, JobOutcome] = {}
        path.touch()
        kept, reader = path.read_bytes(), TypeAdapter(JobOutcome)
        for line in kept.splitlines():
            with suppress(ValueError):
                outcome = reader.validate_json(line)
                self.outcomes[outcome.key] = outcome
        if kept and not kept.endswith(b"\n"):
            self._append("")

    def has_finished(self, key: str) -> bool:
        """Return True if the run with this key has been made, and did not fail."""
        return key in self.outcomes and not self.outcomes[key].error

    def add(self, outcome: JobOutcome) -> None:
        """Append the outcome to the file. It replaces any earlier outcome of the same run."""
        self._append(json.dumps(outcome._asdict(), allow_nan=False))
        self.outcomes[outcome.key] = outcome

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
