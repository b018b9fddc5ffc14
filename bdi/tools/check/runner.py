"""Running every check on each agent, and settling which of their alarms are reported."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from bdi.model import Library
from bdi.tools.check.calls import names_as_numbers, refusals, unanswered_calls
from bdi.tools.check.checked_agents import CheckedAgent, CheckedSystem
from bdi.tools.check.comments import Comments
from bdi.tools.check.deadlines import short_deadlines
from bdi.tools.check.declarations import motives_never_off, unbound_heads
from bdi.tools.check.discovery import Discovery, Group
from bdi.tools.check.file_cache import FileCache
from bdi.tools.check.findings import Diagnostic, Finding
from bdi.tools.check.fixed_values import fixed_comparisons, reassignments
from bdi.tools.check.host import Host
from bdi.tools.check.interruptions import misspelt_failures, unhandled_interruptions, unused_repeatables
from bdi.tools.check.messages import MessageCheck
from bdi.tools.check.names import unmatched_names
from bdi.tools.check.shadowing import shadowed_declarations, shadowed_plans
from bdi.tools.check.updates import removed_percepts, replaced_facts
from bdi.tools.check.variables import misused_variables


def _deadlocks(subject: CheckedAgent) -> Iterator[Diagnostic]:
    """networkx is slow to import."""
    if subject.library.resources:
        from bdi.tools.check.deadlocks import deadlocks

        yield from deadlocks(subject.library)


_CHECKS = (
    *(refusals, unanswered_calls, unmatched_names, misused_variables, reassignments, fixed_comparisons),
    *(names_as_numbers, shadowed_plans, shadowed_declarations, replaced_facts, removed_percepts),
    *(short_deadlines, unbound_heads, motives_never_off, _deadlocks),
    *(unhandled_interruptions, misspelt_failures, unused_repeatables),
)


class CheckRunner:
    """`hosted` gives an agent's library as its host leaves it, and what is known of that host."""

    def __init__(self, reader: FileCache, hosted: Callable[[Group, str, Library], tuple[Library, Host]]) -> None:
        self._reader, self._hosted = reader, hosted
        self._real = cache(os.path.realpath)
        self._comments = cache(lambda file: Comments(file, reader.texts.get(file) or reader.text(file)))

    def findings(self, gathering: Discovery) -> list[Finding]:
        verdicts: defaultdict[str, list[tuple[bool, dict[object, Diagnostic]]]] = defaultdict(list)
        for group in gathering.groups:
            company = CheckedSystem(
                self._subjects(group), is_project=group.is_project, has_unknown_part=group.has_unknown_part
            )
            messages = MessageCheck(company)
            for subject in company.subjects:
                files = {self._real(source.file) for source in subject.library.sources} & gathering.reported
                if id(subject.library) in group.settings:
                    files.discard(self._real(subject.file))
                for file, diagnostics in self._examine(subject, messages, files).items():
                    verdicts[file].append((file == self._real(subject.file), diagnostics))
        alarms_left = {self._identity(diagnostic): diagnostic for diagnostic in gathering.errors}
        for views in verdicts.values():
            alarms_left |= _agreed(views)
        heard = [diagnostic for diagnostic in alarms_left.values() if not self._is_silenced(diagnostic)]
        return sorted(diagnostic.placed(self._comments(diagnostic.file).lines) for diagnostic in heard)

    def _is_silenced(self, diagnostic: Diagnostic) -> bool:
        return (
            diagnostic.severity != "error"
            and (diagnostic.at.line, diagnostic.name) in self._comments(diagnostic.file).ignored
        )

    def _subjects(self, group: Group) -> Sequence[CheckedAgent]:
        """One for all the copies of an agent."""
        copies: dict[int, tuple[Library, list[str]]] = {}
        for name, library in group.agents:
            copies.setdefault(id(library), (library, []))[1].append(name)
        subjects = []
        for original, names in copies.values():
            is_setting = id(original) in group.settings
            library, host = (original, Host()) if is_setting else self._hosted(group, names[0], original)
            usage = self._reader.usage(library)
            for place, source in enumerate(library.sources):
                given = self._comments(source.file).given
                host = host if given is None else host.giving(given, closes=place == 0)
            subjects.append(
                CheckedAgent(usage, names, host, is_fragment=id(original) in group.fragments or not library.sources)
            )
        return subjects

    def _examine(
        self, subject: CheckedAgent, messages: MessageCheck, files: set[str]
    ) -> dict[str, dict[object, Diagnostic]]:
        found: dict[str, dict[object, Diagnostic]] = {file: {} for file in files}
        if files:
            diagnostics = [diagnostic for each in (*_CHECKS, messages.diagnostics) for diagnostic in each(subject)]
            diagnostics += [
                diagnostic
                for source in subject.library.sources
                for diagnostic in self._comments(source.file).diagnostics
            ]
            for diagnostic in diagnostics:
                if (file := self._real(diagnostic.file)) in found:
                    found[file].setdefault(self._identity(diagnostic), diagnostic)
        return found

    def _identity(self, diagnostic: Diagnostic) -> object:
        return self._real(diagnostic.file), diagnostic.at.line, diagnostic.at.column, diagnostic.name


def _agreed(views: list[tuple[bool, dict[object, Diagnostic]]]) -> dict[object, Diagnostic]:
    """A warning stands only if it holds for every agent made from the file; or with none, that includes it."""
    judges = [diagnostics for is_main, diagnostics in views if is_main] or [diagnostics for _, diagnostics in views]
    errors = {
        key: diagnostic
        for _, diagnostics in views
        for key, diagnostic in diagnostics.items()
        if diagnostic.severity == "error"
    }
    return errors | {key: diagnostic for key, diagnostic in judges[0].items() if all(key in other for other in judges)}
