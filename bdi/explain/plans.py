"""What stands between a goal and its plans, and what lay behind a failure."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from bdi.compiler.program import Program
from bdi.compiler.shapes import expression_of, shape_of
from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.probe import Probe
from bdi.explain.records import Data, safely_shown
from bdi.explain.scene import Scene, key_of
from bdi.explain.sentences import indented, introduced, lack_lines, listed, place, plan_named
from bdi.explain.term_text import term_of
from bdi.explain.writing import brief, written
from bdi.model import Plan
from bdi.model.definitions import signed_literal
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Expression, Literal, Variable, conjuncts, rewritten
from bdi.terms.literals import literal, literal_parts, with_source
from bdi.terms.operators import RELATIONS
from bdi.terms.term import Term, TermError, Terms, Var, deref

ERRORS_OF_CONDITIONS = ("no_applicable", "no_relevant", "test_goal_failed", "constraint_failed")
_MOST_PLANS_SHOWN = 8
BY_PRESENT_BELIEFS = "By the beliefs of now, which may have changed since:"


def plan_lines(
    probe: Probe, goal: Term, operator: str = "+!", *, time_left: float | None = None, failed: bool = False
) -> list[str]:
    """A line or more for each plan for the goal: what it lacks, or that it applies."""
    name, args, annots = literal_parts(goal)
    plans = probe.program.plans_for(operator + key_of(goal))
    if not plans:
        for plan in probe.program.plans_for(f"+{key_of(goal)}")[:1] if operator == "+!" else ():
            if isinstance(plan.trigger.literal, Literal):
                return [f"There is no plan for +!{key_of(goal)}; the plan for +{name}{place(plan)} has no `!`."]
        return [f"There is no plan for {operator}{key_of(goal)}{similar_goal(probe, key_of(goal)) or '.'}"]
    given = literal(name, args, with_source(annots))
    return _lines(probe, [(plan, plan.trigger.literal) for plan in plans], given, time_left, failed)


def need_lines(probe: Probe, need: Term, *, positive: bool) -> list[str]:
    """As `plan_lines`, for the plans that could bring a literal about."""
    ways: list[tuple[Plan, Expression]] = [
        (plan, effect)
        for plan in probe.program.library.plans
        for sign, effect in filter(None, map(signed_literal, conjuncts(plan.ensures)))
        if sign == positive and effect.key == key_of(need)
    ]
    sign = "" if positive else "not "
    return _lines(probe, ways, need, None, False) or [f"No plan `ensures` {sign}{brief(safely_shown(need))}."]


def reference(plan: Plan) -> Data:
    head = plan.trigger.literal
    name = plan.label.name if plan.label and plan.label.name else plan.trigger.operator + head.name
    return {"name": name, "file": plan.file, "line": plan.line}


def pattern_of(node: Literal, program: Program) -> Term:
    """With whatever is worked out at run time left open."""
    is_computed = program.vocabulary.is_computed
    return term_of(rewritten(node, lambda each: Variable(name="_") if is_computed(each) else each))


def goal_keys(probe: Probe) -> set[str]:
    library = probe.program.library
    heads = [plan.trigger.literal for plan in library.plans if plan.trigger.operator == "+!"]
    return {head.key for head in (*heads, *[goal.head for goal in library.goals]) if isinstance(head, Literal)}


def similar_goal(probe: Probe, key: str) -> str:
    return suggestion(key, goal_keys(probe) - {key})


def suggestion(key: str, known: set[str]) -> str:
    name = key.rpartition("/")[0]
    by_name = {each.rpartition("/")[0]: each for each in sorted(known, reverse=True)}
    close = name if name in by_name else did_you_mean(name, by_name).removeprefix("; did you mean ").removesuffix("?")
    return f"; did you mean {by_name[close]}?" if close else ""


def condition_lines(probe: Probe, condition: Term, where: Data) -> list[str]:
    """What a condition that is a term lacks, such as that of a `.wait` or a test goal."""
    terms: list[Term] = []
    try:
        expression = expression_of(shape_of(condition, terms, probe.program.vocabulary))
    except TermError:
        return []
    # A variable that occurs twice has to be one variable of the condition.
    names: dict[int, str] = {}
    renamed, values = {}, {}
    for at, term in enumerate(map(deref, terms)):
        own = f"{term.name}.{at}" if type(term) is Var else f".{at}"
        renamed[f"Value.{at}"] = name = names.setdefault(id(term), own) if type(term) is Var else own
        values[name] = term

    def placed(node: Expression) -> Expression:
        name = {"name": renamed[node.name]} if node.kind == "variable" else {}
        return node.model_copy(update={"line": where.get("line", 0), **name})

    lack = Examiner(probe, where.get("file", "")).lack(conjuncts(rewritten(expression, placed)), values)
    return [] if lack is None else lack_lines(lack, place(where))


def causes_of(scene: Scene, probe: Probe, failure: Data) -> list[str]:
    """For a failure that comes down to conditions, what they lack."""
    code = scene.term(failure["code"]) if "code" in failure else None
    if code is None:
        return []
    is_comparison = getattr(code, "name", "") in RELATIONS  # its message has the values already
    if failure["error"] == "test_goal_failed" or (failure["error"] == "constraint_failed" and not is_comparison):
        return condition_lines(probe, code, failure)
    if failure["error"] not in ("no_applicable", "no_relevant") or "bring itself about" in failure["message"]:
        return []
    if failure["message"].startswith("needs "):
        return need_lines(probe, code, positive=not failure["message"].startswith("needs not "))
    level = failure["stack"][0] if failure.get("stack") else {}
    if level.get("goal") != failure["code"]:
        is_test = not probe.program.has_plans(f"+!{key_of(code)}") and probe.program.has_plans(f"+?{key_of(code)}")
        return plan_lines(probe, code, "+?" if is_test else "+!")
    annots: Terms = tuple(scene.term(level.get("annotations", "")) or ())
    return plan_lines(probe, literal(*literal_parts(code)[:2], annots), level["event"])


def past_causes(scene: Scene, failure: Data, position: int) -> list[str]:
    if "code" not in failure or failure["error"] not in ERRORS_OF_CONDITIONS:
        return []
    if "causes" in failure:
        return indented(failure["causes"])
    probe = scene.probe_at(position)
    return in_hindsight(probe, causes_of(scene, probe or scene.probe, failure))


def in_hindsight(probe: Probe | None, lines: list[str]) -> list[str]:
    """Lines about the past, which without a probe for that time were worked out from the present."""
    is_from_beliefs = any(line.startswith("Plan ") or " is false" in line for line in lines)
    return indented([BY_PRESENT_BELIEFS, *lines] if is_from_beliefs and probe is None else lines)


def _lines(
    probe: Probe, ways: list[tuple[Plan, Expression]], goal: Term, time_left: float | None, failed: bool
) -> list[str]:
    unmatched: list[str] = []

    def accounts() -> Iterator[list[str]]:
        for plan, head in ways:
            examiner, context = Examiner(probe, plan.file), conjuncts(plan.context)
            parts, given = [matching(head), *context, *conjuncts(plan.in_condition)], {GIVEN.name: goal}
            lack, title = examiner.lack(parts, given), f"P{plan_named(reference(plan))[1:]}"
            if lack is None:
                yield [f"{title} {_applies(examiner, plan, examiner.solution(parts, given), time_left, failed)}."]
            elif lack.place == 0:
                unmatched.append(f"{written(head)}{place(plan)}")
            else:
                clause = "context" if lack.place <= len(context) else "`while`"
                yield introduced(f"{title}: in its {clause}, ", lack_lines(lack, place(plan)))

    found = list(islice(accounts(), _MOST_PLANS_SHOWN + 1))
    lines = [line for account in found[:_MOST_PLANS_SHOWN] for line in account]
    if len(found) > _MOST_PLANS_SHOWN:
        return [*lines, "There are more plans."]
    if unmatched:
        lines.append(f"It does not match {listed(unmatched, last='or')}.")
    return lines


def _applies(examiner: Examiner, plan: Plan, values: Values | None, time_left: float | None, failed: bool) -> str:
    takes = None if plan.takes is None or values is None else examiner.value(plan.takes, values)
    if time_left is not None and isinstance(takes, int | float) and takes > time_left:
        return f"takes {takes:g} s, and only {max(0, round(time_left, 3)):g} s are left before the deadline"
    return "applies, but has failed for this goal" if failed else "applies"
