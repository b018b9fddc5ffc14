"""What a plan file defines: beliefs, motives, goals, plans and the declarations about them.

A clause is declared once, by the `ClauseInfo` on its field. A clause that was not given is `None` in the model.
"""

from __future__ import annotations

import typing
from functools import partial
from operator import itemgetter
from typing import Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import BeforeValidator, model_validator

from bdi.model.clauses import ANY_NUMBER, AT_LEAST_ONE, NOT_NEGATIVE, SHARE, ClauseInfo, ClauseKind
from bdi.model.cron import require_cron, zone_named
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
    walk,
)
from bdi.terms.operators import ARITHMETIC, FIELD

_condition = partial(ClauseInfo, ClauseKind.CONDITION)
_number = partial(ClauseInfo, ClauseKind.NUMBER)
_time = partial(ClauseInfo, ClauseKind.NUMBER, is_time=True)
_number_if = partial(ClauseInfo, ClauseKind.NUMBER_IF)
_text = partial(ClauseInfo, ClauseKind.TEXT)
_steps = partial(ClauseInfo, ClauseKind.STEPS)


def _as_expression(value: object) -> object:
    return Number(value=value) if isinstance(value, int | float) else value


Amount: TypeAlias = Annotated[Expression, BeforeValidator(_as_expression)]


class ConditionalValue(Node):
    """`value`, or `value if condition`: the latter follows the beliefs, and is 0 while it has no solution."""

    value: Amount
    condition: Expression | None = None


def _as_conditional_value(value: object) -> object:
    return {"value": value} if isinstance(value, int | float) else value


ConditionalAmount: TypeAlias = Annotated[ConditionalValue, BeforeValidator(_as_conditional_value)]


class Definition(Node):
    """Something that stands on its own in a file, such as a plan or a declaration."""

    CLAUSES: ClassVar[dict[str, ClauseInfo]] = {}
    """The clauses that its fields declare, by keyword."""
    NUMBERS: ClassVar[dict[str, ClauseInfo]] = {}
    """Those of them that take a number. Each one's field is named after its keyword."""

    file: str = ""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.CLAUSES = {
            clause.keyword: clause._replace(field=name)
            for name, field in cls.model_fields.items()
            for clause in field.metadata
            if isinstance(clause, ClauseInfo)
        }
        cls.NUMBERS = {each.field: each for each in cls.clauses_of_kind(ClauseKind.NUMBER, ClauseKind.NUMBER_IF)}

    @classmethod
    def clauses_of_kind(cls, *kinds: ClauseKind) -> list[ClauseInfo]:
        """Return the clauses of these kinds, in the order of their fields."""
        return [clause for clause in cls.CLAUSES.values() if clause.kind in kinds]

    @classmethod
    def default(cls, keyword: str) -> float:
        """Return the number that stands for a clause that was not given."""
        return typing.cast(float, cls.NUMBERS[keyword].default)

    def error(self, cause: str, at: Node | None = None) -> LoadError:
        """Build an error that is placed at the node, or at this definition if the node has no place."""
        return LoadError(cause, at if at is not None and at.line else self, self.file)

    @model_validator(mode="after")
    def _verify(self) -> Self:
        return self.verified()

    def verified(self) -> Self:
        """Return the definition, or raise `LoadError` for what is wrong with it beyond the types of its fields."""
        for keyword, amount in self.amounts().items():
            clause = self.NUMBERS[keyword]
            low, high = clause.limits or ANY_NUMBER
            if isinstance(amount, String | ListOf):
                raise self.error(f"{keyword} must be a number, not a {amount.kind}", amount)
            if isinstance(amount, Operation) and amount.operator not in (*ARITHMETIC, FIELD):
                raise self.error(f"{keyword} must be a number, not a condition or a step", amount)
            if isinstance(amount, Number) and amount.is_duration and not clause.is_time:
                raise self.error(f"{keyword} is not a time, so it can't have a unit", amount)
            if isinstance(amount, Number) and not low <= amount.value <= high:
                raise self.error(clause.out_of_range(amount.value), amount)
        return self

    def amounts(self) -> dict[str, Expression]:
        """Return the expression of each numeric clause that was given, by keyword."""
        found = {}
        for keyword in self.NUMBERS:
            amount = self.__dict__[keyword]
            if amount is not None and not isinstance(amount, str):
                found[keyword] = amount.value if isinstance(amount, ConditionalValue) else amount
        return found


class Belief(Definition):
    """An initial fact, or a rule if it has a `condition`."""

    head: Literal
    condition: Expression | None = None


class InitialGoal(Definition):
    """`!goal.`: a goal that is posted when the agent starts."""

    goal: Literal


class Function(Definition):
    """`{ register_function(name, arity, predicate) }`: a rule whose last argument is the function's value.

    With no predicate, the host supplies the function.
    """

    name: str
    arity: int = 0
    predicate: str | None = None


class Motive(Definition):
    """A reason to act. Its goals are alternatives, and one is active at a time."""

    head: Literal
    priority: Annotated[ConditionalAmount | None, _number_if("priority P", "the rank of its goals", SHARE, 0.5)] = None
    when: Annotated[Expression | None, _condition("when C", "its intensity is 0 unless C holds")] = None
    intensity: Annotated[ConditionalAmount | None, _number_if("intensity E", "how strongly it is felt", default=1)] = (
        None
    )
    threshold: Annotated[
        Amount | None,
        _number("threshold T", "it generates goals while its intensity is at least T, and above 0", SHARE, 0),
    ] = None
    urgent_at: Annotated[Amount | None, _number("urgent_at T", "its goals turn urgent at this intensity", SHARE)] = None
    commit: Annotated[
        typing.Literal["bold"] | Amount | None,
        _number(
            "commit K",
            "weigh the alternatives only every K actions, or only when the plan ends",
            AT_LEAST_ONE,
            words=("bold",),
        ),
    ] = None
    reconsider: Annotated[
        Expression | None, _condition("reconsider C", "weigh the alternatives at once when C gains a solution")
    ] = None
    on_deliberate: Annotated[
        Body | None, _steps("on_deliberate { }", "runs after each weighing, and sees the winner's variables")
    ] = None


class Goal(Definition):
    """A goal's declaration: when it arises, when it is achieved, and how it is ranked and timed."""

    head: Literal
    motive: Annotated[
        Literal | None,
        ClauseInfo(ClauseKind.MOTIVE, "for M", "its motive, whose goals are alternatives", generates=True),
    ] = None
    priority: Annotated[
        ConditionalAmount | None, _number_if("priority P", "its rank, if it has no `for`", SHARE, 0.5)
    ] = None
    when: Annotated[
        Expression | None, _condition("when C", "create one goal for each solution of C", generates=True)
    ] = None
    maintain: Annotated[
        Expression | None, _condition("maintain C", "create the goal whenever C is false", generates=True)
    ] = None
    every: Annotated[
        Amount | None,
        _time("every T", "create it again T after it ended, if it is still wanted", NOT_NEGATIVE, generates=True),
    ] = None
    schedule: Annotated[
        String | None,
        _text('schedule "0 7 * * mon-fri"', "create it at each time that this cron line names", generates=True),
    ] = None
    zone: Annotated[
        String | None,
        _text(
            'zone "Europe/Paris"',
            "the time zone of its `schedule`",
            default="the machine's; UTC on a virtual clock",
            generates=True,
        ),
    ] = None
    target: Annotated[
        Expression | None, _condition("target C", "it is achieved when C holds", default="when a plan ends well")
    ] = None
    drop: Annotated[Expression | None, _condition("drop C", "it is abandoned when C holds")] = None
    utility: Annotated[
        ConditionalAmount | None, _number_if("utility U", "the worth of achieving it", SHARE, "its priority")
    ] = None
    begin: Annotated[Amount | None, _time("begin T", "it is not Ready until T after it was adopted", NOT_NEGATIVE)] = (
        None
    )
    deadline: Annotated[Amount | None, _time("deadline T", "it expires T after it was adopted", NOT_NEGATIVE)] = None
    due: Annotated[Amount | None, _time("due T", "a deadline, as a time on the clock", ANY_NUMBER)] = None
    urgent_from: Annotated[
        Amount | None, _time("urgent_from T", "it turns urgent T after it was adopted", NOT_NEGATIVE)
    ] = None
    urgent_until: Annotated[
        Amount | None, _time("urgent_until T", "the end of its critical period", NOT_NEGATIVE, "the deadline")
    ] = None
    urgent: Annotated[Expression | None, _condition("urgent C", "it turns urgent when C holds")] = None
    preempts: Annotated[
        typing.Literal["utility", "priority"] | None,
        ClauseInfo(
            ClauseKind.WORD,
            "preempts",
            "once urgent, it is weighed against its blockers by that alone",
            default="either is enough",
            words=("utility", "priority"),
        ),
    ] = None
    patience: Annotated[
        typing.Literal["forever"] | Amount | None,
        _time(
            "patience T",
            "how long it stays active with no plan, if it has no deadline",
            NOT_NEGATIVE,
            60,
            ("forever",),
        ),
    ] = None
    retry: Annotated[
        typing.Literal["forever"] | Amount | None,
        _number("retry N", "when every plan has failed, start over up to N times", NOT_NEGATIVE, 0, ("forever",)),
    ] = None
    backoff: Annotated[Amount | None, _time("backoff T", "the time between tries", NOT_NEGATIVE, 0)] = None
    progress: Annotated[ConditionalAmount | None, _number_if("progress E", "the share that is achieved so far")] = None
    enough: Annotated[
        Amount | None, _number("enough P", "at the deadline, progress of at least P counts as achieved", SHARE, 1)
    ] = None
    uses: Annotated[
        tuple[Literal, ...], ClauseInfo(ClauseKind.RESOURCES, "uses R, ...", "resources that each of its plans holds")
    ] = ()

    @property
    def is_generated(self) -> bool:
        """True if the agent creates this goal by itself."""
        return any(getattr(self, clause.field) is not None for clause in self.CLAUSES.values() if clause.generates)

    @property
    def target_condition(self) -> Expression | None:
        """The condition that achieves the goal: its `target`, or else its `maintain`."""
        return self.maintain if self.target is None else self.target

    def verified(self) -> Self:
        super().verified()
        if self.motive is not None and self.priority is not None:
            raise self.error(f"this goal takes its priority from the motive {self.motive.name}", self.priority)
        if self.schedule is None and self.zone is not None:
            raise self.error("zone is the time zone of a `schedule`, and this goal has none", self.zone)
        if self.schedule is not None and self.every is not None:
            raise self.error("a goal can have `every` or `schedule`, but not both", self.every)
        for text, check in ((self.schedule, require_cron), (self.zone, zone_named)):
            try:
                if text is not None:
                    check(text.value)
            except ValueError as error:
                raise self.error(str(error), text) from None
        return self


class Trigger(Node):
    """The event that a plan answers, as in `+!go(X)`."""

    operator: typing.Literal["+", "-", "+!", "-!", "+?", "-?", "^!", "^?"]
    literal: Literal | Variable


class Plan(Definition):
    """How to answer an event: a trigger, a context, clauses and a body."""

    label: Literal | None = None
    trigger: Trigger
    context: Expression | None = None
    body: Body = ()
    goal_condition: Expression | None = None
    """After `<:`. The plan ends when this holds, and not before."""
    sub_plans: tuple[Plan, ...] = ()

    in_condition: Annotated[
        Expression | None,
        _condition("while C", "must hold to start, and before every step. While it is false the plan is paused"),
    ] = None
    ensures: Annotated[
        Expression | None,
        _condition("ensures C", "what the plan brings about. It decides conflicts, and is checked at the end"),
    ] = None
    needs: Annotated[
        Expression | None,
        _condition("needs C", "each literal that is false is first made true by a plan that `ensures` it"),
    ] = None
    uses: Annotated[
        tuple[Literal, ...] | None,
        ClauseInfo(ClauseKind.RESOURCES, "uses R, ...", "resources that the plan holds while it runs"),
    ] = None
    cost: Annotated[Amount | None, _number("cost C", "what running it costs, for its net utility", SHARE, 0)] = None
    reliability: Annotated[
        Amount | None, _number("reliability R", "its chance of success, for its net utility", SHARE, 1)
    ] = None
    learn: Annotated[
        Amount | None,
        _number("learn N", "reliability follows experience, with the stated one counting as N trials", NOT_NEGATIVE),
    ] = None
    takes: Annotated[
        Amount | None,
        _time("takes T", "how long it should take. It doesn't apply once it can't meet the deadline", NOT_NEGATIVE),
    ] = None
    timeout: Annotated[
        Amount | None, _time("timeout T", "it fails once it has run for T without a pause", NOT_NEGATIVE)
    ] = None
    settles: Annotated[
        Amount | None,
        _time("settles T", "how long after its last step the target or `ensures` may take to hold", NOT_NEGATIVE, 1),
    ] = None
    resume: Annotated[
        typing.Literal["continue", "restart"] | None,
        ClauseInfo(
            ClauseKind.WORD,
            "resume",
            "after a pause, go on from the same step; or end at the pause and start over",
            default="`continue`",
            words=("continue", "restart"),
        ),
    ] = None
    on_pause: Annotated[Body | None, _steps("on_pause { }", "runs when the plan is paused, for any reason")] = None
    on_resume: Annotated[Body | None, _steps("on_resume { }", "runs before a paused plan goes on")] = None
    cleanup: Annotated[
        Body | None, _steps("cleanup { }", "runs exactly once when a plan that has started ends, for any reason")
    ] = None

    scope_terms: tuple[Expression, ...] | None = None
    """Set by the compiler on its copy of a plan with sub-plans or a goal condition: see `compiler.sub_plans`."""
    listens_for: tuple[str, ...] | None = None
    """Set along with `scope_terms`: the belief events that its sub-plans answer."""

    @property
    def has_clauses(self) -> bool:
        """True if any clause was given, which makes its goal a managed one."""
        clauses: tuple[object, ...] = _clauses_of(self.__dict__)
        return clauses.count(None) < len(clauses)

    def is_marked(self, annotation: str) -> bool:
        """Return True if the label has an annotation such as `atomic`."""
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


_clauses_of = itemgetter(*[clause.field for clause in Plan.CLAUSES.values()])


def signed_literals(condition: Expression | None) -> list[tuple[bool, Literal]]:
    """Return the conjuncts that are a literal or its negation, each as `signed_literal` gives it."""
    return list(filter(None, map(signed_literal, conjuncts(condition))))


def signed_literal(condition: Expression) -> tuple[bool, Literal] | None:
    """Return (True, p) for `p`, (False, p) for `not p`, and None for any other condition."""
    positive = not is_operation(condition, "not")
    inner = condition.operands[0] if isinstance(condition, Operation) and not positive else condition
    if isinstance(inner, Literal) and "." not in inner.name and not is_atom(inner, "true", "false"):
        return positive, inner
    return None


class Single(Definition):
    """At most one such belief, for each value of the variables in `per`."""

    head: Literal
    per: Annotated[
        tuple[Variable, ...],
        ClauseInfo(ClauseKind.VARIABLES, "per X, ...", "one such belief for each value of these arguments"),
    ] = ()

    @property
    def key_positions(self) -> tuple[int, ...]:
        """The positions of the arguments that `per` names."""
        keys = variables(*self.per)
        return tuple(at for at, arg in enumerate(self.head.args) if isinstance(arg, Variable) and arg.name in keys)

    def verified(self) -> Self:
        for arg in self.head.args:
            if not isinstance(arg, Variable):
                raise self.error(f"each argument of {self.head.name} must be a variable here", arg)
        for key in self.per:
            if key.name not in variables(self.head):
                raise self.error(f"{key.name} is not an argument of {self.head.name}", key)
        return self


class Lifetime(Definition):
    """`belief head lasts T`: such a belief is forgotten after a time."""

    head: Literal
    lasts: Annotated[Amount, _time("lasts T", "it is forgotten T after it was last added", NOT_NEGATIVE)]


class Resource(Definition):
    """Something that plans hold while they run, by naming it in `uses`."""

    head: Literal
    capacity: Annotated[Amount | None, _number("capacity N", "how many plans can hold it at once", AT_LEAST_ONE, 1)] = (
        None
    )
    shared: Annotated[
        typing.Literal[True] | None,
        ClauseInfo(ClauseKind.FLAG, "shared", "it is one resource for all the agents of a system"),
    ] = None

    def verified(self) -> Self:
        if self.shared and self.capacity is not None:
            for call in [node for node in walk(self.capacity) if isinstance(node, Literal)]:
                raise self.error(
                    f"a shared resource has one capacity for all agents, so it can't use {call.name}", call
                )
        return super().verified()


class Repeatable(Definition):
    """`repeatable drive(_).`: calling this action twice does no harm, so the engine may call it again."""

    name: str
    arity: int = 0


class Conflict(Definition):
    """Effects, or goals, of which any two exclude each other."""

    between: typing.Literal["effects", "goals"]
    members: tuple[Literal, ...]

    def verified(self) -> Self:
        if len(self.members) < 2:
            raise self.error("a conflict needs at least two members, with a comma between them")
        return self


KINDS: dict[str, type[Definition]] = {
    "motive": Motive,
    "goal": Goal,
    "plan": Plan,
    "single": Single,
    "belief": Lifetime,
    "resource": Resource,
    "conflict": Conflict,
    "repeatable": Repeatable,
}
"""Plans, and each kind of declaration by the word that starts it."""
