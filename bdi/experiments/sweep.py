"""Makes the runs that a folder's journal doesn't have yet, and writes the tables, plots and report."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter

from bdi.experiments.design import Experiment
from bdi.experiments.executors import on_executor, on_processes
from bdi.experiments.jobs import JobOutcome
from bdi.experiments.report import write_report
from bdi.experiments.results import Results
from bdi.experiments.tables import write_tables
from bdi.model.errors import LoadError, Place

FORMAT_VERSION = 1
"""The format of each line of the journal. A line that doesn't state it has format 1."""


class RunJournal:
    """Finished runs, as one JSON outcome a line. A line that a crash cut short is skipped, so its run is made again."""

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


def run_experiment(
    experiment: Experiment,
    out: str | os.PathLike[str],
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
    plots: bool = True,
) -> Results:
    """Make the runs that `out` lacks or that failed before, write the tables, plots and report, and return results.

    With no executor, the runs go to a pool of `workers` processes. `progress` is given the runs done and their total.
    """
    if plots and not find_spec("matplotlib"):
        raise ModuleNotFoundError("plots need matplotlib: install bdi[plots]", name="matplotlib")
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    journal, jobs = RunJournal(folder / "journal.jsonl"), experiment.jobs()
    to_do = [job for key, job in jobs.items() if not journal.has_finished(key)]
    progress(len(jobs) - len(to_do), len(jobs))
    with closing(on_executor(executor, to_do) if executor else on_processes(workers, to_do)) as outcomes:
        for done, outcome in enumerate(outcomes, len(jobs) - len(to_do) + 1):
            journal.add(outcome)
            progress(done, len(jobs))
    results = Results(experiment, {key: journal.outcomes[key] for key in jobs})
    write_tables(results, folder)
    if plots:
        from bdi.experiments.plots import draw

        for figure in experiment.figures:
            draw(results, figure, folder / f"{figure.name}.png")
    write_report(results, folder / "report.md", plots)
    return results
