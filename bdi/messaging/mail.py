"""A message between agents."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from bdi.terms.term import Term, Terms

AWAITED = "ask"
"""How the id of a question starts if its sender waits for the answer. Other ids start with `mid`."""
GONE = "gone"
"""The performative of the reply that is made for an agent that will never answer."""


class Verdict(enum.Enum):
    """What the host's filter makes of a message."""

    REFUSED = enum.auto()
    LIMITED = enum.auto()
    """It is accepted, but an outsider gets no more than it would with no filter."""
    TRUSTED = enum.auto()

    def __bool__(self) -> bool:
        return self is not Verdict.REFUSED


@dataclass(slots=True, eq=False)
class Mail:
    """One message. Its content stays a term, and once it is sent it shares no variable with anyone."""

    sender: str
    """A member's name is a plain `str`, and an outsider's is an `Atom`."""
    performative: str
    content: Term
    id: str = ""
    in_reply_to: str = ""
    terms: Terms = ()
    """Of a delegation: its deadline, priority, utility and urgency. Its other messages say what they put here."""
    arrived: float = field(default=0, kw_only=True)
    """When it was put in the mailbox. A time-out waits for what arrived before it to be read."""
