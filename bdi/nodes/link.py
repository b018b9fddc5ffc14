"""Keeps a node connected to the broker. All of this runs in the node's event loop."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from itertools import cycle
from typing import Any, TypeAlias

from bdi.core.evaluator import logger
from bdi.nodes.broker import Broker, BrokerError
from bdi.nodes.connection import FAULTS, Connection, describe
from bdi.nodes.lease import NodeRefusedError
from bdi.nodes.mail_stream import Arrival, MailStream
from bdi.nodes.name_table import NameHolder, NamesChanged
from bdi.nodes.names import NameStream
from bdi.nodes.wire import NodeRecord

_MIN_PAUSE = 0.05
_MAX_PAUSE = 1
_POLL_SECONDS = 0.005


LinkEvent: TypeAlias = Arrival | NamesChanged | BrokerError | Callable[[], None]


class Link:
    """Connects again whenever the broker is lost, and gives `post` what happens, in order."""

    def __init__(self, broker: Broker, node: str, record: NodeRecord, post: Callable[[LinkEvent], None]) -> None:
        self._broker = broker
        self._node = node
        self._record = record
        self._post = post
        self.names = NameStream(node, record, broker, self._note_change)
        self.mail = MailStream(node, record.id, self.names, self.post)
        self.fault = ""
        """Why there is no connection, or "" if there is one."""
        self._has_changes = False
        self._nodes_told: tuple[dict[str, NodeRecord], set[str]] = {}, set()
        self._has_started: Future[None] = Future()

    async def start(self) -> None:
        """Join the other nodes. Raise `BrokerError` if that fails at each of the broker's addresses."""
        self._task = asyncio.create_task(self._stay_connected())
        await asyncio.wrap_future(self._has_started)

    def post(self, event: LinkEvent) -> None:
        """Pass on an event, after the changes of names that came before it."""
        if self._has_changes:
            self._post_changes()
        self._post(event)

    async def claim(self, agent: str) -> NameHolder:
        """Claim a name, and return the claim that holds it. Raise `BrokerError` if the broker is out of reach."""
        try:
            if self.fault:
                raise BrokerError(self.fault)
            return await self.names.claim(agent)
        except FAULTS as error:
            raise BrokerError(f"the name {agent} can't be claimed at the broker: {describe(error)}") from None

    async def wait_for(self, agents: Collection[str], seconds: float) -> list[str]:
        """Wait until some node holds each of these names, or for so long. Return the names that none holds."""
        missing, ends = list(agents), time.monotonic() + seconds
        while missing := [agent for agent in missing if self.names.table.holder(agent) is None]:
            if time.monotonic() >= ends or self._task.done():
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._post_changes()
        return missing

    async def stop(self, seconds: float, *, will_return: bool) -> None:
        """Wait so long for the outboxes to empty, and disconnect. Mail that is in a store waits only for the broker.

        Unless the node `will_return`, its names are freed and its own mail is dropped.
        """
        ends, has_store = time.monotonic() + seconds, self._record.has_store
        while (peers := self.mail.find_mail()) and time.monotonic() < ends and not self._task.done():
            if (has_store and self.fault) or all(peer.refusal and (has_store or peer.is_gone) for peer in peers):
                break
            self.mail.send(peers)
            await asyncio.sleep(_POLL_SECONDS)
        if not self.fault and not self._task.done():
            with contextlib.suppress(*FAULTS):
                await self.mail.publish()
                await self.mail.send_receipts()
                self._connection.cancel_tasks()  # they would renew the lease, or write to the deleted stream
                await self.names.leave(will_return=will_return)
                if not will_return:
                    await self.mail.delete()
        self._task.cancel()
        await asyncio.wait([self._task])
        self.fault = "the node has been closed"

    async def _stay_connected(self) -> None:
        servers, pause = self._broker.servers(), _MIN_PAUSE
        for attempt, server in enumerate(cycle(servers), 1):
            self._connection = connection = Connection(self._broker, self._node)
            connection.start(self._serve(connection, server))
            try:
                error = await asyncio.shield(connection.ended)
                was_connected, self.fault = not self.fault, describe(error)
            finally:
                await connection.close()
            if isinstance(error, NodeRefusedError) or not (self._has_started.done() or attempt < len(servers)):
                self._give_up(error)
                return
            if not isinstance(error, FAULTS):
                logger.error("node %s: the link to the broker failed", self._node, exc_info=error)
            if was_connected and self._has_started.done():
                logger.warning("node %s: lost the broker (%s). Local work goes on", self._node, self.fault)
                pause = _MIN_PAUSE
            await asyncio.sleep(pause * random.uniform(0.5, 1))  # so that the nodes don't all come back at once
            pause = min(2 * pause, _MAX_PAUSE)

    async def _serve(self, connection: Connection, server: dict[str, Any]) -> None:
        is_first = not self._has_started.done()
        await connection.open(server)
        await self.names.read_all(connection)
        await self.names.take_lease()
        await self.mail.prepare(connection, self._broker.max_waiting)
        await self.names.join()
        connection.start(self.names.keep_lease())
        await self.mail.open(is_first=is_first)
        connection.is_in_service, self.fault = True, ""
        self._post_changes()
        if is_first:
            self._has_started.set_result(None)
        else:
            logger.warning("node %s: has the broker again", self._node)
        await self.mail.serve()

    def _give_up(self, error: BaseException) -> None:
        if not isinstance(error, NodeRefusedError):
            error = BrokerError(f"node {self._node} can't use the broker at {self._broker}: {self.fault}")
        if self._has_started.done():
            self.post(error)
        else:
            self._has_started.set_exception(error)

    def _note_change(self) -> None:
        if not self._has_changes and self.names.joined:
            self._has_changes = True
            asyncio.get_running_loop().call_soon(self._post_changes)

    def _post_changes(self) -> None:
        table, self._has_changes = self.names.table, False
        if (holders := table.take_changes()) or (table.nodes, table.down) != self._nodes_told:
            self._nodes_told = dict(table.nodes), set(table.down)
            self._post(NamesChanged(*self._nodes_told, holders))
