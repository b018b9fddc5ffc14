"""Each plan file is read into a library, and so compiled, once for all the tests that use it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bdi.host.loading import load, parse
from bdi.model import Library

if TYPE_CHECKING:
    from bdi.host.jason_projects import Project

Loaded = TypeVar("Loaded")
NO_PROGRAM = Library()
"""For every agent that has no plan file. `explore` finds two states alike only if their libraries are the same."""
_MAX_KEPT = 32
_loaded: dict[tuple[str, ...], tuple[Any, list[tuple[str, bytes | None]]]] = {}


def library_at(path: str | os.PathLike[str]) -> Library:
    """Return the library of a plan file. It is loaded again only if that file or an included one has changed."""
    path = os.path.realpath(path) if os.path.isabs(path) and ".." in os.fspath(path) else path
    return _unless_changed(("file", os.getcwd(), os.fspath(path)), lambda: load(path), _files)


def library_of(text: str) -> Library:
    """Return the library for a plan file's text. It is parsed again only if an included file has changed."""
    return _unless_changed(("text", os.getcwd(), text), lambda: parse(text), _files)


def project_at(path: str | os.PathLike[str]) -> Project:
    """Return the agents of a project file. They are loaded again only if it or one of their files has changed."""
    from bdi.host.jason_projects import read_project

    def files(project: Project) -> set[str]:
        return {os.fspath(path)}.union(*[_files(library) for _, library in project.agents])

    return _unless_changed(("project", os.getcwd(), os.fspath(path)), lambda: read_project(Path(path)), files)


def _files(library: Library) -> list[str]:
    return [source.file for source in library.sources]


def _unless_changed(
    key: tuple[str, ...], read: Callable[[], Loaded], files: Callable[[Loaded], Iterable[str]]
) -> Loaded:
    """Return what is cached, or call `read` if one of its `files` has changed.

    Contents are compared, because a test can rewrite a file within one tick of the file system's clock.
    """
    known = _loaded.pop(key, None)
    if known is None or any(_contents(file) != contents for file, contents in known[1]):
        fresh = read()
        known = fresh, [(file, _contents(file)) for file in files(fresh)]
    if len(_loaded) >= _MAX_KEPT:
        del _loaded[next(iter(_loaded))]
    _loaded[key] = known
    loaded: Loaded = known[0]
    return loaded


def _contents(file: str) -> bytes | None:
    try:
        return Path(file).read_bytes()
    except OSError:
        return None
