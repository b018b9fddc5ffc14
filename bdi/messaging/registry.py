"""The agents of one system, by name."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from bdi.core.intention import Intention
from bdi.core.scheduler import Scheduler, needs_round
from bdi.messaging.delegation import Delegation
from bdi.messaging.directory import Directory
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import Mailbox, MemberCore, stop
from bdi.messaging.replies import ReplyWait
from bdi.messaging.transport import Network, Transport
from bdi.messaging.wait_index import WaitIndex
from bdi.terms.term import Term


@dataclass(slots=True)
class _Numbers:
    """The suffixes of one name. All below `reached` are taken, except perhaps those in the heap `freed`."""

    reached: int = 1
    freed: list[int] = field(default_factory=list)


class AgentRegistry:
    """The agents of one system, and the questions and delegations that are open between them.

    What needs the packages above is passed in: reading a message, and making or dropping an `Agent`.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        routes: Mapping[str, Callable[[MemberCore, Mail], Intention | None]],
        create: Callable[[MemberCore, str, str | None], None],
        forget: Callable[[str], None],
        grace: float,
    ) -> None:
        self.scheduler = scheduler
        scheduler.mail_times = self._mail_times
        self.routes = routes
        """What reads a message, by its kind's route. It may return an intention that has yet to be queued."""
        self._create = create
        self._forget = forget
        self.grace = grace
        """The seconds for which an agent waits for work to stop."""
        self.members: dict[str, MemberCore] = {}
        self.remote: Mapping[str, Transport] = {}
        """The agents on other nodes."""
        self.network: Network | None = None
        """Set if the system is a node."""
        self.id_suffix = ""
        """Keeps the ids of a node's messages apart from those of other nodes."""
        self.clear()
        self._numbers: dict[str, _Numbers] = {}
        """For each name that has been wanted twice."""
        self.messages_numbered = 0
        self.key_salt = os.urandom(16).hex()
        """Sets the keys of this system's actions apart from those of every other."""
        self.first_names: dict[str, str] = {}
        """For an agent that a restore has renamed, the name that its actions' keys are still made from."""
        self.exit_status = 0
        self.failures_of_the_dead = 0
        self.departed: list[str] = []
        """The host's own agents that have been killed or closed. A restore removes them again."""

    def clear(self) -> None:
        """Start with no services, questions or delegations. The tables are replaced, so a restore can be undone."""
        self.addresses: dict[Term, Mailbox] = {}
        """The members that have been sent mail, by the very term that named them, which is twice as quick to find."""
        self.directory = Directory(lambda name, mail: self.members[name].mailbox.deliver(mail), self._announce)
        self.delegations: dict[str, Delegation] = {}
        """The delegations that are waiting for an answer, by id."""
        self.questions: dict[str, ReplyWait] = {}
        """The questions that are waiting for an answer, by id."""
        self.waits = WaitIndex(self._open_waits)
        self.container_readers: dict[Callable[[], None], Any] = {}
        """What wakes each watched condition, with the sets, maps and queues that it read. Agents can share those."""

    def __contains__(self, name: object) -> bool:
        return name in self.members or name in self.remote

    def names(self) -> list[str]:
        """List the names of the agents of this process, oldest first, and then of those on other nodes."""
        return [*self.members, *self.remote]

    def route(self, name: str) -> Transport | None:
        """Return the way to the living agent with that name, if there is one."""
        member = self.members.get(name)
        if member is None:
            return self.remote.get(name)
        return member.mailbox if member.is_alive else None

    def is_up(self, name: str) -> bool:
        """Return True if there is an agent with that name, and its node is not known to be down."""
        return name in self.members or (name in self.remote and not self.remote[name].is_down)

    def located(self, name: str) -> str:
        """Return an agent's name, with that of its node if it is on another."""
        return f"{name} on {self.remote[name].location}" if name in self.remote else name

    def has_left(self, name: str) -> bool:
        """Return True if there was an agent with that name, and there is none now."""
        return name not in self and (name in self.departed or bool(self.network and self.network.has_left(name)))

    def _announce(self, name: str, service: str, is_offered: bool) -> None:
        if self.network is not None:
            self.network.offer(name, service, is_offered)

    def _open_waits(self) -> Iterator[tuple[str, str]]:
        yield from ((identity, name) for identity, question in self.questions.items() for name in question.asked)
        yield from ((identity, delegation.partner) for identity, delegation in self.delegations.items())

    @property
    def unhandled_failures(self) -> int:
        """The number of failures that no plan has handled, in all the agents that there have been."""
        return self.failures_of_the_dead + sum(member.unhandled_failures for member in self.members.values())

    def _mail_times(self) -> Iterator[float]:
        awake = cast("list[MemberCore]", self.scheduler.awake)
        return (member.mailbox.unread[0].arrived for member in awake if member.mailbox.unread)

    def next_id(self, prefix: str) -> str:
        """Return a new id for a message."""
        self.messages_numbered += 1
        return f"{prefix}{self.messages_numbered}{self.id_suffix}"

    def free_name(self, wanted: str) -> str:
        """Return the wanted name or, if that is taken, the first of `wanted_1`, `wanted_2`, ... that is free."""
        if self._take_if_free(wanted):
            return wanted
        numbers = self._numbers.setdefault(wanted, _Numbers())
        while not self._take_if_free(name := f"{wanted}_{numbers.freed[0] if numbers.freed else numbers.reached}"):
            if numbers.freed:
                heapq.heappop(numbers.freed)
            else:
                numbers.reached += 1
        return name

    def _take_if_free(self, name: str) -> bool:
        return name not in self and (self.network is None or self.network.claim(name))

    def add_offspring(self, parent: MemberCore, name: str, file: str | None) -> MemberCore:
        """Create an agent for one of the parent's plans, from a plan file or with no plans."""
        self._create(parent, name, file)
        child = self.members[name]
        child.made_from = next((str(Path(source.file).resolve()) for source in child.program.library.sources), "")
        return child

    @needs_round
    def remove(self, member: MemberCore, why: str = "was killed") -> None:
        """Stop an agent for good, free its name, and tell the agents that are waiting for it."""
        name = member.name
        if self.members.get(name) is not member:
            return
        del self.members[name]
        self.addresses.pop(name, None)
        self._free_number(name)
        self.directory.forget(name)
        if member.made_from is None:
            self.departed.append(name)
        self._forget(name)
        stop(member)
        self.failures_of_the_dead += member.unhandled_failures
        if self.network is not None:
            self.network.release(name)
        self.tell_of_departure(name, why, self.waits.pop(name))

    def tell_of_departure(self, name: str, why: str, identities: Iterable[str]) -> None:
        """Tell those of the questions and delegations with these ids that are still open that an agent is gone."""
        waits = [self.delegations.get(identity) or self.questions.get(identity) for identity in identities]
        for wait in sorted(filter(None, waits), key=attrgetter("order")):
            # As mail, so that an answer that is on its way comes first.
            wait.core.mailbox.deliver(wait.notice_of_departure(name, why))

    def _free_number(self, name: str) -> None:
        self._numbers.pop(name, None)
        stem, _, number = name.rpartition("_")
        numbers = self._numbers.get(stem)
        if numbers is not None and number.isdecimal() and len(number) < 10 and 0 < int(number) < numbers.reached:
            heapq.heappush(numbers.freed, int(number))
