"""Explains a run in which no plan ran, or in which no declared goal was ever created."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.explain.condition_text import written
from bdi.explain.live_view import LiveView
from bdi.explain.plans import goal_keys, pattern_of
from bdi.explain.questions import absent, posted_keys
from bdi.explain.sentences import MAX_LISTED, listed, place
from bdi.messaging.mailbox import MemberCore


def idleness(core: MemberCore, *, did_any_plan_run: bool) -> Iterator[str]:
    """Yield remarks on an agent that has had no managed goal.

    Once plans have run, only goals that nothing posts get one.
    """
    view, library = LiveView(core), core.program.library
    posted = posted_keys(view) | {goal.head.key for goal in library.goals if goal.is_generated}
    for goal in [goal for goal in library.goals if goal.head.key not in posted][:MAX_LISTED]:
        head = written(goal.head)
        yield f"goal {head}{place(goal)} is declared, but never posted: write `!{head}.`, or give it a `when`."
    if did_any_plan_run:
        return
    for goal in [goal for goal in library.goals if goal.head.key in posted][:MAX_LISTED]:
        yield "\n  ".join(absent(view, pattern_of(goal.head, core.program)))
    if not library.goals:
        yield _no_initial_goal(sorted(goal_keys(view.probe)))


def _no_initial_goal(keys: Sequence[str]) -> str:
    text = "nothing happened: it has no initial goal, and no belief triggered a plan."
    return f"{text} It has plans for {listed(keys)}; to post one, write it after a `!`." if keys else text
