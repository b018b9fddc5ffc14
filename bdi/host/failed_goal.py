"""`FailedGoal`, through which the host reads why a goal failed, and retries it."""

from __future__ import annotations

from typing import Any

from bdi.host.agent_host import AgentHost
from bdi.host.goal_handle import AdoptedGoal
from bdi.host.host_goals import check_clauses
from bdi.lifecycle.failed_goals import GoalFailure
from bdi.terms.keys import key_name
from bdi.terms.printing import show_literal
from bdi.terms.values import to_python


class FailedGoal:
    """A top-level goal that has failed or expired. `Agent.failed_goals` lists them."""

    def __init__(self, agent_host: AgentHost, entry: GoalFailure) -> None:
        self._agent_host, self._entry = agent_host, entry
        self.name, self.args = entry.name, entry.args
        self.id = entry.id
        """The id that it was adopted with, if any."""
        self.state = entry.state
        """`failed` or `expired`."""
        self.time = entry.ended
        """When it ended, on the agent's clock."""

    def __str__(self) -> str:
        return show_literal(self.name, self.args)

    def __repr__(self) -> str:
        return f"<goal {self}, {self.state}>"

    @property
    def values(self) -> tuple[Any, ...]:
        """The goal's arguments."""
        return tuple(map(to_python, self.args))

    @property
    def reason(self) -> str:
        """What went wrong and where, as the log reports it."""
        return str(self._entry.failure)

    def retry(self, *, anyway: bool = False, **clauses: Any) -> AdoptedGoal:
        """Adopt the goal again from its start, with its id and clauses, and take it off the list.

        Keywords replace clauses, as in `deadline=60`. If an action's outcome was unknown, this raises `RuntimeError`
        unless you say `anyway=True`. So does retrying a goal that is no longer on the list.
        """
        agent_host, entry = self._agent_host, self._entry
        if entry.failure.in_doubt and not anyway:
            action = key_name(entry.failure.in_doubt)
            raise RuntimeError(f"{action} may have had its effect for {self}. Check that, and then retry it `anyway`")
        check_clauses(agent_host.core.program, clauses, {*agent_host.bindings.actions, *agent_host.bindings.functions})
        with agent_host.runner.reading(agent_host):
            agent_host.require_failed(entry.number)
            if any(each.retry_of == entry.number for each in agent_host.unposted_goals()):
                raise RuntimeError(f"{self} is being retried already")
        goal = AdoptedGoal(agent_host, self.name, self.args, {**entry.clauses, **clauses})
        goal.id, goal.retry_of = entry.id, entry.number
        agent_host.give(agent_host.queue_goal, goal)
        return goal
