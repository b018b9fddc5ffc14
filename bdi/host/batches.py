"""Collects the calls in a `with agent.batch():` block, so that the agent takes them as one change."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from bdi.messaging.mailbox import MemberCore
from bdi.messaging.registry import AgentRegistry

Change: TypeAlias = tuple[Callable[..., object], tuple[Any, ...]]
TakesChanges: TypeAlias = Callable[[list[Change]], None]


@dataclass(slots=True, eq=False)
class Batch:
    """The calls that have been collected so far in one `with agent.batch():` block."""

    core: MemberCore
    thread: int | None = field(default_factory=threading.get_ident)
    """None once its block has ended. A task that the block started still sees it then."""
    calls: list[Change] = field(default_factory=list)


_BATCHES: ContextVar[tuple[Batch, ...]] = ContextVar("batches", default=())
"""Those that this thread or task is in, innermost first."""


def open_batch(core: MemberCore) -> Batch | None:
    """Return the innermost batch that this thread or task has open for the agent, or None."""
    for batch in _BATCHES.get():
        if batch.core is core and batch.thread == threading.get_ident():
            return batch
    return None


def require_no_batch(registry: AgentRegistry) -> None:
    """Raise `RuntimeError` if this thread or task has a batch open for any agent of the system."""
    for batch in _BATCHES.get():
        if batch.core.mailbox.registry is registry and batch.thread == threading.get_ident():
            raise RuntimeError(f"{batch.core.name} gets a batch only when its block ends; do this after the block")


@contextmanager
def batching(core: MemberCore, give: TakesChanges, discard: TakesChanges) -> Iterator[None]:
    """Collect the block's calls, and pass them to `give` at its end, or to `discard` if anything raises."""
    batch = Batch(core)
    _BATCHES.set((batch, *_BATCHES.get()))
    try:
        try:
            yield
        finally:
            batch.thread = None
            _BATCHES.set(tuple([each for each in _BATCHES.get() if each is not batch]))
        if batch.calls:
            give(batch.calls)
    except BaseException:
        discard(batch.calls)
        raise


class Flushable(Protocol):
    """A store, as a batch sees it."""

    def flush(self) -> None:
        """Return once the calls that have been accepted are on disk."""

    async def flushed(self) -> None:
        """Wait for the same, without blocking the event loop."""


class BatchBlock:
    """What `Agent.batch` returns. With a store, the block ends once its calls are on disk."""

    def __init__(self, block: AbstractContextManager[None], store: Flushable | None) -> None:
        self._block, self._store = block, store

    def __enter__(self) -> None:
        self._block.__enter__()

    def __exit__(self, *details: Any) -> None:
        self._block.__exit__(*details)
        if self._store is not None and details[0] is None:
            self._store.flush()

    async def __aenter__(self) -> None:
        self._block.__enter__()

    async def __aexit__(self, *details: Any) -> None:
        self._block.__exit__(*details)
        if self._store is not None and details[0] is None:
            await self._store.flushed()
