"""What a node keeps for each other node: its outbox, and the sequence numbers in both directions."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Mapping

from bdi.nodes.broker import escaped, mail_subject, unescaped

_MAX_ENVELOPE_SIZE = 250_000
_MAX_ENVELOPE_MESSAGES = 1000
_MAX_EARLIER_RUNS = 16
"""Of one node. Their numbers are kept, because the broker may deliver their last mail again."""


class Peer:
    """One run of another node. Messages to it are numbered from 1, and stay in the outbox until the broker has them.

    The agents' thread adds to the outbox and the link takes from it, so each counter has only one of them to write it.
    """

    def __init__(self, own_name: str, node: str, identity: str) -> None:
        self.node = node
        self.id = identity
        self.key = f"{escaped(node)}.{identity}"
        self.subject = mail_subject(node, own_name)
        # The agents' side.
        self.received = 0
        self.joined = 0
        """The `joined` of its latest process that has written to this node."""
        self.resumed_after = 0
        """What `sent` was when this process started."""
        self.sent = self.sent_bytes = 0
        self.released = 0
        """The last message that may leave. With a store, one may leave only once the step that sent it is committed."""
        self.is_gone = False
        self.outbox: deque[str] = deque()
        # The link's side.
        self.confirmed = self.confirmed_bytes = 0
        self.in_flight: list[str] = []
        """The messages after `confirmed` that make up the envelope which the broker is being given."""
        self.retry_at = 0.0
        self.refusal = ""
        """Why the broker did not take the last envelope."""

    def add(self, message: str) -> None:
        """Put a message in the outbox."""
        self.outbox.append(message)
        self.sent += 1
        self.sent_bytes += len(message)

    def fill_envelope(self) -> None:
        """Move as many released messages as one envelope holds from the outbox to `in_flight`."""
        outbox, room = self.outbox, _MAX_ENVELOPE_SIZE
        for _ in range(min(self.released - self.confirmed, _MAX_ENVELOPE_MESSAGES)):
            room -= len(outbox[0])
            if room < 0 and self.in_flight:
                return
            self.in_flight.append(outbox.popleft())

    def confirm(self) -> None:
        """Forget the messages in flight, because the broker has them."""
        self.confirmed += len(self.in_flight)
        self.confirmed_bytes += sum(map(len, self.in_flight))
        self.in_flight, self.retry_at, self.refusal = [], 0, ""


class PeerTable:
    """All of a node's peers. With a store, it also makes the rows that keep them."""

    def __init__(self, own_name: str, rows: Mapping[str, str] | None) -> None:
        """`rows` are those that the store has, or None if there is no store."""
        self._own_name = own_name
        self._has_store = rows is not None
        self.peers: dict[tuple[str, str], Peer] = {}
        self.changed: dict[Peer, None] = {}
        """Those whose numbers have changed since the last commit."""
        self._unsaved: dict[Peer, list[str]] = {}
        self._saved: dict[Peer, deque[tuple[str, int]]] = {}
        """The key of each row of an outbox, with the number of its last message."""
        self._forgotten: list[str] = []
        self._load(rows or {})

    def get(self, node: str, identity: str) -> Peer:
        """Return the peer for a run of a node, which is made if it is new."""
        if (peer := self.peers.get((node, identity))) is None:
            earlier = [each for each in self.peers.values() if each.node == node and each.confirmed == each.sent]
            for old in earlier[:-_MAX_EARLIER_RUNS]:
                del self.peers[node, old.id]
                self._forgotten.append(f"peer {old.key}")
            peer = self.peers[node, identity] = Peer(self._own_name, node, identity)
        return peer

    def send(self, peer: Peer, message: str) -> None:
        """Put a message in a peer's outbox."""
        peer.add(message)
        self.changed[peer] = None
        if self._has_store:
            self._unsaved.setdefault(peer, []).append(message)
        else:
            peer.released = peer.sent

    def with_mail(self) -> list[Peer]:
        """List the peers that have messages which may leave. Any thread may call this."""
        return [peer for peer in list(self.peers.values()) if peer.released > peer.confirmed]

    def take_rows(self) -> tuple[dict[str, str | None], list[tuple[Peer, int]]]:
        """Return the rows to write, with None for those to delete; and how far each outbox is saved by that."""
        rows: dict[str, str | None] = dict.fromkeys(self._forgotten)
        for peer, saved in list(self._saved.items()):
            while saved and saved[0][1] <= peer.confirmed:
                rows[saved.popleft()[0]] = None
            if not saved:
                del self._saved[peer]
        for peer in self.changed:
            numbers = {"sent": peer.sent, "received": peer.received, "joined": peer.joined, "gone": peer.is_gone}
            rows[f"peer {peer.key}"] = json.dumps(numbers)
        for peer, messages in self._unsaved.items():
            key = f"outbox {peer.key} {peer.sent - len(messages) + 1}"
            rows[key] = f"[{','.join(messages)}]"
            self._saved.setdefault(peer, deque()).append((key, peer.sent))
        marks = [(peer, peer.sent) for peer in self._unsaved]
        self.changed, self._unsaved, self._forgotten = {}, {}, []
        return rows, marks

    def _load(self, rows: Mapping[str, str]) -> None:
        outboxes: dict[str, list[int]] = {}
        for _, key, first in (key.split() for key in rows if key.startswith("outbox ")):
            outboxes.setdefault(key, []).append(int(first))
        for _, key in (key.split() for key in rows if key.startswith("peer ")):
            (token, _, identity), numbers = key.partition("."), json.loads(rows[f"peer {key}"])
            peer = self.peers[unescaped(token), identity] = Peer(self._own_name, unescaped(token), identity)
            peer.received, peer.joined, peer.is_gone = numbers["received"], numbers["joined"], numbers["gone"]
            peer.sent = peer.confirmed = min(outboxes.get(key, ()), default=numbers["sent"] + 1) - 1
            for row in (f"outbox {key} {first}" for first in sorted(outboxes.get(key, ()))):
                for message in json.loads(rows[row]):
                    peer.add(json.dumps(message, separators=(",", ":")))
                self._saved.setdefault(peer, deque()).append((row, peer.sent))
            peer.released = peer.resumed_after = peer.sent
