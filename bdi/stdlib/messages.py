"""Messages."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from bdi.compiler.message_kinds import QUESTIONS as QUESTIONS
from bdi.compiler.message_kinds import MessageKind
from bdi.compiler.message_kinds import name_in as name_in
from bdi.messaging.mail import AWAITED, Mail
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.replies import ReplyWait
from bdi.stdlib.arguments import duration
from bdi.stdlib.registry import action
from bdi.terms.durations import as_milliseconds
from bdi.terms.term import LISTS, Term, Terms, Text, one_or_many
from bdi.terms.unification import detached


def post(core: MemberCore, to: Term, kind: MessageKind, args: Terms) -> None:
    """Send a message that awaits no answer. Its arguments must share no variable with the plan."""
    mailbox = core.mailbox
    if core.has_extras and kind.performative not in QUESTIONS:  # asking again does no harm
        core.note_step(".send", 3)
    if isinstance(to, Text):
        mailbox.hand_over(to, mailbox.write(kind, args))
    else:
        _send_to_each(core, _names(core, to), mailbox.write(kind, args))


def ask(
    core: MemberCore, to: Term, kind: MessageKind, args: Terms, copy: Terms, answer: Term, timeout: Term = None
) -> None:
    """Send a question, and block the running intention until it is answered. `copy` is that of the arguments."""
    mailbox = core.mailbox
    names = (mailbox.addressee(to).name,) if isinstance(to, Text) else _names(core, to)
    mail = mailbox.write(kind, copy, mailbox.registry.next_id(AWAITED))
    seconds = math.inf if timeout is None else duration(as_milliseconds(timeout)) / 1000
    wait = ReplyWait(mail, names, answer, seconds, isinstance(to, LISTS))
    wait.args = args
    core.wait_for(wait)
    if len(names) == 1:
        mailbox.hand_over(names[0], mail)
    else:
        _send_to_each(core, names, mail)


def _names(core: MemberCore, to: Term) -> Sequence[str]:
    """List the names of the receivers, or fail the step if one of them is missing."""
    return [core.mailbox.addressee(name_in(each, "a receiver")).name for each in one_or_many(to)]


def _send_to_each(core: MemberCore, names: Iterable[str], mail: Mail) -> None:
    for name in names:
        core.mailbox.send(name, mail)


@action(".send", ends_turn=True, step_only=True, message_at=1, one_way=post, question=ask)
def send(core: MemberCore, to: Term, kind: MessageKind, args: Terms, reply: Term = None, timeout: Term = None) -> None:
    """`.send(Receiver, Performative, Content)`: send a message to an agent, or to each in a list.

    The performatives are `tell`, `untell`, `achieve`, `unachieve`, `askOne`, `askAll`, `tellHow`, `untellHow`,
    `askHow` and `signal`. With a fourth argument a question waits for its answer, for at most as many milliseconds
    as a fifth gives; any other message is a reply to the message with that id.
    """
    if reply is None:
        post(core, to, kind, args)
    elif kind.performative in QUESTIONS:
        ask(core, to, kind, args, detached(args), reply, timeout)
    else:
        core.note_step(".send", 4)
        _send_to_each(core, _names(core, to), core.mailbox.write(kind, args, "", name_in(reply, "a message's id")))


@action(".broadcast", ends_turn=True, step_only=True, message_at=0)
def broadcast(core: MemberCore, kind: MessageKind, args: Terms) -> None:
    """`.broadcast(Performative, Content)`: send a message to every other agent."""
    mail = core.mailbox.write(kind, args)
    core.note_step(".broadcast", 2)
    for receiver in core.mailbox.registry.names():
        if receiver != core.name:
            core.mailbox.send(receiver, mail)
