"""Publishes the outboxes to other nodes' streams, and takes in what waits in this node's own."""

from __future__ import annotations

import asyncio
import contextlib
import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, DiscardPolicy, RetentionPolicy, StreamConfig
from nats.js.errors import APIError, NotFoundError

from bdi.core.evaluator import logger
from bdi.nodes import wire
from bdi.nodes.broker import BrokerError, escaped, mail_stream, mail_subject, unescaped
from bdi.nodes.connection import REQUEST_SECONDS, Connection
from bdi.nodes.names import NameStream
from bdi.nodes.peers import Peer

_CONSUMER = "node"
_MAX_UNACKNOWLEDGED = 256
_MAX_BACKLOG = 20_000
"""How many of the envelopes that wait for a node it takes in before its first step."""
_ACKNOWLEDGED_AT_ONCE = 64
_TICK_SECONDS = 0.1
_RETRY_SECONDS = 0.2
_NEVER = 10 * 365 * 86_400


@dataclass(slots=True)
class Arrival:
    """An envelope from another node."""

    node: str
    envelope: wire.Envelope
    waiting_since: float | None
    """If it was at the broker before this process started, the Unix time at which it got there."""
    receipt: tuple[list[str], str]
    """What `MailStream.acknowledge` needs."""


class MailStream:
    """The link's side of mail. One envelope at a time is in flight to each node, so its stream has them in order."""

    def __init__(self, node: str, identity: str, names: NameStream, on_arrival: Callable[[Arrival], None]) -> None:
        self._node = node
        self._id = identity
        self._names = names
        self._on_arrival = on_arrival
        self._sending: dict[str, Peer] = {}
        """By key, the peers whose outbox has something in it."""
        self._releases: list[tuple[list[int], list[tuple[Peer, int]]]] = []
        self._has_work = asyncio.Event()
        self._receipts: list[str] = []
        self._is_tick_due = False
        self._marker_prefix, self._marker_numbers = secrets.token_hex(8), count()
        self._markers: dict[bytes, Callable[[], None]] = {}
        self._unsent_markers: list[bytes] = []
        self._delivered = self._backlog = self._window = 0
        self._has_backlog = asyncio.Event()
        self.find_mail: Callable[[], list[Peer]] = list
        """Lists the peers that have mail to send. It is asked now and then, in case the agents are too busy to say."""

    async def prepare(self, connection: Connection, max_waiting: int) -> None:
        """Make this node's stream, unless it exists. When it is full it refuses mail, and drops none."""
        self._connection = connection
        config = StreamConfig(mail_stream(self._node), subjects=[f"bdi.mail.{escaped(self._node)}.*"])
        await connection.ensure_stream(
            config.evolve(retention=RetentionPolicy.WORK_QUEUE, discard=DiscardPolicy.NEW, max_bytes=max_waiting)
        )

    async def open(self, *, is_first: bool) -> None:
        """Start taking in mail. The consumer is made anew, so all that is not acknowledged comes again, in order."""
        connection, stream, client = self._connection, mail_stream(self._node), self._connection.client
        with contextlib.suppress(NotFoundError):
            await connection.streams.delete_consumer(stream, _CONSUMER)
        self._receipts, self._delivered, self._unsent_markers = [], 0, list(self._markers)
        self._backlog = (await connection.streams.stream_info(stream)).state.messages if is_first else 0
        self._window = max(_MAX_UNACKNOWLEDGED, min(self._backlog, _MAX_BACKLOG))
        self._replies, inbox = client.new_inbox(), client.new_inbox()
        await client.subscribe(f"{self._replies}.>", cb=self._read_reply)
        await client.subscribe(inbox, cb=partial(self._read, connection), pending_bytes_limit=0)
        consumer = ConsumerConfig(durable_name=_CONSUMER, deliver_subject=inbox, ack_policy=AckPolicy.EXPLICIT)
        await connection.streams.add_consumer(stream, consumer, ack_wait=_NEVER, max_ack_pending=self._window)
        for peer in self._sending.values():
            peer.retry_at = 0
        if self._backlog:  # so that what came in time beats a time-out, and a withdrawal is seen with its request
            await asyncio.wait_for(self._has_backlog.wait(), 6 * REQUEST_SECONDS)

    async def delete(self) -> None:
        """Remove this node's stream."""
        await self._connection.streams.delete_stream(mail_stream(self._node))

    def send(self, peers: list[Peer]) -> None:
        """Note that these outboxes have messages that may leave."""
        for peer in peers:
            self._sending[peer.key] = peer
        self._has_work.set()

    def release(self, marks: list[tuple[Peer, int]]) -> None:
        """Let the messages of each outbox leave up to this number, because they have been committed."""
        for peer, mark in marks:
            peer.released = mark
        self.send([peer for peer, _ in marks])

    def abandon(self, peer: Peer) -> None:
        """Drop the outbox of a run that has ended and will never come back."""
        if lost := peer.released - peer.confirmed:
            logger.warning("node %s: node %s is gone, and may not have had %d messages", self._node, peer.node, lost)
        while peer.confirmed < peer.released:
            if not peer.in_flight:
                peer.fill_envelope()
            peer.confirm()

    def release_after_mail(self, slots: list[int], marks: list[tuple[Peer, int]]) -> None:
        """Empty a departed agent's slots once the outboxes have got this far, so that its last answers come first."""
        self._releases.append((slots, marks))
        self._has_work.set()

    def after_waiting_mail(self, callback: Callable[[], None]) -> None:
        """Call back once all that is now in this node's stream has arrived. A marker is sent through it to tell."""
        marker = f"{self._marker_prefix} {next(self._marker_numbers)}".encode()
        self._markers[marker] = callback
        self._unsent_markers.append(marker)
        self._has_work.set()

    def acknowledge(self, receipt: tuple[list[str], str]) -> None:
        """Let the broker forget an envelope. A receipt from an earlier connection is never used."""
        due, subject = receipt
        due.append(subject)
        if len(self._receipts) >= _ACKNOWLEDGED_AT_ONCE:
            self._has_work.set()

    async def serve(self) -> None:
        """Publish whatever there is, for as long as the connection lasts."""
        connection = self._connection
        connection.start(self._tick(connection))
        while not connection.ended.done():
            self._has_work.clear()
            await self.publish()
            await self._has_work.wait()

    async def publish(self) -> None:
        """Publish the changes of names, and then the mail, which may depend on them."""
        names, client, now = self._names, self._connection.client, time.monotonic()
        if self._releases:
            self._release_names()
        if names.is_writing:
            await names.write()
        for peer in list(self._sending.values()):
            if not peer.in_flight:
                peer.fill_envelope()
            if not peer.in_flight:
                del self._sending[peer.key]
            elif peer.retry_at <= now:
                peer.retry_at, first = now + REQUEST_SECONDS, peer.confirmed + 1
                payload = wire.envelope(self._id, peer, max(names.revision, names.written), names.joined)
                await client.publish(peer.subject, payload, f"{self._replies}.{first}.{peer.key}")
        if self._is_tick_due or len(self._receipts) >= _ACKNOWLEDGED_AT_ONCE:
            await self.send_receipts()
        if self._unsent_markers:
            await self._send_markers()

    async def send_receipts(self) -> None:
        """Acknowledge what has been committed. This is put off a little, since nothing waits for it."""
        receipts, self._is_tick_due = self._receipts.copy(), False
        self._receipts.clear()
        for subject in receipts:
            await self._connection.client.publish(subject)

    async def _tick(self, connection: Connection) -> None:
        while not connection.ended.done():
            await asyncio.sleep(_TICK_SECONDS)
            self._is_tick_due = True
            self.send(self.find_mail())

    def _release_names(self) -> None:
        releases, self._releases = self._releases, []
        for slots, marks in releases:
            if all(peer.confirmed >= mark or peer.refusal for peer, mark in marks):
                self._names.empty(slots)
            else:
                self._releases.append((slots, marks))

    async def _send_markers(self) -> None:
        markers, self._unsent_markers = self._unsent_markers, []
        for marker in markers:
            try:
                await self._connection.streams.publish(mail_subject(self._node, self._node), marker)
            except APIError:  # the stream is full
                self._unsent_markers.append(marker)

    async def _read_reply(self, message: Msg) -> None:
        """Take the broker's word that it has an envelope, or that it has no room or no stream for it."""
        first, _, key = message.subject[len(self._replies) + 1 :].partition(".")
        peer = self._sending.get(key)
        if peer is None or not peer.in_flight or first != str(peer.confirmed + 1):
            return
        if message.data and b'"error"' not in message.data:
            peer.confirm()
            if peer.released > peer.confirmed or self._releases:
                self._has_work.set()
            return
        refusal = json.loads(message.data)["error"]["description"] if message.data else "it has no stream for it"
        if refusal != peer.refusal and not peer.is_gone:
            logger.warning(
                "node %s: mail for node %s waits here, for the broker says: %s", self._node, peer.node, refusal
            )
        peer.refusal, peer.retry_at = refusal, time.monotonic() + _RETRY_SECONDS

    async def _read(self, connection: Connection, message: Msg) -> None:
        if connection.ended.done():
            return
        receipt = self._receipts, message.reply
        self._delivered += 1
        if message.metadata.sequence.consumer != self._delivered:  # as can happen between the servers of a cluster
            connection.end(BrokerError("a delivery was lost"))
            return
        node = unescaped(message.subject.rpartition(".")[2])
        if node == self._node:
            self._markers.pop(message.data, lambda: None)()
            self.acknowledge(receipt)
        else:
            since = message.metadata.timestamp.timestamp() if self._delivered <= self._backlog else None
            await self._open(node, message, since, receipt)
        if self._backlog and self._delivered >= min(self._backlog, self._window):
            self._has_backlog.set()

    async def _open(self, node: str, message: Msg, since: float | None, receipt: tuple[list[str], str]) -> None:
        names, connection = self._names, self._connection
        try:
            envelope = wire.decode(wire.Envelope, message.data)
            if envelope.seen > names.revision:
                await names.catch_up(envelope.seen)
            if node not in names.table.nodes:
                raise wire.MalformedError("no such node has joined")
            if envelope.target != self._id:
                raise wire.MalformedError("it is for an earlier run of this node")
        except wire.MalformedError as error:
            logger.warning("node %s: refused mail from node %.80r: %s", self._node, node, error)
            self.acknowledge(receipt)
        else:
            if not connection.ended.done():
                self._on_arrival(Arrival(node, envelope, since, receipt))
