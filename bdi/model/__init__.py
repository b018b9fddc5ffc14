"""The validated, immutable description of a program. It round-trips through JSON."""

from bdi.model.definitions import (
    Belief,
    ConditionalValue,
    Conflict,
    Function,
    Goal,
    InitialGoal,
    Lifetime,
    Motive,
    Plan,
    Repeatable,
    Resource,
    Single,
    Trigger,
)
from bdi.model.errors import LoadError
from bdi.model.library import Library

__all__ = [
    "Belief",
    "ConditionalValue",
    "Conflict",
    "Function",
    "Goal",
    "InitialGoal",
    "Library",
    "Lifetime",
    "LoadError",
    "Motive",
    "Plan",
    "Repeatable",
    "Resource",
    "Single",
    "Trigger",
]
