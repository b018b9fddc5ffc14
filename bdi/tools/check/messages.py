"""Checks for messages that their receivers can't use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from bdi.model.syntax import Literal, is_atom
from bdi.stdlib.performatives import HANDLERS
from bdi.tools.check.checked_agents import ASKING, TELLING, CheckedAgent, CheckedSystem, receiver_names
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.names import mistaken_name, warning_at
from bdi.tools.check.spelling import Spelling, name_of
from bdi.tools.check.usage_index import SentMessage, Use, Uses

_PERFORMATIVES = Spelling(HANDLERS)


class _FirstUses(dict[str, Use]):
    """One use of each key in some tables, with a look-up of similar keys."""

    def __init__(self, tables: Iterable[Uses]) -> None:
        super().__init__({key: uses[0] for table in tables for key, uses in table.items()})
        self.like = Spelling(self).like


class _Receivers:
    """The goals that some agents have plans for, and the beliefs that they read and write."""

    def __init__(self, agents: Sequence[CheckedAgent]) -> None:
        indexes = [agent.usage for agent in agents]
        self.plans = _FirstUses(usage.goals.supplied for usage in indexes)
        self.read = _FirstUses(usage.beliefs.wanted for usage in indexes)
        told = [agent.inbox.told for agent in agents]
        self.written = _FirstUses([*[usage.beliefs.supplied for usage in indexes], *told])
        self.takes_anything = any(
            agent.learns_plans or usage.goals.supplies_any or "kqml_received/4" in usage.goals.supplied
            for agent, usage in zip(agents, indexes, strict=True)
        )


class MessageCheck:
    """Compares the messages sent in a system with what their receivers can use."""

    def __init__(self, system: CheckedSystem) -> None:
        self._system = system
        self._known_to = cache(lambda agents: _Receivers(agents or system.agents))
        self._agents = Spelling(system.by_name)

    def diagnostics(self, sender: CheckedAgent) -> Iterator[Diagnostic]:
        """Report mistakes in the receiver, the performative and the content of the sender's messages."""
        # Plans that are there to be recognised tell what others would send.
        for message in () if ".recognise" in sender.usage.internal_calls else sender.usage.messages:
            yield from self._check_address(message)
            if isinstance(message.content, Literal) and not sender.is_in_code(message.content.key):
                yield from self._check_content(message, Use(message.content, message.definition))

    def _check_address(self, message: SentMessage) -> Iterator[Diagnostic]:
        kind, sender = message.performative, message.definition
        if isinstance(kind, Literal) and (meant := _PERFORMATIVES.slips(kind.name)):
            yield warning("misspelt", sender, kind, f"there is no performative {kind.name}; did you mean {meant[0]}?")
        for name in receiver_names(message):
            if message.receiver and name not in self._system.by_name and (meant := self._agents.slips(name)):
                yield warning(
                    "misspelt", sender, message.receiver, f"there is no agent {name}; did you mean {meant[0]}?"
                )

    def _check_content(self, message: SentMessage, use: Use) -> Iterator[Diagnostic]:
        system, key = self._system, use.literal.key
        receivers = system.receivers(message)
        known = self._known_to(tuple(receivers or ()))
        if known.takes_anything or use.literal.has_variable_namespace or (receivers is None and len(system.agents) < 2):
            return
        whom = " or ".join(receiver_names(message)) if receivers else "any agent"
        if is_atom(message.performative, "achieve") and key not in known.plans:
            fault = f"there is no plan for !{name_of(key)} in {whom}"
            if meant := known.plans.like(key):
                yield _mistaken(use, known.plans[meant[0]], fault)
            elif receivers or system.is_complete:
                yield warning_at("no-plan", use, f"there is no plan for the goal {key} in {whom}; write one there")
        elif is_atom(message.performative, *ASKING) and key not in known.written and key not in known.read:
            if meant := known.written.like(key):
                yield _mistaken(use, known.written[meant[0]], f"nothing adds {name_of(key)} in {whom}")
        elif is_atom(message.performative, *TELLING, "untell") and key not in known.read:
            # If nothing else supplies the name that is read, the finding is at the place where it is read.
            told = system.for_anyone.told
            if meant := [each for each in known.read.like(key) if each in known.written or each in told]:
                yield _mistaken(use, known.read[meant[0]], f"nothing reads {name_of(key)} in {whom}")


def _mistaken(use: Use, meant: Use, fault: str) -> Diagnostic:
    where = f"at {place_of(meant.definition, use.definition, meant.literal)}"
    return mistaken_name(use, meant.literal.key, where, fault)
