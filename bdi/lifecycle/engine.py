"""One agent's goals, its internal message queue, and the modules that work on them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sized
from itertools import chain
from typing import Any, TypeAlias

from bdi.beliefs.watching import Watch
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.lifecycle.commitment import Commitment
from bdi.lifecycle.conflicts import Conflicts
from bdi.lifecycle.goal_results import GoalResults
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.inheritance import Inheritance
from bdi.lifecycle.messages import GoalMessage, Queued
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.filter import Filter
from bdi.lifecycle.modules.filter_scheduler import FilterScheduler
from bdi.lifecycle.modules.goal_generator import GoalGenerator
from bdi.lifecycle.modules.goal_manager import GoalManager
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.runs import Runs
from bdi.lifecycle.shared_conditions import SharedConditions
from bdi.lifecycle.specs import Specs
from bdi.lifecycle.states import FAILED, LIVE, State
from bdi.lifecycle.subgoals import Subgoals
from bdi.lifecycle.time_budget import TimeBudget, TimeIsUp
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.term import BadValueError, Terms

Entry: TypeAlias = tuple[float, int, Label, State | None, Reason | None, State, Reason]
"""The time, the goal's id and label, its state and reason before, and its state and reason after."""
_ENTRIES_KEPT = 1024


class Engine:
    """Made for an agent's first managed goal."""

    def __init__(self, core: AgentCore) -> None:
        self.core = core
        self.specs: Specs = core.program.shared[Specs]
        self.cycles = 0
        """Goes up with each cycle and each change that is judged, and so tells which of two things came first."""
        self.is_cut = False
        """The host's time ran out in the middle of deliberating. No intention takes a turn until that is done."""
        self._left_over = 0
        self.budget: TimeBudget | None = None
        self.messages: deque[Queued] = deque()
        self.queues: dict[State, dict[LiveGoal, None]] = {state: {} for state in LIVE}
        """Five of the paper's six queues. The one for Active has the goals that are running a plan."""
        self.waiting: dict[LiveGoal, None] = {}
        """The sixth: Active goals that are waiting for a plan."""
        self.alive: dict[tuple[str, Terms], tuple[LiveGoal, ...]] = {}
        """By topic and arguments, the goals that can be joined, or that must not be generated twice."""
        self.history: deque[Entry] = deque(maxlen=_ENTRIES_KEPT)
        """The latest moves and decisions, from which `why` answers for goals that have ended."""
        self.conflicts = Conflicts(core, self.specs.exclusions)
        self.shared = SharedConditions(core)

        self.motives = MotiveUpdater(self)
        self.generator = GoalGenerator(self)
        self.plans = ApplicablePlans(self)
        self.monitor = Monitor(self)
        self.execution = ActionExecution(self)
        self.scheduler = FilterScheduler(self)
        self.filter = Filter(self.conflicts)
        self.manager = GoalManager(self)

        self.subgoals = Subgoals(self)
        self.inheritance = Inheritance(self)
        self.outcomes = GoalResults(self)
        self.runs = Runs(self)
        self.handlers = Handlers(self)
        self.commitment = Commitment(self)
        self._agendas: tuple[Sized, ...] = (
            *(self.shared.stale, self.plans.stale, self.messages, self.motives.stale_motives, self.motives.stale_goals),
            *(self.monitor.alerted, self.monitor.due, self.monitor.dirty_urgency),
            *(self.execution.dirty_guards, self.execution.may_resume, self.execution.blocked.open_lines),
            *(self.commitment.stale, *self.scheduler.agendas, self.commitment.weighed, self.runs.starting),
        )

    def deliberate(self) -> bool:
        """Steps 2 to 7 of the cycle, or as much of them as the host has time for. True if work is left."""
        if not any(self._agendas) and not any(self.generator.agendas):
            self.cycles, self.is_cut = self.cycles + 1, False
            return False
        if self.core.scheduler.is_time_up is None:
            self._run_modules(None)
        elif not self._run_for_a_slice(self.core.scheduler.is_time_up):
            return True
        self.cycles, self.is_cut = self.cycles + 1, False
        return self.has_work

    def _run_for_a_slice(self, is_time_up: Callable[[], bool]) -> bool:
        self.budget = TimeBudget(is_time_up, max(0, self._backlog() - self._left_over) if self.is_cut else 0)
        try:
            self._run_modules(self.budget)
        except TimeIsUp:
            self.manager.drain()
            self.is_cut, self._left_over = True, self._backlog()
            return False
        finally:
            self.budget = None
        return True

    def _run_modules(self, budget: TimeBudget | None) -> None:
        """GM drains the queue after each."""
        messages, monitor, execution = self.messages, self.monitor, self.execution
        if messages:
            self.manager.drain()
        if self.shared.stale:
            self.shared.update()
        if self.motives.stale_motives or self.motives.stale_goals:
            self.motives.update(budget)
            self.manager.drain()
        if any(self.generator.agendas) and not self.generator.is_paused:
            self.generator.generate(budget)
            self.manager.drain()
        if self.plans.stale:
            self.work_through(self.plans.stale, self.plans.update, budget)
            self.manager.drain()
        if monitor.alerted:
            monitor.check_conditions(None, budget)
            self.manager.drain()
        if monitor.due:
            self.work_through(monitor.due, monitor.check_times, budget)
            if messages:
                self.manager.drain()
        if monitor.dirty_urgency:
            monitor.check_urgency(budget)
            self.manager.drain()
        if execution.dirty_guards:
            execution.park()
            self.manager.drain()
        if execution.may_resume or execution.blocked.open_lines:
            execution.resume()
        if self.commitment.stale:
            self.commitment.reconsider()
        if any(self.scheduler.agendas):
            self.scheduler.schedule()
        if self.commitment.weighed:
            self.commitment.conclude()
        if self.runs.starting:
            self.runs.launch_all(budget)
        if messages:
            self.manager.drain()

    def _backlog(self) -> int:
        return sum(map(len, (*self._agendas, *self.generator.agendas)))

    def judge(self, acting: LiveGoal | None, budget: TimeBudget | None) -> None:
        """Act on what one change has done to targets, `drop`, `while`, motives and `when`. Plans are chosen later.

        `acting` is the goal whose plan made the change. If the pace runs out, the rest is left on the agendas.
        """
        monitor, motives, generator = self.monitor, self.motives, self.generator
        if self.shared.stale:
            self.shared.update()
        try:
            if monitor.alerted:
                monitor.check_conditions(acting, None if acting else budget)
            if self.messages:
                self.manager.drain()
            if self.execution.dirty_guards:
                self.execution.park()
                self.manager.drain()
            if motives.stale_motives:
                motives.update(budget)
                self.manager.drain()
            if any(generator.agendas) and not generator.is_paused:
                generator.generate(budget)
                self.manager.drain()
            while monitor.alerted:
                monitor.check_conditions(None, budget)
                self.manager.drain()
        except TimeIsUp:
            self.manager.drain()
            self.is_cut, self._left_over = True, self._backlog()
        else:
            self.cycles += 1

    def check_times(self) -> None:
        """Act on the goals' times that have come, outside a cycle."""
        self.work_through(self.monitor.due, self.monitor.check_times, None)
        self.manager.drain()

    @property
    def has_unjudged_change(self) -> bool:
        agendas = (
            self.messages,
            self.shared.stale,
            self.monitor.alerted,
            self.monitor.due,
            self.execution.dirty_guards,
            self.motives.stale_motives,
        )
        return any(agendas) or any(self.generator.agendas)

    @property
    def has_work(self) -> bool:
        return any(self._agendas) or (any(self.generator.agendas) and not self.generator.is_paused)

    def goals(self) -> list[LiveGoal]:
        """All that are alive, oldest first."""
        return sorted(self.each_goal())

    def each_goal(self) -> Iterator[LiveGoal]:
        unannounced = [goal for kind, goal, _, _ in self.messages if kind == "CREATED"]
        return chain(unannounced, self.waiting, *self.queues.values())

    def use_program(self) -> None:
        """The agent's program has gained or lost plans. Those that are running, or paused, go on."""
        self.specs = self.specs.with_plans_of(self.core.program)
        self.plans.stale |= {goal: None for goal in self.goals() if not goal.is_running}
        self.core.mark_dirty()

    def send(self, message: Queued) -> None:
        """From outside the cycle's own steps."""
        self.messages.append(message)
        self.core.mark_dirty()

    def work_through(
        self, agenda: WorkSet[LiveGoal], work: Callable[[LiveGoal], None], budget: TimeBudget | None
    ) -> None:
        """`attempt` the work for each live goal on the agenda, including those that are added meanwhile."""
        while agenda:
            for goal in agenda.portion(budget):
                if goal.state in LIVE:
                    try:
                        work(goal)
                    except Exception as error:
                        self.clause_failed(goal, error)

    def attempt(self, work: Callable[..., None], goal: LiveGoal, *args: Any) -> bool:
        """Do something that evaluates a goal's clauses. False if one had an error."""
        try:
            work(goal, *args)
        except Exception as error:
            self.clause_failed(goal, error)
            return False
        return True

    def holds(self, watch: Watch[Any], condition: Callable[..., object], values: Terms) -> bool:
        """Evaluate and watch a goal's or a plan's condition. While a reading is of the wrong kind, it is false."""
        try:
            return self.core.evaluate_watched(watch, condition, *values) is not None
        except BadValueError as error:
            self.report_bad_value(error)
            return False

    def report_bad_value(self, error: BadValueError) -> None:
        """Log that a condition is taken as false until a reading changes."""
        self.core.log_warning(f"{Failure.of(error)}; the condition is false until that changes")

    def clause_failed(self, goal: LiveGoal, error: Exception) -> None:
        """That fails the goal, and nothing else."""
        failure = Failure.of(error)
        failure.message = f"{failure.message}, in a clause of {goal.label}"
        self.messages.append(GoalMessage("DELETE", goal, Reason("clause_failed", {"failure": failure}), FAILED))
