"""Sentences about a managed goal's own clauses and plans, found by trying them against the beliefs."""

from __future__ import annotations

from bdi.explain.agent_view import AgentView, GoalHistory, key_of
from bdi.explain.already_bound_variables import ADVICE, kept_lines, kept_variables, read_again, rereading_goals
from bdi.explain.condition_probe import Probe, Unknown
from bdi.explain.condition_text import written
from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.plans import left_out_lines, need_lines, plan_lines, reference
from bdi.explain.sentences import (
    indented,
    introduced,
    lack_lines,
    listed,
    place,
    plan_named,
)
from bdi.model import Goal, Plan
from bdi.model.syntax import conjuncts
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term
from bdi.trace.state_records import Data


def goal_term(view: AgentView, history: GoalHistory) -> Term | None:
    """Return the literal that the goal pursues, or None if it can't be read back from a trace."""
    text: str = history.need["literal"] if history.need else history.label
    return view.term(history.standing.get("pursues", text))


def options_lines(view: AgentView, history: GoalHistory, probe: Probe, now: float) -> list[str]:
    """Say for each of the goal's plans whether it applies, or what it lacks."""
    goal = goal_term(view, history)
    if goal is None:
        return ["Its plans can't be tried: it has a value that a trace can't bring back."]
    if history.need:
        return need_lines(probe, goal, positive=history.need["positive"])
    deadline = history.standing.get("deadline", history.last.reason.get("deadline"))
    time_left = None if deadline is None else deadline - now
    return plan_lines(probe, goal, time_left=time_left, failed=bool(history.failures))


def guarded_lines(view: AgentView, history: GoalHistory, probe: Probe) -> list[str]:
    """Say which of the goal's plans an earlier plan's guard leaves out."""
    goal = goal_term(view, history)
    return [] if goal is None or history.need else left_out_lines(probe, goal)


def has_other_plans(view: AgentView, history: GoalHistory) -> bool:
    """Tell whether the program has more than one plan for the goal."""
    goal = goal_term(view, history)
    return goal is not None and len(view.program.plans_for(f"+!{key_of(goal)}")) > 1


def paused_lines(view: AgentView, run: Data) -> list[str]:
    """Say which part of a paused plan's `while` is false. Return nothing if it holds."""
    plan = plan_of(view, run["plan"])
    if plan is None:
        return []
    examiner, values = Examiner(view.probe, plan.file), view.values(run["values"])
    lack = examiner.lack(conjuncts(plan.in_condition), values)
    if lack is None:
        return []
    kept = kept_variables(plan.in_condition, plan.context, plan.trigger)
    step = f" at line {line}" if (line := run.get("intention", {}).get("line")) else ""
    lines = introduced(f"{plan_named(run['plan'])} is paused{step}: in its `while`, ", lack_lines(lack, place(plan)))
    return lines + indented(kept_lines(examiner, plan.in_condition, values, kept, "the context"))


def restart_lines(view: AgentView, history: GoalHistory) -> list[str]:
    """Explain a plan that began again only because its `while` kept a value from its context."""
    stop = history.restart
    plan = None if stop is None else plan_of(view, stop.reason["plan"])
    names = [] if plan is None else read_again(plan.in_condition, plan.context, plan.trigger)
    if stop is None or not names:
        return []
    keep = "keeps its value" if len(names) == 1 else "keep their values"
    return [
        f"At {view.time(stop.t)} {plan_named(stop.reason['plan'])} began again from its first step:"
        f" its `while` turned false, because {listed(names)} {keep} from the context. {ADVICE}"
    ]


def may_have_overlooked(view: AgentView, history: GoalHistory) -> bool:
    """Tell quickly whether `overlooked_lines` could have anything to say of the goal."""
    return history.predicate in view.program.shared[rereading_goals]


def overlooked_lines(view: AgentView, history: GoalHistory, probe: Probe) -> list[str]:
    """Explain a target or `drop` that is false only because a variable keeps its value from `when`."""
    if not may_have_overlooked(view, history) or (declared := declaration_of(view, history, probe)) is None:
        return []
    goal, known = declared
    examiner, lines = Examiner(probe, goal.file), []
    for title, clause in (("target", goal.target_condition), ("`drop` condition", goal.drop)):
        names = read_again(clause, goal.when, goal.head)
        if clause is not None and names and examiner.solution(conjuncts(clause), known) is None:
            opening = f"Its {title} {written(clause)}{place(goal)} is false: "
            lines += [opening + line for line in kept_lines(examiner, clause, known, names, "its `when`")]
    return lines


def settling_lines(view: AgentView, history: GoalHistory, run: Data) -> list[str]:
    """Explain a plan that has ended and is waiting for its effects to come true."""
    plan = plan_of(view, run["plan"])
    until = f" until {view.time(run['expires'])}" if "expires" in run else ""
    lines = [f"{plan_named(run['plan'])} has ended, and its effects have{until or ' time'} to come true."]
    return lines + indented(unmet_lines(view, history, view.probe, plan, view.values(run["values"])))


def unmet_lines(view: AgentView, history: GoalHistory, probe: Probe, plan: Plan | None, values: Values) -> list[str]:
    """Say what the goal's target lacks, or with no target, the plan's `ensures`. `values` are the plan's."""
    declared = declaration_of(view, history, probe)
    if declared and (target := declared[0].target_condition) is not None:
        declaration, known = declared
        examiner, kept = Examiner(probe, declaration.file), kept_variables(target, declaration.when, declaration.head)
        clause, lack = "its target", examiner.lack(conjuncts(target), known)
        cause = kept_lines(examiner, target, known, kept, "its `when`") if lack else []
    elif plan is not None:
        goal = goal_term(view, history)
        head = [] if values or goal is None else [matching(plan.trigger.literal)]
        given = {GIVEN.name: goal} if head else values
        clause, lack = "`ensures`", Examiner(probe, plan.file).lack([*head, *conjuncts(plan.ensures)], given)
        cause = []
    else:
        return []
    return introduced(f"In {clause}, ", lack_lines(lack)) + indented(cause) if lack else []


def declaration_of(view: AgentView, history: GoalHistory, probe: Probe) -> tuple[Goal, Values] | None:
    """Return the goal's declaration and the values of its variables, if they can be found."""
    goal, spec = goal_term(view, history), history.spec
    if goal is None or history.need:
        return None
    args = literal_parts(goal)[1]
    try:
        chosen, values = view.specs.choose(probe, f"+!{key_of(goal)}", args)
    except (Unknown, Exception):
        return None
    known = dict(zip(chosen.variables, values, strict=True)) | view.values(history.standing.get("values", {}))
    return (spec or chosen).goal, known


def declared_at(view: AgentView, history: GoalHistory) -> str:
    """Return the place of the goal's declaration, as in ` (rover.bdi:3)`, or ""."""
    declared = declaration_of(view, history, view.probe)
    return place(declared[0]) if declared else ""


def plan_of(view: AgentView, named: Data | None) -> Plan | None:
    """Return the plan with clauses that a record refers to by name and place."""
    plans = view.program.library.plans if named else ()
    return next((plan for plan in plans if plan.has_clauses and reference(plan) == named), None)
