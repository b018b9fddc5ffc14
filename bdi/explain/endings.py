"""How a goal ended, and what led to it."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.causes import in_hindsight, past_causes
from bdi.explain.clauses import (
    declaration_of,
    declared_at,
    guarded_lines,
    may_have_overlooked,
    options_lines,
    overlooked_lines,
    plan_of,
    target_of,
    unmet_lines,
)
from bdi.explain.contests import obstacles, verdict
from bdi.explain.records import Data
from bdi.explain.scene import Move, Scene, Story
from bdi.explain.sentences import (
    MOST_LISTED,
    capitalised,
    failure_phrase,
    place,
    plan_named,
    reason_phrase,
)
from bdi.explain.writing import brief, written
from bdi.model.syntax import variables


def ending_lines(scene: Scene, story: Story) -> list[str]:
    move = story.last
    kind = move.reason["kind"]
    if kind == "every_plan_failed":
        probe = scene.probe_at(move.position)
        left_out = in_hindsight(probe, guarded_lines(scene, story, probe or scene.probe))
        return ["every plan that applied has failed.", *failed_plans(scene, story), *left_out]
    if kind == "outcome_unknown":
        return ["the outcome of an action is unknown.", *failed_plans(scene, story)]
    if kind in ("target_holds", "drop_holds"):
        return [_held(scene, story, kind)]
    if kind == "plan_succeeded" and story.plan is not None:
        return [f"{plan_named(story.plan)} ended well."]
    is_declared = kind in ("deadline", "out_of_patience", "enough_progress")
    lines = [f"{reason_phrase(move.reason)}{declared_at(scene, story) if is_declared else ''}."]
    if kind == "deadline" and "progress" in move.reason:
        lines.append(f"Its progress, {move.reason['progress']:g}, was not enough.")
    if "in_doubt" in move.reason:
        lines.append(f"The outcome of {move.reason['in_doubt']}, which is not repeatable, is unknown.")
    before = story.before
    was_kept = story.state in ("failed", "expired") or kind == "no_longer_wanted"
    if was_kept and before is not None and "failure" not in move.reason:
        lines += _until_then(scene, story, before)
    if kind == "deadline" and may_have_overlooked(scene, story):
        probe = scene.probe_at(move.position)
        lines += in_hindsight(probe, overlooked_lines(scene, story, probe or scene.probe))
    return [*lines, *failed_plans(scene, story)]


def plain_failure_lines(scene: Scene, goal: str, level: int, failure: Data, sequel: Data | None = None) -> list[str]:
    """`sequel` is the failure that followed, if no failure plan applied."""
    stack = failure.get("stack", [])
    when = f" at {scene.time(failure['t'])}" if "t" in failure else ""
    below = [f"{brief(each['goal'])}{place(each)}" for each in stack[:level][::-1] if each["event"] == "+!"]
    phrase = failure_phrase(failure)
    phrase = f"it{phrase.removeprefix(goal)}" if phrase.startswith(f"{goal} has no") else phrase
    lines = [f"{brief(goal)} failed{when}: {phrase}."]
    lines += past_causes(scene, failure, failure.get("position", 0))
    if below and (level > 1 or failure.get("code") != stack[0]["goal"]):
        lines.append(f"That was in its subgoal {', in '.join(reversed(below[-MOST_LISTED:]))}.")
    handler = next((each["goal"] for each in stack if each.get("has_failure_plan")), None)
    if handler is None:
        return lines
    if sequel is not None:
        causes = past_causes(scene, sequel, sequel.get("position", 0))
        return [*lines, f"No plan for -!{brief(handler)} applied to the failure.", *causes]
    return [*lines, f"The failure went to a plan for -!{brief(handler)}."]


def failed_plans(scene: Scene, story: Story) -> Iterator[str]:
    for move in story.failures:
        failure, plan = move.reason["failure"], move.reason.get("plan")
        title = "A plan" if plan is None else capitalised(plan_named(plan))
        yield f"{title} failed at {scene.time(move.t)}: {failure_phrase(failure)}{_stuck(move.reason)}."
        yield from past_causes(scene, failure, move.position)
        if failure["error"] == "unsettled" and move is story.failures[-1]:
            probe = scene.probe_at(move.position)
            run = story.standing.get("run", {})
            texts = run["values"] if plan is not None and run.get("plan") == plan else {}
            values = scene.values(move.reason.get("plan_values", texts))
            yield from in_hindsight(
                probe, unmet_lines(scene, story, probe or scene.probe, plan_of(scene, plan), values)
            )


def _until_then(scene: Scene, story: Story, before: Move) -> list[str]:
    reason = before.reason
    if "options" in reason:
        causes = "; ".join(obstacles(scene, reason["options"][:MOST_LISTED]))
        return [f"Until then it was {before.state}: {causes}.", verdict(scene, story, reason)]
    if before.state == "suspended" or "net_utility" in reason:
        state = "it was suspended: " if before.state == "suspended" else ""
        return [f"Until then {state}{reason_phrase(reason)}{_stuck(story.last.reason)}."]
    probe = scene.probe_at(story.last.position)
    # Time has run out by the end. What matters is how much there was when the goal last looked for a plan.
    lines = in_hindsight(probe, options_lines(scene, story, probe or scene.probe, before.t))
    if story.last.reason["kind"] == "no_applicable_plan":
        return lines
    cause = reason_phrase(reason) if reason["kind"] == "in_condition_false" else "no plan applied"
    return [f"Until then {cause}.", *lines]


def _held(scene: Scene, story: Story, kind: str) -> str:
    declared = declaration_of(scene, story, scene.probe)
    condition = declared and (declared[0].drop if kind == "drop_holds" else target_of(declared[0]))
    if not declared or condition is None:
        return f"{reason_phrase(story.last.reason)}."
    clause = "`drop` condition" if kind == "drop_holds" else "target"
    had_no_plan = kind == "target_holds" and story.before is not None and story.before.state == "new"
    aside = ", so no plan had to run" if had_no_plan and story.plan is None else ""
    head_values = {name: value for name, value in declared[1].items() if name in variables(declared[0].head)}
    return f"its {clause} {written(condition, head_values)}{place(declared[0])} held{aside}."


def _stuck(reason: Data) -> str:
    return f", waiting for {brief(reason['waited_for'])}" if "waited_for" in reason else ""
