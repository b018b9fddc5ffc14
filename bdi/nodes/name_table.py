"""Works out, from the records that nodes publish about themselves, which node holds each agent's name.

The broker numbers the records in one order for all. Of the claims by nodes that are present, the earliest holds.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from bdi.nodes.wire import NameRecord, NodeRecord


class NameEntry(NamedTuple):
    """A `NameRecord`, with the node that published it and its number at the broker."""

    node: str
    id: str
    agent: str
    service: str | None
    revision: int


@dataclass(frozen=True, slots=True)
class NameHolder:
    """The claim that holds a name. An agent that is made again under the same name has another `revision`."""

    node: str
    id: str
    revision: int
    services: dict[str, int] = field(default_factory=dict, compare=False)
    """Those that the agent offers, each with the revision at which it registered."""


@dataclass(slots=True)
class NodeList:
    """The latest record of each node."""

    nodes: dict[str, NodeRecord]
    down: set[str]
    """The nodes that have no lease."""

    def is_present(self, node: str, identity: str) -> bool:
        """Return True if this run of the node is up, or is down and has a store to come back from."""
        record = self.nodes.get(node)
        if record is None or record.id != identity or record.has_left:
            return False
        return record.has_store or node not in self.down


@dataclass(slots=True)
class NamesChanged(NodeList):
    """All the nodes, and the holder of each name that may have changed."""

    holders: dict[str, NameHolder | None]


class NameTable(NodeList):
    """The latest record in each slot of each node, and the names whose holder may have changed."""

    def __init__(self) -> None:
        super().__init__({}, set())
        self.slots: dict[str, dict[int, NameEntry]] = {}
        self._entries: dict[str, set[NameEntry]] = {}
        self._changed: dict[str, None] = {}

    def set_node(self, node: str, record: NodeRecord) -> None:
        """Note a node's record, which it writes whenever it has got its lease, and when it gives that up."""
        self.nodes[node] = record
        (self.down.discard if record.is_running else self.down.add)(node)
        self._touch(node)

    def set_down(self, node: str) -> None:
        """Note that a node has no lease."""
        if node not in self.down:
            self.down.add(node)
            self._touch(node)

    def set_slot(self, node: str, slot: int, record: NameRecord | None, revision: int) -> None:
        """Note what a node has put in a slot, or that it has emptied it."""
        slots = self.slots.setdefault(node, {})
        if (old := slots.pop(slot, None)) is not None:
            self._changed[old.agent] = None
            self._entries[old.agent].discard(old)
            if not self._entries[old.agent]:
                del self._entries[old.agent]
        if record is not None:
            entry = slots[slot] = NameEntry(node, record.id, record.agent, record.service, revision)
            self._entries.setdefault(entry.agent, set()).add(entry)
            self._changed[entry.agent] = None

    def claims(self, agent: str) -> list[NameEntry]:
        """List the claims on a name, earliest first, whether or not their nodes are present."""
        entries = self._entries.get(agent, ())
        return sorted([each for each in entries if each.service is None], key=attrgetter("revision"))

    def holder(self, agent: str) -> NameHolder | None:
        """Return the claim that holds a name, if there is one."""
        for claim in self.claims(agent):
            if self.is_present(claim.node, claim.id):
                offers = [each for each in self._entries[agent] if each.node == claim.node and each.id == claim.id]
                services = {each.service: each.revision for each in offers if each.service is not None}
                return NameHolder(claim.node, claim.id, claim.revision, services)
        return None

    def take_changes(self) -> dict[str, NameHolder | None]:
        """Return the holder of each name that may have changed since the last call."""
        changed, self._changed = self._changed, {}
        return {agent: self.holder(agent) for agent in changed}

    def _touch(self, node: str) -> None:
        self._changed |= dict.fromkeys([entry.agent for entry in self.slots.get(node, {}).values()])
