"""Opens the envelopes that other nodes send: drops repeats, reports gaps, and refuses what can't be trusted."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from bdi.core.evaluator import logger
from bdi.messaging.mail import Mail
from bdi.messaging.registry import AgentRegistry
from bdi.nodes import wire
from bdi.nodes.broker import Broker
from bdi.nodes.peers import Peer, PeerTable
from bdi.nodes.remote_mailbox import RemoteMailbox
from bdi.persistence.terms import TermReader
from bdi.stdlib.messages import QUESTIONS

NodeHandler: TypeAlias = Callable[[Peer, Mail], None]
"""Acts on a message that is for the node itself, and so has no receiver."""
_RESERVED = ("self", "percept", "")


class Intake:
    """Delivers each message from another node once, in the order in which that node sent them."""

    def __init__(
        self,
        name: str,
        broker: Broker,
        registry: AgentRegistry,
        peers: PeerTable,
        remote: Mapping[str, RemoteMailbox],
        handlers: Mapping[str, NodeHandler],
    ) -> None:
        self._name = name
        self._broker = broker
        self._registry = registry
        self._peers = peers
        self._remote = remote
        self._handlers = handlers
        self._reader = TermReader({})
        self._last_missing = ""
        self._latest: float | None = None
        """When the last envelope arrived. Mailboxes are in order of arrival, so the next may not seem to be earlier."""

    def open(self, node: str, envelope: wire.Envelope, arrived: float) -> None:
        """Deliver the messages of an envelope that have not been delivered, as of the time at which it arrived."""
        peer, first = self._peers.get(node, envelope.source), envelope.first
        if envelope.joined > peer.joined:
            self._note_new_process(peer, envelope)
        if first > peer.received + 1:
            message = "node %s: messages %d to %d from node %s are missing: the broker lost them, or they were refused"
            logger.error(message, self._name, peer.received + 1, first - 1, node)
        new = envelope.mail[max(0, peer.received + 1 - first) :]
        if not new:
            return
        peer.received, self._peers.changed[peer] = first + len(envelope.mail) - 1, None
        if self._latest is None:  # a store may have put back mail that is unread
            unread = [
                each.mailbox.unread[-1].arrived for each in self._registry.members.values() if each.mailbox.unread
            ]
            self._latest = max(unread, default=-math.inf)
        arrived = self._latest = max(self._latest, arrived)
        for data in new:
            try:
                self._deliver(peer, data, arrived)
            except wire.MalformedError as error:
                logger.warning("node %s: refused a message from node %s: %s", self._name, node, error)

    def _note_new_process(self, peer: Peer, envelope: wire.Envelope) -> None:
        """Report a peer that has restarted on a store which lacks messages that it had sent."""
        peer.joined, self._peers.changed[peer] = envelope.joined, None
        if envelope.resumed_after < peer.received:
            logger.error(
                "node %s: node %s has restarted on an old copy of its store, so its messages %d to %d are dropped as "
                "repeats. Stop it, run `%s`, and start it on a new store",
                *(self._name, peer.node, envelope.resumed_after + 1, peer.received),
                self._broker.forget_command(peer.node),
            )

    def _deliver(self, peer: Peer, data: Any, arrived: float) -> None:
        receiver, mail = wire.read_mail(data, self._reader)
        members, known = self._registry.members, self._remote.get(mail.sender)
        if known is None or known.peer is not peer:
            if not (receiver or mail.sender) and mail.performative in self._handlers:
                self._handlers[mail.performative](peer, mail)
                return
            # A name that nobody holds is that of an agent which has ended since it wrote.
            if mail.sender in _RESERVED or mail.sender in members or (known and known.peer.node != peer.node):
                raise wire.MalformedError(
                    f"it claims to be from {mail.sender!r:.80}, which is not an agent of that node"
                )
        if (member := members.get(receiver)) is None:
            if receiver != self._last_missing and not mail.id and not mail.in_reply_to:
                self._last_missing = receiver
                logger.warning(
                    "node %s: mail from %.80s for %.80r, which is not here", self._name, mail.sender, receiver
                )
            return
        if not mail.id and mail.performative in QUESTIONS:  # so that the answer is not taken for a plan's `.send`
            mail.id = self._registry.next_id("mid")
        member.mailbox.deliver(mail, arrived)
