"""Indexes where a program reads, writes, posts and sends each name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from bdi.compiler.checks import Checker, HostCall
from bdi.compiler.program import Program
from bdi.language.namespaces import CONDITION_FIELDS
from bdi.model import Belief, Conflict, Goal, InitialGoal, Library, Lifetime, LoadError, Plan, Single, Trigger
from bdi.model.definitions import Definition
from bdi.model.syntax import (
    Achieve,
    Do,
    Expression,
    ListOf,
    Literal,
    Named,
    Node,
    Operation,
    String,
    Update,
    Variable,
    children,
    is_atom,
    is_operation,
    walk,
)
from bdi.stdlib import CATALOGUE
from bdi.terms import operators
from bdi.tools.check import internal_actions

FORMULAS = operators.COMPUTED | operators.RELATIONS | operators.LOGIC
"""Any other operator makes a piece of code in braces."""
_NAME = re.compile(r"~?[^\W\d]\w*")


class Use(NamedTuple):
    """A literal, and the definition that it is in."""

    literal: Literal
    definition: Definition


Uses: TypeAlias = "defaultdict[str, list[Use]]"


class SentMessage(NamedTuple):
    """A message that a plan sends. With no `receiver` it goes to all, and a variable could be anything."""

    receiver: Expression | None
    performative: Expression
    content: Expression
    definition: Definition


class UseTable:
    """The uses of beliefs, or of goals, by key.

    A belief is supplied where it is written, and wanted where it is read. A goal is supplied by a plan, and wanted
    where it is posted.
    """

    def __init__(self) -> None:
        self.supplied: Uses = defaultdict(list)
        self.wanted: Uses = defaultdict(list)
        self.mentioned: Uses = defaultdict(list)
        """Uses that need no supply, such as `-belief` and `-!goal`."""
        self.supplies_any = False
        """Whether a plan has a variable as its head, and so answers any key."""

    def count(self, key: str) -> int:
        """Return the number of uses of the key, of any kind."""
        return sum(len(uses.get(key, ())) for uses in (self.supplied, self.wanted, self.mentioned))


class UsageIndex:
    """All the uses of names in a library, and the compiler's errors, collected in one pass."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.program = Program(library, CATALOGUE)
        self.beliefs, self.goals = UseTable(), UseTable()
        self.changed: set[str] = set()
        """The beliefs that a step adds or removes, or that a plan for a test goal answers."""
        self.removed: set[str] = set()
        """The beliefs that a step removes, or that have a lifetime."""
        self.data: set[str] = set()
        """The keys of the literals that stand as arguments."""
        self.in_code: set[str] = set()
        """Names whose role can't be told: those in braces, in text that is read as code, or in a variable namespace."""
        self.uses_data_as_code = False
        """Whether it adds, posts or sends a variable's value, so that any `data` may become a belief or a goal."""
        self.messages: list[SentMessage] = []
        self.comparisons: list[tuple[Operation, Definition]] = []
        self.internal_calls: Uses = defaultdict(list)
        """The calls of internal actions, by name."""
        self.host_calls: list[tuple[HostCall, Definition]] = []
        self.errors: list[tuple[LoadError, Definition]] = []
        checker = Checker(CATALOGUE, {function.name for function in library.functions})
        for definition in library.definitions():
            self._definition = definition
            self._visit(definition)
            try:
                self.host_calls += [(call, definition) for call in checker.definition(definition)]
            except LoadError as error:
                self.errors.append((error, definition))
        self.in_code.update(function.predicate for function in library.functions if function.predicate)

    def _visit(self, node: Node) -> None:
        if isinstance(node, Trigger):
            self._trigger(node)
        elif isinstance(node, Achieve | InitialGoal):
            self._enter(self.goals.wanted, node.goal)
        elif isinstance(node, Update):
            self._update(node.belief, adds=node.adds, removes="-" in node.operator)
        elif isinstance(node, Do):
            is_action = isinstance(node.formula, Literal) and not node.formula.name.startswith(".")
            self.uses_data_as_code |= isinstance(node.formula, Variable)
            self._terms(children(node.formula)) if is_action else self._condition(node.formula)
        elif isinstance(node, Conflict):
            for member in node.members:
                self._enter((self.goals if node.between == "goals" else self.beliefs).mentioned, member)
        elif isinstance(node, Named | Operation | ListOf):
            self._terms([node])
        else:
            self._parts(node)

    def _parts(self, node: Node) -> None:
        done: Node | None = None
        if isinstance(node, Belief):
            self._enter(self.beliefs.supplied, done := node.head)
        elif isinstance(node, Single | Lifetime):
            self._enter(self.beliefs.mentioned, done := node.head)
            if isinstance(node, Lifetime):
                self.removed.add(node.head.key)
        elif isinstance(node, Goal):
            self._enter(self.goals.mentioned, done := node.head)
        elif isinstance(node, Plan):
            done = node.label
        conditions = [id(getattr(node, field)) for field in CONDITION_FIELDS.get(type(node), ())]
        for child in children(node):
            if id(child) in conditions:
                self._condition(child)
            elif child is not done:
                self._visit(child)

    def _trigger(self, trigger: Trigger) -> None:
        operator, head = trigger.operator, trigger.literal
        if isinstance(head, Variable):
            self.goals.supplies_any |= operator == "+!"
            self.beliefs.supplies_any |= operator == "+?"
        elif operator == "+!":
            self._enter(self.goals.supplied, head)
        elif operator in ("-!", "^!"):
            self._enter(self.goals.mentioned, head)
        elif operator == "+?":
            self._enter(self.beliefs.supplied, head)
            self.changed.add(head.key)
        else:
            self._enter(self.beliefs.wanted if operator in ("+", "-") else self.beliefs.mentioned, head)

    def _update(self, belief: Expression, *, adds: bool, removes: bool) -> None:
        self._enter(self.beliefs.supplied if adds else self.beliefs.mentioned, belief)
        if isinstance(belief, Literal):
            self.changed.add(belief.key)
            if removes:
                self.removed.add(belief.key)

    def _enter(self, uses: Uses, node: Expression) -> None:
        if not isinstance(node, Literal):
            self.uses_data_as_code |= isinstance(node, Variable)
            self._terms([node])
            return
        if node.has_variable_namespace:
            self.in_code.add(node.name)
        else:
            uses[node.key].append(Use(node, self._definition))
        self._terms(children(node))

    def _condition(self, node: Node) -> None:
        if is_operation(node, *operators.LOGIC):
            for operand in node.operands:
                self._condition(operand)
        elif not isinstance(node, Literal):
            if is_operation(node, *operators.RELATIONS):
                self.comparisons.append((node, self._definition))
            self.uses_data_as_code |= isinstance(node, Variable) or is_operation(node, "=..")
            self._terms([node])
        elif node.name.startswith("."):
            self._internal_action(node)
        elif "." in node.name or is_atom(node, "true", "false"):
            self._terms(node.args)
        else:
            self._enter(self.beliefs.wanted, node)

    def _internal_action(self, call: Literal) -> None:
        name, args = call.name, list(call.args)
        self.internal_calls[name].append(Use(call, self._definition))
        if name in internal_actions.READING_CODE_IN_TEXT:
            self.in_code.update(word for text in _code_in_text(call) for word in _NAME.findall(text))
        if not args:
            return
        if (place := internal_actions.query_at(call)) is not None:
            self._condition(args.pop(place))
        elif name == ".belief" or (name == ".wait" and self._is_awaited_condition(args[0])):
            self._condition(args.pop(0))
        elif name in internal_actions.ADDING or name == ".abolish":
            self._update(args.pop(0), adds=name != ".abolish", removes=name == ".abolish")
        elif name in internal_actions.ON_GOALS and isinstance(args[0], Literal):
            self._enter(self.goals.mentioned, args.pop(0))
        elif name == ".send" and len(args) >= 3:
            self._message(args[0], args[1], args[2])
        elif name == ".broadcast" and len(args) == 2:
            self._message(None, args[0], args[1])
        elif name == ".delegate" and len(args) >= 2:
            self._message(args[0], Literal(name="achieve"), args[1])
        self._terms(args)

    def _is_awaited_condition(self, node: Node) -> bool:
        return is_operation(node, *operators.LOGIC, *operators.RELATIONS) or self.program.vocabulary.is_belief(node)

    def _message(self, receiver: Expression | None, performative: Expression, content: Expression) -> None:
        for each in content.items if isinstance(content, ListOf) else [content]:
            self.uses_data_as_code |= isinstance(each, Variable) or isinstance(performative, Variable)
            self.messages.append(SentMessage(receiver, performative, each, self._definition))

    def _terms(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(node, Literal) and node.name.startswith(".") and node.name in CATALOGUE.actions:
                self._internal_action(node)
            elif isinstance(node, Operation) and node.operator not in FORMULAS:
                self.in_code.update(each.full_name for each in walk(node) if isinstance(each, Literal))
            else:
                if isinstance(node, Literal):
                    self.data.add(node.key)
                self._terms(children(node))


def annotations_of(head: Literal | Variable) -> list[Literal]:
    """Return the head's annotations that are literals."""
    return [each for each in (head.annotations.items if head.annotations else ()) if isinstance(each, Literal)]


def _code_in_text(call: Literal) -> list[str]:
    is_message = call.name in (".send", ".broadcast")
    if is_message and not any(is_atom(arg, "tellHow") for arg in call.args):
        return []
    return [node.value for node in walk(*call.args) if isinstance(node, String)]
