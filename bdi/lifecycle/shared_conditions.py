"""Lets many waiting goals share one evaluation of a condition.

Suppose that a thousand goals have the context `order(I, Q) & stock(S) & S >= Q`. If each watched it directly, a change
of `stock` would cost a thousand evaluations. So the condition is split in two. The *own* part, `order(I, Q)`, is
evaluated for each `I`. The *common* part, `stock(S) & S >= Q`, is evaluated once for each `Q`. A goal is told only when
an answer changes in a way that matters to it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from bdi.beliefs.watching import Owner, Watch
from bdi.compiler.program import Program
from bdi.compiler.queries import Every, First, Queries, match_inputs
from bdi.core.agent_core import AgentCore
from bdi.lifecycle.specs import GoalSpec, PlanSpec, as_variables
from bdi.lifecycle.work_set import WorkSet
from bdi.model.syntax import Expression, Literal, all_of, conjuncts, operation, variables
from bdi.terms.term import LOOSE, Terms

MIN_GOALS_TO_SHARE = 16
"""In a shorter queue, splitting a condition would cost more than it saves."""

Clause: TypeAlias = tuple[GoalSpec | PlanSpec, str]
"""A goal's `target` or `drop`; or a plan's `context`, or its `while` together with its context."""


class Split(NamedTuple):
    inputs: First
    """Takes a goal's variables, or for a plan its arguments, and gives those that the condition uses."""
    own: Every
    """Takes those, and gives rows that start with the `passed` inputs of the common part."""
    passed: int
    common: Every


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
    conditions: SharedConditions
    answer: Answer
    watch: Watch[Any]

    def cancel(self) -> None:
        self.conditions.unsubscribe(self.answer, self.watch)


class NotShareableError(Exception):
    """The condition has to be watched directly."""


class SharedConditions:
    def __init__(self, core: AgentCore) -> None:
        self._core = core
        self.answers: dict[Hashable, Answer] = {}
        self.stale: WorkSet[Answer] = WorkSet(core)

    def replace(self, watch: Watch[Owner], follow: Callable[..., None], *args: Any) -> Watch[Owner]:
        """Give a watch that hears what `follow(mind, *args)` subscribes to, or the old one if that can't be done."""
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
        split = _split(self._core.program, clause)
        if split is None:
            raise NotShareableError
        if (inputs := split.inputs(self._core, *values)) is not None:
            self._subscribe(clause, inputs, is_common=False)

    def update(self) -> None:
        """Evaluate the answers whose beliefs have changed, and tell the watchers of those that now differ."""
        for answer in self.stale.take():
            if answer.watchers and answer.watch.stale:
                self._refresh(answer)

    def unsubscribe(self, answer: Answer, watch: Watch[Any]) -> None:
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
        split = _split(core.program, answer.clause)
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
    """Terms with variables can't be compared from one evaluation to the next."""
    if not all(LOOSE.isdisjoint(map(type, row)) for row in rows):
        raise NotShareableError
    return rows


def _key(clause: Clause, inputs: Terms, is_common: bool) -> Hashable:
    """A condition can tell 1 from 1.0, and an atom from a string."""
    return clause, is_common, inputs, tuple([type(value).__name__ for value in inputs])


@lru_cache(1024)
def _split(program: Program, clause: Clause) -> Split | None:
    """Compile the clause in two parts. Return None if no two goals could share anything."""
    spec, name = clause
    if isinstance(spec, GoalSpec):
        queries, given, claimed = spec.clauses.queries, spec.variables, ()
        parts = conjuncts(spec.target_condition if name == "target" else spec.goal.drop)
        return _compile(queries, None, given, given, parts, claimed)
    plan, head = spec.plan, spec.head
    assert isinstance(head, Literal)
    parts = conjuncts(plan.context)
    if name == "while" and plan.in_condition is not None:
        parts = [*parts, operation("not", operation("not", plan.in_condition))]
    in_claims = variables(plan.ensures, plan.in_condition, *(plan.uses or ()))
    from_context = [each for each in spec.variables if each in in_claims and each not in variables(head)]
    matches, inputs = match_inputs(head.args)
    return _compile(program.queries(plan.file, head.name), matches, inputs, variables(head), parts, from_context)


def _compile(
    queries: Queries,
    matches: Expression | None,
    inputs: Sequence[str],
    given: Sequence[str],
    parts: list[Expression],
    claimed: Sequence[str],
) -> Split | None:
    """`matches` binds the `given` variables from the `inputs`. The answer reports on the `claimed` ones."""
    used = [name for name in given if name in variables(*parts)]
    own, common = _partition(parts, used)
    bound = list(dict.fromkeys([*used, *variables(*own)]))
    passed = [name for name in bound if name in variables(*common)]
    if used and len(used) == len(given) and (not common or set(passed).issuperset(used)):
        return None
    own_results = as_variables([*passed, *[name for name in claimed if name in bound]])
    return Split(
        queries.first(matches, inputs, as_variables(used)),
        _solutions(queries, own, used, own_results),
        len(passed),
        _solutions(queries, common, passed, as_variables([name for name in claimed if name not in bound])),
    )


def _partition(parts: list[Expression], used: list[str]) -> tuple[list[Expression], list[Expression]]:
    """Put the parts that use the goal's first variable, which is most likely to be its id, in front of the others.

    A part stays behind if it has a variable that first occurs in one that stays behind.
    """
    own: list[Expression] = []
    common: list[Expression] = []
    bound, bound_later = set(used), set[str]()
    for part in parts:
        names = set(variables(part))
        if names.isdisjoint(used[:1]) or names & bound_later:
            common.append(part)
            bound_later |= names - bound
        else:
            own.append(part)
            bound |= names
    return own, common


def _solutions(queries: Queries, parts: list[Expression], inputs: list[str], results: Sequence[Expression]) -> Every:
    if results and parts:
        return queries.every(all_of(*parts), inputs, results)
    first = queries.first(all_of(*parts), inputs, results)
    return lambda *args: [] if (row := first(*args)) is None else [row]
