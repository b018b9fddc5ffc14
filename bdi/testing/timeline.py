"""What happened in a scenario, for a person to read."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.core.events import ActionEvent, BeliefEvent, DecisionEvent, Event, FailureEvent, GoalEvent, PrintEvent
from bdi.messaging.member import MessageEvent
from bdi.testing.names import plain
from bdi.testing.scenario_system import FakeEnded, ScenarioSystem, Warned
from bdi.testing.timeline_summary import TimelineLine, shortened

MAX_LINES = 60
MAX_GOALS_EXPLAINED = 8


def timeline(stage: ScenarioSystem, most: int | None = None) -> str:
    """With `most`, it is shortened to about so many lines."""
    has_several = len(stage.cast) > 1
    lines = [
        TimelineLine(event.t, f"[{event.agent}] " * has_several + text, isinstance(event, Warned | FailureEvent))
        for event in stage.events
        if (text := _told(event))
    ]
    rows = [(f"{line.t:.10g}", line.text) for line in (lines if most is None else shortened(lines, most))]
    width = max((len(time) for time, _ in rows), default=0)
    return "\n".join([f"{time:>{width}}  {text}" for time, text in rows]) or "nothing has happened"


def explanations(stage: ScenarioSystem) -> Iterator[str]:
    """`why` for the goals that were not achieved, latest first, and then for those that were never created."""
    for name, scenario in stage.cast.items():
        if name in stage.agents:
            for goal in scenario.unachieved()[:MAX_GOALS_EXPLAINED]:
                yield f"[{name}] " * (len(stage.cast) > 1) + scenario.why(goal)


def report(stage: ScenarioSystem) -> str:
    return "\n\n".join([timeline(stage, MAX_LINES), *explanations(stage)])


def _told(event: Event) -> str | None:
    match event:
        case GoalEvent(state="ready") | GoalEvent(previous=None):
            return None  # steps on the way to a decision
        case GoalEvent(goal=goal, state=state, reason=reason):
            plan = reason.get("plan")
            detail = f"plan {plan['name']}" if plan and state == "active" else reason["kind"].replace("_", " ")
            return plain(f"goal {goal} is {state}: {detail}" + (f" by {reason['by']}" if "by" in reason else ""))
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
        case Warned(text=text):
            return f"WARNING {text}"
        case FailureEvent(message=message):
            return f"UNHANDLED {message}"
    return None
