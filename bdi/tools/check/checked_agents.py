"""An agent as the checks see it: its program, its host, and what the others in its system can send it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from bdi.compiler.program import IDLENESS_EVENTS
from bdi.model import Plan
from bdi.model.definitions import Definition, signed_literals
from bdi.model.syntax import ListOf, Literal, String, Variable, is_atom, walk
from bdi.tools.check.host import Host
from bdi.tools.check.spelling import name_of
from bdi.tools.check.usage_index import SentMessage, UsageIndex, Use, Uses

TELLING, ASKING = ("tell", "signal"), ("askOne", "askAll")
_FROM_THE_ENGINE = {*[event[1:] for event in IDLENESS_EVENTS], "jag_shutting_down/1", "provider/2", "!kqml_received/4"}
_READ_BY_THE_ENGINE = {"select__option/4", "delegation::refuse/3", "delegation::cap/3"}
_LOADING = (".create_agent", ".include")
_MEETING_AGENTS = (".create_agent", ".df_search", ".df_register", ".df_subscribe", ".all_names")


class Inbox:
    """Uses in other agents' files, by key."""

    def __init__(self) -> None:
        self.told: Uses = defaultdict(list)
        self.asked: Uses = defaultdict(list)
        self.posted: Uses = defaultdict(list)
        self.untold: Uses = defaultdict(list)

    def receive(self, message: SentMessage) -> None:
        if isinstance(message.content, Literal) and isinstance(message.performative, Literal):
            kind = message.performative.name
            boxes = {"achieve": self.posted, "untell": self.untold, **dict.fromkeys(ASKING, self.asked)}
            box = self.told if kind in TELLING else boxes.get(kind)
            if box is not None:
                box[message.content.key].append(Use(message.content, message.definition))

    def joined(self, other: Inbox) -> Inbox:
        both = Inbox()
        for inbox in (self, other):
            for box, part in zip(both._boxes(), inbox._boxes(), strict=True):
                for key, uses in part.items():
                    box[key] += uses
        return both

    def _boxes(self) -> tuple[Uses, ...]:
        return self.told, self.asked, self.posted, self.untold


class CheckedAgent:
    def __init__(self, usage: UsageIndex, names: list[str], host: Host, *, is_fragment: bool = False) -> None:
        self.usage, self.library, self.names, self.host = usage, usage.library, names, host
        self.file = self.library.sources[0].file if self.library.sources else ""
        self.is_fragment = is_fragment
        self.inbox = Inbox()
        self.company: CheckedSystem

    @cached_property
    def received(self) -> Inbox:
        """What is sent to it by name, and what may go to anyone."""
        return self.inbox.joined(self.company.for_anyone)

    def is_given(self, key: str, sign: str = "") -> bool:
        """Whether the host or the engine supplies the belief; or with the sign `!`, the goal."""
        given = self.host.given
        is_named = sign + key in given or sign + name_of(key) in given or sign + key in _FROM_THE_ENGINE
        return is_named or (not sign and (key in self.host.functions or key in _READ_BY_THE_ENGINE))

    def is_in_code(self, key: str) -> bool:
        name = name_of(key)
        return name in self.company.in_code or name.rpartition("::")[2] in self.company.in_code

    def may_come_as_data(self, key: str) -> bool:
        return key in self.company.data or key.rpartition("::")[2] in self.company.data

    def is_implicit(self, definition: Definition) -> bool:
        """Whether it stands in no file. A plan that a goal pattern adds has the place of the pattern's name."""
        if not isinstance(definition, Plan) or (lines := self._lines.get(definition.file)) is None:
            return not definition.file
        return (
            not 0 < definition.line <= len(lines) or lines[definition.line - 1][definition.column - 1 :][:1].isalpha()
        )

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {source.file: source.text.split("\n") for source in self.library.sources}

    @cached_property
    def has_tests(self) -> bool:
        return any(plan.is_marked("test") for plan in self.library.plans)

    @cached_property
    def learns_plans(self) -> bool:
        """Whether it may get plans that are in none of the files."""
        calls = self.usage.internal_calls
        added = [use.literal.args[0] for use in calls.get(".add_plan", ()) if use.literal.args]
        asks_how = any(is_atom(message.performative, "askHow") for message in self.usage.messages)
        return self.is_fragment or asks_how or ".include" in calls or any(isinstance(plan, Variable) for plan in added)

    @cached_property
    def is_open(self) -> bool:
        """Whether something that the checker can't see may give it beliefs and goals."""
        if self.is_fragment or self.has_tests or self.usage.errors or ".include" in self.usage.internal_calls:
            return True
        if self.host.is_closed:
            return False
        company = self.company
        return bool(self.usage.host_calls) or not company.is_whole(self) or not company.starts(self)

    @cached_property
    def talks(self) -> bool:
        usage = self.usage
        if usage.messages or any(name in usage.internal_calls for name in _MEETING_AGENTS):
            return True
        heads = [
            use.literal
            for uses in (usage.beliefs.wanted, usage.goals.supplied)
            for each in uses.values()
            for use in each
        ]
        marks = [mark for head in heads if head.annotations for mark in head.annotations.items]
        return any(
            isinstance(mark, Literal) and mark.key == "source/1" and not is_atom(mark.args[0], "self") for mark in marks
        )

    @cached_property
    def starts(self) -> bool:
        """Whether it would do anything if it were left alone."""
        library, written = self.library, self.usage.beliefs.supplied
        if library.initial_goals or any(self.usage.program.has_plans(f"+{each.head.key}") for each in library.beliefs):
            return True
        conditions = [goal.when or goal.maintain for goal in library.goals if goal.is_generated]
        parts = [signed_literals(condition) for condition in conditions]
        return any(all(literal.key in written for _, literal in each) for each in parts)


class CheckedSystem:
    """The agents of one system."""

    def __init__(self, subjects: Sequence[CheckedAgent], *, is_project: bool, has_unknown_part: bool) -> None:
        self.subjects, self.is_project = subjects, is_project
        self.by_name = {name: subject for subject in subjects for name in subject.names}
        self.for_anyone = Inbox()
        self.in_code = {name for subject in subjects for name in subject.usage.in_code}
        uses_data = any(subject.usage.uses_data_as_code for subject in subjects)
        self.data = {key for subject in subjects for key in subject.usage.data if uses_data}
        self._has_strangers = any(name in each.usage.internal_calls for each in subjects for name in _LOADING)
        self._has_unknown_part = has_unknown_part
        for subject in subjects:
            subject.company = self
            for message in subject.usage.messages:
                receivers = self.receivers(message)
                self._has_strangers |= receivers is None and not is_project and bool(receiver_names(message))
                for inbox in [self.for_anyone] if receivers is None else [each.inbox for each in receivers]:
                    inbox.receive(message)
                # With nothing waiting for it, the answer to a question comes as a `tell`.
                if is_atom(message.performative, *ASKING) and isinstance(message.content, Literal):
                    subject.inbox.told[message.content.key].append(Use(message.content, message.definition))

    def receivers(self, message: SentMessage) -> list[CheckedAgent] | None:
        """None unless they are named, and are all here."""
        names = receiver_names(message)
        is_known = names and all(name in self.by_name for name in names)
        return [self.by_name[name] for name in names] if is_known else None

    @cached_property
    def has_everyone(self) -> bool:
        return not self._has_unknown_part and not self._has_strangers and (self.is_project or self._talkers > 1)

    def is_whole(self, subject: CheckedAgent) -> bool:
        """Whether all who could tell the subject anything are here."""
        return self.has_everyone if subject.talks or self.is_project else not self._has_unknown_part

    def starts(self, subject: CheckedAgent) -> bool:
        hears = self.is_project or subject.inbox.told or subject.inbox.posted
        return subject.starts or (bool(hears) and self._anyone_starts)

    @cached_property
    def _talkers(self) -> int:
        return sum(bool(each.talks or each.inbox.told or each.inbox.posted) for each in self.subjects)

    @cached_property
    def _anyone_starts(self) -> bool:
        return any(subject.starts for subject in self.subjects)


def receiver_names(message: SentMessage) -> list[str]:
    """Empty unless they are all written out."""
    nodes = [node for node in walk(message.receiver) if not isinstance(node, ListOf)]
    names = [
        node.value if isinstance(node, String) else node.name for node in nodes if isinstance(node, Literal | String)
    ]
    return names if len(names) == len(nodes) else []
