"""Makes the runs that a folder doesn't have yet, and writes the tables, plots and report."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from bdi.experiments.design import Experiment
from bdi.experiments.executors import on_executor, on_processes
from bdi.experiments.journal import RunJournal
from bdi.experiments.report import write_report
from bdi.experiments.results import Results
from bdi.experiments.tables import write_tables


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
