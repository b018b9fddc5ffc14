"""The internal message queue's entries. The other modules send them, and only the goal manager acts on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from bdi.lifecycle.reasons import Reason

if TYPE_CHECKING:
    from bdi.execution.failure import Failure
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.options import Run

Kind: TypeAlias = Literal[
    # The paper's. The subject of the first three is an option; of PREVENTED, the contests; of DELETE, the end state.
    "ADD-I-Q",
    "BEST-ALT",
    "BEST-T-GS",
    "PREVENTED",
    "DELETE",
    "NEW",
    "READY",
    # Ours.
    "CREATED",
    "ADD-W-Q",  # its plan's in-condition is false
    "URGENT",
    "SUSPEND",  # by the goal in `others`, to break a deadlock
    "RELEASE",  # from the goal that suspended it
    "OVERDUE",  # the handler that posted it has taken too long
    "REVIEW",  # it is held or let go, or a plan that waits for it has paused or gone on
    "REGROUP",  # someone has joined it, or stopped waiting for it
    "PLAN-ENDED",  # the subject of these three is the run
    "PLAN-FAILED",
    "POSTED-AGAIN",
]


class Message(NamedTuple):
    kind: Kind
    goal: LiveGoal
    reason: Reason
    subject: Any = None
    others: Sequence[LiveGoal] = ()


def plan_failed(run: Run, failure: Failure, **details: Any) -> Message:
    reason = Reason("plan_failed", {"failure": failure, "plan": run.option.plan.reference, **details})
    return Message("PLAN-FAILED", run.goal, reason, run)
