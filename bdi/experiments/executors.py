"""Where runs are made: any executor, a pool of processes that outlives a crash, or a Dask cluster."""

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

from bdi.experiments.jobs import Job, JobOutcome, failed, perform
from bdi.host.ctrl_c import MAX_WAIT

_MAX_SUBMITTED = 512
_SECONDS_TO_CONNECT = 10
_MAX_WORKERS_ON_WINDOWS = 61
"""`ProcessPoolExecutor` refuses more there."""


def on_executor(executor: Executor, jobs: Iterable[Job]) -> Generator[JobOutcome, None, None]:
    """A run's own errors come back as its outcome, so an exception is the executor's, and the run gets a second try.

    Dask raises one if a worker dies just as its result is being fetched.
    """
    waiting, tried_again = deque(jobs), set()
    for job, future in _finished(executor, waiting, _MAX_SUBMITTED):
        if not future.cancelled() and future.exception() is not None and job.key not in tried_again:
            tried_again.add(job.key)
            waiting.append(job)
        else:
            yield _outcome(job, future)


def on_processes(workers: int | None, jobs: Iterable[Job]) -> Generator[JobOutcome, None, None]:
    """A dying worker takes its pool along. The runs that were under way are then made singly, to find the cause."""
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
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    get_address_host_port(address)  # Client takes 20 s to clean up after an address that is malformed.
    with Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)


def _finished(
    executor: Executor, waiting: deque[Job], most: int, *, until_broken: bool = False
) -> Iterator[tuple[Job, Future[JobOutcome]]]:
    under_way: dict[Future[JobOutcome], Job] = {}
    is_broken = False
    try:
        while True:
            while waiting and len(under_way) < most and not is_broken:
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
    """An executor that has gone, such as a lost cluster, fails the run as if it had gone a moment later."""
    try:
        return executor.submit(perform, job)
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


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    """Spawned, since forking a process that has threads is unsafe."""
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _become_worker) as pool:
        try:
            yield pool
        except BaseException:
            # Leaving the block waits for the runs under way, and one of them may never end.
            for process in list(pool._processes.values()):
                process.terminate()
            raise


def _become_worker() -> None:
    """Ctrl-C is the parent's to deal with, and a worker ends with its parent even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
