"""Each plan file is read into a library, and so compiled, once for all the tests that use it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from bdi.host.loading import load, parse
from bdi.model import Library

_MAX_KEPT = 32
_loaded: dict[tuple[str, ...], tuple[Library, list[tuple[str, bytes | None]]]] = {}


def library_at(path: str | os.PathLike[str]) -> Library:
    """Return the library of a plan file. It is loaded again only if that file or an included one has changed."""
    path = os.path.realpath(path) if os.path.isabs(path) and ".." in os.fspath(path) else path
    return _unless_changed(("file", os.getcwd(), os.fspath(path)), lambda: load(path))


def library_of(text: str) -> Library:
    """Return the library for a plan file's text. It is parsed again only if an included file has changed."""
    return _unless_changed(("text", os.getcwd(), text), lambda: parse(text))


def _unless_changed(key: tuple[str, ...], read: Callable[[], Library]) -> Library:
    """Return the cached library, or call `read` if it is stale.

    Contents are compared, because a test can rewrite a file within one tick of the file system's clock.
    """
    known = _loaded.pop(key, None)
    if known is None or any(_contents(file) != contents for file, contents in known[1]):
        library = read()
        known = library, [(source.file, _contents(source.file)) for source in library.sources]
    if len(_loaded) >= _MAX_KEPT:
        del _loaded[next(iter(_loaded))]
    _loaded[key] = known
    return known[0]


def _contents(file: str) -> bytes | None:
    try:
        return Path(file).read_bytes()
    except OSError:
        return None
