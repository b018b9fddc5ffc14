"""Delegation: see [cooperation](../guides/cooperation.md)."""

from __future__ import annotations

import math
from functools import partial

from bdi.compiler.frames import BOTTOM
from bdi.compiler.runtime import PlanFailure
from bdi.core.failure import Failure
from bdi.lifecycle.options import run_of
from bdi.messaging import replies
from bdi.messaging.delegation import (
    ANSWERS,
    CIRCLE,
    HARMLESS,
    JOINT,
    STOPPING,
    DelegatedGoal,
    Delegation,
    is_stopped_by,
    refuse,
)
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.wait_cycles import cycle_of_request, trail_to
from bdi.stdlib.arguments import duration, text_of
from bdi.stdlib.messages import name_in
from bdi.stdlib.registry import action
from bdi.terms.literals import literal, literal_parts
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, TermError, Terms, Var, number, struct
from bdi.terms.unification import detached, undo

MAX_CHAIN_LENGTH = 200
_REFUSE = "delegation::refuse"
_CAP = "delegation::cap"
_WITH_TERMS = ("delegate", "revise", "resume")


@action(".delegate", ends_turn=True, step_only=True)
def delegate(core: MemberCore, to: Term, goal: Term, limit: Term = None) -> None:
    """`.delegate(Agent, Goal, Seconds)`: have the agent achieve the goal, and wait for it as for a subgoal.

    The step fails if the agent refuses, fails or dies, or has not answered after that many seconds.
    """
    name, registry = name_in(to, "a partner"), core.mailbox.registry
    partner = None if registry.has_left(name) else core.mailbox.addressee(name)
    literal_parts(goal)
    seconds = math.inf if limit is None else duration(limit)
    if partner is None or registry.route(partner.name) is None:
        raise PlanFailure("partner_gone", f"{name} is gone, so it won't achieve {show(goal)}")
    partner.require_deliverable(goal)
    core.note_step(".delegate", 2 if limit is None else 3)
    owner = run_of(core.intention)
    principal = core.mailbox.running_delegated_goal() if owner is None else owner.goal
    delegation = Delegation(registry.next_id(JOINT), partner.name, goal, seconds, principal)
    if partner.name in registry.remote:
        delegation.trail = trail_to(core, core.intention)
    core.wait_for(delegation)


def accept_delegation(core: MemberCore, request: Mail, annots: Terms) -> None:
    """Start on a goal that another agent has delegated, with these annotations, or reply with a refusal."""
    name, args, _ = literal_parts(request.content)
    goal = literal(name, args)
    registry, key = core.mailbox.registry, f"+!{name}/{len(args)}"
    asking, remote_asker = registry.delegations.get(request.id), registry.remote.get(request.sender)
    if asking is None and remote_asker is None:  # withdrawn already, or the asker is gone
        return None
    later = core.mailbox.mail_behind(request)
    if any(each.performative == "withdraw" for each in later):
        return None
    terms = next(each.terms[:4] for each in reversed([request, *later]) if each.performative in _WITH_TERMS)
    if core.now() > _wanted_until(request, later, terms[0], asking):
        return refuse(core, request, "delegation_failed", f"{core.name} read the request for {show(goal)} too late")
    depth = request.terms[4] if asking is None else asking.depth()
    trail = list(zip(map(str, request.terms[6::2]), map(str, request.terms[7::2]), strict=True))
    if found := cycle_of_request(core, request.id, trail, name, args):
        return refuse(core, request, CIRCLE, found)
    if depth > MAX_CHAIN_LENGTH:
        return refuse(core, request, CIRCLE, f"{show(goal)} is at the end of more than {MAX_CHAIN_LENGTH} delegations")
    try:
        if core.mailbox.accepts is not None and not core.mailbox.accepts(request):
            return refuse(core, request, "refused", f"{core.name} refuses {show(goal)}")
        for reason in _policy(core, _REFUSE, request)[:1]:
            return refuse(core, request, "refused", f"{core.name} refuses {show(goal)}: {text_of(reason)}")
        caps = _caps(core, request)
    except Exception as error:
        refuse(core, request, "refused", f"{core.name} can't weigh {show(goal)}: {Failure.of(error).message}")
        raise
    if remote_asker is not None and not core.mailbox.may_act_on(key):
        remote_asker.deliver(Mail(core.name, HARMLESS, Atom(name), request.id))
    intention = core.start((core.code[key], BOTTOM, annots, *args))
    accepted = DelegatedGoal(core, request.id, request.sender, goal, intention, depth, *caps, trail)
    accepted.begin(terms)
    if is_stopped_by(later):
        accepted.pause_early()
    return None


def _wanted_until(request: Mail, later: list[Mail], deadline: float, asking: Delegation | None) -> float:
    """Return the earlier of a request's deadline and the end of its time limit."""
    if asking is not None:
        return min(asking.terms[0], asking.limit_ends())
    if any(each.performative == "suspend" for each in later):  # a pause has put off the end of the limit
        return deadline
    return min(deadline, number(request.terms[5]))


def take_part(core: MemberCore, mail: Mail) -> None:
    """Give a message to this agent's side of a delegation, unless that has ended or is with another agent."""
    if mail.performative in ANSWERS:
        asking = core.mailbox.registry.delegations.get(mail.id)
        if asking is not None and asking.partner == mail.sender:
            asking.take(mail)
        return
    side = core.mailbox.delegated_goals.get(mail.id)
    if side is not None and side.asker != mail.sender:
        return
    if mail.performative in STOPPING and len(mail.terms) == 1:
        reply = replies.stopped(core, str(mail.terms[0]))
        worker, stop = (None, lambda: None) if side is None else (side.intention, partial(side.take, mail))
        replies.then_tell(core, worker, stop, mail.sender, reply)
    elif side is not None:
        side.take(mail)


def _caps(core: MemberCore, request: Mail) -> tuple[float, float, bool]:
    """Return the limits that `delegation::cap` sets: latest deadline, highest priority, and if it may be urgent."""
    latest, highest, may_be_urgent = math.inf, 1.0, True
    for cap in _policy(core, _CAP, request):
        match literal_parts(cap)[:2]:
            case "deadline", (seconds,):
                latest = min(latest, core.now() + number(seconds))
            case "priority", (priority,) if number(priority) >= 0:
                highest = min(highest, number(priority))
            case "not_urgent", ():
                may_be_urgent = False
            case _:
                raise TermError(f"a cap is deadline(Seconds), priority(0 to 1) or not_urgent, not {show(cap)}")
    return latest, highest, may_be_urgent


def _policy(core: MemberCore, predicate: str, request: Mail) -> list[Term]:
    """List the last argument of each solution of `predicate(Asker, Goal, _)`."""
    key = f"{predicate}/3"
    if key not in core.beliefs and key not in core.program.vocabulary.derived:
        return []
    answer, mark = Var(), len(core.trail)
    goal = literal(*literal_parts(detached((request.content,))[0])[:2])
    try:
        return [detached((answer,))[0] for _ in core.solve(struct(predicate, (Atom(request.sender), goal, answer)))]
    finally:
        undo(core.trail, mark)
