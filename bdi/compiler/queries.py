"""Conditions and blocks that stand outside a plan's body: clauses, the host's queries, and terms run as code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from bdi.compiler import ast_builders as py
from bdi.compiler import runtime
from bdi.compiler.bodies import Bodies, note_frame
from bdi.compiler.condition_stages import (
    answer_and_undo,
    for_each_solution,
    passing_over_errors,
)
from bdi.compiler.conditions import Conditions
from bdi.compiler.expressions import constants_of
from bdi.compiler.frames import Code, Site
from bdi.compiler.term_shapes import input_names
from bdi.compiler.unit import Unit, VariableScope
from bdi.compiler.vocabulary import Vocabulary
from bdi.model import Plan
from bdi.model.syntax import Body, Expression, Node, Variable, all_of, conjuncts, operation
from bdi.model.unchecked import unchecked
from bdi.terms.term import Terms
from bdi.terms.unification import detached

# Each takes the agent, and then a value for each input variable.
First: TypeAlias = Callable[..., Terms | None]
Every: TypeAlias = Callable[..., list[Terms]]
Search: TypeAlias = Callable[..., Iterator[None]]


class Queries:
    """Compiles conditions and blocks for one file. `title` is what a traceback or a profile calls the code."""

    def __init__(self, vocabulary: Vocabulary, file: str, title: str) -> None:
        self._vocabulary = vocabulary
        self._file = file
        self._title = title

    def first(self, condition: Expression | None, inputs: Sequence[str], results: Sequence[Expression] = ()) -> First:
        """Compile a function that returns copies of the results for the first solution, or None."""
        if not conjuncts(condition) and (constants := constants_of(results, self._vocabulary)) is not None:
            return lambda *_: constants
        conditions, scope = self._start(inputs)
        unit = conditions.unit
        stages = conditions.stages(condition, scope, once=True)
        row = unit.call(detached, conditions.expressions.terms(results, scope)) if results else py.pack()
        body = answer_and_undo(unit, stages, lambda found: py.choice(found, row, py.constant(None)))
        first: First = unit.build(VariableScope.parameters(inputs), body, condition or results[0])
        return first

    def every(
        self, condition: Expression, inputs: Sequence[str], results: Sequence[Expression], *, is_context: bool = False
    ) -> Every:
        """Compile a function that returns copies of the results for each solution. Nothing stays bound.

        In a plan's context, a solution with an error in it is passed over if there are others.
        """
        conditions, scope = self._start(inputs)
        rows = conditions.unit.call(runtime.collect, conditions.solutions(condition, results, scope))
        body = [py.assign("rows", rows)]
        if is_context:
            body = passing_over_errors(conditions.unit, body, py.name("rows"))
        every: Every = conditions.unit.build(
            VariableScope.parameters(inputs), [*body, py.give(py.name("rows"))], condition
        )
        return every

    def search(self, condition: Expression, inputs: Sequence[str]) -> Search:
        """Compile a generator that yields for each solution, while the variables in the inputs are bound."""
        conditions, scope = self._start(inputs)
        body = for_each_solution(conditions.unit, conditions.stages(condition, scope), [py.produce(py.pack())])
        search: Search = conditions.unit.build(VariableScope.parameters(inputs), body, condition)
        return search

    def block(self, steps: Body, inputs: Sequence[str], plan: Plan | None = None, event_key: str = "") -> Code:
        """Compile steps into the code for a frame `(code, call, *inputs)`. Given a plan, they are its body."""
        conditions, scope = self._start(inputs)
        unit, at = conditions.unit, plan or (steps[0] if steps else Node())
        body = [py.assign(["_", "call", *scope.values()], py.name("frame")), *note_frame(conditions, "frame")]
        body += Bodies(conditions, plan, event_key).compile(steps, scope)
        unit.note_block(steps, tuple(inputs), plan, event_key, self._file)
        code: Code = unit.build(["frame"], body, at, Site(self._file, at.line, plan, (), tuple(inputs)))
        return code

    def _start(self, inputs: Sequence[str]) -> tuple[Conditions, VariableScope]:
        return Conditions(Unit(self._vocabulary, self._file, self._title)), VariableScope.of(inputs)


def match_inputs(patterns: Sequence[Expression]) -> tuple[Expression, list[str]]:
    """Return a condition that matches each pattern against an input of its own, and the names of the inputs."""
    inputs = input_names(len(patterns))
    matches = [
        operation("=", pattern, unchecked(Variable, name=name)) for pattern, name in zip(patterns, inputs, strict=True)
    ]
    return all_of(*matches), inputs
