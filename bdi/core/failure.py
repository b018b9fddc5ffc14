"""Why a plan failed, as data: the annotations that a failure plan sees, and the report if there is none."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from bdi.compiler.failure_sites import NO_FILE, NO_PLAN, FailureSite
from bdi.compiler.frames import Frame, event_of, site_of, stack_of_plans
from bdi.compiler.runtime import PlanFailure
from bdi.compiler.unit import place_in_plan
from bdi.core.events import reads_the_same_later
from bdi.model import LoadError
from bdi.terms.literals import INDIRECT, SELF, merged
from bdi.terms.printing import show, show_literal
from bdi.terms.term import Atom, Struct, Term, TermError, Terms, Text, make_list, struct
from bdi.terms.unification import resolve

_ADVICE_START = "The outcome is unknown, and "
_MAX_GOALS_SHOWN = 12
_MAX_GOAL_SHOWN_LENGTH = 200
UNKNOWN_OUTCOME = Struct("outcome", (Atom("unknown"),))
WITH_NEW_KEY = " with a new key"
"""Follows the name of an action that is repeatable only with the same `action_key()`."""
_ANNOTATION_NAMES = frozenset({"code", "code_line", "code_src", "error", "error_msg"})


class HostError(Exception):
    """Wraps an exception that the host's own code raised, which is its `__cause__`."""


class Level(NamedTuple):
    """One goal on a stack, and where its plan stands."""

    goal: str
    file: str
    line: int


@dataclass
class Failure:
    """One failure of a step or a goal. `error` is its kind, as in a failure plan's `error(...)` annotation."""

    error: str
    message: str
    file: str = ""
    line: int = 0
    code: Term = field(default_factory=lambda: None)  # so that the class has no `code` to hide `__getattr__`
    exception: BaseException | None = None
    given: Terms = ()
    """The annotations that `.fail` was given."""
    levels: list[Level] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    is_intended: bool = False
    """The program asked for it, so it is not reported if no plan handles it."""
    in_doubt: str = ""
    """An action, as in `pay/1`, that is not repeatable and may have had its effect. Nothing else is then tried."""
    goal_id: int = 0
    """For `expired`, the managed goal that missed its deadline."""
    site: FailureSite | None = field(default=None, init=False, repr=False, compare=False)
    values: Terms = field(default=(), init=False, repr=False, compare=False)
    """If `step_failure` made it, these two stand for its `code` and its `message` until those are read."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Make a field that `step_failure` has left out."""
            if name == "code":
                self.code = resolve(self.site.step(self.values))
            elif name == "message":
                self.message = _text(self.code, self.site.message)
            elif name in ("levels", "causes"):
                setattr(self, name, [])
            return object.__getattribute__(self, name)

    @classmethod
    def of(cls, error: Exception, frame: Frame | None = None) -> Failure:
        """Make the failure for an exception. `frame` is the one whose code raised it."""
        if isinstance(error, FailedElsewhere):
            failure = error.failure
        elif isinstance(error, PlanFailure):
            failure = cls(error.error, _text(error.code, error.message), code=error.code)
        elif isinstance(error, HostError):
            failure = cls("action_failed", str(error), exception=error.__cause__)
        elif isinstance(error, RecursionError):
            failure = cls("ia_failed", "a term or a condition is nested too deeply")
        elif isinstance(error, TermError | ArithmeticError | LoadError):
            failure = cls("ia_failed", str(error), code=getattr(error, "code", None))
        else:
            failure = cls("ia_failed", f"{type(error).__name__}: {error}", exception=error)
        if not failure.line:
            failure.file, failure.line = _place(error, frame)
        return failure

    def in_doubt_about(self, action: str) -> Failure:
        """Note that the action's outcome is unknown, and add the ways out to the message. "" changes nothing."""
        if action and not self.in_doubt:
            name, _, arity = action.rpartition("/")
            call = f"{name}({', '.join('_' * int(arity))})" if int(arity) else name
            self.in_doubt = action
            self.message += (
                f". {_ADVICE_START}{name} is not repeatable, so no other plan or retry is tried. "
                "Handle that in a -! plan"
            )
            if name.endswith(WITH_NEW_KEY):
                return self
            self.message += f", or if it is safe to call again, declare `repeatable {call}.`"
            if self.error == "interrupted" and not name.startswith("."):
                self.message += " To let it finish during a pause, register it with cancellable=False"
        return self

    @property
    def advice(self) -> str:
        """The sentences at the end of the message that say what to do about an unknown outcome, or ""."""
        start = self.message.find(_ADVICE_START) if self.in_doubt else -1
        return "" if start < 0 else self.message[start:]

    @property
    def annotations(self) -> Terms:
        """The annotations that a failure plan's trigger can ask about, in the standard order."""
        usual: Terms = (
            struct("code", (Atom("no_code") if self.code is None else self.code,)),
            Struct("code_line", (self.line,)),
            Struct("code_src", (Text(self.file),)),
            Struct("error", (Atom(self.error),)),
            Struct("error_msg", (Text(self.message),)),
        )
        if self.in_doubt:
            usual += (UNKNOWN_OUTCOME,)
        if not self.given:
            return usual
        replaced = {annot.name for annot in self.given if isinstance(annot, Struct)} - {"error"}
        return merged(tuple([annot for annot in usual if annot.name not in replaced]), self.given)

    def annotating(self, annots: Terms) -> Terms:
        """Return the annotations of the goal that failed, merged with the failure's own."""
        return self.annotations + SELF if annots is SELF and not self.given else merged(annots, self.annotations)

    def note_stack(self, frame: Frame | None) -> None:
        """Add the goals on this stack to those that the report lists."""
        room = _MAX_GOALS_SHOWN + 1 - len(self.levels)
        self.levels += islice(_levels(frame, None if self.levels else (self.file, self.line)), max(room, 0))

    def __str__(self) -> str:
        message = f"{self.message} {show(make_list(self.given))}" if self.given else self.message
        lines = [f"{self.file}:{self.line}: {message}" if self.line else message]
        lines += [f"  {cause}" for cause in self.causes]
        for level in self.levels[:_MAX_GOALS_SHOWN]:
            lines.append(f"  in {level.goal} ({level.file}:{level.line})" if level.line else f"  in {level.goal}")
        if len(self.levels) > _MAX_GOALS_SHOWN:
            lines.append("  and more")
        if self.exception is not None:
            lines.append("".join(traceback.format_exception(self.exception)).rstrip())
        return "\n".join(lines)


def step_failure(frame: Frame) -> Failure:
    """Make the failure for a `fail` frame."""
    failure = object.__new__(Failure)
    site = failure.site = frame[2]
    values = failure.values = frame[3:]
    failure.error = site.error
    failure.file, failure.line = (None if site.is_placed else _nearest_place(frame[1])) or (site.file, site.line)
    if not reads_the_same_later(values):
        failure.message  # noqa: B018 - reading it makes it
    return failure


class FailureAnnotations:
    """The annotations in the call of a failure plan. Most plans ask for none, or only for `error`."""

    __slots__ = ("_all", "_failure", "_own")

    def __init__(self, failure: Failure, own: Terms) -> None:
        self._failure = failure
        self._own = own
        """Those of the goal that failed."""
        self._all: Terms = ()

    def __iter__(self) -> Iterator[Term]:
        self._all = self._all or self._failure.annotating(self._own)
        return iter(self._all)

    def candidates(self, pattern: Term) -> Iterable[Term]:
        """Return, in order, the annotations that may have the pattern's name."""
        if not isinstance(pattern, Struct) or pattern.name == INDIRECT:
            return self
        if pattern.name not in _ANNOTATION_NAMES:
            return self._own
        site, own = self._failure.site, self._own
        if site and pattern.name == "error" and (own is SELF or all(getattr(it, "name", "") != "error" for it in own)):
            return site.error_annotations
        return self


class FailedElsewhere(Exception):  # noqa: N818 - it carries a failure that has a name already
    """Carries a failure into the intention that was waiting for its outcome."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def raise_failure(_: object, frame: Frame) -> None:
    """Run a frame that holds a failure, by failing its intention's step with it."""
    raise FailedElsewhere(frame[2])


def _text(step: Term, message: str) -> str:
    try:
        text = message if step is None else f"{show(step)} {message}"
    except RecursionError:
        return f"a step {message}"
    return text if len(text) <= 2 * _MAX_GOAL_SHOWN_LENGTH else f"{text[:_MAX_GOAL_SHOWN_LENGTH]}... {message}"


def _place(error: Exception, frame: Frame | None) -> tuple[str, int]:
    place = place_in_plan(error.__traceback__)
    had_no_plan = isinstance(error, PlanFailure) and error.error in NO_PLAN
    if place is not None and place[0] != NO_FILE and not had_no_plan:
        return place
    return _nearest_place(frame) or place or ("", 0)


def _nearest_place(frame: Frame | None) -> tuple[str, int] | None:
    """Return the file and line at which the innermost plan on the stack stands."""
    while frame is not None:
        if (site := site_of(frame)) is not None and site.line:
            return site.file, site.line
        frame = frame[1]
    return None


def _levels(frame: Frame | None, place: tuple[str, int] | None) -> Iterator[Level]:
    for each in stack_of_plans(frame):
        if (event := event_of(each)) is not None:
            try:
                goal = show_literal(event.name, each[3:])[:_MAX_GOAL_SHOWN_LENGTH]
            except RecursionError:
                goal = f"{event.name}(...)"
            yield Level(event.operator + goal, *(place or ("", 0)))
            place = None
        elif place is None and (site := site_of(each)) is not None:
            place = site.file, site.line
