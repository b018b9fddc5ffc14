"""The intermediate form of a condition, a list of tests, assignments and loops, and its nesting into Python code.

Every stage takes back its own bindings before the one outside it moves on, so stages combine freely.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import dropwhile, groupby
from typing import NamedTuple, TypeAlias

from bdi.compiler import ast_builders as py
from bdi.compiler.unit import Unit, trail_length
from bdi.terms.term import TermError
from bdi.terms.unification import undo


class Test(NamedTuple):
    """A stage that goes on if its test is true. If it `binds`, it may have bound variables, but not when false."""

    test: ast.expr
    binds: bool = False
    may_raise: bool = False
    """A value of the wrong kind would be an error in it."""


class Let(NamedTuple):
    """A stage that assigns a value to a local."""

    local: str
    value: ast.expr
    may_raise: bool = False


class Each(NamedTuple):
    """A stage that goes on once for each item."""

    target: str | Sequence[str]
    items: ast.expr
    may_raise: bool = False
    """It runs other conditions, such as a rule's, which may meet a value of the wrong kind."""


Stage: TypeAlias = Test | Let | Each


def for_each_solution(unit: Unit, stages: Sequence[Stage], body: list[ast.stmt]) -> list[ast.stmt]:
    """Build code that runs the body for each solution. The agent may pass over one that has an error."""
    return _nested(stages, body, unit, partial(_guarded_against_errors, unit))


def _nested(
    stages: Sequence[Stage],
    body: list[ast.stmt],
    unit: Unit,
    guarded: Callable[[list[Stage], list[ast.stmt]], list[ast.stmt]],
) -> list[ast.stmt]:
    groups = [(is_loop, list(group)) for is_loop, group in groupby(stages, key=lambda stage: isinstance(stage, Each))]
    for is_loop, group in reversed(groups):
        if is_loop:
            for stage in reversed(group):
                assert isinstance(stage, Each)
                body = [py.each(stage.target, stage.items, body)]
        elif any(isinstance(stage, Test) and stage.binds for stage in group):
            mark = unit.local("mark")
            first = next(place for place, stage in enumerate(group) if isinstance(stage, Test) and stage.binds)
            body = [set_mark(mark), *guarded(group[first:], body), py.do(undo_to(unit, mark))]
            body = guarded(group[:first], body)
        else:
            body = guarded(group, body)
    return body


def first_solution(unit: Unit, stages: Sequence[Stage]) -> tuple[list[ast.stmt], ast.expr]:
    """Return statements that search for a solution, and a test of whether one was found. Its bindings stay."""
    if not any(isinstance(stage, Each) for stage in stages):
        test = as_test(stages)
        tests = [stage for stage in stages if isinstance(stage, Test)]
        if not any(stage.binds for stage in tests[:-1]):
            return [], test
        mark = unit.local("mark")
        return [set_mark(mark)], py.either(test, undo_to(unit, mark))
    found = unit.local("found")
    success: list[ast.stmt] = [py.assign(found, py.constant(True)), ast.Break()]
    searched = list(dropwhile(lambda stage: not isinstance(stage, Each), stages))
    if any(isinstance(stage, Each) and stage.may_raise for stage in searched):
        loops = _nested(stages, success, unit, partial(_guarded_against_errors, unit))
        _leave_when(found, loops, inside_loop=False)
        loops = passing_over_errors(unit, loops, py.name(found))
    elif any(stage.may_raise for stage in searched):
        # All its errors arise in this function, so a local can keep the first, and the agent need not be told.
        first = unit.local("error")
        keep = py.assign(first, py.either(py.name(first), py.name("error")))
        loops = _nested(stages, success, unit, partial(_guarded_against_errors, unit, handler=keep))
        _leave_when(found, loops, inside_loop=False)
        report = py.do(py.call(py.core("report_passed_over"), py.name(first), py.name(found)))
        loops = [py.assign(first, py.constant(None)), *loops, py.when(py.is_not_none(py.name(first)), [report])]
    else:
        loops = _nested(stages, success, unit, _guarded)
        _leave_when(found, loops, inside_loop=False)
    return [py.assign(found, py.constant(False)), *loops], py.name(found)


def answer_and_undo(unit: Unit, stages: Sequence[Stage], answer: Callable[[ast.expr], ast.expr]) -> list[ast.stmt]:
    """Build a function's body that seeks one solution, and returns `answer(found)` with nothing left bound."""
    search, found = first_solution(unit, stages)
    keep = py.assign("answer", answer(found))
    return [set_mark("mark"), *search, keep, py.do(undo_to(unit, "mark")), py.give(py.name("answer"))]


def passing_over_errors(unit: Unit, search: list[ast.stmt], found: ast.expr) -> list[ast.stmt]:
    """Wrap a search so that an error in one solution spoils no other.

    The error is logged if a solution is found, and otherwise raised.
    """
    outer, errors = unit.local("outer"), unit.local("errors")
    return [
        py.assign(outer, py.core("passed_over")),
        py.set_attribute(py.core(), "passed_over", py.bind(errors, ast.List([], ast.Load()))),
        py.finally_(search, [py.set_attribute(py.core(), "passed_over", py.name(outer))]),
        py.when(py.name(errors), [py.do(py.call(py.core("report_passed_over"), py.item(py.name(errors), 0), found))]),
    ]


def as_test(stages: Sequence[Stage]) -> ast.expr:
    """Join stages with no loop among them into one expression. No term is None, so an assignment counts as true."""
    return py.every(
        *[
            py.is_not_none(py.bind(stage.local, stage.value)) if isinstance(stage, Let) else stage.test
            for stage in stages
            if not isinstance(stage, Each)
        ]
    )


def is_pure_test(stages: Sequence[Stage]) -> bool:
    """Return True if the stages neither loop nor bind a variable."""
    return not any(isinstance(stage, Each) or (isinstance(stage, Test) and stage.binds) for stage in stages)


def set_mark(mark: str) -> ast.stmt:
    """Build code that keeps the trail's length in the local `mark`."""
    return py.assign(mark, trail_length())


def undo_to(unit: Unit, mark: str) -> ast.expr:
    """Build an expression that undoes the bindings made since `mark`. Its value is false."""
    grown = py.compare(trail_length(), ast.Gt, py.name(mark))
    return py.every(grown, unit.call(undo, py.core("trail"), py.name(mark)))


def _guarded(stages: list[Stage], body: list[ast.stmt]) -> list[ast.stmt]:
    tests = [place for place, stage in enumerate(stages) if isinstance(stage, Test)]
    first, last = (tests[0], tests[-1] + 1) if tests else (len(stages), len(stages))
    before, after = (
        [py.assign(stage.local, stage.value) for stage in part if isinstance(stage, Let)]
        for part in (stages[:first], stages[last:])
    )
    return [*before, py.when(as_test(stages[first:last]), [*after, *body])] if tests else [*before, *body]


def _guarded_against_errors(
    unit: Unit, stages: list[Stage], body: list[ast.stmt], handler: ast.stmt | None = None
) -> list[ast.stmt]:
    if not any(stage.may_raise for stage in stages):
        return _guarded(stages, body)
    handler = handler or py.do(py.call(py.core("pass_over"), py.name("error")))
    if isinstance(body[-1], ast.Break):  # such a body can't raise, so the test needs no local
        return [py.attempt(_guarded(stages, body), unit.ref(TermError), "error", [handler])]
    holds = unit.local("holds")
    on_error = [handler, py.assign(holds, py.constant(False))]
    attempt = py.attempt([py.assign(holds, as_test(stages))], unit.ref(TermError), "error", on_error)
    return [attempt, py.when(py.name(holds), body)]


def _leave_when(found: str, block: list[ast.stmt], *, inside_loop: bool) -> None:
    """Make the innermost `break` carry on outwards, past everything that would take bindings back."""
    for place, statement in enumerate(block):
        if isinstance(statement, ast.For | ast.If):
            _leave_when(found, statement.body, inside_loop=inside_loop or isinstance(statement, ast.For))
            rest = block[place + 1 :]
            if inside_loop and isinstance(statement, ast.For):
                block.insert(place + 1, py.when(py.name(found), [ast.Break()]))
            elif rest and not inside_loop:
                block[place + 1 :] = [py.when(py.negation(py.name(found)), rest)]
            return
