"""Finds the files to check, and groups them into the systems of agents that they belong to."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from pathlib import Path

from bdi.host.files import PLAN_SUFFIXES, plan_files_in
from bdi.host.jason_projects import ProjectAgent, read_project
from bdi.model import Library, LoadError
from bdi.tools.check.file_cache import FileCache
from bdi.tools.check.findings import Diagnostic

_PROJECT_SUFFIX = ".mas2j"
_SUFFIXES = (*PLAN_SUFFIXES, _PROJECT_SUFFIX)
_LEVELS_TO_A_PROJECT = 4
_LEVELS_TO_AN_INCLUDER = 3
_MAX_NEIGHBOURS = 500
_MAX_FOLDERS = 50
_INCLUDED = re.compile(r'include\s*\(\s*"([^"\n]+)"')


@dataclass
class Group:
    """Agents that can send each other messages."""

    agents: list[ProjectAgent] = field(default_factory=list)
    is_project: bool = False
    has_unknown_part: bool = False
    """It has a Java environment, or an agent that can't be loaded."""
    fragments: set[int] = field(default_factory=set)
    """The `id` of each library that is only a part of an agent."""
    partial: set[int] = field(default_factory=set)
    """The `id` of each library that can't be loaded whole, and is read only as context for the files it includes."""


class Discovery:
    """The groups of agents for some files and folders.

    A project that lists one of the files, or a file that includes one, is read too, but is not reported on.
    """

    def __init__(self, paths: Sequence[Path], file_cache: FileCache) -> None:
        self._file_cache = file_cache
        self._neighbours = cache(_files_in)
        self._included_by = cache(self._included_names)
        self._in_projects: set[str] = set()
        self._in_broken_projects: set[Path] = set()
        self.groups: list[Group] = []
        self.errors: list[Diagnostic] = []
        """The load errors of the files that are reported on."""
        named = [path for path in paths if not os.path.isdir(path)]
        found = [file for path in paths if os.path.isdir(path) for file in plan_files_in(path, _SUFFIXES)]
        self.files = list({os.path.realpath(file): file for file in [*found, *named]}.values())
        self.reported = set(map(os.path.realpath, self.files))
        """The real paths of the files to report on, with what they include and the agents of a named project."""
        projects = list(filter(_is_project, self.files))
        plan_files = [file for file in self.files if not _is_project(file)]
        for project in projects:
            self._add_project(project, is_reported=True)
        for project in self._around(plan_files, _LEVELS_TO_A_PROJECT):
            if _is_project(project) and os.path.realpath(project) not in self.reported:
                self._add_project(project, is_reported=False)
        self._add_loose([file for file in plan_files if os.path.realpath(file) not in self._in_projects], set(named))

    def report_on(self, libraries: Iterable[Library]) -> None:
        """Report on the libraries' files too, except for those that come with bdi."""
        self.reported |= {file for file in _sources(libraries) if not _is_bundled(file)}

    def _add_project(self, path: Path, *, is_reported: bool) -> None:
        errors: list[Diagnostic] = []
        files: set[str] = set()

        def load(file: str, folders: Sequence[Path]) -> Library:
            found = next((folder / file for folder in folders if os.path.isfile(folder / file)), None)
            if found is None:
                raise LoadError(f"can't read {folders[0] / file}: there is no such file")
            files.add(os.path.realpath(found))
            try:
                return self._file_cache.library(found, folders)
            except LoadError as error:
                errors.append(Diagnostic.of(error, str(found)))
                return Library()

        try:
            project = read_project(path, load)
        except LoadError as error:
            if is_reported:
                self.errors.append(Diagnostic.of(error, str(path)))
            self._in_broken_projects.add(path.parent.resolve())
            return
        libraries = [library for _, library in project.agents]
        files |= _sources(libraries)
        if is_reported or files & self.reported:
            has_unknown_part = bool(errors) or project.environment is not None
            self.groups.append(Group(project.agents, is_project=True, has_unknown_part=has_unknown_part))
            self._in_projects |= files
        if is_reported:
            self.report_on(libraries)
        self.errors += [each for each in errors if is_reported or os.path.realpath(each.file) in self.reported]

    def _add_loose(self, files: list[Path], named: set[Path]) -> None:
        """Group the files that are in no project: the named ones make one system, and so do those of each folder."""
        includers = self._includers(files)
        asked_for = {os.path.realpath(file) for file in files}
        groups: defaultdict[Path | None, Group] = defaultdict(Group)
        projects = [group for group in self.groups if group.is_project]
        if len(projects) == 1 and any(map(_is_project, named)):
            groups[None] = self.groups.pop()
        covered: set[str] = set()
        # A file comes after those that include it, and is an agent of its own only if none of them could be loaded.
        for file in _includers_first(files, includers):
            real = os.path.realpath(file)
            if real in covered:
                continue
            group = groups[None if file in named else file.parent]
            group.has_unknown_part |= not self._in_broken_projects.isdisjoint(Path(real).parents)
            try:
                library = self._file_cache.library(file)
            except LoadError as error:
                group.has_unknown_part = True
                diagnostic = Diagnostic.of(error, str(file))
                if real in asked_for or os.path.realpath(diagnostic.file) in asked_for:
                    self.errors.append(diagnostic)
                parts = [part for part in includers if includers[part]]
                is_includer = any(file in includers[part] for part in parts) and not is_test_file(file)
                if is_includer and (includer := self._file_cache.partial(file, parts)) is not None:
                    group.agents.append(ProjectAgent(file.stem, includer))
                    group.fragments.add(id(includer))
                    group.partial.add(id(includer))
                    covered |= _sources([includer])
                continue
            group.agents.append(ProjectAgent(file.stem, library))
            if includers[file]:
                group.fragments.add(id(library))
            if not is_test_file(file):
                covered |= _sources([library])
            if real in asked_for:
                self.report_on([library])
        self.groups += groups.values()

    def _includers(self, files: list[Path]) -> defaultdict[Path, list[Path]]:
        """Map each file to the nearby files that include it.

        They are searched as text, which is quicker than parsing.
        """
        above = {Path(os.path.normpath(file.parent / "..")): None for file in files}
        beside = [file for parent in above for folder in _folders_in(parent) for file in self._neighbours(folder)]
        near = [file for file in [*beside, *self._around(files, _LEVELS_TO_AN_INCLUDER)] if not _is_project(file)]
        known = {os.path.realpath(file): file for file in [*near, *files]}
        by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for real in map(Path, known):
            by_name[real.name].append(real)
        found: defaultdict[Path, list[Path]] = defaultdict(list)
        for file in known.values():
            for name in () if is_test_file(file) else self._included_by(file):
                paths = [Path(os.path.realpath(file.parent / name))]
                if not os.path.isfile(paths[0]):  # a project's source path would find it, in a folder below
                    folder = Path(os.path.realpath(file)).parent
                    paths = [path for path in by_name[Path(name).name] if path.is_relative_to(folder)]
                for included in [known.get(str(path), file) for path in paths]:
                    if included != file:
                        found[included].append(file)
        return found

    def _included_names(self, file: Path) -> list[str]:
        return [name for name in _INCLUDED.findall(self._file_cache.text(file)) if "\0" not in name]

    def _around(self, files: Iterable[Path], levels: int) -> list[Path]:
        """Return the plan files and projects in the files' folders, and in the folders above, up to `levels` in all."""
        folders = {Path(os.path.normpath(file.parent / ("../" * up))): None for file in files for up in range(levels)}
        return [file for folder in folders for file in self._neighbours(folder)]


def _includers_first(files: list[Path], includers: dict[Path, list[Path]]) -> list[Path]:
    """Return the files and their includers, each after those that include it."""
    ordered: dict[Path, None] = {}
    seen: set[Path] = set()
    pending = files[::-1]
    while pending:
        seen.add(pending[-1])
        if waiting := [each for each in includers[pending[-1]] if each not in seen]:
            pending += waiting
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def _sources(libraries: Iterable[Library]) -> set[str]:
    return set(map(os.path.realpath, {source.file for library in libraries for source in library.sources}))


def _is_project(path: Path) -> bool:
    return path.suffix.lower() == _PROJECT_SUFFIX


def is_test_file(path: Path) -> bool:
    """Return whether the file is named as a file of tests."""
    return path.name.startswith("test_")


def _is_bundled(real_path: str) -> bool:
    return Path(real_path).is_relative_to(os.path.realpath(str(resources.files("bdi.plans"))))


def _folders_in(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if entry.is_dir() and not entry.name.startswith("."))
        return [folder / name for name in names[:_MAX_FOLDERS]]
    return []


def _files_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        files = [folder / name for name in sorted(os.listdir(folder)) if name.lower().endswith(_SUFFIXES)]
        return list(filter(os.path.isfile, files[:_MAX_NEIGHBOURS]))
    return []
