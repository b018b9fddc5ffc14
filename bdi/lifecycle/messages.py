"""The internal message queue's entries. The other modules send them, and only the goal manager acts on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from bdi.lifecycle.reasons import Reason

if TYPE_CHECKING:
    from bdi.core.failure import Failure
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.options import Run

Kind: TypeAlias = Literal[
    # The paper's.
    "ADD-I-Q",  # the subject is an option
    "BEST-ALT",  # the subject of these two is a candidate, whose blockers must give way
    "BEST-T-GS",
    "PREVENTED",  # the subject is the contests that it lost
    "DELETE",  # the subject is the state that it ends in
    "NEW",
    "READY",
    # Ours.
    "CREATED",
    "URGENT",
    "SUSPEND",  # by the goal that is the subject, to break a deadlock
    "RELEASE",  # from the goal that suspended it
    "OVERDUE",  # the handler that posted it has taken too long
    "REVIEW",  # it is held or let go, or a plan that waits for it has paused or gone on
    "REGROUP",  # someone has joined it, or stopped waiting for it
    "ADD-W-Q",  # its plan's in-condition is false. The subject of these four is the run
    "PLAN-ENDED",
    "PLAN-FAILED",
    "POSTED-AGAIN",
]


class GoalMessage(NamedTuple):
    kind: Kind
    goal: LiveGoal
    reason: Reason
    subject: Any = None


Queued: TypeAlias = tuple[Kind, "LiveGoal", Reason, Any]
"""A `GoalMessage`, or where every goal sends one, the plain tuple that is quicker to make."""


def plan_failed(run: Run, failure: Failure, **details: Any) -> GoalMessage:
    reason = Reason("plan_failed", {"failure": failure, "plan": run.option.plan.reference, **details})
    return GoalMessage("PLAN-FAILED", run.goal, reason, run)
