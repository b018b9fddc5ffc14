"""Compiling rules into generators.

A predicate's generator is given the arguments that have values, and finds the others. If its rules don't recurse,
they are unfolded into plain loops, which yield a tuple of those values for each solution. If only the first is
wanted, a plain function returns a tuple of that one or of none, which is quicker than to abandon a generator.

One that recurses must not use Python's stack, so it is first given a continuation, `(code, outer continuation,
*variables)`. It yields whatever is to be tried next: a call of another such rule, or of its continuation with the
values that it has found. `runtime.solve` drives it.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from bdi.beliefs.annotations import match_stored
from bdi.beliefs.store import STORED
from bdi.compiler import ast_builders as py
from bdi.compiler.condition_stages import Each, Let, Stage, Test, for_each_solution
from bdi.compiler.conditions import Conditions, RuleKey, as_statements, in_workable_order, is_full
from bdi.compiler.patterns import unwrapped
from bdi.compiler.unit import Unit, VariableScope
from bdi.compiler.vocabulary import Vocabulary
from bdi.model import Belief
from bdi.model.syntax import (
    Expression,
    ListOf,
    Literal,
    Node,
    Operation,
    Variable,
    conjuncts,
    is_operation,
    variables,
    walk,
)
from bdi.model.unchecked import unchecked
from bdi.terms.keys import key_arity, key_name
from bdi.terms.term import Cons, Nil, Var, deref

RECURSIVE = 12
"""The depth of a predicate that recurses. One whose calls go this deep is compiled as if it did."""
_MATCHED = "Matched."
"""Starts the name of a new variable that a head's term is matched against, because it can't be built later."""


class Facts(NamedTuple):
    """The stored facts whose order lies in a range: facts and rules are tried in the order that they stand in."""

    after: float
    before: float
    unindexed: frozenset[int]
    """The arguments that rules recurse on. Looking `size([], 0)` up by a list would read all of it, at each call."""


class CallDepths(dict[str, int]):
    """For each predicate, how many levels of rules a call of it can open, up to `RECURSIVE`."""

    def __init__(self, clauses_of: Callable[[str], Sequence[tuple[int, Belief | None]]]) -> None:
        self._clauses_of = clauses_of

    def __missing__(self, key: str) -> int:
        pending = [(key, self._callees(key))]  # not by recursion, since a chain of rules may be of any length
        self[key] = RECURSIVE  # which is right for those that come back to it
        while pending:
            caller, callees = pending[-1]
            if callees and (callee := callees.pop()) not in self:
                self[callee] = RECURSIVE
                pending.append((callee, self._callees(callee)))
            elif not callees:
                pending.pop()
                self[caller] = max([self.of_rule(rule) for _, rule in self._clauses_of(caller) if rule], default=0)
        return self[key]

    def of_rule(self, rule: Belief) -> int:
        """Return the depth of one rule."""
        return min(1 + max([self[call.key] for call in _calls(rule.condition)], default=0), RECURSIVE)

    def _callees(self, key: str) -> list[str]:
        return [call.key for _, rule in self._clauses_of(key) if rule for call in _calls(rule.condition)]


def compile_predicate(
    vocabulary: Vocabulary, depths: CallDepths, key: RuleKey, clauses: Sequence[Belief | Facts]
) -> Any:
    """Compile a predicate's rules and ranges of facts into a generator function that tries them in order."""
    file = next((clause.file for clause in clauses if isinstance(clause, Belief)), "")
    files = [file := clause.file if isinstance(clause, Belief) else file for clause in clauses]
    groups = [(file, list(group)) for file, group in groupby(zip(files, clauses, strict=True), lambda pair: pair[0])]
    following = None
    for file, group in reversed(groups):
        predicate = _Predicate(Unit(vocabulary, file, key.predicate), depths, key, is_whole=len(groups) == 1)
        following = predicate.compile([clause for _, clause in group], following)
    return following


class _Predicate:
    """Compiles those of a predicate's rules that stand together in one file.

    The `results` that its methods take are what a solution gives: the head's terms for the arguments with no value.
    """

    def __init__(self, unit: Unit, depths: CallDepths, key: RuleKey, *, is_whole: bool) -> None:
        self._unit, self._depths, self._key, self._is_whole = unit, depths, key, is_whole
        self._conditions = Conditions(unit)
        self._pending: list[Callable[[], object]] = []
        """Continuations are compiled in turn, not inside each other, so that a rule may be of any length."""
        self._args = [f"Arg.{place}" for place in range(key_arity(key.predicate))]
        self._inputs = [arg for place, arg in enumerate(self._args) if place not in key.outputs]

    def compile(self, clauses: Sequence[Belief | Facts], following: object | None) -> Any:
        """Compile the clauses into a generator function, which then goes on to `following`, if there is one."""
        unit, key = self._unit, self._key
        parameters = ["then"] * key.takes_continuation + self._inputs + ["annots"] * key.is_annotated
        body: list[ast.stmt] = []
        for clause in clauses:
            body += self._rule(clause) if isinstance(clause, Belief) else self._facts(clause)
        if following is not None:
            body.append(self._go_on(unit.call(following, py.core(), *map(py.name, parameters))))
        if key.is_once:
            body.append(py.give(py.pack()))
        while self._pending:
            self._pending.pop()()
        first_rule = next((clause for clause in clauses if isinstance(clause, Belief)), unchecked(Node))
        return unit.build(parameters, body, first_rule)

    def _facts(self, span: Facts) -> list[ast.stmt]:
        key, scope, args = self._key, VariableScope.of(self._inputs), tuple(map(_variable, self._args))
        pattern = unchecked(Literal, name=key_name(key.predicate), args=args)
        stages, fact = self._conditions.facts(pattern, scope, STORED, span.unindexed)
        first_match = next(place for place, stage in enumerate(stages) if isinstance(stage, Each)) + 1
        stages[first_match:first_match] = [self._may_match(at, fact) for at in sorted(span.unindexed - {*key.outputs})]
        if (span.after, span.before) != (-math.inf, math.inf):
            bounds = [py.attribute(fact, "order"), py.constant(span.before)]
            stages.append(Test(ast.Compare(py.constant(span.after), [ast.Lt(), ast.Lt()], bounds)))
        # Most predicates with rules have no facts at all. A watch must still hear of the first.
        is_stored = py.either(py.compare(py.constant(key.predicate), ast.In, py.core("beliefs")), py.core("watch"))
        stages = [Test(is_stored), *stages, *self._annotations(py.attribute(fact, "annots"))]
        return self._conjunction(stages, [], [args[at] for at in key.outputs], scope)

    def _may_match(self, at: int, fact: ast.expr) -> Test:
        """Rule out a fact that has `[]` where a longer list is given, as at every call of a recursion but the last."""
        given, stored = py.name(self._args[at]), py.item(py.attribute(fact, "args"), at)
        return Test(py.either(self._unit.has_type(given, Cons, ast.IsNot), self._unit.has_type(stored, Nil, ast.IsNot)))

    def _rule(self, rule: Belief) -> list[ast.stmt]:
        scope, stages, results = VariableScope(), list[Stage](), list[Expression]()
        postponed: list[Expression] = []
        for place, (pattern, arg) in enumerate(zip(rule.head.args, self._args, strict=True)):
            if place in self._key.outputs:
                if all(map(self._unit.vocabulary.is_data, walk(pattern))):
                    results.append(pattern)
                    continue
                scope[_MATCHED + arg] = arg
                stages.append(Let(arg, self._unit.call(Var)))
                results.append(_variable(_MATCHED + arg))
            stages += self._conditions.patterns.match(pattern, py.name(arg), scope, postponed)
        if self._key.is_annotated:
            stages += self._annotations(self._conditions.expressions.sourced_annotations(rule.head, scope))
        parts = [*in_workable_order(conjuncts(rule.condition), scope), *postponed]
        return [py.located(statement, rule) for statement in self._conjunction(stages, parts, results, scope)]

    def _annotations(self, annots: ast.expr) -> list[Stage]:
        if not self._key.is_annotated:
            return []
        return [Each("_", self._unit.call(match_stored, py.name("annots"), annots, py.core("trail")))]

    def _conjunction(
        self,
        stages: list[Stage],
        parts: Sequence[Expression],
        results: Sequence[Expression],
        scope: VariableScope,
        outer: Sequence[Stage] = (),
    ) -> list[ast.stmt]:
        """Compile the stages, then the parts, then the solution. The code will stand inside the `outer` stages."""
        for place, part in enumerate(parts):
            rest, around = parts[place + 1 :], [*outer, *stages]
            if is_full(around):
                code, frame = self._continuation(parts[place:], results, scope, set(scope), [])
                body = [self._go_on(py.call(code, py.core(), frame))]
            elif not rest and is_operation(part, "|"):
                body = self._branches(part, results, scope, around)
            elif self._key.takes_continuation and any(map(self._recurses, _calls(part))):
                body = [py.located(statement, part) for statement in self._call(part, rest, results, scope)]
            else:
                stages += self._conditions.conjunct(part, scope, is_final=self._key.is_once and not rest)
                continue
            return for_each_solution(self._unit, stages, body)
        values = [self._result(result, scope) for result in results]
        if self._key.takes_continuation:
            answer = py.produce(py.call(py.item(py.name("then"), 0), py.core(), py.name("then"), *values))
        else:
            answer = py.give(py.pack(py.pack(*values))) if self._key.is_once else py.produce(py.pack(*values))
        return for_each_solution(self._unit, stages, [answer])

    def _recurses(self, call: Literal) -> bool:
        return self._unit.vocabulary.is_belief(call) and self._depths[call.key] == RECURSIVE

    def _result(self, result: Expression, scope: VariableScope) -> ast.expr:
        value = self._conditions.expressions.term(result, scope)
        is_matched = isinstance(result, Variable) and result.name.startswith(_MATCHED)
        return self._unit.call(deref, value) if is_matched else value

    def _branches(
        self, disjunction: Operation, results: Sequence[Expression], scope: VariableScope, outer: Sequence[Stage] = ()
    ) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for branch in disjunction.operands:
            parts = in_workable_order(conjuncts(branch), scope)
            body += [py.located(each, branch) for each in self._conjunction([], parts, results, scope.branch(), outer)]
        return body

    def _call(
        self, part: Expression, rest: Sequence[Expression], results: Sequence[Expression], scope: VariableScope
    ) -> list[ast.stmt]:
        """Compile a call of rules that recurse, or a disjunction that holds one."""
        unit, expressions, known = self._unit, self._conditions.expressions, set(scope)
        # A last call fills in a result that is built around it. Passing each solution up would cost its depth.
        holes = () if rest else variables(*[result for result in results if not isinstance(result, Variable)])
        made = [
            py.do(expressions.variable(name, scope)) for name in variables(part) if name in holes and name not in known
        ]
        if isinstance(part, Literal):
            key = RuleKey.for_call(part, scope)._replace(takes_continuation=True)
            code = unit.entry if key == self._key and self._is_whole else py.item(py.core("rules"), str(key))
            args, outputs = self._conditions.rule_arguments(part, key, scope)
        else:
            assert isinstance(part, Operation)
            inputs = [name for name in variables(part) if name in scope]
            outputs = [name for name in variables(part) if name not in scope and name in variables(*rest, *results)]
            body = self._branches(part, [*map(_variable, outputs)], VariableScope.of(inputs))
            code = unit.define(unit.reserve(), ["then", *VariableScope.parameters(inputs)], body, part)
            args = scope.locals_of(inputs)
        if not rest and "_" not in outputs and outputs == [isinstance(it, Variable) and it.name for it in results]:
            return [*made, py.produce(py.call(code, py.core(), py.name("then"), *args))]
        # The arguments come first, because they make the variables that the continuation holds.
        held = [unit.local() for _ in args]
        _, then = self._continuation(rest, results, scope, known, outputs)
        return [*made, *map(py.assign, held, args), py.produce(py.call(code, py.core(), then, *map(py.name, held)))]

    def _continuation(
        self,
        parts: Sequence[Expression],
        results: Sequence[Expression],
        scope: VariableScope,
        known_before: set[str],
        outputs: list[str],
    ) -> tuple[ast.expr, ast.expr]:
        """Build the code and the continuation for the rest of a rule. The code also takes the values of `outputs`."""
        unit, names = self._unit, [name for name in variables(*parts, *results) if name in scope]
        name, inner = unit.reserve(), VariableScope.of(names)

        def define() -> None:
            body = [py.assign(["_", "then", *inner.values()], py.name("frame"))]
            body += as_statements(unwrapped(inner, known_before))
            parameters = ["frame", *inner.enter(outputs, unit)]
            body += self._conjunction([], parts, results, inner)
            unit.define(name, parameters, body, parts[0] if parts else unchecked(Node))

        self._pending.append(define)
        then = py.name("then") if self._key.takes_continuation else py.constant(None)
        return py.name(name), py.pack(py.name(name), then, *scope.locals_of(names))

    def _go_on(self, solutions: ast.expr) -> ast.stmt:
        if self._key.is_once:
            return py.when(py.bind("solutions", solutions), [py.give(py.name("solutions"))])
        return py.produce(solutions) if self._key.takes_continuation else py.do(ast.YieldFrom(solutions))


def _variable(name: str) -> Variable:
    return unchecked(Variable, name=name)


def _calls(condition: Expression | None) -> Iterator[Literal]:
    """Yield the literals that a condition joins by `&` and `|`."""
    if is_operation(condition, "|", "&"):
        for operand in condition.operands:
            yield from _calls(operand)
    elif isinstance(condition, Literal) and not condition.has_variable_namespace:
        yield condition


def list_arguments(heads: Iterable[Literal]) -> frozenset[int]:
    """Return the positions at which some head has `[]` or `[H|T]`."""
    places = [(at, arg) for head in heads for at, arg in enumerate(head.args) if isinstance(arg, ListOf)]
    return frozenset([at for at, arg in places if not arg.items or arg.tail is not None])


def is_rule(belief: Belief) -> bool:
    """Return True if the belief has a condition or, as Jason counts that as a rule too, a variable."""
    return belief.condition is not None or any(type(node) is Variable for node in walk(belief.head))
