"""Compiling rules into generators.

A predicate's generator is given a continuation, `(code, outer continuation, *variables)`, and its arguments.
It yields whatever is to be tried next: a call of another rule, or its continuation. `runtime.solve` drives it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from bdi.beliefs.annotations import match_stored
from bdi.beliefs.store import STORED
from bdi.compiler import ast_builders as py
from bdi.compiler.condition_stages import Each, Let, Stage, Test, for_each_solution
from bdi.compiler.conditions import Conditions, RuleKey, as_statements, in_workable_order, is_full, lone_variables
from bdi.compiler.patterns import unwrapped
from bdi.compiler.unit import Unit, VariableScope
from bdi.compiler.vocabulary import Vocabulary
from bdi.model import Belief
from bdi.model.syntax import Expression, ListOf, Literal, Node, Variable, conjuncts, is_operation, variables, walk
from bdi.model.unchecked import unchecked
from bdi.terms.keys import key_arity, key_name


class Facts(NamedTuple):
    """The stored facts whose order lies in a range: facts and rules are tried in the order that they stand in."""

    after: float
    before: float
    unindexed: frozenset[int]
    """The arguments that rules recurse on. Looking `size([], 0)` up by a list would read all of it, at each call."""


def compile_predicate(vocabulary: Vocabulary, key: RuleKey, clauses: Sequence[Belief | Facts]) -> Any:
    """Compile a predicate's rules and ranges of facts into a generator function that tries them in order."""
    rules = [clause for clause in clauses if isinstance(clause, Belief)]
    file = rules[0].file if rules else ""
    groups = []
    for clause in clauses:
        file = clause.file if isinstance(clause, Belief) else file
        groups.append((file, clause))
    following = None
    for file, group in reversed([(file, list(group)) for file, group in groupby(groups, key=lambda pair: pair[0])]):
        following = _Predicate(vocabulary, file, key).compile([clause for _, clause in group], following)
    return following


class _Predicate:
    """Compiles those of a predicate's rules that stand together in one file."""

    def __init__(self, vocabulary: Vocabulary, file: str, key: RuleKey) -> None:
        self._key, self._is_annotated, self._outputs = key
        self._unit = Unit(vocabulary, file, self._key)
        self._conditions = Conditions(self._unit)
        self._pending: list[Callable[[], object]] = []
        """Continuations are compiled in turn, not inside each other, so that a rule may be of any length."""
        self._args = [f"Arg.{place}" for place in range(key_arity(self._key))]

    def compile(self, clauses: Sequence[Belief | Facts], following: object | None) -> Any:
        """Compile the clauses into a generator function, which then goes on to `following`, if there is one."""
        unit = self._unit
        parameters = ["then", *self._args, *(["annots"] if self._is_annotated else [])]
        body: list[ast.stmt] = []
        for clause in clauses:
            body += self._rule(clause) if isinstance(clause, Belief) else self._facts(clause)
        if following is not None:
            body.append(py.produce(unit.call(following, py.core(), *map(py.name, parameters))))
        while self._pending:
            self._pending.pop()()
        first_rule = next((clause for clause in clauses if isinstance(clause, Belief)), unchecked(Node))
        return unit.build(parameters, body, first_rule)

    def _facts(self, span: Facts) -> list[ast.stmt]:
        pattern = unchecked(
            Literal, name=key_name(self._key), args=tuple(unchecked(Variable, name=arg) for arg in self._args)
        )
        stages, fact = self._conditions.facts(pattern, self._arguments(), STORED, span.unindexed)
        bounds = [py.attribute(fact, "order"), py.constant(span.before)]
        in_span = Test(ast.Compare(py.constant(span.after), [ast.Lt(), ast.Lt()], bounds))
        # Most predicates with rules have no facts at all. A watch must still hear of the first.
        may_have_facts = py.either(py.compare(py.constant(self._key), ast.In, py.core("beliefs")), py.core("watch"))
        stages = [Test(may_have_facts), *stages, in_span, *self._annotations(py.attribute(fact, "annots"))]
        return for_each_solution(self._unit, stages, [_succeed()])

    def _arguments(self) -> VariableScope:
        scope = VariableScope.of(self._args)
        scope.open = frozenset([self._args[at] for at in self._outputs])
        return scope

    def _rule(self, rule: Belief) -> list[ast.stmt]:
        scope = VariableScope()
        postponed: list[Expression] = []
        stages = self._conditions.patterns.match_all(rule.head.args, list(map(py.name, self._args)), scope, postponed)
        lone = lone_variables(rule.head)
        scope.open = frozenset([lone[at] for at in self._outputs if at in lone]) - {"_"}
        if self._is_annotated:
            stages += self._annotations(self._conditions.expressions.sourced_annotations(rule.head, scope))
        statements = self._conjunction(
            stages, [*in_workable_order(conjuncts(rule.condition), scope), *postponed], scope
        )
        return [py.located(statement, rule) for statement in statements]

    def _annotations(self, annots: ast.expr) -> list[Stage]:
        if not self._is_annotated:
            return []
        return [Each("_", self._unit.call(match_stored, py.name("annots"), annots, py.core("trail")))]

    def _conjunction(self, stages: list[Stage], parts: Sequence[Expression], scope: VariableScope) -> list[ast.stmt]:
        """Compile the stages, then the parts, then a call of the continuation `then`."""
        for place, part in enumerate(parts):
            if is_full(stages):
                rest = self._continuation(parts[place:], scope, set(scope))
                return for_each_solution(self._unit, [*stages, Let("next", rest)], [_succeed("next")])
            if self._calls_rules(part):
                return for_each_solution(self._unit, stages, self._call(part, parts[place + 1 :], scope))
            stages += self._conditions.conjunct(part, scope)
        return for_each_solution(self._unit, stages, [_succeed()])

    def _calls_rules(self, part: Expression) -> bool:
        vocabulary = self._unit.vocabulary
        if is_operation(part, "|", "&"):
            return any(map(self._calls_rules, part.operands))
        return isinstance(part, Literal) and vocabulary.is_belief(part) and part.key in vocabulary.derived

    def _call(self, part: Expression, rest: Sequence[Expression], scope: VariableScope) -> list[ast.stmt]:
        unit, asked = self._unit, scope.open.intersection(variables(part))
        known = set(scope) - asked
        if isinstance(part, Literal):
            code = py.item(py.core("rules"), str(RuleKey.for_call(part, scope)))
            args = self._conditions.rule_arguments(part, scope)
        else:
            shared = [name for name in variables(part) if name in scope or name in variables(*rest)]
            code = self._disjunction(part, shared)
            args = [self._conditions.expressions.variable(name, scope) for name in shared]
        scope.open -= asked
        if not rest:
            return [py.produce(py.located(py.call(code, py.core(), py.name("then"), *args), part))]
        # The arguments come first, because they make the variables that the continuation holds.
        held = [unit.local() for _ in args]
        call = py.call(code, py.core(), self._continuation(rest, scope, known), *map(py.name, held))
        return [py.located(statement, part) for statement in (*map(py.assign, held, args), py.produce(call))]

    def _disjunction(self, disjunction: Expression, inputs: list[str]) -> ast.expr:
        assert is_operation(disjunction, "|")
        body: list[ast.stmt] = []
        for branch in disjunction.operands:
            body += self._conjunction([], conjuncts(branch), VariableScope.of(inputs))
        return self._unit.define(self._unit.reserve(), ["then", *VariableScope.parameters(inputs)], body, disjunction)

    def _continuation(self, parts: Sequence[Expression], scope: VariableScope, known_before: set[str]) -> ast.expr:
        names = [name for name in variables(*parts) if name in scope]
        name, inner = self._unit.reserve(), VariableScope.of(names)
        inner.open = scope.open

        def define() -> None:
            body = [py.assign(["_", "then", *inner.values()], py.name("frame"))]
            body += as_statements(unwrapped(inner, known_before))
            self._unit.define(name, ["frame"], body + self._conjunction([], parts, inner), parts[0])

        self._pending.append(define)
        return py.pack(py.name(name), py.name("then"), *scope.locals_of(names))


def _succeed(continuation: str = "then") -> ast.stmt:
    return py.produce(py.call(py.item(py.name(continuation), 0), py.core(), py.name(continuation)))


def list_arguments(heads: Iterable[Literal]) -> frozenset[int]:
    """Return the positions at which some head has `[]` or `[H|T]`."""
    places = [(at, arg) for head in heads for at, arg in enumerate(head.args) if isinstance(arg, ListOf)]
    return frozenset([at for at, arg in places if not arg.items or arg.tail is not None])


def is_rule(belief: Belief) -> bool:
    """Return True if the belief has a condition or, as Jason counts that as a rule too, a variable."""
    return belief.condition is not None or any(type(node) is Variable for node in walk(belief.head))
