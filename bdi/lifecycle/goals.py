"""The records that an agent keeps of its live motives, goals and handlers."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Final, Protocol, TypeAlias

from bdi.beliefs.watching import Watch
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.core.scheduler import Timer
from bdi.lifecycle.claims import Want
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.specs import GoalSpec, MotiveSpec, PlanSpec
from bdi.lifecycle.states import NEW, SUSPENDED, State
from bdi.model import Goal
from bdi.terms.term import Terms

Waiter: TypeAlias = Run | Intention
"""What a handler can hold up: a plan that has yet to go on, or an intention."""

DEFAULT_PRIORITY = Goal.default("priority")
UNPROTECTED = -1
ABOVE_EVERY_PRIORITY = 2
_PARENTS = attrgetter("parents")
_CHILDREN = attrgetter("children")


class Principal(Protocol):
    """What a subgoal inherits from: its parent, or the terms on which another agent has delegated the work."""

    deadline: float
    priority: float
    utility: float
    is_urgent: bool
    has_implied_urgency: bool
    revision_callbacks: dict[Callable[[], None], None] | None
    """Called when one of the above has changed, for the work that it has delegated."""


class Poster(Protocol):
    """An intention's wait for a managed goal that it has posted."""

    intention: Intention
    run: Run | None
    """The run that the intention works for, if it works for one."""
    parent: LiveGoal | None
    principal: Principal | None

    @property
    def serves(self) -> Handler | None:
        """The handler that waits for the goal, directly or through its ancestors."""

    def detach(self) -> None:
        """Stop being one of the goal's posters."""


@dataclass(slots=True, eq=False, repr=False)
class Handler:
    """A running `cleanup`, `on_pause`, `on_resume` or `on_deliberate`, or interrupted work that has yet to stop."""

    core: AgentCore[Any, Any]
    """Its agent."""
    intention: Intention
    clause: str
    label: Label
    """The label of the goal that it is for."""
    file: str
    line: int
    timer: Timer | None = None
    is_overdue: bool = False
    waiters: dict[Waiter, None] = field(default_factory=dict)


def unfinished(handlers: Iterable[Handler]) -> tuple[Handler, ...]:
    """Return those of the handlers that are still running, each once."""
    return tuple({handler: None for handler in handlers if not handler.intention.has_ended})


@dataclass(slots=True, eq=False, repr=False)
class LiveMotive:
    """One motive, or for a motive with parameters, one instance of it."""

    spec: MotiveSpec
    args: Terms
    watch: Watch[LiveMotive] = field(init=False)
    values: Terms = ()
    amounts: Mapping[str, float] = field(default_factory=dict)
    priority: float = DEFAULT_PRIORITY
    intensity: float = 0
    is_on: bool = False

    goals: dict[LiveGoal, None] = field(default_factory=dict)
    has_sources: bool = False
    """The goal generator has a solution of a `when` for it."""
    active: LiveGoal | None = None
    dirty_urgency: dict[LiveGoal, None] = field(default_factory=dict)
    """Goals that will turn urgent once no alternative is active."""

    is_committed: bool = False
    actions_taken: int = 0
    cues: frozenset[Terms] = frozenset()
    """The solutions that `reconsider` had when it was last looked at."""
    cues_watch: Watch[LiveMotive] | None = None
    handler: Handler | None = None
    """Its latest `on_deliberate`."""

    @property
    def label(self) -> Label:
        """The motive's name and arguments."""
        return Label(self.spec.motive.head.full_name, self.args)

    @property
    def is_urgent(self) -> bool:
        """Whether its intensity has reached its `urgent_at`."""
        return self.is_on and self.intensity >= self.amounts.get("urgent_at", math.inf)


@dataclass(slots=True, eq=False, repr=False)
class LiveGoal:
    """The paper's goal record. It is also the model that the state machine moves."""

    core: Final[AgentCore[Any, Any]]
    """Its agent. The goals of agents that share resources meet in the same queues."""
    id: Final[int]
    """Goals are numbered by age, and those of agents that share resources in one series."""
    spec: Final[GoalSpec]
    label: Final[Label]
    values: Final[Terms]
    """The values of the declaration's variables."""
    args: Terms
    """What plans are chosen by. They change only when a plan ends by posting its own goal again."""
    result: Terms
    annots: Terms
    amounts: Mapping[str, float]
    reason: Reason
    born: Final[int]
    """The number of the first cycle that saw it."""
    created: Final[float]
    since: float
    begin: float
    posters: dict[Poster, None]

    state: State = NEW
    is_running: bool = False
    """An Active goal is running (the paper's I_Q), or waiting for a plan (W_Q)."""
    is_urgent: bool = False
    has_implied_urgency: bool = False
    """It is urgent only because of what a plan `takes`, so the look-ahead says whether it may displace others."""
    is_interrupted: bool = False
    was_prevented: bool = False
    is_held: bool = False
    """It has been suspended by `.suspend`, or because the host has stopped running the agent."""
    is_paused_by_host: bool = False
    """Only its handle's `resume` ends this pause."""
    is_independent: bool = False
    """The agent wants it for its own sake, whether or not a plan waits for it."""

    host_clauses: Mapping[str, Any] | None = None
    """Those that the host has given it. A priority or a utility among them overrides the declaration's."""

    motive: LiveMotive | None = None
    """None while it is a part of the plan of another goal of that motive."""
    motive_key: tuple[MotiveSpec, Terms] | None = None
    priority: float = DEFAULT_PRIORITY
    utility: float = DEFAULT_PRIORITY
    deadline: float = math.inf
    urgent_from: float = math.inf
    patience_ends: float = math.inf
    next_review: float = math.inf
    """When the filter is to look at it again, if the look-ahead has had it wait."""

    aims: tuple[Want, ...] = ()
    """What it claims even with no plan. Its motive, if it has one, comes first."""
    options: tuple[Option, ...] = ()
    run: Run | None = None
    failed: set[Hashable] | None = None
    """The keys of the options that have failed."""
    failure: Failure | None = None
    retries: int = 0

    children: dict[LiveGoal, int] | tuple[()] = ()
    """Each with the number of its plan's strands that wait for it. Most goals have none, and are spared the dict."""
    serves: Handler | None = None
    """The handler that waits for it, or for an ancestor of it."""
    suspended_by: LiveGoal | None = None
    handlers: tuple[Handler, ...] = ()
    """What must finish before its next plan, or its next handler, takes a step."""
    done_callbacks: list[Callable[[LiveGoal], None]] | tuple[()] = ()
    revision_callbacks: dict[Callable[[], None], None] | None = None

    # Each of these is set by one module: the options' watch by APU, the worth's by MU, and the rest by DTUM.
    alarm: Timer | None = None
    options_watch: Watch[LiveGoal] | None = None
    target_watch: Watch[LiveGoal] | None = None
    drop_watch: Watch[LiveGoal] | None = None
    urgent_watch: Watch[LiveGoal] | None = None
    worth_watch: Watch[LiveGoal] | None = None

    def __repr__(self) -> str:
        return f"<goal {self.label}, {self.state}>"

    def __lt__(self, other: LiveGoal) -> bool:
        return self.id < other.id

    @property
    def rank(self) -> tuple[int, float, float, int]:
        """The key that orders Ready goals: a handler's subgoals, the paper's RED1 to RED4, priority, utility, age."""
        category = 1 if self.is_urgent else 2 if self.is_interrupted else 3 if self.was_prevented else 4
        return category if self.serves is None else 0, -self.priority, -self.utility, self.id

    @property
    def retired_plans(self) -> set[PlanSpec]:
        """The plans that it has begun or that have failed for it, and that an edit of the file has taken away."""
        tried: list[PlanSpec] = [key[0] for key in self.failed or ()]  # type: ignore[index]
        return {plan for plan in (*tried, *([self.run.option.plan] if self.run else ())) if plan.is_retired}

    @property
    def has_stated_urgency(self) -> bool:
        """Whether it is urgent for a cause that the author has stated."""
        return self.is_urgent and not self.has_implied_urgency

    @property
    def rival(self) -> LiveGoal | None:
        """The other goal of its motive that is Active, if there is one."""
        return None if self.motive is None or self.motive.active is self else self.motive.active

    @property
    def is_committed(self) -> bool:
        """Whether no alternative may replace it, however good."""
        if self.run is not None and self.run.unrepeatable and self.run.action_in_doubt():
            return True
        return self.is_running and self.motive is not None and (self.motive.is_committed or self.serves is not None)

    @property
    def parents(self) -> list[LiveGoal]:
        """The goals whose plans wait for it."""
        return [poster.parent for poster in self.posters if poster.parent is not None]

    def name_for(self, other: LiveGoal) -> str:
        """Return its label as text, with the name of its agent if that is not the other goal's."""
        return str(self.label) if self.core is other.core else f"{self.core.name}'s {self.label}"

    def as_cause(self, other: LiveGoal) -> dict[str, Any]:
        """Return the details by which a reason of the other goal names this one, and its agent if that differs."""
        return {"by": self.label} if self.core is other.core else {"by": self.label, "agent": self.core.name}

    def notify_revised(self) -> None:
        """Tell the work that it has delegated that its deadline, worth or urgency has changed."""
        for tell in self.revision_callbacks or ():
            tell()

    def ancestors(self) -> Iterator[LiveGoal]:
        """Yield the goals that wait for this one, directly or not, nearest first."""
        return _reachable(self, _PARENTS)

    def descendants(self) -> Iterator[LiveGoal]:
        """Yield the goals that this one waits for, directly or not, nearest first."""
        return _reachable(self, _CHILDREN)

    def net_utility(self, *, whole: bool = False) -> float:
        """Return the net utility of what is left of its plan, or of the `whole` plan. It is 0 if it has none."""
        return 0 if self.run is None else self.run.option.net_utility(self.utility, whole=whole)

    def protection(self) -> float:
        """Return the priority that a goal must be above to suspend this one, for its own sake or a descendant's."""
        if not self.children:
            return self.own_protection()
        return max(goal.own_protection() for goal in (self, *self.descendants()))

    def own_protection(self) -> float:
        """Return its `protection`, leaving its descendants aside."""
        if self.serves is not None and not self.serves.is_overdue:
            return ABOVE_EVERY_PRIORITY
        return self.priority if self.is_urgent else UNPROTECTED


def dependants(goals: Iterable[LiveGoal], *, pausing: bool = True) -> list[LiveGoal]:
    """List, deepest first, the descendants that must stop if these goals' plans pause or, unless `pausing`, end."""
    found = list(goals)
    stopping, roots = set(found), len(found)
    for place, parent in enumerate(found):
        if pausing and place >= roots and parent.state is SUSPENDED:
            continue
        for child in parent.children:
            if child in stopping or child.is_independent:
                continue
            if all(poster.parent in stopping or (pausing and poster.intention.pauses) for poster in child.posters):
                stopping.add(child)
                found.append(child)
    return found[: roots - 1 : -1]


def _reachable(start: LiveGoal, neighbours: Callable[[LiveGoal], Iterable[LiveGoal]]) -> Iterator[LiveGoal]:
    seen, pending = {start}, [start]
    for goal in pending:
        for other in neighbours(goal):
            if other not in seen:
                seen.add(other)
                pending.append(other)
                yield other
