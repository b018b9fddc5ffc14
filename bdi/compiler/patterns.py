"""Compiling patterns into code that matches a value against them.

A pattern's new variables become plain locals. General unification is left for values that turn out to be loose.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence

from bdi.beliefs.annotations import match_stored
from bdi.compiler import ast_builders as py
from bdi.compiler import runtime
from bdi.compiler.condition_stages import Each, Let, Stage, Test
from bdi.compiler.expressions import Expressions, constant_of, distinct_annotations, is_fixed
from bdi.compiler.unit import Unit, VariableScope
from bdi.model.syntax import (
    Expression,
    ListOf,
    Literal,
    Named,
    Node,
    Variable,
    operation,
    variable_uses,
    walk,
)
from bdi.model.unchecked import unchecked
from bdi.terms.term import LOOSE, Cons, Nil, Struct, Var
from bdi.terms.unification import unify

# Longer lists are built and unified: the code for taking them apart grows with each item.
_MAX_UNROLLED_LIST_LENGTH = 8
# Each takes a loop, and Python allows only so many inside each other.
_MAX_UNROLLED_ANNOTATIONS = 5


def introduces_variables(node: Node, scope: VariableScope) -> bool:
    """Return True if the node has a `_`, or a variable that is not in the scope."""
    return not all(map(scope.__contains__, variable_uses(node)))


class Patterns:
    """Compiles patterns into one unit. A pattern's new variables are entered in the scope."""

    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self._unit = unit
        self._expressions = expressions

    def match(
        self, pattern: Expression, value: ast.expr, scope: VariableScope, postponed: list[Expression] | None = None
    ) -> list[Stage]:
        """Compile a match of the value against the pattern.

        Given `postponed`, arithmetic on variables that are not bound yet is put there, to be tested later.
        """
        is_new = introduces_variables(pattern, scope)
        if isinstance(pattern, Variable) and pattern.is_bare and is_new:
            if pattern.name == "_":
                return [] if isinstance(value, ast.Name | ast.Subscript | ast.Attribute) else self._held(value)[0]
            stages, scope[pattern.name] = self._held(value, pattern.name)
            return stages
        stages, local = self._held(value)
        is_computed = self._unit.vocabulary.is_computed(pattern)
        if is_new and is_computed and postponed is not None:
            stand_in = self._unit.local("Result")
            scope[stand_in] = local
            postponed.append(operation("=", pattern, unchecked(Variable, name=stand_in)))
            return stages
        if is_new and isinstance(pattern, ListOf) and 0 < len(pattern.items) <= _MAX_UNROLLED_LIST_LENGTH:
            return stages + self._list(pattern, local, scope, postponed)
        if isinstance(pattern, Literal) and not is_computed and is_fixed(pattern):
            is_built = "." not in pattern.name and constant_of(pattern, self._unit.vocabulary) is None
            if is_new or is_built:
                return stages + self._structure(pattern, local, scope, postponed)
        return stages + self.sums_have_values(pattern, scope) + self._whole(pattern, local, scope)

    def sums_have_values(self, pattern: Expression, scope: VariableScope) -> list[Stage]:
        """Test that the arithmetic in a pattern has values to work on. If not, as in Jason, it matches nothing."""
        return [Test(test) for test in self._expressions.operand_tests(pattern, scope)]

    def match_all(
        self,
        patterns: Sequence[Expression],
        values: Sequence[ast.expr],
        scope: VariableScope,
        postponed: list[Expression] | None = None,
    ) -> list[Stage]:
        """Compile a match of each value against its pattern."""
        pairs = zip(patterns, values, strict=True)
        return [stage for pattern, value in pairs for stage in self.match(pattern, value, scope, postponed)]

    def annotations(
        self, pattern: Named, annots: ast.expr, scope: VariableScope, *, are_lazy: bool = False
    ) -> list[Stage]:
        """Compile a search for each of the pattern's annotations among `annots`. Lazy ones are asked for by name."""
        if pattern.annotations is None:
            return []
        items = distinct_annotations(pattern, self._unit.vocabulary)
        if items is not None and len(items) <= _MAX_UNROLLED_ANNOTATIONS:
            return [stage for item in items for stage in self._annotation(item, annots, scope, are_lazy)]
        known = set(scope)
        wanted = self._expressions.annotations(pattern, scope)
        search = Each("_", self._unit.call(match_stored, wanted, annots, py.core("trail")))
        return [search, *unwrapped(scope, known)]

    def known_annotations(self, pattern: Named, scope: VariableScope) -> list[ast.expr]:
        """Give code for those of the pattern's annotations that can be looked up before it is matched."""
        items = distinct_annotations(pattern, self._unit.vocabulary) if pattern.annotations else None
        return [self._expressions.term(item, scope) for item in items or () if self._is_known(item, scope)]

    def _is_known(self, pattern: Expression, scope: VariableScope) -> bool:
        """Return True if the pattern can be built now, and again later with the same result."""
        is_computed = any(map(self._unit.vocabulary.is_computed, walk(pattern)))
        return not is_computed and not introduces_variables(pattern, scope)

    def _annotation(self, pattern: Literal, annots: ast.expr, scope: VariableScope, are_lazy: bool) -> list[Stage]:
        unit = self._unit
        local = unit.local("annotation")
        annot = py.name(local)
        is_other_kind = unit.has_type(annot, Struct, ast.IsNot)
        is_named = py.compare(py.attribute(annot, "name"), ast.Eq, py.constant(pattern.full_name))
        if are_lazy or self._is_known(pattern, scope):
            wanted = unit.ref(Struct(pattern.full_name, ())) if are_lazy else self._expressions.term(pattern, scope)
            narrowed = py.call(py.attribute(annots, "candidates"), wanted)
            annots = py.choice(unit.has_type(annots, tuple), annots, narrowed)
        return [Each(local, annots), Test(py.either(is_other_kind, is_named)), *self.match(pattern, annot, scope)]

    def _held(self, value: ast.expr, hint: str = "value") -> tuple[list[Stage], str]:
        if isinstance(value, ast.Name) and not value.id.startswith("$"):
            return [], value.id
        local = self._unit.local(hint)
        return [Let(local, value)], local

    def _whole(self, pattern: Expression, local: str, scope: VariableScope) -> list[Stage]:
        unit, value = self._unit, py.name(local)
        constant = constant_of(pattern, unit.vocabulary)
        if constant is None or type(constant) in LOOSE:
            stages, held = self._held(self._expressions.term(pattern, scope))
            return [*stages, self.same(py.name(held), value)]
        wanted = unit.term(constant)
        may_unify = unit.has_type(value, Var) if type(constant) in (int, float, Nil) else unit.is_loose(value)
        unified = py.every(may_unify, unit.call(unify, wanted, value, py.core("trail")))
        is_equal = unit.has_type(value, Nil) if type(constant) is Nil else py.compare(wanted, ast.Eq, value)
        return [Test(py.either(is_equal, unified), binds=True)]

    def same(self, wanted: ast.expr, value: ast.expr) -> Test:
        """Compile the unification of the terms in two locals."""
        unit = self._unit
        may_unify = py.either(unit.is_loose(wanted), unit.is_loose(value))
        unified = py.every(may_unify, unit.call(unify, wanted, value, py.core("trail")))
        return Test(py.either(py.compare(wanted, ast.Eq, value), unified), binds=True)

    def _list(
        self, pattern: ListOf, local: str, scope: VariableScope, postponed: list[Expression] | None
    ) -> list[Stage]:
        unit = self._unit
        stages: list[Stage] = []
        rest = py.name(local)
        for item in pattern.items:
            cell = unit.local("cell")
            is_cell = unit.has_type(rest, Cons)
            made = unit.call(runtime.as_cons, rest, py.core("trail"))
            found = py.choice(is_cell, rest, py.choice(unit.has_type(rest, Nil), py.constant(None), made))
            stages.append(Test(py.is_not_none(py.bind(cell, found)), binds=True))
            stages += self.match(item, py.attribute(py.name(cell), "head"), scope, postponed)
            rest = py.attribute(py.name(cell), "tail")
        return stages + self.match(pattern.tail or unchecked(ListOf), rest, scope, postponed)

    def _structure(
        self, pattern: Literal, local: str, scope: VariableScope, postponed: list[Expression] | None
    ) -> list[Stage]:
        unit, value = self._unit, py.name(local)
        args, name, arity = unit.local("args"), py.constant(pattern.full_name), py.constant(len(pattern.args))
        is_plain_match = py.every(
            unit.has_type(value, Struct),
            py.compare(py.attribute(value, "name"), ast.Eq, name),
            py.compare(unit.call(len, py.attribute(value, "args")), ast.Eq, arity),
        )
        otherwise = unit.call(runtime.arguments_of, value, name, arity, py.core("trail"))
        found = py.choice(is_plain_match, py.attribute(value, "args"), otherwise)
        values = [py.item(py.name(args), place) for place in range(len(pattern.args))]
        is_shaped = Test(py.is_not_none(py.bind(args, found)), binds=True)
        return [is_shaped, *self.match_all(pattern.args, values, scope, postponed)]


def unwrapped(scope: VariableScope, known_before: set[str] | VariableScope) -> list[Let]:
    """Replace each variable made since by its value, if it has one by now. Later uses are quicker for it."""
    lets = []
    for name, local in scope.items():
        if name not in known_before:
            value = py.attribute(py.name(local), "ref")
            scope[name] = f"{local}'"
            lets.append(Let(scope[name], py.choice(py.is_not_none(value), value, py.name(local))))
    return lets
