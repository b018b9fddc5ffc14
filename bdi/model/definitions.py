"""What a plan file defines: beliefs, motives, goals, plans and the declarations about them.

A field has the name of its clause, except where that is a word of Python's: `for` is `motive`, and `while` is
`in_condition`. A field that was not given is `None`, and the lifecycle supplies the default.
"""

from __future__ import annotations

import math
import typing
from operator import itemgetter
from typing import Annotated, ClassVar, Self, TypeAlias

from pydantic import BeforeValidator, model_validator

from bdi.model.errors import LoadError
from bdi.model.syntax import (
    Body,
    Expression,
    ListOf,
    Literal,
    Node,
    Number,
    Operation,
    String,
    Variable,
    conjuncts,
    is_atom,
    is_operation,
    variables,
)
from bdi.terms.operators import ARITHMETIC, FIELD

SHARE = (0.0, 1.0)
NOT_NEGATIVE = (0.0, math.inf)
AT_LEAST_ONE = (1.0, math.inf)
ANY_NUMBER = (-math.inf, math.inf)


def _as_expression(value: object) -> object:
    return Number(value=value) if isinstance(value, int | float) else value


Amount: TypeAlias = Annotated[Expression, BeforeValidator(_as_expression)]


class Estimate(Node):
    """`value`, or `value if condition`: the latter follows the beliefs, and is 0 while it has no solution."""

    value: Amount
    condition: Expression | None = None


def _as_estimate(value: object) -> object:
    return {"value": value} if isinstance(value, int | float) else value


Estimated: TypeAlias = Annotated[Estimate, BeforeValidator(_as_estimate)]


class Definition(Node):
    """Something that stands on its own in a file."""

    RANGES: ClassVar[dict[str, tuple[float, float]]] = {}
    CLAMPED: ClassVar[tuple[str, ...]] = ()
    """The clauses whose number is brought into [0, 1]."""

    file: str = ""

    def error(self, cause: str, at: Node | None = None) -> LoadError:
        return LoadError(cause, at if at is not None and at.line else self, self.file)

    @model_validator(mode="after")
    def _verify(self) -> Self:
        return self.verified()

    def verified(self) -> Self:
        """Raise `LoadError` for what is wrong with it, beyond the types of its fields."""
        for clause, amount in self.amounts().items():
            limits = self.RANGES.get(clause, ANY_NUMBER)
            if isinstance(amount, String | ListOf):
                raise self.error(f"{clause} must be a number, not a {amount.kind}", amount)
            if isinstance(amount, Operation) and amount.operator not in (*ARITHMETIC, FIELD):
                raise self.error(f"{clause} must be a number, not a condition or a step", amount)
            if isinstance(amount, Number) and not limits[0] <= amount.value <= limits[1]:
                raise self.error(out_of_range(clause, amount.value, limits), amount)
        return self

    def amounts(self) -> dict[str, Expression]:
        """What is given for each clause that takes a number."""
        found = {}
        for clause in (*self.RANGES, *self.CLAMPED):
            amount = self.__dict__[clause]
            if amount is not None and not isinstance(amount, str):
                found[clause] = amount.value if isinstance(amount, Estimate) else amount
        return found


def out_of_range(clause: str, value: object, limits: tuple[float, float]) -> str:
    low, high = limits
    allowed = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
    return f"{clause} must be {allowed}, but it is {value}"


class Belief(Definition):
    """An initial fact, or a rule if it has a `condition`."""

    head: Literal
    condition: Expression | None = None


class InitialGoal(Definition):
    goal: Literal


class Function(Definition):
    """`{ register_function(name, arity, predicate) }`: a rule whose last argument is the function's value.

    With no predicate, the host supplies the function.
    """

    name: str
    arity: int = 0
    predicate: str | None = None


class Motive(Definition):
    RANGES = {"priority": SHARE, "threshold": SHARE, "urgent_at": SHARE, "commit": AT_LEAST_ONE}
    CLAMPED = ("intensity",)

    head: Literal
    priority: Estimated | None = None
    when: Expression | None = None
    intensity: Estimated | None = None
    threshold: Amount | None = None
    urgent_at: Amount | None = None
    commit: typing.Literal["bold"] | Amount | None = None
    reconsider: Expression | None = None
    on_deliberate: Body | None = None


class Goal(Definition):
    RANGES = {
        **dict.fromkeys(("priority", "utility", "enough"), SHARE),
        **dict.fromkeys(("every", "begin", "deadline", "urgent_from", "urgent_until"), NOT_NEGATIVE),
        **dict.fromkeys(("patience", "retry", "backoff"), NOT_NEGATIVE),
        "due": ANY_NUMBER,
    }
    CLAMPED = ("progress",)

    head: Literal
    motive: Literal | None = None
    priority: Estimated | None = None
    when: Expression | None = None
    maintain: Expression | None = None
    every: Amount | None = None
    target: Expression | None = None
    drop: Expression | None = None
    utility: Estimated | None = None
    begin: Amount | None = None
    deadline: Amount | None = None
    due: Amount | None = None
    urgent_from: Amount | None = None
    urgent_until: Amount | None = None
    urgent: Expression | None = None
    preempts: typing.Literal["utility", "priority"] | None = None
    patience: Amount | None = None
    retry: typing.Literal["forever"] | Amount | None = None
    backoff: Amount | None = None
    progress: Estimated | None = None
    enough: Amount | None = None
    uses: tuple[Literal, ...] = ()

    @property
    def is_generated(self) -> bool:
        return any(clause is not None for clause in (self.motive, self.when, self.maintain, self.every))

    def verified(self) -> Self:
        super().verified()
        if self.motive is not None and self.priority is not None:
            raise self.error(f"this goal takes its priority from the motive {self.motive.name}", self.priority)
        return self


class Trigger(Node):
    operator: typing.Literal["+", "-", "+!", "-!", "+?", "-?", "^!", "^?"]
    literal: Literal | Variable


class Plan(Definition):
    RANGES = {
        **dict.fromkeys(("cost", "reliability"), SHARE),
        **dict.fromkeys(("learn", "takes", "timeout", "settles"), NOT_NEGATIVE),
    }
    CLAUSES: ClassVar[tuple[str, ...]] = (
        *("in_condition", "ensures", "needs", "uses", "cost", "reliability", "learn", "takes", "timeout"),
        *("settles", "resume", "on_pause", "on_resume", "cleanup"),
    )

    label: Literal | None = None
    trigger: Trigger
    context: Expression | None = None
    body: Body = ()
    goal_condition: Expression | None = None
    """After `<:`. The plan ends when this holds, and not before."""
    sub_plans: tuple[Plan, ...] = ()

    in_condition: Expression | None = None
    ensures: Expression | None = None
    needs: Expression | None = None
    uses: tuple[Literal, ...] | None = None
    cost: Amount | None = None
    reliability: Amount | None = None
    learn: Amount | None = None
    takes: Amount | None = None
    timeout: Amount | None = None
    settles: Amount | None = None
    resume: typing.Literal["continue", "restart"] | None = None
    on_pause: Body | None = None
    on_resume: Body | None = None
    cleanup: Body | None = None

    @property
    def has_clauses(self) -> bool:
        clauses: tuple[object, ...] = _clauses_of(self.__dict__)
        return clauses.count(None) < len(clauses)

    def is_marked(self, annotation: str) -> bool:
        """Whether the label has an annotation such as `atomic`."""
        marks = self.label.annotations.items if self.label and self.label.annotations else ()
        return any(is_atom(mark, annotation) for mark in marks)

    def verified(self) -> Self:
        if not (self.has_clauses or self.sub_plans):
            return self
        super().verified()
        if self.has_clauses and (self.trigger.operator != "+!" or not isinstance(self.trigger.literal, Literal)):
            raise self.error("only a plan for a named goal, +!goal, can have clauses")
        for sub_plan in self.sub_plans:
            if sub_plan.has_clauses:
                raise sub_plan.error("a sub-plan can't have clauses")
        for clause, condition in (("ensures", self.ensures), ("needs", self.needs)):
            for part in conjuncts(condition):
                if signed_literal(part) is None:
                    raise self.error(f"{clause} takes literals joined by &, each perhaps with `not`", part)
        return self


_clauses_of = itemgetter(*Plan.CLAUSES)


def signed_literals(condition: Expression | None) -> list[tuple[bool, Literal]]:
    """The conjuncts that are a literal or its negation."""
    return list(filter(None, map(signed_literal, conjuncts(condition))))


def signed_literal(condition: Expression) -> tuple[bool, Literal] | None:
    """`p` as (True, p) and `not p` as (False, p). Any other condition gives None."""
    positive = not is_operation(condition, "not")
    inner = condition.operands[0] if isinstance(condition, Operation) and not positive else condition
    if isinstance(inner, Literal) and "." not in inner.name and not is_atom(inner, "true", "false"):
        return positive, inner
    return None


class Single(Definition):
    """At most one such belief, for each value of the variables in `per`."""

    head: Literal
    per: tuple[Variable, ...] = ()

    @property
    def key_positions(self) -> tuple[int, ...]:
        keys = variables(*self.per)
        return tuple(at for at, arg in enumerate(self.head.args) if isinstance(arg, Variable) and arg.name in keys)

    def verified(self) -> Self:
        super().verified()
        _require_variables(self, self.head)
        for key in self.per:
            if key.name not in variables(self.head):
                raise self.error(f"{key.name} is not an argument of {self.head.name}", key)
        return self


class Lifetime(Definition):
    """`belief head lasts T`"""

    RANGES = {"lasts": NOT_NEGATIVE}

    head: Literal
    lasts: Amount


class Resource(Definition):
    RANGES = {"capacity": AT_LEAST_ONE}

    head: Literal
    capacity: Amount | None = None


class Repeatable(Definition):
    """`repeatable drive(_).`: calling this action twice does no harm, so the engine may call it again."""

    name: str
    arity: int = 0


class Conflict(Definition):
    """Effects, or goals, of which any two exclude each other."""

    between: typing.Literal["effects", "goals"]
    members: tuple[Literal, ...]

    def verified(self) -> Self:
        super().verified()
        if len(self.members) < 2:
            raise self.error("a conflict needs at least two members, with a comma between them")
        return self


def _require_variables(definition: Definition, head: Literal) -> None:
    for arg in head.args:
        if not isinstance(arg, Variable):
            raise definition.error(f"each argument of {head.name} must be a variable here", arg)
