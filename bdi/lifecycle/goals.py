"""What an agent keeps about each live motive and goal, its options, and the plan that it is running."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.execution.scheduler import Timer
from bdi.lifecycle.claims import Want
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.specs import GoalSpec, MotiveSpec, PlanSpec
from bdi.lifecycle.states import NEW, State
from bdi.terms.term import Terms

if TYPE_CHECKING:
    from bdi.lifecycle.subgoals import ChildWait

DEFAULT_PRIORITY = 0.5
_UNSTATED = Reason("created")


class LiveMotive:
    """One motive, or for a motive with parameters, one instance of it."""

    __slots__ = (
        *("actions_taken", "active", "amounts", "args", "cues", "cues_watch", "goals", "handler", "intensity"),
        *("is_committed", "is_on", "priority", "sources", "spec", "urging", "values", "watch"),
    )

    watch: Watch[LiveMotive]

    def __init__(self, spec: MotiveSpec, args: Terms) -> None:
        self.spec = spec
        self.args = args
        self.values: Terms = ()
        self.amounts: Mapping[str, float] = {}
        self.priority = DEFAULT_PRIORITY
        self.intensity = 0.0
        self.is_on = False
        self.goals: dict[LiveGoal, None] = {}
        self.sources: dict[Any, None] = {}
        """The goal generator's reasons to create a goal for it."""
        self.active: LiveGoal | None = None
        self.urging: dict[LiveGoal, None] = {}
        """Goals that will turn urgent once no alternative is active."""
        self.is_committed = False
        self.actions_taken = 0
        self.cues: set[Terms] = set()
        """The solutions that `reconsider` had when it was last looked at."""
        self.cues_watch: Watch[LiveMotive] | None = None
        self.handler: Intention | None = None

    @property
    def label(self) -> Label:
        return Label(self.spec.motive.head.full_name, self.args)

    @property
    def is_urgent(self) -> bool:
        return self.is_on and self.intensity >= self.amounts.get("urgent_at", math.inf)


class Option:
    """A plan with one solution of its context; or, if it has a `run`, what remains of an interrupted one."""

    __slots__ = ("amounts", "args", "key", "plan", "reliability", "run", "values", "wants")

    def __init__(
        self,
        plan: PlanSpec,
        key: Hashable,
        values: Terms,
        args: Terms,
        amounts: Mapping[str, float],
        wants: tuple[Want, ...],
    ) -> None:
        self.plan = plan
        self.key = key
        self.values = values
        self.args = args
        self.amounts = amounts
        self.wants = wants
        self.reliability = amounts.get("reliability", 1)
        self.run: Run | None = None

    @property
    def share_left(self) -> float:
        return 1 if self.run is None else self.run.share_left()

    def net_utility(self, utility: float, *, whole: bool = False) -> float:
        """The paper's formula 9. Rounding lets figures that are equal on paper tie."""
        cost = self.amounts.get("cost", 0)
        if cost and self.run is not None and not whole:
            cost *= self.run.share_left()
        return (self.reliability * (utility + 1 - cost) * 5e11 + 0.5) // 1 / 1e12


class Run:
    """One execution of an option, from when it is chosen until it ends or is discarded."""

    __slots__ = (
        *("errand", "established", "expires", "goal", "guard", "has_ended", "intention", "is_finishing", "is_going"),
        *("is_launched", "option", "owes_on_resume", "undone"),
    )

    def __init__(self, goal: LiveGoal, option: Option) -> None:
        self.goal = goal
        self.option = option
        self.intention: Intention | None = None
        """None until its first step is due."""
        self.is_launched = False
        self.is_going = False
        """Nothing that must come first is left: its steps are being taken."""
        self.has_ended = False
        """Its last step is done, and its effects may still be on their way."""
        self.is_finishing = False
        """It made its own goal's target true, so it runs on to its end."""
        self.expires = math.inf
        """When its `timeout`, or after its end its `settles`, runs out."""
        self.guard: Watch[Run] | None = None
        self.established: dict[tuple[GoalSpec, Terms], Terms] = {}
        """The subgoals with targets that it has achieved, each with its declaration's variables."""
        self.undone: list[tuple[GoalSpec, Terms, Terms]] | None = None
        """What is left to check, and to bring about if it is false, before it goes on."""
        self.errand: Intention | None = None
        """Pursues what is `undone`, or runs `on_resume`, before the plan goes on."""
        self.owes_on_resume = False

    def share_left(self) -> float:
        """The share of the plan's top-level steps that are not finished."""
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


class LiveGoal:
    """The paper's goal record. It is also the model that the state machine moves."""

    __slots__ = (
        *(
            "aims",
            "alarm",
            "amounts",
            "annots",
            "args",
            "begin",
            "born",
            "children",
            "created",
            "deadline",
            "drop_watch",
        ),
        *(
            "failed",
            "failure",
            "followers",
            "handlers",
            "id",
            "is_held",
            "is_independent",
            "is_interrupted",
            "is_running",
        ),
        *("is_urgent", "label", "motive", "options", "options_watch", "patience_ends", "posters", "priority", "reason"),
        *("result", "retries", "run", "since", "spec", "state", "suspended_by", "target_watch", "urgent_from"),
        *("urgent_watch", "utility", "values", "victims", "was_prevented", "worth_watch"),
    )

    def __init__(self, identity: int, spec: GoalSpec, values: Terms, args: Terms, annots: Terms, now: float) -> None:
        self.id = identity
        self.spec = spec
        self.values = values
        """Of the declaration's variables."""
        self.args = args
        """What plans are chosen by. They change only when a plan ends by posting its own goal again."""
        self.result = args
        self.annots = annots
        self.label = Label(spec.name, args, spec.need)
        self.amounts: Mapping[str, float] = {}
        self.state: State = NEW
        self.reason = _UNSTATED
        self.created = self.since = self.begin = now
        self.born = 0
        """The number of the first cycle that saw it."""
        self.motive: LiveMotive | None = None
        self.priority = self.utility = DEFAULT_PRIORITY
        self.deadline = self.urgent_from = self.patience_ends = math.inf
        self.is_urgent = self.is_interrupted = self.was_prevented = False
        self.is_running = False
        """An Active goal is running (the paper's I_Q), or waiting for a plan (W_Q)."""
        self.aims: tuple[Want, ...] = ()
        self.options: list[Option] = []
        self.run: Run | None = None
        self.failed: tuple[()] | set[Hashable] = ()
        self.failure: Failure | None = None
        self.retries = 0
        self.is_independent = False
        """The agent wants it for its own sake, whether or not a plan waits for it."""
        self.is_held = False
        """By `.suspend`."""
        self.posters: tuple[ChildWait, ...] = ()
        self.children: tuple[LiveGoal, ...] = ()
        self.suspended_by: LiveGoal | None = None
        self.victims: tuple[LiveGoal, ...] = ()
        self.handlers: tuple[Intention, ...] = ()
        """What must finish before its next plan, or its next handler, takes a step."""
        self.followers: tuple[Callable[[LiveGoal], None], ...] = ()
        self.alarm: Timer | None = None
        self.options_watch: Watch[LiveGoal] | None = None
        self.target_watch: Watch[LiveGoal] | None = None
        self.drop_watch: Watch[LiveGoal] | None = None
        self.urgent_watch: Watch[LiveGoal] | None = None
        self.worth_watch: Watch[LiveGoal] | None = None

    def __repr__(self) -> str:
        return f"<goal {self.label}, {self.state}>"

    def __lt__(self, other: LiveGoal) -> bool:
        return self.id < other.id

    @property
    def rank(self) -> tuple[int, float, float, int]:
        """The order of the ready queue: the paper's RED1 to RED4, then priority, utility and age."""
        category = 1 if self.is_urgent else 2 if self.is_interrupted else 3 if self.was_prevented else 4
        return category, -self.priority, -self.utility, self.id

    @property
    def parents(self) -> list[LiveGoal]:
        return [poster.parent for poster in self.posters if poster.parent is not None]

    def ancestors(self) -> Iterator[LiveGoal]:
        return _reachable(self, lambda goal: goal.parents)

    def descendants(self) -> Iterator[LiveGoal]:
        return _reachable(self, lambda goal: goal.children)

    def net_utility(self, *, whole: bool = False) -> float:
        """Of the plan that it is running."""
        return 0 if self.run is None else self.run.option.net_utility(self.utility, whole=whole)

    def protection(self) -> float:
        """The priority that a goal must be above to suspend this one, for its own urgency or a descendant's."""
        return max((goal.priority for goal in (self, *self.descendants()) if goal.is_urgent), default=-1)


def _reachable(start: LiveGoal, neighbours: Callable[[LiveGoal], Any]) -> Iterator[LiveGoal]:
    seen, pending = {start}, [start]
    for goal in pending:
        for other in neighbours(goal):
            if other not in seen:
                seen.add(other)
                pending.append(other)
                yield other
