"""What an agent still wants when nothing more can happen, and what each of those goals waits for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bdi.compiler import frames
from bdi.execution.intention import Intention
from bdi.lifecycle.cycle import Reasoner
from bdi.terms.printing import show_literal


def unfinished(mind: Reasoner) -> Iterator[str]:
    for goal in mind.engine.goals() if mind.engine else ():
        intention = goal.run.intention if goal.is_running and goal.run else None
        cause = _waits_for(mind, intention) if intention else _because(goal.reason.as_data())
        yield f"{goal.label} is {goal.state}: {cause}"
    for intention in mind.intentions.values():
        if intention.owner is None:
            yield f"{_outermost_goal(intention)} is unfinished: {_waits_for(mind, intention)}"


def _outermost_goal(intention: Intention) -> str:
    calls = [(event, frame) for frame in frames.stack(intention.frame) if (event := frames.event_of(frame))]
    if not calls:
        return "a handler"
    event, call = calls[-1]
    return event.operator.replace("+!", "") + show_literal(event.name, call[3:])


def _waits_for(mind: Reasoner, intention: Intention) -> str:
    site = next(filter(None, map(frames.site_of, frames.stack(intention.frame))), None)
    place = f" ({site.file}:{site.line})" if site and site.line else ""
    if intention.pauses:
        return f"it is suspended{place}"
    if intention.wait is not None:
        return f"it waits for {intention.wait.describe()}{place}"
    if mind.lock_holder not in (None, intention):
        return f"an atomic plan is shutting it out{place}"
    return f"it waits for a handler to finish{place}" if intention.blocks else f"it was still running{place}"


def _because(reason: dict[str, Any]) -> str:
    if "options" in reason:
        blockers = [blocker for option in reason["options"] for blocker in option.get("blockers", ())]
        return "it waits for " + ", and ".join({f"{', '.join(b['over'])}, held by {b['goal']}": None for b in blockers})
    if reason["kind"] in ("preempted", "deadlock"):
        return f"it waits for {reason['by']} to stop running"
    if reason["kind"] in ("poster_paused", "held"):
        return "it waits to be resumed"
    return "it waits for a plan to apply"
