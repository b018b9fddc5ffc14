"""What happened in a scenario, for a person to read."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.core.events import ActionEvent, BeliefEvent, DecisionEvent, Event, FailureEvent, GoalEvent, PrintEvent
from bdi.messaging.mailbox import MessageEvent
from bdi.testing.event_log import FakeEnded, Warned
from bdi.testing.names import plain
from bdi.testing.timeline_summary import TimelineLine, shortened


def timeline(events: Iterable[Event], shows_agents: bool, max_lines: int | None = None) -> str:
    """Return the events as text, a line for each. With `max_lines`, shorten it to about that many."""
    lines = [
        TimelineLine(event.t, f"[{event.agent}] " * shows_agents + text, isinstance(event, Warned | FailureEvent))
        for event in events
        if (text := _describe(event))
    ]
    rows = [(f"{line.t:.10g}", line.text) for line in (lines if max_lines is None else shortened(lines, max_lines))]
    width = max((len(time) for time, _ in rows), default=0)
    return "\n".join([f"{time:>{width}}  {text}" for time, text in rows]) or "nothing has happened"


def _describe(event: Event) -> str | None:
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
