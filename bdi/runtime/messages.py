"""Messages as the host sees them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bdi.runtime.outcomes import DONE, FAILED, Outcome
from bdi.terms.term import Terms
from bdi.terms.values import to_python


@dataclass(frozen=True, slots=True)
class Message:
    sender: str
    performative: str
    content: Any


def as_filter(accepts: Callable[[Message], bool]) -> Callable[[Terms], Outcome]:
    def check(parts: Terms) -> Outcome:
        sender, performative, content = parts
        try:
            return DONE if accepts(Message(str(sender), str(performative), to_python(content))) else FAILED
        except Exception as error:
            return Outcome.of(error)

    return check
