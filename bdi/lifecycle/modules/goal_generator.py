"""GG, the goals generator: creates a goal for each solution of a declaration's conditions."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter
from typing import Any

from bdi.core.failure import Failure
from bdi.core.scheduler import Timer
from bdi.lifecycle.generation_specs import Generation, cue_keys
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.reasons import DROP_HOLDS, TARGET_HOLDS, Reason
from bdi.lifecycle.specs import GoalSpec
from bdi.lifecycle.subgoals import Subgoals
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.when_solutions import Solutions, WhenSolution
from bdi.lifecycle.work_set import WorkSet
from bdi.model.syntax import signature
from bdi.terms.literals import SELF
from bdi.terms.term import Terms


class Cue:
    """A goal that is wanted. It lasts until the goal's conditions turn false, and says whether the goal is spent."""

    __slots__ = ("args", "generation", "is_sorted", "order", "rests_until", "sources", "timer", "wanted_since")

    def __init__(self, generation: Generation, args: Terms, wanted_since: int, order: int) -> None:
        self.generation = generation
        self.args = args
        self.order = order
        """Goals that are created together are created in this order, which is that in which they came to be wanted."""
        self.is_sorted = True
        """Whether `sources` is in order of preference."""
        self.sources: dict[WhenSolution, None] = {}
        """Those that want the goal now."""
        self.wanted_since = wanted_since
        """The engine's `cycles` when the goal came to be wanted."""
        self.rests_until = -math.inf
        self.timer: Timer | None = None


class GoalGenerator:
    """Keeps a `Cue` for each goal that is wanted, and creates the goal. `restore` works out all else from the cues."""

    def __init__(self, base: GoalBase, motives: MotiveUpdater, subgoals: Subgoals) -> None:
        self._base, self._core = base, base.core
        self._motives, self._subgoals = motives, subgoals
        self.cues: dict[tuple[str, Terms], Cue] = {}
        self.stale_cues: WorkSet[Cue] = WorkSet(base.core, attrgetter("order"))
        self.stale_sources: WorkSet[WhenSolution] = WorkSet(base.core)
        solutions = self._solutions = Solutions(base.core, self.stale_sources)
        work = solutions.stale, solutions.outdated, self.stale_sources, self.stale_cues
        self.work = work if solutions.joins else ()
        """Empty if no declaration generates goals, and the cycle then leaves the generator out."""
        self._cue_keys = base.core.program.shared[cue_keys]
        self._arrivals: dict[Cue, Any] = {}
        """For each new cue, the rank of its first source."""
        self._stand_ins: dict[tuple[str, Terms], LiveGoal] = {}
        """By the key of a cue, a goal from before an edit that is doing its work under an old declaration."""
        self._stood_for: dict[LiveGoal, list[tuple[str, Terms]]] = {}
        self._sources: dict[LiveMotive, dict[WhenSolution, None]] = {}
        base.ask.check_generation = self._motive_switched

    def run(self, budget: TimeBudget | None) -> None:
        """Bring the cues up to date, and create each goal that is wanted and is neither alive nor spent."""
        if self._base.is_paused:
            return
        if self._solutions.stale or self._solutions.outdated or self.stale_sources:
            for error in self._update_cues(budget):
                self._core.report(Failure.of(error))
        for cue in self.stale_cues.take(budget):
            self._act_on(cue)

    def restore(self, cues: Iterable[Cue]) -> list[Exception]:
        """Take in saved cues, find their sources again, and set their timers. Return the errors in conditions."""
        self.cues = {(cue.generation.key, cue.args): cue for cue in cues}
        for cue in self.cues.values():
            if (
                cue.generation.spec.goal.schedule
            ):  # which an edit may have changed. A time that was missed still counts.
                now = self._core.now()
                self._rest_after(cue, min(now, cue.rests_until - 1) if math.isfinite(cue.rests_until) else now)
        errors = list(self._update_cues(None))
        self._motives.forget_unused()
        self._find_stand_ins()
        self.stale_cues.clear()
        for cue in sorted(self.cues.values(), key=attrgetter("order")):
            if cue.sources and (self._is_alive(cue) or cue.rests_until > self._core.now()):
                self._act_on(cue)
            else:
                self.stale_cues.mark(cue)
        return errors

    def _find_stand_ins(self) -> None:
        """Keep a declaration that an edit has renamed, or given other arguments, from doing live goals' work again."""
        base = self._base
        specs = {goal.spec for goal in base.each_goal() if goal.spec.waits}
        old = {spec for spec in specs if not any(_is_alike(spec, each) for each in base.specs.goals[spec.key][:-1])}
        doing = {self._work_of(goal.spec, goal.values): goal for goal in base.goals() if goal.spec in old}
        doing.pop(None, None)
        for key, cue in self.cues.items() if doing else ():
            works = [self._work_of(source.generation.spec, source.values) for source in cue.sources]
            if goal := next((doing[work] for work in works if work in doing), None):
                self._stand_ins[key], cue.wanted_since = goal, min(cue.wanted_since, goal.born)
                self._stood_for.setdefault(goal, []).append(key)

    def _work_of(self, spec: GoalSpec, values: Terms) -> Hashable:
        """Return what two goals for the same work have in common: their target, or else the solution of one `when`."""
        try:
            aims = spec.aims(self._core, values)
        except Exception:  # the goal reports it, if it is created
            return None
        return frozenset(aims) or (spec.goal.when and (signature(spec.goal.when), values))

    def stop(self) -> None:
        """Cancel the generator's timers and watches, for good."""
        self._solutions.cancel_watches()
        for cue in self.cues.values():
            if cue.timer is not None:
                cue.timer.cancel()

    def note_end(self, goal: LiveGoal) -> None:
        """Mark a goal that has ended as spent, if it has been wanted without a break since it was created."""
        keys = [(key, goal.label.args) for key in self._cue_keys.get(goal.spec.topic, ())]
        for key in (*keys, *self._stood_for.pop(goal, ())):
            if self._stand_ins.get(key) is goal:
                del self._stand_ins[key]
            if key in self.cues:
                self._spend(self.cues[key], goal)

    def _spend(self, cue: Cue, goal: LiveGoal) -> None:
        self.stale_cues[cue] = None
        if cue.generation.spec.goal.schedule:
            return
        # A motive that is still felt, or a `when` that flickered, is no consent to repeat an action that is in doubt.
        is_in_doubt = goal.reason.action_in_doubt and goal.spec.goal.maintain is None
        is_wanted_again = cue.wanted_since > goal.born or goal.reason is TARGET_HOLDS or goal.reason is DROP_HOLDS
        if is_in_doubt or not is_wanted_again:
            every = goal.amounts.get("every", None if is_in_doubt else cue.generation.every)
            cue.rests_until = math.inf if every is None else self._core.now() + every

    def _update_cues(self, budget: TimeBudget | None) -> Iterator[Exception]:
        """Bring the cues in step with the beliefs, queue the new ones in order of arrival, and yield the errors."""
        yield from self._solutions.update(budget)
        is_alone = len(self.stale_sources) == 1 and not self._arrivals
        for source in self.stale_sources.take(budget):
            try:
                is_wanted = source.is_alive and self._is_wanted(source)
            except Exception as error:
                is_wanted = False
                yield error
            self._update_cue(source, is_wanted, is_alone)
        if self._arrivals:
            for cue in sorted(self._arrivals, key=self._arrivals.__getitem__):
                cue.order = next(self._core.scheduler.serial)
                self.stale_cues[cue] = self.stale_cues.pop(cue)
            self._arrivals = {}

    def _update_cue(self, source: WhenSolution, is_wanted: bool, is_alone: bool) -> None:
        if not source.is_alive:
            source.watch.cancel()
            if source.motive is not None:
                self._leave_motive(source, source.motive)
        key = (source.generation.key, source.args)
        cue = self.cues.get(key)
        if cue is None and is_wanted:
            order = next(self._core.scheduler.serial)
            cue = self.cues[key] = Cue(source.generation, source.args, self._base.cycles, order)
            if source.generation.spec.goal.schedule:
                self._rest_after(cue, self._core.now())
            if not is_alone:
                self._arrivals[cue] = source.rank(with_other_reads=True)
        elif is_wanted and cue in self._arrivals:
            self._arrivals[cue] = min(self._arrivals[cue], source.rank(with_other_reads=True))
        if cue is not None:
            self.stale_cues[cue] = None
            if is_wanted:
                if cue.sources and cue.is_sorted and source not in cue.sources:
                    cue.is_sorted = _preference(next(reversed(cue.sources))) < _preference(source)
                cue.sources[source] = None
            else:
                cue.sources.pop(source, None)

    def _is_wanted(self, source: WhenSolution) -> bool:
        core, spec, is_wanted = self._core, source.generation.spec, source.generation.is_wanted
        if spec.motive is not None:
            if source.motive is None:
                source.motive = self._motives.motive(spec.motive, spec.motive_args(core, *source.values) or ())
                self._sources.setdefault(source.motive, {})[source] = None
                source.motive.has_sources = True
            if not source.motive.is_on:
                source.watch.cancel()
                return False
        return is_wanted is None or core.evaluate_watched(source.watch, is_wanted, *source.values) is not None

    def _motive_switched(self, motive: LiveMotive) -> None:
        self.stale_sources |= self._sources.get(motive, {})

    def _leave_motive(self, source: WhenSolution, motive: LiveMotive) -> None:
        sources = self._sources.get(motive, {})
        sources.pop(source, None)
        if not sources:
            self._sources.pop(motive, None)
            motive.has_sources = False
            self._motives.let_go(motive)

    def _is_alive(self, cue: Cue) -> bool:
        generation = cue.generation
        return (generation.spec.key, cue.args) in self._base.alive or (generation.key, cue.args) in self._stand_ins

    def _rest_after(self, cue: Cue, time: float) -> None:
        cue.rests_until = cue.generation.next_time(self._core.scheduler.clock, time)

    def _act_on(self, cue: Cue) -> None:
        key = (cue.generation.key, cue.args)
        if cue.timer is not None:
            cue.timer.cancel()
        if not cue.sources:
            del self.cues[key]
        elif self._is_alive(cue):
            return
        elif cue.rests_until <= self._core.now():
            if not cue.is_sorted:
                cue.sources, cue.is_sorted = dict.fromkeys(sorted(cue.sources, key=_preference)), True
            source = next(iter(cue.sources))
            goal = source.generation.spec.goal
            if goal.schedule:
                self._rest_after(cue, self._core.now())
            reason = Reason("generated", {"file": goal.file, "line": goal.line})
            self._subgoals.create(source.generation.spec, source.values, cue.args, SELF, reason)
        elif cue.rests_until < math.inf:
            cue.timer = self._core.scheduler.at(cue.rests_until, self.stale_cues.mark, cue)


def _is_alike(one: GoalSpec, other: GoalSpec) -> bool:
    return one.variables == other.variables and signature(one.goal.head) == signature(other.goal.head)


def _preference(source: WhenSolution) -> tuple[object, ...]:
    """Rank the sources whose values a goal could get: by declaration, by alternative, and then oldest first."""
    return source.generation.number, source.branch.feed.step.number, source.rank(with_other_reads=False)
