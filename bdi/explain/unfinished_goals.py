"""What an agent still wants when nothing more can happen, and what each of those goals waits for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.lifecycle.cycle import Reasoner

MAX_EXPLAINED = 20


def why_nothing_happened(minds: Sequence[Reasoner]) -> Iterator[tuple[str, str]]:
    """Agents' names, each with a remark, if no plan has run or no declared goal has been created."""
    if any(mind.engine and mind.engine.history for mind in minds):
        return
    did_any_plan_run = any(mind._last_id for mind in minds)
    for mind in {id(mind.program): mind for mind in reversed(minds)}.values():
        if mind.program.library.goals or not did_any_plan_run:
            from bdi.explain.idle_runs import idleness

            yield from ((mind.name, line) for line in idleness(mind, did_any_plan_run=did_any_plan_run))


def unfinished(mind: Reasoner) -> Iterator[str]:
    """An account of each goal, in one line or several. After the first few, each is only named."""
    goals = mind.engine.goals() if mind.engine else []
    intentions = [intention for intention in mind.intentions.values() if intention.owner is intention.parent is None]
    if not goals and not intentions:
        return
    from bdi.explain.goal_status import GoalStatus
    from bdi.explain.live_view import LiveView

    view = LiveView(mind)
    for number, goal in enumerate(goals):
        if number < MAX_EXPLAINED:
            yield "\n  ".join(GoalStatus(view, follows=False).managed(view.story_of(goal)))
        else:
            yield f"{goal.label} is {goal.state}."
    for number, intention in enumerate(intentions, len(goals)):
        data = view.intention(intention)
        stack = data["stack"]
        name = stack[-1]["event"].replace("+!", "") + stack[-1]["goal"] if stack else "a handler"
        if number < MAX_EXPLAINED:
            yield "\n  ".join(GoalStatus(view, follows=False).plain(name, max(0, len(stack) - 1), data))
        else:
            yield f"{name} is unfinished."
