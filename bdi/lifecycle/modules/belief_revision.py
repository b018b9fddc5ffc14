"""BR, belief revision: takes in beliefs and percepts, and passes each change on to those whom it concerns.

The functions serve every agent. The class serves goals that share conditions, as `shared_conditions.py` describes.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any

from bdi.beliefs.watching import Owner, Watch
from bdi.compiler.frames import BOTTOM
from bdi.compiler.program import InitialFact
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.lifecycle.shared_conditions import Clause, split_clause
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import WorkSet
from bdi.model import Belief, InitialGoal
from bdi.model.syntax import Literal
from bdi.terms.literals import PERCEPT, literal_parts, with_source
from bdi.terms.term import LOOSE, Term, Terms
from bdi.terms.unification import detached

_ORDER = attrgetter("order")


def take_in_program(core: AgentCore) -> None:
    """Give a new agent its program's initial beliefs."""
    take_in(core, core.program.facts)
    if core.program.notices_idleness:
        core.mark_dirty()


def take_in(core: AgentCore, facts: Iterable[InitialFact]) -> None:
    """Add initial beliefs, and raise their events. One that has to be worked out may use those before it."""
    events = []
    for fact in facts:
        try:
            args, annots = _worked_out(core, fact)
            writer = core.writers[fact.key]
            if (stored := writer.store(args, annots, fact.order)) is not None and writer.on_addition is not None:
                events.append((fact.order, (writer.on_addition, BOTTOM, annots) + detached(stored.args)))
        except Exception as error:
            core.report(Failure.of(error))
    # As in Jason, the last belief's event comes first.
    for _, frame in sorted(events, key=itemgetter(0), reverse=True):
        core.start(frame)


def change_percepts(core: AgentCore, gone: Iterable[tuple[str, Terms]], new: Iterable[tuple[str, Terms]]) -> None:
    """Withdraw the percepts that are `gone`, and believe the `new` ones."""
    writers, perceived = core.writers, core.updates.perceived
    for percept in gone:
        perceived.pop(percept, None)
        writers[percept[0]].withdraw_percept(percept[1])
    for percept in new:
        writers[percept[0]].believe(percept[1], PERCEPT)
        perceived[percept] = None


def recheck_waits(core: AgentCore) -> None:
    """Evaluate again the condition of each `.wait` that has read a belief which has changed."""
    while core.stale_waits:
        for wait in sorted(core.stale_waits, key=_ORDER):
            if core.stale_waits.pop(wait, False) is None:
                wait.recheck()


def _worked_out(core: AgentCore, fact: InitialFact) -> tuple[Terms, Terms]:
    return evaluated(core, fact.belief, fact.belief.head) if fact.args is None else (fact.args, fact.annots)


def evaluated(core: AgentCore, definition: Belief | InitialGoal, literal: Literal) -> tuple[Terms, Terms]:
    """Work out the arguments and annotations of an initial belief or goal."""
    (term,) = core.program.evaluator(definition, literal)(core) or ()
    return args_and_sources(term)


def args_and_sources(term: Term) -> tuple[Terms, Terms]:
    """Return a literal's arguments and its annotations, with `source(self)` if it names no source."""
    _, args, annots = literal_parts(term)
    return args, with_source(annots)


@dataclass(slots=True, eq=False, repr=False)
class Answer:
    """What a whole condition, or its common part, gives for some inputs. It lasts while it has watchers."""

    clause: Clause
    is_common: bool
    inputs: Terms
    watch: Watch[Answer] = field(init=False)
    rows: frozenset[Hashable] | None = None
    """Of each solution, the values that a plan's claims depend on. None if there was an error."""
    watchers: dict[Watch[Any], None] = field(default_factory=dict)


@dataclass(slots=True, eq=False, repr=False)
class AnswerSubscription:
    """A watch's interest in a shared answer."""

    revision: BeliefRevision
    answer: Answer
    watch: Watch[Any]

    def cancel(self) -> None:
        """Stop telling the watch of changes to the answer."""
        self.revision.unsubscribe(self.answer, self.watch)


class NotShareableError(Exception):
    """The condition has to be watched directly."""


class BeliefRevision:
    """Keeps the answers to shared conditions in step with the beliefs."""

    def __init__(self, core: AgentCore) -> None:
        self._core = core
        self.answers: dict[Hashable, Answer] = {}
        self.stale: WorkSet[Answer] = WorkSet(core)
        self.work = (self.stale,)

    def replace(self, watch: Watch[Owner], follow: Callable[..., None], *args: Any) -> Watch[Owner]:
        """Return a watch that hears what `follow(core, *args)` subscribes to, or the old one if that can't be done."""
        shared = Watch(watch.owner, watch.on_change)
        try:
            self._core.evaluate_watched(shared, follow, *args)
        except NotShareableError:
            shared.cancel()
            return watch
        watch.cancel()
        return shared

    def follow(self, clause: Clause, values: Terms) -> None:
        """Have the watch that is being evaluated told when the clause's answer changes."""
        split = split_clause(self._core.program, clause)
        if split is None:
            raise NotShareableError
        if (inputs := split.inputs(self._core, *values)) is not None:
            self._subscribe(clause, inputs, is_common=False)

    def run(self, budget: TimeBudget | None = None) -> None:
        """Evaluate the answers whose beliefs have changed, and tell the watchers of those that now differ."""
        for answer in self.stale.take():
            if answer.watchers and answer.watch.stale:
                self._refresh(answer)

    def unsubscribe(self, answer: Answer, watch: Watch[Any]) -> None:
        """Stop telling the watch of changes to the answer, and forget the answer if nobody else watches it."""
        if answer.watchers.pop(watch, False) is None and not answer.watchers:
            del self.answers[_key(answer.clause, answer.inputs, answer.is_common)]
            self.stale.pop(answer, None)
            answer.watch.cancel()

    def _subscribe(self, clause: Clause, inputs: Terms, *, is_common: bool) -> Hashable:
        watch = self._core.watch
        assert watch is not None
        _require_plain([inputs])
        answer = self.answers.get(key := _key(clause, inputs, is_common))
        if answer is None:
            answer = self.answers[key] = Answer(clause, is_common, inputs)
            answer.watch = Watch(answer, self.stale.mark)
        if watch not in answer.watchers:
            answer.watchers[watch] = None
            watch.other_reads += (AnswerSubscription(self, answer, watch),)
            if answer.watch.stale:
                self._refresh(answer, unless=watch)
            elif self._evaluate(answer) != answer.rows:
                raise NotShareableError  # it depends on chance, or on a function of the host's
        if answer.rows is None:
            raise NotShareableError
        return answer.rows

    def _refresh(self, answer: Answer, unless: Watch[Any] | None = None) -> None:
        self.stale.pop(answer, None)
        before, answer.rows = answer.rows, self._evaluate(answer)
        if answer.rows is None or answer.rows != before:
            for watch in [each for each in answer.watchers if each is not unless]:
                watch.notify()

    def _evaluate(self, answer: Answer) -> frozenset[Hashable] | None:
        try:
            return self._core.evaluate_watched(answer.watch, self._rows, answer)
        except Exception:
            # The parts run in another order than the condition does. Any real error shows when a goal evaluates that.
            return None

    def _rows(self, core: AgentCore, answer: Answer) -> frozenset[Hashable]:
        split = split_clause(core.program, answer.clause)
        if split is None:
            raise NotShareableError
        if answer.is_common:
            return frozenset(_require_plain(split.common(core, *answer.inputs)))
        own = _require_plain(split.own(core, *answer.inputs))
        found = [
            (row[split.passed :], self._subscribe(answer.clause, row[: split.passed], is_common=True)) for row in own
        ]
        return frozenset([(row, common) for row, common in found if common])


def _require_plain(rows: list[Terms]) -> list[Terms]:
    """Return the rows, or raise if they have variables, which can't be compared from one evaluation to the next."""
    if not all(LOOSE.isdisjoint(map(type, row)) for row in rows):
        raise NotShareableError
    return rows


def _key(clause: Clause, inputs: Terms, is_common: bool) -> Hashable:
    """Make an answer's key. It has the inputs' types, since a condition can tell 1 from 1.0."""
    return clause, is_common, inputs, tuple([type(value).__name__ for value in inputs])
