"""Waiting for another agent's reply to a question."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

from bdi.core.failure import Failure
from bdi.core.intention import Wait
from bdi.core.waits import TimeLimit
from bdi.messaging.mail import GONE, Mail
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, make_list

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore

TIMEOUT = Atom("timeout")


class ReplyWait(Wait):
    """Waits for the answer to a question, from one agent or a list. Answers that come during a pause are kept."""

    __slots__ = ("answer", "answers", "asked", "is_to_list", "limit", "question")

    core: MemberCore

    def __init__(self, question: Mail, asked: list[str], answer: Term, seconds: float, is_to_list: bool) -> None:
        self.limit = TimeLimit(seconds)
        self.question = question
        self.asked = dict(Counter(asked))
        """Those who have not answered yet, each with the number of times that it was asked."""
        self.answer = answer
        self.answers: list[Term] = []
        self.is_to_list = is_to_list

    def start(self) -> None:
        registry = self.core.mailbox.registry
        registry.questions[self.question.id] = self
        registry.waits.add(self.question.id, self.asked)
        self.limit.start(self.core, ReplyWait.time_is_up, self)
        if not self.asked:
            self._conclude(make_list(()))

    def pause(self) -> None:
        self.limit.stop(self.core)

    def cancel(self) -> None:
        self.limit.stop(self.core)
        self.core.mailbox.registry.questions.pop(self.question.id, None)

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

    def notice_of_departure(self, name: str, why: str) -> Mail:
        """Make the message that says that an agent which was asked is gone."""
        return Mail(name, GONE, Atom(why), in_reply_to=self.question.id)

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
        return f"{' and '.join(self.asked)} to answer {show(self.question.content)}"

    def _conclude(self, answer: Term) -> None:
        if self.core.unify(self.answer, answer):
            self.cancel()
            self.core.wake(self.intention)
        else:
            self._fail(f"the answer {show(answer)} does not match {show(self.answer)}")

    def _fail(self, message: str) -> None:
        self.cancel()
        self.core.wake_to_fail(self.intention, Failure("ask_failed", message))
