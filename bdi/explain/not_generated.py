"""Explains what keeps a goal's declarations from generating it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bdi.explain.agent_view import AgentView, GoalHistory, key_of
from bdi.explain.condition_text import written
from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.motive_intensity import motive_account
from bdi.explain.plans import pattern_of
from bdi.explain.sentences import introduced, lack_lines, listed, place
from bdi.model.syntax import Expression, Literal, conjuncts, is_operation, variables, walk
from bdi.terms.numbers import NUMBERS
from bdi.terms.term import Term, number

if TYPE_CHECKING:
    from bdi.lifecycle.specs import GoalSpec

_MAX_SOLUTIONS_TRIED = 3


def generating(view: AgentView, goal: Term) -> list[GoalSpec]:
    """Return the goal's declarations that generate goals, as opposed to those that only describe posted ones."""
    key = key_of(goal)
    if not any(each.is_generated and each.head.key == key for each in view.program.library.goals):
        return []
    return [spec for spec in view.specs.goals[f"+!{key}"] if spec.goal.is_generated]


def not_generated(view: AgentView, spec: GoalSpec, goal: Term, ended: GoalHistory | None) -> list[str]:
    """Say why a declaration does not generate the goal now.

    The first line completes "... is not generated: ". `ended` is the last such goal, if one is remembered.
    """
    from bdi.lifecycle.generation_specs import motive_instances

    declaration, examiner = spec.goal, Examiner(view.probe, spec.goal.file)
    when, instances = conjuncts(declaration.when), motive_instances(spec)
    instances.sort(key=lambda part: not _links_motive(part))  # so that a lack is shown with the goal's own values
    parts, given = [matching(declaration.head), *when, *instances], {GIVEN.name: goal}
    with view.probe.passing_over_errors():
        solutions = examiner.some_solutions(parts, given, _MAX_SOLUTIONS_TRIED)
    lack = None if solutions else examiner.lack(parts, given)
    if lack is not None and lack.place == 0:
        return [f"it does not match the declaration of {written(declaration.head)}{place(declaration)}."]
    if unbound := unbound_arguments(spec):
        return [f"nothing in its declaration{place(declaration)} gives {listed(unbound)} a value; a `when` would."]
    if lack is not None:
        motive = written(declaration.motive or GIVEN, examiner.solution(parts[:1], given))
        clause = "its `when`" if lack.place <= len(when) else f"its motive {motive}"
        return introduced(f"in {clause}, ", lack_lines(lack))
    solutions = solutions or [given]
    accounts = [_unwanted(view, spec, values) for values in solutions]
    if all(accounts):
        is_one_of_many = len(solutions) > 1
        return introduced(f"for {written(declaration.head, solutions[0])}, " if is_one_of_many else "", accounts[0])
    return _held_back(view, spec, solutions[accounts.index([])], ended)


def unbound_arguments(spec: GoalSpec) -> list[str]:
    """Return the head's variables that no `when` or motive binds. With any, nothing is generated."""
    from bdi.lifecycle.generation_specs import motive_instances

    bound = variables(spec.goal.when, *motive_instances(spec))
    return [name for name in variables(spec.goal.head) if name not in bound]


def _links_motive(part: Expression) -> bool:
    return is_operation(part, "=") and any("." not in name for name in variables(part))


def _unwanted(view: AgentView, spec: GoalSpec, values: Values) -> list[str]:
    """Say why a solution of `when` gives no goal, checking in the generator's order. Return nothing if it does."""
    from bdi.lifecycle.generation_specs import readings

    declaration, examiner = spec.goal, Examiner(view.probe, spec.goal.file)
    if spec.motive is not None and declaration.motive is not None:
        instance = examiner.value(declaration.motive, values) or pattern_of(declaration.motive, view.program)
        is_on, lines = motive_account(view, spec.motive, instance)
        if not is_on:
            return introduced("its ", lines)
    for reading in readings(view.program, declaration.maintain):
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


def _held_back(view: AgentView, spec: GoalSpec, values: Values, ended: GoalHistory | None) -> list[str]:
    """Say why there is no goal although its conditions hold: it is spent, or rests, or is not yet made."""
    from bdi.lifecycle.generation_specs import generations

    declaration, examiner = spec.goal, Examiner(view.probe, spec.goal.file)
    generation = next(each for each in view.program.shared[generations] if each.spec.goal is declaration)
    goal, every = examiner.value(declaration.head, values), generation.every
    if declaration.schedule is not None:
        if (until := view.scheduled_for(generation, goal)) <= view.now:
            return _not_acted_on(view, spec, values)
        return [f"its `schedule`{place(declaration)} next creates it at {view.time(until)}."]
    if declaration.every is not None:
        every = examiner.value(declaration.every, values)
    seconds = number(every) if isinstance(every, NUMBERS) else math.inf if declaration.every is None else math.nan
    is_in_doubt = ended is not None and ended.is_in_doubt and declaration.every is declaration.maintain is None
    if is_in_doubt:
        seconds = math.inf
    until = view.rests_until(generation, goal, ended, seconds)
    if until <= view.now:
        return _not_acted_on(view, spec, values)
    if math.inf in (seconds, until):
        return _spent(spec, ended, is_certain=until == math.inf, is_in_doubt=is_in_doubt or seconds < math.inf)
    if math.isnan(until):
        return [f"if one has ended of late, it rests for its `every`{place(declaration)}."]
    return [f"it rests until {view.time(until)}, {seconds:g} s after it ended{place(declaration)}."]


def _spent(spec: GoalSpec, ended: GoalHistory | None, *, is_certain: bool, is_in_doubt: bool) -> list[str]:
    doubt = "" if is_certain else "if there was one, "
    cause = f"its conditions{place(spec.goal)} have held without a break since it was created"
    way_out = "They must turn false and true again. To repeat it while they hold, give it a rest such as `every 60`."
    if is_in_doubt:
        cause = f"the outcome of an action is unknown, and {cause}"
        way_out = "They must turn false and true again. If the action is safe to call again, declare it `repeatable`."
    elif ended is not None and ended.state == "expired" and spec.goal.retry is not None:
        way_out += " Its `retry` is for plans that fail, and ends at the deadline."
    return [f"{doubt}it is spent, because {cause}.", way_out]


def _not_acted_on(view: AgentView, spec: GoalSpec, values: Values) -> list[str]:
    """Explain a goal that should be generated.

    The generator solves `when` with no arguments given, which may differ.
    """
    from bdi.lifecycle.generation_specs import motive_instances

    declaration, examiner = spec.goal, Examiner(view.probe, spec.goal.file)
    parts = [*conjuncts(declaration.when), *motive_instances(spec)]
    goal = examiner.value(declaration.head, values)
    with view.probe.passing_over_errors():
        fault = examiner.fault(parts)
        is_found = examiner.solution([*parts, matching(declaration.head)], {GIVEN.name: goal}) is not None
    if fault is not None and not view.is_settled:  # only the generator can tell whether the error spoils this solution
        return [f"all its conditions{place(declaration)} hold, but the agent has not run since."]
    if fault is not None:
        return introduced("its `when` holds for it, but the search for all its solutions fails: ", lack_lines(fault))
    if not is_found and (lack := examiner.lack(parts, {})) is not None:
        return introduced("in its `when`, which is solved before the goal's arguments are known, ", lack_lines(lack))
    if not is_found:
        return [f"its `when`{place(declaration)} holds for it, but does not find it with its arguments left open."]
    cause = "has not acted on them: it may be paused, or stopped" if view.is_settled else "has not run since"
    return [f"all its conditions{place(declaration)} hold, but the agent {cause}."]
