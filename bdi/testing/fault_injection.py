"""Calls that a test has asked to go wrong. One that never comes would let the test pass untried, so it is reported."""

from __future__ import annotations

import atexit
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bdi.testing.fakes import Pattern

_MAX_CALLS_SHOWN = 5


@dataclass(eq=False)
class InjectedFault:
    """One call that goes otherwise than its fake says: it fails, or takes longer."""

    pattern: Pattern
    call: int
    asked_as: str
    fails: bool = False
    delay: float = 0
    calls_seen: dict[str, None] = field(default_factory=dict)
    """Of its action, with any arguments."""
    calls_to_go: int = field(init=False)

    def __post_init__(self) -> None:
        self.calls_to_go = self.call

    def complaint(self) -> str:
        cause = calls_made(self.pattern, self.calls_seen)
        if self.calls_to_go < self.call:
            cause = f"only {self.call - self.calls_to_go} of the calls matched"
        return f"{self.asked_as} was never used: {cause}"


UNUSED: dict[InjectedFault, None] = {}
"""Of all scenarios. The pytest plugin empties it after each test."""


def calls_made(pattern: Pattern, texts: Iterable[str]) -> str:
    calls = list(texts)
    if not calls:
        return f"there was no call of {pattern.name}"
    more = ", ..." * (len(calls) > _MAX_CALLS_SHOWN)
    return f"the only calls of {pattern.name} were {', '.join(calls[:_MAX_CALLS_SHOWN])}{more}"


@atexit.register
def _warn_of_unused() -> None:
    """Without pytest there is no telling when a test is over."""
    for fault in UNUSED:
        warnings.warn(fault.complaint(), stacklevel=1)
