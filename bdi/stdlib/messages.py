"""Messages."""

from __future__ import annotations

import math

from bdi.compiler.message_kinds import MessageKind
from bdi.compiler.message_kinds import name_in as name_in
from bdi.messaging.mail import AWAITED
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.replies import ReplyWait
from bdi.stdlib.arguments import duration
from bdi.stdlib.registry import action
from bdi.terms.durations import as_milliseconds
from bdi.terms.term import LISTS, Term, Terms, Text

QUESTIONS = frozenset({"askOne", "askAll", "askHow"})


@action(".send", ends_turn=True, step_only=True, message_at=1)
def send(core: MemberCore, to: Term, kind: MessageKind, args: Terms, reply: Term = None, timeout: Term = None) -> None:
    """`.send(Receiver, Performative, Content)`: send a message to an agent, or to each in a list.

    The performatives are `tell`, `untell`, `achieve`, `unachieve`, `askOne`, `askAll`, `tellHow`, `untellHow`,
    `askHow` and `signal`. With a fourth argument a question waits for its answer, for at most as many milliseconds
    as a fifth gives; any other message is a reply to the message with that id.
    """
    if core.intention.owner is not None and kind.performative not in QUESTIONS:  # asking again does no harm
        core.note_step(".send", 3 if reply is None else 4)
    mailbox = core.mailbox
    if reply is None and isinstance(to, Text):
        mailbox.hand_over(to, mailbox.write(kind, args))
        return
    is_to_list, receivers = isinstance(to, LISTS), []
    for each in to if is_to_list else (to,):
        receivers.append(mailbox.addressee(each if isinstance(each, Text) else name_in(each, "a receiver")).name)
    if reply is not None and kind.performative in QUESTIONS:
        mail = mailbox.write(kind, args, mailbox.registry.next_id(AWAITED))
        seconds = math.inf if timeout is None else duration(as_milliseconds(timeout)) / 1000
        core.wait_for(ReplyWait(mail, receivers, reply, seconds, is_to_list))
    else:
        mail = mailbox.write(kind, args, "", "" if reply is None else name_in(reply, "a message's id"))
    for receiver in receivers:
        mailbox.send(receiver, mail)


@action(".broadcast", ends_turn=True, step_only=True, message_at=0)
def broadcast(core: MemberCore, kind: MessageKind, args: Terms) -> None:
    """`.broadcast(Performative, Content)`: send a message to every other agent."""
    mail = core.mailbox.write(kind, args)
    core.note_step(".broadcast", 2)
    for receiver in core.mailbox.registry.names():
        if receiver != core.name:
            core.mailbox.send(receiver, mail)
