"""Runs a world: it is the agents' clock, takes their actions, and gives them their percepts."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Wait
from bdi.host.world import Move, Percept, Policy, World
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.values import to_terms


class Request(NamedTuple):
    """An action that an agent has asked the world for, and the function to call with its result."""

    action: Move
    on_done: Callable[[bool | Exception], None]


class Body:
    """One agent in the world: its queue of actions, and the function that gives it percepts."""

    def __init__(self, name: str, perceive: Callable[[Iterable[Percept]], None]) -> None:
        self.name = name
        self.perceive = perceive
        self.requests: deque[Request] = deque()
        self.due: float | None = None
        """When its first request is done, or with none, when it next perceives. None until that is worked out."""

    def request(self, request: Request) -> None:
        """Queue an action behind the agent's others."""
        if not self.requests:
            self.due = None
        self.requests.append(request)

    def withdraw(self, request: Request) -> None:
        """Remove an action from the queue, if it has not been carried out."""
        if request in self.requests:
            if self.requests[0] is request:
                self.due = None
            self.requests.remove(request)


class Simulation:
    """A clock that steps a world from one moment at which an agent acts or perceives to the next."""

    def __init__(self, world: World[Any]) -> None:
        self.world = world
        self.bodies: dict[str, Body] = {}
        self.on_step: dict[Callable[[], None], None] = {}
        self._now: float = 0

    def now(self) -> float:
        """Return the world's time."""
        return self._now

    def add(self, name: str, perceive: Callable[[Iterable[Percept]], None]) -> Body:
        """Put an agent into the world, and return its body."""
        self.world.join(name)
        body = self.bodies[name] = Body(name, perceive)
        return body

    def next_time(self) -> float:
        """Return when an action next ends or an agent next perceives, or infinity."""
        for body in self.bodies.values():
            while body.due is None:
                self._schedule(body)
        return min((body.due for body in self.bodies.values() if body.due is not None), default=math.inf)

    def wait_until(self, moment: float, interruption: threading.Event | None = None) -> None:
        """Go on to that time, or to the next step if that comes first."""
        world = self.world
        self._now = max(self._now, min(moment, self.next_time()))
        world.advance(self._now)
        due = [body for body in self.bodies.values() if body.due is not None and body.due <= self._now]
        done = [(body.requests.popleft(), body) for body in due if body.requests]
        if done and len(due) < len(self.bodies):
            # An agent that expects nothing to change of itself must still see what the others do.
            due += [body for body in self.bodies.values() if body.due == math.inf and not body.requests]
        outcomes = [self._carry_out(body, request.action) for request, body in done]
        for (request, _), outcome in zip(done, outcomes, strict=True):
            request.on_done(outcome)
        for body in due:
            body.due = None
            body.perceive(world.percepts(body.name))
        for callback in list(self.on_step):
            callback()

    def _schedule(self, body: Body) -> None:
        if not body.requests:
            idle_time = self.world.idle_time(body.name)
            if not idle_time > 0:
                raise ValueError(f"{type(self.world).__name__}.idle_time must be above 0, but it is {idle_time}")
            body.due = self._now + idle_time
            return
        try:
            body.due = self._now + self._duration(body, body.requests[0].action)
        except Exception as error:
            body.requests.popleft().on_done(error)

    def _duration(self, body: Body, action: Move) -> float:
        if not isinstance(action, tuple) or not action:
            raise TypeError(f"an action is a tuple of its name and its arguments, not {action!r}")
        actions, name = self.world.actions, action[0]
        if name not in actions:
            raise ValueError(f"the world has no action {name}; it has {', '.join(actions)}")
        if actions[name] != len(action) - 1:
            raise TypeError(f"{name} takes {actions[name]} argument(s), not {len(action) - 1}")
        duration = self.world.duration(body.name, action)
        if not 0 <= duration < math.inf:
            raise ValueError(f"a duration must be finite and at least 0, but it is {duration}")
        return duration

    def _carry_out(self, body: Body, action: Move) -> bool | Exception:
        try:
            return self.world.act(body.name, action) is not False
        except Exception as error:
            return error


class WorldAction(Wait):
    """An intention waits for the world to finish its action. If it is interrupted, the action has no effect."""

    __slots__ = ("_body", "_request")

    is_action = True

    core: AgentCore

    def __init__(self, body: Body, action: Move) -> None:
        self._body = body
        self._request = Request(action, self._done)

    def start(self) -> None:
        self._body.request(self._request)

    def cancel(self) -> None:
        self._body.withdraw(self._request)

    def describe(self) -> str:
        return f"the action {show(self.step())}"

    def step(self) -> Any:
        name, *args = self._request.action
        return literal(name, to_terms(args))

    def _done(self, outcome: bool | Exception) -> None:
        if outcome is True:
            self.core.wake(self.intention)
            return
        error = outcome if isinstance(outcome, Exception) else None
        what = "failed" if error is None else f"raised {type(error).__name__}: {error}"
        failure = Failure("action_failed", f"{show(self.step())} {what}", code=self.step(), exception=error)
        self.core.wake_to_fail(self.intention, failure)


def raise_errors(outcome: bool | Exception) -> None:
    """Raise an action's outcome if it is an exception. Use it as a `Request`'s `on_done`."""
    if isinstance(outcome, Exception):
        raise outcome


def play(
    world: World[Any], policies: Policy | Mapping[str, Policy], until: float = math.inf
) -> dict[str, dict[str, float]]:
    """Run agents that are Python callables until the world is over or that time, and give each one's measures."""
    simulation = Simulation(world)

    def seat(name: str, policy: Policy) -> Body:
        def perceive(percepts: Iterable[Percept]) -> None:
            if not world.is_over() and (action := policy(list(percepts))) is not None:
                body.request(Request(action, raise_errors))

        body = simulation.add(name, perceive)
        return body

    named = policies if isinstance(policies, Mapping) else {"agent": policies}
    for body in [seat(name, policy) for name, policy in named.items()]:
        body.perceive(world.percepts(body.name))
    while not world.is_over() and simulation.next_time() < math.inf and simulation.now() < until:
        simulation.wait_until(until)
    return {name: world.measures(name) for name in named}
