"""Finds a goal that waits, through other agents, for itself."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

from bdi.core import intention_control
from bdi.core.intention import Intention
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.terms.printing import show_literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, unbound, unify_all

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


_Node: TypeAlias = "tuple[MemberCore, Intention]"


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
    graph = WaitForGraph["_Node", None]((asker, intention), lambda node: [(each, None) for each in _waiting_for(*node)])
    for core, waiter in graph.edges:
        if core is receiver and _pursues(waiter, name, args):
            path = reversed(graph.path_to((core, waiter)))
            names = [each for each, _ in groupby(member.name for member, _ in path)]
            if across_agents and len(names) == 1:
                continue
            names += [receiver.name] if asker is not receiver or len(names) == 1 else []
            return f"{show_literal(name, args)} is delegated in a circle: {' -> '.join(names)}"
    return None


def _waiting_for(core: MemberCore, intention: Intention) -> list[_Node]:
    """List the intentions, in any agent, that wait directly for this one."""
    if intention.parent is not None:
        return [(core, intention.parent)]
    if intention.owner is not None:
        return [(core, poster.intention) for poster in intention.owner.goal.posters]
    undertaking = core.mailbox.delegated_intentions.get(intention)
    delegation = None if undertaking is None else core.mailbox.registry.delegations.get(undertaking.id)
    return [] if delegation is None else [(delegation.core, delegation.intention)]


def _pursues(intention: Intention, name: str, args: Terms) -> bool:
    if intention.owner is not None and (goal := intention.owner.goal).spec.name == name and not goal.spec.need:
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
