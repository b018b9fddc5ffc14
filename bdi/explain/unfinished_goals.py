"""Reports for the end of a run: the goals that are unfinished, or why nothing happened."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.messaging.mailbox import MemberCore

MAX_EXPLAINED = 20


def why_nothing_happened(cores: Sequence[MemberCore]) -> Iterator[tuple[str, str]]:
    """Yield agents' names, each with a remark, if no plan has run or no declared goal has been created."""
    if any(core.lifecycle.engine and core.lifecycle.engine.history for core in cores):
        return
    did_any_plan_run = any(core._last_id for core in cores)
    for core in {id(core.program): core for core in reversed(cores)}.values():
        if core.program.library.goals or not did_any_plan_run:
            from bdi.explain.idle_runs import idleness

            yield from ((core.name, line) for line in idleness(core, did_any_plan_run=did_any_plan_run))


def unfinished(core: MemberCore) -> Iterator[str]:
    """Yield an explanation of each unfinished goal. After the first few, each is only named."""
    goals = core.lifecycle.engine.goals() if core.lifecycle.engine else []
    intentions = [intention for intention in core.intentions.values() if not (intention.owner or intention.parent)]
    if not goals and not intentions:
        return
    from bdi.explain.goal_status import GoalStatus
    from bdi.explain.live_view import LiveView
    from bdi.trace.state_records import outermost_name

    view = LiveView(core)
    for number, goal in enumerate(goals):
        if number < MAX_EXPLAINED:
            yield "\n  ".join(GoalStatus(view, follows=False).managed(view.history_of(goal)))
        else:
            yield f"{goal.label} is {goal.state}."
    for number, intention in enumerate(intentions, len(goals)):
        data = view.intention(intention)
        handler = core.lifecycle.engine.handlers.running.get(intention) if core.lifecycle.engine else None
        name = outermost_name(data["stack"]) if handler is None else f"the {handler.clause} of {handler.label}"
        if number < MAX_EXPLAINED:
            yield "\n  ".join(GoalStatus(view, follows=False).plain(name, data))
        else:
            yield f"{name} is unfinished."
