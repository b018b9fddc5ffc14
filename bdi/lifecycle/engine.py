"""Puts the paper's nine modules together for one agent, and runs them in the order of the cycle."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, Protocol, TypeAlias

from bdi.core.agent_core import AgentCore
from bdi.lifecycle.commitment import Commitment
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goal_results import GOALS_BETWEEN_TIDYINGS, GoalResults
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.inheritance import Inheritance
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.belief_revision import BeliefRevision
from bdi.lifecycle.modules.filter import Filter
from bdi.lifecycle.modules.filter_scheduler import FilterScheduler
from bdi.lifecycle.modules.goal_generator import GoalGenerator
from bdi.lifecycle.modules.goal_manager import GoalManager
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.state_changes import StateChanges
from bdi.lifecycle.subgoals import Subgoals
from bdi.lifecycle.time_budget import TimeBudget, TimeIsUp


class Module(Protocol):
    """One of the paper's modules, as the cycle sees it."""

    @property
    def work(self) -> tuple[Sized, ...]:
        """Its work sets. While they are all empty, it has nothing to do."""

    def run(self, budget: TimeBudget | None) -> None:
        """Do that work. Raise `TimeIsUp` if the budget runs out first."""


Step: TypeAlias = "tuple[tuple[Sized, ...], Callable[[TimeBudget | None], None], Engine, int]"
"""A module's work sets, its `run`, its engine, and its place in the cycle."""
_WORK = itemgetter(0)


class Engine(GoalBase):
    """An agent's managed goals, with the modules that work on them. It is made for the agent's first managed goal."""

    def __init__(self, core: AgentCore) -> None:
        super().__init__(core)
        self._left_over = 0
        self.handlers = handlers = Handlers(self)
        self.commitment = commitment = Commitment(self, handlers)

        self.revision = revision = BeliefRevision(core)
        self.motives = motives = MotiveUpdater(self)
        self.plans = plans = ApplicablePlans(self, revision)
        self.filter = Filter(self.conflicts, self.group)
        self.execution = execution = ActionExecution(self, plans, self.filter, handlers, commitment)
        self.monitor = monitor = Monitor(self, revision, plans, execution)
        self.scheduler = FilterScheduler(self, self.filter, monitor, commitment)
        inheritance = Inheritance(self, motives, handlers)
        self.subgoals = Subgoals(self, motives, execution, inheritance, handlers)
        self.generator = generator = GoalGenerator(self, motives, self.subgoals)
        results = GoalResults(self, motives, generator, monitor, execution, handlers)
        moves = StateChanges(self, plans, monitor, execution, commitment, results)
        self.manager = GoalManager(self, moves, motives, plans, monitor, inheritance, handlers)
        self.drain = self.manager.run
        """Have the goal manager act on all the messages that have been sent."""
        self.ask.free_memory = self._free_memory

        # FS calls the ninth, F. GM also acts on the messages that each of the others has sent, before the next runs.
        modules: list[Module] = [self.manager, revision, motives, generator, plans, monitor, execution, self.scheduler]
        steps = [*[(module.work, module.run) for module in modules], ((execution.starting,), execution.launch_all)]
        self._cycle: list[Step] = [(work, run, self, place) for place, (work, run) in enumerate(steps) if work]
        self._all_work = tuple([each for work, _ in steps for each in work])
        self._work_while_paused = tuple([each for work, _ in steps if work is not generator.work for each in work])

    def deliberate(self) -> bool:
        """Run the modules once, or for as long as the host has time. Return True if work is left."""
        if self.is_sharing:
            return self._deliberate_together()
        if not any(self._all_work):
            self.cycles, self.is_cut = self.cycles + 1, False
            return False
        if self.core.scheduler.is_time_up is None:
            _run_modules(self._cycle, None)
        elif not _run_for_a_slice(self._cycle, (self,), self.core.scheduler.is_time_up):
            return True
        self.cycles, self.is_cut = self.cycles + 1, False
        return self.has_work

    def _deliberate_together(self) -> bool:
        """Deliberate for all the agents of the group that have work, a module at a time, as if they were one agent."""
        dirty, is_time_up = self.group.dirty, self.core.scheduler.is_time_up
        dirty[self.core] = None
        # By name, since a snapshot doesn't keep the order in which they came to have work.
        cores = sorted([core for core in dirty if core.is_alive and core.is_dirty], key=attrgetter("name"))
        engines: list[Engine] = [core.lifecycle.engine for core in cores if core.lifecycle.engine is not None]
        dirty.clear()
        dirty |= dict.fromkeys(cores)
        for core in cores:
            if core.beliefs.needs_sweep:
                core.sweep_beliefs()
        cycle = sorted([step for engine in engines for step in engine._cycle], key=itemgetter(3))
        if is_time_up is None:
            _run_modules(cycle, None)
        elif not _run_for_a_slice(cycle, engines, is_time_up):
            return True
        for engine in engines:
            engine.cycles, engine.is_cut = engine.cycles + 1, False
            engine.core.is_dirty = engine.has_work or bool(engine.core.stale_waits)
            engine.core.note_change(None)
        return self.has_work

    def _cut(self) -> None:
        self.drain()
        self.is_cut, self._left_over = True, self._backlog()

    def _backlog(self) -> int:
        return sum(map(len, self._all_work))

    def process_changes(self, acting: LiveGoal | None, budget: TimeBudget | None) -> None:
        """Act on what one change has done to targets, `drop`, `while`, motives and `when`. Plans are chosen later.

        `acting` is the goal whose plan made the change. If the budget runs out, the rest stays in the work sets.
        """
        monitor, generator = self.monitor, self.generator
        if self.revision.stale:
            self.revision.run()
        try:
            if monitor.dirty_outcomes:
                monitor.check_conditions(acting, None if acting else budget)
            if self.messages:
                self.drain()
            if self.execution.dirty_guards:
                self.execution.check_guards()
                self.drain()
            if self.motives.stale_motives:
                self.motives.run(budget)
                self.drain()
            if generator.work and any(generator.work):
                generator.run(budget)
                self.drain()
            while monitor.dirty_outcomes:
                monitor.check_conditions(None, budget)
                self.drain()
        except TimeIsUp:
            self._cut()
        else:
            self.cycles += 1

    @property
    def has_pending_changes(self) -> bool:
        """Whether `process_changes`, or the monitor's `check_times`, has anything to act on."""
        work = (
            self.messages,
            self.revision.stale,
            self.monitor.dirty_outcomes,
            self.monitor.due,
            self.execution.dirty_guards,
            self.motives.stale_motives,
        )
        return any(work) or any(self.generator.work)

    @property
    def has_work(self) -> bool:
        """Whether the next cycle has anything to do."""
        return any(self._work_while_paused if self.is_paused else self._all_work)

    def use_program(self) -> None:
        """Take up the agent's program after it has gained or lost plans. Plans that are running, or paused, go on."""
        self.specs = self.specs.with_plans_of(self.core.program)
        self.start_look_ahead()
        for goal in self.goals():
            if not goal.is_running:
                self.ask.check_options(goal)
        self.core.mark_dirty()

    def stop(self) -> None:
        """Cancel the timers and watches that generate goals. They would keep an agent that has ended in memory."""
        self.generator.stop()
        self.motives.stop()
        # Any agent of the group can serve the queues that this one has opened, but one has to be awake.
        for queue in [*self.prevented.opened, *self.blocked.opened]:
            if (entry := queue.any_entry()) is not None and entry.goal is not None:
                entry.goal.core.mark_dirty()

    def _free_memory(self) -> None:
        """Clear the dicts that have emptied, since they keep the room that they once needed until then."""
        tables: list[dict[Any, Any]] = [*self.queues.values(), self.waiting, self.alive, self.execution.working_for]
        tables += self.scheduler.arrivals, self.scheduler.suspects, self.generator.cues
        for waiters in (self.prevented, self.blocked):
            tables += waiters.by_key, waiters.entries
        for table in tables:
            if not table:
                table.clear()
        self.conflicts.claims.tidy()
        if len(self.core.intentions) < GOALS_BETWEEN_TIDYINGS:
            self.core.intentions = dict(self.core.intentions.items())


def _run_modules(cycle: list[Step], budget: TimeBudget | None) -> None:
    """Run each module that has work when its turn comes."""
    for _, run, engine, _ in compress(cycle, map(any, map(_WORK, cycle))):
        run(budget)
        if engine.messages:
            engine.drain()


def _run_for_a_slice(cycle: list[Step], engines: Sequence[Engine], is_time_up: Callable[[], bool]) -> bool:
    """Run the engines' modules until the host's time is up. Return True if they have finished."""
    arrivals = sum([max(0, engine._backlog() - engine._left_over) for engine in engines if engine.is_cut])
    try:
        _run_modules(cycle, TimeBudget(is_time_up, arrivals))
    except TimeIsUp:
        for engine in engines:
            engine._cut()
        return False
    return True
