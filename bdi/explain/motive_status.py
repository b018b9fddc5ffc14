"""Explains a motive: whether it is on, and how its goals stand."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.agent_view import AgentView, key_of
from bdi.explain.condition_text import written
from bdi.explain.conditions import GIVEN, Examiner, matching
from bdi.explain.goal_status import GoalStatus
from bdi.explain.motive_intensity import instances, motive_account, motive_named
from bdi.explain.not_generated import generating, not_generated
from bdi.explain.plans import goal_keys
from bdi.explain.sentences import MAX_LISTED, indented, introduced
from bdi.model import Goal
from bdi.terms.term import Term


def motive_accounts(view: AgentView, pattern: Term) -> Iterator[list[str]]:
    """Yield lines for each matching motive. Yield nothing if a goal has the same name, since that is meant."""
    spec = motive_named(view, pattern)
    if spec is None or key_of(pattern) in goal_keys(view.probe):
        return
    declarations = [goal for goal in view.program.library.goals if goal.motive and goal.motive.key == key_of(pattern)]
    for instance in instances(view, spec, pattern):
        is_on, lines = motive_account(view, spec, instance)
        goals = [line for goal in declarations[:MAX_LISTED] for line in _serving(view, goal, instance, is_on)]
        yield lines + (indented(goals) if declarations else ["No goal is declared `for` it."])


def _serving(view: AgentView, declaration: Goal, motive: Term, is_on: bool) -> list[str]:
    """Explain the live goals that one declaration has for a motive, or why it has none though the motive is on."""
    assert declaration.motive is not None
    examiner, serves = Examiner(view.probe, declaration.file), matching(declaration.motive)
    values = examiner.solution([serves], {GIVEN.name: motive})
    if values is None or (goal := examiner.value(declaration.head, values)) is None:
        return []
    histories = [
        history
        for history in view.histories(goal)
        if examiner.solution([serves], view.values(history.standing.get("values", {})) | {GIVEN.name: motive})
    ]
    if alive := sorted(
        [history for history in histories if history.is_alive], key=lambda history: history.state != "active"
    ):
        lines = [line for history in alive[:MAX_LISTED] for line in GoalStatus(view, follows=False).managed(history)]
        return lines + [f"{len(alive) - MAX_LISTED:,} more are alive."] * (len(alive) > MAX_LISTED)
    if not is_on:
        return []
    spec = next(spec for spec in generating(view, goal) if spec.goal is declaration)
    reasons = not_generated(view, spec, goal, next(iter(histories), None))
    return introduced(f"{written(declaration.head, values)} is not generated now: ", reasons)
