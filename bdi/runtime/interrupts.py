"""Ctrl-C in the middle of a goal's move would leave it half made, so it is put off until the round is over."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from bdi.runtime.kernel import Kernel


@contextmanager
def ctrl_c_between_rounds(kernel: Kernel) -> Iterator[None]:
    """A second one, or one in the host's own code, comes at once. A handler that the host has set is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    is_owed = False

    def interrupt() -> None:
        nonlocal is_owed
        if is_owed:
            is_owed = False
            raise KeyboardInterrupt

    def handle(_: int, frame: FrameType | None) -> None:
        nonlocal is_owed
        is_owed = not is_owed and kernel.is_working and kernel.is_busy and _is_in_engine(frame)
        if not is_owed:
            raise KeyboardInterrupt
        kernel.submit(interrupt)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupt()


def _is_in_engine(frame: FrameType | None) -> bool:
    """The host's code, which may block, is only ever called from this package."""
    modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
    return not next((name for name in modules if name.startswith("bdi.")), "").startswith("bdi.runtime.")
