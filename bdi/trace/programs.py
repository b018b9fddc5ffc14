"""A program inside a trace, so that the trace can be explained after its files have changed or gone.

It is written as splices: for each part of a library, where the change starts, how much it removes and what it adds.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from pydantic import BaseModel

from bdi.compiler.program import Program
from bdi.trace.state_records import Data

Parts: TypeAlias = dict[str, Sequence[BaseModel]]


class ProgramVersion(NamedTuple):
    """A program as it was last written to a trace."""

    id: int
    parts: Parts
    functions: frozenset[str]


def parts_of(program: Program) -> Parts:
    """Return the parts of a program's library, with its rules as they stand. Facts have `belief` records instead."""
    parts: Parts = dict(program.library)
    clauses = [clause for key in sorted(program.vocabulary.derived) for clause in program.clauses_of(key)]
    return parts | {"beliefs": [rule for _, rule in clauses if rule is not None]}


def changes_between(before: Parts, after: Parts) -> Data:
    """Return the splice for each part that differs."""
    changes = {}
    for part, new in after.items():
        if (old := before.get(part, ())) is new:
            continue
        start = _shared(old, new)
        end = _shared(old[start:][::-1], new[start:][::-1])
        added = [each.model_dump(exclude_none=True, warnings=False) for each in new[start : len(new) - end]]
        if added or len(old) != len(new):
            changes[part] = {"at": start, "remove": len(old) - start - end, "add": added}
    return changes


def changed(parts: Data, changes: Data) -> Data:
    """Apply splices to the parts of a library, which are JSON values, and return the new parts."""
    result = dict(parts)
    for part, change in changes.items():
        old = parts.get(part, [])
        result[part] = old[: change["at"]] + change["add"] + old[change["at"] + change["remove"] :]
    return result


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (left, right) in pairs if left is not right), min(len(one), len(other)))
