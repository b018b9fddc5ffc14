"""Running every check on each agent, and settling which of their alarms are reported."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from bdi.checking.calls import names_as_numbers, refusals, unanswered_calls
from bdi.checking.comments import Comments
from bdi.checking.deadlines import short_deadlines
from bdi.checking.declarations import motives_never_off, unbound_heads
from bdi.checking.findings import Alarm, Finding
from bdi.checking.fixed_values import fixed_comparisons, reassignments
from bdi.checking.gathering import Gathering, Group
from bdi.checking.host import Host
from bdi.checking.interruptions import unhandled_interruptions, unused_repeatables
from bdi.checking.messages import MessageCheck
from bdi.checking.names import unmatched_names
from bdi.checking.reading import Reader
from bdi.checking.shadowing import shadowed_declarations, shadowed_plans
from bdi.checking.subjects import Company, Subject
from bdi.checking.updates import removed_percepts, replaced_facts
from bdi.checking.variables import misused_variables
from bdi.model import Library


def _deadlocks(subject: Subject) -> Iterator[Alarm]:
    """networkx is slow to import."""
    if subject.library.resources:
        from bdi.checking.deadlocks import deadlocks

        yield from deadlocks(subject.library)


_CHECKS = (
    *(refusals, unanswered_calls, unmatched_names, misused_variables, reassignments, fixed_comparisons),
    *(names_as_numbers, shadowed_plans, shadowed_declarations, replaced_facts, removed_percepts),
    *(short_deadlines, unbound_heads, motives_never_off, _deadlocks),
    *(unhandled_interruptions, unused_repeatables),
)


class Inquiry:
    """`hosted` gives an agent's library as its host leaves it, and what is known of that host."""

    def __init__(self, reader: Reader, hosted: Callable[[Group, str, Library], tuple[Library, Host]]) -> None:
        self._reader, self._hosted = reader, hosted
        self._real = cache(os.path.realpath)
        self._comments = cache(lambda file: Comments(file, reader.texts.get(file) or reader.text(file)))

    def findings(self, gathering: Gathering) -> list[Finding]:
        verdicts: defaultdict[str, list[tuple[bool, dict[object, Alarm]]]] = defaultdict(list)
        for group in gathering.groups:
            company = Company(
                self._subjects(group), is_project=group.is_project, has_unknown_part=group.has_unknown_part
            )
            messages = MessageCheck(company)
            for subject in company.subjects:
                files = {self._real(source.file) for source in subject.library.sources} & gathering.reported
                if id(subject.library) in group.settings:
                    files.discard(self._real(subject.file))
                for file, alarms in self._examine(subject, messages, files).items():
                    verdicts[file].append((file == self._real(subject.file), alarms))
        alarms_left = {self._identity(alarm): alarm for alarm in gathering.errors}
        for views in verdicts.values():
            alarms_left |= _agreed(views)
        heard = [alarm for alarm in alarms_left.values() if not self._is_silenced(alarm)]
        return sorted(alarm.placed(self._comments(alarm.file).lines) for alarm in heard)

    def _is_silenced(self, alarm: Alarm) -> bool:
        return alarm.severity != "error" and (alarm.at.line, alarm.name) in self._comments(alarm.file).ignored

    def _subjects(self, group: Group) -> Sequence[Subject]:
        """One for all the copies of an agent."""
        copies: dict[int, tuple[Library, list[str]]] = {}
        for name, library in group.agents:
            copies.setdefault(id(library), (library, []))[1].append(name)
        subjects = []
        for original, names in copies.values():
            is_setting = id(original) in group.settings
            library, host = (original, Host()) if is_setting else self._hosted(group, names[0], original)
            survey = self._reader.survey(library)
            for place, source in enumerate(library.sources):
                given = self._comments(source.file).given
                host = host if given is None else host.giving(given, closes=place == 0)
            subjects.append(
                Subject(survey, names, host, is_fragment=id(original) in group.fragments or not library.sources)
            )
        return subjects

    def _examine(self, subject: Subject, messages: MessageCheck, files: set[str]) -> dict[str, dict[object, Alarm]]:
        found: dict[str, dict[object, Alarm]] = {file: {} for file in files}
        if files:
            alarms = [alarm for each in (*_CHECKS, messages.alarms) for alarm in each(subject)]
            alarms += [alarm for source in subject.library.sources for alarm in self._comments(source.file).alarms]
            for alarm in alarms:
                if (file := self._real(alarm.file)) in found:
                    found[file].setdefault(self._identity(alarm), alarm)
        return found

    def _identity(self, alarm: Alarm) -> object:
        return self._real(alarm.file), alarm.at.line, alarm.at.column, alarm.name


def _agreed(views: list[tuple[bool, dict[object, Alarm]]]) -> dict[object, Alarm]:
    """A warning stands only if it holds for every agent made from the file; or with none, that includes it."""
    judges = [alarms for is_main, alarms in views if is_main] or [alarms for _, alarms in views]
    errors = {key: alarm for _, alarms in views for key, alarm in alarms.items() if alarm.severity == "error"}
    return errors | {key: alarm for key, alarm in judges[0].items() if all(key in other for other in judges)}
