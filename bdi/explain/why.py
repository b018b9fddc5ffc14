"""Answers "why?" for a live agent, without changing it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.core.evaluator import logger
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.explain.condition_text import brief
from bdi.explain.failure_causes import ERRORS_OF_CONDITIONS, causes_of
from bdi.explain.goal_endings import ending_lines, plain_failure_lines
from bdi.explain.goal_status import GoalStatus
from bdi.explain.live_view import LiveView
from bdi.explain.questions import answer, known_goals, knows, no_such_goal, present_or_past
from bdi.explain.term_text import read_goal
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import literal
from bdi.terms.term import Terms
from bdi.trace.state_records import safely_shown

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal

_MAX_LOOK_UPS_UNASKED = 10_000
_MAX_FACTS_UNASKED = 500


def why(core: MemberCore, text: str) -> str:
    """Explain the goals that match the text. Raise ValueError if it is no goal, or none that the program has."""
    view, goal = LiveView(core), read_goal(text)
    if not knows(view, goal) and not present_or_past(view, goal):  # a deploy may have renamed a live goal
        raise no_such_goal(core.name, goal, known_goals(view))
    return "\n".join(answer(view, goal))


def why_adopted(
    core: MemberCore, name: str, args: Terms, state: str, posted: LiveGoal | Intention | None, failure: Failure | None
) -> str:
    """Explain a goal that the host adopted.

    `posted` is its managed goal or its intention, or None before it has one.
    """
    view, label = LiveView(core), brief(safely_shown(literal(name, args)))
    status = GoalStatus(view)
    if posted is not None and not isinstance(posted, Intention):
        return "\n".join(status.managed(view.history_of(posted)))
    if failure is not None:
        recent = ({"t": t, **view.records.failure(f, top)} for t, _, top, f in core.recent_failures if f is failure)
        data = next(recent, None) or view.records.failure(failure)
        # The goal has ended with this very failure, so no failure plan below it took it.
        stack = [level | {"has_failure_plan": False} for level in data.get("stack", ())]
        return "\n".join(plain_failure_lines(view, label, max(0, len(stack) - 1), data | {"stack": stack}))
    if posted is not None and not posted.has_ended:
        return "\n".join(status.plain(label, view.intention(posted)))
    if state == "new":
        return f"{label} is new: the agent has not run since it was adopted."
    return f"{label} was {state}: {'its plan ended well' if state == 'achieved' else 'its plan was stopped'}."


def causes(core: MemberCore, failure: Failure) -> list[str]:
    """Explain a failure that is being reported: what its conditions lack, or what kept a goal past its deadline."""
    if failure.error not in (*ERRORS_OF_CONDITIONS, "expired"):
        return []
    try:
        view = LiveView(core)
        # Nobody has asked, and the agent is in the middle of a cycle.
        view.probe.max_look_ups, view.probe.max_facts = _MAX_LOOK_UPS_UNASKED, _MAX_FACTS_UNASKED
        if failure.error == "expired":
            history = view.just_expired(failure.goal_id)
            return [] if history is None else ending_lines(view, history)[1:]
        frame = next((frame for _, _, frame, recent in core.recent_failures if recent is failure), None)
        return causes_of(view, view.probe, view.records.failure(failure, frame))
    except Exception:
        logger.exception("[%s] a failure could not be explained", core.name)
        return []
