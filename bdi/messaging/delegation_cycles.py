"""Finding a goal that waits, through other agents, for itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from bdi.core import intention_control
from bdi.core.intention import Intention
from bdi.terms.printing import show_literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, unbound, unify_all

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


class _Waiter(NamedTuple):
    core: MemberCore
    intention: Intention
    awaited: _Waiter | None


def circle(
    asker: MemberCore,
    intention: Intention,
    receiver: MemberCore,
    name: str,
    args: Terms,
    *,
    across_agents: bool = False,
) -> str | None:
    """Describes the circle, if the receiver already pursues the goal that the intention wants, and waits for it."""
    for waiter in _waiters(asker, intention):
        if waiter.core is receiver and _pursues(waiter.intention, name, args):
            names: list[str] = []
            link: _Waiter | None = waiter
            while link is not None:
                names += [link.core.name] if names[-1:] != [link.core.name] else []
                link = link.awaited
            if across_agents and len(names) == 1:
                continue
            names += [receiver.name] if asker is not receiver or len(names) == 1 else []
            return f"{show_literal(name, args)} is delegated in a circle: {' -> '.join(names)}"
    return None


def _waiters(core: MemberCore, intention: Intention) -> Iterator[_Waiter]:
    """The intention, and all that can't go on until it ends, in any agent."""
    pending, seen = [_Waiter(core, intention, None)], {intention}
    for waiter in pending:
        yield waiter
        for agent, other in _waiting_for(waiter.core, waiter.intention):
            if other not in seen:
                seen.add(other)
                pending.append(_Waiter(agent, other, waiter))


def _waiting_for(core: MemberCore, intention: Intention) -> list[tuple[MemberCore, Intention]]:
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
    """Whether they differ only in the names of their variables."""
    if len(one) != len(other) or LOOSE.isdisjoint(map(type, (*one, *other))):
        return one == other
    one, other = detached(one), detached(other)
    before = _count_open(one), _count_open(other)
    return unify_all(one, other, []) and before == (_count_open(one),) * 2


def _count_open(terms: Terms) -> int:
    return len(set(map(id, unbound(terms))))
