"""Marks the ways in which the host changes an agent, so that a recording can note each and a replay can repeat it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INPUTS: dict[str, Callable[..., Any]] = {}


def is_input(
    method: Callable[Concatenate[AgentHost, Arguments], Result],
) -> Callable[Concatenate[AgentHost, Arguments], Result]:
    """Mark a method of `AgentHost` as an input. Its arguments must be data, and it must call no other input."""
    name = method.__name__
    INPUTS[name] = method

    @wraps(method)
    def noted(agent_host: AgentHost, /, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if (hook := agent_host.runner.observers.input_received) is not None and not agent_host.runner.is_muted:
            hook(agent_host.name, name, args)
        return method(agent_host, *args, **keywords)

    return noted
