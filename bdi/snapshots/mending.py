"""What can't go on as it was after a restore: actions that were in flight, and declarations that have changed since."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.core.failure import Failure
from bdi.messaging.member import Member
from bdi.snapshots.places import PlaceReader
from bdi.snapshots.vocabulary import LostAction


def fail_lost_actions(member: Member) -> Iterator[str]:
    for intention in list(member.intentions.values()):
        wait = intention.wait
        if isinstance(wait, LostAction) and wait.was_stopping:
            member.wake(intention)
        elif isinstance(wait, LostAction):
            action = member.unrepeatable(wait.name, len(wait.args))
            if action:
                message = f"{wait.describe()} was interrupted, and may or may not have had its effect"
                member.wake_to_fail(intention, Failure("interrupted", message).in_doubt_about(action))
                yield f"{message}; its step fails"
            else:
                member.call_again(intention, wait.name, wait.args)


def changed_declarations(places: PlaceReader) -> Iterator[str]:
    for declaration in places.changed_goals:
        place = f"{declaration.file}:{declaration.line}"
        yield f"the declaration of {declaration.head.name} (once {place}) has changed; its live goals keep the old one"


def look_at_everything(member: Member, records: Iterable[Any]) -> None:
    """With another program, no answer that a watch remembers can be trusted."""
    for watch in [record for record in records if isinstance(record, Watch)]:
        watch.notify()
    if member.engine is not None:
        member.engine.use_program()
    elif any(goal.is_generated for goal in member.program.library.goals):
        member.lifecycle()
