"""Reading an intention's stack as goals, and ending those goals from outside their plans."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bdi.compiler import frames
from bdi.compiler.frames import EventKind, Frame
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.failure_handling import abandon, handle_failure
from bdi.core.intention import Intention


class StackedGoal(NamedTuple):
    """An event on a stack. `plan` is the frame at which its plan stands, or None if it has none yet."""

    intention: Intention
    event: EventKind
    call: Frame
    plan: Frame | None


def stacked_goals(intention: Intention) -> Iterator[StackedGoal]:
    """Yield the goals and events on the intention's stack, innermost first.

    A plan that ended by posting its own goal again is left out once that goal has a plan.
    """
    above: StackedGoal | None = None
    plan = None
    for frame in frames.stack(intention.frame):
        event = frames.event_of(frame)
        if event is None:
            site = frames.site_of(frame)
            plan = frame if site is not None and site.plan is not None else plan
            continue
        is_over = plan is not None and plan[0] is frames.finish and above is not None and above.call[1] is plan
        if not (is_over and above is not None and above.plan is not None and above.event == event):
            above = StackedGoal(intention, event, frame, None if frame is intention.frame else plan or frame)
            yield above
        plan = None


def succeed(core: AgentCore, intention: Intention, call: Frame) -> None:
    """Cut the stack back to a call, and go on as if its plan had ended well."""
    if call is intention.frame and core.program.observes:
        core.note_states(call, "achieved", "finished")
    _cut_back(core, intention, call)
    intention.frame = call[1]
    _carry_on(core, intention)


def fail(core: AgentCore, intention: Intention, call: Frame, failure: Failure) -> None:
    """Cut the stack back to a call, and fail that goal."""
    failure.in_doubt_about(intention.action_in_doubt())
    _cut_back(core, intention, call)
    handle_failure(core, intention, call, failure)
    _carry_on(core, intention)


def drop(core: AgentCore, intention: Intention) -> None:
    """End the intention at once, with no failure plan."""
    for pursuit in list(stacked_goals(intention)) if core.program.observes else ():
        core.note_states(pursuit.call, "dropped", "finished")
    intention.was_dropped = not intention.has_ended or intention.was_dropped
    core.complete(intention)


def _cut_back(core: AgentCore, intention: Intention, call: Frame) -> None:
    core.stop_waiting(intention)
    for frame in frames.stack(intention.frame):
        if frame is call:
            return
        abandon(core, intention, frame)


def _carry_on(core: AgentCore, intention: Intention) -> None:
    core.unsuspend(intention)
    if not intention.blocks and core.goes_on(intention):
        core.enqueue(intention)
