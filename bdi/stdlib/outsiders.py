"""Checks and handlers for messages from outside the system that no filter has trusted. See docs/guides/trust.md."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.runtime import UNTRUSTED, PlanFailure, untrusted
from bdi.core import intention_control
from bdi.core.outsider_terms import is_plain_name, require_own_belief, sourced_parts, sources_in
from bdi.lifecycle.messages import Regroup
from bdi.lifecycle.reasons import Reason
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.annotations import with_nested_source
from bdi.stdlib.beliefs import has_solution, stored_belief
from bdi.stdlib.intentions import goals_matching
from bdi.terms import operators
from bdi.terms.literals import from_outsider, has_source, literal, literal_parts, outside_source
from bdi.terms.term import Atom, Struct, Term, Terms, Text, Var, agent_name, mark_as_outsiders, one_or_many, subterms

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal

_FLAT = frozenset({int, float, Text, Atom})
_FORMULAS = (operators.LOGIC | operators.RELATIONS) - {"=.."}


@lru_cache(4096, typed=True)
def as_sender(name: str) -> str:
    """Return the name as the `sender` of an outsider's mail. It is an atom, where a member's is a plain `str`."""
    sender: str = from_outsider(name)[0].args[0]
    return sender


def require_free_name(name: str, members: Container[str]) -> None:
    """Refuse a sender's name that would pass for the agent, its senses or a member."""
    if name in ("self", "percept") or name in members:
        whose = "a member of the system" if name in members else "the agent's own beliefs"
        raise PlanFailure(UNTRUSTED, f"an outsider can't be named {name}, which stands for {whose}")


def require_allowed(sender: str, performative: str, content: Term) -> None:
    """Refuse a message that only a filter can allow."""
    if performative not in HANDLERS:
        allowed = f"without a filter that allows more, it can send {', '.join(HANDLERS)}"
        raise PlanFailure(UNTRUSTED, f"the outsider {sender} can't send {performative}; {allowed}")
    if type(content) is Struct and _FLAT.issuperset(map(type, content.args)) and is_plain_name(content.name):
        return
    for term in one_or_many(content):
        if isinstance(term, Text) and not is_plain_name(term):
            raise untrusted(term, sender, "a goal or a belief")
    for term in subterms(content):
        if isinstance(term, Struct) and not (is_plain_name(term.name) or term.name in _FORMULAS):
            raise untrusted(term, sender, "a plan, a rule, an operator or an internal action")
        # A variable matches anything: a told `trusted(_)` would trust all, and `!login(_)` would know any password.
        if type(term) is Var and performative in ("tell", "achieve"):
            raise untrusted(content, sender, "a goal or a belief with a variable in it")


def mark_all(term: Term, sender: str) -> None:
    """Mark each name and string in a new term as the sender's, and nest any source in it under the sender's own."""
    for part in subterms(term):
        mark_as_outsiders(part, sender)
        if isinstance(part, Struct) and part.annots and has_source(part.annots):
            part.annots = with_nested_source(part.annots, as_sender(sender))


def _literals(mail: Mail, operator: str = "") -> Iterator[tuple[str, Terms, Terms]]:
    """Yield the key, the arguments and the annotations of the content, or of each item if it is a list."""
    for term in one_or_many(mail.content):
        name, args, annots = sourced_parts(term)
        yield f"{operator}{name}/{len(args)}", args, annots


def _tell(core: MemberCore, mail: Mail) -> None:
    beliefs = list(_literals(mail))
    for belief in beliefs:
        require_own_belief(core, *belief)
    for belief in beliefs:
        core.updates.believe(*belief)


def _untell(core: MemberCore, mail: Mail) -> None:
    for key, args, annots in _literals(mail):
        if (fact := stored_belief(core, key, args, annots)) is not None:
            require_own_belief(core, key, fact.args, annots)
            core.updates.withdraw(core.beliefs[key], fact, annots)


def _achieve(core: MemberCore, mail: Mail) -> None:
    for goal in list(_literals(mail, "+!")):
        core.post(*goal, _request_from(mail.sender))


@lru_cache(4096)
def _request_from(sender: str) -> Frame:
    return frames.request_from(agent_name(sender))


def _unachieve(core: MemberCore, mail: Mail) -> None:
    for term in one_or_many(mail.content):
        plain, managed = goals_matching(core, literal(*literal_parts(term)[:2]))
        for stacked in plain:
            if frames.requester_of(stacked.intention.frame) == mail.sender:
                intention_control.drop(core, stacked.intention)
        for goal in managed:
            _withdraw(core, goal, str(mail.sender))


def _withdraw(core: MemberCore, goal: LiveGoal, sender: str) -> None:
    """Take back one request for a managed goal. The goal goes on while anyone else wants it."""
    engine, sources, (own,) = core.lifecycle.ensure_engine(), sources_in(goal.annots), from_outsider(sender)
    if not goal.is_independent or own not in sources:
        return
    if len(sources) > 1:
        goal.annots = tuple([annot for annot in goal.annots if sources_in((annot,)) != (own,)])
    elif outside_source(goal.annots) and (goal.spec.key, goal.label.args) not in engine.generator.cues:
        goal.is_independent = False
        engine.ask.check_worth(goal)
        engine.send(Regroup(goal, Reason("poster_changed")))


def _ask(core: MemberCore, mail: Mail) -> None:
    """Run the plan for a question that the beliefs don't answer. There is no mailbox to send an answer to."""
    is_answered = has_solution(core, mail.content)
    if mail.performative == "askOne" and not is_answered and literal_parts(mail.content)[0] not in _FORMULAS:
        ((key, args, annots),) = _literals(mail, "+?")
        if core.program.has_plans(key):
            core.start((core.code[key], BOTTOM, annots, *args))


HANDLERS: dict[str, Callable[[MemberCore, Mail], None]] = {
    "tell": _tell,
    "untell": _untell,
    "achieve": _achieve,
    "unachieve": _unachieve,
    "askOne": _ask,
    "askAll": _ask,
}
