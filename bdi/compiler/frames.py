"""An intention's stack, as data.

A frame is a tuple `(code, parent, *values)`, and `code(core, frame)` returns the frame to run next, or None
when the turn is over. Frames never change, and Python's own stack is not involved, so subgoals go to any depth
and an intention can be stopped between any two steps. There are three kinds:

- a *call*, `(dispatch, caller, annotations, *arguments)`, chooses a plan for a goal or an event. A failure's
  annotations are made when they are read, so take `tuple` of them before they go into a term;
- a *continuation*, `(rest_of_plan, call, *variables)`, or `(finish, call, site)` after a plan's last step;
- a *marker*, `(code, caller, ...)`, has something to do, or to undo, when the plan above it is left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from bdi.compiler.agent_protocol import AgentProtocol
from bdi.model import Plan
from bdi.terms.literals import literal
from bdi.terms.term import Term
from bdi.terms.unification import resolve, unbound

Frame: TypeAlias = tuple[Any, ...]
Code: TypeAlias = Callable[[Any, Frame], Frame | None]


class EventKind(NamedTuple):
    """The kind of event that a call frame's code answers, as in `+!`, `go`, 1."""

    operator: str
    name: str
    arity: int

    @classmethod
    def of(cls, key: str) -> EventKind:
        """Read a key such as `+!go/1`."""
        signature, _, arity = key.rpartition("/")
        width = 2 if signature[1:2] in ("!", "?") else 1
        return cls(signature[:width], signature[width:], int(arity))

    def key(self, operator: str = "") -> str:
        """Return the key, as in `+!go/1`, perhaps with another operator."""
        return f"{operator or self.operator}{self.name}/{self.arity}"


class Site(NamedTuple):
    """Where in the source a continuation stands: after the step at `path`, or before the body if that is empty."""

    file: str
    line: int
    plan: Plan | None
    path: tuple[int, ...]
    variables: tuple[str, ...] = ()
    outputs: frozenset[str] = frozenset()
    """The variables that the step has made. The code expects a `Var` for each, whether it is bound or not."""


def event_of(frame: Frame) -> EventKind | None:
    """Return the kind of event of a call frame, or None for any other frame."""
    event: EventKind | None = frame[0].__dict__.get("event")
    return event


def answers_to(event: EventKind, code: Code) -> Code:
    """Mark the code as the one for this kind of event, and return it."""
    code.__dict__["event"] = event
    return code


def site_of(frame: Frame) -> Site | None:
    """Return where a continuation stands in the source, or None for any other frame."""
    site: Site | None = frame[2] if frame[0] is finish else frame[0].__dict__.get("site")
    return site


def goal_of(call: Frame) -> Term:
    """Return a call frame's literal, with its annotations."""
    return resolve(literal(call[0].event.name, call[3:], tuple(call[2])))


def stack(frame: Frame | None) -> Iterator[Frame]:
    """Yield the frame and each one beneath it."""
    while frame is not None:
        yield frame
        frame = frame[1]


def finish(_: Any, frame: Frame) -> Frame:
    """Go on with the plan's caller. This is the code of the frame after a plan's last step."""
    caller: Frame = frame[1][1]
    return caller


def _end(core: AgentProtocol, _: Frame) -> None:
    core.complete()


def _unnamed(_: Any, frame: Frame) -> Frame:
    caller: Frame = frame[1]
    return caller


BOTTOM: Frame = (_end, None)


def unnamed_call(caller: Frame = BOTTOM) -> Frame:
    """Build the call frame for a body that no event chose: a managed goal's plan, or a block."""
    return (_unnamed, caller)


def is_unnamed_call(frame: Frame) -> bool:
    """Return True if `unnamed_call` built the frame."""
    return frame[0] is _unnamed


def requested(_: Any, __: Frame) -> Frame:
    """Go on to the bottom. This marker says that an outsider asked for the intention, and so may withdraw it."""
    return BOTTOM


def request_from(outsider: Term) -> Frame:
    """Build the lowest frame of an intention that an outsider asked for."""
    return (requested, BOTTOM, outsider)


def requester_of(frame: Frame) -> Term | None:
    """Return the outsider who asked for the intention that has this stack, or None."""
    return next((each[2] for each in stack(frame) if each[0] is requested), None)


def posted_at(caller: Frame, site: Site) -> Frame:
    """Put a note above the caller of where its goal was posted, in place of any earlier note.

    It is for a goal with no plan beneath it to give the place: an initial goal, or a loop's next round.
    The site has no plan and no path.
    """
    return (finish, caller[1] if _is_posting(caller) else (_unnamed, caller), site)


def _is_posting(frame: Frame) -> bool:
    return frame[0] is finish and frame[2].plan is None and not frame[2].path


def stack_of_plans(top: Frame | None) -> Iterator[Frame]:
    """Yield the frames of a stack, without the notes of `posted_at`."""
    frame = top
    while frame is not None:
        if _is_posting(frame):
            frame = frame[1][1]
        else:
            yield frame
            frame = frame[1]


def tail_frame(call: Frame, site: Site) -> Frame:
    """Build the continuation for a plan's last step.

    Plans with nothing left to do stay on the stack, for failure plans and `.intend` to find. Only the latest
    call of each goal is kept among them, so goals that end by posting each other run in constant memory.
    """
    frame = call[1]
    while frame[0] is finish:
        if (outer := frame[1])[0] is call[0]:
            return (finish, _without(call, outer), site)
        frame = outer[1]
    return (finish, call, site)


def _without(call: Frame, earlier: Frame) -> Frame:
    """Return the call, with an earlier one left out of the chain of last steps beneath it."""
    between, frame = [], call[1]
    while frame[1] is not earlier:
        between.append(frame)
        frame = frame[1][1]
    caller = earlier[1]
    if caller[0] is finish and _is_posting(caller):  # it was the place of the call that is left out
        caller = caller[1][1]
    for _, kept, kept_site in reversed(between):
        caller = (finish, (kept[0], caller) + kept[2:], kept_site)
    return (call[0], caller) + call[2:]


def tail_frame_past_markers(core: AgentProtocol, call: Frame, site: Site) -> Frame:
    """Do as `tail_frame`, where markers may stand between the plans. Run those of a dropped call now."""
    seen = {call[0]}
    frame: Frame = call[1]
    while True:
        while frame[0] in _PASSED_MARKERS:
            frame = frame[1]
        if frame[0] is not finish:
            return (finish, call, site)
        if frame[1][0] in seen:
            break
        seen.add(frame[1][0])
        frame = frame[1][1]
    kept: dict[Code, list[Frame]] = {}
    frame = (finish, call, site)
    while frame[0] is finish:
        level = [frame, frame[1]]
        while level[-1][1][0] in _PASSED_MARKERS:
            level.append(level[-1][1])
        frame = level[-1][1]
        if kept.setdefault(level[1][0], level) is not level:
            for marker in level[2:]:
                marker[0](core, marker)
    for level in reversed(kept.values()):
        for each in reversed(level):
            frame = (each[0], frame, *each[2:])
    return frame


def leave_atomic(core: AgentProtocol, frame: Frame) -> Frame:
    """Release the agent's lock. This marker stands under an atomic plan."""
    core.unlock()
    caller: Frame = frame[1]
    return caller


def enter_atomic(core: AgentProtocol, call: Frame) -> Frame:
    """Take the agent's lock. Return the call, over a marker that releases the lock if it was not held before."""
    return under(call, leave_atomic) if core.lock() else call


def open_arguments(_: Any, frame: Frame) -> Frame:
    """Go on with the caller. This marker holds the call's free variables, which a failure plan finds free."""
    caller: Frame = frame[1]
    return caller


def note_open_arguments(call: Frame) -> Frame:
    """Return the call, over an `open_arguments` marker if its arguments have variables with no value."""
    variables = tuple(unbound(call[3:]))
    return under(call, open_arguments, variables) if variables else call


def leave_observed(core: AgentProtocol, frame: Frame) -> Frame:
    """Raise the `^!` events for a goal that has been achieved. `enter_observed` puts this marker in place."""
    core.note_states(frame[2], "achieved", "finished")
    caller: Frame = frame[1]
    return caller


def enter_observed(core: AgentProtocol, call: Frame) -> Frame:
    """Raise the `^!` event for a goal that starts, and return its call over a `leave_observed` marker."""
    core.note_states(call, "executing")
    return under(call, leave_observed, (call[0], BOTTOM, *call[2:]))


def leave_guarded(_: Any, frame: Frame) -> Frame:
    """Cancel what watched over a goal that has ended, such as a deadline. The marker holds it."""
    frame[2].cancel()
    caller: Frame = frame[1]
    return caller


def under(call: Frame, marker: Code, *values: Any) -> Frame:
    """Return the call, with a marker between it and its caller."""
    return (call[0], (marker, call[1], *values), *call[2:])


def caller_past_markers(core: AgentProtocol, call: Frame) -> Frame:
    """Run the markers that a plan put under its own call, and return the frame beneath them."""
    caller: Frame = call[1]
    while caller[0] is open_arguments or caller[0] is leave_atomic or caller[0] is leave_observed:
        caller = caller[0](core, caller)
    return caller


_PASSED_MARKERS = (open_arguments, leave_observed)
BETWEEN_LAST_STEPS = frozenset({finish, *_PASSED_MARKERS})
"""The codes of the frames that can lie beneath a call that a plan's last step made."""
