"""Who offers which service, and who wants to hear of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bdi.society.mail import Mail
from bdi.terms.term import Atom, Struct, Text

if TYPE_CHECKING:
    from bdi.society.member import Member


class Directory:
    def __init__(self, members: Mapping[str, Member]) -> None:
        self._members = members
        self.providers: dict[str, dict[str, None]] = {}
        self.subscribers: dict[str, dict[str, None]] = {}

    def register(self, agent: str, service: str) -> None:
        self.providers.setdefault(service, {})[agent] = None
        for subscriber in self.subscribers.get(service, ()):
            self._announce(subscriber, agent, service)

    def deregister(self, agent: str, service: str) -> None:
        self.providers.get(service, {}).pop(agent, None)

    def subscribe(self, agent: str, service: str) -> None:
        self.subscribers.setdefault(service, {})[agent] = None
        for provider in self.providers.get(service, ()):
            self._announce(agent, provider, service)

    def forget(self, agent: str) -> None:
        for agents in (*self.providers.values(), *self.subscribers.values()):
            agents.pop(agent, None)

    def _announce(self, subscriber: str, provider: str, service: str) -> None:
        self._members[subscriber].deliver(Mail("df", "tell", Struct("provider", (Atom(provider), Text(service)))))
