"""Keeping a plan's claims until the partner that it delegated to has stopped, and has run its handlers."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING

from bdi.compiler.frames import BOTTOM, Frame
from bdi.core.intention import Intention
from bdi.messaging.mail import AWAITED, Mail
from bdi.messaging.replies import ReplyWait
from bdi.terms.term import Atom, Term, Var

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore


class PartnerStopping(ReplyWait):
    """Waits for a partner to say that it has stopped working on a delegated goal, or to be gone."""

    __slots__ = ()

    is_stand_in = True

    def describe(self) -> str:
        return f"{' and '.join(self.asked)} to stop"

    def _fail(self, message: str) -> None:
        self._conclude(Atom("gone"))


def await_stop(core: MemberCore, delegator: Intention, partner: str, goal: Term) -> str:
    """Start an intention that holds the delegating plan's claims. Return the id of the reply that ends it."""
    stand_in = core.start(BOTTOM)
    question = Mail(core.name, "askOne", goal, f"{AWAITED}-{core.name}-{stand_in.id}")
    wait = stand_in.wait = PartnerStopping(question, [partner], Var(), math.inf, is_to_list=False)
    wait.core, wait.intention, wait.order = core, stand_in, next(core.scheduler.serial)
    stand_in.blocks += 1
    wait.start()
    if delegator.owner is not None:
        core.lifecycle.ensure_engine().execution.outlast(
            delegator.owner, stand_in, "delegated work", may_run_on=True, may_be_late=True
        )
    return question.id


def stopped(core: MemberCore, identity: str) -> Mail:
    """Make the reply that `await_stop` waits for."""
    return Mail(core.name, "tell", Atom("stopped"), in_reply_to=identity)


def then_tell(
    core: MemberCore, worker: Intention | None, stop: Callable[[], object], receiver: str, mail: Mail
) -> Intention | None:
    """Call `stop`, which pauses or drops the worker, and send the mail once its handlers and actions have ended.

    Return the intention that will send it, or None if it has been sent already.
    """
    engine, newest = core.lifecycle.engine, next(reversed(core.intentions), 0)
    handlers = []
    if engine is not None and worker is not None:
        child = getattr(worker.wait, "child", None)
        handlers = [*engine.handlers.awaited.get(worker, ()), *(child.handlers if child else ())]
    stop()
    if engine is not None:
        engine.drain()
    started = takewhile(lambda each: each.id > newest, reversed(core.intentions.values()))
    awaited = [each for each in started if each.turns_left is not None or (each.wait and each.wait.is_stand_in)]
    awaited += [handler.intention for handler in handlers if not handler.intention.has_ended]
    awaited += [worker] if worker is not None and worker.frame[0] is tell_partner else []
    frame = (tell_partner, BOTTOM, receiver, mail)
    if not awaited:
        tell_partner(core, frame)
        return None
    teller = core.start(frame)
    teller.turns_left = 1  # as a handler, it goes on while the agent is being paused or closed
    for each in awaited:
        core.hold_until_ended(teller, each)
    return teller


def tell_partner(core: MemberCore, frame: Frame) -> Frame:
    """Run a frame that holds a message, by sending it to its agent unless that is gone."""
    _, then, receiver, mail = frame
    partner = core.mailbox.registry.members.get(receiver)
    if partner is not None and mail.in_reply_to:  # that work has stopped is no news for subscribers
        partner.mailbox.deliver(mail)
    elif partner is not None:
        core.mailbox.send(receiver, mail)
    rest: Frame = then
    return rest
