"""The messages of the paper's internal queue. Any module may send one, and only the goal manager acts on them.

Each class has a `kind`, which is its name in snapshots and, for the first seven, in the paper.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from bdi.lifecycle.reasons import Reason

if TYPE_CHECKING:
    from bdi.core.failure import Failure
    from bdi.lifecycle.conflicts import Candidate, Contest
    from bdi.lifecycle.goals import LiveGoal, Poster
    from bdi.lifecycle.options import Option, Run
    from bdi.lifecycle.states import State


@dataclass(slots=True, eq=False)
class GoalMessage:
    """A request to change a goal, with the reason that traces and `why` will give."""

    kind: ClassVar[str]
    goal: LiveGoal
    reason: Reason


@dataclass(slots=True, eq=False)
class Activate(GoalMessage):
    """Run an option that nothing blocks."""

    kind = "ADD-I-Q"
    option: Option


@dataclass(slots=True, eq=False)
class ReplaceAlternative(GoalMessage):
    """Run an option in place of the goal's Active alternative."""

    kind = "BEST-ALT"
    chosen: Candidate


@dataclass(slots=True, eq=False)
class Preempt(GoalMessage):
    """Suspend an option's blockers, and run it."""

    kind = "BEST-T-GS"
    chosen: Candidate


@dataclass(slots=True, eq=False)
class Prevent(GoalMessage):
    """Make the goal wait until one of the contests that it lost may end differently."""

    kind = "PREVENTED"
    contests: list[Contest]
    next_review: float = inf


@dataclass(slots=True, eq=False)
class End(GoalMessage):
    """End the goal in this state."""

    kind = "DELETE"
    state: State


class MakeNew(GoalMessage):
    """The goal has no option left, or has waited too long for one."""

    kind = "NEW"


@dataclass(slots=True, eq=False)
class MakeReady(GoalMessage):
    """Send the goal to the filter. Its options are worked out again, unless it still has the ones given here."""

    kind = "READY"
    options: tuple[Option, ...] | None = None


class Created(GoalMessage):
    """The goal has just been made, and is in no queue yet."""

    __slots__ = ()
    kind = "CREATED"


class TurnUrgent(GoalMessage):
    """Make the goal and its subgoals urgent."""

    kind = "URGENT"


@dataclass(slots=True, eq=False)
class Suspend(GoalMessage):
    """Break a deadlock by suspending the goal until another stops running."""

    kind = "SUSPEND"
    by: LiveGoal


class Unsuspend(GoalMessage):
    """The goal need no longer wait for the one that suspended it."""

    kind = "RELEASE"


class HandlerOverdue(GoalMessage):
    """The handler that posted the goal has taken too long, so urgent goals no longer give way to it."""

    kind = "OVERDUE"


class Review(GoalMessage):
    """The goal has been held or let go, or a plan that waits for it has paused or gone on."""

    kind = "REVIEW"


@dataclass(slots=True, eq=False)
class Regroup(GoalMessage):
    """The plans that wait for the goal have changed. `joined` is given if the only change is one more of them."""

    kind = "REGROUP"
    joined: Poster | None = None


@dataclass(slots=True, eq=False)
class RunMessage(GoalMessage):
    """News of one run of a plan. It is ignored if the goal has another run by the time that it is read."""

    run: Run


class InConditionFalse(RunMessage):
    """The plan's `while` is false, so its goal must wait."""

    kind = "ADD-W-Q"


class PlanEnded(RunMessage):
    """The plan has taken its last step."""

    __slots__ = ()
    kind = "PLAN-ENDED"


class PlanFailed(RunMessage):
    """The plan has failed. The reason holds the failure."""

    kind = "PLAN-FAILED"


class PostedAgain(RunMessage):
    """The plan has ended by posting its own goal."""

    kind = "POSTED-AGAIN"


Decision: TypeAlias = Activate | ReplaceAlternative | Preempt | Prevent
"""What the filter can answer."""


def plan_failed(run: Run, failure: Failure, **details: Any) -> PlanFailed:
    """Make the message that a run has failed."""
    reason = Reason("plan_failed", {"failure": failure, "plan": run.option.plan.reference, **details})
    return PlanFailed(run.goal, reason, run)
