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


def stand_in_for_functions(system: System, copy: StoreCopy) -> None:
    """Register a function that raises for each that the stored agents had, so that their plans compile as they did."""
    state = state_of(copy.rows())
    names = {name for agent in (state.agents.values() if state else ()) for name in agent.program.host_names or ()}
    for name in {key_name(each) for each in names if "/" in each}:
        for agent in system.agents.values():
            (agent.predicate if name in names else agent.function)(_absent, name=name)


def _absent(*_: object) -> NoReturn:
    raise RuntimeError("the host's functions are not here; give them with --actions")
