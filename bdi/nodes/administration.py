"""Looks at the nodes from outside, and removes one that will never come back."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from nats.js.errors import NotFoundError

from bdi.nodes.broker import NAMES_STREAM, Broker, BrokerError, mail_stream, names_subject
from bdi.nodes.connection import FAULTS, Connection, describe
from bdi.nodes.name_table import NameTable
from bdi.nodes.names import NameStream
from bdi.nodes.wire import NodeRecord

_NAME = "bdi-nodes"


async def survey(broker: Broker) -> list[tuple[str, str, str, str, str]]:
    """List each node's name, its state, whether it has a store, its number of agents, and the size of its mail."""
    rows = []
    async with _table(broker) as (connection, table):
        for node, record in sorted(table.nodes.items()):
            if not record.has_left:
                state = "up" if node not in table.down else "down" if record.has_store else "gone"
                entries = table.slots.get(node, {}).values()
                agents, size = sum(each.id == record.id and each.service is None for each in entries), 0
                with suppress(NotFoundError):
                    size = (await connection.streams.stream_info(mail_stream(node))).state.bytes
                rows.append((node, state, "yes" if record.has_store else "no", str(agents), str(size)))
    return rows


async def forget(broker: Broker, node: str) -> None:
    """Tell the others that a node has left, and remove its names and its mail. It must not be running."""
    async with _table(broker) as (connection, table):
        if node not in table.nodes:
            raise ValueError(f"there is no node named {node}")
        if node not in table.down:
            raise ValueError(f"node {node} is running, or its lease has yet to run out")
        streams = connection.streams
        await streams.purge_stream(NAMES_STREAM, subject=names_subject(node, "*"))
        record = table.nodes[node].model_copy(update={"is_running": False, "has_left": True})
        await streams.publish(names_subject(node, "node"), record.encode())
        with suppress(NotFoundError):
            await streams.delete_stream(mail_stream(node))


@asynccontextmanager
async def _table(broker: Broker) -> AsyncIterator[tuple[Connection, NameTable]]:
    connection = Connection(broker, _NAME)
    names = NameStream(_NAME, NodeRecord(id=_NAME, has_store=False), broker, lambda: None)
    try:
        await connection.open(broker.servers()[0])
        with suppress(NotFoundError):  # no node has used this broker
            await connection.streams.stream_info(NAMES_STREAM)
            await names.read_all(connection)
            await names.read_leases()
        yield connection, names.table
    except FAULTS as error:
        cause = connection.ended.result() if connection.ended.done() else error
        raise BrokerError(f"can't use the broker at {broker}: {describe(cause)}") from None
    finally:
        await connection.close()
