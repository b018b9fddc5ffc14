"""Lets a system show what a store holds, without locking or changing that store."""

from __future__ import annotations

from typing import NoReturn

from bdi.host.system import System
from bdi.persistence.rows import state_of
from bdi.store import Location, Row, RowKey, Store, StoreError, read_store
from bdi.terms.keys import key_name


class StoreCopy(Store):
    """The rows of a store as they were last committed. It refuses to be written."""

    def __init__(self, location: Location) -> None:
        super().__init__("the store", "")
        self._rows = read_store(location)

    def rows(self) -> list[Row]:
        """Return all the rows."""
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
    state, is_whole = state_of(copy.rows()), True
    names = {name for agent in (state.agents.values() if state else ()) for name in agent.program.host_names or ()}
    for name in {key_name(each) for each in names if "/" in each}:
        for agent in [each for each in system.agents.values() if name not in each.agent_host.bindings.functions]:
            (agent.predicate if name in names else agent.function)(_absent, name=name)
            is_whole = False
    with system.runner.reading(*system.agent_hosts()):
        if is_whole and system.durability is not None:  # a stand-in would fail the goals whose plans ask it
            system.durability.show_as_running()


def _absent(*_: object) -> NoReturn:
    raise RuntimeError("the host's functions are not here; give them with --actions")
