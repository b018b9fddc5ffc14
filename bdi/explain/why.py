"""Why a live agent's goal is as it is. Nothing here changes the agent."""

from __future__ import annotations

from typing import Any

from bdi.execution.executor import logger
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.explain.accounts import Accounts
from bdi.explain.causes import ERRORS_OF_CONDITIONS, causes_of
from bdi.explain.endings import ending_lines, plain_failure_lines
from bdi.explain.live import LiveScene
from bdi.explain.questions import answer, known_goals, knows, no_such_goal
from bdi.explain.records import safely_shown
from bdi.explain.term_text import read_goal
from bdi.explain.writing import brief
from bdi.lifecycle.cycle import Reasoner
from bdi.terms.literals import literal
from bdi.terms.term import Terms

_MOST_LOOK_UPS_UNASKED = 10_000
_MOST_FACTS_UNASKED = 500


def why(mind: Reasoner, text: str) -> str:
    """Raises ValueError if the text is not a goal, or is none that the program has."""
    scene, goal = LiveScene(mind), read_goal(text)
    if not knows(scene, goal):
        raise no_such_goal(mind.name, goal, known_goals(scene))
    return "\n".join(answer(scene, goal))


def why_adopted(mind: Reasoner, name: str, args: Terms, state: str, pursuit: Any, failure: Failure | None) -> str:
    """`pursuit` is the managed goal, or the plain goal's intention, or None if it has not been posted."""
    scene, label = LiveScene(mind), brief(safely_shown(literal(name, args)))
    accounts = Accounts(scene)
    if pursuit is not None and not isinstance(pursuit, Intention):
        return "\n".join(accounts.managed(scene.story_of(pursuit)))
    if failure is not None:
        recent = ({"t": t, **scene.records.failure(f, top)} for t, _, top, f in mind.recent_failures if f is failure)
        data = next(recent, None) or scene.records.failure(failure)
        return "\n".join(plain_failure_lines(scene, label, max(0, len(data.get("stack", ())) - 1), data))
    if pursuit is not None and not pursuit.has_ended:
        intention = scene.intention(pursuit)
        return "\n".join(accounts.plain(label, max(0, len(intention["stack"]) - 1), intention))
    if state == "new":
        return f"{label} is new: the agent has not run since it was adopted."
    return f"{label} was {state}: {'its plan ended well' if state == 'achieved' else 'its plan was stopped'}."


def causes(mind: Reasoner, failure: Failure) -> list[str]:
    """What the conditions behind a failure lack, or what kept a goal past its deadline, as it is being reported."""
    if failure.error not in (*ERRORS_OF_CONDITIONS, "expired"):
        return []
    try:
        scene = LiveScene(mind)
        # Nobody has asked, and the agent is in the middle of a cycle.
        scene.probe.most_look_ups, scene.probe.most_facts = _MOST_LOOK_UPS_UNASKED, _MOST_FACTS_UNASKED
        if failure.error == "expired":
            story = scene.just_expired(failure.goal_id)
            return [] if story is None else ending_lines(scene, story)[1:]
        frame = next((frame for _, _, frame, recent in mind.recent_failures if recent is failure), None)
        return causes_of(scene, scene.probe, scene.records.failure(failure, frame))
    except Exception:
        logger.exception("[%s] a failure could not be explained", mind.name)
        return []
