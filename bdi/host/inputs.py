"""The points at which the outside reaches an agent. A recording listens at them, and a replay answers at them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from bdi.host.action_outcomes import Outcome, Pending
from bdi.terms.term import Terms

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Answer = TypeVar("Answer", bound=Outcome | Pending)

INPUTS: dict[str, Callable[..., Any]] = {}


class Journal(Protocol):
    def note(self, agent: str, name: str, args: tuple[Any, ...]) -> None:
        """One of the `INPUTS` is about to take effect."""

    def ask(self, agent: str, name: str, args: Terms, answer: Callable[[Terms], Answer]) -> Answer:
        """The agent calls the host's code."""

    def round(self) -> None:
        """In place of the scheduler's."""


def is_input(
    method: Callable[Concatenate[AgentHost, Arguments], Result],
) -> Callable[Concatenate[AgentHost, Arguments], Result]:
    """Marks a way in which the host changes an agent. Its arguments are data, and it calls no other input."""
    name = method.__name__
    INPUTS[name] = method

    @wraps(method)
    def noted(agent_host: AgentHost, /, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if agent_host.runner.journal is not None and not agent_host.runner.is_muted:
            agent_host.runner.journal.note(agent_host.name, name, args)
        return method(agent_host, *args, **keywords)

    return noted
