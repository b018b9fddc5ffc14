"""The points at which the outside reaches an agent. A recording listens at them, and a replay answers at them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from bdi.runtime.outcomes import Outcome, Pending
from bdi.terms.term import Terms

if TYPE_CHECKING:
    from bdi.runtime.resident import Resident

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
    method: Callable[Concatenate[Resident, Arguments], Result],
) -> Callable[Concatenate[Resident, Arguments], Result]:
    """Marks a way in which the host changes an agent. Its arguments are data, and it calls no other input."""
    name = method.__name__
    INPUTS[name] = method

    @wraps(method)
    def noted(resident: Resident, /, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if resident.kernel.journal is not None and not resident.kernel.is_muted:
            resident.kernel.journal.note(resident.name, name, args)
        return method(resident, *args, **keywords)

    return noted
