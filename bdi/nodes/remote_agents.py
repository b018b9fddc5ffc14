"""Keeps a node's registry in step with the other nodes, and ends the joint work with agents that are gone."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from bdi.core.evaluator import logger
from bdi.messaging.delegation import ANY_GOAL, PARTLY_DONE, failure_reply
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.registry import AgentRegistry
from bdi.messaging.replies import PartnerStopping
from bdi.nodes import wire
from bdi.nodes.name_table import NameHolder, NamesChanged, NodeList
from bdi.nodes.peers import Peer, PeerTable
from bdi.nodes.remote_mailbox import Outgoing, RemoteMailbox
from bdi.terms.term import Atom, Term

GIVEN_UP = "given_up"
"""Tells a node that it was taken to be gone, in case it was only cut off."""
_MAX_DEPARTED = 10_000


def id_suffix(identity: str) -> str:
    """Return what ends the id of each question and delegation of the node with this id."""
    return f"_{identity[:8]}"


class RemoteAgents:
    """The agents of the other nodes. One that goes is told to those who wait for it only after its last mail."""

    def __init__(
        self,
        registry: AgentRegistry,
        peers: PeerTable,
        max_outbox: int,
        link_fault: Callable[[], str],
        after_waiting_mail: Callable[[Callable[[], None]], None],
    ) -> None:
        self._registry = registry
        self._peers = peers
        self._link_fault = link_fault
        self._after_waiting_mail = after_waiting_mail
        self.outgoing = Outgoing(registry, peers, max_outbox, self._note_partner, self._trouble_with, self._is_down)
        self.mailboxes: dict[str, RemoteMailbox] = {}
        registry.remote = self.mailboxes
        self.departed: dict[str, None] = {}
        self.rows: dict[str, str | None] = {}
        """The changes to the saved partners. A node that restarts learns from those who has gone meanwhile."""
        self._view = NodeList({}, set())
        self._leaving: set[Peer] = set()

    def restore(self, rows: Mapping[str, str], first: NamesChanged) -> None:
        """Put back the partners that a store has, and have the first change say whether each is still there."""
        saved = [json.loads(text) for key, text in rows.items() if key.startswith("partner ")]
        for name, node, identity, revision in sorted(saved, key=lambda each: each[3]):
            if name in self.mailboxes:
                self._remove(name)
            self.mailboxes[name] = RemoteMailbox(name, self._peers.get(node, identity), revision, self.outgoing)
            self.mailboxes[name].is_partner = True
            first.holders.setdefault(name, None)

    def update(self, change: NamesChanged, own_name: str) -> list[Peer]:
        """Act on a change of names. Return the peers that have ended, and will never read what is sent to them."""
        newly_down = change.down - self._view.down
        self._view, offers = NodeList(change.nodes, change.down), []
        for name, holder in change.holders.items():
            is_remote = holder is not None and holder.node != own_name and name not in self._registry.members
            offers += self._update_name(name, holder if is_remote else None)
        for _, name, service in sorted(offers):
            self._registry.directory.note_remote(name, service, True)
        if newly_down:
            self._end_waits_for_stopping()
        ended = []
        for peer in self._peers.peers.values():
            if change.is_present(peer.node, peer.id):
                self._set_gone(peer, False)
            elif not peer.is_gone and peer not in self._leaving:
                self._leaving.add(peer)
                self._after_waiting_mail(partial(self._give_up, peer))
            if not self._may_read(peer) and peer.sent > peer.confirmed:
                ended.append(peer)
        return ended

    def end_joint_work(self, peer: Peer) -> None:
        """End all questions and delegations with a peer, which has taken this node to be gone."""
        for mailbox in [each for each in self.mailboxes.values() if each.peer is peer]:
            self._tell_waits(mailbox, "was cut off from this node", list(self._registry.waits.pop(mailbox.name)))
        self._withdraw_goals(peer)

    def _end_waits_for_stopping(self) -> None:
        """Stop waiting for partners on nodes that are down. Each reads that it must stop when it is back."""
        for wait in [each for each in self._registry.questions.values() if isinstance(each, PartnerStopping)]:
            for name in [each for each in wait.asked if not self._registry.is_up(each)]:
                self._registry.tell_of_departure(name, "is down", [wait.mail.id])

    def _update_name(self, name: str, holder: NameHolder | None) -> list[tuple[int, str, str]]:
        """Point a name at its holder. Return the services that it newly offers, each with its revision."""
        old = self.mailboxes.get(name)
        if old is not None and holder != NameHolder(old.peer.node, old.peer.id, old.revision):
            self._remove(name)
        if holder is None:
            return []
        if name not in self.mailboxes:
            peer = self._peers.get(holder.node, holder.id)
            self.mailboxes[name] = RemoteMailbox(name, peer, holder.revision, self.outgoing)
        mailbox = self.mailboxes[name]
        before, mailbox.services = mailbox.services, holder.services
        for service in before.keys() - holder.services.keys():
            self._registry.directory.note_remote(name, service, False)
        return [(revision, name, service) for service, revision in holder.services.items() if service not in before]

    def _remove(self, name: str) -> None:
        mailbox = self.mailboxes.pop(name)
        for service in mailbox.services:
            self._registry.directory.note_remote(name, service, False)
        self.departed[name] = None
        if len(self.departed) > _MAX_DEPARTED:
            del self.departed[next(iter(self.departed))]
        if mailbox.is_partner:
            self._after_waiting_mail(partial(self._forget_partner, mailbox, list(self._registry.waits.pop(name))))

    def _note_partner(self, mailbox: RemoteMailbox) -> None:
        mailbox.is_partner = True
        saved = [mailbox.name, mailbox.peer.node, mailbox.peer.id, mailbox.revision]
        self.rows[f"partner {mailbox.revision}"] = json.dumps(saved)

    def _forget_partner(self, mailbox: RemoteMailbox, identities: list[str]) -> None:
        now = self.mailboxes.get(mailbox.name)
        if now is None or now.revision != mailbox.revision or not now.is_partner:
            self.rows[f"partner {mailbox.revision}"] = None
        self._tell_waits(mailbox, "is gone", identities)

    def _tell_waits(self, mailbox: RemoteMailbox, why: str, identities: list[str]) -> None:
        """Fail the steps that wait for an agent. It may yet get their requests, so those are withdrawn too."""
        registry, name = self._registry, mailbox.name
        for identity in identities:
            if (delegation := registry.delegations.get(identity)) is not None:
                self._send(mailbox.peer, name, Mail(delegation.core.name, "withdraw", ANY_GOAL, identity))
        registry.tell_of_departure(name, why, identities)

    def _give_up(self, peer: Peer) -> None:
        self._leaving.discard(peer)
        self._withdraw_goals(peer)
        if (peer.sent or peer.received) and self._may_read(peer):
            logger.warning("node %s has no store and has lost its lease, so its agents are gone", peer.node)
            self._send(peer, "", Mail("", GIVEN_UP, Atom("")))
        self._set_gone(peer, not self._view.is_present(peer.node, peer.id))

    def _withdraw_goals(self, peer: Peer) -> None:
        """Drop the goals that a peer's agents have delegated, and tell them so in case they come back."""
        for member, identity, asker, goal in list(self._goals_from(peer)) if peer.received else ():
            member.mailbox.deliver(Mail(asker, "withdraw", goal, identity))
            message = f"{member.name} was cut off from {asker}'s node, and gave the goal up"
            self._send(
                peer, asker, failure_reply(member.name, identity, ANY_GOAL, "partner_gone", message, PARTLY_DONE)
            )

    def _goals_from(self, peer: Peer) -> Iterator[tuple[MemberCore, str, str, Term]]:
        suffix = id_suffix(peer.id)
        for member in self._registry.members.values():
            for each in member.mailbox.delegated_goals.values():
                if each.id.endswith(suffix):
                    yield member, each.id, each.asker, each.goal
            for mail in member.mailbox.unread:
                if mail.id.endswith(suffix) and mail.performative == "delegate":
                    yield member, mail.id, mail.sender, mail.content

    def _send(self, peer: Peer, receiver: str, mail: Mail) -> None:
        if self._may_read(peer):
            self._peers.send(peer, wire.write_mail(receiver, mail))

    def _may_read(self, peer: Peer) -> bool:
        record = self._view.nodes.get(peer.node)
        return record is None or (record.id == peer.id and not record.has_left)

    def _set_gone(self, peer: Peer, is_gone: bool) -> None:
        if peer.is_gone != is_gone:
            peer.is_gone = is_gone
            if peer.sent or peer.received:
                self._peers.changed[peer] = None

    def _is_down(self, peer: Peer) -> bool:
        return peer.node in self._view.down

    def _trouble_with(self, peer: Peer) -> str:
        if self._link_fault():
            return "this node has lost the broker"
        if self._is_down(peer):
            return "which is down"
        return f"the broker says: {peer.refusal}" if peer.refusal else ""
