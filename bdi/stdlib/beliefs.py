"""Queries and beliefs."""

from __future__ import annotations

from collections.abc import Iterator, Sized

from bdi.beliefs.annotations import match_stored
from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.beliefs.store import STORED, index_name
from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.core.outsider_terms import require_own_belief, sourced_parts
from bdi.stdlib.arguments import is_open
from bdi.stdlib.lists import as_sorted_set
from bdi.stdlib.registry import action, function
from bdi.terms.literals import ANY_NAMESPACE, literal, literal_parts, split_name
from bdi.terms.term import FALSE, TRUE, Term, Terms, Var, make_list
from bdi.terms.unification import detached, undo, unifiable, unify_each


@action(".findall", Form.VALUE, query_at=1)
def findall(_: AgentCore, solutions: list[Terms]) -> Term:
    """`.findall(Template, Condition, List)`: the template for each solution, in order."""
    return make_list([value for (value,) in solutions])


@action(".setof", Form.VALUE, query_at=1)
def setof(_: AgentCore, solutions: list[Terms]) -> Term:
    """`.setof(Template, Condition, List)`: as `.findall`, but sorted and with no repeats."""
    return as_sorted_set([value for (value,) in solutions])


@action(".count", Form.VALUE, query_at=0)
@function(".count", query_at=0)
def count(_: AgentCore, solutions: Sized) -> int:
    """`.count(Condition, N)`: the number of solutions. `.count(Condition)` is a function."""
    return len(solutions)


@action(".eval")
def evaluate(core: AgentCore, truth: Term, condition: Term) -> bool:
    """`.eval(Truth, Condition)`: `true` if the condition has a solution, and otherwise `false`. It binds no more."""
    return core.unify(truth, TRUE if has_solution(core, condition) else FALSE)


@action(".belief", Form.SEARCH, takes_pattern=True)
def belief(core: AgentCore, pattern: Term) -> Iterator[None]:
    """`.belief(Pattern)`: a solution for each belief that matches. Rules are not used."""
    if is_open(pattern):
        for relation in _relations_for(core, pattern):
            facts = core.indexes[index_name(relation.key, ()) + STORED][()]
            found = [literal(relation.name, detached(fact.args), tuple(fact.annots)) for fact in facts]
            yield from unify_each(pattern, found, core.trail)
        return
    name, args, annots = literal_parts(pattern)
    for fact in core.stored_facts(name, args):
        yield from match_stored(annots, fact.annots, core.trail)


@action(".asserta", ends_turn=True)
def add_first(core: AgentCore, added: Term) -> None:
    """`.asserta(Belief)`: add a belief or a `{ rule }` in front of the others. Its event is a new intention."""
    _assert(core, added, None)


@action(".assertz", ends_turn=True)
def add_last(core: AgentCore, added: Term) -> None:
    """`.assertz(Belief)`: as `.asserta`, but behind the others."""
    _assert(core, added, core.program.last_order + 1)


@action(".abolish", ends_turn=True, takes_pattern=True)
def abolish(core: AgentCore, pattern: Term) -> None:
    """`.abolish(Pattern)`: remove every belief that matches, whatever its source. `_[source(ann)]` is a pattern."""
    if not is_open(pattern):
        name, args, annots = literal_parts(pattern)
        core.updates.abolish(f"{name}/{len(args)}", args, annots)
        return
    for relation in _relations_for(core, pattern):
        for fact in relation:
            if unifiable((pattern,), (literal(relation.name, fact.args, tuple(fact.annots)),)):
                core.updates.withdraw(relation, fact, fact.annots)


@action(".perceive", ends_turn=True, step_only=True)
def perceive(_: AgentCore) -> None:
    """`.perceive`: end this turn. Percepts are not polled: any that have come are taken in between turns."""


def has_solution(core: AgentCore, condition: Term) -> bool:
    """Return True if the condition holds. No variable stays bound."""
    mark = len(core.trail)
    holds = any(True for _ in core.solve(condition))
    undo(core.trail, mark)
    return holds


def stored_belief(core: AgentCore, key: str, args: Terms, annots: Terms) -> Fact | None:
    """Return the first belief that matches the arguments and has all of these annotations."""
    for fact in core.beliefs[key].candidates(args):
        if unifiable(args, detached(fact.args)) and all(annot in fact.annots for annot in annots):
            return fact
    return None


def _assert(core: AgentCore, added: Term, order: int | None) -> None:
    name, args, annots = sourced_parts(added)
    key = f"{name}/{len(args)}"
    require_own_belief(core, key, args, annots)
    core.updates.believe(key, args, annots, order)


def _relations_for(core: AgentCore, pattern: Term) -> list[Relation]:
    """List the relations that an unbound pattern covers. With no namespace, those are the default namespace's."""
    if type(pattern) is not Var and pattern.args[0] != ANY_NAMESPACE:
        return list(core.beliefs.values())
    return [relation for relation in core.beliefs.values() if split_name(relation.name)[0] == "default"]
