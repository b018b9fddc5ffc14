"""`.believes(Agent, Condition)`, with which a test's condition reads the beliefs of any agent of its scenario."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import cast

from bdi.compiler.builtins import Builtin, Form
from bdi.compiler.program import Program
from bdi.core.evaluator import Evaluator
from bdi.messaging.mailbox import MemberCore
from bdi.model.syntax import Expression, Literal, String, walk
from bdi.terms.term import Atom, Term, Var, make_list
from bdi.terms.unification import detached, resolve, unify_each

BELIEVES = ".believes"


@lru_cache(32)
def with_believes(program: Program) -> Program:
    """Return the program with `.believes` among its internal actions. Only a test's conditions are compiled with it."""
    vocabulary, believes = program.vocabulary, Builtin(BELIEVES, _believes, Form.SEARCH, range(2, 3))
    catalogue = replace(vocabulary.catalogue, actions={**vocabulary.catalogue.actions, BELIEVES: believes})
    return Program(program.library, catalogue, vocabulary.host_functions)


def asked_of_agents(condition: Expression) -> Iterator[tuple[str | None, Expression]]:
    """Yield the two parts of each `.believes` in a condition. The agent's name is None unless it is written out."""
    for node in walk(condition):
        if isinstance(node, Literal) and node.key == f"{BELIEVES}/2":
            agent, asked = node.args
            yield (
                agent.value if isinstance(agent, String) else agent.name if isinstance(agent, Literal) else None,
                asked,
            )


def _believes(core: Evaluator, agent: Term, condition: Term) -> Iterator[None]:
    """Give a solution for each of the condition's in the named agent or, for a variable, in each agent in turn."""
    members, name = cast("MemberCore", core).mailbox.registry.members, resolve(agent)
    # All are found first, since each agent undoes the bindings that it makes.
    found = [
        make_list((Atom(each), *detached((resolve(condition),))))
        for each in (members if type(name) is Var else members.keys() & {name})
        for _ in members[each].solve(condition)
    ]
    return unify_each(make_list((agent, condition)), found, core.trail)
