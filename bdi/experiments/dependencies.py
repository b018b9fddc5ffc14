"""Finds the files that a run depends on, so that editing one of them makes the run's stored outcome stale."""

from __future__ import annotations

import ast
import hashlib
import importlib
import os
import re
import site
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from bdi.language.loader import SEARCH_PATH
from bdi.model import Library

_PART_OF_BDI = ("bdi", "pydantic")
_PLAN_FILE = re.compile(r'"([^"\n]+\.(?:asl|bdi))"')
_imported: dict[str, str] = {}
"""The digest of each module of the user's that this process has run with."""
_folders: set[str] = set()
"""The folders of specs that this process has added to `sys.path`."""
_lock = threading.Lock()
_distributions = cache(metadata.packages_distributions)


class Imports(NamedTuple):
    """The code that a world or a policy imports, directly or not."""

    modules: dict[str, str]
    """A digest of the file of each module of the user's."""
    libraries: dict[str, list[str]]
    """The versions of the installed packages that those import."""


def imports_of(name: str) -> Imports:
    """Follow the imports of the module in `package.module:name`, those inside functions too, and run none of them."""
    root = name.partition(":")[0]
    found, waiting, seen = Imports({}, {}), [root], set()
    while waiting:
        for spec in _specs_along(waiting.pop()):
            package = spec.name.partition(".")[0]
            if spec.name in seen or package in _PART_OF_BDI or not spec.has_location or spec.origin is None:
                continue
            seen.add(spec.name)
            file = Path(spec.origin)
            if package != root.partition(".")[0] and (versions := _installed_versions(package, file)) is not None:
                found.libraries.update({package: versions} if versions else {})
                break
            with suppress(OSError, SyntaxError, ValueError):  # an import of it would fail, and so fail the run
                found.modules[spec.name] = _digest_of(file)
                waiting += _names_imported(ast.parse(file.read_bytes()), spec.parent)
    return found


def plan_files_named_in(library: Library) -> list[str]:
    """Return digests of the plan files that a library's plans may load as they run, as with `.create_agent`."""
    waiting = [Path(source.file).resolve() for source in library.sources]
    seen, digests = set(waiting), []
    elsewhere = [*map(Path, os.environ.get(SEARCH_PATH, "").split(os.pathsep)), Path()]
    for file in filter(os.path.isfile, waiting):
        for name in _PLAN_FILE.findall(file.read_text(encoding="utf-8", errors="replace")):
            places = (folder / name for folder in dict.fromkeys([*(each.parent for each in waiting), *elsewhere]))
            other = next(filter(os.path.isfile, places), None)
            if other is not None and (other := other.resolve()) not in seen:
                seen.add(other)
                waiting.append(other)
                digests.append(_digest_of(other))
    return digests


def prefer_folder(folder: str) -> None:
    """Make the modules beside a spec importable, in preference to those of the same name beside earlier specs."""
    with _lock:
        if folder not in sys.path:
            sys.path.append(folder)
            _folders.add(folder)
        if folder in _folders and folder != next(each for each in sys.path if each in _folders):
            others = [each for each in sys.path if each in _folders and each != folder]
            sys.path[:] = [*(each for each in sys.path if each not in others), *others]
            if any(PathFinder.find_spec(name.partition(".")[0], [folder]) for name in _imported):
                _unload()


def unload_if_edited(modules: Mapping[str, str]) -> None:
    """Unload the user's modules, if the digest of one of these has changed since this process last used it."""
    with _lock:
        if any(_imported.get(name, digest) != digest for name, digest in modules.items()):
            _unload()
        _imported.update(modules)


def _unload() -> None:
    for name in _imported.keys() - {"__main__"}:
        while name:  # its packages hold it as an attribute
            sys.modules.pop(name, None)
            name = name.rpartition(".")[0]
    _imported.clear()
    importlib.invalidate_caches()


def _specs_along(name: str) -> Iterator[ModuleSpec]:
    """Yield the specs of `a`, `a.b` and `a.b.c`, as far as those are modules."""
    first, *rest = name.split(".")
    with suppress(ImportError, ValueError):
        spec = find_spec(first)
        for part in rest:
            if spec is None:
                return
            yield spec
            # By its last name alone, since with the full one a namespace package needs its parent to be imported.
            parent, spec = spec.name, PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
            if spec is not None:
                spec.name = f"{parent}.{part}"
        if spec is not None:
            yield spec


def _names_imported(tree: ast.AST, package: str | None) -> Iterable[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):
                    parent = resolve_name("." * level + (module or ""), package)
                    yield from (f"{parent}.{each.name}" for each in names)
            case ast.Call(ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(name)), *_]):
                with suppress(ImportError):
                    yield resolve_name(name, package)


def _installed_versions(package: str, file: Path) -> list[str] | None:
    """Return the versions of an installed package, none for the standard library, or None if it is the user's own."""
    if any(map(file.is_relative_to, [*site.getsitepackages(), site.getusersitepackages()])):
        return sorted(map(metadata.version, _distributions().get(package, ()))) or None
    return [] if package in sys.stdlib_module_names else None


def _digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:24]
