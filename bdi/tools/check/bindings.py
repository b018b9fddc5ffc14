"""Tracks which variables can have a value at each point of a definition, in the order in which it is evaluated."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from bdi.compiler.conditions import in_workable_order
from bdi.compiler.vocabulary import Vocabulary
from bdi.model.syntax import (
    Achieve,
    Body,
    Do,
    Expression,
    If,
    Literal,
    Loop,
    Named,
    Node,
    Operation,
    Query,
    Step,
    Update,
    Variable,
    children,
    conjuncts,
    is_atom,
    is_operation,
    variables,
    walk,
)
from bdi.terms import operators
from bdi.tools.check import internal_actions
from bdi.tools.check.usage_index import FORMULAS

_COMPARISONS = operators.RELATIONS - {"=", "=.."}
_ON_THE_OTHER_SIDE = "it gets one only on the other side of the `|`"
_IN_ANOTHER_BRANCH = "it gets one only in another branch"


class Bindings:
    """Follows conditions and steps, and collects the uses of variables that can't have a value.

    When in doubt it takes a variable as bound: a subgoal, a host's action or either side of a choice may bind it.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.bound: dict[str, None] = {}
        self.unbound: list[tuple[Variable, str]] = []
        """Each use that needs a value and has none, with the reason if the variable was bound in a closed scope."""
        self.in_code: set[str] = set()
        self._lost: dict[str, str] = {}

    @contextmanager
    def scope(self, reason: str = "", kept: list[str] | None = None) -> Iterator[None]:
        """Unbind, on leaving, what was bound inside. `reason` explains a later use, and `kept` collects the names."""
        size = len(self.bound)
        yield
        while len(self.bound) > size:
            name, _ = self.bound.popitem()
            self._lost[name] = reason
            if kept is not None:
                kept.append(name)

    def bind(self, names: Iterable[str]) -> None:
        """Mark the variables as bound."""
        self.bound.update(dict.fromkeys(names))

    def condition(self, condition: Expression | None) -> None:
        """Follow a condition, with its parts in the order in which the compiler evaluates them."""
        parts = conjuncts(condition)
        for part in in_workable_order(parts, self.bound) if len(parts) > 1 else parts:
            if is_operation(part, "not"):
                with self.scope("`not` gives no variable a value"):
                    self.condition(part.operands[0])
            elif is_operation(part, "|"):
                self._branches(_ON_THE_OTHER_SIDE, [(side, ()) for side in part.operands])
            elif is_operation(part, *_COMPARISONS) or (isinstance(part, Variable) and part.is_bare):
                self.value(part)
            elif isinstance(part, Literal) and part.name.startswith("."):
                self._internal_action(part)
            else:
                self.pattern(part)

    def steps(self, steps: Iterable[Step]) -> None:
        """Follow the steps of a body."""
        for step in steps:
            if isinstance(step, Do | Query):
                self.condition(step.formula)
            elif isinstance(step, Achieve):
                if isinstance(step.goal, Variable):
                    self._need(step.goal)
                with self.scope("`!!` gives no values back") if step.separate else nullcontext():
                    self.pattern(step.goal)
            elif isinstance(step, Update):
                follow = self.value if step.adds else self.pattern
                follow(step.belief)
            elif isinstance(step, Loop):
                with self.scope(f"the value that it gets inside a `{step.kind}` ends with each pass"):
                    self.condition(step.condition)
                    self.steps(step.body)
            elif isinstance(step, If):
                branches = [(branch.condition, branch.body) for branch in step.branches]
                self._branches(_IN_ANOTHER_BRANCH, branches, step.otherwise)
            else:
                self._branches(_IN_ANOTHER_BRANCH, [(None, strand.body) for strand in step.strands])

    def _branches(self, reason: str, branches: Iterable[tuple[Expression | None, Body]], otherwise: Body = ()) -> None:
        """Follow each branch without what the others bind. Afterwards, what any of them binds counts as bound."""
        kept: list[str] = []
        for condition, body in branches:
            with self.scope(reason, kept):
                self.condition(condition)
                self.steps(body)
        self.steps(otherwise)
        self.bind(kept)

    def pattern(self, node: Node, *, defers: list[Node] | None = None) -> None:
        """Follow a term that is matched, which binds its variables.

        Computed parts need values at once, unless `defers` is given to collect them for later.
        """
        if self._vocabulary.is_computed(node):
            self.value(node) if defers is None else defers.append(node)
        elif isinstance(node, Operation) and node.operator not in FORMULAS:
            self._code(node)
        else:
            if isinstance(node, Named) and node.namespace and node.has_variable_namespace:
                self.bound[node.namespace] = None
            if isinstance(node, Variable):
                self.bound[node.name] = None
            for child in children(node):
                self.pattern(child, defers=defers)

    def value(self, node: Node) -> None:
        """Follow a term that is evaluated, so that each of its variables needs a value."""
        if isinstance(node, Operation) and node.operator not in FORMULAS:
            self._code(node)
        elif isinstance(node, Literal) and internal_actions.query_at(node) is not None:
            self._internal_action(node)
        else:
            if isinstance(node, Variable):
                self._need(node)
            for child in children(node):
                self.value(child)

    def _code(self, code: Operation) -> None:
        self.in_code.update(names := variables(code))
        self.bind(names)

    def _need(self, variable: Variable) -> None:
        if variable.name not in self.bound and not variable.name.startswith("_"):
            self.unbound.append((variable, self._lost.get(variable.name, "")))

    def _internal_action(self, call: Literal) -> None:
        name, args = call.name, call.args
        if (place := internal_actions.query_at(call)) is not None:
            with self.scope(f"the value that it gets inside {name} ends there"):
                self.condition(args[place])
                if place and name != ".eval":
                    self.value(args[0])
            args = (*args[: place if name == ".eval" else 0], *args[place + 1 :])
        elif name in internal_actions.PRINTING or name == ".puts":
            for arg in args[:1] if name == ".puts" else args:
                self.value(arg)
        elif name in (".send", ".broadcast") and len(args) > (at := int(name == ".send")) + 1:
            self._message(args[:at], args[at], args[at + 1])
            args = args[at + 2 :]
        elif name == ".wait" and args and is_operation(args[0], *operators.LOGIC):
            self.condition(args[0])
        else:
            for at in internal_actions.inputs(call):
                if isinstance(arg := args[at], Variable):
                    self._need(arg)
        binds_nothing = name in internal_actions.BINDING_NOTHING
        with self.scope(f"{name} gives no variable a value") if binds_nothing else nullcontext():
            for arg in args:
                self.pattern(arg)

    def _message(self, receivers: tuple[Expression, ...], performative: Expression, content: Expression) -> None:
        for each in (*receivers, performative):
            self.value(each)
        if is_atom(performative, "tell", "signal") or (isinstance(content, Variable) and content.is_bare):
            self.value(content)
        with self.scope("a message gives no values back, except through the fourth argument of .send"):
            self.pattern(content)


def bound_by(condition: Expression | None, vocabulary: Vocabulary) -> set[str]:
    """Return the variables that the condition can bind."""
    bindings = Bindings(vocabulary)
    bindings.condition(condition)
    return set(bindings.bound)


def occurrences(*nodes: Node | None) -> Iterator[tuple[str, Node]]:
    """Yield each use of a variable, also as a namespace, with the node that it is in."""
    for node in walk(*nodes):
        if isinstance(node, Variable):
            yield node.name, node
        if isinstance(node, Named) and node.namespace and node.has_variable_namespace:
            yield node.namespace, node
