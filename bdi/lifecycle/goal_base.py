"""What all the lifecycle's modules share: the paper's queues of goals, its message queue, and the claims."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from bdi.beliefs.watching import Watch
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.lifecycle.agent_group import AgentGroup, join_sharing_group
from bdi.lifecycle.conflicts import Conflicts
from bdi.lifecycle.goals import Handler, LiveGoal
from bdi.lifecycle.look_ahead import LookAhead
from bdi.lifecycle.messages import Created, End, GoalMessage, MakeReady
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.requests import Requests
from bdi.lifecycle.specs import Specs
from bdi.lifecycle.states import ACTIVE, FAILED, LIVE, READY, State
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.term import BadValueError, Terms

HistoryEntry: TypeAlias = tuple[float, int, Label, State | None, Reason | None, State, Reason]
"""The time, the goal's id and label, its state and reason before, and its state and reason after."""
HISTORY_LENGTH = 1024


class GoalBase:
    """One agent's managed goals. It knows nothing of the modules that work on them."""

    # With the engine's own, these would be more attributes than CPython keeps in its quick form.
    __slots__ = (
        *("core", "specs", "ask", "messages", "enqueue", "queues", "waiting", "alive", "history", "conflicts"),
        *("prevented", "blocked", "victims", "cycles", "is_cut", "is_paused", "group", "is_sharing"),
    )

    def __init__(self, core: AgentCore) -> None:
        self.core = core
        self.specs: Specs = core.program.shared[Specs]
        self.ask = Requests()
        self.messages: deque[GoalMessage] = deque()
        self.enqueue = self.messages.append
        """Send a message to the goal manager from within a cycle. From anywhere else, use `send`."""
        self.queues: dict[State, dict[LiveGoal, None]] = {state: {} for state in LIVE}
        """Five of the paper's six queues. The one for Active has the goals that are running a plan."""
        self.waiting: dict[LiveGoal, None] = {}
        """The sixth queue: Active goals that are waiting for a plan."""
        self.alive: dict[tuple[str, Terms], tuple[LiveGoal, ...]] = {}
        """By topic and arguments, the goals that can be joined, or that must not be generated twice."""
        self.history: deque[HistoryEntry] = deque(maxlen=HISTORY_LENGTH)
        """The latest moves and decisions, from which `why` answers for goals that have ended."""
        self.is_sharing = bool(self.specs.exclusions.shared)
        """The agent declares a shared resource, so its `group` may have other agents."""
        self.group = join_sharing_group(core) if self.is_sharing else AgentGroup(core)
        self.conflicts = Conflicts(core, self.specs.exclusions, self.group.claims)
        self.prevented, self.blocked = self.group.prevented, self.group.blocked
        self.victims: dict[LiveGoal, list[LiveGoal]] = {}
        """The goals that each goal has suspended. Some may since have been released, or suspended by another."""
        self.cycles = 0
        """Goes up with each cycle and each change that is processed, and so tells which of two things came first."""
        self.is_cut = False
        """The host's time ran out in the middle of deliberating. No intention takes a turn until that is done."""
        self.is_paused = False
        """The host has stopped the agent for now, so no goal is generated."""
        self.start_look_ahead()

    def start_look_ahead(self) -> None:
        """Give the group a look-ahead, if this agent's plans call for one."""
        if self.specs.has_takes and self.group.look_ahead is None:
            self.group.look_ahead = LookAhead(self.prevented)

    def goals(self) -> list[LiveGoal]:
        """List the live goals, oldest first."""
        return sorted(self.each_goal())

    def each_goal(self) -> Iterator[LiveGoal]:
        """Yield the live goals, in no particular order."""
        unannounced = [message.goal for message in self.messages if type(message) is Created]
        return chain(unannounced, self.waiting, *self.queues.values())

    def send(self, message: GoalMessage) -> None:
        """Send a message to the goal manager, and wake the agent."""
        self.messages.append(message)
        self.core.mark_dirty()

    def catch_up(self) -> None:
        """Act on the messages that another agent's decision has caused here, and wake this agent for the rest."""
        self.core.mark_dirty()
        self.ask.drain_messages()

    # Goals that wait for other goals.

    def wake_waiters(self, goal: LiveGoal, *, with_ancestors: bool = False) -> None:
        """Have those whom the goal blocks filtered again, since its worth, protection or family has changed."""
        if self.prevented.by_key or self.blocked.by_key:
            for each in (goal, *goal.ancestors()) if with_ancestors else (goal,):
                self.conflicts.claims.open_waiters(each)

    def note_wait(self, goal: LiveGoal) -> None:
        """Ask for a search for deadlock if a goal that has begun to wait could itself be waited for."""
        if goal.state is ACTIVE or goal in self.victims or goal.serves or len(goal.posters) > 1:
            self.ask.check_deadlock(goal)
        elif goal.posters:
            (poster,) = goal.posters
            if poster.parent or (self.is_sharing and poster.principal):
                self.ask.check_deadlock(goal)

    def update_contender(self, goal: LiveGoal) -> None:
        """Tell the look-ahead, if there is one, that the goal's state, options, worth or urgency may have changed."""
        if self.group.look_ahead is not None:
            self.group.look_ahead.contenders.update(goal)

    def reconsider(self, goal: LiveGoal, reason: Reason) -> None:
        """Send a Prevented goal to the filter again, unless a commitment makes the answer certain."""
        if goal.options and goal.reason.kind == "committed" and goal.rival and goal.rival.is_committed:
            self.prevented.reorder(goal)
            self.update_contender(goal)
        else:
            self.enqueue(MakeReady(goal, reason))

    def requeue(self, goal: LiveGoal) -> None:
        """Have a Ready or a waiting goal filtered at its new rank."""
        if goal.state is READY:
            self.ask.queue_for_filter(goal)
            self.update_contender(goal)
        elif goal.state is ACTIVE and not goal.is_running:
            self.ask.try_to_resume(goal)

    # Evaluating clauses. An error in one fails its goal, and nothing else.

    def work_through(
        self, goals: WorkSet[LiveGoal], work: Callable[[LiveGoal], None], budget: TimeBudget | None
    ) -> None:
        """`attempt` the work for each live goal in a work set, including those that are added meanwhile."""
        while goals:
            for goal in goals.portion(budget):
                if goal.state in LIVE:
                    try:
                        work(goal)
                    except Exception as error:
                        self.clause_failed(goal, error)

    def attempt(self, work: Callable[..., None], goal: LiveGoal, *args: object) -> bool:
        """Call `work(goal, *args)`. If a clause has an error, fail the goal and return False."""
        try:
            work(goal, *args)
        except Exception as error:
            self.clause_failed(goal, error)
            return False
        return True

    def holds(self, watch: Watch[Any], condition: Callable[..., object], values: Terms) -> bool:
        """Evaluate and watch a goal's or a plan's condition. It is false while a value is of the wrong kind."""
        try:
            return self.core.evaluate_watched(watch, condition, *values) is not None
        except BadValueError as error:
            self.report_bad_value(error)
            return False

    def report_bad_value(self, error: BadValueError) -> None:
        """Log that a condition is taken as false until a reading changes."""
        self.core.log_warning(f"{Failure.of(error)}; the condition is false until that changes")

    def clause_failed(self, goal: LiveGoal, error: Exception) -> None:
        """Fail the goal because of an error in one of its clauses."""
        failure = Failure.of(error)
        failure.message = f"{failure.message}, in a clause of {goal.label}"
        self.enqueue(End(goal, Reason("clause_failed", {"failure": failure}), FAILED))


def base_of(owned: LiveGoal | Handler) -> GoalBase:
    """Return the goal base of the agent that a goal or a handler belongs to."""
    base: GoalBase = owned.core.lifecycle.engine
    return base
