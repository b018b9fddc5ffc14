"""Makes a system a node: checks its options, and ties the node to the system's runner and store."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from bdi.core.clocks import VirtualClock
from bdi.host.running.runner import Runner
from bdi.nodes.broker import Broker, escaped, require_client
from bdi.persistence.terms import SnapshotError
from bdi.store import StoreError

if TYPE_CHECKING:
    from bdi.host.durable.durability import Durability
    from bdi.nodes.node import NetworkNode
    from bdi.persistence.schema import SystemState

KIND = "node"
"""The kind of a node's rows in its store."""
_ROWS_VERSION = 1


def checked_broker(runner: Runner, name: str | None, broker: Broker | str | None) -> Broker:
    """Return the broker's settings. Raise `ValueError` if the system can't be a node."""
    if name is None or broker is None:
        raise ValueError("node= and broker= go together")
    if runner.simulation is not None or isinstance(runner.clock, VirtualClock):
        raise ValueError("a world or a virtual clock can't work across nodes, since each would have its own time")
    escaped(name)
    require_client()
    return broker if isinstance(broker, Broker) else Broker(broker)


def join(runner: Runner, name: str, broker: Broker, durability: Durability | None) -> NetworkNode:
    """Connect to the broker as a node. Raise `BrokerError` if that fails."""
    from bdi.nodes.node import NetworkNode

    def post(change: Callable[[], object], time: float) -> None:
        runner.submit_as_of(time, change)
        runner.wake()

    if durability is None:
        return NetworkNode(name, secrets.token_hex(8), broker, runner.registry, post, None, is_new=True)
    if (identity := stored_id(durability, name)) is None:
        identity = secrets.token_hex(8)
        durability.write_now(KIND, {"node": json.dumps({"version": _ROWS_VERSION, "name": name, "id": identity})})
    node = NetworkNode(name, identity, broker, runner.registry, post, durability.stored(KIND), is_new=durability.is_new)
    durability.participants[KIND] = node.take_rows
    return node


def stored_id(durability: Durability, name: str | None) -> str | None:
    """Return the id of the node that a store belongs to, if any. Raise `StoreError` if it has run as another."""
    if (row := durability.stored(KIND).get("node")) is None:
        return None
    saved, start = json.loads(row), f"can't go on from {durability.store.name}"
    if saved["version"] > _ROWS_VERSION:
        raise StoreError(f"{start}: its mail has format {saved['version']}, and this bdi reads up to {_ROWS_VERSION}")
    if saved["name"] == name:
        return str(saved["id"])
    if not durability.is_new:
        raise StoreError(f"{start}: it belongs to node {saved['name']}, so open it as that node")
    durability.write_now(KIND, {"node": None})  # that node never took a step
    return None


def require_stored_name(state: SystemState, names: Collection[str]) -> None:
    """Raise `SnapshotError` if restoring a node's state into agents with these names would rename its lone agent."""
    if len(state.agents) == len(names) == 1 and state.agents.keys() != set(names):
        (old,), (new,) = state.agents, names
        raise SnapshotError(
            f"its agent is named {old}, and other nodes know it by that name, so it can't go on as {new}. "
            f"To keep the name, call the plan file {old}.bdi, or in Python give name={old!r}"
        )
