"""Runs an experiment's jobs on a given executor, on a process pool that survives a crash, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any

from bdi.experiments.jobs import Job, JobOutcome, failed, run_job
from bdi.host.running.ctrl_c import MAX_WAIT

_MAX_SUBMITTED = 512
_SECONDS_TO_CONNECT = 10
_MAX_WORKERS_ON_WINDOWS = 61
"""`ProcessPoolExecutor` refuses more there."""


def on_executor(executor: Executor, jobs: Iterable[Job]) -> Generator[JobOutcome, None, None]:
    """Run the jobs on an executor, and yield their outcomes as they finish.

    A run's own errors come back in its outcome. An exception is therefore the executor's, and the job is tried once
    more: Dask raises one if a worker dies just as its result is being fetched.
    """
    waiting, tried_again = deque(jobs), set()
    for job, future in _finished(executor, waiting, _MAX_SUBMITTED):
        if not future.cancelled() and future.exception() is not None and job.key not in tried_again:
            tried_again.add(job.key)
            waiting.append(job)
        else:
            yield _outcome(job, future)


def on_processes(workers: int | None, jobs: Iterable[Job]) -> Generator[JobOutcome, None, None]:
    """Run the jobs on a pool of processes, and yield their outcomes as they finish.

    A worker that dies breaks the whole pool. The jobs that were running are then run one by one, to find the cause.
    """
    waiting = deque(jobs)
    workers = min(workers or os.cpu_count() or 1, len(waiting))
    if sys.platform == "win32":
        workers = min(workers, _MAX_WORKERS_ON_WINDOWS)
    while waiting:
        suspects: deque[Job] = deque()
        with _pool(workers) as pool:
            for job, future in _finished(pool, waiting, 2 * workers, until_broken=True):
                if isinstance(future.exception(), BrokenExecutor):
                    suspects.append(job)
                else:
                    yield _outcome(job, future)
        while suspects:
            with _pool(1) as pool:
                for job, future in _finished(pool, suspects, 1, until_broken=True):
                    yield _outcome(job, future)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at the address, and yield an executor for its cluster."""
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    get_address_host_port(address)  # Client takes 20 s to clean up after an address that is malformed.
    with Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)


def _finished(
    executor: Executor, waiting: deque[Job], max_submitted: int, *, until_broken: bool = False
) -> Iterator[tuple[Job, Future[JobOutcome]]]:
    under_way: dict[Future[JobOutcome], Job] = {}
    is_broken = False
    try:
        while True:
            while waiting and len(under_way) < max_submitted and not is_broken:
                job = waiting.popleft()
                under_way[_submitted(executor, job)] = job
            if not under_way:
                return
            for future in wait(under_way, MAX_WAIT, return_when=FIRST_COMPLETED).done:
                is_broken |= until_broken and isinstance(future.exception(), BrokenExecutor)
                yield under_way.pop(future), future
    finally:
        for future in under_way:
            future.cancel()


def _submitted(executor: Executor, job: Job) -> Future[JobOutcome]:
    """Submit the job. If the executor refuses it, as a lost cluster does, return a future that has failed."""
    try:
        return executor.submit(run_job, job)
    except Exception as error:
        refused: Future[JobOutcome] = Future()
        refused.set_exception(error)
        return refused


def _outcome(job: Job, future: Future[JobOutcome]) -> JobOutcome:
    try:
        return future.result()
    except BrokenExecutor:
        return JobOutcome(job.key, {}, "the worker's process died")
    except CancelledError:
        return JobOutcome(job.key, {}, "the executor cancelled it, or was lost")
    except Exception as error:
        return failed(job.key, error)


class _RecordingContext(SpawnContext):
    """Keeps the processes that it makes, since a `ProcessPoolExecutor` has no public way to reach its workers."""

    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []

    def Process(self, **options: Any) -> SpawnProcess:  # type: ignore[override]  # noqa: N802
        """Make a worker's process, as `multiprocessing.Process` does."""
        self.processes.append(SpawnProcess(**options))
        return self.processes[-1]


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    """Yield a pool of spawned processes (forking with threads is unsafe). An exception terminates them."""
    context = _RecordingContext()
    with ProcessPoolExecutor(workers, context, _become_worker) as pool:
        try:
            yield pool
        except BaseException:
            # Leaving the block waits for the runs under way, and one of them may never end.
            for process in context.processes:
                if process.is_alive():
                    process.terminate()
            raise


def _become_worker() -> None:
    """Leave Ctrl-C to the parent process, and exit when the parent does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
