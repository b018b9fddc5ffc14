"""Sentences about how a goal ended, and what led to it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bdi.explain.agent_view import AgentView, GoalHistory, StateChange
from bdi.explain.blockers import gave_up, obstacles, verdict
from bdi.explain.clauses import (
    declaration_of,
    declared_at,
    guarded_lines,
    may_have_overlooked,
    options_lines,
    overlooked_lines,
    plan_of,
    unmet_lines,
)
from bdi.explain.condition_text import brief, written
from bdi.explain.failure_causes import in_hindsight, past_causes
from bdi.explain.sentences import (
    MAX_LISTED,
    capitalised,
    failure_phrase,
    place,
    plan_named,
    reason_phrase,
    sentence,
)
from bdi.model.syntax import variables
from bdi.trace.state_records import Data


def ending_lines(view: AgentView, history: GoalHistory) -> list[str]:
    """Explain how a managed goal ended. The first line completes "... failed at t=3: "."""
    move = history.last
    kind = move.reason["kind"]
    if kind == "every_plan_failed":
        left_out = in_hindsight(view, move.position, partial(guarded_lines, view, history))
        return ["every plan that applied has failed.", *failed_plans(view, history), *left_out]
    if kind == "outcome_unknown":
        return ["the outcome of an action is unknown.", *failed_plans(view, history)]
    if kind in ("target_holds", "drop_holds"):
        return [_held(view, history, kind)]
    if kind == "plan_succeeded" and history.plan is not None:
        return [f"{plan_named(history.plan)} ended well."]
    is_declared = kind in ("deadline", "out_of_patience", "enough_progress")
    lines = [sentence(reason_phrase(move.reason) + (declared_at(view, history) if is_declared else ""))]
    if kind == "deadline" and "progress" in move.reason:
        lines.append(f"Its progress, {move.reason['progress']:g}, was not enough.")
    if "in_doubt" in move.reason:
        lines.append(f"The outcome of {move.reason['in_doubt']}, which is not repeatable, is unknown.")
    before = history.before
    was_kept = history.state in ("failed", "expired") or kind == "no_longer_wanted"
    if was_kept and before is not None and "failure" not in move.reason:
        lines += _until_then(view, history, before)
    if kind == "deadline" and may_have_overlooked(view, history):
        lines += in_hindsight(view, move.position, partial(overlooked_lines, view, history))
    return [*lines, *failed_plans(view, history)]


def plain_failure_lines(view: AgentView, goal: str, level: int, failure: Data, sequel: Data | None = None) -> list[str]:
    """Explain the failure of the plain goal at `level` of the failure's stack.

    `sequel` is the failure that followed, if no failure plan applied.
    """
    stack = failure.get("stack", [])
    when = f" at {view.time(failure['t'])}" if "t" in failure else ""
    below = [f"{brief(each['goal'])}{place(each)}" for each in stack[:level][::-1] if each["event"] == "+!"]
    phrase = failure_phrase(failure)
    phrase = f"it{phrase.removeprefix(goal)}" if phrase.startswith(f"{goal} has no") else phrase
    lines = [sentence(f"{brief(goal)} failed{when}: {phrase}")]
    lines += past_causes(view, failure, failure.get("position", 0))
    if below and (level > 1 or failure.get("code") != stack[0]["goal"]):
        lines.append(f"That was in its subgoal {', in '.join(reversed(below[-MAX_LISTED:]))}.")
    handler = next((each["goal"] for each in stack if each.get("has_failure_plan")), None)
    if handler is None:
        return lines
    if sequel is not None:
        causes = past_causes(view, sequel, sequel.get("position", 0))
        return [*lines, f"No plan for -!{brief(handler)} applied to the failure.", *causes]
    return [*lines, f"The failure went to a plan for -!{brief(handler)}."]


def failed_plans(view: AgentView, history: GoalHistory) -> Iterator[str]:
    """Yield lines about the latest plans of a managed goal that failed, with the causes."""
    for move in history.failures:
        failure, plan = move.reason["failure"], move.reason.get("plan")
        title = "A plan" if plan is None else capitalised(plan_named(plan))
        yield sentence(
            f"{title} failed at {view.time(move.t)}: {failure_phrase(failure, _waiting_phrase(move.reason))}"
        )
        yield from past_causes(view, failure, move.position)
        if failure["error"] == "unsettled" and move is history.failures[-1]:
            run = history.standing.get("run", {})
            texts = run["values"] if plan is not None and run.get("plan") == plan else {}
            values = view.values(move.reason.get("plan_values", texts))
            unmet = partial(unmet_lines, view, history, plan=plan_of(view, plan), values=values)
            yield from in_hindsight(view, move.position, unmet)


def _until_then(view: AgentView, history: GoalHistory, before: StateChange) -> list[str]:
    """Say what the goal was doing or waiting for just before it ended."""
    reason = before.reason
    if "options" in reason:
        causes = "; ".join(obstacles(view, reason["options"][:MAX_LISTED]))
        return [f"Until then it was {before.state}: {causes}.", verdict(view, history, reason)]
    if before.state == "suspended" or "net_utility" in reason:
        state = "it was suspended: " if before.state == "suspended" else ""
        return [f"Until then {state}{reason_phrase(reason)}{_waiting_phrase(history.last.reason)}."]
    # Time has run out by the end. What matters is how much there was when the goal last looked for a plan.
    lines = in_hindsight(view, history.last.position, partial(options_lines, view, history, now=before.t))
    if history.last.reason["kind"] == "no_applicable_plan":
        return lines
    if reason["kind"] == "out_of_time":
        return [f"{capitalised(gave_up(view, before))}.", *lines]
    cause = reason_phrase(reason) if reason["kind"] == "in_condition_false" else "no plan applied"
    return [f"Until then {cause}.", *lines]


def _held(view: AgentView, history: GoalHistory, kind: str) -> str:
    """Name the target or `drop` condition that ended the goal."""
    declared = declaration_of(view, history, view.probe)
    condition = declared and (declared[0].drop if kind == "drop_holds" else declared[0].target_condition)
    if not declared or condition is None:
        return f"{reason_phrase(history.last.reason)}."
    clause = "`drop` condition" if kind == "drop_holds" else "target"
    had_no_plan = kind == "target_holds" and history.before is not None and history.before.state == "new"
    aside = ", so no plan had to run" if had_no_plan and history.plan is None else ""
    head_values = {name: value for name, value in declared[1].items() if name in variables(declared[0].head)}
    return f"its {clause} {written(condition, head_values)}{place(declared[0])} held{aside}."


def _waiting_phrase(reason: Data) -> str:
    return f", waiting for {brief(reason['waited_for'])}" if "waited_for" in reason else ""
