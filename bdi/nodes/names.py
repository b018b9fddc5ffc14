"""Publishes a node's names and services at the broker, and follows those of all the other nodes."""

from __future__ import annotations

import asyncio
import heapq
import time
from collections.abc import Callable, Iterable
from typing import TypeAlias

from nats.aio.msg import Msg
from nats.js.api import StreamConfig

from bdi.core.evaluator import logger
from bdi.nodes import wire
from bdi.nodes.broker import NAMES_STREAM, Broker, BrokerError, names_subject, unescaped
from bdi.nodes.connection import REQUEST_SECONDS, Connection
from bdi.nodes.lease import Lease, NodeRefusedError
from bdi.nodes.name_table import NameHolder, NameTable
from bdi.nodes.wire import NameRecord, NodeRecord

Listing: TypeAlias = tuple[str, str | None]
"""An agent with a service that it offers, or with None for its name."""
_RENEWALS_PER_LEASE = 4


class NameStream:
    """The link's side of the names. Each listing has a slot, so the stream grows no larger than the node has been."""

    def __init__(self, node: str, record: NodeRecord, broker: Broker, on_change: Callable[[], None]) -> None:
        self._node = node
        self._record = record
        self._broker = broker
        self._on_change = on_change
        self.lease = Lease(node, record.id, broker.lease)
        self.table = NameTable()
        self.revision = 0
        """How far the stream has been read, on this connection."""
        self.written = 0
        self.joined = 0
        """How far it had been read when this process first joined, or 0 until then."""
        self._slots: dict[str, dict[str | None, int]] = {}
        """For each agent of this node, the slots of its listings."""
        self._wanted: list[Listing | None] = []
        self._free: list[int] = []
        self.unwritten: dict[int, None] = {}
        self._writing = asyncio.Lock()
        self._progress = asyncio.Event()
        self._announced: dict[str, int] = {}
        """The revision of each node's record."""
        self._trusts_leases_from = 0.0

    async def read_all(self, connection: Connection) -> None:
        """Read the whole stream on a new connection, and go on following it."""
        self._connection, self.revision, self.written = connection, 0, 0
        config = StreamConfig(NAMES_STREAM, subjects=["bdi.names.>"], max_msgs_per_subject=1)
        await connection.ensure_stream(config)
        await self.lease.open(connection)
        if self.joined:  # if it was the broker that was down, the others need time to renew their leases
            self._trusts_leases_from = time.monotonic() + self.lease.seconds
        # Its own slots are read afresh, so that any which the broker has lost are written again.
        for slot in list(self.table.slots.get(self._node, ())):
            self.table.set_slot(self._node, slot, None, 0)
        await connection.streams.subscribe("bdi.names.>", cb=self._read, stream=NAMES_STREAM, ordered_consumer=True)
        await self.catch_up()

    async def take_lease(self) -> None:
        """Take the lease, or raise `NodeRefusedError` if the node's name is another's."""
        await self._require_own_name()
        await self.lease.hold()

    async def join(self) -> None:
        """Tell the others that this node is here, and put its own records in order."""
        await self._announce()
        present = {
            slot: (entry.agent, entry.service)
            for slot, entry in sorted(self.table.slots.get(self._node, {}).items(), key=lambda each: each[1].revision)
            if entry.id == self._record.id
        }
        if not self.joined:
            self._adopt(present)
        self.unwritten |= {slot: None for slot, wanted in enumerate(self._wanted) if present.get(slot) != wanted}
        await self.write()
        await self.catch_up(self.written)
        await self.read_leases()
        self.joined = self.joined or self.revision

    async def keep_lease(self) -> None:
        """Renew this node's lease, and see who else has one, for as long as the connection lasts."""
        while not self._connection.ended.done():
            await asyncio.sleep(self.lease.seconds / _RENEWALS_PER_LEASE)
            if not await self.lease.hold():
                await self._announce()
            await self.read_leases()

    async def leave(self, *, will_return: bool) -> None:
        """Give up the lease. Unless the node `will_return`, free its names, and tell the others that it is gone."""
        await self.lease.hold()  # which raises if another process has become this node
        record = self._record.model_copy(update={"is_running": False, "has_left": not will_return})
        await self._publish("node", record.encode())
        await self.lease.give_up()

    async def catch_up(self, revision: int = 2**63) -> None:
        """Wait until the stream has been read up to that revision, or to its end."""
        if revision > max(self.revision, self.written):
            state = (await self._connection.streams.stream_info(NAMES_STREAM)).state
            revision = min(revision, state.last_seq if state.messages else 0)
        while self.revision < revision:
            self._progress.clear()
            await asyncio.wait_for(self._progress.wait(), REQUEST_SECONDS)

    async def claim(self, agent: str) -> NameHolder:
        """Claim a name, and return the claim that holds it. If that is another node's, this one is taken back."""
        holder = self.table.holder(agent)
        if holder is None or holder.node == self._node:
            self.add((agent, None))
            try:
                await self.write()
                await self.catch_up(self.written)
                holder = self.table.holder(agent)
            except BaseException:
                self.empty(self.detach(agent))
                raise
        if holder is None or holder.node != self._node:
            self.empty(self.detach(agent))
            await self.write()
        if holder is None:
            raise BrokerError("the claim was not kept")
        return holder

    def has(self, agent: str) -> bool:
        """Return True if this node has claimed the name."""
        return agent in self._slots

    def listings(self) -> list[Listing]:
        """List what this node has published, or is about to."""
        return [(agent, service) for agent, slots in self._slots.items() for service in slots]

    def add(self, listing: Listing) -> None:
        """Have a listing published, unless it is."""
        agent, service = listing
        slots = self._slots.setdefault(agent, {})
        if service not in slots:
            if not self._free:
                self._free.append(len(self._wanted))
                self._wanted.append(None)
            slot = slots[service] = heapq.heappop(self._free)
            self._wanted[slot], self.unwritten[slot] = listing, None

    def remove(self, listing: Listing) -> None:
        """Have a service's listing taken back."""
        agent, service = listing
        if (slot := self._slots.get(agent, {}).pop(service, None)) is not None:
            self.empty([slot])

    def detach(self, agent: str) -> list[int]:
        """Forget an agent, and return the slots of its listings. They stay published until `empty`."""
        return list(self._slots.pop(agent, {}).values())

    def empty(self, slots: Iterable[int]) -> None:
        """Have these slots emptied at the broker."""
        for slot in slots:
            self._wanted[slot], self.unwritten[slot] = None, None
            heapq.heappush(self._free, slot)

    async def write(self) -> None:
        """Publish the slots that have changed. If that fails, the next connection finds which."""
        async with self._writing:
            while self.unwritten:
                slots, self.unwritten = self.unwritten, {}
                for slot in slots:
                    if (listing := self._wanted[slot]) is None:
                        await self._publish(slot, b"")
                    else:
                        record = NameRecord(id=self._record.id, agent=listing[0], service=listing[1])
                        await self._publish(slot, record.encode())

    @property
    def is_writing(self) -> bool:
        """Whether some change has yet to reach the broker."""
        return bool(self.unwritten) or self._writing.locked()

    async def _publish(self, slot: int | str, payload: bytes) -> None:
        connection = self._connection
        try:
            answer = await connection.streams.publish(names_subject(self._node, slot), payload)
        except Exception as error:
            connection.end(error)
            raise
        self.written = max(self.written, answer.seq)

    def _adopt(self, present: dict[int, Listing]) -> None:
        """Take over the listings that an earlier process on the same store has published, the latest of each."""
        self._wanted = [None] * (max(present, default=-1) + 1)
        for slot, (agent, service) in present.items():
            self._slots.setdefault(agent, {})[service] = slot
        self._slots = {agent: slots for agent, slots in self._slots.items() if None in slots}
        for agent, slots in self._slots.items():
            for service, slot in slots.items():
                self._wanted[slot] = agent, service
        self._free = [slot for slot, wanted in enumerate(self._wanted) if wanted is None]

    async def _announce(self) -> None:
        """Publish the node's record, and yield the names that others have taken while it had no lease."""
        await self.catch_up()
        await self._require_own_name()
        await self._yield_taken_names()
        await self._publish("node", self._record.encode())
        await self.catch_up(self.written)
        await self._yield_taken_names()  # another node may have taken one just before it saw the record

    async def _yield_taken_names(self) -> None:
        for agent, slots in () if self._record.has_store else self._slots.items():
            present = [each for each in self.table.claims(agent) if self.table.is_present(each.node, each.id)]
            if any(each.node != self._node for each in present):
                self.unwritten[slots[None]] = None  # to write it again makes this claim the later one
        await self.write()

    async def _require_own_name(self) -> None:
        record = self.table.nodes.get(self._node)
        if record is not None and record.id != self._record.id and record.has_store and not record.has_left:
            if record.is_running and self._node in await self.lease.holders():
                raise NodeRefusedError(f"node {self._node} is running already, or its lease has yet to run out")
            raise NodeRefusedError(
                f"node {self._node} has a store, and its mail is waiting for that. Start it on that store; "
                f"or if the store is lost, run `{self._broker.forget_command(self._node)}`"
            )

    async def read_leases(self) -> None:
        """Note which nodes have no lease."""
        before = dict(self._announced)
        leased = await self.lease.holders()
        for node, revision in before.items() if time.monotonic() >= self._trusts_leases_from else ():
            if node not in leased and node != self._node and self._announced[node] == revision:
                self.table.set_down(node)
        self._on_change()

    async def _read(self, message: Msg) -> None:
        self.revision = revision = message.metadata.sequence.stream
        self._progress.set()
        token, _, slot = message.subject.removeprefix("bdi.names.").partition(".")
        node = unescaped(token)
        try:
            if names_subject(node, slot) != message.subject or not (slot == "node" or slot.isdecimal()):
                raise ValueError("its subject is not a node's")
            if slot != "node":
                record = wire.decode(NameRecord, message.data) if message.data else None
                self.table.set_slot(node, int(slot), record, revision)
            elif self._announced.get(node) != revision:  # or else it is being read again, on a new connection
                self.table.set_node(node, wire.decode(NodeRecord, message.data))
                self._announced[node] = revision
        except ValueError as error:
            logger.warning("node %s: refused the record %.200r: %s", self._node, message.subject, error)
        self._on_change()
