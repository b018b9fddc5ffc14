"""Parsed items to the model's definitions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bdi.language.clauses import READERS, read_clauses
from bdi.language.parser import Clause, Item, require_shallow
from bdi.language.steps import require_literal, to_body
from bdi.model.definitions import (
    Belief,
    Conflict,
    Definition,
    Goal,
    InitialGoal,
    Lifetime,
    Motive,
    Plan,
    Resource,
    Single,
    Trigger,
)
from bdi.model.errors import LoadError, Placed, did_you_mean
from bdi.model.syntax import Expression, Literal, Node, Operation, is_atom

_DECLARATIONS: dict[str, type[Definition]] = {
    "motive": Motive,
    "goal": Goal,
    "single": Single,
    "belief": Lifetime,
    "resource": Resource,
}


def define(item: Item, file: str) -> Definition:
    _require_shallow(item.parts)
    if item.kind == "belief":
        head, condition = item.parts
        return Belief(head=_named(head, "a belief"), condition=condition, **_place(head, file))
    if item.kind == "initial_goal":
        mark, goal = item.parts
        return InitialGoal(goal=_named(goal, "an initial goal"), **_place(mark, file))
    if item.kind == "plan":
        label, trigger, context, goal_condition, clauses, steps = item.parts
        if goal_condition is not None:
            raise LoadError("a goal condition, <:, is not supported yet", goal_condition)
        return define_plan(label, trigger, context, clauses, steps or (), file)
    if item.kind == "declaration":
        kind, *subjects, clauses = item.parts
        return _declaration(kind, subjects, clauses, file)
    raise LoadError("sub-plans are not supported yet", item.parts[0])


def define_plan(
    label: Expression | None,
    trigger: Expression,
    context: Expression | None,
    clauses: Sequence[Clause],
    steps: Sequence[Expression],
    file: str,
) -> Plan:
    if not isinstance(trigger, Operation) or len(trigger.operands) != 1:
        raise LoadError("a plan starts with a trigger, such as +belief or +!goal", trigger)
    operator: Any = trigger.operator
    literal = require_literal(trigger.operands[0], "a trigger")
    return Plan(
        label=None if label is None else _named(label, "a label"),
        trigger=Trigger(operator=operator, literal=literal, line=trigger.line, column=trigger.column),
        context=None if is_atom(context, "true") else context,
        body=to_body(steps),
        **read_clauses("plan", clauses),
        **_place(trigger, file),
    )


def _declaration(kind: Any, subjects: list[Any], clauses: list[Clause], file: str) -> Definition:
    if kind not in READERS or kind == "plan":
        advice = did_you_mean(kind, [*_DECLARATIONS, "conflict"]) or "; is a `.` missing after it?"
        raise LoadError(f"{kind} is not a kind of declaration{advice}", kind)
    heads = [_named(head, f"a {kind}") for _, head in subjects]
    marks = [mark for mark, _ in subjects if mark]
    fields = read_clauses(kind, clauses) | _place(kind, file)
    if kind == "conflict":
        if marks and len(marks) != len(heads):
            raise LoadError("a conflict is between effects or between !goals, not a mix of the two", marks[0])
        return Conflict(between="goals" if marks else "effects", members=tuple(heads), **fields)
    if marks:
        raise LoadError(f"write `{kind} {heads[0].name}` without the !", marks[0])
    if len(heads) > 1:
        raise LoadError(f"declare each {kind} on its own", heads[1])
    if kind == "belief" and "lasts" not in fields:
        raise LoadError(f"say how long it lasts, or state it as a fact without `{kind}`", kind)
    return _DECLARATIONS[kind].model_validate({"head": heads[0], **fields})


def _named(expression: Expression, role: str) -> Literal:
    literal = require_literal(expression, role)
    if not isinstance(literal, Literal):
        raise LoadError(f"{role} can't be the variable {literal.name}; a name starts in lower case", literal)
    return literal


def _place(at: Placed, file: str) -> dict[str, Any]:
    return {"file": file, "line": at.line, "column": at.column}


def _require_shallow(parts: Sequence[Any]) -> None:
    for part in parts:
        if isinstance(part, Node):
            require_shallow(part)
        elif isinstance(part, list | tuple):
            _require_shallow(part)
