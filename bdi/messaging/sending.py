"""Sending what a plan's step, or the answer to one, has to say: a kind of message, and its arguments."""

from __future__ import annotations

from bdi.compiler.message_kinds import QUESTIONS, MessageKind, name_in
from bdi.messaging.mail import Mail, StepMail, source_of
from bdi.messaging.mailbox import Mailbox, MemberCore
from bdi.terms.term import Term, Terms, one_or_many


def post(
    core: MemberCore,
    to: Term,
    kind: MessageKind,
    args: Terms,
    identity: str = "",
    in_reply_to: str = "",
    is_plain_send: bool = True,
) -> Mail:
    """Send a message to an agent, or to each in a list. Its arguments must share no variable with the plan.

    `is_plain_send` means that it is a step `.send/3`, which is noted as one that others can see.
    """
    mailbox = core.mailbox
    mail: Mail = StepMail()
    mail.sender = core.name
    mail.source = mailbox.source or _first_source(mailbox)
    mail.kind = kind
    mail.args = args
    mail.id = identity
    mail.in_reply_to = in_reply_to
    if core.has_extras and is_plain_send and kind.performative not in QUESTIONS:  # asking again does no harm
        core.note_step(".send", 3)
    if (receiver := mailbox.registry.addresses.get(to)) is None:
        mail.arrived = 0
        for name in receiver_names(core, to):
            mailbox.send(name, mail)
    else:
        receiver.deliver(mail)
        if core.observers.message_sent is not None:
            core.observers.message_sent(core, receiver.name, mail)
    return mail


def receiver_names(core: MemberCore, to: Term) -> list[str]:
    """List the receivers as a step names them, or fail the step if one of them is missing."""
    names = [each if isinstance(each, str) else name_in(each, "a receiver") for each in one_or_many(to)]
    for name in names:
        core.mailbox.addressee(name)
    return names


def _first_source(mailbox: Mailbox) -> Terms:
    mailbox.source = source_of(mailbox.name)
    return mailbox.source
