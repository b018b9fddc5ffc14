"""Lets a system show what a store holds, without locking or changing that store."""

from __future__ import annotations

import sys
from typing import NoReturn

from bdi.host import joining
from bdi.host.system import System
from bdi.persistence.rows import state_of
from bdi.store import Location, Row, RowKey, Store, StoreError, read_store
from bdi.terms.keys import key_name


class StoreCopy(Store):
    """The rows of a store as they were last committed. It refuses to be written."""

    def __init__(self, location: Location) -> None:
        super().__init__("the store", "")
        rows = read_store(location)
        self._rows = [row for row in rows if row[1] != joining.KIND]
        self.node_rows = {key: text for _, kind, key, text in rows if kind == joining.KIND}
        """What a node keeps about the other nodes. A system that only shows the agents is no node."""

    def rows(self) -> list[Row]:
        """Return the rows of the agents."""
        return list(self._rows)

    _read = rows

    def _write(self, puts: list[Row], deletes: list[RowKey]) -> None:
        raise StoreError("this is a copy, which can only be read")

    def _release(self) -> None:
        pass


def show(system: System, copy: StoreCopy) -> None:
    """Put the agents of a system that was made on the copy into the stored state. They must never be run.

    A function that the stored agents had, and these lack, gets a stand-in, so that their plans compile as they did.
    """
    if copy.node_rows:
        _add_remote_partners(system, copy)
    state, is_whole = state_of(copy.rows()), True
    names = {name for agent in (state.agents.values() if state else ()) for name in agent.program.host_names or ()}
    for name in {key_name(each) for each in names if "/" in each}:
        for agent in [each for each in system.agents.values() if name not in each.agent_host.bindings.functions]:
            (agent.predicate if name in names else agent.function)(_absent, name=name)
            is_whole = False
    with system.runner.reading(*system.agent_hosts()):
        if is_whole and system.durability is not None:  # a stand-in would fail the goals whose plans ask it
            system.durability.show_as_running()


def _add_remote_partners(system: System, copy: StoreCopy) -> None:
    """Let `why` name the node of each partner. Nothing that is sent to one leaves this process."""
    from bdi.nodes.name_table import NamesChanged
    from bdi.nodes.peers import PeerTable
    from bdi.nodes.remote_agents import RemoteAgents

    remote = RemoteAgents(system.registry, PeerTable("copy", None), sys.maxsize, lambda: "", lambda _: None)
    remote.restore(copy.node_rows, NamesChanged({}, set(), {}))


def _absent(*_: object) -> NoReturn:
    raise RuntimeError("the host's functions are not here; give them with --actions")
