"""Checks for variables that are used as if they could change. Once a variable has a value, it keeps it."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.condition_text import written
from bdi.model import Goal, Plan
from bdi.model.syntax import Expression, ListOf, Literal, Variable, conjuncts, is_operation, variables, walk
from bdi.terms import operators
from bdi.tools.check.bindings import bound_by
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, warning

_MUST_CHANGE = ("target", "maintain", "while")
"""In `drop` and `urgent` a test of fixed values makes sense: it picks out the goals that the clause is for."""


def reassignments(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each attempt to give a variable a new value, as in `N = N + 1`."""
    for comparison, definition in agent.usage.comparisons:
        if comparison.operator != "=":
            continue
        for one, other in (comparison.operands, comparison.operands[::-1]):
            is_made_anew = is_operation(other, "+", "-", "*", "/") or isinstance(other, ListOf)
            if isinstance(one, Variable) and is_made_anew and one.name in variables(other):
                name = one.name
                fault = f"{name} keeps its value, so this compares it with {written(other)} and assigns nothing"
                yield warning("fixed-variable", definition, one, fault, f"name the new value, as in New{name}")


def fixed_comparisons(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report tests in clauses such as `target` that never change, since their variables were bound earlier."""
    for goal in agent.library.goals:
        for clause in ("maintain" if goal.target is None else "target", "drop", "urgent"):
            yield from _in_clause(agent, goal, clause, getattr(goal, clause))
    for plan in agent.library.plans:
        yield from _in_clause(agent, plan, "while", plan.in_condition)


def _in_clause(
    agent: CheckedAgent, owner: Goal | Plan, clause: str, condition: Expression | None
) -> Iterator[Diagnostic]:
    head, start = (owner.head, owner.when) if isinstance(owner, Goal) else (owner.trigger.literal, owner.context)
    if condition is None or start is None:
        return
    fixed = bound_by(start, agent.usage.program.vocabulary)
    suspects = {name for _, _, name in _belief_arguments(start) & _belief_arguments(condition)}
    if clause in _MUST_CHANGE:
        suspects |= fixed - set(variables(head))
    for part in conjuncts(condition):
        is_test = is_operation(part, *operators.RELATIONS) and not any(isinstance(each, Literal) for each in walk(part))
        names = variables(part)
        if is_test and fixed.issuperset(names) and (name := next(filter(suspects.__contains__, names), None)):
            source = "`when`" if isinstance(owner, Goal) else "the context"
            fault = f"{name} keeps the value that it got in {source}, so in `{clause}` this test never changes"
            advice = f"to follow the belief, read it there with another name, as in {name}Now"
            yield warning("fixed-variable", owner, part, fault, advice)


def _belief_arguments(condition: Expression) -> set[tuple[str, int, str]]:
    """Return the belief's key, the position and the name of each variable that is a belief's argument."""
    return {
        (part.key, place, arg.name)
        for part in conjuncts(condition)
        if isinstance(part, Literal)
        for place, arg in enumerate(part.args)
        if isinstance(arg, Variable)
    }
