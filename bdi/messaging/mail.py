"""Messages between agents, and waiting for an answer to one."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bdi.core.failure import Failure
from bdi.core.waits import Sleep
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, Terms, make_list

if TYPE_CHECKING:
    from bdi.messaging.mailbox import MemberCore

AWAITED = "ask"
"""How the id of a question starts if its sender waits for the answer. Other ids start with `mid`."""
GONE = "gone"
"""The performative of the reply that is made for an agent that will never answer."""
TIMEOUT = Atom("timeout")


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
    """The content is a term, and is never turned into text. Once it is sent, it shares no variable with anyone."""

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


class ReplyWait(Sleep):
    """A question that was put to one agent, or to a list of them. Answers that come during a pause are kept."""

    __slots__ = ("answer", "answers", "asked", "is_to_list", "question")

    core: MemberCore

    def __init__(self, question: Mail, asked: list[str], answer: Term, seconds: float, is_to_list: bool) -> None:
        super().__init__(seconds)
        self.question = question
        self.asked = dict(Counter(asked))
        """Those who have not answered yet, each with the number of times that it was asked."""
        self.answer = answer
        self.answers: list[Term] = []
        self.is_to_list = is_to_list

    def start(self) -> None:
        self.core.mailbox.registry.questions[self.question.id] = self
        self.core.mailbox.registry.waits.add(self.question.id, self.asked)
        super().start()
        if not self.asked:
            self._conclude(make_list(()))

    def pause(self) -> None:
        super().cancel()

    def cancel(self) -> None:
        super().cancel()
        self.core.mailbox.registry.questions.pop(self.question.id, None)

    def take(self, sender: str, content: Term) -> None:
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
        """No answer will come from that agent. A question with a time-out just runs out, as it would in Jason."""
        if name in self.asked and self.seconds_left == float("inf"):
            self._fail(f"{name} {why}, so it won't answer {show(self.question.content)}")

    def time_is_up(self) -> None:
        self._conclude(make_list(self.answers) if self.is_to_list else TIMEOUT)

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
