"""The places at which a plan can fail, and the frame that generated code returns there.

That frame is `(fail, failed frame, site, *values)`. The step itself is built from the values only if it is read.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from bdi.compiler.agent_protocol import AgentProtocol
from bdi.compiler.frames import Frame
from bdi.terms.term import Atom, Struct, Term, TermError, Terms
from bdi.terms.unification import resolve

NO_FILE = "<library>"
"""What tracebacks call the file of code that was built at run time."""
NO_PLAN = ("no_applicable", "no_relevant")
"""The errors of a goal that has no plan. Their place is the step that posted the goal."""


class FailureSite:
    """One way in which one step can fail: all that is known of the failure before the step runs."""

    __slots__ = ("error", "error_annotations", "file", "is_placed", "line", "message", "step")

    def __init__(self, error: str, message: str, file: str, line: int, step: Callable[[Terms], Term]) -> None:
        self.error = error
        self.message = message
        """What follows the step in the failure's text, as in "is not believed"."""
        self.file, self.line = file, line
        self.is_placed = file != NO_FILE and error not in NO_PLAN
        """False if the nearest plan on the stack gives a better place."""
        self.step = step
        """Builds the step as a term, from the frame's values."""
        self.error_annotations = _error_annotations(error)


@cache
def _error_annotations(error: str) -> Terms:
    return (Struct("error", (Atom(error),)),)


def fail(core: AgentProtocol, frame: Frame) -> None:
    """Fail a step. This frame is run in the turn that returned it, so no intention ever rests on one."""
    core.fail_step(frame)


def blamed(error: TermError, site: FailureSite, *values: Term) -> TermError:
    """Note on the error the step that a failure plan sees as its `code(...)`, and return the error."""
    if "code" not in error.__dict__:
        error.__dict__["code"] = resolve(site.step(values))
    return error
