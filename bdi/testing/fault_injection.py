"""Calls that a test makes fail or run late. If such a call never comes, that is reported, since nothing was tested."""

from __future__ import annotations

import atexit
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bdi.testing.call_patterns import Pattern

_MAX_CALLS_SHOWN = 5


@dataclass(eq=False)
class InjectedFault:
    """A failure, a delay or a crash for one call of a fake. It is in `UNUSED` until that call comes."""

    pattern: Pattern
    call: int
    asked_as: str
    fails: bool = False
    delay: float = 0
    restart: Callable[[], None] | None = None
    """For a crash, what crashes the agents and restarts them."""
    has_effect: bool = True
    calls_seen: dict[str, None] = field(default_factory=dict)
    """The calls of its action so far, whether or not their arguments matched."""
    calls_to_go: int = field(init=False)

    def __post_init__(self) -> None:
        self.calls_to_go = self.call
        UNUSED[self] = None
        atexit.unregister(_warn_of_unused)  # so that it is registered only once
        atexit.register(_warn_of_unused)

    def unused_message(self) -> str:
        """Return a message that says that this fault was never used, and which calls there were instead."""
        cause = calls_made(self.pattern, self.calls_seen)
        if self.calls_to_go < self.call:
            cause = f"only {self.call - self.calls_to_go} of the calls matched"
        return f"{self.asked_as} was never used: {cause}"


UNUSED: dict[InjectedFault, None] = {}
"""The faults of all scenarios whose call has not come yet. The pytest plugin empties it after each test."""


def calls_made(pattern: Pattern, texts: Iterable[str]) -> str:
    """Return a phrase that lists the first few calls of the pattern's action, or says that there were none."""
    calls = list(texts)
    if not calls:
        return f"there was no call of {pattern.name}"
    more = ", ..." * (len(calls) > _MAX_CALLS_SHOWN)
    return f"the only calls of {pattern.name} were {', '.join(calls[:_MAX_CALLS_SHOWN])}{more}"


def _warn_of_unused() -> None:
    """Warn of unused faults as Python exits, since without pytest nothing marks the end of a test."""
    for fault in UNUSED:
        warnings.warn(fault.unused_message(), stacklevel=1)
