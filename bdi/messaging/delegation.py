"""Delegation as a joint intention: the half that asks, and the half that does the work.

The two halves share an id, and speak only by mail. Each ends once, and the one that ends first tells the other.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from bdi.core import intention_control
from bdi.core.failure import Failure
from bdi.core.intention import Intention, Wait
from bdi.core.scheduler import Timer
from bdi.core.waits import Sleep, TimedWait, TimeLimit
from bdi.messaging import replies
from bdi.messaging.mail import Mail
from bdi.messaging.replies import ReplyWait
from bdi.terms.literals import literal, literal_parts
from bdi.terms.numbers import NUMBERS
from bdi.terms.printing import show
from bdi.terms.term import Atom, Struct, Term, Terms, Text, struct
from bdi.terms.unification import detached, resolve

if TYPE_CHECKING:
    from bdi.lifecycle.goals import Principal
    from bdi.messaging.mailbox import MemberCore

JOINT = "job"
"""How the id of every message of a delegation starts."""
CIRCLE = "delegation_circle"
STOPPING = ("suspend", "withdraw")
"""The performatives that stop the partner's work. Their one term, if they have it, is the id of the reply to that."""
HARMLESS = "harmless"
"""Tells an asker on another node that the partner has no step for the goal that would be unsafe to take again."""
ANSWERS = ("achieved", "failed", "refuse", HARMLESS)
"""The performatives that go to the asker."""
_NO_TERMS = (math.inf, 0.5, 0.5, 0)
PARTLY_DONE = "partly done"
"""Stands for the action in doubt when the partner was stopped at no particular step."""
ANY_GOAL = Atom("goal")
"""Stands for the goal in a message that its id says enough for."""
_MAX_CAUSE_LENGTH = 1000

Trail: TypeAlias = Sequence[tuple[str, str]]
"""The id and the partner of each delegation that waits for one from another node, nearest first."""


class Delegation(Wait):
    """The wait of a `.delegate` step. The limit on its partner's silence does not run while it is paused."""

    __slots__ = ("goal", "id", "is_paused", "limit", "may_have_effects", "partner", "principal", "terms", "trail")

    keeps_lock = False
    core: MemberCore

    def __init__(self, identity: str, partner: str, goal: Term, limit: float, principal: Principal | None) -> None:
        self.limit = TimeLimit(limit)
        self.id = identity
        self.partner = partner
        self.goal = goal
        self.principal = principal
        self.terms = self._present_terms()
        self.is_paused = False
        self.trail: Trail = ()
        """It goes with a request to another node, so that a cycle is seen when it comes back."""
        self.may_have_effects = True
        """False if the partner has no step for this goal that would be unsafe to take again."""

    def start(self) -> None:
        mailbox, (name, args, _) = self.core.mailbox, literal_parts(self.goal)
        self.may_have_effects = mailbox.addressee(self.partner).may_act_on(f"+!{name}/{len(args)}")
        self.limit.start(self.core, Delegation.time_is_up, self)
        mailbox.registry.delegations[self.id] = self
        mailbox.registry.waits.add(self.id, (self.partner,))
        if self.principal is not None:
            self.principal.revision_callbacks = self.principal.revision_callbacks or {}
            self.principal.revision_callbacks[self.revise] = None
        if self.partner in mailbox.registry.remote:
            trail = [Text(part) for hop in self.trail for part in hop]
            self._tell("delegate", (self.depth(), self.limit_ends(), *trail))
        else:
            self._tell("delegate")

    def limit_ends(self) -> float:
        """Return the time at which the limit runs out, or infinity if there is none or it is paused."""
        return math.inf if self.limit.timer is None else self.limit.timer.time

    def depth(self) -> int:
        """Count the delegations in the chain that ends with this one."""
        above = self.principal
        while above is not None and not isinstance(above, DelegatedGoal):
            above = next((poster.principal for poster in getattr(above, "posters", ())), None)
        return 1 if above is None else above.depth + 1

    def revise(self) -> None:
        """Tell the partner if the deadline, priority, utility or urgency that it inherits has changed."""
        if (terms := self._present_terms()) != self.terms:
            self.terms = terms
            self._tell("revise")

    def pause(self) -> None:
        """Tell the partner of the first pause and the last resumption, since pauses can overlap."""
        if self.is_paused != bool(self.intention.pauses):
            self.is_paused = not self.is_paused
            if self.is_paused:
                self.limit.stop(self.core)
            else:
                self.limit.start(self.core, Delegation.time_is_up, self)
            self._tell("suspend" if self.is_paused else "resume")

    resume = pause

    def cancel(self) -> None:
        self._end()
        self._tell("withdraw")

    def time_is_up(self) -> None:
        """Withdraw the goal and fail the step, because the partner has been silent for too long."""
        self.cancel()
        message = f"{self.partner} said nothing of {show(self.goal)} for {self.limit.seconds:g} s"
        self._fail(Failure("partner_silent", message).in_doubt_about(self.action_in_doubt()))

    def action_in_doubt(self) -> str:
        arity = 2 if self.limit.seconds == math.inf else 3
        return self.core.unrepeatable(".delegate", arity) if self.may_have_effects else ""

    def reason(self) -> Term:
        return self.limit.reason(self.intention)

    def describe(self) -> str:
        return f"{self.core.mailbox.registry.located(self.partner)} to achieve {show(self.goal)}"

    def take(self, mail: Mail) -> None:
        """End the step with the partner's answer."""
        if mail.performative == HARMLESS:
            self.may_have_effects = False
            return
        self._end()
        if mail.performative != "achieved":
            _, error, message = mail.content.args
            failure, in_doubt = Failure(str(error), str(message)), "".join(mail.terms)
            if in_doubt == PARTLY_DONE:
                failure.in_doubt_about(self.action_in_doubt())
            else:
                failure.in_doubt = in_doubt  # the partner's message has explained it
            self._fail(failure)
        elif self.core.unify(_bare(self.goal), mail.content):
            self.core.wake(self.intention)
        else:
            self._fail(
                Failure("delegation_failed", f"{self.partner} achieved {show(mail.content)}, not {show(self.goal)}")
            )

    def notice_of_departure(self, name: str, why: str) -> Mail:
        """Make the message that fails this step because the partner is gone."""
        message = f"{name} is gone, so it won't achieve {show(self.goal)}"
        return failure_reply(name, self.id, self.goal, "partner_gone", message, PARTLY_DONE)

    def _present_terms(self) -> Terms:
        it = self.principal
        if it is None:
            return _NO_TERMS
        # The partner's own `takes` says whether the work is short of time.
        return it.deadline, it.priority, it.utility, int(it.is_urgent and not it.has_implied_urgency)

    def _tell(self, performative: str, more: Terms = ()) -> None:
        core, terms = self.core, () if performative in STOPPING else self.terms + more
        is_awaited = self.principal is not None and core.is_alive and core.mailbox.registry.is_up(self.partner)
        if performative in STOPPING and is_awaited:
            terms = (Text(replies.await_stop(core, self.intention, self.partner, self.goal)),)
        _send(core, self.partner, Mail(core.name, performative, self.goal, self.id, terms=terms))

    def _end(self) -> None:
        self.limit.stop(self.core)
        del self.core.mailbox.registry.delegations[self.id]
        if self.principal is not None and self.principal.revision_callbacks:
            self.principal.revision_callbacks.pop(self.revise, None)

    def _fail(self, failure: Failure) -> None:
        failure.code = detached((self.goal,))[0]
        self.core.wake_to_fail(self.intention, failure)


LimitedWait: TypeAlias = Sleep | TimedWait | ReplyWait | Delegation
"""The kinds of wait that have a `TimeLimit`."""


@dataclass(slots=True, eq=False, repr=False)
class DelegatedGoal:
    """A goal that is pursued for another agent. Its intention's managed goals inherit from it as from a parent."""

    core: MemberCore
    id: str
    asker: str
    goal: Term
    intention: Intention
    depth: int
    """How many delegations lead to it."""
    latest: float = math.inf
    highest_priority: float = 1
    may_be_urgent: bool = True
    trail: Trail = ()

    deadline: float = math.inf
    priority: float = 0
    utility: float = 0
    is_urgent: bool = False
    has_implied_urgency: bool = False
    revision_callbacks: dict[Callable[[], None], None] | None = None
    alarm: Timer | None = None
    is_paused_early: bool = False
    """It is paused for a `suspend` that has yet to be read."""

    def begin(self, terms: Terms) -> None:
        """Record the goal, on these terms, and set the timer for the latest deadline that the agent allows."""
        core = self.core
        core.mailbox.delegated_goals[self.id] = core.mailbox.delegated_intentions[self.intention] = self
        self.intention.done_callbacks += (self.conclude,)
        self._accept(terms)
        if self.latest < math.inf:
            self.alarm = core.scheduler.at(self.latest, DelegatedGoal.run_out, self)

    def pause_early(self) -> None:
        """Pause the goal before its first step, because a `suspend` is waiting in the mail."""
        self.is_paused_early = True
        self.core.pause(self.intention)

    def take(self, mail: Mail) -> None:
        """Act on a message from the asker: withdraw, suspend, resume or revise."""
        if self.intention not in self.core.mailbox.delegated_intentions:  # it has been given up
            return
        if mail.performative == "withdraw":
            self._drop()
        elif mail.performative == "suspend":
            if not self.is_paused_early:
                self.core.pause(self.intention)
            self.is_paused_early = False
        elif mail.performative == "resume":
            self.is_paused_early = is_stopped_by(self.core.mailbox.mail_behind(mail))
            if not self.is_paused_early:
                self.core.resume(self.intention)
        else:
            self._accept(mail.terms)
            self._hand_down(self.intention)
            for tell in self.revision_callbacks or ():
                tell()

    def conclude(self, intention: Intention, failure: Failure | None) -> None:
        """Tell the asker how the goal's intention has ended."""
        core = self.core
        if not self._end() or not core.is_alive:
            return
        if failure is not None:
            self._report(failure)
        elif intention.was_dropped:
            self._give_up(f"{core.name} dropped {show(self.goal)}")
        else:
            _send(core, self.asker, Mail(core.name, "achieved", self.goal, self.id))

    def run_out(self) -> None:
        """Give the goal up, because the time that this agent allows for it is over."""
        self._give_up(f"{self.core.name} ran out of the time that it allows for {show(self.goal)}")

    def _accept(self, terms: Terms) -> None:
        deadline, priority, utility, is_urgent = terms
        self.deadline = min(deadline, self.latest)
        self.priority, self.utility = min(priority, self.highest_priority), min(utility, self.highest_priority)
        self.is_urgent = bool(is_urgent) and self.may_be_urgent

    def _hand_down(self, intention: Intention) -> None:
        """Pass new terms on to the managed goals that the intention and its strands wait for."""
        if hasattr(intention.wait, "child"):
            self.core.lifecycle.ensure_engine().subgoals.inherit_again(intention.wait)  # type: ignore[arg-type]
        for strand in getattr(intention.wait, "strands", ()):
            self._hand_down(strand)

    def _report(self, failure: Failure) -> None:
        core = self.core
        if failure.exception is not None:
            core.log_warning(str(failure))
        place = f" ({failure.file}:{failure.line})" if failure.line else ""
        what = failure.message.removesuffix(f". {failure.advice}") if failure.advice else failure.message
        causes = map(str.strip, core.examine(core, failure) if core.examine else ())
        cause = " ".join([f"{what}{place}.", *causes, failure.advice]).rstrip()
        cause = cause if len(cause) <= _MAX_CAUSE_LENGTH else f"... {cause[-_MAX_CAUSE_LENGTH // 2 :]}"
        error = CIRCLE if failure.error == CIRCLE else "delegation_failed"
        message = f"{core.name} could not achieve {show(self.goal)}: {cause.removesuffix('.')}"
        _send(core, self.asker, failure_reply(core.name, self.id, self.goal, error, message, failure.in_doubt))

    def _give_up(self, message: str) -> None:
        """Drop the goal part of the way through, and tell the asker once its handlers have run."""
        news = failure_reply(self.core.name, self.id, self.goal, "delegation_failed", message, PARTLY_DONE)
        if teller := replies.then_tell(self.core, self.intention, self._drop, self.asker, news):
            # Until then the asker may still ask it to stop, and must wait for the same handlers.
            self.intention, self.core.mailbox.delegated_goals[self.id] = teller, self
            teller.done_callbacks += (self._told,)

    def _told(self, *_: object) -> None:
        self._end()

    def _drop(self) -> None:
        self._end()
        intention_control.drop(self.core, self.intention)

    def _end(self) -> bool:
        """Forget the goal. Return False if it has ended already."""
        if self.alarm is not None:
            self.alarm.cancel()
        self.core.mailbox.delegated_intentions.pop(self.intention, None)
        return self.core.mailbox.delegated_goals.pop(self.id, None) is not None


def is_stopped_by(messages: Sequence[Mail]) -> bool:
    """Return True if these messages from an asker leave its goal suspended or withdrawn."""
    return next((each.performative in STOPPING for each in reversed(messages) if each.performative != "revise"), False)


def failure_reply(sender: str, identity: str, goal: Term, error: str, message: str, in_doubt: str = "") -> Mail:
    """Make the mail that fails a delegation. `in_doubt` is the action whose outcome is unknown, if there is one."""
    content = struct("impossible", (*detached((_bare(goal),)), Atom(error), Text(message)))
    return Mail(sender, "refuse" if error == "refused" else "failed", content, identity, terms=(Text(in_doubt),))


def refuse(core: MemberCore, request: Mail, error: str, message: str) -> None:
    """Answer a request to delegate with a refusal."""
    _send(core, request.sender, failure_reply(core.name, request.id, request.content, error, message))


def substitute_for(mail: Mail, cause: str) -> Mail:
    """Return a message that has no goal in it, to send in place of one whose goal can't go to another node."""
    if mail.performative == "achieved":
        message = f"{mail.sender} achieved the goal, but {cause}"
        return failure_reply(mail.sender, mail.id, ANY_GOAL, "delegation_failed", message, PARTLY_DONE)
    content = struct("impossible", (ANY_GOAL, *mail.content.args[1:])) if mail.performative in ANSWERS else ANY_GOAL
    return Mail(mail.sender, mail.performative, content, mail.id, terms=mail.terms)


def is_well_formed(mail: Mail) -> bool:
    """Return True if a message of a delegation has the content and the terms that its performative needs."""
    performative, content, terms = mail.performative, mail.content, mail.terms
    if performative in ("delegate", "revise", "resume"):
        count = 6 if performative == "delegate" else 4
        numbers, trail = terms[:count], terms[count:]
        if len(numbers) < count or not all(isinstance(each, NUMBERS) for each in numbers):
            return False
        if performative != "delegate":
            return not trail
        return isinstance(content, Struct | Atom) and len(trail) % 2 == 0 and all(type(each) is Text for each in trail)
    if performative in ("failed", "refuse") and not (isinstance(content, Struct) and len(content.args) == 3):
        return False
    return performative in (*ANSWERS, *STOPPING) and len(terms) <= 1 and all(type(each) is Text for each in terms)


def _bare(goal: Term) -> Term:
    goal = resolve(goal)
    return literal(*literal_parts(goal)[:2]) if getattr(goal, "annots", None) else goal


def _send(core: MemberCore, name: str, mail: Mail) -> None:
    """Send a message to a partner, unless it is gone."""
    if core.mailbox.registry.route(name) is not None:
        core.mailbox.send(name, mail)
