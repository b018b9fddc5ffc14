"""Finds a goal that waits for itself through other agents: by a claim that blocks it, or by delegating."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, TypeAlias

from bdi.core import intention_control
from bdi.core.agent_core import Release
from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.lifecycle.claims import Claim, Role, Want
from bdi.lifecycle.goals import Handler, LiveGoal
from bdi.lifecycle.options import run_of
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.messaging.delegation import Delegation
from bdi.messaging.replies import PartnerStopping, tell_partner
from bdi.terms.printing import show_literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, unbound, unify_all

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


@dataclass(slots=True, eq=False)
class _NodeGroup:
    """A wait for some nodes, which can never end if at least `limit` of them are stuck."""

    nodes: Sequence[_Node]
    limit: int = 1


_Node: TypeAlias = "_NodeGroup | tuple[MemberCore, LiveGoal | Intention | Claim | None]"
"""A claim stands for a place in that resource. All who wait for one share the node, so its holders are listed once."""


def deadlock(core: MemberCore, goal: LiveGoal) -> tuple[str, Intention | None] | None:
    """Find the deadlock that a blocked goal is in, if it spans agents and no other plan or place is a way out.

    Return its description, and the intention in it that waits for the goal as a subgoal, if one does.
    """
    start = core, goal
    graph: WaitForGraph[_Node, str] = WaitForGraph(start, _awaited)
    stuck = graph.stuck_with_start(lambda node: node.limit if isinstance(node, _NodeGroup) else 1)
    if start not in stuck:
        return None

    # Each node is paired with whether the path to it has a delegation. The agent itself breaks a cycle that has none.
    def steps(step: tuple[_Node, bool]) -> list[tuple[tuple[_Node, bool], None]]:
        node, has_delegation = step
        return [((each, has_delegation or bool(by)), None) for each, by in graph.edges[node].items() if each in stuck]

    paths: WaitForGraph[tuple[_Node, bool], None] = WaitForGraph((start, False), steps)
    if (start, True) not in paths.edges:
        return None
    cycle = [node for node, _ in paths.path_to((start, True))]
    names = [core.name, *filter(None, [graph.edges[one][other] for one, other in pairwise(cycle)])]
    poster = next((each.intention for each in goal.posters if (core, each.intention) == cycle[-2]), None)
    return f"{goal.label} is blocked by a goal that waits for it, in a circle: {' -> '.join(names)}", poster


def blocked_goals(core: MemberCore, intention: Intention) -> Iterator[tuple[MemberCore, LiveGoal]]:
    """Yield the blocked goals that the intention waits for, in any agent, nearest first."""
    graph: WaitForGraph[_Node, str] = WaitForGraph((core, intention), _awaited)
    for node, awaited in graph.edges.items():
        if isinstance(node, tuple) and isinstance(node[1], LiveGoal) and awaited and not node[1].is_running:
            yield node[0], node[1]


def delegated_work(core: MemberCore, intention: Intention) -> Iterator[LiveGoal | Handler]:
    """Yield the nearest managed goals that the intention waits for, in any agent, and a stopping partner's handlers."""
    if isinstance(intention.wait, PartnerStopping):
        yield from _stopping_handlers(core, intention.wait)
        return
    graph: WaitForGraph[_Node, str] = WaitForGraph((core, intention), lambda it: () if _goal_in(it) else _awaited(it))
    yield from filter(None, map(_goal_in, graph.edges))


def _goal_in(node: _Node) -> LiveGoal | None:
    return node[1] if isinstance(node, tuple) and isinstance(node[1], LiveGoal) else None


def _stopping_handlers(core: MemberCore, wait: PartnerStopping) -> Iterator[Handler]:
    """Yield the partner's handlers that must end before it says that it has stopped."""
    for partner in filter(None, map(core.mailbox.registry.members.get, wait.asked)):
        for handler in partner.lifecycle.engine.handlers.running.values() if partner.lifecycle.engine else ():
            frames = [each.held.frame for each in handler.intention.done_callbacks if isinstance(each, Release)]
            if any(frame[0] is tell_partner and frame[3].in_reply_to == wait.question.id for frame in frames):
                yield handler


def _options(core: MemberCore, goal: LiveGoal) -> _NodeGroup:
    """Return what a blocked goal waits for: all the claims of any one option."""
    options = [
        _NodeGroup([node for want in (*goal.aims, *option.wants) for node in _blockers(core, goal, want)])
        for option in goal.options
    ]
    return _NodeGroup(options, limit=len(options))


def _blockers(core: MemberCore, goal: LiveGoal, want: Want) -> list[_Node]:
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


def _can_surely_finish(start: _Node) -> bool:
    """Return True if the node's chain of subgoals and delegations has no fork and no blocked goal."""
    chain: WaitForGraph[_Node, str] = WaitForGraph(
        start, lambda node: () if isinstance(node, _NodeGroup) else _awaited(node)
    )
    return not any(isinstance(node, _NodeGroup) for node in chain.edges)


def _awaited(node: _Node) -> Iterator[tuple[_Node, str]]:
    """Yield what a node waits for, each with its agent's name if it is delegated work, and otherwise with ""."""
    from bdi.lifecycle.subgoals import ChildWait  # an agent with no managed goal is spared the import

    if isinstance(node, _NodeGroup):
        yield from [(each, "") for each in node.nodes]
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


_Waiter: TypeAlias = "tuple[MemberCore, Intention]"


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
    graph: WaitForGraph[_Waiter, None] = WaitForGraph(
        (asker, intention), lambda node: [(each, None) for each in _waiting_for(*node)]
    )
    for core, waiter in graph.edges:
        if core is receiver and _pursues(waiter, name, args):
            path = reversed(graph.path_to((core, waiter)))
            names = [each for each, _ in groupby(member.name for member, _ in path)]
            if across_agents and len(names) == 1:
                continue
            names += [receiver.name] if asker is not receiver or len(names) == 1 else []
            return f"{show_literal(name, args)} is delegated in a circle: {' -> '.join(names)}"
    return None


def _waiting_for(core: MemberCore, intention: Intention) -> list[_Waiter]:
    """List the intentions, in any agent, that wait directly for this one."""
    if intention.parent is not None:
        return [(core, intention.parent)]
    if run := run_of(intention):
        return [(core, poster.intention) for poster in run.goal.posters]
    delegated = core.mailbox.delegated_intentions.get(intention)
    delegation = None if delegated is None else core.mailbox.registry.delegations.get(delegated.id)
    return [] if delegation is None else [(delegation.core, delegation.intention)]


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
