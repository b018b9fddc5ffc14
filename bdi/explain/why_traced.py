"""Why a goal was as it was, from a trace."""

from __future__ import annotations

import math
import os
from itertools import islice

from bdi.explain.questions import absent, known_goals, knows, no_such_goal, present_or_past
from bdi.explain.recall import TracedScene, recall
from bdi.explain.sentences import MOST_LISTED, introduced
from bdi.explain.term_text import read_goal
from bdi.explain.trace_fields import damage_reported
from bdi.terms.term import Term


def why_traced(path: str | os.PathLike[str], text: str, at: float = math.inf, agent: str | None = None) -> str:
    """Raises `TraceError` for a file that is no trace, and ValueError for a goal that no agent in it has."""
    goal = read_goal(text)
    scenes = recall(path, goal, at, agent)
    # The damage may be in any record that the answer draws on.
    with damage_reported(f"{path}:2-{max(scene.position for scene in scenes)}"):
        able = {program: knows(scene, goal) for program, scene in {s.program: s for s in scenes}.items()}
        if any(able.values()):
            return "\n".join(_answers([scene for scene in scenes if able[scene.program]], goal, len(scenes) > 1))
        known = {key for scene in {s.program: s for s in scenes}.values() for key in known_goals(scene)}
    raise no_such_goal(scenes[0].name if len(scenes) == 1 else str(path), goal, known)


def _answers(scenes: list[TracedScene], goal: Term, is_one_of_several: bool) -> list[str]:
    """From the agents that have or had the goal; if none does, from all that could."""
    found = ((scene, lines) for scene in scenes if (lines := present_or_past(scene, goal)))
    answers = list(islice(found, MOST_LISTED + 1)) or [(s, absent(s, goal)) for s in scenes[: MOST_LISTED + 1]]
    lines = []
    for scene, answer in answers[:MOST_LISTED]:
        lines += introduced(f"[{scene.name}] " if is_one_of_several else "", answer)
    return [*lines, "There are more agents; pick one with --agent."] if len(answers) > MOST_LISTED else lines
