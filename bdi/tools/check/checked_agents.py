"""An agent as the checks see it: its program, its host, and what the others in its system can send it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from bdi.compiler.program import IDLENESS_EVENTS
from bdi.model import Plan
from bdi.model.definitions import Definition, signed_literals
from bdi.model.syntax import ListOf, Literal, String, Variable, is_atom, walk
from bdi.tools.check.host import Host
from bdi.tools.check.spelling import name_of
from bdi.tools.check.usage_index import SentMessage, UsageIndex, Use, Uses, annotations_of

TELLING, ASKING = ("tell", "signal"), ("askOne", "askAll")
_FROM_THE_ENGINE = {*[event[1:] for event in IDLENESS_EVENTS], "jag_shutting_down/1", "provider/2", "!kqml_received/4"}
_READ_BY_THE_ENGINE = {"select__option/4", "delegation::refuse/3", "delegation::cap/3"}
_LOADING = (".create_agent", ".include")
_FINDING_AGENTS = (".create_agent", ".df_search", ".df_register", ".df_subscribe", ".all_names")


class Inbox:
    """The messages that other agents' plans can send to an agent, by performative and then by key."""

    def __init__(self) -> None:
        self.told: Uses = defaultdict(list)
        self.asked: Uses = defaultdict(list)
        self.posted: Uses = defaultdict(list)
        self.untold: Uses = defaultdict(list)

    def receive(self, message: SentMessage) -> None:
        """Record the message, if its performative and content are written out."""
        if isinstance(message.content, Literal) and isinstance(message.performative, Literal):
            kind = message.performative.name
            boxes = {"achieve": self.posted, "untell": self.untold, **dict.fromkeys(ASKING, self.asked)}
            box = self.told if kind in TELLING else boxes.get(kind)
            if box is not None:
                box[message.content.key].append(Use(message.content, message.definition))

    def joined(self, other: Inbox) -> Inbox:
        """Return a new inbox with the messages of both."""
        both = Inbox()
        for inbox in (self, other):
            for name, box in vars(inbox).items():
                for key, uses in box.items():
                    getattr(both, name)[key] += uses
        return both


class CheckedAgent:
    """One program under check. `names` are the agents that run it, and a fragment is only a part of a program."""

    def __init__(self, usage: UsageIndex, names: list[str], host: Host, *, is_fragment: bool = False) -> None:
        self.usage, self.library, self.names, self.host = usage, usage.library, names, host
        self.file = self.library.sources[0].file if self.library.sources else ""
        self.is_fragment = is_fragment
        self.inbox = Inbox()
        self.system: CheckedSystem

    @cached_property
    def received(self) -> Inbox:
        """The messages sent to this agent by name, and those that may go to any agent."""
        return self.inbox.joined(self.system.for_anyone)

    def is_given(self, key: str, sign: str = "") -> bool:
        """Return whether the host or the engine supplies the belief or, if `sign` is `!`, the goal."""
        given = self.host.given
        is_named = sign + key in given or sign + name_of(key) in given or sign + key in _FROM_THE_ENGINE
        return is_named or (not sign and (key in self.host.functions or key in _READ_BY_THE_ENGINE))

    def is_in_code(self, key: str) -> bool:
        """Return whether the name appears in quoted code anywhere in the system, where its role can't be told."""
        name = name_of(key)
        return name in self.system.in_code or name.rpartition("::")[2] in self.system.in_code

    def may_come_as_data(self, key: str) -> bool:
        """Return whether the literal is an argument somewhere, and a variable could make it a belief or a goal."""
        return key in self.system.data or key.rpartition("::")[2] in self.system.data

    def is_implicit(self, definition: Definition) -> bool:
        """Return whether the definition was generated and not written, as the plans of a goal pattern are."""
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
        """Whether any plan is marked as a test."""
        return any(plan.is_marked("test") for plan in self.library.plans)

    @cached_property
    def learns_plans(self) -> bool:
        """Whether the agent may get plans that are in none of the files."""
        calls = self.usage.internal_calls
        added = [use.literal.args[0] for use in calls.get(".add_plan", ()) if use.literal.args]
        asks_how = any(is_atom(message.performative, "askHow") for message in self.usage.messages)
        return self.is_fragment or asks_how or ".include" in calls or any(isinstance(plan, Variable) for plan in added)

    @cached_property
    def is_open(self) -> bool:
        """Whether something that the checker can't see may give the agent beliefs and goals."""
        if self.is_fragment or self.has_tests or self.usage.errors or ".include" in self.usage.internal_calls:
            return True
        if self.host.is_closed:
            return False
        system = self.system
        return bool(self.usage.host_calls) or not system.knows_all_senders(self) or not system.starts(self)

    @cached_property
    def communicates(self) -> bool:
        """Whether the agent sends messages, looks for other agents, or asks for the source of a belief or goal."""
        usage = self.usage
        if usage.messages or any(name in usage.internal_calls for name in _FINDING_AGENTS):
            return True
        heads = chain(*usage.beliefs.wanted.values(), *usage.goals.supplied.values())
        marks = [mark for use in heads for mark in annotations_of(use.literal)]
        return any(mark.key == "source/1" and not is_atom(mark.args[0], "self") for mark in marks)

    @cached_property
    def starts(self) -> bool:
        """Whether the agent would do anything with no input from outside."""
        library, written = self.library, self.usage.beliefs.supplied
        if library.initial_goals or any(self.usage.program.has_plans(f"+{each.head.key}") for each in library.beliefs):
            return True
        conditions = [goal.when or goal.maintain for goal in library.goals if goal.is_generated]
        parts = [signed_literals(condition) for condition in conditions]
        return any(all(literal.key in written for _, literal in each) for each in parts)


class CheckedSystem:
    """Agents that are checked together. Creating it delivers each one's messages to the others' inboxes."""

    def __init__(self, agents: Sequence[CheckedAgent], *, is_project: bool, has_unknown_part: bool) -> None:
        self.agents, self.is_project = agents, is_project
        self.by_name = {name: agent for agent in agents for name in agent.names}
        self.for_anyone = Inbox()
        self.in_code = {name for agent in agents for name in agent.usage.in_code}
        uses_data = any(agent.usage.uses_data_as_code for agent in agents)
        self.data = {key for agent in agents for key in agent.usage.data if uses_data}
        self._has_unknown_agents = any(name in each.usage.internal_calls for each in agents for name in _LOADING)
        self._has_unknown_part = has_unknown_part
        for agent in agents:
            agent.system = self
            for message in agent.usage.messages:
                receivers = self.receivers(message)
                self._has_unknown_agents |= receivers is None and not is_project and bool(receiver_names(message))
                for inbox in [self.for_anyone] if receivers is None else [each.inbox for each in receivers]:
                    inbox.receive(message)
                # With nothing waiting for it, the answer to a question comes as a `tell`.
                if is_atom(message.performative, *ASKING) and isinstance(message.content, Literal):
                    agent.inbox.told[message.content.key].append(Use(message.content, message.definition))

    def receivers(self, message: SentMessage) -> list[CheckedAgent] | None:
        """Return the message's receivers, or None unless they are all named and are all in this system."""
        names = receiver_names(message)
        is_known = names and all(name in self.by_name for name in names)
        return [self.by_name[name] for name in names] if is_known else None

    @cached_property
    def is_complete(self) -> bool:
        """Whether every agent of the real system is among those that are checked."""
        if self._has_unknown_part or self._has_unknown_agents:
            return False
        communicating = (each for each in self.agents if each.communicates or each.inbox.told or each.inbox.posted)
        return self.is_project or len(list(communicating)) > 1

    def knows_all_senders(self, agent: CheckedAgent) -> bool:
        """Return whether every agent that could send this one a message is among those that are checked."""
        return self.is_complete if agent.communicates or self.is_project else not self._has_unknown_part

    def starts(self, agent: CheckedAgent) -> bool:
        """Return whether the agent starts by itself, or may be started by another's message."""
        hears = self.is_project or agent.inbox.told or agent.inbox.posted
        return agent.starts or (bool(hears) and self._anyone_starts)

    @cached_property
    def _anyone_starts(self) -> bool:
        return any(agent.starts for agent in self.agents)


def receiver_names(message: SentMessage) -> list[str]:
    """Return the names of the message's receivers, or an empty list unless they are all written out."""
    nodes = [node for node in walk(message.receiver) if not isinstance(node, ListOf)]
    names = [
        node.value if isinstance(node, String) else node.name for node in nodes if isinstance(node, Literal | String)
    ]
    return names if len(names) == len(nodes) else []
