"""Turning parsed items into the model's definitions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bdi.language.clauses import read_clauses
from bdi.language.lexer import KeptToken
from bdi.language.limits import MAX_SUB_PLAN_DEPTH, require_within_limits
from bdi.language.parser import Clause, Item
from bdi.language.steps import require_literal, to_body
from bdi.model.definitions import (
    KINDS,
    Belief,
    Conflict,
    Definition,
    InitialGoal,
    Plan,
    Repeatable,
    Trigger,
)
from bdi.model.errors import LoadError, did_you_mean, place_of
from bdi.model.syntax import Expression, Literal, Node, Variable, is_atom, is_operation
from bdi.model.unchecked import builder, unchecked
from bdi.terms.operators import GOAL_TRIGGERS

_fact = builder(Belief, "head", "file", "line", "column")


def with_sub_plans(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items, with each group of sub-plans appended to the parts of the plan that it follows."""
    last = None
    for item in items:
        if item.kind != "sub_plans":
            if last is not None:
                yield last
            last = item
        elif last is None or last.kind != "plan":
            raise LoadError("sub-plans in braces must follow a plan", item.parts[0])
        else:
            last.parts.extend(item.parts[1:])
    yield from () if last is None else (last,)


def define(item: Item, file: str) -> Definition:
    """Turn a parsed item into a checked definition, or raise `LoadError`."""
    kind, parts = item
    if kind == "plan":
        return _plan(item, file, 0)
    if kind == "belief":
        head, condition = parts
        require_within_limits([head] if condition is None else parts)
        if type(head) is not Literal or "." in head.name:
            _named(head, "a belief")
        if condition is not None:
            return unchecked(Belief, head=head, file=file, condition=condition, **place_of(head))
        fact: Belief = _fact({"head": head, "file": file, "line": head.line, "column": head.column})
        return fact
    require_within_limits(_nodes(parts))
    if kind == "initial_goal":
        mark, goal = parts
        return unchecked(InitialGoal, goal=_named(goal, "an initial goal"), file=file, **place_of(mark))
    keyword, *subjects, clauses = parts
    return _declaration(keyword, subjects, clauses, file)


def _plan(item: Item, file: str, depth: int) -> Plan:
    label, trigger, context, goal_condition, clauses, steps, *inner = item.parts
    if depth > MAX_SUB_PLAN_DEPTH:
        raise LoadError(f"sub-plans are nested more than {MAX_SUB_PLAN_DEPTH} deep", trigger)
    require_within_limits(_nodes(item.parts))
    sub_plans = tuple([_plan(each, file, depth + 1) for each in with_sub_plans(inner)])
    return define_plan(
        label, trigger, context, clauses, steps or (), file, goal_condition=goal_condition, sub_plans=sub_plans
    )


def define_plan(
    label: Expression | None,
    trigger: Expression,
    context: Expression | None,
    clauses: Sequence[Clause],
    steps: Sequence[Expression],
    file: str,
    **scope: Any,
) -> Plan:
    """Build a checked plan from its parsed parts. `scope` may give its `goal_condition` and `sub_plans`."""
    if not is_operation(trigger, "+", "-", *GOAL_TRIGGERS) or len(trigger.operands) != 1:
        raise LoadError("a plan starts with a trigger, such as +belief or +!goal", trigger)
    literal = require_literal(trigger.operands[0], "a trigger")
    parts = {
        "label": None if label is None else _named(label, "a label"),
        "trigger": unchecked(Trigger, operator=trigger.operator, literal=literal, **place_of(trigger)),
        "context": None if is_atom(context, "true") else context,
        "body": to_body(steps),
        **scope,
    }
    given = {field: part for field, part in parts.items() if part}
    return unchecked(Plan, **given, **read_clauses("plan", clauses), file=file, **place_of(trigger)).verified()


def _declaration(keyword: KeptToken, subjects: list[Any], clauses: list[Clause], file: str) -> Definition:
    kind = keyword.value
    if kind not in KINDS or kind == "plan":
        advice = did_you_mean(kind, KINDS.keys() - {"plan"}) or "; is a `.` missing after it?"
        raise LoadError(f"{kind} is not a kind of declaration{advice}", keyword)
    heads = [_named(head, f"a {kind}") for _, head in subjects]
    marks = [mark for mark, _ in subjects if mark]
    fields = {**read_clauses(kind, clauses), "file": file, **place_of(keyword)}
    if kind == "conflict":
        if marks and len(marks) != len(heads):
            raise LoadError("a conflict is between effects or between !goals, not a mix of the two", marks[0])
        return unchecked(Conflict, between="goals" if marks else "effects", members=tuple(heads), **fields).verified()
    if marks:
        raise LoadError(f"write `{kind} {heads[0].name}` without the !", marks[0])
    if len(heads) > 1:
        raise LoadError(f"declare each {kind} on its own", heads[1])
    if kind == "repeatable":
        for arg in [arg for arg in heads[0].args if not isinstance(arg, Variable)]:
            raise LoadError(f"every call of {heads[0].name} is repeatable or none is, so write _ here", arg)
        return unchecked(Repeatable, name=heads[0].full_name, arity=len(heads[0].args), **fields)
    if kind == "belief" and "lasts" not in fields:
        raise LoadError(f"say how long it lasts, or state it as a fact without `{kind}`", keyword)
    return unchecked(KINDS[kind], head=heads[0], **fields).verified()


def _named(expression: Expression, role: str) -> Literal:
    literal = require_literal(expression, role)
    if not isinstance(literal, Literal):
        raise LoadError(f"{role} can't be the variable {literal.name}; a name starts in lower case", literal)
    return literal


def _nodes(parts: Sequence[Any]) -> list[Node]:
    """Return the nodes among an item's parts, without those of its sub-plans."""
    found = []
    for part in parts:
        if isinstance(part, Node):
            found.append(part)
        elif type(part) in (list, tuple, Clause):
            found += _nodes(part)
    return found
