"""Writes rows to a store in the order in which they were given. Those that are waiting share one transaction."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeAlias

from bdi.persistence.rows import Changes
from bdi.store import Store

Flushed: TypeAlias = Callable[[Exception | None], object]
"""Is given the error of a flush, or None."""
_Jobs: TypeAlias = "SimpleQueue[tuple[WriteQueue, Flushed] | None]"


class WriteQueue:
    """The rows that have yet to be written to a store. Any thread may call it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.queued: Changes = {}
        self._adding, self._writing = threading.Lock(), threading.Lock()
        self._jobs: _Jobs | None = None

    def add(self, changes: Changes) -> None:
        """Queue changes, all for the same transaction."""
        with self._adding:
            self.queued |= changes

    def flush(self) -> None:
        """Return once all that has been queued is on disk, or raise `CommitFailed`."""
        self._store.require_own_process()  # a forked child would wait for ever for a lock that a thread held
        with self._writing:
            with self._adding:
                changes, self.queued = self.queued, {}
            puts = [(*key, text) for key, text in changes.items() if text is not None]
            self._store.commit(puts, [key for key, text in changes.items() if text is None])

    def flush_soon(self, then: Flushed) -> None:
        """Have another thread call `flush`, and then the callback."""
        self._store.require_own_process()
        with self._adding:
            if self._jobs is None:
                # An executor's futures would cost a step as much as writing its rows does.
                self._jobs = SimpleQueue()
                threading.Thread(target=_flush_each, args=(self._jobs,), name="bdi store", daemon=True).start()
                weakref.finalize(self, self._jobs.put, None)
            self._jobs.put((self, then))

    def close(self) -> None:
        """Let the store go, once any write that is under way has ended."""
        if self._store.is_in_own_process:
            with self._writing:
                self._store.close()


def _flush_each(jobs: _Jobs) -> None:
    while (job := jobs.get()) is not None:
        _flush(*job)
        del job  # or the agents could never be collected


def _flush(queue: WriteQueue, then: Flushed) -> None:
    try:
        queue.flush()
    except Exception as error:
        then(error)
    else:
        then(None)
