"""Accounts of motives: whether each is on, and how its goals stand."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.absence import generating, not_generated
from bdi.explain.accounts import Accounts
from bdi.explain.conditions import GIVEN, Examiner, matching
from bdi.explain.motives import feeling, instances, motive_named
from bdi.explain.plans import goal_keys
from bdi.explain.scene import Scene, key_of
from bdi.explain.sentences import MOST_LISTED, indented, introduced
from bdi.explain.writing import written
from bdi.model import Goal
from bdi.terms.term import Term


def motive_accounts(scene: Scene, pattern: Term) -> Iterator[list[str]]:
    """If a goal has the motive's name, the question is about the goal."""
    spec = motive_named(scene, pattern)
    if spec is None or key_of(pattern) in goal_keys(scene.probe):
        return
    declarations = [goal for goal in scene.program.library.goals if goal.motive and goal.motive.key == key_of(pattern)]
    for instance in instances(scene, spec, pattern):
        is_on, lines = feeling(scene, spec, instance)
        goals = [line for goal in declarations[:MOST_LISTED] for line in _serving(scene, goal, instance, is_on)]
        yield lines + (indented(goals) if declarations else ["No goal is declared `for` it."])


def _serving(scene: Scene, declaration: Goal, motive: Term, is_on: bool) -> list[str]:
    """The live goals that one declaration has for a motive; or if it is on and there are none, why not."""
    assert declaration.motive is not None
    examiner, serves = Examiner(scene.probe, declaration.file), matching(declaration.motive)
    values = examiner.solution([serves], {GIVEN.name: motive})
    if values is None or (goal := examiner.value(declaration.head, values)) is None:
        return []
    stories = [
        story
        for story in scene.stories(goal)
        if examiner.solution([serves], scene.values(story.standing.get("values", {})) | {GIVEN.name: motive})
    ]
    if alive := sorted([story for story in stories if story.is_alive], key=lambda story: story.state != "active"):
        lines = [line for story in alive[:MOST_LISTED] for line in Accounts(scene, follows=False).managed(story)]
        return lines + [f"{len(alive) - MOST_LISTED:,} more are alive."] * (len(alive) > MOST_LISTED)
    if not is_on:
        return []
    spec = next(spec for spec in generating(scene, goal) if spec.goal is declaration)
    reasons = not_generated(scene, spec, goal, next(iter(stories), None))
    return introduced(f"{written(declaration.head, values)} is not generated now: ", reasons)
