"""Converting between a body's steps and the operator trees that the parser gives for them."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.model.errors import LoadError, place_of
from bdi.model.syntax import (
    Achieve,
    Body,
    Branch,
    Do,
    Expression,
    Fork,
    If,
    Literal,
    Loop,
    Operation,
    Query,
    Step,
    Strand,
    Update,
    Variable,
    is_atom,
    is_operation,
    operation,
)
from bdi.model.unchecked import unchecked
from bdi.terms import operators


def to_body(expressions: Iterable[Expression]) -> Body:
    """Turn operator trees into steps. Nested sequences are flattened, and `true` is dropped."""
    steps: list[Step] = []
    for expression in expressions:
        if is_operation(expression, operators.SEQUENCE):
            steps += to_body(expression.operands)
        elif not is_atom(expression, "true"):
            steps.append(_step(expression))
    return tuple(steps)


def require_literal(expression: Expression, role: str) -> Literal | Variable:
    """Return the expression if it is a literal or a variable. Otherwise raise `LoadError`, naming its `role`."""
    if not isinstance(expression, Literal | Variable):
        raise LoadError(f"{role} must be a literal, such as at(home)", expression)
    if isinstance(expression, Literal) and "." in expression.name:
        raise LoadError(f"{role} can't be the internal action {expression.name}; is a space missing?", expression)
    return expression


def _step(expression: Expression) -> Step:
    place = place_of(expression)
    if isinstance(expression, Literal | Variable):
        return unchecked(Do, formula=expression, **place)
    if not isinstance(expression, Operation):
        raise LoadError("a value can't be a step; is an action or an operator missing?", expression)
    operator, operands = expression.operator, expression.operands
    if operator in ("!", "!!"):
        return unchecked(Achieve, goal=require_literal(operands[0], "a goal"), separate=operator == "!!", **place)
    if operator == "?":
        return unchecked(Query, formula=operands[0], **place)
    if operator in ("+", "-", "+>", "+<") and len(operands) == 1:
        return _update(expression)
    if operator == "if":
        branches = [
            unchecked(Branch, condition=condition, body=to_body([body]), **place_of(condition))
            for condition, body in zip(operands[::2], operands[1::2], strict=False)
        ]
        return unchecked(If, branches=tuple(branches), otherwise=to_body(operands[2 * len(branches) :]), **place)
    if operator in ("for", "while"):
        return unchecked(Loop, kind=operator, condition=operands[0], body=to_body(operands[1:]), **place)
    if operator in operators.RELATIONS | operators.LOGIC | {operators.FIELD}:
        return unchecked(Do, formula=expression, **place)
    if operator in operators.FORKS:
        strands = [unchecked(Strand, body=to_body([operand]), **place) for operand in operands]
        return unchecked(Fork, kind=operator, strands=tuple(strands), **place)
    raise LoadError("this can't be a step; is a `;` missing before a + or a -?", expression)


def _update(expression: Operation) -> Step:
    operator = "+" if expression.operator == "+<" else expression.operator
    (belief,) = expression.operands
    if (
        is_operation(belief, "+", "-")
        and len(belief.operands) == 1
        and operator + belief.operator in ("-+", "++", "--")
    ):
        operator, belief = operator + belief.operator, belief.operands[0]
    is_code = is_operation(belief, ":-", operators.PLAN, *operators.GOAL_TRIGGERS) and operator in ("+", "-", "+>")
    subject = belief if is_code else require_literal(belief, "a belief")
    return unchecked(Update, operator=operator, belief=subject, **place_of(expression))


def from_body(steps: Iterable[Step]) -> Operation:
    """Turn steps back into a sequence of operator trees, as code in braces is held."""
    return operation(operators.SEQUENCE, *map(_expression, steps))


def _expression(step: Step) -> Expression:
    if isinstance(step, Do):
        return step.formula
    if isinstance(step, Query):
        return operation("?", step.formula)
    if isinstance(step, Achieve):
        return operation("!!" if step.separate else "!", step.goal)
    if isinstance(step, Update):
        if step.operator in operators.PREFIX:
            return operation(step.operator, step.belief)
        return operation(step.operator[0], operation(step.operator[1], step.belief))
    if isinstance(step, If):
        branches = [part for branch in step.branches for part in (branch.condition, from_body(branch.body))]
        return operation("if", *branches, *([from_body(step.otherwise)] if step.otherwise else []))
    if isinstance(step, Loop):
        return operation(step.kind, step.condition, from_body(step.body))
    strands = [from_body(strand.body) for strand in step.strands]
    return operation(step.kind, *[each.operands[0] if len(each.operands) == 1 else each for each in strands])
