"""`NetworkNode`, the part of a system that joins it to the systems in other processes."""

from __future__ import annotations

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from bdi.core.evaluator import logger
from bdi.core.parts import Pursuer
from bdi.messaging.registry import AgentRegistry
from bdi.model import Library
from bdi.nodes import wire
from bdi.nodes.broker import Broker, BrokerError
from bdi.nodes.deadlocks import PROBE, ProbeSearch
from bdi.nodes.event_loop import SharedLoop, is_in_a_loop
from bdi.nodes.intake import Intake
from bdi.nodes.link import Link, LinkEvent
from bdi.nodes.mail_stream import Arrival
from bdi.nodes.name_table import NamesChanged
from bdi.nodes.names import Listing
from bdi.nodes.peers import PeerTable
from bdi.nodes.remote_agents import GIVEN_UP, RemoteAgents, id_suffix


class NetworkNode:
    """Implements `messaging.transport.Network`. Its methods are for the agents' thread, which never waits for mail.

    With a store, nothing that an agent has done is made known to the broker until it has been committed.
    """

    def __init__(
        self,
        name: str,
        identity: str,
        broker: Broker,
        registry: AgentRegistry,
        post: Callable[[Callable[[], object], float], None],
        rows: Mapping[str, str] | None,
        *,
        is_new: bool,
    ) -> None:
        """Join the other nodes, or raise `BrokerError`. `rows` are the node's in its store, if it has one.

        `post` is for any thread, and has a change made before the next round, as of a time on the clock.
        """
        self.name, self.id = name, identity
        self.is_new = is_new
        """It has no store, or one that held no agents and no calls."""
        self.has_begun = self.is_closed = False
        self.error: BrokerError | None = None
        """Why the node had to stop, if it did."""
        self._broker, self._registry, self._post_to_agents = broker, registry, post
        self._stored_rows, self._has_store = rows or {}, rows is not None
        self._closing = threading.Lock()
        self._own: dict[str, int] = {}
        """The names that are claimed, each with its claim's revision."""
        self._uncommitted: deque[Callable[[], None]] = deque()
        self._effects_made = 0
        self._early: list[LinkEvent] = []
        self._early_lock = threading.Lock()
        self._events: deque[tuple[LinkEvent, float]] = deque()
        """What the link has passed on and the agents have yet to take, each with its time."""
        self._peers = PeerTable(name, rows)
        self._link = Link(broker, name, wire.NodeRecord(id=identity, has_store=self._has_store), self._post)
        self._link.mail.find_mail = self._peers.with_mail
        self._remote = RemoteAgents(
            self._registry, self._peers, broker.max_outbox, lambda: self._link.fault, self._after_waiting_mail
        )
        self._deadlocks = ProbeSearch(self._registry, self._peers, self._remote.mailboxes)
        handlers = {GIVEN_UP: lambda peer, _: self._remote.end_joint_work(peer), PROBE: self._deadlocks.take}
        self._intake = Intake(name, broker, self._registry, self._peers, self._remote.mailboxes, handlers)
        self.loop = SharedLoop(f"bdi node {name}")
        try:
            self.loop.result_of(self._link.start())
        except BaseException:
            self.loop.close()
            raise
        self._registry.network, self._registry.id_suffix = self, id_suffix(identity)
        atexit.register(self.close)

    @property
    def waiting_senders(self) -> int:
        """The number of intentions that wait for room in an outbox."""
        return self._remote.outgoing.waiting_senders

    def wait_for(self, agents: Collection[str], seconds: float) -> list[str]:
        """Block until some node has each of these agents, or for so long. Return those that are still missing."""
        return self.loop.result_of(self._link.wait_for(agents, seconds))

    def begin(self) -> None:
        """Publish the agents as they are before the first round, and start taking in what has come for them."""
        directory = self._registry.directory
        listings: list[Listing] = [(name, None) for name in self._registry.members]
        listings += [(name, service) for service, names in directory.providers.items() for name in names]
        self._when_committed(self._keep_only, listings)
        with self._early_lock:
            changes = [event for event in self._early if isinstance(event, NamesChanged)]
            self._remote.restore(self._stored_rows, changes[0])
            for change in changes:
                self._handle(change, self._registry.scheduler.time())
            for event in self._early:
                if not isinstance(event, NamesChanged):
                    self._forward(event)
            self.has_begun, self._early, self._stored_rows = True, [], {}

    @property
    def has_mail_to_send(self) -> bool:
        """Whether an outbox has changed since the last step, as through a call of the host's."""
        return bool(self._peers.changed)

    def end_work(self) -> None:
        """Send on what some rounds have left in the outboxes. With a store, that waits for `take_rows`."""
        self._deadlocks.start_searches()
        if self._peers.changed and not self._has_store:
            changed, self._peers.changed = self._peers.changed, {}
            self._remote.rows.clear()
            if peers := [peer for peer in changed if peer.released > peer.confirmed]:
                self.loop.call(self._link.mail.send, peers)

    def take_rows(self) -> tuple[dict[str, str | None], list[Callable[[], None]]]:
        """Return the rows that must be committed with the agents' state, and what to call once they have been."""
        rows, marks = self._peers.take_rows()
        rows, self._remote.rows = rows | self._remote.rows, {}
        if marks:  # last, since mail may depend on a change of names
            self._when_committed(self._link.mail.release, marks)
        count = len(self._uncommitted)
        return rows, [partial(self._committed, self._effects_made + count)] if count else []

    def close(self) -> None:
        """Send what is left, and disconnect. A node whose agents are in a store keeps its names and its mail."""
        with self._closing:
            if self.is_closed:
                return
            self.is_closed = True
            atexit.unregister(self.close)
            will_return = self._has_store and (self.has_begun or not self.is_new)
            try:
                if not self.has_begun:
                    self.loop.call(self._take_back_new_names)
                self.loop.result_of(self._link.stop(self._registry.grace, will_return=will_return))
            finally:
                self.loop.close()
        for peer in self._peers.with_mail():
            fate = "wait in the store" if self._has_store else "are lost"
            count = peer.released - peer.confirmed
            logger.error("node %s: %d messages for node %s were not sent, and %s", self.name, count, peer.node, fate)

    def close_without_blocking_a_loop(self) -> None:
        """Close the node. If this thread is running an event loop, another thread does it."""
        if not is_in_a_loop():
            self.close()
        elif not self.is_closed:
            threading.Thread(target=self.close, name="bdi closing").start()

    def admit(self, name: str, library: Library) -> None:
        """Claim a new agent's name. Raise `ValueError` if it is taken, and `LoadError` if the agent can't be here."""
        for resource in [each for each in library.resources if each.shared]:
            cause = f"resource {resource.head.name} is shared, which can't work across nodes"
            raise library.with_source_line(resource.error(f"{cause}; let one agent own it, and delegate to that agent"))
        if (holder := self._holder_after_claim(name)) != self.name:
            message = f"there is an agent named {name} already, on node {holder}"
            if holder in self._link.names.table.down:
                message += f", which is down. If that node won't come back, run `{self._broker.forget_command(holder)}`"
            raise ValueError(message)

    # What the registry tells it, and asks.

    def claim(self, name: str) -> bool:
        """Take a name for an agent of this node. Return False if another node holds it."""
        return self._holder_after_claim(name) == self.name

    def _holder_after_claim(self, name: str) -> str:
        """Claim a name, and return the node that holds it. Raise `BrokerError` if the broker is out of reach."""
        if self.is_closed:
            raise BrokerError(f"node {self.name} has been closed")
        if name not in self._own:
            holder = self.loop.result_of(self._link.claim(name))
            if holder.node != self.name:
                return holder.node
            self._own[name] = holder.revision
        return self.name

    def release(self, name: str) -> None:
        """Give up the name of an agent that has left, once its last messages have gone."""
        # Before it has begun, a store may remove an agent only to make it again. `begin` frees the names left over.
        if self._own.pop(name, None) is not None and (self.has_begun or not self._has_store):
            slots: list[int] = []
            self.loop.call(lambda: slots.extend(self._link.names.detach(name)))
            marks = [(peer, peer.sent) for peer in self._peers.peers.values() if peer.sent > peer.confirmed]
            self._when_committed(self._link.mail.release_after_mail, slots, marks)

    def has_left(self, name: str) -> bool:
        """Return True if an agent with this name was on another node, and is gone."""
        return name in self._remote.departed

    def offer(self, name: str, service: str, is_offered: bool) -> None:
        """Announce that an agent of this node offers a service, or no longer does."""
        self._when_committed(self._list, (name, service), is_offered, self._own.get(name))

    def look_for_deadlock(self, name: str, goal: Pursuer) -> None:
        """Have other nodes searched for a deadlock behind a managed goal, once the present rounds are over."""
        self._deadlocks.suspect(name, goal)

    def _when_committed(self, effect: Callable[..., object], *args: Any) -> None:
        """Have a function called in the link's loop, once all that the agents have done so far is safe."""
        if self._has_store:
            self._uncommitted.append(partial(self.loop.call, effect, *args))
        else:
            self.loop.call(effect, *args)

    def _committed(self, count: int) -> None:
        """Make the effects up to that many. A commit may be reported after a later one, so they are counted."""
        while self._effects_made < count:
            self._effects_made += 1
            self._uncommitted.popleft()()

    def _after_waiting_mail(self, callback: Callable[[], None]) -> None:
        self.loop.call(self._link.mail.after_waiting_mail, partial(self._link.post, callback))

    def _take_events(self) -> None:
        """Act on all that has come, so that an agent which reads a request can see the withdrawal behind it."""
        for _ in range(len(self._events)):
            self._handle(*self._events.popleft())

    def _handle(self, event: LinkEvent, arrived: float) -> None:
        if self.is_closed:
            return
        if isinstance(event, Arrival):
            self._intake.open(event.node, event.envelope, arrived)
            self._when_committed(self._link.mail.acknowledge, event.receipt)
        elif isinstance(event, NamesChanged):
            self._stop_agents_that_lost_their_names(event)
            for peer in self._remote.update(event, self.name):
                self._when_committed(self._link.mail.abandon, peer)
        elif isinstance(event, BrokerError):
            logger.error("%s", event)
            self.error, self._registry.scheduler.is_stopped = event, True
        else:
            event()

    def _stop_agents_that_lost_their_names(self, change: NamesChanged) -> None:
        for name in change.holders.keys() & self._own.keys():
            holder = change.holders[name]
            if holder is not None and holder.node != self.name and holder.revision > self._own[name]:
                message = "node %s: stopped the agent %s, since node %s took its name while this one had no lease"
                logger.error(message, self.name, name, holder.node)
                self._registry.remove(self._registry.members[name])

    # These run in the link's loop.

    def _post(self, event: LinkEvent) -> None:
        with self._early_lock:
            (self._forward if self.has_begun else self._early.append)(event)

    def _forward(self, event: LinkEvent) -> None:
        since = event.waiting_since if isinstance(event, Arrival) else None
        arrived = self._registry.scheduler.clock.now() - (0 if since is None else max(0, time.time() - since))
        self._events.append((event, arrived))
        self._post_to_agents(self._take_events, arrived)

    def _list(self, listing: Listing, is_offered: bool, revision: int | None) -> None:
        names = self._link.names
        if names.has(listing[0]) and self._own.get(listing[0]) == revision:
            (names.add if is_offered else names.remove)(listing)
            self._link.mail.send([])

    def _take_back_new_names(self) -> None:
        """Free the names that this process has claimed, and leave those of earlier ones."""
        names = self._link.names
        for agent, revision in self._own.items():
            if revision > names.joined:
                names.empty(names.detach(agent))

    def _keep_only(self, listings: list[Listing]) -> None:
        """Take back what an earlier process has published and the agents no longer have, and add the rest."""
        names, wanted = self._link.names, set(listings)
        for agent, service in names.listings():
            if service is None and agent not in self._own:
                names.empty(names.detach(agent))
            elif service is not None and (agent, service) not in wanted:
                names.remove((agent, service))
        for listing in listings:
            self._list(listing, True, self._own.get(listing[0]))
