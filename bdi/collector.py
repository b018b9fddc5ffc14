"""Pauses Python's garbage collector, or makes it run less often, during work that makes many long-lived objects.

Its settings are the host's, so each change lasts only while the work does.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENT_THRESHOLD = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the collector off, for work that makes many objects and no garbage. It would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _RaisedThreshold:
    """A context in which the collector runs less often. Several threads can be inside it at once."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._hosts_threshold: int | None = None
        """The threshold to go back to, or None if it has not been raised."""

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            # A threshold of 0 means that the host has turned the collector off.
            if self._users == 1 and 0 < (threshold := gc.get_threshold()[0]) < PATIENT_THRESHOLD:
                self._hosts_threshold = threshold
                gc.set_threshold(PATIENT_THRESHOLD)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and (threshold := self._hosts_threshold) is not None:
                self._hosts_threshold = None
                if gc.get_threshold()[0] == PATIENT_THRESHOLD:  # or the host has set it meanwhile
                    gc.set_threshold(threshold)


patient_collector = _RaisedThreshold()
