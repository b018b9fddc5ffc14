"""The host's side of snapshots: bringing agents to where one can be made or taken in, and writing one to a file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bdi.execution.clocks import VirtualClock
from bdi.execution.executor import logger
from bdi.runtime.adoption import unfinished_handles
from bdi.runtime.files import replace_file
from bdi.runtime.percepts import Percepts
from bdi.runtime.requirements import require_answers
from bdi.snapshots import snapshot as snapshots
from bdi.snapshots.soundness import blame_snapshot
from bdi.snapshots.terms import SnapshotError

if TYPE_CHECKING:
    from bdi.runtime.agent import Agent
    from bdi.runtime.system import System


def snapshot(system: System) -> str:
    with _between_cycles(system):
        system._kernel.take_in()
        return snapshots.snapshot(system.society)


def restore(system: System, data: str | bytes) -> list[str]:
    kernel = system._kernel
    if not isinstance(data, str | bytes):
        raise TypeError("restore takes the text of a snapshot; for a file, pass path.read_text()")
    with _between_cycles(system):
        if kernel.calls_in_flight:
            raise SnapshotError("actions are in flight; restore into a new agent, or before running this one")
        if any(resident.is_closed for resident in system._residents()):
            raise SnapshotError("the agent has been closed; restore into a new one")
        if kernel.journal is not None and isinstance(system.clock, VirtualClock):
            raise SnapshotError("a run on a virtual clock can't be restored while it is being recorded")
        residents = system._residents()
        for resident in residents:
            resident.configure_if_stale()
            if not resident.has_started:
                require_answers(resident.mind.program, resident.supplies.actions)
        handles = [handle for resident in residents for handle in unfinished_handles(resident)]
        if kernel.journal is not None:
            kernel.journal.note("", "restore", (data if isinstance(data, str) else data.decode(errors="replace"),))
        members, notes = snapshots.restore(system.society, data)
        for member in members:
            resident = system.agents[member.name]._resident
            resident.has_beliefs = resident.has_started = True
            resident.percepts, resident.waiting_goals = Percepts(), []
        restored = set(members)
        for handle in handles:
            if handle._resident.mind in restored:
                handle._lose()
        kernel.on_fault = blame_snapshot
    kernel.wake()
    for note in notes:
        logger.warning("%s", note)
    return notes


def system_of(agent: Agent) -> System:
    """An agent's snapshot is its system's, which may also have the agents that its plans created."""
    others = [each.name for each in agent.system.agents.values() if each is not agent and each.mind.made_from is None]
    if others:
        raise SnapshotError(f"{agent.name} shares its system with {others[0]}, so use the System's own method")
    return agent.system


def save(text: str, path: str | os.PathLike[str]) -> None:
    replace_file(path, text.encode())


@contextmanager
def _between_cycles(system: System) -> Iterator[None]:
    kernel = system._kernel
    with kernel.lock:
        if system.world is not None:
            raise SnapshotError("a world's state can't be saved, so its agents have no snapshots")
        if kernel.is_working or kernel.is_busy:
            raise SnapshotError("a step is half done: use an async action for this, not a plain one or a subscriber")
        with kernel.working():
            kernel.read_inbox()
            if kernel.stopping:
                raise SnapshotError("the agent is being paused or closed; wait until that is over")
            yield
