"""How a field of a definition declares that it is a clause: its kind, range, default and help."""

from __future__ import annotations

import math
from enum import IntEnum, auto
from typing import NamedTuple, TypeAlias

Range: TypeAlias = tuple[float, float]
SHARE = (0.0, 1.0)
NOT_NEGATIVE = (0.0, math.inf)
AT_LEAST_ONE = (1.0, math.inf)
ANY_NUMBER = (-math.inf, math.inf)


class ClauseKind(IntEnum):
    """What follows a clause's keyword. A plan that is turned into a term has its clauses in this order."""

    CONDITION = auto()
    NUMBER = auto()
    NUMBER_IF = auto()
    """A number that may be followed by `if condition`."""
    STEPS = auto()
    WORD = auto()
    TEXT = auto()
    RESOURCES = auto()
    VARIABLES = auto()
    MOTIVE = auto()
    FLAG = auto()
    """Nothing follows the keyword."""


class ClauseInfo(NamedTuple):
    """All that the parser, the lifecycle, the editor and the reference know about a clause."""

    kind: ClauseKind
    usage: str
    """The keyword and a placeholder for its value, as in `cost C`."""
    help: str
    limits: Range | None = None
    """A number that has none is clamped to [0, 1]."""
    default: float | str | None = None
    """The number that the lifecycle uses, or words that say what happens without the clause."""
    words: tuple[str, ...] = ()
    """The words that it takes, such as `forever`."""
    is_time: bool = False
    """Its number is seconds, and so may have a unit."""
    generates: bool = False
    """It makes the agent create the goal by itself, so `adopt` can't give it."""
    field: str = ""
    """The name of the field that declares it. `Definition` fills it in."""

    @property
    def keyword(self) -> str:
        """The word that starts the clause."""
        return self.usage.partition(" ")[0]

    @property
    def forms(self) -> str:
        """Each way of writing the clause, in Markdown."""
        forms = [] if self.kind is ClauseKind.WORD else [self.usage]
        return ", ".join(f"`{form}`" for form in (*forms, *(f"{self.keyword} {word}" for word in self.words)))

    @property
    def range_text(self) -> str:
        """The numbers that it allows, in words. It is empty for a clause that takes no number."""
        if self.limits is None:
            return "clamped to between 0 and 1" if self.kind is ClauseKind.NUMBER_IF else ""
        low, high = self.limits
        if high < math.inf:
            return f"between {low:g} and {high:g}"
        return f"at least {low:g}" if low > -math.inf else "a number"

    def out_of_range(self, value: object) -> str:
        """Return the message for a value that the clause doesn't allow."""
        return f"{self.keyword} must be {self.range_text if self.limits else 'a number'}, but it is {value}"
