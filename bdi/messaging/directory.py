"""The directory of services, which is Jason's `df`."""

from __future__ import annotations

from collections.abc import Callable

from bdi.messaging.mail import Mail
from bdi.terms.term import Struct, Text, agent_name


class Directory:
    """Records which agents offer each service, and tells the agents that have subscribed to it."""

    def __init__(self, deliver: Callable[[str, Mail], None], announce: Callable[[str, str, bool], None]) -> None:
        """`announce` is given an agent of this process, a service, and whether the agent now offers it."""
        self._deliver = deliver
        self._announce = announce
        self.providers: dict[str, dict[str, None]] = {}
        self.remote_providers: dict[str, dict[str, None]] = {}
        """Those on other nodes. They are not saved, because the broker has them."""
        self.subscribers: dict[str, dict[str, None]] = {}
        self._services: dict[str, dict[str, None]] = {}
        """For each agent, the services that it offers or has subscribed to."""

    def register(self, agent: str, service: str) -> None:
        """Note that the agent offers the service, and tell its subscribers."""
        self._add(self.providers, agent, service)
        self._announce(agent, service, True)
        self._tell_subscribers(agent, service)

    def note_remote(self, agent: str, service: str, is_offered: bool) -> None:
        """Note that an agent on another node offers the service, or no longer does."""
        if is_offered:
            self.remote_providers.setdefault(service, {})[agent] = None
            self._tell_subscribers(agent, service)
        else:
            _discard(self.remote_providers, service, agent)

    def search(self, service: str) -> list[str]:
        """List the agents that offer the service, those of this process first."""
        return [*self.providers.get(service, ()), *self.remote_providers.get(service, ())]

    def deregister(self, agent: str, service: str) -> None:
        """Note that the agent no longer offers the service."""
        _discard(self.providers, service, agent)
        self._announce(agent, service, False)
        if agent not in self.subscribers.get(service, ()):
            _discard(self._services, agent, service)

    def subscribe(self, agent: str, service: str) -> None:
        """Tell the agent of each provider of the service, now and as they register."""
        self._add(self.subscribers, agent, service)
        for provider in self.search(service):
            self._tell_of(agent, provider, service)

    def forget(self, agent: str) -> None:
        """Remove the agent's offers and subscriptions."""
        for service in self._services.pop(agent, ()):
            _discard(self.providers, service, agent)
            _discard(self.subscribers, service, agent)

    def _add(self, table: dict[str, dict[str, None]], agent: str, service: str) -> None:
        table.setdefault(service, {})[agent] = None
        self._services.setdefault(agent, {})[service] = None

    def _tell_subscribers(self, provider: str, service: str) -> None:
        for subscriber in self.subscribers.get(service, ()):
            self._tell_of(subscriber, provider, service)

    def _tell_of(self, subscriber: str, provider: str, service: str) -> None:
        self._deliver(subscriber, Mail("df", "tell", Struct("provider", (agent_name(provider), Text(service)))))


def _discard(table: dict[str, dict[str, None]], key: str, item: str) -> None:
    """Remove an item from a key's set, and the key too if that leaves it empty."""
    if key in table:
        table[key].pop(item, None)
        if not table[key]:
            del table[key]
