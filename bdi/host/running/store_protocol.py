"""What a runner and its agents call on their store, without importing it: see `host.durable.durability`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from bdi.host.actions.outcomes import Outcome
from bdi.host.batches import Change, Flushable
from bdi.host.host_goals import TrackedGoal
from bdi.messaging.mailbox import MemberCore
from bdi.terms.term import Terms


class StoreProtocol(Flushable, Protocol):
    """A system's link to its store. Only `accept`, the flushes and the `require` methods are for any thread."""

    error: Exception | None
    """Why nothing more can be committed, once the store is closed or a commit has failed."""
    waiters: dict[Callable[[], None], None]
    """They are called when `error` is set."""

    def note_joined(self, core: MemberCore) -> None:
        """Begin to track the changes to a new agent."""

    def note_started(self, core: MemberCore) -> None:
        """Have the next commit write an agent that has just started."""

    def note_left(self, core: MemberCore) -> None:
        """Have the next commit delete an agent that was killed or closed."""

    def note_posted(self, agent_host: Any, goal: TrackedGoal) -> None:
        """Note that an adopted goal is now part of its agent's state."""

    def note_pause(self, agent_host: Any) -> None:
        """Note that the host is about to pause an agent's plans."""

    def note_end_of_pause(self, agent_host: Any) -> None:
        """Note that the host is about to let an agent's plans go on."""

    def begin(self) -> None:
        """At the first step, put the agents into the stored state. Raise `StoreError` if they don't fit it."""

    def before_reading(self) -> None:
        """Before the first step, let the agents show the stored state. Plans and actions may still be registered."""

    def accept(self, agent_host: Any, changes: Sequence[Change], *, blocks: bool) -> None:
        """Store a batch of the host's calls, and submit it. Unless it `blocks`, it may not be on disk yet."""

    def checked(self, outcome: Outcome) -> Outcome:
        """Return what the host's code gave, or a failure if that can't be stored."""

    def before_action(self, core: MemberCore, name: str, args: Terms, *, is_plain: bool) -> bool:
        """Commit, if the action is a plain one. Return False if it must not be called, because a commit has failed."""

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Have the callback called, on the agents' thread, once their present state is on disk."""

    def before_work(self) -> None:
        """Note that the agents are about to run some rounds."""

    def after_work(self) -> None:
        """Commit after some rounds, unless the agents are busy and it can wait."""

    def commit(self) -> None:
        """Commit now, between two rounds."""

    def queue_changes(self) -> None:
        """Between two rounds, have the present state written no later than any call that the host makes after this."""

    def close(self, grace: float) -> None:
        """Start to pause the agents. Once they have settled, they are committed and the store is let go."""

    def require_open(self) -> None:
        """Raise `StoreError` if the store is closed, or a commit has failed."""

    def require_no_failure(self) -> None:
        """Raise `CommitFailed` if a commit has failed."""
