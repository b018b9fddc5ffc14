"""A message between agents."""

from __future__ import annotations

import enum
from functools import lru_cache

from bdi.compiler.message_kinds import keyed, message_kind
from bdi.terms.literals import literal
from bdi.terms.term import Atom, Struct, Term, Terms, agent_name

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


class Mail:
    """One message, as plain data. Once it is sent, its content shares no variable with anyone.

    The content is kept as a `kind` and `args`, which is how both plans and beliefs want it.
    """

    __slots__ = ("args", "arrived", "id", "in_reply_to", "kind", "sender", "source", "terms")

    def __init__(
        self,
        sender: str,
        performative: str,
        content: Term,
        id: str = "",
        in_reply_to: str = "",
        terms: Terms = (),
        *,
        arrived: float = 0,
    ) -> None:
        self.sender = sender
        """A member's name is a plain `str`, and an outsider's is an `Atom`."""
        if type(sender) is Atom:  # its content is marked in place when it is read, so it must stay one term
            self.kind, self.args, self.source = message_kind(performative, None, 1), (content,), ()
        else:
            self.kind, self.args = keyed(performative, content)
            self.source = source_of(sender)
        self.id = id
        self.in_reply_to = in_reply_to
        self.terms = terms
        """Of a delegation: its deadline, priority, utility and urgency. Its other messages say what they put here."""
        self.arrived = arrived
        """When it was put in the mailbox. A time-out waits for what arrived before it to be read."""

    source: Terms
    """The annotations that name a sender who is a member."""

    @property
    def performative(self) -> str:
        """What the sender wants done with the content, such as `tell`."""
        return self.kind.performative

    @property
    def content(self) -> Term:
        """The content, as one term."""
        return self.args[0] if self.kind.name is None else literal(self.kind.name, self.args)


class BlankMail(Mail):
    """A `Mail` whose maker sets each field, which takes half the time of a call of `__init__`."""

    __slots__ = ()

    __init__ = object.__init__


class StepMail(BlankMail):
    """A `BlankMail` from a plan's step or in answer to one, which has no `terms`."""

    __slots__ = ()

    terms: Terms = ()


def with_args(mail: Mail, args: Terms) -> Mail:
    """Return a copy of a message, with other arguments."""
    copy: Mail = BlankMail()
    copy.sender, copy.source, copy.kind = mail.sender, mail.source, mail.kind
    copy.id, copy.in_reply_to, copy.terms = mail.id, mail.in_reply_to, mail.terms
    copy.args, copy.arrived = args, 0
    return copy


@lru_cache(4096)
def source_of(sender: str) -> Terms:
    """Return the annotations that say that a belief or a goal is this member's."""
    return (Struct("source", (agent_name(sender),)),)
