"""Waiting for a reply from another agent: the answer to a question, or word that it has stopped delegated work.

A plan that is paused or dropped keeps its claims until its partner has stopped and has run its handlers. For a
partner on another node, it waits no longer than the system's `grace`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Self

from bdi.compiler.frames import BOTTOM, Frame
from bdi.core.failure import Failure
from bdi.core.intention import Intention, Wait
from bdi.core.waits import TimeLimit
from bdi.lifecycle.options import run_of
from bdi.messaging.mail import AWAITED, GONE, Mail, with_args
from bdi.terms.printing import show
from bdi.terms.term import Atom, Struct, Term, Terms, Var, make_list
from bdi.terms.unification import detached, unify_all

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore

TIMEOUT = Atom("timeout")
NO_LIMIT = TimeLimit(math.inf)  # it never changes, so waits can share it


class ReplyWait(Wait):
    """Waits for the answer to a question, from one agent or a list. Answers that come during a pause are kept."""

    __slots__ = ("answer", "answers", "args", "asked", "is_to_list", "limit", "mail")

    # With no __init__, one is made in half the time: see `prepare`.
    core: MemberCore
    mail: Mail
    args: Terms
    """The question's arguments as the plan has them. The receiver may bind the variables of those in the mail."""
    asked: dict[str, int]
    """Those who have not answered yet, each with the number of times that it was asked."""
    answer: Term
    answers: list[Term]
    is_to_list: bool
    limit: TimeLimit

    def prepare(self, mail: Mail, asked: Sequence[str], answer: Term, limit: TimeLimit, is_to_list: bool) -> Self:
        """Set up a new wait for the answers of these agents, and return it."""
        self.mail = mail
        self.args = mail.args
        self.asked = {asked[0]: 1} if len(asked) == 1 else dict(Counter(asked))
        self.answer = answer
        self.answers = []
        self.is_to_list = is_to_list
        self.limit = limit
        return self

    @property
    def question(self) -> Mail:
        """The question, as it was asked."""
        return self.mail if self.args is self.mail.args else with_args(self.mail, self.args)

    def start(self) -> None:
        registry = self.core.mailbox.registry
        registry.questions[self.mail.id] = self
        registry.waits.add(self.mail.id, self.asked)
        if self.limit is not NO_LIMIT:
            self.limit.start(self.core, type(self).time_is_up, self)
        if not self.asked:
            self._conclude(make_list(()))

    def pause(self) -> None:
        self.limit.stop(self.core)

    def cancel(self) -> None:
        if self.limit is not NO_LIMIT:
            self.limit.stop(self.core)
        self.core.mailbox.registry.questions.pop(self.mail.id, None)

    def take(self, sender: str, content: Term) -> None:
        """Take one agent's answer, and end the wait if it is the last."""
        # The one who was asked may have passed the question on.
        name = sender if sender in self.asked else next(iter(self.asked))
        self.asked[name] -= 1
        if not self.asked[name]:
            del self.asked[name]
        self.answers.append(content)
        if not self.asked:
            self._conclude(make_list(self.answers) if self.is_to_list else content)

    def take_by_position(self, mail: Mail) -> bool:
        """Cancel the wait and return True if the step gave a pattern for the one answer, and the arguments match it.

        Such a pattern can't tell what annotations the answer has, so the answer need not be made a term.
        """
        pattern = self.answer
        if not isinstance(pattern, Struct) or pattern.name != mail.kind.name or pattern.annots or self.is_to_list:
            return False
        if len(pattern.args) != len(mail.args) or not unify_all(pattern.args, mail.args, self.core.trail):
            return False
        self.cancel()
        return True

    def notice_of_departure(self, name: str, why: str) -> Mail:
        """Make the message that says that an agent which was asked is gone."""
        return Mail(name, GONE, Atom(why), in_reply_to=self.mail.id)

    def give_up_on(self, name: str, why: str) -> None:
        """Fail the question, since that agent won't answer. One with a time-out just runs out, as in Jason."""
        if name in self.asked and self.limit.seconds_left == math.inf:
            self._fail(f"{name} {why}, so it won't answer {show(self.question.content)}")

    def time_is_up(self) -> None:
        """End the wait with `timeout`, or for a list of agents with the answers so far."""
        self._conclude(make_list(self.answers) if self.is_to_list else TIMEOUT)

    def reason(self) -> Term:
        return self.limit.reason(self.intention)

    def describe(self) -> str:
        return f"{self._awaited()} to answer {show(self.question.content)}"

    def _awaited(self) -> str:
        return " and ".join(map(self.core.mailbox.registry.located, self.asked))

    def _conclude(self, answer: Term) -> None:
        if type(self.answer) is Var and self.answer.ref is None:
            self.answer.ref = answer  # mail can't hold this variable, which `unify` would search it for
        elif not self.core.unify(self.answer, answer):
            self._fail(f"the answer {show(answer)} does not match {show(self.answer)}")
            return
        self.cancel()
        self.core.wake(self.intention)

    def _fail(self, message: str) -> None:
        self.cancel()
        self.core.wake_to_fail(self.intention, Failure("ask_failed", message))


class PartnerStopping(ReplyWait):
    """Waits for a partner to say that it has stopped working on a delegated goal, or to be gone."""

    __slots__ = ()

    is_stand_in = True

    def describe(self) -> str:
        return f"{self._awaited()} to stop work on {show(self.question.content)}"

    def give_up_on(self, name: str, why: str) -> None:
        """End the wait, because the partner is gone or its node is down."""
        self._conclude(Atom("gone"))

    def time_is_up(self) -> None:
        """End the wait with a warning, because the partner may still be at work."""
        self.core.log_warning(f"no longer waits for {self.describe()}: the grace of {self.limit.seconds:g} s is over")
        super().time_is_up()


def await_stop(core: MemberCore, delegator: Intention, partner: str, goal: Term) -> str:
    """Start an intention that holds the delegating plan's claims. Return the id of the reply that ends it."""
    stand_in = core.start(BOTTOM)
    question = Mail(core.name, "askOne", detached((goal,))[0], f"{AWAITED}-{core.name}-{stand_in.id}")
    # Word from another node may never come. A partner in this process is waited for as a subgoal is.
    limit = TimeLimit(core.mailbox.registry.grace) if partner in core.mailbox.registry.remote else NO_LIMIT
    wait = stand_in.wait = PartnerStopping().prepare(question, [partner], Var(), limit, is_to_list=False)
    wait.core, wait.intention, wait.order = core, stand_in, next(core.scheduler.serial)
    stand_in.blocks += 1
    wait.start()
    if run := run_of(delegator):
        core.lifecycle.ensure_engine().execution.outlast(
            run, stand_in, "delegated work", may_run_on=True, may_be_late=True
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
    if engine is not None and core.scheduler.sharing_group is not None:
        for handler in handlers:  # its subgoal may be waiting already for what the delegator held
            engine.ask.check_deadlock(handler)
            core.mark_dirty()
    return teller


def tell_partner(core: MemberCore, frame: Frame) -> Frame:
    """Run a frame that holds a message, by sending it to its agent unless that is gone."""
    _, then, receiver, mail = frame
    partner = core.mailbox.registry.route(receiver)
    if partner is not None and mail.in_reply_to:  # that work has stopped is no news for subscribers
        partner.deliver(mail)
    elif partner is not None:
        core.mailbox.send(receiver, mail)
    rest: Frame = then
    return rest
