"""Parsing text into syntax nodes, with lark."""

from __future__ import annotations

import re
import sys
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lark
from platformdirs import user_cache_path

from bdi.language.lexer import Feeder, KeptToken
from bdi.language.limits import MAX_NESTING_DEPTH, MAX_NUMBER_LENGTH, require_within_limits, too_deep
from bdi.language.syntax_errors import explain
from bdi.model.errors import LoadError, place_of
from bdi.model.syntax import (
    Expression,
    ListOf,
    Literal,
    Node,
    Number,
    Operation,
    String,
    Variable,
    is_operation,
    is_variable_name,
    rewritten,
)
from bdi.model.unchecked import builder, unchecked
from bdi.terms import operators
from bdi.terms.durations import UNITS, in_seconds

GRAMMAR = Path(__file__).with_name("grammar.lark")

_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_INTERPOLATION = re.compile(r"#\{(\w+)\}")
_FIELDS = re.compile(r"(?!_\.)[^.]+(\.[^.\d][^.]*)+")
_ESCAPED = {"n": "\n", "t": "\t", "b": "\b", "r": "\r", "f": "\f", "\\": "\\", "'": "'", '"': '"'}

# The commonest nodes.
_literal = builder(Literal, "name", "args", "annotations", "line", "column")
_variable = builder(Variable, "name", "annotations", "line", "column")
_number = builder(Number, "value", "line", "column")
_string = builder(String, "value", "line", "column")
_list = builder(ListOf, "items", "tail", "line", "column")


class Clause(NamedTuple):
    """`keyword value, ...`, where each value may be followed by `if condition`."""

    keyword: str
    values: tuple[tuple[Expression, Expression | None], ...]
    line: int
    column: int


class Item(NamedTuple):
    """One top-level entry of a file, named by its rule in the grammar."""

    kind: str
    parts: list[Any]


def parse_items(text: str) -> list[Item]:
    """Parse a file's text into its top-level items, or raise `LoadError`."""
    items: list[Item] = _parse(text, "start")
    return items


def parse_expression(text: str) -> Expression:
    """Parse one term or condition, or raise `LoadError`."""
    expression: Expression = _parse(text, "expression")
    require_within_limits([expression])
    return expression


def _parse(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start)
    except lark.UnexpectedInput as error:
        raise explain(error, text) from None


@cache
def _parser() -> Feeder:
    return Feeder(build_parser("loading", lexer="basic", start=["start", "expression"]), _Nodes())


def build_parser(name: str, grammar: Path = GRAMMAR, **options: Any) -> lark.Lark:
    """Build lark's LALR parser for a grammar. Its tables are cached on disk under the name."""
    # lark's own choice of folder is the shared temporary one, which is no place to load a pickle from.
    tables: str | bool = False
    # With no home folder, platformdirs raises RuntimeError, or in older versions gives a path that starts with `~`.
    with suppress(OSError, RuntimeError):
        if (folder := user_cache_path("bdi")).is_absolute():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tables = str(folder / f"{name}-{sys.implementation.cache_tag}")
    return lark.Lark(grammar.read_text(encoding="utf-8"), parser="lalr", cache=tables, **options)


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED.get(code, match[0])


def _pieces(template: String) -> Expression:
    """Split the text of `.puts` into a list of fixed parts and variables, so that those are in the plan's tree."""
    parts, place = _INTERPOLATION.split(template.value), place_of(template)
    pieces = [
        unchecked(Variable, name=part, **place)
        if at % 2 and is_variable_name(part)
        else unchecked(String, value=part, **place)
        for at, part in enumerate(parts)
    ]
    return unchecked(ListOf, items=tuple(pieces), **place) if len(parts) > 1 else template


def _field(path: str, token: Any) -> Expression:
    """Build the node for `Order.customer.name`."""
    variable, *names = path.split(".")
    if len(names) > MAX_NESTING_DEPTH:
        raise too_deep(token)
    node: Expression = unchecked(Variable, name=variable, **place_of(token))
    for name in names:
        operands = (node, unchecked(String, value=name, **place_of(token)))
        node = unchecked(Operation, operator=operators.FIELD, operands=operands, **place_of(token))
    return node


def _key(node: Expression) -> Expression:
    """Read a name before a record's `:` as its text, so that it is never taken for a function."""
    if type(node) is not Literal or node.args or node.annotations or node.name in ("true", "false"):
        return node
    return unchecked(String, value=node.full_name, **place_of(node))


def _none(node: Node) -> Node:
    is_none = type(node) is Variable and node.name == "None"
    return unchecked(Literal, name="bdi.none", **place_of(node)) if is_none else node


def _sequence(first: Any, steps: list[Expression] | None) -> Operation:
    return unchecked(Operation, operator=operators.SEQUENCE, operands=tuple(steps or ()), **place_of(first))


_all_parts: Any = staticmethod(list)


def _item(kind: str) -> Any:
    return staticmethod(lambda parts: tuple.__new__(Item, (kind, parts)))


class _Nodes:
    """lark's transformer: it has a method for each rule of the grammar, which builds the rule's node."""

    start = clauses = body = subject = items = _all_parts
    arguments = tuple
    belief = _item("belief")
    initial_goal = _item("initial_goal")
    plan = _item("plan")
    sub_plans = _item("sub_plans")
    declaration = _item("declaration")

    def literal(self, parts: list[Any]) -> Any:
        """Build a literal, a variable, or a field such as `Order.amount`."""
        prefix, negation, token, args, annotations = parts
        first = prefix or negation or token
        name = sys.intern(token.value if token.value.isascii() else unicodedata.normalize("NFC", token.value))
        line, column = first.line, first.column
        if is_variable_name(name):
            if "." in name:
                if args or annotations or first is not token or not _FIELDS.fullmatch(name):
                    raise LoadError(f"put a space after the `.` that ends this, in {name}", first)
                return _field(name, token)
            if args:
                raise LoadError(f"{name} is a variable, so it can't have arguments; a name starts in lower case", first)
            node = _variable({"name": name, "annotations": annotations, "line": line, "column": column})
        else:
            if token.type == "QUOTED_NAME":
                name = name[1:-1]
            elif name == ".puts" and args and isinstance(args[0], String):
                args = (_pieces(args[0]), *args[1:])
            node = _literal(
                {"name": name, "args": args or (), "annotations": annotations, "line": line, "column": column}
            )
        if first is token:
            return node
        namespace = (prefix.value[:-2].strip() or "this_ns") if prefix else None
        return node.model_copy(update={"negated": bool(negation), "namespace": namespace})

    def directive(self, parts: list[Any]) -> Item:
        """Build the item for `{ include(...) }` and its like."""
        if is_operation(parts[-1], operators.FIELD):
            raise LoadError("a directive starts with a name, such as include", parts[-1])
        return Item("directive", parts)

    def list(self, parts: Any) -> Any:
        """Build a list."""
        bracket, items, _, tail = parts
        return _list({"items": tuple(items or ()), "tail": tail, "line": bracket.line, "column": bracket.column})

    def NUMBER(self, token: KeptToken) -> Any:  # noqa: N802 - lark looks for the token's name
        """Build a number."""
        if len(text := token.value) > MAX_NUMBER_LENGTH:
            raise LoadError(f"a number can have at most {MAX_NUMBER_LENGTH} digits", token)
        value = int(text) if text.isdigit() else float(text)
        return _number({"value": value, "line": token.line, "column": token.column})

    def duration(self, parts: Any) -> Expression:
        """Build a length of time. `N hours` is N times one hour."""
        amount, unit = parts[0], parts[1].value
        place = place_of(amount)
        if isinstance(amount, Number) and not amount.is_duration and abs(amount.value) < 1e300:
            return unchecked(Number, value=in_seconds(amount.value, unit), is_duration=True, **place)
        one = unchecked(Number, value=UNITS[unit], is_duration=True, **place)
        return unchecked(Operation, operator="*", operands=(amount, one), **place)

    def STRING(self, token: KeptToken) -> Any:  # noqa: N802
        """Build a string, and read its escapes."""
        value = _ESCAPE.sub(_unescape, text) if "\\" in (text := token.value[1:-1]) else text
        return _string({"value": value, "line": token.line, "column": token.column})

    def prefix(self, parts: Any) -> Expression:
        """Build an operation of one operand. A sign before a number becomes part of it."""
        operator, operand = parts
        if isinstance(operand, Number) and operator.value in ("+", "-"):
            value = -operand.value if operator.value == "-" else operand.value
            return operand.model_copy(update={"value": value, **place_of(operator)})
        return unchecked(Operation, operator="".join(operator.value.split()), operands=(operand,), **place_of(operator))

    trigger = prefix

    def chain(self, parts: Any) -> Operation:
        """Build an operation whose operands are joined by one operator."""
        first, operator, operands = parts[0], parts[1].value, tuple(parts[::2])
        return unchecked(Operation, operator=operator, operands=operands, line=first.line, column=first.column)

    def infix(self, parts: Any) -> Operation:
        """Build an operation of two operands. Its depth is checked, since a long sum never fills the stack."""
        leftmost = parts[0]
        for _ in range(MAX_NESTING_DEPTH):
            if type(leftmost) is not Operation or not leftmost.operands:
                return self.chain(parts)
            leftmost = leftmost.operands[0]
        raise too_deep(leftmost)

    def block(self, parts: Any) -> Operation:
        """Build an `if`, a `for` or a `while`."""
        return unchecked(Operation, operator=parts[0].value, operands=tuple(parts[1:]), **place_of(parts[0]))

    def braces(self, parts: Any) -> Operation:
        """Build the sequence of the steps in braces."""
        return _sequence(*parts)

    def group(self, parts: Any) -> Any:
        """Return what stands in round brackets, as a sequence if it is several steps."""
        (steps,) = parts
        return steps[0] if len(steps) == 1 else _sequence(steps[0], steps)

    def label(self, parts: Any) -> Any:
        """Return a plan's label. `@[atomic]` has annotations and an empty name."""
        at, label = parts
        return unchecked(Literal, name="", annotations=label, **place_of(at)) if isinstance(label, ListOf) else label

    def goal_condition(self, parts: Any) -> Any:
        """Return the condition after `<:`."""
        return parts[1]

    def clause(self, parts: Any) -> Clause:
        """Build a clause from its keyword and values."""
        return Clause(parts[0].value, tuple(parts[1:]), **place_of(parts[0]))

    def value(self, parts: Any) -> tuple[Expression, Expression | None]:
        """Return one value of a clause, and its `if` condition or None."""
        return parts[0], parts[2]

    def record(self, parts: Any) -> Operation:
        """Build a record from its keys and values."""
        brace, *operands = parts
        require_within_limits(operands)
        operands[::2] = map(_key, operands[::2])
        operands = [each if is_operation(each, operators.RECORD) else rewritten(each, _none) for each in operands]
        return unchecked(Operation, operator=operators.RECORD, operands=tuple(operands), **place_of(brace))

    def quoted_rule(self, parts: Any) -> Operation:
        """Build a rule in braces."""
        return unchecked(Operation, operator=":-", operands=tuple(parts[1:]), **place_of(parts[0]))

    def quoted_head(self, parts: Any) -> tuple[Node | None, Expression]:
        """Return the label, or None, and the trigger of a plan in braces."""
        return (parts[0], parts[1]) if isinstance(parts[0], Node) else (None, self.prefix(parts))

    def quoted_plan(self, parts: Any) -> Operation:
        """Build a plan in braces, or just its trigger if it has nothing else."""
        brace, (label, trigger), context, clauses, steps = parts
        if label is None and context is None and steps is None and not clauses:
            assert isinstance(trigger, Operation)
            return trigger
        for condition in (condition for clause in clauses for _, condition in clause.values if condition):
            raise LoadError("a plan's clause can't have an `if`", condition)
        held = [
            unchecked(Literal, name=clause.keyword, args=tuple(value for value, _ in clause.values), **place_of(clause))
            for clause in clauses
        ]
        lone_variable = steps and len(steps) == 1 and isinstance(steps[0], Variable)
        body = steps[0] if lone_variable else _sequence(brace, steps)
        operands = (
            label or unchecked(ListOf, **place_of(brace)),
            trigger,
            context or unchecked(Literal, name="true", **place_of(brace)),
            body,
            *held,
        )
        return unchecked(Operation, operator=operators.PLAN, operands=operands, **place_of(brace))

    def quoted_belief_plan(self, parts: Any) -> Operation:
        """Build a plan in braces for a belief's event, or a record of one field, which looks the same."""
        brace, trigger, context, steps = parts
        if not (is_operation(trigger, "+", "-") and len(trigger.operands) == 1):
            if steps is None:
                return self.record([brace, trigger, context])
            raise LoadError("a plan starts with a trigger, such as +belief or +!goal", trigger)
        return self.quoted_plan([brace, (None, trigger), context, [], steps])

    def quoted_unguarded_belief_plan(self, parts: Any) -> Operation:
        """Build a plan in braces for a belief's event that has no context."""
        brace, trigger, steps = parts
        return self.quoted_belief_plan([brace, trigger, None, steps])
