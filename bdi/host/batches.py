"""Collects the calls in a `with agent.batch():` block, so that the agent takes them as one change."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost
    from bdi.host.runner import Runner

HostCall: TypeAlias = tuple[Callable[..., object], tuple[Any, ...]]


@dataclass(slots=True, eq=False)
class Batch:
    agent_host: AgentHost
    thread: int | None = field(default_factory=threading.get_ident)
    """None once its block has ended. A task that the block started still sees it then."""
    calls: list[HostCall] = field(default_factory=list)


_BATCHES: ContextVar[tuple[Batch, ...]] = ContextVar("batches", default=())
"""Those that this thread or task is in, innermost first."""


def open_batch(agent_host: AgentHost) -> Batch | None:
    for batch in _BATCHES.get():
        if batch.agent_host is agent_host and batch.thread == threading.get_ident():
            return batch
    return None


def require_no_batch(runner: Runner) -> None:
    for batch in _BATCHES.get():
        if batch.agent_host.runner is runner and batch.thread == threading.get_ident():
            raise RuntimeError(
                f"{batch.agent_host.name} gets a batch only when its block ends; do this after the block"
            )


@contextmanager
def batching(agent_host: AgentHost) -> Iterator[None]:
    """Give the block's calls to the agent, or to an enclosing batch, at its end. If it raises, discard them."""
    batch, outer = Batch(agent_host), _BATCHES.get()
    _BATCHES.set((batch, *outer))
    try:
        try:
            yield
        finally:
            batch.thread = None
            _BATCHES.set(tuple([each for each in _BATCHES.get() if each is not batch]))
        if batch.calls:
            agent_host.give_all(batch.calls)
    except BaseException:
        for change, args in batch.calls:
            if change == agent_host.welcome:  # or whoever holds the goal would wait for ever
                args[0].drop()
        raise
