"""The checker's entry points: they gather the agents, run every check on each, and settle what is reported."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdi.checking.calls import names_as_numbers, refusals, unanswered_calls
from bdi.checking.comments import GIVEN, Comments
from bdi.checking.deadlines import short_deadlines
from bdi.checking.declarations import motives_never_off, unbound_heads
from bdi.checking.findings import Alarm, Finding
from bdi.checking.gathering import Gathering, Group
from bdi.checking.host import Host, host_of
from bdi.checking.messages import MessageCheck
from bdi.checking.names import unmatched_names
from bdi.checking.reading import Reader
from bdi.checking.shadowing import shadowed_plans
from bdi.checking.subjects import Company, Subject
from bdi.checking.variables import misused_variables
from bdi.collector import collector_paused
from bdi.model import Library, LoadError
from bdi.runtime.agent import Agent
from bdi.runtime.projects import Entry
from bdi.runtime.system import System

if TYPE_CHECKING:
    from bdi.runtime.world import World


def _deadlocks(subject: Subject) -> Iterator[Alarm]:
    if subject.library.resources:
        from bdi.checking.deadlocks import deadlocks

        yield from deadlocks(subject.library)


_CHECKS = (
    *(refusals, unanswered_calls, unmatched_names, misused_variables, names_as_numbers, shadowed_plans),
    *(short_deadlines, unbound_heads, motives_never_off, _deadlocks),
)


@collector_paused()
def check(
    *programs: str | os.PathLike[str] | Agent,
    world: Callable[[], World[Any]] | None = None,
    setup: Callable[[Agent], object] | None = None,
    given: Iterable[str] = (),
    closed: bool = False,
) -> list[Finding]:
    """Find mistakes in plan files, projects, folders, or agents as their host has set them up. No plan is run.

    `world` makes a world and `setup` registers an agent's actions, for the agents in files. `given` names what else
    the host supplies, as in `["order/2", "!deliver"]`; with `closed`, nothing else does.
    Raises `FileNotFoundError` for a path that doesn't exist, or a folder with no plan file.
    """
    given = [given] if isinstance(given, str) else list(given)
    for name in (name for name in given if not GIVEN.fullmatch(name)):
        raise ValueError(f"name a belief as at or at/1, and a goal as !deliver or !deliver/2; not {name}")
    paths = [Path(each) for each in programs if not isinstance(each, Agent)]
    for path in (path for path in paths if not os.path.exists(path)):
        raise FileNotFoundError(f"can't read {path}: there is no such file or folder")
    reader = Reader({})
    gathering = Gathering(paths, reader)
    if paths and not gathering.files:
        raise FileNotFoundError(f"there is no .bdi, .asl or .mas2j file in {', '.join(map(str, paths))}")
    agents = {agent.name: agent for agent in programs if isinstance(agent, Agent)}
    embedded = Group([Entry(name, agent.library) for name, agent in agents.items()])
    gathering.groups.append(embedded)
    gathering.report_on(agent.library for agent in agents.values())

    def hosted(group: Group, name: str, library: Library) -> tuple[Library, Host]:
        if group is embedded:
            return library, host_of(agents[name]).giving(given, closes=closed)
        if (world is None and setup is None) or not library.sources:
            return library, Host().giving(given, closes=closed)
        try:
            agent = Agent(library, name=name, system=System(world=world()) if world else System(clock="virtual"))
        except LoadError:  # it is among the findings, and until it is mended the host can't be asked
            return library, Host().giving(given, closes=False)
        if setup is not None:
            setup(agent)
        return agent.library, host_of(agent).giving(given, closes=closed)

    return _Inquiry(reader, hosted).findings(gathering)


@collector_paused()
def findings_in(path: str | os.PathLike[str], text: str | None = None) -> list[Finding]:
    """The findings for one file, in order of place. `text` stands for what the file holds, saved or not.

    Of the files that it includes, only the errors are given.
    """
    file = os.fspath(path)
    reader, real = Reader({} if text is None else {file: text}), os.path.realpath(file)
    found = _Inquiry(reader, lambda _group, _name, library: (library, Host())).findings(Gathering([Path(file)], reader))
    is_here = cache(lambda other: os.path.realpath(other) == real)
    return [
        replace(each, file=file) if is_here(each.file) else each
        for each in found
        if is_here(each.file) or each.severity == "error"
    ]


class _Inquiry:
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
                for file, alarms in self._examine(subject, messages, files).items():
                    verdicts[file].append((file == self._real(subject.file), alarms))
        alarms_left = {self._identity(alarm): alarm for alarm in self._reader.errors}
        for views in verdicts.values():
            alarms_left |= _agreed(views)
        placed = [
            alarm.placed(comments.lines)
            for alarm in alarms_left.values()
            for comments in [self._comments(alarm.file)]
            if alarm.severity == "error" or (alarm.at.line, alarm.name) not in comments.ignored
        ]
        return sorted(placed)

    def _subjects(self, group: Group) -> Sequence[Subject]:
        """One for all the copies of an agent."""
        copies: dict[int, tuple[Library, list[str]]] = {}
        for name, library in group.agents:
            copies.setdefault(id(library), (library, []))[1].append(name)
        subjects = []
        for original, names in copies.values():
            library, host = self._hosted(group, names[0], original)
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
                found.get(self._real(alarm.file), {}).setdefault(self._identity(alarm), alarm)
        return found

    def _identity(self, alarm: Alarm) -> object:
        return self._real(alarm.file), alarm.at.line, alarm.at.column, alarm.name


def _agreed(views: list[tuple[bool, dict[object, Alarm]]]) -> dict[object, Alarm]:
    """A warning stands only if it holds for every agent made from the file; or with none, that includes it."""
    judges = [alarms for is_main, alarms in views if is_main] or [alarms for _, alarms in views]
    errors = {key: alarm for _, alarms in views for key, alarm in alarms.items() if alarm.severity == "error"}
    return errors | {key: alarm for key, alarm in judges[0].items() if all(key in other for other in judges)}
