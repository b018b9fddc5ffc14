"""The agents of one system, by name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdi.execution.scheduler import Scheduler
from bdi.society.delegation import Delegation
from bdi.society.directory import Directory
from bdi.society.mail import Mail, ReplyWait

if TYPE_CHECKING:
    from bdi.society.member import Member


class Society:
    """What needs the layers above is passed in: reading a message, and making or dropping an `Agent`."""

    def __init__(
        self,
        scheduler: Scheduler,
        read: Callable[[Member, Mail], None],
        create: Callable[[Member, str, str | None], None],
        forget: Callable[[str], None],
    ) -> None:
        self.scheduler = scheduler
        self.read = read
        self._create = create
        self._forget = forget
        self.members: dict[str, Member] = {}
        self.directory = Directory(self.members)
        self.delegations: dict[str, Delegation] = {}
        """By id, those that are waiting for an answer."""
        self.questions: dict[str, ReplyWait] = {}
        """The same, for questions."""
        self.container_readers: dict[Callable[[], None], Any] = {}
        """What wakes each watched condition, with the sets, maps and queues that it read. Agents can share those."""
        self._numbers_reached: dict[str, int] = {}
        """For a name that has been wanted twice, a number below which all are taken."""
        self.messages_numbered = 0
        self.exit_status = 0
        self.failures_of_the_dead = 0
        self.departed: list[str] = []
        """The host's own agents that have been killed."""

    @property
    def unhandled_failures(self) -> int:
        return self.failures_of_the_dead + sum(member.unhandled_failures for member in self.members.values())

    def next_id(self, prefix: str) -> str:
        self.messages_numbered += 1
        return f"{prefix}{self.messages_numbered}"

    def free_name(self, wanted: str) -> str:
        number = self._numbers_reached.get(wanted, 0)
        while (name := f"{wanted}_{number}" if number else wanted) in self.members:
            number = self._numbers_reached[wanted] = number + 1
        return name

    def add_offspring(self, parent: Member, name: str, file: str | None) -> Member:
        self._create(parent, name, file)
        child = self.members[name]
        child.made_from = next((str(Path(source.file).resolve()) for source in child.program.library.sources), "")
        return child

    def remove(self, member: Member) -> None:
        if self.members.get(member.name) is not member:
            return
        del self.members[member.name]
        stem, _, number = member.name.rpartition("_")
        self._numbers_reached.pop(member.name, None)
        if stem in self._numbers_reached and number.isdecimal() and len(number) < 10:
            self._numbers_reached[stem] = min(self._numbers_reached[stem], int(number))
        self.directory.forget(member.name)
        self._forget(member.name)
        member.halt()
        if member.made_from is None:
            self.departed.append(member.name)
        self.failures_of_the_dead += member.unhandled_failures
        for question in list(self.questions.values()):
            if member.name in question.asked and not question.is_answer_on_its_way():
                question.give_up_on(member.name, "was killed")
