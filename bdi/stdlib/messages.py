"""Messages."""

from __future__ import annotations

import math

from bdi.messaging.mail import AWAITED, Mail
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.replies import ReplyWait
from bdi.stdlib.arguments import duration
from bdi.stdlib.registry import action
from bdi.terms.durations import as_milliseconds
from bdi.terms.term import LISTS, Atom, Term, TermError, Text, one_or_many

QUESTIONS = frozenset({"askOne", "askAll", "askHow"})


@action(".send", ends_turn=True, step_only=True)
def send(
    core: MemberCore, to: Term, performative: Term, content: Term, reply: Term = None, timeout: Term = None
) -> None:
    """`.send(Receiver, Performative, Content)`: send a message to an agent, or to each in a list.

    The performatives are `tell`, `untell`, `achieve`, `unachieve`, `askOne`, `askAll`, `tellHow`, `untellHow`,
    `askHow` and `signal`. With a fourth argument a question waits for its answer, for at most as many milliseconds
    as a fifth gives; any other message is a reply to the message with that id.
    """
    kind = str(performative) if type(performative) is Atom else name_in(performative, "a performative")
    if core.intention.owner is not None and kind not in QUESTIONS:  # asking again does no harm
        core.note_step(".send", 3 if reply is None else 4)
    if reply is None and isinstance(to, Text):
        core.mailbox.send(str(to), Mail(core.name, kind, content))
        return
    is_to_list = isinstance(to, LISTS)
    receivers = [core.mailbox.addressee(name_in(each, "a receiver")).name for each in one_or_many(to)]
    if reply is not None and kind in QUESTIONS:
        mail = Mail(core.name, kind, content, core.mailbox.registry.next_id(AWAITED))
        seconds = math.inf if timeout is None else duration(as_milliseconds(timeout)) / 1000
        core.wait_for(ReplyWait(mail, receivers.copy(), reply, seconds, is_to_list))
    else:
        mail = Mail(core.name, kind, content, in_reply_to="" if reply is None else name_in(reply, "a message's id"))
    for receiver in receivers:
        core.mailbox.send(receiver, mail)


@action(".broadcast", ends_turn=True, step_only=True)
def broadcast(core: MemberCore, performative: Term, content: Term) -> None:
    """`.broadcast(Performative, Content)`: send a message to every other agent."""
    mail = Mail(core.name, name_in(performative, "a performative"), content)
    core.note_step(".broadcast", 2)
    for receiver in core.mailbox.registry.members:
        if receiver != core.name:
            core.mailbox.send(receiver, mail)


def name_in(term: Term, role: str) -> str:
    """Return the name that an atom or a string gives. `role` says what it is for, in the error for any other term."""
    if isinstance(term, Text):
        return str(term)
    if getattr(term, "args", None) == ():  # a name with annotations
        return str(term.name)
    raise TermError(f"{role} must be an atom or a string, not {term!r}")
