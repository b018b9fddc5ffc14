"""Messages."""

from __future__ import annotations

from bdi.compiler.message_kinds import QUESTIONS as QUESTIONS
from bdi.compiler.message_kinds import MessageKind
from bdi.compiler.message_kinds import name_in as name_in
from bdi.core.waits import TimeLimit
from bdi.messaging.mail import AWAITED
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.replies import NO_LIMIT, ReplyWait
from bdi.messaging.sending import post, receiver_names
from bdi.stdlib.arguments import duration
from bdi.stdlib.registry import action
from bdi.terms.durations import as_milliseconds
from bdi.terms.term import LISTS, Term, Terms
from bdi.terms.unification import detached


def ask(
    core: MemberCore, to: Term, kind: MessageKind, args: Terms, copy: Terms, answer: Term, timeout: Term = None
) -> None:
    """Send a question, and block the running intention until it is answered. `copy` is that of the arguments."""
    limit = NO_LIMIT if timeout is None else TimeLimit(duration(as_milliseconds(timeout)) / 1000)
    registry = core.mailbox.registry
    known = registry.addresses.get(to)
    asked = [core.mailbox.addressee(name).name for name in receiver_names(core, to)] if known is None else [known.name]
    mail = post(core, to, kind, copy, registry.next_id(AWAITED))
    wait = ReplyWait().prepare(mail, asked, answer, limit, known is None and isinstance(to, LISTS))
    wait.args = args
    core.wait_for(wait)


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
        post(core, to, kind, detached(args), in_reply_to=name_in(reply, "a message's id"), is_plain_send=False)


@action(".broadcast", ends_turn=True, step_only=True, message_at=0)
def broadcast(core: MemberCore, kind: MessageKind, args: Terms) -> None:
    """`.broadcast(Performative, Content)`: send a message to every other agent."""
    core.note_step(".broadcast", 2)
    for receiver in core.mailbox.registry.names():
        if receiver != core.name:
            post(core, receiver, kind, detached(args), is_plain_send=False)
