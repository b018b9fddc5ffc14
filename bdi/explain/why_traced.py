"""Answers "why?" from a trace file."""

from __future__ import annotations

import math
import os
from itertools import islice

from bdi.explain.questions import absent, known_goals, knows, no_such_goal, present_or_past
from bdi.explain.sentences import MAX_LISTED, introduced
from bdi.explain.term_text import read_goal
from bdi.explain.trace_view import TraceView, read_views
from bdi.terms.term import Term
from bdi.trace.fields import damage_reported
from bdi.trace.reader import numbered_records


def why_traced(path: str | os.PathLike[str], text: str, at: float = math.inf, agent: str | None = None) -> str:
    """Explain the goals that match the text, as they stood at the time `at`.

    Raise `TraceError` for a file that is no trace, and ValueError for a goal that no agent in it has.
    """
    goal = read_goal(text)
    views = read_views(path, goal, at, agent, numbered_records(path))
    # The damage may be in any record that the answer draws on.
    with damage_reported(f"{path}:2-{max(view.position for view in views)}"):
        able = {program: knows(view, goal) for program, view in {each.program: each for each in views}.items()}
        if any(able.values()):
            return "\n".join(_answers([view for view in views if able[view.program]], goal, len(views) > 1))
        known = {key for view in {each.program: each for each in views}.values() for key in known_goals(view)}
    raise no_such_goal(views[0].name if len(views) == 1 else str(path), goal, known)


def _answers(views: list[TraceView], goal: Term, is_one_of_several: bool) -> list[str]:
    """Join the answers of the agents that have or had the goal, or if none does, of all that could."""
    found = ((view, lines) for view in views if (lines := present_or_past(view, goal)))
    answers = list(islice(found, MAX_LISTED + 1)) or [(view, absent(view, goal)) for view in views[: MAX_LISTED + 1]]
    lines = []
    for view, answer in answers[:MAX_LISTED]:
        lines += introduced(f"[{view.name}] " if is_one_of_several else "", answer)
    return [*lines, "There are more agents; pick one with --agent."] if len(answers) > MAX_LISTED else lines
