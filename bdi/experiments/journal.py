"""Finished runs, kept as they arrive, so that a sweep can go on where it stopped."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from bdi.experiments.jobs import JobOutcome
from bdi.model.errors import LoadError, Place

FORMAT_VERSION = 1
"""That of each line. A line that doesn't state it has format 1."""


class RunJournal:
    """A file with one JSON outcome a line. A line that a crash cut short is skipped, and its run is made again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.outcomes: dict[str, JobOutcome] = {}
        path.touch()
        kept, reader = path.read_bytes(), TypeAdapter(JobOutcome)
        for number, line in enumerate(kept.splitlines(), 1):
            with suppress(ValueError):
                fields = json.loads(line) if line.startswith(b"{") else {}
                if (version := fields.pop("version", 1)) != FORMAT_VERSION:
                    cause = f"these results have format {version!r:.20}, and this bdi reads {FORMAT_VERSION}"
                    raise LoadError(cause, Place(number, 1), str(path))
                outcome = reader.validate_python(fields)
                self.outcomes[outcome.key] = outcome
        if kept and not kept.endswith(b"\n"):
            self._append("")

    def has_finished(self, key: str) -> bool:
        """Return True if the run with this key has been made, and did not fail."""
        return key in self.outcomes and not self.outcomes[key].error

    def add(self, outcome: JobOutcome) -> None:
        """Append the outcome to the file. It replaces any earlier outcome of the same run."""
        self._append(json.dumps({"version": FORMAT_VERSION, **outcome._asdict()}, allow_nan=False))
        self.outcomes[outcome.key] = outcome

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
