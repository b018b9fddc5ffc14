"""Expressions, conditions and the steps of a body, as they were written."""

from __future__ import annotations

import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, field_validator

from bdi.model.unchecked import unchecked
from bdi.terms import operators
from bdi.terms.literals import qualified


class Node(BaseModel):
    """A piece of a program. Lines and columns count from 1, and are 0 in what was built in Python."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants")

    line: int = 0
    column: int = 0


AnyNode = TypeVar("AnyNode", bound=Node)


class Number(Node):
    """A number as it was written."""

    kind: typing.Literal["number"] = "number"
    value: int | float
    is_duration: typing.Literal[True] | None = None
    """It was written with a unit of time, and `value` is in seconds."""


class String(Node):
    """A string, with its escapes read."""

    kind: typing.Literal["string"] = "string"
    value: str


class Held(String):
    """A value with no written form, such as a host's object, in a plan that was made at run time."""

    term: Any


class ListOf(Node):
    """A list: `[a, b]`, or `[a, b | Tail]`."""

    kind: typing.Literal["list"] = "list"
    items: tuple[Expression, ...] = ()
    tail: Expression | None = None


class Named(Node):
    """What literals and variables share: a name, with perhaps a `~`, a namespace and annotations."""

    name: str
    negated: bool = False
    namespace: str | None = None
    annotations: ListOf | None = None

    @property
    def has_variable_namespace(self) -> bool:
        """True for a name such as `Ns::p`."""
        return self.namespace is not None and is_variable_name(self.namespace)

    def without_annotations(self) -> typing.Self:
        """Return the node with no annotations."""
        return self if self.annotations is None else self.model_copy(update={"annotations": None})


class Variable(Named):
    """A variable. `_` is a new one at each use."""

    kind: typing.Literal["variable"] = "variable"

    @property
    def is_bare(self) -> bool:
        """True if it has no `~`, namespace or annotations."""
        return not self.negated and self.namespace is None and self.annotations is None


class Literal(Named):
    """An atom, a structure, or a call of an action or a function."""

    kind: typing.Literal["literal"] = "literal"
    args: tuple[Expression, ...] = ()

    @property
    def full_name(self) -> str:
        """The name with its namespace and sign, as in `ns::~open`."""
        if self.namespace is None and not self.negated:
            return self.name
        return qualified(self.name, negated=self.negated, namespace=self.namespace)

    @property
    def key(self) -> str:
        """The predicate, as in `at/2`."""
        return f"{self.full_name}/{len(self.args)}"


class Operation(Node):
    """An operator and its operands. Code in braces is held this way too: see `bdi.terms.operators`."""

    kind: typing.Literal["operation"] = "operation"
    operator: str
    operands: tuple[Expression, ...]

    @field_validator("operator")
    @classmethod
    def _known(cls, operator: str) -> str:
        if operator not in operators.ALL:
            raise ValueError(f"unknown operator {operator!r}")
        return operator


Expression: TypeAlias = Annotated[
    Number | String | ListOf | Variable | Literal | Operation, Field(discriminator="kind")
]


class Do(Node):
    """A step with no prefix: an action, an internal action, or a condition that must hold."""

    kind: typing.Literal["do"] = "do"
    formula: Expression


class Query(Node):
    """A test goal: `?condition`."""

    kind: typing.Literal["query"] = "query"
    formula: Expression


class Achieve(Node):
    """`!goal`, or `!!goal` when it is `separate` from the intention that posts it."""

    kind: typing.Literal["achieve"] = "achieve"
    goal: Literal | Variable
    separate: bool = False


class Update(Node):
    """A change of belief. `+>` adds at the end; `++` and `--` handle the event in an intention of its own.

    A rule or a plan in braces is added and removed the same way.
    """

    kind: typing.Literal["update"] = "update"
    operator: typing.Literal["+", "-", "-+", "+>", "++", "--"]
    belief: Literal | Variable | Operation

    @property
    def adds(self) -> bool:
        """True unless the step only removes."""
        return self.operator not in ("-", "--")


class Branch(Node):
    """One `if` or `elif` of an `If`."""

    condition: Expression
    body: Body


class If(Node):
    """An `if` step, with its `elif`s. `otherwise` is the `else`."""

    kind: typing.Literal["if"] = "if"
    branches: tuple[Branch, ...] = Field(min_length=1)
    otherwise: Body = ()


class Loop(Node):
    """A `for` or `while` step."""

    kind: typing.Literal["for", "while"]
    condition: Expression
    body: Body


class Strand(Node):
    """One of the bodies of a `Fork`."""

    body: Body


class Fork(Node):
    """Strands that run side by side, until all of them have ended (`|&|`) or one has (`|||`)."""

    kind: typing.Literal["|&|", "|||"]
    strands: tuple[Strand, ...] = Field(min_length=2)


Step: TypeAlias = Annotated[Do | Query | Achieve | Update | If | Loop | Fork, Field(discriminator="kind")]
Body: TypeAlias = tuple[Step, ...]


_SCALARS = frozenset({type(None), int, str})
# This never changes: see `signature`.
_NAMES_OF_FORMAT_1 = """
    annotations args arity backoff begin belief between body branches capacity cleanup commit condition context cost
    deadline drop due enough ensures every formula goal goal_condition head in_condition intensity items kind label
    lasts learn literal maintain members motive name namespace needs negated on_deliberate on_pause on_resume
    operands operator otherwise patience per predicate preempts priority progress reconsider reliability resume
    retry separate settles strands sub_plans tail takes target term threshold timeout trigger urgent urgent_at
    urgent_from urgent_until uses utility value when
"""
_FIELDS_OF_FORMAT_1 = frozenset(_NAMES_OF_FORMAT_1.split())


def is_variable_name(name: str) -> bool:
    """Return True if the name starts with a capital or `_`."""
    return name[:1].isupper() or name[:1] == "_"


def is_operation(node: Node | None, *names: str) -> typing.TypeGuard[Operation]:
    """Return True if the node is an operation with one of these operators."""
    return type(node) is Operation and node.operator in names


def is_atom(node: Node | None, *names: str) -> typing.TypeGuard[Literal]:
    """Return True if the node is a literal with no arguments and one of these names."""
    return isinstance(node, Literal) and not node.args and node.full_name in names


def children(node: Node) -> list[Node]:
    """Return the nodes directly inside this one."""
    # Every pass over a program comes through here, so the commonest kinds are answered first.
    if type(node) is Literal:
        return [*node.args] if node.annotations is None else [node.annotations, *node.args]
    if type(node) is Number or type(node) is String:
        return []
    if type(node) is Variable:
        return [] if node.annotations is None else [node.annotations]
    if type(node) is Operation:
        return [*node.operands]
    if type(node) is Do or type(node) is Query:
        return [node.formula]
    if type(node) is Achieve:
        return [node.goal]
    found: list[Node] = []
    for value in filter(None, node.__dict__.values()):
        if type(value) is tuple:
            found += [item for item in value if isinstance(item, Node)]
        elif type(value) not in _SCALARS and isinstance(value, Node):
            found.append(value)
    return found


def walk(*nodes: Node | None) -> list[Node]:
    """List the nodes and everything inside them, outermost first."""
    found, pending = [], [*nodes[::-1]]
    while pending:
        if (node := pending.pop()) is not None:
            found.append(node)
            if type(node) is not Number and (inner := children(node)):
                pending += inner[::-1]
    return found


def rewritten(node: AnyNode, change: Callable[[Any], Any]) -> AnyNode:
    """Return a copy in which each node, innermost first, is replaced by what `change` makes of it."""
    fields: dict[str, Any] = {}
    for field, value in node.__dict__.items():
        if isinstance(value, Node):
            fields[field] = rewritten(value, change)
        elif type(value) is tuple:
            fields[field] = tuple([rewritten(item, change) for item in value])
    result: AnyNode = change(node.model_copy(update=fields))
    return result


def variables(*nodes: Node | None) -> tuple[str, ...]:
    """Return the names of the variables in the nodes, in order of first use, without `_`."""
    names = dict.fromkeys(variable_uses(*nodes))
    names.pop("_", None)
    return tuple(names)


def variable_uses(*nodes: Node | None) -> list[str]:
    """List the name of each variable in the nodes, `_` too, as often as it is used."""
    names = []
    for node in walk(*nodes):
        if type(node) is Variable or type(node) is Literal:
            if (namespace := node.namespace) is not None and is_variable_name(namespace):
                names.append(namespace)
            if type(node) is Variable:
                names.append(node.name)
    return names


def signature(*nodes: Node | None) -> tuple[Any, ...]:
    """Return a key that is equal for nodes that are written alike, wherever they stand.

    Snapshots store checksums of it, so a field that is newer than their first format counts only where it is given.
    """
    parts = []
    for node in walk(*nodes):
        for field, value in node.__dict__.items():
            if field in _FIELDS_OF_FORMAT_1 or (value is not None and field not in ("line", "column", "file")):
                part = len(value) if type(value) is tuple else isinstance(value, Node) or value
                parts.append(part if field in _FIELDS_OF_FORMAT_1 else (field, part))
    return tuple(parts)


def conjuncts(condition: Expression | None) -> list[Expression]:
    """Return the parts of a condition that `&` joins, without any `true`."""
    if condition is None or is_atom(condition, "true"):
        return []
    if is_operation(condition, "&"):
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [condition]


def operation(operator: str, *operands: Expression) -> Operation:
    """Build an operation, placed where its first operand is."""
    line, column = (operands[0].line, operands[0].column) if operands else (0, 0)
    return unchecked(Operation, operator=operator, operands=operands, line=line, column=column)


def all_of(*conditions: Expression | None) -> Expression:
    """Join the conditions with `&`. With none, return `true`."""
    parts = [part for condition in conditions for part in conjuncts(condition)]
    if not parts:
        return unchecked(Literal, name="true")
    return parts[0] if len(parts) == 1 else operation("&", *parts)
