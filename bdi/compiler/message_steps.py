"""Compiling `.send` and `.broadcast`. What a step says of its message in so many words is worked out now."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from bdi.compiler import ast_builders as py
from bdi.compiler.builtins import Builtin
from bdi.compiler.expressions import Expressions, constant_of, is_fixed
from bdi.compiler.message_kinds import QUESTIONS, ROUTED, keyed_from_terms, message_kind
from bdi.compiler.unit import Unit, VariableScope
from bdi.model.syntax import Expression, Literal, Variable, is_operation
from bdi.terms import operators
from bdi.terms.term import LooseStruct, Text, Var
from bdi.terms.unification import detached


class MessageSteps:
    """Compiles the calls of the builtins that have a `message_at` into one unit."""

    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self._unit = unit
        self._vocabulary = unit.vocabulary
        self._expressions = expressions

    def call(
        self, builtin: Builtin, args: Sequence[Expression], scope: VariableScope
    ) -> tuple[Callable[..., Any], list[ast.expr]]:
        """Return the function to call, and its arguments after the agent."""
        unit, resolved, at = self._unit, self._expressions.resolved, builtin.message_at or 0
        (performative, content), more = args[at : at + 2], args[at + 2 :]
        run = builtin.run if more else builtin.one_way or builtin.run
        values = [resolved(arg, scope) for arg in args[:at]]
        verb = constant_of(performative, self._vocabulary)
        is_literal = isinstance(content, Literal) and is_fixed(content) and self._vocabulary.is_belief(content)
        if isinstance(verb, Text) and is_literal:
            assert isinstance(content, Literal)
            waits = bool(more) and verb in QUESTIONS
            route = str(verb) if verb in ROUTED and (waits or not more) else ""
            values.append(unit.ref(message_kind(str(verb), content.full_name, len(content.args), route)))
            if waits and builtin.question is not None:
                run, values = builtin.question, values + self._question(content.args, scope)
            elif more:
                values.append(py.pack(*[resolved(arg, scope) for arg in content.args]))
            else:
                values.append(self._expressions.copies(content.args, scope))
        else:
            name, local = resolved(performative, scope), unit.local("message")
            term = resolved(content, scope) if more else py.item(self._expressions.copies((content,), scope), 0)
            values += [py.item(py.bind(local, unit.call(keyed_from_terms, name, term)), 0), py.item(py.name(local), 1)]
        return run, values + [self._pattern(arg, scope) for arg in more]

    def _question(self, nodes: Sequence[Expression], scope: VariableScope) -> list[ast.expr]:
        """Compile a question's arguments, and the copy of them that is sent. A variable that is new is made twice."""
        unit, local = self._unit, self._unit.local("question")
        values, copies, tests = [], [], []
        for place, node in enumerate(nodes):
            is_new = _is_new(node, scope)
            values.append(self._expressions.resolved(node, scope))
            copies.append(unit.call(Var) if is_new else py.item(py.name(local), place))
            if not (is_new or self._is_plain(node)):
                tests.append(unit.is_loose(py.item(py.name(local), place)))
        copy = py.pack(*copies) if any(isinstance(each, ast.Call) for each in copies) else py.name(local)
        if tests:
            copy = py.choice(py.either(*tests), unit.call(detached, py.name(local)), copy)
        return [py.bind(local, py.pack(*values)), copy]

    def _pattern(self, node: Expression, scope: VariableScope) -> ast.expr:
        """Compile a term. If one of its arguments is a new variable, it is known to be loose."""
        is_open = isinstance(node, Literal) and any(_is_new(arg, scope) for arg in node.args)
        if not (is_open and isinstance(node, Literal) and is_fixed(node) and self._vocabulary.is_belief(node)):
            return self._expressions.resolved(node, scope)
        args = py.pack(*[self._expressions.resolved(arg, scope) for arg in node.args])
        return self._unit.call(LooseStruct, py.constant(node.full_name), args)

    def _is_plain(self, node: Expression) -> bool:
        return is_operation(node, *operators.ARITHMETIC) or constant_of(node, self._vocabulary) is not None


def _is_new(node: Expression, scope: VariableScope) -> bool:
    return isinstance(node, Variable) and node.is_bare and node.name not in scope
