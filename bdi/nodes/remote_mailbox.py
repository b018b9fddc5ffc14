"""The transport to an agent on another node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from bdi.compiler.runtime import PlanFailure
from bdi.core.waits import Sleep
from bdi.messaging.delegation import JOINT, substitute_for
from bdi.messaging.mail import AWAITED, GONE, Mail
from bdi.messaging.registry import AgentRegistry
from bdi.nodes import wire
from bdi.nodes.peers import Peer, PeerTable
from bdi.terms.term import Atom, Term
from bdi.terms.unification import detached

_FIRST_PAUSE = 0.01
_MAX_PAUSE = 1


@dataclass(slots=True)
class Outgoing:
    """What a node's remote mailboxes have in common."""

    registry: AgentRegistry
    peers: PeerTable
    max_outbox: int
    note_partner: Callable[[RemoteMailbox], None]
    """Called when an agent is first sent something that is waited for."""
    trouble_with: Callable[[Peer], str]
    """Says why a peer's mail is not getting through, or gives ""."""
    is_down: Callable[[Peer], bool]
    waiting_senders: int = 0

    def is_full(self, peer: Peer) -> bool:
        """Return True if the plans that send to this peer have to wait."""
        return peer.sent_bytes - peer.confirmed_bytes > self.max_outbox and not peer.is_gone

    def location(self, peer: Peer) -> str:
        """Name a peer's node, with what keeps mail from it."""
        trouble = self.trouble_with(peer)
        return f"node {peer.node} ({trouble})" if trouble else f"node {peer.node}"


class RemoteMailbox:
    """Stands for the mailbox of an agent on another node, and puts what it is given in the outbox for that node."""

    __slots__ = ("_outgoing", "is_partner", "name", "peer", "revision", "services")

    def __init__(self, name: str, peer: Peer, revision: int, outgoing: Outgoing) -> None:
        self.name = name
        self.peer = peer
        self.revision = revision
        self.services: dict[str, int] = {}
        self.is_partner = False
        self._outgoing = outgoing

    @property
    def location(self) -> str:
        """Its node, with what keeps mail from that."""
        return self._outgoing.location(self.peer)

    @property
    def is_down(self) -> bool:
        """Whether its node has stopped, or has let its lease run out."""
        return self._outgoing.is_down(self.peer)

    def deliver(self, mail: Mail) -> None:
        """Put a message in the outbox. If that is full, a plan that sends one that it doesn't wait for must wait."""
        outgoing = self._outgoing
        try:
            text = wire.write_mail(self.name, mail)
        except PlanFailure as refusal:
            text = wire.write_mail(self.name, self._substitute(mail, refusal))
        outgoing.peers.send(self.peer, text)
        if mail.id:
            if not self.is_partner:
                outgoing.note_partner(self)
        elif outgoing.is_full(self.peer) and not mail.in_reply_to:
            core = outgoing.registry.members[mail.sender]
            if core.intention.wait is None:
                core.wait_for(OutboxWait(self.peer, outgoing))

    def require_deliverable(self, content: Term) -> None:
        """Fail the step with `cannot_travel` if the content can't go to another node."""
        wire.write_mail(self.name, Mail("", "", detached((content,))[0]))

    def may_act_on(self, event_key: str) -> bool:
        """Return True, since the agent's plans are not known here. It says so itself if they are harmless."""
        return True

    def _substitute(self, mail: Mail, refusal: PlanFailure) -> Mail:
        """Return what goes in place of a message that can't, if its receiver would otherwise wait for ever."""
        if mail.in_reply_to.startswith(AWAITED):
            cause = refusal.message.partition("another node: ")[2]
            return Mail(mail.sender, GONE, Atom(f"can't send its answer ({cause})"), in_reply_to=mail.in_reply_to)
        if mail.id.startswith(JOINT):
            return substitute_for(mail, refusal.message)
        raise refusal


class OutboxWait(Sleep):
    """Waits for room in an outbox, and looks less often the longer that takes. A store keeps it as a short sleep."""

    __slots__ = ("_outgoing", "_peer")

    def __init__(self, peer: Peer, outgoing: Outgoing) -> None:
        super().__init__(_FIRST_PAUSE)
        self._peer = peer
        self._outgoing = outgoing

    def start(self) -> None:
        self._outgoing.waiting_senders += 1
        self.limit.start(self.core, OutboxWait.time_is_up, self)

    def cancel(self) -> None:
        self._outgoing.waiting_senders -= self.limit.timer is not None
        self.limit.stop(self.core)

    def time_is_up(self) -> None:
        self.cancel()
        if self._outgoing.is_full(self._peer):
            self.limit.seconds = self.limit.seconds_left = min(2 * self.limit.seconds, _MAX_PAUSE)
            self.start()
        else:
            self.core.wake(self.intention)

    def describe(self) -> str:
        return f"room in the outbox for {self._outgoing.location(self._peer)}"
