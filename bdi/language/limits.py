"""How large a program may be. Each limit is far above real use, and docs/reference/limits.md states them all."""

from __future__ import annotations

from bdi.model.errors import LoadError, Placed
from bdi.model.syntax import Node, Number, children, variables

MAX_FILE_SIZE = 50_000_000
"""In bytes. It also holds for a file together with all that it includes."""
MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 50
MAX_BLOCK_DEPTH = 20
MAX_SUB_PLAN_DEPTH = 20
MAX_NESTING_DEPTH = 80
MAX_NUMBER_LENGTH = 1000
# The time to compile a definition can grow as the product of these two.
MAX_SEPARATORS = 2000
"""The marks between steps and between conditions, and the blocks, in one definition."""
MAX_VARIABLES = 1000


def too_deep(at: Placed) -> LoadError:
    """Build the error for a term that is nested past `MAX_NESTING_DEPTH`."""
    return LoadError(f"this is nested more than {MAX_NESTING_DEPTH} levels deep", at)


def too_long(at: Placed) -> LoadError:
    """Build the error for a definition with more than `MAX_SEPARATORS` steps and conditions."""
    return LoadError(f"one definition can have at most {MAX_SEPARATORS:,} steps and conditions; split it", at)


def require_within_limits(parts: list[Node]) -> None:
    """Raise `LoadError` if one definition's parts are nested too deeply or have too many variables."""
    level, size, depth = parts, 0, 0
    while level:
        if (depth := depth + 1) > MAX_NESTING_DEPTH:
            raise too_deep(level[0])
        parents, level = level, []
        size += len(parents)
        for parent in parents:
            if type(parent) is not Number:
                level += children(parent)
    if size > MAX_VARIABLES and len(variables(*parts)) > MAX_VARIABLES:
        raise LoadError(f"one definition can have at most {MAX_VARIABLES:,} variables; split it", parts[0])
