"""The protocols through which an agent's core uses its lifecycle, mailbox and goal index without importing them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sized
from typing import Protocol

from bdi.compiler.frames import Frame
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.terms.term import Terms


class Pursuer(Protocol):
    """An intention or a managed goal."""

    @property
    def id(self) -> int:
        """Its number. Intentions and goals are counted apart."""


class LifecycleProtocol(Protocol):
    """The reasoning cycle and the managed goals: see `lifecycle.cycle`."""

    def cycle(self, rounds: Iterator[object] | None = None) -> None:
        """Run one reasoning cycle."""

    def process_changes(self, in_full: bool) -> None:
        """Act on a change that was made outside a cycle, without taking a step of any plan."""

    def pursue(self, key: str, call: Frame) -> None:
        """Run `!goal` for a managed goal."""

    def post(self, key: str, args: Terms, annots: Terms) -> object:
        """Run `!!goal` for a managed goal, and return the goal."""

    def plans_changed(self, event_keys: list[str]) -> None:
        """Note that the agent has gained or lost plans for these events."""

    def note_unhandled(self, intention: Intention, failed: Frame, failure: Failure) -> None:
        """Note that an intention is about to end with a failure at this frame."""

    def action_finished(self, intention: Intention) -> None:
        """Note that an action of a managed goal's plan has ended."""


class MailboxProtocol(Protocol):
    """The agent's messages, and the work that other agents have delegated to it: see `messaging.mailbox`."""

    @property
    def unread(self) -> Sized:
        """The messages that have yet to be read."""

    @property
    def delegated_intentions(self) -> Collection[Intention]:
        """The intentions that work for other agents."""

    def read_all(self) -> None:
        """Read the messages that have come, and run a cycle after each."""

    def pursue(self, key: str, call: Frame) -> None:
        """Run `!goal` for a managed goal, in an agent that has delegated work."""

    def goal_blocked(self, goal: Pursuer) -> bool:
        """Fail a managed goal that has begun to wait, and return True, if it waits through other agents for itself."""

    def strand_failed(self, intention: Intention) -> None:
        """Look for a deadlock behind an intention that waits for one of several strands, and has lost one."""


class GoalTracker(Protocol):
    """What the core must tell the index of goals: see `lifecycle.goal_index`."""

    dirty: dict[Pursuer, None]
    """The intentions and managed goals that have changed since the index was last read."""

    def ended(self, pursuer: Pursuer) -> None:
        """Take an intention or a managed goal out of the index."""

    def notify_watchers(self) -> None:
        """Tell the conditions that have read a goal which has changed."""
