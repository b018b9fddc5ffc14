"""Delegation: see [cooperation](cooperation.md)."""

from __future__ import annotations

import math

from bdi.compiler.frames import BOTTOM
from bdi.compiler.runtime import PlanFailure
from bdi.core.failure import Failure
from bdi.messaging.delegation import CIRCLE, JOINT, Delegation, Undertaking, refuse
from bdi.messaging.delegation_cycles import circle
from bdi.messaging.mail import Mail
from bdi.messaging.member import Member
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


@action(".delegate", ends_turn=True, step_only=True)
def delegate(mind: Member, to: Term, goal: Term, limit: Term = None) -> None:
    """`.delegate(Agent, Goal, Seconds)`: have the agent achieve the goal, and wait for it as for a subgoal.

    The step fails if the agent refuses, fails or dies, or has not answered after that many seconds.
    """
    name, society = name_in(to, "a partner"), mind.society
    partner = None if name not in society.members and name in society.departed else mind.addressee(name)
    literal_parts(goal)
    seconds = math.inf if limit is None else duration(limit)
    if partner is None or not partner.is_alive:
        raise PlanFailure("partner_gone", f"{name} is gone, so it won't achieve {show(goal)}")
    mind.note_step(".delegate", 2 if limit is None else 3)
    owner = mind.intention.owner
    principal = mind.mandate() if owner is None else owner.goal
    mind.wait_for(Delegation(mind.society.next_id(JOINT), partner.name, goal, seconds, principal))


def undertake(mind: Member, request: Mail, annots: Terms) -> None:
    """Take the goal on, with these annotations, or else say why not."""
    name, args, _ = literal_parts(request.content)
    goal = literal(name, args)
    asking = mind.society.delegations.get(request.id)
    if asking is None:  # withdrawn already
        return None
    if (found := circle(asking.mind, asking.intention, mind, name, args)) is not None:
        return refuse(mind, request, CIRCLE, found)
    if (depth := _depth(asking)) > MAX_CHAIN_LENGTH:
        return refuse(mind, request, CIRCLE, f"{show(goal)} is at the end of more than {MAX_CHAIN_LENGTH} delegations")
    try:
        if mind.accepts is not None and not mind.accepts(request):
            return refuse(mind, request, "refused", f"{mind.name} refuses {show(goal)}")
        for reason in _policy(mind, _REFUSE, request)[:1]:
            return refuse(mind, request, "refused", f"{mind.name} refuses {show(goal)}: {text_of(reason)}")
        caps = _caps(mind, request)
    except Exception as error:
        refuse(mind, request, "refused", f"{mind.name} can't weigh {show(goal)}: {Failure.of(error).message}")
        raise
    intention = mind.start((mind.code[f"+!{name}/{len(args)}"], BOTTOM, annots, *args))
    return Undertaking(mind, request.id, request.sender, goal, intention, depth, *caps).begin(request.terms)


def _depth(asking: Delegation) -> int:
    above = asking.principal
    while above is not None and not isinstance(above, Undertaking):
        above = next((poster.principal for poster in getattr(above, "posters", ())), None)
    return 1 if above is None else above.depth + 1


def _caps(mind: Member, request: Mail) -> tuple[float, float, bool]:
    """The latest deadline, the highest priority, and whether it may be urgent."""
    latest, highest, may_be_urgent = math.inf, 1.0, True
    for cap in _policy(mind, _CAP, request):
        match literal_parts(cap)[:2]:
            case "deadline", (seconds,):
                latest = min(latest, mind.now() + number(seconds))
            case "priority", (priority,) if number(priority) >= 0:
                highest = min(highest, number(priority))
            case "not_urgent", ():
                may_be_urgent = False
            case _:
                raise TermError(f"a cap is deadline(Seconds), priority(0 to 1) or not_urgent, not {show(cap)}")
    return latest, highest, may_be_urgent


def _policy(mind: Member, predicate: str, request: Mail) -> list[Term]:
    """The last argument of each solution of `predicate(Asker, Goal, _)`."""
    key = f"{predicate}/3"
    if key not in mind.beliefs and key not in mind.program.vocabulary.derived:
        return []
    answer, mark = Var(), len(mind.trail)
    goal = literal(*literal_parts(detached((request.content,))[0])[:2])
    try:
        return [detached((answer,))[0] for _ in mind.solve(struct(predicate, (Atom(request.sender), goal, answer)))]
    finally:
        undo(mind.trail, mark)
