"""The two interfaces behind which other processes are hidden from messages, questions and delegation."""

from __future__ import annotations

from typing import Protocol

from bdi.core.parts import Pursuer
from bdi.messaging.mail import Mail
from bdi.terms.term import Term


class Transport(Protocol):
    """The way to one agent. It is that agent's own `Mailbox`, or a `RemoteMailbox` if it is on another node."""

    @property
    def name(self) -> str:
        """The agent's name."""

    @property
    def location(self) -> str:
        """The other node that the agent is on, with anything that keeps mail from it; or "" for this process."""

    @property
    def is_down(self) -> bool:
        """Whether the agent is on a node that has stopped, or whose lease has run out."""

    def deliver(self, mail: Mail) -> None:
        """Get a message to the agent, after all that its sender has sent it before."""

    def require_deliverable(self, content: Term) -> None:
        """Fail the step if a message with this content can't go this way."""

    def may_act_on(self, event_key: str) -> bool:
        """Return False if the agent's plans for the event are known to have no step that is unsafe to take again."""


class Network(Protocol):
    """What a system that is a node must tell the other nodes, or ask of them: see `nodes.node`."""

    def claim(self, name: str) -> bool:
        """Take a name for an agent of this node. Return False if another node holds it."""

    def release(self, name: str) -> None:
        """Give up the name of an agent that has left."""

    def has_left(self, name: str) -> bool:
        """Return True if an agent with this name was on another node, and is gone."""

    def offer(self, name: str, service: str, is_offered: bool) -> None:
        """Announce that an agent of this node offers a service, or no longer does."""

    def look_for_deadlock(self, name: str, goal: Pursuer) -> None:
        """Find out whether an agent's managed goal waits for itself through other nodes, and if so end that wait."""
