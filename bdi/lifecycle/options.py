"""`Option`, a plan that applies to a goal with values for its variables, and `Run`, one execution of an option."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.core.intention import Intention
from bdi.lifecycle.claims import Want
from bdi.model import Plan
from bdi.terms.term import Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.specs import GoalSpec, PlanSpec

_DEFAULT_COST = Plan.default("cost")


@dataclass(slots=True, eq=False, repr=False)
class Option:
    """A plan with one solution of its context; or, if it has a `run`, what remains of an interrupted one.

    A plan that applies to any arguments on fixed terms is one option for all goals, with no values of its own.
    """

    plan: PlanSpec
    key: Hashable
    """The plan, with the values that its head, body and claims use."""
    values: Terms
    args: Terms
    amounts: Mapping[str, float]
    wants: tuple[Want, ...]
    reliability: float
    is_shared: bool = False
    run: Run | None = None

    def for_goal(self, goal: LiveGoal) -> Option:
        """Return a goal's own copy of a shared option."""
        values = goal.args if goal.args is goal.label.args else detached(goal.args)  # the same if they are ground
        return Option(self.plan, self.key, values, values, self.amounts, self.wants, self.reliability)

    @property
    def share_left(self) -> float:
        """The share of the plan's steps that are left to do. It is 1 unless the option is a remainder."""
        return 1 if self.run is None else self.run.share_left()

    @property
    def time_needed(self) -> float:
        """What is left of its `takes`, or infinity if it has none."""
        return self.amounts["takes"] * self.share_left if "takes" in self.amounts else math.inf

    def net_utility(self, utility: float, *, whole: bool = False) -> float:
        """Return the paper's formula 9 for what is left, or the `whole` plan. Rounding makes equal figures tie."""
        cost = self.amounts.get("cost", _DEFAULT_COST)
        if self.run is not None and cost and not whole:
            cost *= self.run.share_left()
        return (self.reliability * (utility + 1 - cost) * 5e11 + 0.5) // 1 / 1e12


@dataclass(slots=True, eq=False, repr=False)
class Run:
    """One execution of an option, from when it is chosen until it ends or is discarded."""

    goal: LiveGoal
    option: Option
    intention: Intention | None = None
    """None until its first step is due."""
    setup_intention: Intention | None = None
    """Brings about what the plan lacks, or runs `on_resume`, before the plan goes on."""
    guard: Watch[Run] | None = None
    expires: float = math.inf
    """When its `timeout`, or after its end its `settles`, runs out."""
    expected_end: float = math.inf
    """When it should end, by its `takes`, if it is not paused again."""

    settles: float = 0
    """After its end, how long its effects are given to show."""

    is_launched: bool = False
    is_going: bool = False
    """Nothing that must come first is left: its steps are being taken."""
    has_ended: bool = False
    """Its last step is done, and its effects may still be on their way."""
    is_finishing: bool = False
    """It made its own goal's target true, so it runs on to its end."""
    owes_on_resume: bool = False

    has_called_host: bool = False
    unrepeatable: str = ""
    """The first action that is not repeatable, as in `pay/1`, that it or a subgoal has called."""
    paused_in_doubt: str = ""
    """Such an action that was in doubt when the plan was paused. Until it goes on, its goal has no other option."""

    established: dict[tuple[GoalSpec, Terms], Terms] | None = None
    """Its needs, and the subgoals with targets that it has achieved, each with its declaration's variables."""
    established_limit: int = 64
    """How many of those it keeps before it forgets the ones that no longer hold."""
    lacked: tuple[tuple[int, ...], ...] = ()
    """Before each attempt to meet a need since it was launched, the places in `established` of what was false."""

    @property
    def has_started(self) -> bool:
        """Whether the plan has taken a step. Until then there is no remainder to keep, and nothing to undo."""
        intention = self.intention
        return intention is not None and (intention.frame[0] is not self.option.plan.body or intention.wait is not None)

    def note_call(self, unrepeatable: str, *, is_hosts: bool) -> None:
        """Note that the plan has called an action, and so have the plans that wait for its goal."""
        runs = [self]
        for run in runs:
            if (is_hosts and not run.has_called_host) or (unrepeatable and not run.unrepeatable):
                run.has_called_host |= is_hosts
                run.unrepeatable = run.unrepeatable or unrepeatable
                runs += [poster.run for poster in run.goal.posters if poster.run is not None]

    def note_doubt(self, action: str) -> None:
        """Note that the plan has gone on without the outcome of an action, so that no failure of it is definite."""
        self.paused_in_doubt = self.paused_in_doubt or action

    def action_in_doubt(self) -> str:
        """Name the action, if any, whose outcome would be unknown if the plan were given up now."""
        return self.own_doubt or next(filter(None, map(Intention.action_in_doubt, self.intentions_at_risk)), "")

    @property
    def own_doubt(self) -> str:
        """The action that is in doubt because the plan is paused, or has ended and its effects have yet to show."""
        return self.unrepeatable if self.has_ended else self.paused_in_doubt

    @property
    def intentions_at_risk(self) -> list[Intention]:
        """The intentions that work for it, if it has called an action that is not repeatable."""
        return (
            [each for each in (self.setup_intention, self.intention) if each is not None] if self.unrepeatable else []
        )

    def share_left(self) -> float:
        """Return the share of the plan's top-level steps that are not finished."""
        intention, steps = self.intention, len(self.option.plan.plan.body)
        if intention is None or not steps:
            return 1
        if intention.has_ended:
            return 0
        own = None
        for frame in frames.stack(intention.frame):
            own = frame if frames.site_of(frame) else own
        site = None if own is None else frames.site_of(own)
        if site is None or site.plan is not self.option.plan.plan:
            return 1 / steps
        if not site.path:
            return 1
        is_between_steps = own is intention.frame and intention.wait is None and len(site.path) == 1
        return (steps - site.path[0] - is_between_steps) / steps


def run_of(intention: Intention) -> Run | None:
    """Return the run of a managed goal's plan that the intention works for, if there is one."""
    return intention.owner if isinstance(intention.owner, Run) else None
