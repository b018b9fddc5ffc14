"""Messages that their receivers can do nothing with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from bdi.model.syntax import Literal, is_atom
from bdi.stdlib.performatives import HANDLERS
from bdi.tools.check.checked_agents import ASKING, TELLING, CheckedAgent, CheckedSystem, receiver_names
from bdi.tools.check.findings import Diagnostic, place_of
from bdi.tools.check.names import alarm_at, wrong_arity
from bdi.tools.check.spelling import Spelling, name_of
from bdi.tools.check.usage_index import SentMessage, Use, Uses

_PERFORMATIVES = Spelling(HANDLERS)


class _Known(dict[str, Use]):
    """One use of each key."""

    def __init__(self, tables: Iterable[Uses]) -> None:
        super().__init__({key: uses[0] for table in tables for key, uses in table.items()})
        self.like = Spelling(self).like


class _Audience:
    """All that some agents have plans for, read, and write."""

    def __init__(self, subjects: Sequence[CheckedAgent]) -> None:
        surveys = [subject.usage for subject in subjects]
        self.plans = _Known(usage.goals.supplied for usage in surveys)
        self.read = _Known(usage.beliefs.wanted for usage in surveys)
        told = [subject.inbox.told for subject in subjects]
        self.written = _Known([*[usage.beliefs.supplied for usage in surveys], *told])
        self.takes_anything = any(
            subject.learns_plans or usage.goals.supplies_any or "kqml_received/4" in usage.goals.supplied
            for subject, usage in zip(subjects, surveys, strict=True)
        )


class MessageCheck:
    def __init__(self, company: CheckedSystem) -> None:
        self._company = company
        self._audience = cache(lambda subjects: _Audience(subjects or company.subjects))
        self._agents = Spelling(company.by_name)

    def diagnostics(self, sender: CheckedAgent) -> Iterator[Diagnostic]:
        # Plans that are there to be recognised tell what others would send.
        for message in () if ".recognise" in sender.usage.internal_calls else sender.usage.messages:
            yield from self._envelope(message)
            if isinstance(message.content, Literal) and not sender.is_in_code(message.content.key):
                yield from self._content(message, Use(message.content, message.definition))

    def _envelope(self, message: SentMessage) -> Iterator[Diagnostic]:
        kind, file = message.performative, message.definition.file
        if isinstance(kind, Literal) and (meant := _PERFORMATIVES.slips(kind.name)):
            yield Diagnostic("misspelt", file, kind, f"there is no performative {kind.name}; did you mean {meant[0]}?")
        for name in receiver_names(message):
            if message.receiver and name not in self._company.by_name and (meant := self._agents.slips(name)):
                yield Diagnostic(
                    "misspelt", file, message.receiver, f"there is no agent {name}; did you mean {meant[0]}?"
                )

    def _content(self, message: SentMessage, use: Use) -> Iterator[Diagnostic]:
        company, key = self._company, use.literal.key
        receivers = company.receivers(message)
        audience = self._audience(tuple(receivers or ()))
        if (
            audience.takes_anything
            or use.literal.has_variable_namespace
            or (receivers is None and len(company.subjects) < 2)
        ):
            return
        whom = " or ".join(receiver_names(message)) if receivers else "any agent"
        if is_atom(message.performative, "achieve") and key not in audience.plans:
            fault = f"there is no plan for !{name_of(key)} in {whom}"
            if meant := audience.plans.like(key):
                yield _mistaken(use, audience.plans[meant[0]], fault)
            elif receivers or company.has_everyone:
                yield alarm_at("no-plan", use, f"there is no plan for the goal {key} in {whom}; write one there")
        elif is_atom(message.performative, *ASKING) and key not in audience.written and key not in audience.read:
            if meant := audience.written.like(key):
                yield _mistaken(use, audience.written[meant[0]], f"nothing adds {name_of(key)} in {whom}")
        elif is_atom(message.performative, *TELLING, "untell") and key not in audience.read:
            # If nothing else supplies the name that is read, the finding is at the place where it is read.
            told = company.for_anyone.told
            if meant := [each for each in audience.read.like(key) if each in audience.written or each in told]:
                yield _mistaken(use, audience.read[meant[0]], f"nothing reads {name_of(key)} in {whom}")


def _mistaken(use: Use, meant: Use, fault: str) -> Diagnostic:
    if meant.literal.full_name == use.literal.full_name:
        return wrong_arity(use, meant.literal.key, f"at {place_of(meant.definition, use.definition, meant.literal)}")
    return alarm_at("misspelt", use, f"{fault}; did you mean {meant.literal.full_name}?")
