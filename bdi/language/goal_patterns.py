"""The goal patterns of `{ begin pattern(goal) } ... { end }`: each adds plans around those between the two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bdi.language.definitions import define
from bdi.language.parser import parse_expression, parse_items
from bdi.language.steps import require_literal, to_body
from bdi.model import Plan
from bdi.model.definitions import Definition
from bdi.model.errors import LoadError
from bdi.model.syntax import (
    Expression,
    Literal,
    Node,
    Number,
    String,
    Variable,
    all_of,
    is_operation,
    operation,
    rewritten,
)

ARITIES = {
    **dict.fromkeys(("dg", "bdg", "ebdg"), (1,)),
    **dict.fromkeys(("bc", "mg"), (1, 2)),
    **dict.fromkeys(("smc", "rc"), (2,)),
    **dict.fromkeys(("omc", "sga"), (3,)),
}

# In these, G is the pattern's goal, and A and B are its other arguments.
_HOLDS = "+!G : G."
_PURSUED_ELSEWHERE = "+!G : .intend(G, Other) & not .intention(Other, _, _, current)."
_ACHIEVED = "+G <- .succeed_goal(G)."
_RETRY = "-!G <- !G."
_AFTER = {
    "bdg": _RETRY,
    "bc": "+!G <- !G.",
    "mg": "G. -G <- !G.",
    "smc": "+A <- .fail_goal(G).",
    "rc": "-A <- .succeed_goal(G).",
    "omc": "+A <- .drop_intention(G). -B <- .succeed_goal(G).",
}
_BUILT_ON = {"bdg": "dg", "bc": "bdg", "mg": "bc", "smc": "bc", "rc": "bc", "omc": "bc"}
_EXCLUSIVE = "+G <- .abolish(p__f(_, G)); .succeed_goal(G). -G <- .abolish(p__f(_, G))."
_IN_SEQUENCE = """
    {sign}A : not f__l(_) & B <- !f__g(G).
    {sign}A : f__l(_) & B <- +f__l(G).
    +!f__g(G) <- +f__l(G); !G; -f__l(G).
    -!f__g(G) <- -f__l(G).
    -f__l(_) : f__l(G) <- !f__g(G).
"""


def apply_pattern(pattern: Expression, inner: Sequence[Definition], file: str) -> list[Definition]:
    """Return the definitions inside a pattern's block, rewritten, together with the plans that it adds."""
    if not isinstance(pattern, Literal) or pattern.name not in ARITIES:
        raise LoadError(f"this is not a goal pattern; they are {', '.join(ARITIES)}", pattern)
    name, args = pattern.name, pattern.args
    if len(args) not in ARITIES[name]:
        raise LoadError(f"{name} takes {' or '.join(map(str, ARITIES[name]))} argument(s), not {len(args)}", pattern)
    if name == "sga":
        return [*_in_sequence(pattern, file), *inner]
    goal = require_literal(args[0], "a pattern's goal")

    def plans_from(text: str) -> list[Definition]:
        return _filled(text, pattern, dict(zip("GAB", args, strict=False)), file)

    if name == "dg":
        checked = [_checked(each, goal) for each in inner]
        return [*plans_from(_HOLDS + " " + _PURSUED_ELSEWHERE), *checked, *plans_from(_ACHIEVED)]
    if name == "ebdg":
        checked = [_tried_once(_checked(each, goal), goal, place) for place, each in enumerate(inner, 1)]
        return [*plans_from(_HOLDS), *checked, *plans_from(_RETRY + " " + _EXCLUSIVE)]
    is_given = name in ("bc", "mg") and len(args) == 2
    base = args[1] if is_given else pattern.model_copy(update={"name": _BUILT_ON[name], "args": (goal,)})
    return [*apply_pattern(base, inner, file), *plans_from(_AFTER[name])]


def _in_sequence(pattern: Literal, file: str) -> list[Definition]:
    event, context, goal = pattern.args
    if not (isinstance(event, String) and isinstance(context, String)):
        raise LoadError('sga takes an event and a context as strings: sga("+b", "true", goal)', pattern)
    try:
        trigger, condition = parse_expression(f"{{{event.value}}}"), parse_expression(context.value)
    except LoadError as error:
        raise LoadError(error.cause, pattern) from None
    trigger = trigger.operands[0] if is_operation(trigger, ";") and trigger.operands else trigger
    if not is_operation(trigger, "+", "-", "+!", "-!"):
        raise LoadError("this is not an event, such as +belief", event)
    values = {"A": trigger.operands[0], "B": condition, "G": goal}
    return _filled(_IN_SEQUENCE.format(sign=trigger.operator), pattern, values, file)


def _filled(text: str, at: Node, values: dict[str, Expression], file: str) -> list[Definition]:
    def change(node: Node) -> Node:
        if isinstance(node, Variable) and node.name in values:
            return values[node.name]
        renamed = {"name": f"{node.name}'"} if isinstance(node, Variable) and node.name != "_" else {}
        return node.model_copy(update={"line": at.line, "column": at.column, **renamed})

    def filled(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(filled, part))
        return rewritten(part, change) if isinstance(part, Node) else part

    return [define(item._replace(parts=filled(item.parts)), file) for item in parse_items(text)]


def _is_plan_for(plan: Plan, goal: Literal | Variable) -> bool:
    head = plan.trigger.literal
    if plan.trigger.operator != "+!" or not isinstance(head, Literal):
        return False
    return isinstance(goal, Variable) or _may_match(head, goal)


def _may_match(one: Expression, other: Expression) -> bool:
    if isinstance(one, Literal) and isinstance(other, Literal):
        return one.key == other.key and all(map(_may_match, one.args, other.args))
    return not (isinstance(one, Number | String) and isinstance(other, Number | String)) or one.value == other.value


def _checked(plan: Definition, goal: Literal | Variable) -> Definition:
    """Make a plan for the goal fail unless the goal is believed at its end."""
    if not (isinstance(plan, Plan) and _is_plan_for(plan, goal)):
        return plan
    return plan.model_copy(update={"body": plan.body + to_body([operation("?", plan.trigger.literal)])})


def _tried_once(plan: Definition, goal: Literal | Variable, place: int) -> Definition:
    if not (isinstance(plan, Plan) and _is_plan_for(plan, goal)):
        return plan
    head = plan.trigger.literal
    tried = Literal(name="p__f", args=(Number(value=place), head), line=head.line, column=head.column)
    context = all_of(operation("not", tried), plan.context)
    return plan.model_copy(update={"context": context, "body": to_body([operation("+", tried)]) + plan.body})
