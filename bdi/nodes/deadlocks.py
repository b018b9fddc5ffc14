"""Finds a goal that waits for itself through other nodes.

A probe goes from node to node along the open delegations, and each adds its part of the wait-for graph. The parts are
seen at different times, so a cycle counts only when a second probe finds the same one.
"""

from __future__ import annotations

from collections.abc import Mapping

from pydantic import ConfigDict

from bdi.compiler.runtime import PlanFailure
from bdi.core.evaluator import logger
from bdi.core.parts import Pursuer
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.messaging import wait_cycles
from bdi.messaging.mail import Mail
from bdi.messaging.registry import AgentRegistry
from bdi.messaging.wait_cycles import RemoteWork, Vertex
from bdi.nodes import wire
from bdi.nodes.peers import Peer, PeerTable
from bdi.nodes.remote_mailbox import RemoteMailbox
from bdi.terms.term import Text

PROBE = "probe"
_GROUP = "group "


class DeadlockProbe(wire.WireRecord):
    """A search for a deadlock behind one goal of one agent."""

    model_config = ConfigDict(strict=False, frozen=False)

    agent: str
    goal: int
    last_cycle: list[str]
    graph: dict[str, tuple[int, list[tuple[str, str]]]] = {}
    """By label: how many of what it waits for must be stuck, and those, each with its agent if it is delegated."""
    to_visit: list[tuple[str, str]] = []
    """The partner and the id of each delegation that has not been followed. The last is the one that it is sent for."""


class ProbeSearch:
    """Starts, passes on and concludes the probes of one node."""

    def __init__(self, registry: AgentRegistry, peers: PeerTable, remote: Mapping[str, RemoteMailbox]) -> None:
        self._registry = registry
        self._peers = peers
        self._remote = remote
        self._suspects: dict[LiveGoal, str] = {}

    def suspect(self, name: str, goal: Pursuer) -> None:
        """Note that an agent's goal has been blocked or joined."""
        assert isinstance(goal, LiveGoal)
        self._suspects[goal] = name

    def start_searches(self) -> None:
        """Send a probe for each suspect that waits for an agent on another node."""
        if self._suspects:
            suspects, self._suspects = self._suspects, {}
            for goal, name in suspects.items():
                if name in self._registry.members and self._registry.delegations and not goal.state.has_ended:
                    self._start(name, goal, [])

    def take(self, _: Peer, mail: Mail) -> None:
        """Add this node's part to a probe and pass it on, or conclude one that has come back."""
        probe = wire.decode(DeadlockProbe, str(mail.content))
        if probe.to_visit:
            self._visit(probe)
            self._pass_on(probe)
        else:
            self._conclude(probe)

    def _start(self, name: str, goal: LiveGoal, last_cycle: list[str]) -> None:
        probe = DeadlockProbe(agent=name, goal=goal.id, last_cycle=last_cycle)
        _extend(probe, (self._registry.members[name], goal))
        if probe.to_visit:
            self._pass_on(probe)

    def _visit(self, probe: DeadlockProbe) -> None:
        partner, identity = probe.to_visit.pop()
        member = self._registry.members.get(partner)
        if member is not None and (delegated := member.mailbox.delegated_goals.get(identity)) is not None:
            probe.graph[identity] = 1, [(_label((member, delegated.intention), probe), "")]
            _extend(probe, (member, delegated.intention))

    def _pass_on(self, probe: DeadlockProbe) -> None:
        while probe.to_visit and probe.to_visit[-1][0] not in self._remote:
            self._visit(probe)
        mailbox = self._remote.get(probe.to_visit[-1][0] if probe.to_visit else probe.agent)
        if mailbox is None:
            self._conclude(probe)
            return
        try:
            self._peers.send(mailbox.peer, wire.write_mail("", Mail("", PROBE, Text(probe.encode().decode()))))
        except PlanFailure:
            logger.warning("[%s] too many goals wait for each other to look for a deadlock across nodes", probe.agent)

    def _conclude(self, probe: DeadlockProbe) -> None:
        start, no_waits = f"{probe.agent} LiveGoal {probe.goal}", (1, list[tuple[str, str]]())
        member, graph = self._registry.members.get(probe.agent), probe.graph
        found = wait_cycles.stuck_cycle(start, lambda it: graph.get(it, no_waits)[1], lambda it: graph[it][0])
        if found is None or member is None or member.lifecycle.engine is None:
            return
        cycle, names = [label for label in found[0] if not label.startswith(_GROUP)], found[1]
        for goal in [each for each in member.lifecycle.engine.goals() if each.id == probe.goal]:
            if cycle != probe.last_cycle:
                self._start(probe.agent, goal, cycle)
                continue
            posters = [each.intention for each in goal.posters if _label((member, each.intention), probe) == cycle[-2]]
            member.mailbox.break_cycle(goal, names, posters[0] if posters else None)


def _extend(probe: DeadlockProbe, start: Vertex) -> None:
    """Add all that a vertex waits for on this node to the probe's graph, and note the delegations that leave it."""
    known = probe.graph
    part: WaitForGraph[Vertex, str] = WaitForGraph(
        start, lambda vertex: () if _label(vertex, probe) in known else wait_cycles.awaited(vertex)
    )
    labels = {vertex: _label(vertex, probe, place) for place, vertex in enumerate(part.edges)}
    for vertex, others in part.edges.items():
        if labels[vertex] not in known:
            known[labels[vertex]] = wait_cycles.limit_of(vertex), [(labels[each], by) for each, by in others.items()]
            if isinstance(vertex, RemoteWork):
                probe.to_visit.append((vertex.partner, vertex.id))


def _label(vertex: Vertex, probe: DeadlockProbe, place: int = -1) -> str:
    """Name a vertex as every node would. A group has no name of its own, so it goes by its place in the graph."""
    if isinstance(vertex, RemoteWork):
        return vertex.id
    if not isinstance(vertex, tuple):
        return f"{_GROUP}{len(probe.graph)} {place}"
    core, waiter = vertex
    return f"{core.name} {type(waiter).__name__} {getattr(waiter, 'id', waiter)}"
