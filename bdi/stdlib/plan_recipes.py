"""Reflection: plans as recipes, for the [meta-plans](../guides/cooperation.md#the-meta-plans) to reason about.

A recipe is `recipe(Constraints, Needs, Subgoals, Effects, Cost, Reliability)`. The constraints are a plan's context
and `while`. The lists hold its `needs`, the goals that its top-level steps post, and the literals of its `ensures` and
its goal's `target`.
"""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler.builtins import Form
from bdi.compiler.program import OnDemand, Program
from bdi.compiler.queries import First
from bdi.compiler.quoting import is_code
from bdi.compiler.runtime import PlanFailure
from bdi.core.agent_core import AgentCore
from bdi.model import Plan
from bdi.model.definitions import signed_literal, signed_literals
from bdi.model.syntax import Achieve, Expression, ListOf, Literal, Number, all_of, conjuncts, operation
from bdi.stdlib.arguments import is_number, text_of
from bdi.stdlib.registry import action
from bdi.terms.literals import literal, literal_parts
from bdi.terms.operators import SEQUENCE
from bdi.terms.printing import show
from bdi.terms.term import Term, TermError, Terms, deref, make_list, struct
from bdi.terms.unification import detached, undo, unify, unify_each


@action(".recipe", Form.SEARCH)
def recipe(core: AgentCore, goal: Term, found: Term) -> Iterator[None]:
    """`.recipe(Goal, Recipe)`: the recipe of each plan whose trigger matches the goal."""
    name, args, _ = literal_parts(goal)
    book: _RecipeBook = core.program.shared[_RecipeBook]
    recipes = (make_list(pair) for pair in book.recipes(core, f"{name}/{len(args)}"))
    return unify_each(make_list([literal(name, args), found]), recipes, core.trail)


@action(".recipe_for", Form.SEARCH)
def recipe_for(core: AgentCore, effect: Term, goal: Term, found: Term) -> Iterator[None]:
    """`.recipe_for(Effect, Goal, Recipe)`: each recipe that has the effect, `p` or `not p`, and the goal it is for."""
    effect = deref(effect)
    is_positive = not is_code(effect, "not")
    name, args, _ = literal_parts(effect if is_positive else effect.args[0])
    book: _RecipeBook = core.program.shared[_RecipeBook]
    rows = (
        make_list([each, head, its])
        for key in book.ensuring.get((is_positive, f"{name}/{len(args)}"), ())
        for head, its in book.recipes(core, key)
        for each in its.args[3]
    )
    return unify_each(make_list([effect, goal, found]), rows, core.trail)


@action(".figure", Form.VALUE)
def figure(core: AgentCore, expression: Term, default: Term) -> Term:
    """`.figure(Expression, Default, N)`: a recipe's cost or reliability as a number, or the default if it has none."""
    mark = len(core.trail)
    try:
        value = core.evaluated(expression)
    except (TermError, PlanFailure, ArithmeticError):
        value = default
    undo(core.trail, mark)
    return value if is_number(value) else default


@action(".fail_with", step_only=True)
def fail_with(_: AgentCore, error: Term, *words: Term) -> None:
    """`.fail_with(Error, A, B, ...)`: fail with that `error`, and the rest joined as its `error_msg`."""
    message = "".join(map(text_of, map(deref, words)))
    raise PlanFailure(literal_parts(error)[0], message or show(error))


class _RecipeBook:
    """The recipes of one program's plans, each compiled when it is first needed."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._plans: OnDemand[str, list[First]] = OnDemand(self._plans_for)
        self._targets: OnDemand[str, list[First]] = OnDemand(self._targets_for)
        self.ensuring: dict[tuple[bool, str], dict[str, None]] = {}
        """By the sign and the predicate of an effect, the goals that may have it."""
        library = program.library
        promises = [(plan.trigger.literal, plan.ensures) for plan in library.plans]
        for head, condition in [*promises, *[(goal.head, goal.target or goal.maintain) for goal in library.goals]]:
            for is_positive, effect in signed_literals(condition):
                assert isinstance(head, Literal)
                self.ensuring.setdefault((is_positive, effect.key), {})[head.key] = None

    def recipes(self, core: AgentCore, key: str) -> Iterator[Terms]:
        """Yield the goal and the recipe of each plan for a goal's key, with new variables."""
        for build in self._plans[key]:
            head, *parts = _built(core, build)
            for target in self._targets[key]:
                declared, effects = _built(core, target)
                if unify(declared, head, []):
                    parts[3] = make_list(dict.fromkeys([*parts[3], *effects]))
                    break
            yield detached((head, struct("recipe", tuple(parts))))

    def _plans_for(self, key: str) -> list[First]:
        plans = self._program.plans_for(f"+!{key}")
        return [self._quoter(plan.file, *_parts(plan)) for plan in plans if isinstance(plan.trigger.literal, Literal)]

    def _targets_for(self, key: str) -> list[First]:
        goals = [goal for goal in self._program.library.goals if goal.head.key == key]
        return [self._quoter(goal.file, goal.head, _literals(goal.target or goal.maintain)) for goal in goals]

    def _quoter(self, file: str, *parts: Expression) -> First:
        return self._program.queries(file, "recipe").first(None, (), [operation(SEQUENCE, ListOf(items=parts))])


def _built(core: AgentCore, quoter: First) -> list[Term]:
    (quoted,) = quoter(core) or ()
    return list(quoted.args[0])


def _parts(plan: Plan) -> list[Expression]:
    return [
        plan.trigger.literal.without_annotations(),
        all_of(plan.context, plan.in_condition),
        _literals(plan.needs),
        ListOf(items=tuple([s.goal for s in plan.body if isinstance(s, Achieve) and isinstance(s.goal, Literal)])),
        _literals(plan.ensures),
        plan.cost or Number(value=0),
        plan.reliability or Number(value=1),
    ]


def _literals(condition: Expression | None) -> ListOf:
    return ListOf(items=tuple([part for part in conjuncts(condition) if signed_literal(part)]))
