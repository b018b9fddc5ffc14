"""Formats a scenario's events as a timeline of text, and shortens a long one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from bdi.core.events import (
    ActionEvent,
    BeliefEvent,
    DecisionEvent,
    Event,
    FailureEvent,
    GoalEvent,
    MessageEvent,
    PrintEvent,
)
from bdi.explain.sentences import goal_named
from bdi.testing.event_log import Crashed, FakeEnded, Warned
from bdi.testing.names import plain

_NUMBER = re.compile(r"-?\d[\d.]*")
_WARNINGS = Warned, FailureEvent, Crashed
_LAST_LINES_KEPT = 10
_MIN_FOLDED = 3
_MAX_EARLY_WARNINGS = 10


class _TimelineLine(NamedTuple):
    """One line of a timeline. Warnings and failures have `is_warning`, and are the last to be left out."""

    t: float
    text: str
    is_warning: bool = False


def timeline(events: Iterable[Event], shows_agents: bool, max_lines: int | None = None) -> str:
    """Return the events as text, a line for each. With `max_lines`, shorten it to about that many."""
    lines = [
        _TimelineLine(event.t, f"[{event.agent}] " * shows_agents + text, isinstance(event, _WARNINGS))
        for event in events
        if (text := _describe(event))
    ]
    rows = [(f"{line.t:.10g}", line.text) for line in (lines if max_lines is None else _shortened(lines, max_lines))]
    width = max((len(time) for time, _ in rows), default=0)
    return "\n".join([f"{time:>{width}}  {text}" for time, text in rows]) or "nothing has happened"


def _describe(event: Event) -> str | None:
    match event:
        case GoalEvent(state="ready") | GoalEvent(previous=None):
            return None  # steps on the way to a decision
        case GoalEvent(goal=goal, state=state, reason=reason):
            plan = reason.get("plan")
            detail = f"plan {plan['name']}" if plan and state == "active" else reason["kind"].replace("_", " ")
            return plain(
                f"goal {goal} is {state}: {detail}" + (f" by {goal_named(reason, 'by')}" if "by" in reason else "")
            )
        case DecisionEvent(goal=goal, reason=reason):
            return plain(f"goal {goal}: {reason['kind'].replace('_', ' ')}")
        case ActionEvent(action=action) if not action.startswith("test."):
            return f"do {plain(action)}"
        case FakeEnded(action=action, outcome=outcome):
            return f"{outcome} {plain(action)}"
        case BeliefEvent(change=change, belief=belief):
            return change + plain(belief).removesuffix("[source(self)]")
        case MessageEvent(receiver=receiver, performative=performative, content=content):
            return f"send {receiver} {performative} {plain(content)}"
        case PrintEvent(text=text):
            return f"print {text}"
        case Crashed():
            return "CRASH"
        case Warned(text=text):
            return f"WARNING {text}"
        case FailureEvent(message=message):
            return f"UNHANDLED {message}"
    return None


def _shortened(lines: Sequence[_TimelineLine], max_lines: int) -> Sequence[_TimelineLine]:
    """Return about `max_lines` lines, by folding repeats and then, if that is not enough, cutting the start.

    Repeats go first, because what happened only once is more likely to matter.
    """
    if len(lines) <= max_lines:
        return lines
    texts = [line.text for line in lines]
    shapes = [_NUMBER.sub("0", text) for text in texts]
    for kinds, firsts in ((texts, 2), (texts, 1), (shapes, 1)):
        kept = _first_and_last(kinds, firsts) | set(range(len(lines))[-_LAST_LINES_KEPT:])
        folded = _without_the_rest(lines, kept, "like earlier ones")
        if len(folded) <= max_lines:
            return folded
    warnings = [place for place in sorted(kept) if lines[place].is_warning][-_MAX_EARLY_WARNINGS:]
    return _without_the_rest(lines, {*warnings, *range(len(lines))[-max_lines:]}, "left out")


def _first_and_last(kinds: Sequence[str], firsts: int) -> set[int]:
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, kind in enumerate(kinds):
        places[kind].append(place)
    return {place for each in places.values() for place in (*each[:firsts], each[-1])}


def _without_the_rest(lines: Sequence[_TimelineLine], kept: set[int], what: str) -> list[_TimelineLine]:
    result: list[_TimelineLine] = []
    for is_kept, places in groupby(range(len(lines)), kept.__contains__):
        run = [lines[place] for place in places]
        if is_kept or len(run) < _MIN_FOLDED:
            result += run
        else:
            result.append(_TimelineLine(run[0].t, f"({len(run):,} lines {what}, up to t={run[-1].t:.10g})"))
    return result
