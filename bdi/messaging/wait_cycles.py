"""Finds a goal that waits for itself through other agents: by a claim that blocks it, or by delegating."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from bdi.core import intention_control
from bdi.core.agent_core import Release
from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.lifecycle.claims import Claim, Role, Want
from bdi.lifecycle.goals import Handler, LiveGoal
from bdi.lifecycle.options import run_of
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.messaging.delegation import Delegation, Trail
from bdi.messaging.replies import PartnerStopping, tell_partner
from bdi.terms.printing import show_literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, unbound, unify_all

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


@dataclass(slots=True, eq=False)
class _NodeGroup:
    """A wait for some nodes, which can never end if at least `limit` of them are stuck."""

    nodes: Sequence[Vertex]
    limit: int = 1


@dataclass(frozen=True, slots=True)
class RemoteWork:
    """A delegated goal on another node. What it waits for is known only there: see `nodes.deadlocks`."""

    partner: str
    id: str


Vertex: TypeAlias = "_NodeGroup | RemoteWork | tuple[MemberCore, LiveGoal | Intention | Claim | None]"
"""A claim stands for a place in that resource. All who wait for one share the node, so its holders are listed once."""
Node = TypeVar("Node", bound=Hashable)


def deadlock(core: MemberCore, goal: LiveGoal) -> tuple[list[str], Intention | None] | None:
    """Find the deadlock that a blocked goal is in, if it spans agents and no other plan or place is a way out.

    Return the partners along it, and the intention in it that waits for the goal as a subgoal, if one does.
    """
    start: Vertex = core, goal
    if (found := stuck_cycle(start, awaited, limit_of)) is None:
        return None
    cycle, partners = found
    return partners, next((each.intention for each in goal.posters if (core, each.intention) == cycle[-2]), None)


def stuck_cycle(
    start: Node, waits_of: Callable[[Node], Iterable[tuple[Node, str]]], limit: Callable[[Node], int]
) -> tuple[list[Node], list[str]] | None:
    """Return a cycle with a delegation that keeps the start from ever going on, and the partners along it."""
    graph: WaitForGraph[Node, str] = WaitForGraph(start, waits_of)
    stuck = graph.stuck_with_start(limit)
    if start not in stuck:
        return None

    # Each node is paired with whether the path to it has a delegation. The agent itself breaks a cycle that has none.
    def steps(step: tuple[Node, bool]) -> list[tuple[tuple[Node, bool], None]]:
        node, has_delegation = step
        return [((each, has_delegation or bool(by)), None) for each, by in graph.edges[node].items() if each in stuck]

    paths: WaitForGraph[tuple[Node, bool], None] = WaitForGraph((start, False), steps)
    if (start, True) not in paths.edges:
        return None
    cycle = [node for node, _ in paths.path_to((start, True))]
    return cycle, [*filter(None, [graph.edges[one][other] for one, other in pairwise(cycle)])]


def limit_of(node: Vertex) -> int:
    """Return how many of what a node waits for must be stuck, for it to be stuck."""
    return node.limit if isinstance(node, _NodeGroup) else 1


def blocked_goals(core: MemberCore, intention: Intention) -> Iterator[tuple[MemberCore, LiveGoal]]:
    """Yield the blocked goals that the intention waits for, in any agent, nearest first."""
    graph: WaitForGraph[Vertex, str] = WaitForGraph((core, intention), awaited)
    for node, others in graph.edges.items():
        if isinstance(node, tuple) and isinstance(node[1], LiveGoal) and others and not node[1].is_running:
            yield node[0], node[1]


def delegated_work(core: MemberCore, intention: Intention) -> Iterator[tuple[LiveGoal | Handler, Intention | None]]:
    """Yield the nearest managed goals and handlers that the intention waits for, in any agent.

    A handler that holds up an intention along the way comes with that intention.
    """
    if isinstance(intention.wait, PartnerStopping):
        yield from [(handler, None) for handler in _stopping_handlers(core, intention.wait)]
        return
    graph: WaitForGraph[Vertex, str] = WaitForGraph((core, intention), lambda it: () if _goal_in(it) else awaited(it))
    for member, node in [each for each in graph.edges if isinstance(each, tuple)][1:]:
        if isinstance(node, LiveGoal):
            yield node, None
        elif isinstance(node, Intention) and (engine := member.lifecycle.engine):
            handlers = sorted(engine.handlers.awaited.get(node, ()), key=lambda it: it.intention.id)
            yield from [(handler, node) for handler in handlers]


def handlers_waiting_for(core: MemberCore, goal: LiveGoal) -> list[Handler]:
    """List the handlers, in any agent, that wait for the goal through subgoals and delegations."""
    posters: _Waiters = [((core, poster.intention), ()) for poster in goal.posters]
    graph: WaitForGraph[_Waiter | tuple[()], Trail] = WaitForGraph((), lambda it: _waiting_for(*it) if it else posters)
    engines = [(each[0].lifecycle.engine, each[1]) for each in graph.edges if each]
    return [engine.handlers.running[it] for engine, it in engines if engine and it in engine.handlers.running]


def _goal_in(node: Vertex) -> LiveGoal | None:
    return node[1] if isinstance(node, tuple) and isinstance(node[1], LiveGoal) else None


def _stopping_handlers(core: MemberCore, wait: PartnerStopping) -> Iterator[Handler]:
    """Yield the handlers that must end before the partner says that it has stopped: its own, and its partners'."""
    for partner in filter(None, map(core.mailbox.registry.members.get, wait.asked)):
        handlers = partner.lifecycle.engine.handlers.running if partner.lifecycle.engine else {}
        for intention in partner.intentions.values():
            frames = [each.held.frame for each in intention.done_callbacks if isinstance(each, Release)]
            if any(frame[0] is tell_partner and frame[3].in_reply_to == wait.question.id for frame in frames):
                if intention in handlers:
                    yield handlers[intention]
                elif isinstance(intention.wait, PartnerStopping):
                    yield from _stopping_handlers(partner, intention.wait)


def _options(core: MemberCore, goal: LiveGoal) -> _NodeGroup:
    """Return what a blocked goal waits for: all the claims of any one option."""
    options = [
        _NodeGroup([node for want in (*goal.aims, *option.wants) for node in _blockers(core, goal, want)])
        for option in goal.options
    ]
    return _NodeGroup(options, limit=len(options))


def _blockers(core: MemberCore, goal: LiveGoal, want: Want) -> list[Vertex]:
    """List what keeps a goal from a claim: a resource that no ancestor shares with it, or each goal that objects."""
    conflicts, (claim, role) = core.lifecycle.ensure_engine().conflicts, want
    if role is Role.USED:
        holders = conflicts.claims.holders(claim)
        return [(core, claim)] if holders and not any(above in holders for above in goal.ancestors()) else []
    return [
        (core, each) for contest in conflicts.contests(goal, [want], are_all_needed=True) for each in contest.holders
    ]


def _place_in(core: MemberCore, resource: Claim) -> _NodeGroup:
    """Return the wait for a place in a resource, which can never end if stuck goals fill its capacity."""
    holders, capacity = core.lifecycle.ensure_engine().conflicts.occupancy(resource)
    if len(holders) <= capacity and any(_can_surely_finish((holder.core, holder)) for holder in holders):
        return _NodeGroup(())  # which spares a search from each of the other holders
    return _NodeGroup([(holder.core, holder) for holder in holders], limit=capacity)


def _can_surely_finish(start: Vertex) -> bool:
    """Return True if the node's chain of subgoals and delegations has no fork and no blocked goal, and ends here."""
    chain: WaitForGraph[Vertex, str] = WaitForGraph(
        start, lambda node: () if isinstance(node, _NodeGroup) else awaited(node)
    )
    return all(isinstance(node, tuple) for node in chain.edges)


def awaited(node: Vertex) -> Iterator[tuple[Vertex, str]]:
    """Yield what a node waits for, each with its agent's name if it is delegated work, and otherwise with ""."""
    from bdi.lifecycle.subgoals import ChildWait  # an agent with no managed goal is spared the import

    if not isinstance(node, tuple):
        yield from [(each, "") for each in node.nodes] if isinstance(node, _NodeGroup) else ()
        return
    core, waiter = node
    wait = waiter.wait if isinstance(waiter, Intention) and not waiter.pauses else None
    if isinstance(waiter, LiveGoal):
        if waiter.is_running and waiter.run is not None:
            yield (core, waiter.run.setup_intention or waiter.run.intention), ""
        elif waiter.state is PREVENTED or waiter in core.lifecycle.ensure_engine().blocked.entries:
            yield _options(core, waiter), ""
    elif isinstance(waiter, tuple):
        yield _place_in(core, waiter), ""
    elif isinstance(wait, ForkWait):
        strands = [(core, strand) for strand in wait.strands]
        yield _NodeGroup(strands, limit=1 if wait.needs_all else len(strands)), ""
    elif isinstance(wait, ChildWait):
        yield (core, wait.child), ""
    elif isinstance(wait, Delegation):
        partner = core.mailbox.registry.members.get(wait.partner)
        if partner is not None and wait.id in partner.mailbox.delegated_goals:
            yield (partner, partner.mailbox.delegated_goals[wait.id].intention), partner.name
        elif wait.partner in core.mailbox.registry.remote:
            yield RemoteWork(wait.partner, wait.id), wait.partner


_Waiter: TypeAlias = "tuple[MemberCore, Intention]"
_Waiters: TypeAlias = list[tuple[_Waiter, Trail]]
"""Each waiter comes with the delegations on other nodes through which it waits, in order."""
_MAX_TRAIL_LENGTH = 1000


def delegation_cycle(
    asker: MemberCore,
    intention: Intention,
    receiver: MemberCore,
    name: str,
    args: Terms,
    *,
    across_agents: bool = False,
) -> str | None:
    """Describe the cycle, if the receiver already pursues the goal that the intention wants, and waits for it."""
    return _cycle_among([((asker, intention), ())], receiver, name, args, across_agents=across_agents)


def cycle_of_request(receiver: MemberCore, identity: str, trail: Trail, name: str, args: Terms) -> str | None:
    """Describe the cycle that the request with this id and trail would close, if it would close one."""
    return _cycle_among(_askers(receiver, identity, trail), receiver, name, args, across_agents=False)


def _cycle_among(askers: _Waiters, receiver: MemberCore, name: str, args: Terms, *, across_agents: bool) -> str | None:
    graph: WaitForGraph[_Waiter | tuple[()], Trail] = WaitForGraph((), lambda it: _waiting_for(*it) if it else askers)
    for core, waiter in [each for each in graph.edges if each]:
        if core is receiver and _pursues(waiter, name, args):
            along = [core.name]
            for one, other in pairwise(graph.path_to((core, waiter))[::-1]):
                along += [agent for _, agent in graph.edges[other][one]] + ([other[0].name] if other else [])
            names = [each for each, _ in groupby(along)]
            if across_agents and len(names) == 1:
                continue
            names += [receiver.name] if names[-1] != receiver.name or len(names) == 1 else []
            return f"{show_literal(name, args)} is delegated in a circle: {' -> '.join(names)}"
    return None


def trail_to(core: MemberCore, intention: Intention) -> Trail:
    """List the delegations that wait for an intention, nearest first."""
    trail: dict[str, str] = {}
    graph: WaitForGraph[_Waiter, Trail] = WaitForGraph((core, intention), lambda it: _waiting_for(*it))
    for member, waiter in graph.edges:
        if (delegated := member.mailbox.delegated_intentions.get(waiter)) is not None:
            trail |= {delegated.id: member.name, **dict(delegated.trail)}
    return list(trail.items())[:_MAX_TRAIL_LENGTH]


def _waiting_for(core: MemberCore, intention: Intention) -> _Waiters:
    """List the intentions of this process that wait for this one, directly or through other nodes."""
    if intention.parent is not None:
        return [((core, intention.parent), ())]
    if run := run_of(intention):
        return [((core, poster.intention), ()) for poster in run.goal.posters]
    delegated = core.mailbox.delegated_intentions.get(intention)
    return [] if delegated is None else _askers(core, delegated.id, delegated.trail)


def _askers(partner: MemberCore, identity: str, trail: Trail) -> _Waiters:
    """List the intentions of this process that wait for a delegation."""
    delegations = partner.mailbox.registry.delegations
    if (asking := delegations.get(identity)) is not None:
        return [((asking.core, asking.intention), ())]
    return [
        ((asking.core, asking.intention), trail[place::-1])
        for place, (earlier, _) in enumerate(trail)
        if (asking := delegations.get(earlier)) is not None
    ]


def _pursues(intention: Intention, name: str, args: Terms) -> bool:
    if (run := run_of(intention)) and (goal := run.goal).spec.name == name and not goal.spec.need:
        return _is_variant(goal.args, args)
    return any(
        each.event[:2] == ("+!", name) and each.plan is not None and _is_variant(each.call[3:], args)
        for each in intention_control.stacked_goals(intention)
    )


def _is_variant(one: Terms, other: Terms) -> bool:
    """Return True if the terms differ only in the names of their variables."""
    if len(one) != len(other) or LOOSE.isdisjoint(map(type, (*one, *other))):
        return one == other
    one, other = detached(one), detached(other)
    before = _count_open(one), _count_open(other)
    return unify_all(one, other, []) and before == (_count_open(one),) * 2


def _count_open(terms: Terms) -> int:
    return len(set(map(id, unbound(terms))))
