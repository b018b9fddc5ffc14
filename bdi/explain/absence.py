"""Why a goal is not there: what keeps its declarations from generating it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.motives import feeling
from bdi.explain.plans import pattern_of
from bdi.explain.scene import Scene, Story, key_of
from bdi.explain.sentences import introduced, lack_lines, listed, place
from bdi.explain.writing import written
from bdi.model.syntax import Expression, Literal, conjuncts, is_operation, variables, walk
from bdi.terms.term import Term

if TYPE_CHECKING:
    from bdi.lifecycle.specs import GoalSpec

_MOST_SOLUTIONS_TRIED = 3


def generating(scene: Scene, goal: Term) -> list[GoalSpec]:
    key = key_of(goal)
    if not any(each.is_generated and each.head.key == key for each in scene.program.library.goals):
        return []
    return [spec for spec in scene.specs.goals[f"+!{key}"] if spec.goal.is_generated]


def not_generated(scene: Scene, spec: GoalSpec, goal: Term, ended: Story | None) -> list[str]:
    """The first line completes "... is not generated: ". `ended` is the last such goal, if one is remembered."""
    from bdi.lifecycle.generation import motive_instances

    declaration, examiner = spec.goal, Examiner(scene.probe, spec.goal.file)
    when, instances = conjuncts(declaration.when), motive_instances(spec)
    instances.sort(key=lambda part: not _links_motive(part))  # so that a lack is shown with the goal's own values
    parts, given = [matching(declaration.head), *when, *instances], {GIVEN.name: goal}
    lack = examiner.lack(parts, given)
    if lack is not None and lack.place == 0:
        return [f"it does not match the declaration of {written(declaration.head)}{place(declaration)}."]
    if unbound := unbound_arguments(spec):
        return [f"nothing in its declaration{place(declaration)} gives {listed(unbound)} a value; a `when` would."]
    if lack is not None:
        motive = written(declaration.motive or GIVEN, examiner.solution(parts[:1], given))
        clause = "its `when`" if lack.place <= len(when) else f"its motive {motive}"
        return introduced(f"in {clause}, ", lack_lines(lack))
    solutions = examiner.some_solutions(parts, given, _MOST_SOLUTIONS_TRIED) or [given]
    accounts = [_unwanted(scene, spec, values) for values in solutions]
    if all(accounts):
        is_one_of_many = len(solutions) > 1
        return introduced(f"for {written(declaration.head, solutions[0])}, " if is_one_of_many else "", accounts[0])
    return [_spent(scene, spec, solutions[accounts.index([])], ended)]


def unbound_arguments(spec: GoalSpec) -> list[str]:
    """With any of these, the declaration generates nothing, and is only for goals that are posted."""
    from bdi.lifecycle.generation import motive_instances

    bound = variables(spec.goal.when, *motive_instances(spec))
    return [name for name in variables(spec.goal.head) if name not in bound]


def _links_motive(part: Expression) -> bool:
    return is_operation(part, "=") and any("." not in name for name in variables(part))


def _unwanted(scene: Scene, spec: GoalSpec, values: Values) -> list[str]:
    """In the order in which the generator asks."""
    from bdi.lifecycle.generation import readings

    declaration, examiner = spec.goal, Examiner(scene.probe, spec.goal.file)
    if spec.motive is not None and declaration.motive is not None:
        instance = examiner.value(declaration.motive, values) or pattern_of(declaration.motive, scene.program)
        is_on, lines = feeling(scene, spec.motive, instance)
        if not is_on:
            return introduced("its ", lines)
    for reading in readings(scene.program, declaration.maintain):
        belief = next(node for node in walk(reading) if isinstance(node, Literal))
        if examiner.lack([reading], values) is not None:
            return [f"{written(belief, values)}, which its `maintain` reads{place(declaration)}, has no value yet."]
    clauses = (
        ("what it maintains, {}, holds", declaration.maintain),
        ("its target {} holds already", declaration.target),
        ("its `drop` condition {} holds", declaration.drop),
    )
    for words, condition in clauses:
        lack = None if condition is None else examiner.lack(conjuncts(condition), values)
        if condition is not None and lack is None:
            text = f"{written(condition, values)}{place(declaration)}"
            beliefs = [each for each in examiner.support(conjuncts(condition), values) if each not in text]
            return [words.format(text) + (f"; it believes {listed(beliefs)}." if beliefs else ".")]
        if lack is not None and lack.verdict != "false":
            return lack_lines(lack)
    return []


def _spent(scene: Scene, spec: GoalSpec, values: Values, ended: Story | None) -> str:
    from bdi.lifecycle.generation import generations

    declaration = spec.goal
    if not scene.is_settled:
        return f"all its conditions{place(declaration)} hold, but the agent has not run since."
    every = next(each.every for each in scene.program.shared[generations] if each.spec.goal is declaration)
    if declaration.every is not None:
        every = Examiner(scene.probe, declaration.file).value(declaration.every, values)
    if every is None:
        return (
            f"it is spent, because its conditions{place(declaration)} have held without a break since it was created."
            " They must turn false and true again, unless it is given an `every`."
        )
    if ended is None or not isinstance(every, int | float):
        return f"it rests for its `every`{place(declaration)}."
    return f"it rests until {scene.time(ended.last.t + every)}, {every:g} s after it ended{place(declaration)}."
