"""Putting a file's literals in their namespaces.

A literal that stands as a belief, a goal, a trigger or a condition goes in the current namespace. One that is an
argument stays in the default namespace, unless it names another; `::p` names the current one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bdi.model import (
    Belief,
    ConditionalValue,
    Conflict,
    Goal,
    InitialGoal,
    Lifetime,
    Motive,
    Plan,
    Resource,
    Single,
    Trigger,
)
from bdi.model.clauses import ClauseKind
from bdi.model.definitions import Definition
from bdi.model.syntax import (
    Achieve,
    AnyNode,
    Branch,
    Expression,
    Literal,
    Loop,
    Named,
    Node,
    Query,
    Update,
    is_atom,
    is_operation,
    rewritten,
)
from bdi.terms import operators

DEFAULT = "default"
CURRENT = "this_ns"

_AROUND_LITERALS = operators.LOGIC | operators.PREFIX | operators.BLOCKS | {operators.PLAN, ":-"}


def _condition_clauses(kind: type[Definition]) -> tuple[str, ...]:
    return tuple(clause.field for clause in kind.clauses_of_kind(ClauseKind.CONDITION))


CONDITION_FIELDS: dict[type[Node], tuple[str, ...]] = {
    Belief: ("condition",),
    Motive: _condition_clauses(Motive),
    Goal: _condition_clauses(Goal),
    Plan: ("context", "goal_condition", *_condition_clauses(Plan)),
    ConditionalValue: ("condition",),
    Branch: ("condition",),
    Loop: ("condition",),
    Query: ("formula",),
}
_NAMING_FIELDS: dict[type[Node], tuple[str, ...]] = {
    **dict.fromkeys((Belief, Motive, Single, Lifetime, Resource), ("head",)),
    Goal: ("head", "motive", "uses"),
    Plan: ("label", "uses"),
    Conflict: ("members",),
    InitialGoal: ("goal",),
    Achieve: ("goal",),
    Update: ("belief",),
    Trigger: ("literal",),
}


def as_condition(node: Expression, current: str, local: Mapping[str, str]) -> Expression:
    """Return the node in the namespace that it would have as a condition, and not as an argument."""
    return in_namespace(Query(formula=node), current, local).formula


def in_namespace(node: AnyNode, current: str, local: Mapping[str, str]) -> AnyNode:
    """Return a copy of the node with its literals in their namespaces.

    `local` gives the hidden name of each namespace that the file has declared to be its own.
    """

    def placed(part: Any) -> Any:
        if type(part) is tuple:
            return tuple(map(placed, part))
        if is_operation(part, operators.SEQUENCE, *operators.FORKS):
            steps = [step if isinstance(step, Named) else placed(step) for step in part.operands]  # actions stay
            return part.model_copy(update={"operands": tuple(steps)})
        if is_operation(part, *_AROUND_LITERALS):
            own = 4 if part.operator == operators.PLAN else len(part.operands)  # the rest are clauses
            return part.model_copy(update={"operands": placed(part.operands[:own]) + part.operands[own:]})
        is_open = isinstance(part, Named) and part.namespace is None and part.name and "." not in part.name
        return (
            part.model_copy(update={"namespace": current}) if is_open and not is_atom(part, "true", "false") else part
        )

    def change(inner: Node) -> Node:
        if isinstance(inner, Named) and inner.namespace is not None:
            namespace = current if inner.namespace == CURRENT else local.get(inner.namespace, inner.namespace)
            return inner.model_copy(update={"namespace": namespace})
        if is_atom(inner, CURRENT):
            return Literal(name=current, line=inner.line, column=inner.column)
        if isinstance(inner, Literal) and inner.key == ".include/1":
            return inner.model_copy(update={"args": (*inner.args, Literal(name=current))})
        fields = (*CONDITION_FIELDS.get(type(inner), ()), *_NAMING_FIELDS.get(type(inner), ()))
        if current == DEFAULT or not fields:
            return inner
        return inner.model_copy(update={field: placed(getattr(inner, field)) for field in fields})

    return rewritten(node, change)
