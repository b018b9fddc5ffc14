"""The fields that a record and the engine's object have in common, and the checks that reading makes.

Each table gives the engine's attribute for a record's field. Renaming an attribute changes only its entry.
"""

from __future__ import annotations

from typing import Any, TypeAlias, TypeVar, cast, get_args

from bdi.lifecycle.claims import Kind, Topic, topic_of

Thing = TypeVar("Thing")
Fields: TypeAlias = dict[str, str]


def _fields(same: str, **renamed: str) -> Fields:
    return {name: name for name in same.split()} | renamed


REGISTRY = _fields("exit_status key_salt first_names messages_numbered failures_of_the_dead")
AGENT = _fields(
    "seed began unhandled_failures verbosity is_alive",
    last_intention="_last_id",
    has_changes="is_dirty",
)
CYCLE = _fields("last_failed_goal", sleeping_with="_sleeping_with")
FAILURE = _fields("error message file line causes is_intended in_doubt goal_id")
MAIL = _fields("performative id in_reply_to arrived")
INTENTION = _fields("calls pauses is_suspended is_paused_by_host is_in_line is_atomic turns_left")
TIME_LIMIT = _fields("seconds seconds_left")
DELEGATION = _fields("id partner terms is_paused may_have_effects")
FORK = _fields("needs_all", in_doubt="_in_doubt")
HANDLER = _fields("clause file line is_overdue")
DELEGATED_GOAL = _fields(
    "id asker depth latest highest_priority may_be_urgent deadline priority utility is_urgent trail is_paused_early"
)
RUN = _fields(
    "expires settles is_launched is_going has_ended is_finishing owes_on_resume has_called_host unrepeatable "
    "paused_in_doubt established_limit expected_end"
)
GOAL = _fields(
    "amounts created since begin is_running is_urgent is_interrupted was_prevented is_held is_independent priority "
    "is_paused_by_host utility deadline urgent_from patience_ends retries has_implied_urgency next_review",
    cycle="born",
)
MOTIVE = _fields("amounts priority intensity is_on is_committed actions_taken")
CUE = _fields("order wanted_since rests_until")
WATCHES = {name: f"{name}_watch" for name in ("options", "target", "drop", "urgent", "worth")}
# For each check that a goal or a motive can be due for, the path from the lifecycle's engine to its work set.
GOAL_CHECKS = {
    "options": "plans.stale",
    "outcome": "monitor.dirty_outcomes",
    "times": "monitor.due",
    "urgency": "monitor.dirty_urgency",
    "worth": "motives.stale_goals",
    "resuming": "execution.may_resume",
}
MOTIVE_CHECKS = {
    "intensity": "motives.stale_motives",
    "reconsider": "commitment.stale",
    "weighing": "commitment.weighed",
}


def saved(source: object, fields: Fields) -> dict[str, Any]:
    """Return an engine object's attributes, by the names of its record's fields."""
    return {name: getattr(source, attribute) for name, attribute in fields.items()}


def loaded(record: object, fields: Fields) -> dict[str, Any]:
    """Return a record's fields, by the names of the engine's attributes."""
    return {attribute: getattr(record, name) for name, attribute in fields.items()}


def load(target: object, record: object, fields: Fields) -> None:
    """Set an engine object's attributes from its record."""
    for name, attribute in fields.items():
        setattr(target, attribute, getattr(record, name))


class InvalidStateError(ValueError):
    """Records contradict each other, or the program. The message is the whole cause."""


def require(holds: object, cause: str) -> None:
    """Raise `InvalidStateError` unless the condition holds."""
    if not holds:
        raise InvalidStateError(cause)


def as_kind(thing: object, kind: type[Thing], cause: str) -> Thing:
    """Return the thing, or raise `InvalidStateError` if it is not of this kind."""
    if not isinstance(thing, kind):
        raise InvalidStateError(cause)
    return thing


def read_topic(text: str) -> Topic:
    """Read the topic of a claim, such as `resource arm/0`."""
    kind, _, key = text.partition(" ")
    require(kind in get_args(Kind), f"{text} is not a topic")
    return topic_of(cast("Kind", kind), key)
