"""Posts the goals that a program starts with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bdi.compiler.expressions import constant_of
from bdi.compiler.frames import Frame, Site, finish, unnamed_call
from bdi.compiler.program import Program
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.lifecycle.modules.belief_revision import args_and_sources, evaluated
from bdi.model import InitialGoal
from bdi.terms.term import Terms


def post_initial_goals(core: AgentCore, goals: Iterable[InitialGoal] | None = None) -> None:
    """Post these initial goals, or else the program's own. An error in one is reported, and the rest go on."""
    postings = core.program.shared[_own_goals] if goals is None else _prepared(core.program, goals)
    for initial, key, caller, known in postings:
        try:
            args, annots = known or evaluated(core, initial, initial.goal)
            core.post(key, args, annots, caller)
        except Exception as error:
            core.report(Failure.of(error, caller))


class _Posting(NamedTuple):
    """An initial goal, with all that can be prepared once for every agent of the program."""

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
        postings.append(
            _Posting(initial, f"+!{initial.goal.key}", caller, None if term is None else args_and_sources(term))
        )
    return postings
