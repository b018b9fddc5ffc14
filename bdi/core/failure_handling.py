"""Unwinding an intention's stack after a step has failed, to the nearest goal that has failure plans."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, EventKind, Frame
from bdi.compiler.program import OnDemand, Program
from bdi.core.failure import UNKNOWN_OUTCOME, Failure, FailureAnnotations, step_failure
from bdi.core.intention import Intention
from bdi.terms.term import Atom, Term

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore

_FAILURES_KEPT = 32
_UNDONE_MARKERS = frozenset({frames.leave_atomic, frames.leave_guarded})


def fail_step(core: AgentCore, frame: Frame) -> None:
    """Run the `fail` frame that a step of the running intention has returned."""
    handle_failure(core, core.intention, frame[1], step_failure(frame))


def fail_with(core: AgentCore, frame: Frame, error: Exception) -> None:
    """Fail the running intention at this frame, because its code has raised the error."""
    handle_failure(core, core.intention, frame, Failure.of(error, frame))


def handle_failure(core: AgentCore, intention: Intention, failed: Frame, failure: Failure) -> None:
    """Give the failure to the nearest goal with failure plans. As in Jason, the intention ends if none applies."""
    core.spare = None  # what is kept of a failure may refer to the intention
    if intention in core.mailbox.delegated_intentions:  # the agent that asked answers for it
        failure.is_intended = True
    if intention.wait is not None or core.goal_index is not None:
        core.stop_waiting(intention)
    if intention.has_ended:
        return
    core.recent_failures = core.recent_failures or deque(maxlen=_FAILURES_KEPT)
    kept = (failed[0], BOTTOM, *failed[2:]) if failure.error == "stack_overflow" else failed
    core.recent_failures.append((core.scheduler.clock.now(), intention.id, kept, failure))
    if (hook := core.observers.step_failed) is not None:
        hook(core, intention, failed, failure)
    calls = list(filter(frames.event_of, frames.stack(failed))) if core.program.observes else ()
    if calls:
        core.note_states(calls[0], "failed", reason=Atom(failure.error))
    event = frames.event_of(failed) if failure.error == "no_applicable" else None
    if event and event.operator in ("-!", "-?") and intention.failure:
        failure = intention.failure
        failed = (frames.answers_to(event._replace(operator=f"+{event.operator[1]}"), lambda *_: None), *failed[1:])
    elif _call_failure_plans(core, intention, failed, failure):
        if calls:
            core.note_states(calls[0], "executing", reason=Atom("has_failure_plan"))
        return
    for depth, call in enumerate(calls):
        core.note_states(call, *(("failed", "finished") if depth else ("finished",)))
    failure.note_stack(failed)
    core.lifecycle.note_unhandled(intention, failed, failure)
    core.complete(intention, failure)


def abandon(core: AgentCore, intention: Intention, frame: Frame) -> None:
    """Undo what a marker stands for, as it is taken off the stack without being run."""
    if frame[0] is frames.leave_atomic:
        core.unlock(intention)
    elif frame[0] is frames.leave_guarded:
        frame[2].cancel()


def _call_failure_plans(core: AgentCore, intention: Intention, failed: Frame, failure: Failure) -> bool:
    """Cut the stack back to a goal with failure plans, and call those next. Return False if there is none."""
    handlers, frame = core.program.shared[_handler_keys], failed
    while frame is not BOTTOM:
        event = frame[0].__dict__.get("event")
        if event is None:
            if frame[0] in _UNDONE_MARKERS:
                abandon(core, intention, frame)
        elif handler := handlers[event]:
            caller = frame[1]
            if caller[0] is frames.open_arguments:
                for variable in caller[2]:
                    variable.ref = None
                caller = caller[1]
            if failure.site is not None and not failure.in_doubt:
                annots: Iterable[Term] = FailureAnnotations(failure, frame[2])
            else:
                annots = failure.annotating(frame[2])
            intention.frame = (core.code[handler], caller, annots) + frame[3:]
            intention.failure = failure
            return True
        elif event.operator == "-!" and (last := intention.failure) and last.in_doubt and UNKNOWN_OUTCOME in frame[2]:
            failure.in_doubt_about(last.in_doubt)  # the failure plan did not settle it
        frame = frame[1]
    return False


def _handler_keys(program: Program) -> OnDemand[EventKind, str]:
    """Map each goal to the key of its failure plans, as in `-!go/1`, or to "" if it has none."""

    def handler_key(event: EventKind) -> str:
        key = event.key(f"-{event.operator[1:]}")
        return key if event.operator in ("+!", "+?") and program.has_plans(key) else ""

    return OnDemand(handler_key)
