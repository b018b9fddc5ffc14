"""Sentences about whether each plan for a goal applies."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from bdi.compiler.program import Program
from bdi.explain.agent_view import key_of
from bdi.explain.condition_probe import Probe
from bdi.explain.condition_text import brief, suggestion, written
from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.sentences import capitalised, introduced, lack_lines, listed, place, plan_named
from bdi.explain.term_text import term_of
from bdi.lifecycle.plan_guards import rules_out
from bdi.model import Plan
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Expression, Literal, Variable, conjuncts, rewritten
from bdi.terms.literals import literal, literal_parts, with_source
from bdi.terms.numbers import NUMBERS
from bdi.terms.term import Term
from bdi.trace.state_records import Data, safely_shown

_MAX_PLANS_SHOWN = 8


def plan_lines(
    probe: Probe, goal: Term, operator: str = "+!", *, time_left: float | None = None, failed: bool = False
) -> list[str]:
    """Say for each plan for the goal that it applies, or what it lacks."""
    name, args, annots = literal_parts(goal)
    plans = probe.program.plans_for(operator + key_of(goal))
    if not plans:
        for plan in probe.program.plans_for(f"+{key_of(goal)}")[:1] if operator == "+!" else ():
            if isinstance(plan.trigger.literal, Literal):
                return [f"There is no plan for +!{key_of(goal)}; the plan for +{name}{place(plan)} has no `!`."]
        advice = suggestion(key_of(goal), goal_keys(probe) - {key_of(goal)})
        return [f"There is no plan for {operator}{key_of(goal)}{advice or '.'}"]
    given = literal(name, args, with_source(annots))
    return _lines(probe, [(plan, plan.trigger.literal) for plan in plans], given, time_left, failed)


def left_out_lines(probe: Probe, goal: Term) -> list[str]:
    """Name each plan for a managed goal that is no option, because an earlier plan's guard holds."""
    name, args, annots = literal_parts(goal)
    return list(_left_out(probe, literal(name, args, with_source(annots))).values())[:_MAX_PLANS_SHOWN]


def need_lines(probe: Probe, need: Term, *, positive: bool) -> list[str]:
    """Say for each plan that `ensures` a literal, or its absence, that it applies, or what it lacks."""
    ways: list[tuple[Plan, Expression]] = [
        (plan, effect)
        for plan in probe.program.library.plans
        for sign, effect in signed_literals(plan.ensures)
        if sign == positive and effect.key == key_of(need)
    ]
    sign = "" if positive else "not "
    return _lines(probe, ways, need, None, False) or [f"No plan `ensures` {sign}{brief(safely_shown(need))}."]


def reference(plan: Plan) -> Data:
    """Return a plan's name and place, as records refer to it."""
    head = plan.trigger.literal
    name = plan.label.name if plan.label and plan.label.name else plan.trigger.operator + head.name
    return {"name": name, "file": plan.file, "line": plan.line}


def pattern_of(node: Literal, program: Program) -> Term:
    """Return a literal of the program as a term, with `_` for whatever is computed at run time."""
    is_computed = program.vocabulary.is_computed
    return term_of(rewritten(node, lambda each: Variable(name="_") if is_computed(each) else each))


def goal_keys(probe: Probe) -> set[str]:
    """Return the keys of the goals that the program declares or has a plan for."""
    library = probe.program.library
    heads = [plan.trigger.literal for plan in library.plans if plan.trigger.operator == "+!"]
    return {head.key for head in (*heads, *[goal.head for goal in library.goals]) if isinstance(head, Literal)}


def _lines(
    probe: Probe, ways: list[tuple[Plan, Expression]], goal: Term, time_left: float | None, failed: bool
) -> list[str]:
    unmatched: list[str] = []
    left_out = _left_out(probe, goal)

    def accounts() -> Iterator[list[str]]:
        for plan, head in ways:
            examiner, context = Examiner(probe, plan.file), conjuncts(plan.context)
            parts, given = [matching(head), *context, *conjuncts(plan.in_condition)], {GIVEN.name: goal}
            lack, title = examiner.lack(parts, given), capitalised(plan_named(reference(plan)))
            if id(plan) in left_out:
                yield [left_out[id(plan)]]
            elif lack is None:
                yield [f"{title} {_applies(examiner, plan, examiner.solution(parts, given), time_left, failed)}."]
            elif lack.place == 0:
                unmatched.append(f"{written(head)}{place(plan)}")
            else:
                clause = "context" if lack.place <= len(context) else "`while`"
                yield introduced(f"{title}: in its {clause}, ", lack_lines(lack, place(plan)))

    found = list(islice(accounts(), _MAX_PLANS_SHOWN + 1))
    lines = [line for account in found[:_MAX_PLANS_SHOWN] for line in account]
    if len(found) > _MAX_PLANS_SHOWN:
        return [*lines, "There are more plans."]
    if unmatched:
        lines.append(f"It does not match {listed(unmatched, last='or')}.")
    return lines


def _left_out(probe: Probe, goal: Term) -> dict[int, str]:
    """Return a sentence for each plan that would apply but for an earlier plan's guard, by the plan's `id`."""
    key, lines = f"+!{key_of(goal)}", {}
    guarding: list[Plan] = []
    for plan in probe.program.plans_for(key) if key in probe.program.managed else ():
        parts = [matching(plan.trigger.literal), *conjuncts(plan.context)]
        if Examiner(probe, plan.file).lack(parts, {GIVEN.name: goal}) is not None:
            continue
        if guard := next((earlier for earlier in guarding if rules_out(earlier, plan)), None):
            lines[id(plan)] = (
                f"{capitalised(plan_named(reference(plan)))} is left out while the guard of"
                f" {plan_named(reference(guard))} holds. With a `cost` it would be weighed against that plan."
            )
        else:
            guarding.append(plan)
    return lines


def _applies(examiner: Examiner, plan: Plan, values: Values | None, time_left: float | None, failed: bool) -> str:
    takes = None if plan.takes is None or values is None else examiner.value(plan.takes, values)
    if time_left is not None and isinstance(takes, NUMBERS) and takes >= time_left:
        return f"takes {takes:g} s, and only {max(0, round(time_left, 3)):g} s are left before the deadline"
    return "applies, but has failed for this goal" if failed else "applies"
