"""Turns reasons, false conjuncts and failures, which are data, into phrases and sentences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from bdi.explain.conditions import Lack
from bdi.trace.state_records import Data

MAX_LISTED = 5
_URGENCY = {
    "critical_period": "its critical period began",
    "intensity": "its motive's intensity reached urgent_at",
    "condition": "its `urgent` condition held",
    "alternative": "it replaced an urgent alternative",
    "parent": "its parent is urgent",
}
_MOVES = {
    "created": "it was just created",
    "generated": "the declaration at {file}:{line} generated it",
    "posted": "it was just posted",
    "subgoal": "{of} posted it",
    "posted_again": "its plan ended by posting it again",
    "plan_applies": "a plan applies",
    "options_changed": "its options changed",
    "worth_changed": "its worth changed",
    "blocker_changed": "a goal that was in its way changed",
    "still_waiting": "it has waited for longer than was expected",
    "out_of_time": "it could no longer meet its deadline",
    "blocker_stopped": "{by} stopped running",
    "poster_changed": "a plan that waits for it changed",
    "replaced": "its alternative {by} replaced it",
    "preempted": "{by}, which was urgent, displaced it",
    "poster_paused": "every plan that waits for it is paused",
    "held": "it is held, by .suspend or because the host has paused the agent",
    "paused_by_host": "the host has paused it, until the host resumes it",
    "resumed_by_host": "the host resumed it",
    "no_applicable_plan": "no plan applied",
    "out_of_patience": "it had no plan to run for {patience:g} s, which is its patience",
    "no_longer_wanted": "the plan that posted it stopped waiting for it",
    "alternative_achieved": "its alternative {by} was achieved, and that turned their motive off",
    "alternative_in_doubt": "its alternative {by} may have done the same already",
    "dropped_by_host": "the host dropped it",
    "dropped_by_plan": "a plan dropped it",
    "succeeded_by_plan": "a plan ended it with .succeed_goal",
    "resumed_by_plan": "a plan resumed it",
    "handler_overdue": "the handler that posted it ran too long, and an urgent goal was waiting",
    "agent_killed": "its agent was killed",
    "target_holds": "its target held",
    "drop_holds": "its `drop` condition held",
    "plan_succeeded": "its plan ended well",
    "enough_progress": "at its deadline its progress, {progress:g}, was enough",
    "deadline": "its deadline passed",
    "turned_urgent": "it turned urgent",
}


class InFile(Protocol):
    """Anything that has a place in a plan file."""

    @property
    def file(self) -> str:
        """The path of the file."""

    @property
    def line(self) -> int:
        """The line in the file, or 0 for what was built in Python."""


def place(where: Data | InFile) -> str:
    """Format a place as ` (rover.bdi:3)`. Return "" for what was built in Python."""
    file, line = (where.get("file"), where.get("line")) if isinstance(where, dict) else (where.file, where.line)
    return f" ({file}:{line})" if line else ""


def plan_named(plan: Data) -> str:
    """Format a plan's record as `plan +!go (rover.bdi:3)`."""
    return f"plan {plan['name']}{place(plan)}"


def goal_named(record: Mapping[str, Any], field: str = "goal") -> str:
    """Return the goal that a blocker or a reason names, as in `rex's cross(a)` if it is another agent's."""
    return f"{record['agent']}'s {record[field]}" if "agent" in record else str(record[field])


def capitalised(text: str) -> str:
    """Put the first letter in upper case, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def listed(items: Iterable[str], more: int = 0, last: str = "and") -> str:
    """Join items as in "a, b and c". Past the first few, count them, together with `more`."""
    shown = list(dict.fromkeys(items))
    more += max(0, len(shown) - MAX_LISTED)
    *most, final = [*shown[:MAX_LISTED], *([f"{more:,} more"] if more else [])]
    return f"{', '.join(most)} {last} {final}" if most else final


def indented(lines: Iterable[str]) -> list[str]:
    """Indent each line by two spaces."""
    return [f"  {line}" for line in lines]


def introduced(opening: str, lines: Sequence[str]) -> list[str]:
    """Put `opening` before the first of the lines."""
    return [opening + lines[0], *lines[1:]]


def figure(value: float) -> str:
    """Format a number with two decimals, or as many as it has, up to six."""
    return f"{value:.2f}" if round(value, 2) == round(value, 6) else f"{round(value, 6):g}"


def reason_phrase(reason: Data) -> str:
    """Put the reason for a change of state in a few words. An unknown kind is shown with its fields."""
    kind = reason["kind"]
    if "agent" in reason:
        reason = reason | {"by": goal_named(reason, "by")}
    if kind == "deadlock":
        move = f"stepped back for {reason['by']}" if "by" in reason else "was let go on"
        return f"it {move}, to end a deadlock between {listed(reason['circle'])}"
    if kind == "in_condition_false":
        return f"the `while` of {plan_named(reason['plan'])} was false"
    if "failure" in reason:
        return failure_phrase(reason["failure"])
    if "plan" in reason and "net_utility" in reason:
        return f"it was running {plan_named(reason['plan'])}"
    if kind in _MOVES:
        return _MOVES[kind].format_map(reason)
    details = ", ".join([f"{name} {value}" for name, value in reason.items() if name != "kind"])
    return str(kind).replace("_", " ") + (f" ({details})" if details else "")


def urgency_phrase(reason: Data) -> str:
    """Say why a goal turned urgent."""
    if reason.get("implied") and reason["cause"] == "critical_period":
        return "no more than twice what its quickest plan `takes` was left"
    return _URGENCY.get(reason["cause"], str(reason["cause"]))


def failure_phrase(failure: Data, waiting: str = "") -> str:
    """Return what failed, where, and what it was `waiting` for. Any advice comes last, as sentences of its own."""
    raiser = failure.get("raised_at")
    origin = f", in {raiser['name']}{place(raiser)}" if raiser else ""
    advice = f". {failure['advice']}" if "advice" in failure else ""
    return f"{failure['message'].removesuffix(advice)}{place(failure)}{origin}{waiting}{advice}"


def sentence(text: str) -> str:
    """Add a full stop, unless the text ends in code that has one, as advice may."""
    return text if text.endswith(".`") else f"{text}."


def lack_lines(lack: Lack, said: str = "") -> list[str]:
    """Describe a conjunct that does not hold. Its place is left out if that was `said` just before."""
    subject = lack.text + ("" if place(lack) == said else place(lack))
    if lack.verdict == "unknown":
        return [f"{subject} can't be evaluated: it {lack.note}."]
    if lack.verdict == "error":
        return [f"{subject} can't be worked out: {lack.note}."]
    text = f"{subject} is false"
    if lack.values:
        values = [f"{name} = {value}" if value else f"{name} unbound" for name, value in lack.values.items()]
        text += f", with {listed(values)}"
    if lack.because:
        text += f"; it believes {listed(lack.because)}"
    if lack.instead:
        text += f"{', but' if lack.because else '; it believes'} only {listed(lack.instead, lack.others)}"
    if lack.note:
        text += f"; {lack.note}"
    if lack.is_one_of_many:
        text += "; the other solutions of what comes before it do no better"
    lines = [text if text.endswith("?") else f"{text}."]
    for part in lack.parts:
        opening, said = (f"In the rule at {part.rule}, ", f" ({part.rule})") if part.rule else ("", place(lack))
        lines += indented(introduced(opening, lack_lines(part, said)))
    return lines
