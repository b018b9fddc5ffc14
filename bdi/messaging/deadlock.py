"""Finds a goal that is blocked by one that waits for it through other agents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.states import PREVENTED
from bdi.lifecycle.wait_for import WaitForGraph
from bdi.messaging.delegation import Delegation

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


@dataclass(slots=True, eq=False)
class _Group:
    """A wait for all of some nodes, or if it `has_choice`, for any one of them."""

    nodes: Iterable[_Node]
    has_choice: bool


_Node: TypeAlias = "_Group | tuple[MemberCore, LiveGoal | Intention | None]"


def deadlock(core: MemberCore, goal: LiveGoal) -> str | None:
    """Describe the deadlock that a blocked goal is in, if it spans agents and no other plan or place is a way out."""
    blocked = core, goal
    graph = WaitForGraph["_Node", str](_options(core, goal), lambda node: () if node == blocked else _awaited(node))
    stuck = graph.stuck_behind(blocked, lambda node: isinstance(node, _Group) and node.has_choice)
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


def _options(core: MemberCore, goal: LiveGoal) -> _Group:
    """Return what a blocked goal waits for: all the contests of any one option. Any holder can free a place."""
    options = [
        _Group([_Group([(core, goal) for goal in each.holders], each.capacity > 0) for each in option.contests], False)
        for option in core.lifecycle.ensure_engine().conflicts.candidates(goal, are_all_needed=True)
    ]
    return _Group(options, has_choice=True)


def _awaited(node: _Node) -> Iterator[tuple[_Node, str]]:
    """Yield what a node waits for, each with its agent's name if it is delegated work, and otherwise with ""."""
    from bdi.lifecycle.subgoals import ChildWait  # an agent with no managed goal is spared the import

    if isinstance(node, _Group):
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
        yield _Group([(core, strand) for strand in wait.strands], has_choice=not wait._needs_all), ""
    elif isinstance(wait, ChildWait):
        yield (core, wait.child), ""
    elif isinstance(wait, Delegation):
        partner = core.mailbox.registry.members.get(wait.partner)
        if partner is not None and wait.id in partner.mailbox.delegated_goals:
            yield (partner, partner.mailbox.delegated_goals[wait.id].intention), partner.name
