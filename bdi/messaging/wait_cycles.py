"""Finds a goal that waits for itself through other agents: by a claim that blocks it, or by delegating."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

from bdi.core import intention_control
from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.options import run_of
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.messaging.delegation import Delegation
from bdi.terms.printing import show_literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, unbound, unify_all

if TYPE_CHECKING:
    from bdi.lifecycle.conflicts import Contest
    from bdi.messaging.mailbox import MemberCore


@dataclass(slots=True, eq=False)
class _NodeGroup:
    """A wait for all of some nodes, or if it `has_choice`, for any one of them."""

    nodes: Iterable[_Node]
    has_choice: bool


_Node: TypeAlias = "_NodeGroup | tuple[MemberCore, LiveGoal | Intention | None]"


def deadlock(core: MemberCore, goal: LiveGoal) -> str | None:
    """Describe the deadlock that a blocked goal is in, if it spans agents and no other plan or place is a way out."""
    blocked = core, goal
    graph: WaitForGraph[_Node, str] = WaitForGraph(
        _options(core, goal), lambda node: () if node == blocked else _awaited(node)
    )
    stuck = graph.stuck_behind(blocked, lambda node: isinstance(node, _NodeGroup) and node.has_choice)
    partners: list[str] = []
    pending = [graph.start]
    while pending:
        node = pending.pop()
        awaited = stuck.pop(node, [])
        partners += filter(None, [graph.edges[node][each] for each in awaited])
        pending += reversed(awaited)
    if not partners:
        return None
    return f"{goal.label} is blocked by a goal that waits for it, in a circle: {' -> '.join([core.name, *partners])}"


def _options(core: MemberCore, goal: LiveGoal) -> _NodeGroup:
    """Return what a blocked goal waits for: all the contests of any one option."""
    options = core.lifecycle.ensure_engine().conflicts.candidates(goal, are_all_needed=True)
    groups = [_NodeGroup([_holders(core, each) for each in option.contests], has_choice=False) for option in options]
    return _NodeGroup(groups, has_choice=True)


def _holders(core: MemberCore, contest: Contest) -> _NodeGroup:
    """Return what a contest waits for: all the holders of a claim, or any one holder of a place in a resource."""
    if contest.capacity and any(map(_needs_nobody, contest.holders)):
        return _NodeGroup((), has_choice=False)  # which spares a search from each of the other holders
    return _NodeGroup([(core, goal) for goal in contest.holders], has_choice=contest.capacity > 0)


def _needs_nobody(goal: LiveGoal) -> bool:
    """Return True if the goal's plan is running, and has no subgoal, strand or delegation to wait for."""
    intention = None if goal.run is None or goal.children else goal.run.setup_intention or goal.run.intention
    return goal.is_running and intention is not None and not isinstance(intention.wait, ForkWait | Delegation)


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
        elif waiter.state is PREVENTED:
            yield _options(core, waiter), ""
    elif isinstance(wait, ForkWait):
        yield _NodeGroup([(core, strand) for strand in wait.strands], has_choice=not wait._needs_all), ""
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
