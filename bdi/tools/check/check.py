"""The checker's entry points, for hosts and for editors."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from bdi.collector import collector_paused
from bdi.host.agent import Agent
from bdi.host.jason_projects import ProjectAgent
from bdi.host.system import System
from bdi.host.world import World
from bdi.model import Library, LoadError
from bdi.tools.check.comments import GIVEN
from bdi.tools.check.discovery import Discovery, Group
from bdi.tools.check.file_cache import FileCache
from bdi.tools.check.findings import Finding
from bdi.tools.check.host import Host, host_of
from bdi.tools.check.runner import CheckRunner


@collector_paused()
def check(
    *programs: str | os.PathLike[str] | Agent | Library,
    world: Callable[[], World[Any]] | None = None,
    setup: Callable[[Agent], object] | None = None,
    given: Iterable[str] = (),
    closed: bool = False,
) -> list[Finding]:
    """Find mistakes in plan files, projects, folders, libraries, or agents as their host set them up. No plan runs.

    `world` makes a world and `setup` registers an agent's actions, for files and libraries. `given` names what else
    the host supplies, as in `["order/2", "!deliver"]`; with `closed`, nothing else does.
    Raises `FileNotFoundError` for a path that doesn't exist, or a folder with no plan file.
    """
    given = [given] if isinstance(given, str) else list(given)
    for name in given:
        if not GIVEN.fullmatch(name):
            raise ValueError(f"name a belief as at or at/1, and a goal as !deliver or !deliver/2; not {name}")
    for each in programs:
        if not isinstance(each, str | os.PathLike | Agent | Library):
            raise TypeError(
                f"check takes paths, agents and libraries, each as an argument; not a {type(each).__name__}"
            )
    paths = [Path(each) for each in programs if not isinstance(each, Agent | Library)]
    for path in paths:
        if not os.path.exists(path):
            raise FileNotFoundError(f"can't read {path}: there is no such file or folder")
    file_cache = FileCache({})
    discovery = Discovery(paths, file_cache)
    if paths and not discovery.files:
        raise FileNotFoundError(f"there is no .bdi, .asl or .mas2j file in {', '.join(map(str, paths))}")
    agents = {agent.name: agent for agent in programs if isinstance(agent, Agent)}
    embedded = Group([ProjectAgent(name, agent.library) for name, agent in agents.items()])
    libraries = [each for each in programs if isinstance(each, Library)]
    loaded = Group([ProjectAgent(Path(each.sources[0].file).stem, each) for each in libraries if each.sources])
    discovery.groups += embedded, loaded
    discovery.report_on(library for _, library in (*embedded.agents, *loaded.agents))

    def hosted(group: Group, name: str, library: Library) -> tuple[Library, Host]:
        if group is embedded:
            return library, host_of(agents[name]).giving(given, closes=closed)
        if (world is None and setup is None) or not library.sources:
            return library, Host().giving(given, closes=closed)
        try:
            agent = Agent(library, name=name, system=System(world=world()) if world else System(clock="virtual"))
        except LoadError:  # it is among the findings, and the host can't be set up until it is fixed
            return library, Host().giving(given, closes=False)
        if setup is not None:
            setup(agent)
        return agent.library, host_of(agent).giving(given, closes=closed)

    return CheckRunner(file_cache, hosted).findings(discovery)


@collector_paused()
def findings_in(path: str | os.PathLike[str], text: str | None = None) -> list[Finding]:
    """Return the findings for one file, in order of place. If `text` is given, it replaces the file's content.

    For the files that it includes, only errors are returned.
    """
    file = os.fspath(path)
    file_cache, real = FileCache({} if text is None else {file: text}), os.path.realpath(file)
    runner = CheckRunner(file_cache, lambda _group, _name, library: (library, Host()))
    found = runner.findings(Discovery([Path(file)], file_cache))
    is_here = cache(lambda other: os.path.realpath(other) == real)
    return [
        replace(each, file=file) if is_here(each.file) else each
        for each in found
        if is_here(each.file) or each.severity == "error"
    ]
