"""Why a goal was as it was, from a trace."""

from __future__ import annotations

import math
import os
from itertools import islice

from bdi.explain.questions import absent, known_goals, knows, no_such_goal, present_or_past
from bdi.explain.sentences import MAX_LISTED, introduced
from bdi.explain.term_text import read_goal
from bdi.explain.trace_view import TraceView, recall
from bdi.terms.term import Term
from bdi.trace.fields import damage_reported


def why_traced(path: str | os.PathLike[str], text: str, at: float = math.inf, agent: str | None = None) -> str:
    """Raises `TraceError` for a file that is no trace, and ValueError for a goal that no agent in it has."""
    goal = read_goal(text)
    scenes = recall(path, goal, at, agent)
    # The damage may be in any record that the answer draws on.
    with damage_reported(f"{path}:2-{max(view.position for view in scenes)}"):
        able = {program: knows(view, goal) for program, view in {s.program: s for s in scenes}.items()}
        if any(able.values()):
            return "\n".join(_answers([view for view in scenes if able[view.program]], goal, len(scenes) > 1))
        known = {key for view in {s.program: s for s in scenes}.values() for key in known_goals(view)}
    raise no_such_goal(scenes[0].name if len(scenes) == 1 else str(path), goal, known)


def _answers(scenes: list[TraceView], goal: Term, is_one_of_several: bool) -> list[str]:
    """From the agents that have or had the goal; if none does, from all that could."""
    found = ((view, lines) for view in scenes if (lines := present_or_past(view, goal)))
    answers = list(islice(found, MAX_LISTED + 1)) or [(s, absent(s, goal)) for s in scenes[: MAX_LISTED + 1]]
    lines = []
    for view, answer in answers[:MAX_LISTED]:
        lines += introduced(f"[{view.name}] " if is_one_of_several else "", answer)
    return [*lines, "There are more agents; pick one with --agent."] if len(answers) > MAX_LISTED else lines
