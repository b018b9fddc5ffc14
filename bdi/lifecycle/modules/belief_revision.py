"""BR, belief revision: takes in the program's own beliefs, percepts, and whatever came from outside."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter, itemgetter
from typing import NamedTuple

from bdi.compiler.expressions import constant_of
from bdi.compiler.frames import Frame, Site, finish, unnamed_call
from bdi.compiler.program import InitialFact, Program
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.model import Belief, InitialGoal
from bdi.model.syntax import Literal
from bdi.terms.literals import PERCEPT, literal_parts, with_source
from bdi.terms.term import Term, Terms

_ORDER = attrgetter("order")


def take_in_program(core: AgentCore) -> None:
    take_in(core, core.program.facts)
    if core.program.notices_idleness:
        core.mark_dirty()


def take_in(core: AgentCore, facts: Iterable[InitialFact]) -> None:
    """A belief that has to be worked out may call for those before it."""
    added = []
    for fact in facts:
        try:
            args, annots = _worked_out(core, fact)
            added.append(
                (fact.order, fact.key, core.updates.store(core.beliefs[fact.key], args, annots, fact.order), annots)
            )
        except Exception as error:
            core.report(Failure.of(error))
    # As in Jason, the last belief's event comes first.
    for _, key, stored, annots in sorted(added, key=itemgetter(0), reverse=True):
        if stored is not None:
            core.updates.react(core.program.reactions[key][0], stored, annots)


def post_initial_goals(core: AgentCore, goals: Iterable[InitialGoal] | None = None) -> None:
    postings = core.program.shared[_own_goals] if goals is None else _prepared(core.program, goals)
    for initial, key, caller, known in postings:
        try:
            args, annots = known or _evaluated(core, initial, initial.goal)
            core.post(key, args, annots, caller)
        except Exception as error:
            core.report(Failure.of(error, caller))


class _Posting(NamedTuple):
    initial: InitialGoal
    key: str
    caller: Frame
    known: tuple[Terms, Terms] | None
    """The arguments and annotations, unless each agent has to work them out."""


def _own_goals(program: Program) -> list[_Posting]:
    return _prepared(program, program.library.initial_goals)


def _prepared(program: Program, goals: Iterable[InitialGoal]) -> list[_Posting]:
    postings = []
    for initial in goals:
        caller = (finish, unnamed_call(), Site(initial.file, initial.line, None, ()))
        term = constant_of(initial.goal, program.vocabulary)
        postings.append(_Posting(initial, f"+!{initial.goal.key}", caller, None if term is None else _parts(term)))
    return postings


def change_percepts(core: AgentCore, gone: Iterable[tuple[str, Terms]], new: Iterable[tuple[str, Terms]]) -> None:
    for percept in gone:
        relation = core.beliefs[percept[0]]
        core.updates.perceived.pop(percept, None)
        if (fact := relation.find(percept[1])) is not None:
            core.updates.withdraw(relation, fact, PERCEPT)
    for percept in new:
        core.updates.believe(*percept, PERCEPT)
        core.updates.perceived[percept] = None


def look_at_waits(core: AgentCore) -> None:
    while core.stale_waits:
        for wait in sorted(core.stale_waits, key=_ORDER):
            if core.stale_waits.pop(wait, False) is None:
                wait.recheck()


def _worked_out(core: AgentCore, fact: InitialFact) -> tuple[Terms, Terms]:
    return _evaluated(core, fact.belief, fact.belief.head) if fact.args is None else (fact.args, fact.annots)


def _evaluated(core: AgentCore, definition: Belief | InitialGoal, literal: Literal) -> tuple[Terms, Terms]:
    (term,) = core.program.evaluator(definition, literal)(core) or ()
    return _parts(term)


def _parts(term: Term) -> tuple[Terms, Terms]:
    _, args, annots = literal_parts(term)
    return args, with_source(annots)
