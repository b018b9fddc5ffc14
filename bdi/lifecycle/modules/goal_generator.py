"""GG, the goals generator: creates a goal for each solution of a declaration's conditions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bdi.core.failure import Failure
from bdi.core.scheduler import Timer
from bdi.lifecycle.generation_specs import Generation
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.reasons import DROP_HOLDS, TARGET_HOLDS, Reason
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.when_solutions import Solutions, WhenSolution
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.literals import SELF
from bdi.terms.term import Terms

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine


class Cue:
    """A goal that is wanted. It lasts until the goal's conditions turn false, and says whether the goal is spent."""

    __slots__ = ("args", "generation", "rests_until", "sources", "timer", "wanted_since")

    def __init__(self, generation: Generation, args: Terms, wanted_since: int) -> None:
        self.generation = generation
        self.args = args
        self.sources: dict[WhenSolution, None] = {}
        """Those that want the goal now."""
        self.wanted_since = wanted_since
        """The engine's `cycles` when the goal came to be wanted."""
        self.rests_until = -math.inf
        self.timer: Timer | None = None


class GoalGenerator:
    """The cues are its only true state. `rebuild` works the rest out again."""

    # A snapshot holds only what is in `__dict__`.
    __slots__ = ("__dict__", "_arrivals", "_solutions", "agendas", "stale_sources")

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.cues: dict[tuple[str, Terms], Cue] = {}
        self.stale_cues: WorkSet[Cue] = WorkSet(engine.core)
        self.is_paused = False
        """While the host has paused the agent, no goal is created."""
        self._start_solving()

    def _start_solving(self) -> None:
        self.stale_sources: WorkSet[WhenSolution] = WorkSet(self._engine.core)
        solutions = self._solutions = Solutions(self._engine.core, self.stale_sources)
        self.agendas = solutions.stale, solutions.outdated, self.stale_sources, self.stale_cues
        self._arrivals: dict[Cue, list[int]] = {}
        """For the new cues, when their beliefs arrived."""

    def generate(self, budget: TimeBudget | None) -> None:
        if self._solutions.stale or self._solutions.outdated or self.stale_sources:
            for error in self._update_cues(budget):
                self._engine.core.report(Failure.of(error))
        for cue in self.stale_cues.take(budget):
            self._act_on(cue)

    def rebuild(self) -> None:
        """Find the sources of the cues again, after a restore. It wakes the agent only if there is work to do."""
        core, motives = self._engine.core, self._engine.motives
        pending = list(self.stale_cues)
        flags, core.is_awake = (core.is_dirty, core.is_awake), True
        for relation in core.beliefs.values():
            relation.drop_feeds()
        for motive in motives.motives.values():
            motive.sources.clear()
        self._start_solving()
        current = {each.spec.key: each for each in self._solutions.joins}
        for key, cue in list(self.cues.items()):
            cue.sources.clear()
            if key[0] in current:
                cue.generation = current[key[0]]
            else:  # an edit has removed its declaration
                del self.cues[key]
                if cue.timer is not None:
                    cue.timer.cancel()
        kept = set(self.cues.values())
        pending = [cue for cue in pending if cue in kept]
        for _ in self._update_cues(None):  # the errors were reported when they first arose
            pass
        for motive in list(motives.motives.values()):
            motives.let_go(motive)
        pending += [cue for cue in self.stale_cues if cue not in kept]
        if self._engine.is_cut:  # they may not have been put in order yet
            pending.sort(key=lambda cue: next(iter(cue.sources)).arrival() if cue.sources else [])
        core.is_dirty, core.is_awake = flags
        self.stale_cues.clear()
        for cue in (*pending, *[cue for cue in self.cues.values() if not cue.sources]):
            self.stale_cues.mark(cue)

    def stop(self) -> None:
        """Cancel the timers and watches, which would keep an agent that has ended in memory and its system running."""
        self._solutions.cancel_watches()
        for cue in self.cues.values():
            if cue.timer is not None:
                cue.timer.cancel()
        for motive in self._engine.motives.motives.values():
            motive.watch.cancel()

    def note_end(self, goal: LiveGoal) -> None:
        """A goal that has ended is spent, if it has been wanted without a break since it was created."""
        cue = self.cues.get((goal.spec.topic, goal.label.args))
        if cue is None:
            return
        self.stale_cues[cue] = None
        # A motive that is still felt, or a `when` that flickered, is no consent to repeat an action that is in doubt.
        is_in_doubt = goal.reason.action_in_doubt and goal.spec.goal.maintain is None
        is_wanted_again = cue.wanted_since > goal.born or goal.reason is TARGET_HOLDS or goal.reason is DROP_HOLDS
        if is_in_doubt or not is_wanted_again:
            every = goal.amounts.get("every", None if is_in_doubt else cue.generation.every)
            cue.rests_until = math.inf if every is None else self._engine.core.now() + every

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
            self._weigh(source, is_wanted, is_alone)
        if self._arrivals:
            for cue in sorted(self._arrivals, key=self._arrivals.__getitem__):
                self.stale_cues[cue] = self.stale_cues.pop(cue)
            self._arrivals = {}

    def _weigh(self, source: WhenSolution, is_wanted: bool, is_alone: bool) -> None:
        if not source.is_alive:
            source.watch.cancel()
            if source.motive is not None:
                source.motive.sources.pop(source, None)
                self._engine.motives.let_go(source.motive)
        key = (source.generation.spec.key, source.args)
        cue = self.cues.get(key)
        if cue is None and is_wanted:
            cue = self.cues[key] = Cue(source.generation, source.args, self._engine.cycles)
            if not is_alone:
                self._arrivals[cue] = source.arrival()
        if cue is not None:
            self.stale_cues[cue] = None
            if is_wanted:
                cue.sources[source] = None
            else:
                cue.sources.pop(source, None)

    def _is_wanted(self, source: WhenSolution) -> bool:
        core, spec, is_wanted = self._engine.core, source.generation.spec, source.generation.is_wanted
        if spec.motive is not None:
            if source.motive is None:
                source.motive = self._engine.motives.motive(spec.motive, spec.motive_args(core, *source.values) or ())
                source.motive.sources[source] = None
            if not source.motive.is_on:
                source.watch.cancel()
                return False
        return is_wanted is None or core.observe(source.watch, is_wanted, *source.values) is not None

    def _act_on(self, cue: Cue) -> None:
        engine, key = self._engine, (cue.generation.spec.key, cue.args)
        if cue.timer is not None:
            cue.timer.cancel()
        if not cue.sources:
            del self.cues[key]
        elif key in engine.alive:
            return
        elif cue.rests_until <= engine.core.now():
            source = self._first_source(cue)
            goal = source.generation.spec.goal
            reason = Reason("generated", {"file": goal.file, "line": goal.line})
            engine.subgoals.create(source.generation.spec, source.values, cue.args, SELF, reason)
        elif cue.rests_until < math.inf:
            cue.timer = engine.core.scheduler.at(cue.rests_until, self.stale_cues.mark, cue)

    def _first_source(self, cue: Cue) -> WhenSolution:
        """Return the source whose values the goal gets. Of a disjunction or of rules, the first alternative wins."""
        first = next(iter(cue.sources))
        if len(cue.sources) == 1 or not self._solutions.joins[first.generation].has_alternatives:
            return first
        rivals = [source for source in cue.sources if source.generation is first.generation]
        return min(rivals, key=lambda source: source.branch.feed.step.number)
