"""Run a grid of agents, parameters and seeds, and write tables, plots and a report."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

from bdi.cli.main import UsageError

_MAX_FAILURES_SHOWN = 5
_LINES_OF_PROGRESS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi experiment`."""
    add = parser.add_argument
    add("spec", metavar="NAME|SPEC.toml", help="tileworld, vacuum, field-visit, or a spec file")
    add("--out", required=True, metavar="DIR", help="for the results; runs that it already has are not made again")
    add("--quick", action="store_true", help="a small version, to see that it works")
    add("--workers", type=int, metavar="N", help="processes to use; by default one for each core")
    add("--dask", metavar="ADDRESS", help="use the Dask cluster whose scheduler is there")
    add("--no-plots", action="store_true", help="draw nothing, and so do without matplotlib")


def execute(arguments: argparse.Namespace) -> int:
    """Run the experiment. Return 1 if any run failed."""
    from bdi.experiments import load_experiment, run_experiment
    from bdi.experiments.report import describe_failure

    if arguments.workers is not None and (arguments.workers < 1 or arguments.dask):
        raise UsageError("--workers must be at least 1, and can't be used with --dask")
    experiment, out = load_experiment(arguments.spec, quick=arguments.quick), Path(arguments.out)
    try:
        with ExitStack() as stack:
            executor = None if arguments.dask is None else _cluster(arguments.dask, stack)
            progress = _progress(stack)
            plots, workers = not arguments.no_plots, arguments.workers
            results = run_experiment(
                experiment, out, executor=executor, workers=workers, progress=progress, plots=plots
            )
    except ModuleNotFoundError as error:
        raise UsageError(f"{error}, or give --no-plots") from None
    except OSError as error:
        raise UsageError(f"can't write {error.filename or out}: {error.strerror}") from None
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        raise
    failures = results.failures()
    for failure in failures[:_MAX_FAILURES_SHOWN]:
        print(f"failed: {describe_failure(*failure)}", file=sys.stderr)
    print(f"{len(results.runs())} runs, {len(failures)} failed. The report is {out / 'report.md'}")
    return int(bool(failures))


def _cluster(address: str, stack: ExitStack) -> Executor:
    from bdi.experiments.executors import dask_executor

    try:
        return stack.enter_context(dask_executor(address))
    except ImportError:
        raise UsageError("--dask needs Dask: install bdi[dask]") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"can't use a Dask scheduler at {address}: {error}") from None


def _progress(stack: ExitStack) -> Callable[[int, int], None]:
    """Return a callback that shows progress: as a bar on a terminal, and otherwise as a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
    task = bar.add_task("runs", total=None)
    if console.is_terminal:
        stack.enter_context(bar)

    def show(done: int, total: int) -> None:
        is_first = bar.tasks[0].total is None
        bar.update(task, completed=done, total=total)
        if not console.is_terminal and (is_first or done * _LINES_OF_PROGRESS % total < _LINES_OF_PROGRESS):
            print(f"{done} of {total} runs done", file=sys.stderr)

    return show
