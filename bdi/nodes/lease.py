"""A node's lease: a key that the broker removes unless the node keeps renewing it."""

from __future__ import annotations

import asyncio
import secrets

from nats.js.api import KeyValueConfig
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError

from bdi.core.evaluator import logger
from bdi.nodes.broker import LEASE_BUCKET, BrokerError, escaped, unescaped
from bdi.nodes.connection import Connection, find_or_make

_POLL_SECONDS = 0.1


class NodeRefusedError(BrokerError):
    """Another process has this node's name, so trying again would not help."""


class Lease:
    """Keeps one process at a time under a node's name."""

    def __init__(self, node: str, identity: str, seconds: float) -> None:
        self._node = node
        self._key = escaped(node)
        self._run = f"{identity} ".encode()
        self._value = self._run + secrets.token_hex(8).encode()
        self._revision: int | None = None
        self.seconds = seconds

    async def open(self, connection: Connection) -> None:
        """Find or make the bucket of leases, and learn how long one lasts."""
        self._streams = connection.streams
        self._bucket = await find_or_make(
            lambda: self._streams.key_value(LEASE_BUCKET),
            lambda: self._streams.create_key_value(KeyValueConfig(LEASE_BUCKET, ttl=self.seconds)),
        )
        self.seconds = (await self._bucket.status()).ttl or self.seconds

    async def hold(self) -> bool:
        """Take or renew the lease. Return True if it was held all the time since the last call."""
        is_first, others = self._revision is None, None
        while True:
            try:
                entry = await self._bucket.get(self._key)
                value, revision = entry.value or b"", entry.revision
            except KeyNotFoundError:
                value, revision = b"", None
            # The store's lock lets only one process be the same run, so the other one has ended or been replaced.
            if value and value != self._value and not (is_first and value.startswith(self._run)):
                if not is_first:
                    raise NodeRefusedError(f"another process has taken over as node {self._node}")
                if others not in (None, revision):
                    raise NodeRefusedError(f"node {self._node} is running already")
                if others is None:
                    logger.warning("node %s: waiting up to %g s for another process's lease", self._node, self.seconds)
                others = revision
                await asyncio.sleep(_POLL_SECONDS)  # if its process has died, the lease will run out
                continue
            try:
                if revision is None:
                    self._revision = await self._bucket.create(self._key, self._value)
                else:
                    self._revision = await self._bucket.update(self._key, self._value, last=revision)
            except KeyWrongLastSequenceError:
                continue
            return value == self._value

    async def give_up(self) -> None:
        """End the lease, so that the node's name can be taken at once."""
        await self._bucket.delete(self._key, last=self._revision)

    async def holders(self) -> set[str]:
        """Return the nodes that have a lease. They are asked for, because NATS doesn't announce that one ran out."""
        info = await self._streams.stream_info(f"KV_{LEASE_BUCKET}", subjects_filter=">")
        return {unescaped(subject.rpartition(".")[2]) for subject in info.state.subjects or ()}
