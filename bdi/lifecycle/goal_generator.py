"""GG, the goals generator: creates a goal for each solution of a declaration's conditions.

Work is kept in three layers, so that one changed belief touches only the goals that it concerns:
a `Branch` is `when` for one fact, a `Source` is one solution of it, and a `Cue` is all the sources of one goal.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bdi.beliefs.index import Fact
from bdi.beliefs.watching import Watch
from bdi.execution.failure import Failure
from bdi.execution.scheduler import Timer
from bdi.lifecycle.agenda import Agenda
from bdi.lifecycle.generation import Generation, generations
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.pace import Pace
from bdi.lifecycle.reasons import DROP_HOLDS, TARGET_HOLDS, Reason
from bdi.terms.literals import SELF
from bdi.terms.term import Terms
from bdi.terms.unification import is_ground

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine


class Cue:
    __slots__ = ("args", "generation", "rests_until", "sources", "timer", "wanted_since")

    def __init__(self, generation: Generation, args: Terms) -> None:
        self.generation = generation
        self.args = args
        self.sources: dict[Source, None] = {}
        """Those that want the goal now."""
        self.wanted_since = 0
        """The number of the cycle since which it has been wanted without a break."""
        self.rests_until = -math.inf
        self.timer: Timer | None = None


class Source:
    __slots__ = ("args", "generation", "is_alive", "motive", "values", "watch")

    watch: Watch[Source]

    def __init__(self, generation: Generation, row: Terms) -> None:
        self.generation = generation
        self.values = row[: len(generation.spec.variables)]
        self.args = row[len(generation.spec.variables) :]
        self.motive: LiveMotive | None = None
        self.is_alive = True


class Branch:
    __slots__ = ("fact", "feed", "sources", "watch")

    def __init__(self, feed: Feed, fact: Fact | None) -> None:
        self.feed = feed
        self.fact = fact
        self.sources: tuple[Source, ...] = ()
        self.watch: Watch[Branch] | None = None
        """None if `when` read nothing but the fact."""


class Feed:
    """Hears of each change to the facts that one declaration's branches are for."""

    __slots__ = ("_generator", "branches", "generation")

    def __init__(self, generator: GoalGenerator, generation: Generation) -> None:
        self._generator = generator
        self.generation = generation
        self.branches: dict[Fact | None, Branch] = {}

    def notify(self, fact: Fact | None) -> None:
        if fact not in self.branches:
            self.branches[fact] = Branch(self, fact)
        self._generator.stale_branches.mark(self.branches[fact])


class GoalGenerator:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.stale_branches: Agenda[Branch] = Agenda(engine.mind)
        self.stale_sources: Agenda[Source] = Agenda(engine.mind)
        self.stale_cues: Agenda[Cue] = Agenda(engine.mind)
        self.agendas = self.stale_branches, self.stale_sources, self.stale_cues
        self.is_paused = False
        """While the host has paused the agent, no goal is created."""
        self.cues: dict[tuple[str, Terms], Cue] = {}
        for generation in engine.mind.program.shared[generations]:
            feed = Feed(self, generation)
            if generation.root:
                relation = engine.mind.beliefs[generation.root]
                relation.feeds += (feed,)
                relation.watched = True
            for fact in relation if generation.root else (None,):
                feed.notify(fact)

    def generate(self, pace: Pace | None) -> None:
        for branch in self.stale_branches.take(pace):
            self._solve(branch)
        for source in self.stale_sources.take(pace):
            self._weigh(source)
        for cue in self.stale_cues.take(pace):
            self._act_on(cue)

    def note_end(self, goal: LiveGoal) -> None:
        """A goal that has ended is spent, if it has been wanted without a break since it was created."""
        cue = self.cues.get((goal.spec.topic, goal.label.args))
        if cue is None:
            return
        self.stale_cues[cue] = None
        if cue.wanted_since <= goal.born and goal.reason is not TARGET_HOLDS and goal.reason is not DROP_HOLDS:
            every = goal.amounts.get("every", cue.generation.every)
            cue.rests_until = math.inf if every is None else self._engine.mind.now() + every

    def _solve(self, branch: Branch) -> None:
        mind, generation, fact = self._engine.mind, branch.feed.generation, branch.fact
        rows: list[Terms] = []
        watch = branch.watch or Watch(branch, self.stale_branches.mark)
        if fact is None or mind.beliefs[generation.root].find(fact.args) is fact:
            rows = self._solutions(generation, watch, fact)
        else:
            watch.cancel()
            del branch.feed.branches[fact]
        branch.watch = watch if watch.reads or watch.other_reads else None
        before = {source.values + source.args: source for source in branch.sources}
        sources = [
            before.pop(row) if row in before else self._new_source(generation, row) for row in dict.fromkeys(rows)
        ]
        branch.sources = tuple(sources)
        for source in before.values():
            source.is_alive = False
            self.stale_sources[source] = None

    def _solutions(self, generation: Generation, watch: Watch[Branch], fact: Fact | None) -> list[Terms]:
        """One bad reading must not keep the goals for all the good ones from being created."""
        mind = self._engine.mind
        errors = mind.passed_over = []
        rows: list[Terms] = []
        try:
            rows = mind.observe(watch, generation.solutions, pinned=fact)
        except Exception as error:
            errors.append(error)
        finally:
            mind.passed_over = None
        for each in errors:
            mind.report(Failure.of(each))
        return rows

    def _new_source(self, generation: Generation, row: Terms) -> Source:
        source = Source(generation, row)
        source.watch = Watch(source, self.stale_sources.mark)
        # With arguments left open there is no one goal to create. The declaration is then for posted goals.
        if all(map(is_ground, source.args)):
            self.stale_sources[source] = None
        return source

    def _weigh(self, source: Source) -> None:
        try:
            is_wanted = source.is_alive and self._is_wanted(source)
        except Exception as error:
            self._engine.mind.report(Failure.of(error))
            is_wanted = False
        if not source.is_alive:
            source.watch.cancel()
            if source.motive is not None:
                source.motive.sources.pop(source, None)
                self._engine.motives.let_go(source.motive)
        key = (source.generation.spec.key, source.args)
        cue = self.cues.get(key)
        if cue is None and is_wanted:
            cue = self.cues[key] = Cue(source.generation, source.args)
            cue.wanted_since = self._engine.cycles
        if cue is not None:
            self.stale_cues[cue] = None
            if is_wanted:
                cue.sources[source] = None
            else:
                cue.sources.pop(source, None)

    def _is_wanted(self, source: Source) -> bool:
        mind, spec, is_wanted = self._engine.mind, source.generation.spec, source.generation.is_wanted
        if spec.motive is not None:
            if source.motive is None:
                source.motive = self._engine.motives.motive(spec.motive, spec.motive_args(mind, *source.values) or ())
                source.motive.sources[source] = None
            if not source.motive.is_on:
                source.watch.cancel()
                return False
        return is_wanted is None or mind.observe(source.watch, is_wanted, *source.values) is not None

    def _act_on(self, cue: Cue) -> None:
        engine, key = self._engine, (cue.generation.spec.key, cue.args)
        if cue.timer is not None:
            cue.timer.cancel()
        if not cue.sources:
            del self.cues[key]
        elif key in engine.alive:
            return
        elif cue.rests_until <= engine.mind.now():
            source = next(iter(cue.sources))
            goal = source.generation.spec.goal
            reason = Reason("generated", {"file": goal.file, "line": goal.line})
            engine.subgoals.create(source.generation.spec, source.values, cue.args, SELF, reason)
        elif cue.rests_until < math.inf:
            cue.timer = engine.mind.scheduler.at(cue.rests_until, self.stale_cues.mark, cue)
