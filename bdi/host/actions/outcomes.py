"""The result of calling the host's code, as data. It is all that the agent learns, and all that a replay needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.host.actions.signatures import BadArgumentError, BadResultError
from bdi.terms.literals import literal
from bdi.terms.printing import show, show_literal
from bdi.terms.term import Terms
from bdi.terms.unification import unify_all

if TYPE_CHECKING:
    from bdi.host.actions.workers import Workers

_RAN = "ran, but "


class Outcome(NamedTuple):
    """The values that a call of the host's code gave, or what went wrong with it."""

    values: Terms = ()
    places: tuple[int, ...] = ()
    """The argument that each value is for."""
    problem: str = ""
    """What went wrong, if anything did. It follows the call in a message: "failed"."""
    exception: BaseException | None = None

    @classmethod
    def of(cls, error: BaseException) -> Outcome:
        """Build the outcome of a call that raised this exception."""
        if isinstance(error, BadArgumentError):
            return cls(problem=str(error))
        if isinstance(error, BadResultError):
            return cls(problem=f"{_RAN}{error}")
        # The traceback starts in the host's own code.
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_globals.get("__name__", "").startswith("bdi.host."):
            frames = frames.tb_next
        return cls(problem=f"raised {type(error).__name__}: {error}", exception=error.with_traceback(frames))

    @property
    def has_raised(self) -> bool:
        """Whether the host's code raised. A replay knows that, though it lacks the exception."""
        return self.problem.startswith("raised ")

    def failure(self, name: str, args: Terms, error: str = "action_failed") -> Failure:
        """Build the failure of the step that made this call."""
        message = f"{show_literal(name, args)} {self.problem}"
        return Failure(error, message, code=literal(name, args), exception=self.exception)

    def apply(self, core: AgentCore, name: str, args: Terms) -> Failure | None:
        """Bind an action's results to its arguments. Return the step's failure, or None if it succeeded."""
        if self.problem.startswith(_RAN):  # a retry would repeat what it has done
            return self.failure(name, args).in_doubt_about(core.unrepeatable(name, len(args)))
        if self.problem:
            return self.failure(name, args)
        if unify_all(tuple([args[place] for place in self.places]), self.values, core.trail):
            return None
        results = ", ".join(map(show, self.values))
        return Outcome(problem=f"returned {results}, which does not match").failure(name, args)


DONE = Outcome()
FAILED = Outcome(problem="failed")
CANCELLED = Outcome(problem="was cancelled")
NOT_STARTED = Outcome(problem="was cancelled before it began")
INTERRUPTED = Outcome(problem="was interrupted")

Report: TypeAlias = Callable[[Outcome], None]
Cancel: TypeAlias = Callable[[], object]


class Pending(NamedTuple):
    """An action that takes time. `launch` starts it, and returns a function that cancels it."""

    may_run_on: bool
    """Cancelling it may do nothing, as with a thread. A task, by contrast, unwinds."""
    timeout: float
    launch: Callable[[Workers, Report], Cancel]
