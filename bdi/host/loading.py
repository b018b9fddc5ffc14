"""Loads and checks libraries, and shares what is compiled from one among all the agents that use it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from bdi.collector import collector_paused
from bdi.compiler.checks import HostCall
from bdi.compiler.program import Program, check
from bdi.language.loader import parse_library, read_library
from bdi.model import Library
from bdi.model.definitions import Definition
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Achieve, Do, Literal, Number, is_operation, walk
from bdi.stdlib import CATALOGUE

_LIBRARIES_KEPT = 32


class _Same:
    """A library as a cache key. Hashing the library itself would walk all of it."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def __hash__(self) -> int:
        return id(self.library)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.library is self.library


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


def program_for(library: Library, functions: frozenset[str]) -> Program:
    """Return the shared program for a library, given the keys of the host's functions."""
    return _program(_Same(library), functions)


def host_calls(library: Library) -> list[tuple[Definition, HostCall]]:
    """Check the library, and list each use of a name that only the host can supply."""
    return _host_calls(_Same(library))


def used_as_functions(library: Library) -> set[str]:
    """List the names that can only be the host's functions, or that are no action and are compared as numbers."""
    calls = [call for _, call in host_calls(library)]
    compared = {
        side.full_name
        for node in walk(*library.definitions())
        if is_operation(node, "<", "<=", ">", ">=")
        or (is_operation(node, "==", "\\==") and Number in map(type, node.operands))
        for side in node.operands
        if isinstance(side, Literal)
    }
    compared -= {call.literal.full_name for call in calls if call.is_step}
    return compared | {call.literal.full_name for call in calls if not call.is_step}


def missing_host_calls(program: Program, actions: Collection[str]) -> dict[str, tuple[Definition, HostCall]]:
    """The first use of each action or function that the plans need and the host has not supplied, by its key."""
    return {
        key: use
        for key, use in program.shared[_first_uses].items()
        if not (use[1].is_step and use[1].literal.full_name in actions)
    }


def require_host_calls(program: Program, actions: Collection[str]) -> None:
    """Raise `LoadError` unless the host has supplied every action and function that the plans use."""
    if missing := missing_host_calls(program, actions):
        (definition, (literal, is_step)), *_ = missing.values()
        known = actions if is_step else program.vocabulary.host_functions
        cause = f"the agent has no {'action' if is_step else 'function'} {literal.key}"
        cause += did_you_mean(literal.full_name if is_step else literal.key, known)
        if literal.name.startswith("."):
            cause = no_such_internal(literal.name, is_step, {*actions, *program.vocabulary.host_functions})
        for clause in [clause for clause, amount in definition.amounts().items() if amount is literal]:
            cause = f"{clause} must be a number, not the name {literal.name}; {cause}"
        if is_step and could_be_a_goal(program, literal):
            cause += f"; to post the goal, write !{literal.name}"
        elif is_step and f".{literal.name}" in program.vocabulary.catalogue.actions:
            cause += f"; the internal action is .{literal.name}"
        if len(missing) > 1:
            cause += f" (in all, the host must supply {', '.join(missing)})"
        raise program.library.with_source_line(definition.error(cause, literal))


def no_such_internal(name: str, is_step: bool, supplied: Iterable[str]) -> str:
    """Say that nothing answers to a name with a leading dot. `supplied` are the host's names, or their keys."""
    known = [*(CATALOGUE.actions if is_step else CATALOGUE.functions), *sorted(key.split("/")[0] for key in supplied)]
    if name in known:
        return f"{name} is not a function of that many arguments"
    return f"there is no {'internal action' if is_step else 'function'} {name}{did_you_mean(name, known)}"


def could_be_a_goal(program: Program, step: Literal) -> bool:
    """Tell whether a step may lack its `!`. It doesn't if the plans for that goal come down to the same action."""
    keys = [step.key]
    seen = set(keys)
    for key in keys:
        for node in walk(*program.plans_for(f"+!{key}")):
            if isinstance(node, Do) and isinstance(node.formula, Literal) and node.formula.name == step.name:
                return False
            if isinstance(node, Achieve) and isinstance(node.goal, Literal) and node.goal.key not in seen:
                seen.add(node.goal.key)
                keys.append(node.goal.key)
    return any(isinstance(plan.trigger.literal, Literal) for plan in program.plans_for(f"+!{step.key}"))


def _first_uses(program: Program) -> dict[str, tuple[Definition, HostCall]]:
    uses: dict[str, tuple[Definition, HostCall]] = {}
    for definition, call in host_calls(program.library):
        earlier = uses.get(call.literal.key)
        if not program.vocabulary.is_function(call.literal) and (earlier is None or earlier[1].is_step > call.is_step):
            uses[call.literal.key] = definition, call
    return uses


@lru_cache(_LIBRARIES_KEPT)
def _host_calls(same: _Same) -> list[tuple[Definition, HostCall]]:
    return check(same.library, CATALOGUE)


@lru_cache(_LIBRARIES_KEPT)
def _program(same: _Same, functions: frozenset[str]) -> Program:
    with collector_paused():
        _host_calls(same)
        return Program(same.library, CATALOGUE, functions)
