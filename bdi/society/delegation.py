"""Delegation as a joint intention: the half that asks, and the half that undertakes.

The two halves share an id, and speak only by mail. Each ends once, and the one that ends first tells the other.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bdi.execution import control
from bdi.execution.executor import logger
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.execution.scheduler import Timer
from bdi.execution.waits import Sleep
from bdi.society.mail import Mail
from bdi.terms.literals import literal, literal_parts
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, Terms, Text, struct
from bdi.terms.unification import detached, resolve

if TYPE_CHECKING:
    from bdi.lifecycle.goals import Principal
    from bdi.society.member import Member

JOINT = "job"
"""How the id of every message of a delegation starts."""
CIRCLE = "delegation_circle"
_NO_TERMS = (math.inf, 0.5, 0.5, 0)
_LONGEST_CAUSE = 1000


class Delegation(Sleep):
    """The step `.delegate`, waiting. The limit on its partner's silence does not run while it is paused."""

    __slots__ = ("goal", "id", "is_paused", "partner", "principal", "terms")

    keeps_lock = False
    mind: Member

    def __init__(self, identity: str, partner: str, goal: Term, limit: float, principal: Principal | None) -> None:
        super().__init__(limit)
        self.id = identity
        self.partner = partner
        self.goal = goal
        self.principal = principal
        self.terms = self._present_terms()
        self.is_paused = False

    def start(self) -> None:
        super().start()
        self.mind.society.delegations[self.id] = self
        self.mind.society.waits.add(self.id, (self.partner,))
        if self.principal is not None:
            self.principal.heirs += (self.revise,)
        self._tell("delegate")

    def revise(self) -> None:
        if (terms := self._present_terms()) != self.terms:
            self.terms = terms
            self._tell("revise")

    def pause(self) -> None:
        """It can be paused for two reasons at once, and the partner hears only of the first and the last."""
        if self.is_paused != bool(self.intention.pauses):
            self.is_paused = not self.is_paused
            (Sleep.cancel if self.is_paused else Sleep.start)(self)
            self._tell("suspend" if self.is_paused else "resume")

    resume = pause

    def cancel(self) -> None:
        self._end()
        self._tell("withdraw")

    def time_is_up(self) -> None:
        self.cancel()
        self._fail("partner_silent", f"{self.partner} said nothing of {show(self.goal)} for {self.seconds:g} s")

    def describe(self) -> str:
        return f"{self.partner} to achieve {show(self.goal)}"

    def take(self, mail: Mail) -> None:
        self._end()
        if mail.performative != "achieved":
            _, error, message = mail.content.args
            self._fail(str(error), str(message))
        elif self.mind.unify(_bare(self.goal), mail.content):
            self.mind.wake(self.intention)
        else:
            self._fail("delegation_failed", f"{self.partner} achieved {show(mail.content)}, not {show(self.goal)}")

    def notice_of_departure(self, name: str, why: str) -> Mail:
        """Make the message that fails this step because the partner is gone."""
        message = f"{name} is gone, so it won't achieve {show(self.goal)}"
        return bad_news(name, self.id, self.goal, "partner_gone", message)

    def _present_terms(self) -> Terms:
        it = self.principal
        return _NO_TERMS if it is None else (it.deadline, it.priority, it.utility, int(it.is_urgent))

    def _tell(self, performative: str) -> None:
        mail = Mail(self.mind.name, performative, self.goal, self.id, terms=self.terms)
        _send(self.mind, self.partner, mail)

    def _end(self) -> None:
        Sleep.cancel(self)
        del self.mind.society.delegations[self.id]
        if self.principal is not None:
            revise = self.revise
            self.principal.heirs = tuple([heir for heir in self.principal.heirs if heir != revise])

    def _fail(self, error: str, message: str) -> None:
        self.mind.wake_to_fail(self.intention, Failure(error, message, code=detached((self.goal,))[0]))


@dataclass(slots=True, eq=False, repr=False)
class Undertaking:
    """A goal that is pursued for another agent. To the managed goals of its intention, it stands for their parent."""

    mind: Member
    id: str
    asker: str
    goal: Term
    intention: Intention
    depth: int
    """How many delegations lead to it."""
    latest: float = math.inf
    highest_priority: float = 1
    may_be_urgent: bool = True

    deadline: float = math.inf
    priority: float = 0
    utility: float = 0
    is_urgent: bool = False
    heirs: tuple[Callable[[], None], ...] = ()
    alarm: Timer | None = None

    def begin(self, terms: Terms) -> None:
        mind = self.mind
        mind.undertakings[self.id] = mind.mandates[self.intention] = self
        self.intention.followers += (self.conclude,)
        self._accept(terms)
        if self.latest < math.inf:
            self.alarm = mind.scheduler.at(self.latest, Undertaking.run_out, self)

    def take(self, mail: Mail) -> None:
        if mail.performative == "withdraw":
            self._drop()
        elif mail.performative == "suspend":
            self.mind.pause(self.intention)
        elif mail.performative == "resume":
            self.mind.resume(self.intention)
        else:
            self._accept(mail.terms)
            self._hand_down(self.intention)
            for tell in self.heirs:
                tell()

    def conclude(self, intention: Intention, failure: Failure | None) -> None:
        mind = self.mind
        if not self._end() or not mind.is_alive:
            return
        if failure is not None:
            self._report(failure)
        elif intention.was_dropped:
            self._give_up("delegation_failed", f"{mind.name} dropped {show(self.goal)}")
        else:
            _send(mind, self.asker, Mail(mind.name, "achieved", self.goal, self.id))

    def run_out(self) -> None:
        self._drop()
        self._give_up("delegation_failed", f"{self.mind.name} ran out of the time that it allows for {show(self.goal)}")

    def _accept(self, terms: Terms) -> None:
        deadline, priority, utility, is_urgent = terms
        self.deadline = min(deadline, self.latest)
        self.priority, self.utility = min(priority, self.highest_priority), min(utility, self.highest_priority)
        self.is_urgent = bool(is_urgent) and self.may_be_urgent

    def _hand_down(self, intention: Intention) -> None:
        if hasattr(intention.wait, "child"):
            self.mind.lifecycle().subgoals.inherit_again(intention.wait)  # type: ignore[arg-type]
        for strand in getattr(intention.wait, "strands", ()):
            self._hand_down(strand)

    def _report(self, failure: Failure) -> None:
        mind = self.mind
        if failure.exception is not None:
            logger.warning("[%s] %s", mind.name, failure)
        place = f" ({failure.file}:{failure.line})" if failure.line else ""
        cause = " ".join(
            [f"{failure.message}{place}.", *map(str.strip, mind.examine(mind, failure) if mind.examine else ())]
        )
        cause = cause if len(cause) <= _LONGEST_CAUSE else f"... {cause[-_LONGEST_CAUSE // 2 :]}"
        error = CIRCLE if failure.error == CIRCLE else "delegation_failed"
        self._give_up(error, f"{mind.name} could not achieve {show(self.goal)}: {cause.removesuffix('.')}")

    def _give_up(self, error: str, message: str) -> None:
        _send(self.mind, self.asker, bad_news(self.mind.name, self.id, self.goal, error, message))

    def _drop(self) -> None:
        self._end()
        control.drop(self.mind, self.intention)

    def _end(self) -> bool:
        """False if it has ended already."""
        if self.alarm is not None:
            self.alarm.cancel()
        self.mind.mandates.pop(self.intention, None)
        return self.mind.undertakings.pop(self.id, None) is not None


def bad_news(sender: str, identity: str, goal: Term, error: str, message: str) -> Mail:
    content = struct("impossible", (*detached((_bare(goal),)), Atom(error), Text(message)))
    return Mail(sender, "refuse" if error == "refused" else "failed", content, identity)


def refuse(mind: Member, request: Mail, error: str, message: str) -> None:
    _send(mind, request.sender, bad_news(mind.name, request.id, request.content, error, message))


def _bare(goal: Term) -> Term:
    goal = resolve(goal)
    return literal(*literal_parts(goal)[:2]) if getattr(goal, "annots", None) else goal


def _send(mind: Member, name: str, mail: Mail) -> None:
    """A partner that is gone needs no telling."""
    partner = mind.society.members.get(name)
    if partner is not None and partner.is_alive:
        mind.send(name, mail)
