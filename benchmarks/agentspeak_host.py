"""Gives python-agentspeak, which has no percepts, the two methods of a bdi agent that a workload's `setup` uses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from inspect import signature
from typing import Any

from agentspeak import GoalType, Literal, Trigger, grounded
from agentspeak.runtime import Agent, Intention
from agentspeak.stdlib import actions


class Host:
    """For one agent. What has changed in its view is removed from its beliefs or added to them, with the events."""

    _agent: Agent

    def __init__(self) -> None:
        self._view: dict[tuple[Any, ...], None] = {}

    def action(self, function: Callable[..., None]) -> None:
        @actions.add(function.__name__, len(signature(function).parameters))
        def act(agent: Agent, term: Literal, intention: Intention) -> Iterator[None]:
            self._agent = agent
            function(*grounded(term.args, intention.scope))
            yield

    def perceive(self, percepts: Sequence[tuple[Any, ...]]) -> None:
        before, now = self._view, dict.fromkeys(percepts)
        self._view = now
        for trigger, these, others in ((Trigger.removal, before, now), (Trigger.addition, now, before)):
            for percept in these:
                if percept not in others:
                    belief = Literal(percept[0], percept[1:])
                    self._agent.call(trigger, GoalType.belief, belief, Intention(), delayed=True)
