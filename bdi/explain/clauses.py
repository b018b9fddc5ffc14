"""A managed goal's own clauses and plans, tried against the beliefs."""

from __future__ import annotations

from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.plans import need_lines, plan_lines, reference
from bdi.explain.probe import Probe, Unknown
from bdi.explain.records import Data
from bdi.explain.scene import Scene, Story, key_of
from bdi.explain.sentences import (
    indented,
    introduced,
    lack_lines,
    place,
    plan_named,
)
from bdi.model import Goal, Plan
from bdi.model.syntax import Expression, conjuncts
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term


def goal_term(scene: Scene, story: Story) -> Term | None:
    text = story.label.removeprefix("needs ").removeprefix("not ") if _is_need(story) else story.label
    return scene.term(story.standing.get("pursues", text))


def options_lines(scene: Scene, story: Story, probe: Probe, now: float) -> list[str]:
    goal = goal_term(scene, story)
    if goal is None:
        return ["Its plans can't be tried: it has a value that a trace can't bring back."]
    if _is_need(story):
        return need_lines(probe, goal, positive=not story.label.startswith("needs not "))
    deadline = story.standing.get("deadline", story.last.reason.get("deadline"))
    time_left = None if deadline is None else deadline - now
    return plan_lines(probe, goal, time_left=time_left, failed=bool(story.failures))


def has_other_plans(scene: Scene, story: Story) -> bool:
    goal = goal_term(scene, story)
    return goal is not None and len(scene.program.plans_for(f"+!{key_of(goal)}")) > 1


def paused_lines(scene: Scene, run: Data) -> list[str]:
    plan = plan_of(scene, run["plan"])
    if plan is None:
        return []
    lack = Examiner(scene.probe, plan.file).lack(conjuncts(plan.in_condition), scene.values(run["values"]))
    step = f" at line {line}" if (line := run.get("intention", {}).get("line")) else ""
    return (
        introduced(f"{plan_named(run['plan'])} is paused{step}: in its `while`, ", lack_lines(lack, place(plan)))
        if lack
        else []
    )


def settling_lines(scene: Scene, story: Story, run: Data) -> list[str]:
    plan = plan_of(scene, run["plan"])
    until = f" until {scene.time(run['expires'])}" if "expires" in run else ""
    lines = [f"{plan_named(run['plan'])} has ended, and its effects have{until or ' time'} to come true."]
    return lines + indented(unmet_lines(scene, story, scene.probe, plan, scene.values(run["values"])))


def unmet_lines(scene: Scene, story: Story, probe: Probe, plan: Plan | None, values: Values) -> list[str]:
    """What the goal's target lacks, or with no target, what the plan ensures."""
    declared = declaration_of(scene, story, probe)
    if declared and (target := target_of(declared[0])) is not None:
        clause, lack = "its target", Examiner(probe, declared[0].file).lack(conjuncts(target), declared[1])
    elif plan is not None:
        goal = goal_term(scene, story)
        head = [] if values or goal is None else [matching(plan.trigger.literal)]
        given = {GIVEN.name: goal} if head else values
        clause, lack = "`ensures`", Examiner(probe, plan.file).lack([*head, *conjuncts(plan.ensures)], given)
    else:
        return []
    return introduced(f"In {clause}, ", lack_lines(lack)) if lack else []


def declaration_of(scene: Scene, story: Story, probe: Probe) -> tuple[Goal, Values] | None:
    goal, spec = goal_term(scene, story), story.spec
    if goal is None or _is_need(story):
        return None
    args = literal_parts(goal)[1]
    try:
        chosen, values = scene.specs.choose(probe, f"+!{key_of(goal)}", args)
    except (Unknown, Exception):
        return None
    known = dict(zip(chosen.variables, values, strict=True)) | scene.values(story.standing.get("values", {}))
    return (spec or chosen).goal, known


def declared_at(scene: Scene, story: Story) -> str:
    declared = declaration_of(scene, story, scene.probe)
    return place(declared[0]) if declared else ""


def plan_of(scene: Scene, named: Data | None) -> Plan | None:
    plans = scene.program.library.plans if named else ()
    return next((plan for plan in plans if plan.has_clauses and reference(plan) == named), None)


def target_of(declaration: Goal) -> Expression | None:
    return declaration.maintain if declaration.target is None else declaration.target


def _is_need(story: Story) -> bool:
    return story.label.startswith("needs ")
