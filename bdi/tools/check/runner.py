"""Runs every check on each agent, and decides which of the results are reported."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from bdi.model import Library
from bdi.tools.check.calls import load_errors, names_as_numbers, unanswered_calls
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
from bdi.tools.check.shared_resources import disagreeing_resources
from bdi.tools.check.updates import removed_percepts, replaced_facts
from bdi.tools.check.variables import misused_variables


def _deadlocks(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report possible deadlocks. The search is imported only if needed, since networkx is slow to import."""
    if agent.library.resources:
        from bdi.tools.check.deadlocks import DeadlockSearch

        yield from DeadlockSearch(agent.library).diagnostics()


_CHECKS = (
    *(load_errors, unanswered_calls, unmatched_names, misused_variables, reassignments, fixed_comparisons),
    *(names_as_numbers, shadowed_plans, shadowed_declarations, replaced_facts, removed_percepts),
    *(short_deadlines, unbound_heads, motives_never_off, _deadlocks, disagreeing_resources),
    *(unhandled_interruptions, misspelt_failures, unused_repeatables),
)


class CheckRunner:
    """Runs the checks. `hosted` returns an agent's library as its host leaves it, and what is known of that host."""

    def __init__(self, file_cache: FileCache, hosted: Callable[[Group, str, Library], tuple[Library, Host]]) -> None:
        self._file_cache, self._hosted = file_cache, hosted
        self._real = cache(os.path.realpath)
        self._comments = cache(lambda file: Comments(file, file_cache.texts.get(file) or file_cache.text(file)))

    def findings(self, discovery: Discovery) -> list[Finding]:
        """Check every group, and return the findings that are not silenced, in order of place."""
        by_file: defaultdict[str, list[tuple[bool, dict[object, Diagnostic]]]] = defaultdict(list)
        for group in discovery.groups:
            system = CheckedSystem(
                self._agents_of(group), is_project=group.is_project, has_unknown_part=group.has_unknown_part
            )
            messages = MessageCheck(system)
            for agent in system.agents:
                files = {self._real(source.file) for source in agent.library.sources} & discovery.reported
                if id(agent.library) in group.partial:
                    files.discard(self._real(agent.file))
                for file, diagnostics in self._examine(agent, messages, files).items():
                    by_file[file].append((file == self._real(agent.file), diagnostics))
        agreed = {self._identity(diagnostic): diagnostic for diagnostic in discovery.errors}
        for views in by_file.values():
            agreed |= _agreed(views)
        reported = [diagnostic for diagnostic in agreed.values() if not self._is_silenced(diagnostic)]
        return sorted(diagnostic.placed(self._comments(diagnostic.file).lines) for diagnostic in reported)

    def _is_silenced(self, found: Diagnostic) -> bool:
        return found.severity != "error" and (found.at.line, found.name) in self._comments(found.file).ignored

    def _agents_of(self, group: Group) -> Sequence[CheckedAgent]:
        """Return one checked agent for each library in the group, however many agents run it."""
        copies: dict[int, tuple[Library, list[str]]] = {}
        for name, library in group.agents:
            copies.setdefault(id(library), (library, []))[1].append(name)
        agents = []
        for original, names in copies.values():
            is_partial = id(original) in group.partial
            library, host = (original, Host()) if is_partial else self._hosted(group, names[0], original)
            usage = self._file_cache.usage(library)
            for place, source in enumerate(library.sources):
                given = self._comments(source.file).given
                host = host if given is None else host.giving(given, closes=place == 0)
            agents.append(
                CheckedAgent(usage, names, host, is_fragment=id(original) in group.fragments or not library.sources)
            )
        return agents

    def _examine(
        self, agent: CheckedAgent, messages: MessageCheck, files: set[str]
    ) -> dict[str, dict[object, Diagnostic]]:
        """Run the checks on an agent, and return the results for each of `files`."""
        found: dict[str, dict[object, Diagnostic]] = {file: {} for file in files}
        for check in (*_CHECKS, messages.diagnostics, self._bad_comments) if files else ():
            for diagnostic in check(agent):
                if (file := self._real(diagnostic.file)) in found:
                    found[file].setdefault(self._identity(diagnostic), diagnostic)
        return found

    def _bad_comments(self, agent: CheckedAgent) -> Iterator[Diagnostic]:
        for source in agent.library.sources:
            yield from self._comments(source.file).diagnostics

    def _identity(self, diagnostic: Diagnostic) -> object:
        return self._real(diagnostic.file), diagnostic.at.line, diagnostic.at.column, diagnostic.name


def _agreed(views: list[tuple[bool, dict[object, Diagnostic]]]) -> dict[object, Diagnostic]:
    """Merge what several agents' checks found in one file. Each view says whether that is the agent's main file.

    Every error is kept. A warning is kept if all the agents made from the file have it or, if there are none, all that
    include the file.
    """
    deciding = [diagnostics for is_main, diagnostics in views if is_main] or [diagnostics for _, diagnostics in views]
    errors = {key: each for _, diagnostics in views for key, each in diagnostics.items() if each.severity == "error"}
    return errors | {key: each for key, each in deciding[0].items() if all(key in other for other in deciding)}
