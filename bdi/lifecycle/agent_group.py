"""`AgentGroup`, the agents whose goals are weighed together because they share resources."""

from __future__ import annotations

from typing import Any, cast

from bdi.core.agent_core import AgentCore
from bdi.lifecycle.claims import ClaimGraph
from bdi.lifecycle.goals import Handler, LiveGoal
from bdi.lifecycle.look_ahead import LookAhead
from bdi.lifecycle.wait_queues import WaitQueues
from bdi.lifecycle.work_set import WorkSet


class AgentGroup:
    """The queues and claims that the agents of a group have in common.

    All the agents of a system that declare a shared resource are one group. Any other agent is a group of its own.
    """

    __slots__ = (
        "arrivals",
        "blocked",
        "claims",
        "dirty",
        "look_ahead",
        "may_resume",
        "overdue",
        "prevented",
        "ready",
        "winding_down",
    )

    def __init__(self, first: AgentCore) -> None:
        self.prevented = WaitQueues()
        """The Prevented goals, by the claims that they wait for."""
        self.blocked = WaitQueues()
        """The same for waiting goals that have options, none of them free."""
        self.look_ahead: LookAhead | None = None
        """None until an agent of the group has a plan with `takes`."""
        self.arrivals: dict[LiveGoal, None] = {}
        """Goals that have become Ready, or have changed rank while Ready."""
        self.ready: list[tuple[tuple[int, float, float, int], LiveGoal]] = []
        """A heap of the goals that the filter has yet to take."""
        self.may_resume: WorkSet[LiveGoal] = WorkSet(first)
        """Waiting goals that may have a free option."""
        self.overdue: dict[Handler, None] = {}
        """The handlers that have taken too long."""
        self.claims: ClaimGraph[LiveGoal] = ClaimGraph()
        """The shared resources that goals hold."""
        self.winding_down: ClaimGraph[Handler] = ClaimGraph()
        """The shared resources of plans that have stopped, held by their handlers until those finish."""
        self.dirty: dict[AgentCore[Any, Any], None] = {}
        """The agents that have something to deliberate about."""


def join_sharing_group(core: AgentCore) -> AgentGroup:
    """Add the agent to its system's group of agents that share resources, and return that group."""
    group = core.scheduler.sharing_group = cast("AgentGroup | None", core.scheduler.sharing_group) or AgentGroup(core)
    core.dirty_peers = group.dirty
    return group
