"""Turns Ctrl-C and SIGTERM into a clean stop, for a command whose agents must outlive it."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bdi.host.system import System


@contextmanager
def exit_at_sigterm() -> Iterator[None]:
    """Have SIGTERM raise `SystemExit` in the block, so that what the command has opened is closed."""
    usual = signal.getsignal(signal.SIGTERM)
    if usual is not signal.SIG_IGN:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


@contextmanager
def closed_by_signals(system: System) -> Iterator[list[int]]:
    """Have the first signal close the system, and yield a list that it is added to. A second has its usual effect."""
    received: list[int] = []
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def put_back() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def close(number: int, _: object) -> None:
        received.append(number)
        put_back()
        # This thread may be in the middle of a cycle, or hold a lock that closing needs.
        threading.Thread(target=system.runner.submit, args=(system.close,)).start()

    for number, handler in usual.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, close)
    try:
        yield received
    finally:
        put_back()
