"""Loads and checks libraries, and shares what is compiled from one among all the agents that use it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import TypeVar

from bdi.collector import collector_paused
from bdi.compiler.builtins import Builtin, Form
from bdi.compiler.checks import HostCall
from bdi.compiler.program import Program, check
from bdi.core.evaluator import Evaluator
from bdi.host.actions.signatures import MAX_ARGUMENTS
from bdi.language.loader import parse_library, read_library
from bdi.model import Library
from bdi.model.definitions import Definition
from bdi.stdlib import CATALOGUE
from bdi.terms.term import Term, make_list
from bdi.terms.unification import unify_each

Result = TypeVar("Result")
_LIBRARIES_KEPT = 32
_NONE: frozenset[str] = frozenset()


class _Same:
    """A library as a cache key. Hashing the library itself would walk all of it."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def __hash__(self) -> int:
        return id(self.library)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.library is self.library


def cached_by_library(function: Callable[[Library], Result]) -> Callable[[Library], Result]:
    """Make a function of a library keep its results for the libraries that were used last."""
    cached = lru_cache(_LIBRARIES_KEPT)(lambda same: function(same.library))
    return wraps(function, updated=())(lambda library: cached(_Same(library)))


@collector_paused()
def load(path: str | os.PathLike[str], folders: Sequence[Path] = ()) -> Library:
    """Read a plan file. Raises `LoadError`, which names the file, the line, the column and the cause.

    An include that is not beside the file is looked for in the folders.
    """
    library = read_library(path, folders)
    host_calls(library)
    return library


@collector_paused()
def parse(text: str) -> Library:
    """Read a library from text, as `load` does from a file. Includes are found from the current folder."""
    library = parse_library(text)
    host_calls(library)
    return library


def load_once(file: str, folders: Sequence[Path]) -> Library:
    """Load a file from the first folder that has it. While the file is unchanged, return the same library."""
    path = next((folder / file for folder in folders if os.path.isfile(folder / file)), None)
    return load(folders[0] / file) if path is None else _load_version(path, tuple(folders), path.stat().st_mtime_ns)


@lru_cache(_LIBRARIES_KEPT)
def _load_version(path: Path, folders: tuple[Path, ...], _modified: int) -> Library:
    return load(path, folders)


def program_for(library: Library, functions: frozenset[str] = _NONE, predicates: frozenset[str] = _NONE) -> Program:
    """Return the shared program for a library, given the keys of the host's functions and its predicates' names."""
    program = _program(_Same(library), functions)
    return _with_predicates(program, predicates) if predicates else program


@cached_by_library
def host_calls(library: Library) -> list[tuple[Definition, HostCall]]:
    """Check the library, and list each use of a name that only the host can supply."""
    return check(library, CATALOGUE)


@lru_cache(_LIBRARIES_KEPT)
def _program(same: _Same, functions: frozenset[str]) -> Program:
    with collector_paused():
        host_calls(same.library)
        return Program(same.library, CATALOGUE, functions)


@lru_cache(_LIBRARIES_KEPT)
def _with_predicates(program: Program, names: frozenset[str]) -> Program:
    """Return the program with each of the host's predicates compiled as an internal action that searches."""
    vocabulary = program.vocabulary
    searches = {name: Builtin(name, partial(_search, name), Form.SEARCH, range(MAX_ARGUMENTS + 1)) for name in names}
    catalogue = replace(vocabulary.catalogue, actions={**vocabulary.catalogue.actions, **searches})
    return Program(program.library, catalogue, vocabulary.host_functions)


def _search(name: str, core: Evaluator, *args: Term) -> Iterator[None]:
    return unify_each(make_list(args), core.functions[name](*args), core.trail)
