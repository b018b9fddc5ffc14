"""Unwinding an intention's stack after a step has failed, to the nearest goal that has failure plans."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame
from bdi.core.failure import UNKNOWN_OUTCOME, Failure
from bdi.core.intention import Intention
from bdi.terms.term import Atom

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore

_FAILURES_KEPT = 32


def handle_failure(core: AgentCore, intention: Intention, failed: Frame, failure: Failure) -> None:
    """Give the failure to the nearest goal with failure plans. As in Jason, the intention ends if none applies."""
    if intention in core.mailbox.delegated_intentions:  # the agent that asked answers for it
        failure.is_intended = True
    core.stop_waiting(intention)
    if intention.has_ended:
        return
    core.recent_failures = core.recent_failures or deque(maxlen=_FAILURES_KEPT)
    kept = (failed[0], BOTTOM, *failed[2:]) if failure.error == "stack_overflow" else failed
    core.recent_failures.append((core.now(), intention.id, kept, failure))
    if (hook := core.observers.step_failed) is not None:
        hook(core, intention, failed, failure)
    calls = list(filter(frames.event_of, frames.stack(failed))) if core.program.observes else []
    for call in calls[:1]:
        core.note_states(call, "failed", reason=Atom(failure.error))
    event = frames.event_of(failed)
    if event and event.operator in ("-!", "-?") and failure.error == "no_applicable" and intention.failure:
        failure = intention.failure
        failed = (frames.answers_to(event._replace(operator=f"+{event.operator[1]}"), lambda *_: None), *failed[1:])
    elif _call_failure_plans(core, intention, failed, failure):
        for call in calls[:1]:
            core.note_states(call, "executing", reason=Atom("has_failure_plan"))
        return
    for depth, call in enumerate(calls):
        core.note_states(call, *(("failed", "finished") if depth else ("finished",)))
    failure.note_stack(failed)
    core.complete(intention, failure)


def abandon(core: AgentCore, intention: Intention, frame: Frame) -> None:
    """Undo what a marker stands for, as it is taken off the stack without being run."""
    if frame[0] is frames.leave_atomic:
        core.unlock(intention)
    elif frame[0] is frames.leave_guarded:
        frame[2].cancel()


def _call_failure_plans(core: AgentCore, intention: Intention, failed: Frame, failure: Failure) -> bool:
    """Cut the stack back to a goal with failure plans, and call those next. Return False if there is none."""
    for frame in frames.stack(failed):
        event = frames.event_of(frame)
        if event is None:
            abandon(core, intention, frame)
        elif event.operator == "-!" and intention.failure is not None and UNKNOWN_OUTCOME in frame[2]:
            failure.in_doubt_about(intention.failure.in_doubt)  # the failure plan did not settle it
        elif event.operator in ("+!", "+?"):
            handler = event.key(f"-{event.operator[1]}")
            if core.program.has_plans(handler):
                caller = frame[1]
                if caller[0] is frames.open_arguments:
                    for variable in caller[2]:
                        variable.ref = None
                    caller = caller[1]
                annots = failure.annotating(frame[2])
                intention.frame = (core.code[handler], caller, annots, *frame[3:])
                intention.failure = failure
                return True
    return False
