"""Keeps the solutions of each `when` up to date, at a cost that follows the change and not the number of facts.

They form a tree. A `Feed` is one step of a `Join` for one row of the step before it. It has a `JoinBranch` for each
fact that the step goes through. A branch leads to further feeds, or to a `WhenSolution` for each solution.
All of this is worked out from the beliefs, so a snapshot needs none of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bdi.beliefs.index import Fact, Index
from bdi.beliefs.watching import Watch
from bdi.core.agent_core import AgentCore
from bdi.lifecycle.generation_specs import Generation, generations
from bdi.lifecycle.goals import LiveMotive
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.when_joins import Join, JoinStep
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.term import Terms
from bdi.terms.unification import is_ground

_AFTER_THE_FILE = 2**40


class WhenSolution:
    """One solution of a `when`, and so one reason to want a goal."""

    __slots__ = ("args", "branch", "generation", "is_alive", "motive", "place", "row", "values", "watch")

    step = None
    place: int
    """Its place among its branch's children."""

    def __init__(self, branch: JoinBranch, row: Terms, on_change: Callable[[WhenSolution], None]) -> None:
        self.branch, self.row = branch, row
        self.generation = generation = branch.feed.generation
        self.values = row[: len(generation.spec.variables)]
        self.args = row[len(generation.spec.variables) :]
        self.motive: LiveMotive | None = None
        self.watch = Watch(self, on_change)
        self.is_alive = True

    def rank(self, *, with_other_reads: bool) -> tuple[list[int], int, list[int]]:
        """Return a key that sorts sources by when their last belief arrived, then by the one before that.

        Sources that tie are in the order of their declarations, and then in that in which a query finds them.
        `with_other_reads` also counts the beliefs that its tests have found, which can change while it lives.
        """
        facts = list(self.watch.facts_found()) if with_other_reads else []
        path, branch = [self.place], self.branch
        while True:
            facts += () if branch.fact is None else (branch.fact,)
            facts += branch.watch.facts_found() if with_other_reads and branch.watch else ()
            path.append(0 if branch.fact is None else branch.fact.order)
            if branch.feed.parent is None:
                break
            path.append(branch.feed.place)
            branch = branch.feed.parent
        arrivals = {fact.order if fact.order > 0 else _AFTER_THE_FILE - fact.order for fact in facts}
        return sorted(arrivals, reverse=True), self.generation.number, [branch.feed.step.number, *reversed(path)]


class JoinBranch:
    """One step of a `when` for one fact, with what its rows lead to."""

    __slots__ = ("children", "fact", "feed", "watch")

    def __init__(self, feed: Feed, fact: Fact | None) -> None:
        self.feed = feed
        self.fact = fact
        self.children: tuple[Feed | WhenSolution, ...] = ()
        self.watch: Watch[JoinBranch] | None = None
        """None if the step read nothing but the fact."""


class Feed:
    """One step of a `when` for one row of the step before. It hears of each fact that comes or goes."""

    __slots__ = ("_mark", "branches", "generation", "index", "is_alive", "key", "parent", "place", "row", "step")

    place: int
    """Its place among its parent's children."""

    def __init__(
        self,
        generation: Generation,
        step: JoinStep,
        row: Terms,
        parent: JoinBranch | None,
        mark: Callable[[JoinBranch], None],
    ) -> None:
        self.generation, self.step, self.row, self.parent = generation, step, row, parent
        self._mark = mark
        self.branches: dict[Fact | None, JoinBranch] = {}
        self.index: Index | None = None
        self.key: Any = None
        self.is_alive = True

    def notify(self, fact: Fact | None) -> None:
        """Have the branch for a fact that has come or gone solved again."""
        if fact not in self.branches:
            self.branches[fact] = JoinBranch(self, fact)
        self._mark(self.branches[fact])


class Solutions:
    """The solutions of all of an agent's `when` clauses. Each that comes or goes is added to `changed`."""

    def __init__(self, core: AgentCore, changed: WorkSet[WhenSolution]) -> None:
        self._core = core
        self._changed = changed
        self.stale: WorkSet[JoinBranch] = WorkSet(core)
        self.outdated: WorkSet[Generation] = WorkSet(core)
        """Those whose steps were made from rules that have changed."""
        self.joins: dict[Generation, Join] = {}
        self._roots: dict[Generation, list[Feed]] = {}
        for generation in core.program.shared[generations]:
            self._start(generation, generation.join)

    def update(self, budget: TimeBudget | None) -> Iterator[Exception]:
        """Solve what is stale, and yield the errors. One bad reading must not keep the good ones from their goals."""
        if self.outdated:
            for generation in self.outdated.take():
                for feed in self._roots[generation]:
                    self._close(feed)
                self._start(generation, generation.compile_when(self._core.program))
        for branch in self.stale.take(budget):
            yield from self._solve(branch)

    def cancel_watches(self) -> None:
        """Stop watching the conditions, for good."""
        nodes: list[Feed | WhenSolution] = [feed for feeds in self._roots.values() for feed in feeds]
        for node in nodes:
            if isinstance(node, WhenSolution):
                node.watch.cancel()
                continue
            for branch in node.branches.values():
                nodes += branch.children
                if branch.watch is not None:
                    branch.watch.cancel()

    def _start(self, generation: Generation, join: Join) -> None:
        self.joins[generation] = join
        for key in join.predicates:
            self._core.beliefs[key].on_rules_changed[generation] = partial(self.outdated.mark, generation)
        self._roots[generation] = [self._open(generation, step, (), None) for step in join.first_steps]

    def _open(self, generation: Generation, step: JoinStep, row: Terms, parent: JoinBranch | None) -> Feed:
        feed = Feed(generation, step, row, parent, self.stale.mark)
        if step.pattern is None:
            feed.notify(None)
            return feed
        relation, pattern = self._core.beliefs[step.predicate], step.pattern(self._core, *row) or ()
        feed.index, feed.key = relation.primary.narrowed(relation.primary.key_of(pattern))
        feed.index.feeds.setdefault(feed.key, {})[feed] = None
        relation.mark_watched()
        for fact in relation.candidates(pattern):
            feed.notify(fact)
        return feed

    def _close(self, feed: Feed) -> None:
        feed.is_alive = False
        self.stale |= dict.fromkeys(feed.branches.values())
        if feed.index is not None:
            del feed.index.feeds[feed.key][feed]
            if not feed.index.feeds[feed.key]:
                del feed.index.feeds[feed.key]

    def _solve(self, branch: JoinBranch) -> list[Exception]:
        core, feed, fact = self._core, branch.feed, branch.fact
        rows: list[Terms] = []
        errors: list[Exception] = []
        watch = branch.watch or Watch(branch, self.stale.mark)
        if feed.is_alive and (fact is None or core.beliefs[feed.step.predicate].find(fact.args) is fact):
            core.passed_over = errors
            try:
                rows = core.evaluate_watched(watch, feed.step.rows, *feed.row, pinned=fact)
            except Exception as error:
                errors.append(error)
            finally:
                core.passed_over = None
        else:
            watch.cancel()
            feed.branches.pop(fact, None)
        branch.watch = watch if watch.reads or watch.other_reads else None
        self._replace_children(branch, rows)
        return errors

    def _replace_children(self, branch: JoinBranch, rows: list[Terms]) -> None:
        """Keep the children for rows that are as before, make those for new rows, and end the rest."""
        before = {(child.step, child.row): child for child in branch.children}
        steps = branch.feed.step.following or (None,)
        wanted = [(step, row) for row in dict.fromkeys(rows) for step in steps]
        branch.children = tuple([before.pop(key) if key in before else self._new_child(branch, *key) for key in wanted])
        for place, child in enumerate(branch.children):
            child.place = place
        for child in before.values():
            if isinstance(child, Feed):
                self._close(child)
            else:
                child.is_alive = False
                self._changed[child] = None

    def _new_child(self, branch: JoinBranch, step: JoinStep | None, row: Terms) -> Feed | WhenSolution:
        if step is not None:
            return self._open(branch.feed.generation, step, row, branch)
        source = WhenSolution(branch, row, self._changed.mark)
        # With arguments left open there is no one goal to create. The declaration is then for posted goals.
        if all(map(is_ground, source.args)):
            self._changed[source] = None
        return source
