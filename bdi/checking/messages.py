"""Messages that their receivers can do nothing with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from bdi.checking.findings import Alarm, place_of
from bdi.checking.names import alarm, wrong_arity
from bdi.checking.spelling import Spelling, name_of
from bdi.checking.subjects import ASKING, TELLING, Company, Subject, names_in
from bdi.checking.survey import Message, Use
from bdi.model.syntax import Literal, is_atom

_PERFORMATIVES = Spelling((*TELLING, *ASKING, "untell", "achieve", "unachieve", "tellHow", "untellHow", "askHow"))


class _Audience:
    """All that some agents have plans for, read, and write."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        surveys = [subject.survey for subject in subjects]
        self.plans = {key: uses[0] for survey in surveys for key, uses in survey.goals.supplied.items()}
        self.read = {key: uses[0] for survey in surveys for key, uses in survey.beliefs.wanted.items()}
        self.written = {key: uses[0] for survey in surveys for key, uses in survey.beliefs.supplied.items()}
        self.written |= {key: uses[0] for subject in subjects for key, uses in subject.inbox.told.items()}
        self.spellings = {id(known): Spelling(known) for known in (self.plans, self.read, self.written)}
        self.takes_anything = any(
            subject.learns_plans or survey.goals.supplies_any or "kqml_received/4" in survey.goals.supplied
            for subject, survey in zip(subjects, surveys, strict=True)
        )

    def like(self, key: str, known: dict[str, Use]) -> list[str]:
        spelling = self.spellings[id(known)]
        return [*spelling.other_arities(key), *spelling.slips(key)]


class Post:
    def __init__(self, company: Company) -> None:
        self._company = company
        self._audience = cache(lambda subjects: _Audience(subjects or company.subjects))
        self._agents = Spelling(company.by_name)

    def alarms(self, sender: Subject) -> Iterator[Alarm]:
        # Plans that are there to be recognised tell what others would send.
        for message in () if ".recognise" in sender.survey.internal_calls else sender.survey.messages:
            yield from self._envelope(message)
            if isinstance(message.content, Literal) and not sender.is_in_code(message.content.key):
                yield from self._content(message, Use(message.content, message.definition))

    def _envelope(self, message: Message) -> Iterator[Alarm]:
        kind, file = message.performative, message.definition.file
        if isinstance(kind, Literal) and (meant := _PERFORMATIVES.slips(kind.name)):
            yield Alarm("misspelt", file, kind, f"there is no performative {kind.name}; did you mean {meant[0]}?")
        for name in names_in(message):
            if message.receiver and name not in self._company.by_name and (meant := self._agents.slips(name)):
                yield Alarm("misspelt", file, message.receiver, f"there is no agent {name}; did you mean {meant[0]}?")

    def _content(self, message: Message, use: Use) -> Iterator[Alarm]:
        company, key = self._company, use.literal.key
        receivers = company.receivers(message)
        audience = self._audience(tuple(receivers or ()))
        if (
            audience.takes_anything
            or use.literal.has_variable_namespace
            or (receivers is None and len(company.subjects) < 2)
        ):
            return
        whom = " or ".join(names_in(message)) if receivers else "any agent"
        if is_atom(message.performative, "achieve") and key not in audience.plans:
            fault = f"there is no plan for !{name_of(key)} in {whom}"
            if meant := audience.like(key, audience.plans):
                yield _mistaken(use, audience.plans[meant[0]], fault)
            elif receivers or company.has_everyone:
                yield alarm("no-plan", use, f"there is no plan for the goal {key} in {whom}; write one there")
        elif is_atom(message.performative, *ASKING) and key not in audience.written and key not in audience.read:
            for other in audience.like(key, audience.written)[:1]:
                yield _mistaken(use, audience.written[other], f"nothing adds {name_of(key)} in {whom}")
        elif is_atom(message.performative, *TELLING, "untell") and key not in audience.read:
            # If nothing else supplies the name that is read, the finding is at the place where it is read.
            told = company.for_anyone.told
            for other in [
                each for each in audience.like(key, audience.read) if each in audience.written or each in told
            ][:1]:
                yield _mistaken(use, audience.read[other], f"nothing reads {name_of(key)} in {whom}")


def _mistaken(use: Use, meant: Use, fault: str) -> Alarm:
    if meant.literal.full_name == use.literal.full_name:
        return wrong_arity(use, meant.literal.key, f"at {place_of(meant.definition, use.definition, meant.literal)}")
    return alarm("misspelt", use, f"{fault}; did you mean {meant.literal.full_name}?")
