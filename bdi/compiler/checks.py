"""Checks a program's calls and conditions against the internal actions and functions that exist."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from bdi.compiler.builtins import Builtin, Catalogue
from bdi.language.namespaces import CONDITION_FIELDS
from bdi.model.definitions import Belief, Definition, Goal, Motive
from bdi.model.errors import LoadError, did_you_mean
from bdi.model.syntax import (
    Do,
    ListOf,
    Literal,
    Node,
    Number,
    Operation,
    String,
    Variable,
    children,
    is_atom,
    is_operation,
    walk,
)
from bdi.terms import operators

_DECLARATIONS = (Goal, Motive)
_LEAVES = frozenset({Number, String})


class HostCall(NamedTuple):
    """A use of a name that only the host can supply: a function, or if it `is_step`, an action as well."""

    literal: Literal
    is_step: bool


class Checker:
    """Checks calls and conditions. Each method raises `LoadError` at the first mistake.

    Once the host's names are known, give them as `supplied`: any other `.name` is then a mistake.
    """

    def __init__(
        self, catalogue: Catalogue, registered: Collection[str] = (), supplied: Collection[str] | None = None
    ) -> None:
        self._supplied = supplied
        self._catalogue = catalogue
        self._registered = registered
        self._calls: list[HostCall] = []

    def definition(self, definition: Definition) -> list[HostCall]:
        """Check a definition, and return the calls in it that the host must answer."""
        try:
            if type(definition) is Belief and definition.condition is None:
                return self.node(definition.head)
            if isinstance(definition, _DECLARATIONS):
                _require_values_to_order(definition)
            calls = self.node(definition)
            for amount in definition.amounts().values() if definition.NUMBERS else ():
                self._note_if_host_function(amount)
            return calls
        except LoadError as error:
            error.file = definition.file
            raise

    def node(self, node: Node) -> list[HostCall]:
        """Check a step or a term, and return the calls in it that the host must answer."""
        self._calls = []
        self._node(node)
        return self._calls

    def condition(self, node: Node) -> list[HostCall]:
        """Check a condition, and return the calls in it that the host must answer."""
        self._calls = []
        self._condition(node)
        return self._calls

    def _node(self, node: Node) -> None:
        if type(node) is Literal:
            self._function(node) if "." in node.name else self._inside(node)
        elif type(node) is Operation:
            if node.operator in operators.ARITHMETIC:
                self._arithmetic(node)
            elif node.operator == operators.RECORD:
                self._inside(node)
        elif type(node) is Do:
            self._step(node.formula)
        elif type(node) in CONDITION_FIELDS:
            conditions = [id(getattr(node, field)) for field in CONDITION_FIELDS[type(node)]]
            for child in children(node):
                self._condition(child) if id(child) in conditions else self._node(child)
        else:
            self._inside(node)

    def _condition(self, node: Node) -> None:
        if is_operation(node, *operators.LOGIC):
            for operand in node.operands:
                self._condition(operand)
        elif is_operation(node, *operators.RELATIONS, operators.FIELD):
            self._inside(node)
        elif not isinstance(node, Literal | Variable):
            raise LoadError("this is a value, and a condition is needed here", node)
        elif isinstance(node, Literal) and self._is_internal(node.name):
            if self._internal_action(node).step_only:
                raise LoadError(f"{node.name} can only be a step of a body, not part of a condition", node)
            self._arguments(self._internal_action(node), node)
        elif isinstance(node, Literal) and "." in node.name:
            self._calls.append(HostCall(node, is_step=True))
            self._inside(node)
        else:
            self._inside(node)

    def _inside(self, node: Node) -> None:
        for child in children(node):
            if type(child) not in _LEAVES:
                self._node(child)

    def _step(self, node: Node) -> None:
        if not isinstance(node, Literal) or is_atom(node, "false") or node.has_variable_namespace:
            self._condition(node)
        elif self._is_internal(node.name):
            self._arguments(self._internal_action(node), node)
        else:
            self._calls.append(HostCall(node, is_step=True))
            self._inside(node)

    def _arithmetic(self, operation: Operation) -> None:
        for operand in operation.operands:
            is_formula = isinstance(operand, Operation) and operand.operator not in operators.COMPUTED
            if isinstance(operand, String | ListOf) or is_formula:
                advice = "; .concat joins strings and lists" if operation.operator == "+" and not is_formula else ""
                raise LoadError(f"{operation.operator} needs numbers{advice}", operand)
            self._note_if_host_function(operand)
            if not isinstance(operand, Number):
                self._node(operand)

    def _note_if_host_function(self, number: Node) -> None:
        """Note a name that stands where a number must, since it can only be a function's."""
        if isinstance(number, Literal) and not self._catalogue.function(number.name, len(number.args)):
            self._calls.append(HostCall(number, is_step=False))

    def _function(self, call: Literal) -> None:
        functions, family = self._catalogue.functions, call.name[: call.name.index(".") + 1]
        if builtin := self._catalogue.function(call.name, len(call.args)):
            self._arguments(builtin, call)
        elif call.name in self._registered or (family == "." and not self._is_internal(call.name)):
            self._calls.append(HostCall(call, is_step=False))
            self._inside(call)
        elif call.name in functions and call.name not in self._catalogue.actions:
            raise _wrong_arity(functions[call.name], call)
        elif call.name not in self._catalogue.actions and any(name.startswith(family) for name in functions):
            raise LoadError(f"there is no function {call.name}{did_you_mean(call.name, functions)}", call)
        else:
            self._inside(call)

    def _is_internal(self, name: str) -> bool:
        """Tell whether a name with a leading dot is for the standard library to answer, and not the host."""
        if not name.startswith(".") or self._catalogue.has(name):
            return name.startswith(".")
        return self._supplied is not None and name not in self._supplied

    def _internal_action(self, call: Literal) -> Builtin:
        actions = self._catalogue.actions
        if call.name in self._catalogue.left_out:
            raise LoadError(f"{call.name} is not available: {self._catalogue.left_out[call.name]}", call)
        if call.name not in actions:
            raise LoadError(f"there is no internal action {call.name}{did_you_mean(call.name, actions)}", call)
        if len(call.args) not in actions[call.name].arities:
            raise _wrong_arity(actions[call.name], call)
        return actions[call.name]

    def _arguments(self, builtin: Builtin, call: Literal) -> None:
        for place, arg in enumerate(call.args):
            self._condition(arg) if place == builtin.query_at else self._node(arg)


def _require_values_to_order(declaration: Definition) -> None:
    """Refuse a declaration that orders a variable which nothing gives a value.

    Such a variable is above every number. Plans and rules keep that, as in Jason.
    """
    nodes = list(walk(declaration))
    uses = Counter(node.name for node in nodes if isinstance(node, Variable))
    for node in nodes:
        for side in node.operands if is_operation(node, "<", "<=", ">", ">=") else ():
            if isinstance(side, Variable) and uses[side.name] == 1:
                others = uses.keys() - {side.name}
                raise LoadError(f"nothing gives {side.name} a value{did_you_mean(side.name, others)}", side)


def _wrong_arity(builtin: Builtin, call: Literal) -> LoadError:
    fewest, most = builtin.arities[0], builtin.arities[-1]
    wanted = f"{fewest}" if fewest == most else f"at least {fewest}" if most > 99 else f"{fewest} to {most}"
    return LoadError(f"{call.name} takes {wanted} argument(s), not {len(call.args)}", call)
