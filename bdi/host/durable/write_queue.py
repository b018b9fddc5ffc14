"""Writes rows to a store in the order in which they were given. Those that are waiting share one transaction."""

from __future__ import annotations

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from bdi.persistence.rows import Changes
from bdi.store import Store


class WriteQueue:
    """The rows that have yet to be written to a store. Any thread may call it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.queued: Changes = {}
        self._adding, self._writing = threading.Lock(), threading.Lock()
        self._writer = ThreadPoolExecutor(1, "bdi store")
        self._next_flush: Future[None] | None = None

    def add(self, changes: Changes) -> None:
        """Queue changes, all for the same transaction."""
        with self._adding:
            self.queued |= changes

    def flush(self) -> None:
        """Return once all that has been queued is on disk, or raise `CommitFailed`."""
        with self._writing:
            with self._adding:
                changes, self.queued, self._next_flush = self.queued, {}, None
            puts = [(*key, text) for key, text in changes.items() if text is not None]
            self._store.commit(puts, [key for key, text in changes.items() if text is None])

    def flush_soon(self) -> Future[None]:
        """Have another thread call `flush`, and return its future, which others may share."""
        with self._adding:
            if self._next_flush is None:
                self._next_flush = self._writer.submit(self.flush)
            return self._next_flush

    def close(self) -> None:
        """Let the store go, once any write that is under way has ended."""
        with self._writing:
            self._store.close()
