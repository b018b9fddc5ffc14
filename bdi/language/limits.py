"""How large a program may be. Each limit is far above real use, and docs/limits.md states them all."""

from __future__ import annotations

from bdi.model.errors import LoadError, Placed
from bdi.model.syntax import Node, children, variables

LARGEST_FILE = 50_000_000
"""In bytes. It also holds for a file together with all that it includes."""
MOST_INCLUDES = 1000
DEEPEST_INCLUDE = 50
DEEPEST_BLOCK = 20
DEEPEST_SUB_PLAN = 20
DEEPEST_NESTING = 80
LONGEST_NUMBER = 1000
# The time to compile a definition can grow as the product of these two.
MOST_JOINTS = 2000
"""The marks between steps and between conditions, and the blocks, in one definition."""
MOST_VARIABLES = 1000


def too_deep(at: Placed) -> LoadError:
    return LoadError(f"this is nested more than {DEEPEST_NESTING} levels deep", at)


def too_long(at: Placed) -> LoadError:
    return LoadError(f"one definition can have at most {MOST_JOINTS:,} steps and conditions; split it", at)


def require_within_limits(parts: list[Node]) -> None:
    """For the parts of one definition."""
    level, size = parts, 0
    for _ in range(DEEPEST_NESTING):
        parents, level = level, []
        size += len(parents)
        for parent in parents:
            level += children(parent)
        if not level:
            break
    else:
        raise too_deep(level[0])
    if size > MOST_VARIABLES and len(variables(*parts)) > MOST_VARIABLES:
        raise LoadError(f"one definition can have at most {MOST_VARIABLES:,} variables; split it", parts[0])
