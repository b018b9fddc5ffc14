"""Rewrites the `test.` steps of a plan file into ordinary steps, which call the test's own actions and functions."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bdi.explain.condition_text import written
from bdi.lifecycle.states import State
from bdi.model import Library, LoadError, Plan
from bdi.model.errors import did_you_mean, place_of
from bdi.model.syntax import (
    Branch,
    Do,
    Expression,
    If,
    ListOf,
    Literal,
    Node,
    Number,
    Operation,
    Query,
    Step,
    String,
    Variable,
    all_of,
    conjuncts,
    is_operation,
    rewritten,
    variables,
    walk,
)
from bdi.testing.names import beliefs_read

STEPS = {"assert": (1,), "fake": range(1, 99), "advance": (1,), "run": (0,), "expect_failure": (0, 1)}
FUNCTIONS = {"state": (1,), "history": (1,), "choice": (1,), "actions": (0,), "printed": (0,)}
FAKE_OPTIONS = ("when", "takes", "adds", "removes", "during", "returns", "fails")
_ARITIES = {f"test.{name}": arities for name, arities in (STEPS | FUNCTIONS).items()}


@dataclass
class Suite:
    """A plan file's tests. `library` is the rewritten one, whose steps refer to `places` by index."""

    library: Library = field(default_factory=Library)
    tests: dict[str, Plan] = field(default_factory=dict)
    places: list[tuple[str, Node]] = field(default_factory=list)
    """A file, and the step in it as it was written."""
    openings: dict[str, list[int]] = field(default_factory=dict)
    """For each test, the fakes and expected failures that it starts with. They apply before anything runs."""


def suite_of(library: Library, file: str) -> Suite:
    """Find and check the tests that `file` defines, and rewrite the library's `test.` steps."""
    suite, plans = Suite(), []
    known = _mentioned_outside_assertions(library)
    for plan in library.plans:
        try:
            _check_assertions(plan, known)
            plans.append(_Rewriter(suite, plan).rewrite(is_own=plan.file == file))
        except LoadError as error:
            error.file = plan.file
            raise library.with_source_line(error) from None
    suite.library = library.model_copy(update={"plans": tuple(plans)})
    return suite


def text_of(node: Expression) -> str:
    """Return an expression as it would be written in a plan file, without shortening it."""
    return written(node, whole=True)


def fake_options(call: Literal) -> dict[str, Any]:
    """Return the options of a `test.fake` step as keywords for `Fake`. `returns` is left as an expression's text."""
    options: dict[str, Any] = {}
    for option in call.args[1:]:
        if not isinstance(option, Literal) or option.name not in FAKE_OPTIONS:
            advice = did_you_mean(option.name, FAKE_OPTIONS) if isinstance(option, Literal) else ""
            raise LoadError(f"a fake's options are {', '.join(FAKE_OPTIONS)}{advice}", option)
        if option.name in ("adds", "removes", "during"):
            options[option.name] = [*options.get(option.name, ()), *map(text_of, option.args)]
        elif option.name == "fails" and not option.args:
            options["fails"] = True
        elif len(option.args) != 1 or (option.name == "fails" and not isinstance(option.args[0], Number)):
            raise LoadError(f"{option.name} takes one {'number' if option.name == 'fails' else 'argument'}", option)
        else:
            value = option.args[0]
            is_number = isinstance(value, Number) and option.name != "returns"
            options[option.name] = getattr(value, "value", None) if is_number else text_of(value)
    return options


class _Rewriter:
    """Rewrites the `test.` steps of one plan."""

    def __init__(self, suite: Suite, plan: Plan) -> None:
        self._suite, self._plan = suite, plan
        self._is_test = plan.is_marked("test")
        self._names = variables(plan)

    def rewrite(self, *, is_own: bool) -> Plan:
        """Return the rewritten plan. If it is a test of the file itself (`is_own`), also add it to the suite."""
        plan = self._plan
        calls = [node for node in walk(plan) if isinstance(node, Literal) and node.name.startswith("test.")]
        for call in calls:
            _check(call)
        if self._is_test and is_own:
            plan = self._add_test(plan)
        return rewritten(plan, self._step) if calls or self._is_test else plan

    def _add_test(self, plan: Plan) -> Plan:
        head, tests = plan.trigger.literal, self._suite.tests
        if plan.trigger.operator != "+!" or not isinstance(head, Literal) or head.args or plan.label is None:
            raise LoadError("a test is a plan for a goal with no arguments, as in @name[test] +!name <- ...", plan)
        name = plan.label.name or head.name
        if name in tests or any(other.trigger.literal.name == head.name for other in tests.values()):
            raise LoadError("each test needs a label and a goal of its own", plan)
        tests[name], opening = plan, []
        for step in plan.body:
            if _called(step) not in ("test.fake", "test.expect_failure") or plan.context is not None:
                break
            opening.append(self._number(step))
        self._suite.openings[name] = opening
        # Only reaching its end passes a test: a goal also ends by being dropped, or by a failure plan.
        last = Do(formula=Literal(name="test.finish"), line=plan.line)
        return plan.model_copy(update={"body": (*plan.body[len(opening) :], last)})

    def _step(self, node: Node) -> Node:
        if not isinstance(node, Do | Query):
            return node
        called, formula = _called(node), node.formula
        if called == "test.assert":
            assert isinstance(formula, Literal)
            return self._assertion(node, formula.args[0])
        if called in ("test.fake", "test.expect_failure"):
            return self._call(node, "test.declare")
        if self._is_test and isinstance(node, Do) and isinstance(formula, Operation):
            return self._assertion(node, formula)
        return node

    def _assertion(self, step: Step, condition: Expression) -> If:
        """Return an `if` that reports the condition's first false part, with the values that earlier parts bound."""
        parts, place = conjuncts(condition), place_of(step)
        reports = [self._call(step, "test.refute", text_of(part)) for part in parts]
        branches = [Branch(condition=condition, body=(), **place)]
        branches += [
            Branch(condition=all_of(*parts[:count]), body=(reports[count],), **place)
            for count in reversed(range(1, len(parts)))
        ]
        return If(branches=tuple(branches), otherwise=tuple(reports[:1]), **place)

    def _call(self, step: Step, name: str, *texts: str) -> Do:
        pairs = [ListOf(items=(String(value=each), Variable(name=each))) for each in self._names]
        args: list[Expression] = [Number(value=self._number(step)), ListOf(items=tuple(pairs))]
        args += [String(value=text) for text in texts]
        return Do(formula=Literal(name=name, args=tuple(args), line=step.line), **place_of(step))

    def _number(self, step: Step) -> int:
        self._suite.places.append((self._plan.file, step))
        return len(self._suite.places) - 1


def _called(step: Step) -> str:
    return step.formula.name if isinstance(step, Do) and isinstance(step.formula, Literal) else ""


def _check(call: Literal) -> None:
    if call.name not in _ARITIES:
        raise LoadError(f"there is no {call.name}{did_you_mean(call.name, _ARITIES)}", call)
    if len(call.args) not in _ARITIES[call.name]:
        raise LoadError(f"{call.name} can't take {len(call.args)} argument(s)", call)
    if call.name == "test.fake":
        fake_options(call)


def _assertions(*nodes: Node) -> list[Expression]:
    return [node.args[0] for node in walk(*nodes) if isinstance(node, Literal) and node.key == "test.assert/1"]


def _mentioned_outside_assertions(library: Library) -> set[str]:
    definitions = list(library.definitions())
    asserted = {id(node) for node in walk(*_assertions(*definitions))}
    return {node.key for node in walk(*definitions) if isinstance(node, Literal) and id(node) not in asserted}


def _check_assertions(plan: Plan, known: set[str]) -> None:
    """Refuse a misspelt belief, variable or state in an assertion, where it could make a negation pass."""
    uses = Counter(node.name for node in walk(plan) if isinstance(node, Variable))
    comparisons = [step.formula for step in walk(plan) if isinstance(step, Do) and plan.is_marked("test")]
    for node in (*walk(*_assertions(plan)), *comparisons):
        if is_operation(node, "<", "<=", ">", ">=", "\\=="):
            for side in node.operands:
                if isinstance(side, Variable) and uses[side.name] == 1:
                    advice = did_you_mean(side.name, uses.keys() - {side.name})
                    raise LoadError(f"{side.name} has no value here{advice}", side)
    for node in walk(*_assertions(plan)):
        if is_operation(node, "not"):
            for belief in beliefs_read(node):
                if belief.key not in known:
                    raise LoadError(f"nothing else mentions {belief.key}{did_you_mean(belief.key, known)}", belief)
        sides = node.operands if isinstance(node, Operation) else node.args if isinstance(node, Literal) else ()
        if any(isinstance(side, Literal) and side.name in ("test.state", "test.history") for side in sides):
            for word in [item for side in sides for item in (side.items if isinstance(side, ListOf) else [side])]:
                if isinstance(word, Literal) and not word.args and word.name not in list(State):
                    raise LoadError(f"there is no state {word.name}{did_you_mean(word.name, map(str, State))}", word)
