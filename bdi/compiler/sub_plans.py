"""Sub-plans and goal conditions, rewritten as ordinary plans.

A plan with either opens a *scope*, which is a term of the variables of its trigger and context. A goal that is posted
inside the scope, and has sub-plans, carries that term as an annotation, and their triggers ask for it. A belief's
event is raised once more for each open scope that listens for it, as an argument of that term.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from bdi.model import Plan, Trigger
from bdi.model.errors import place_of
from bdi.model.syntax import (
    Achieve,
    Branch,
    Do,
    If,
    ListOf,
    Literal,
    Named,
    Node,
    Query,
    Variable,
    operation,
    rewritten,
    signature,
    variables,
)

SCOPE = "#scope"


class _Scope(NamedTuple):
    """A plan's scope: its term, and the events that its sub-plans answer."""

    term: Literal
    events: frozenset[str]

    def answers(self, kind: str, goal: Named) -> bool:
        """Return True if it has a sub-plan for the goal, or for its failure or its states."""
        if not isinstance(goal, Literal):
            return any(event[1:2] == kind for event in self.events)
        return any(event[1:] in (kind, kind + goal.key) for event in self.events)


def trigger_key(trigger: Trigger) -> str:
    """Return the trigger's key, as in `+!go/1`; or just its operator, if the name is not known."""
    head = trigger.literal
    return trigger.operator + (head.key if isinstance(head, Literal) and not head.has_variable_namespace else "")


def flattened(plan: Plan, name: str = "", outer: tuple[_Scope, ...] = ()) -> Iterator[tuple[int, Plan]]:
    """Yield the plan and its sub-plans, each with how deep it stands.

    A scope is named after what its plan says, so that a restored one finds its sub-plans wherever they have moved.
    """
    opens_scope = bool(plan.sub_plans) or plan.goal_condition is not None
    if (not opens_scope and not outer) or plan.scope_terms:
        yield 0, plan
        return
    name = name or f"_{zlib.crc32(repr(signature(plan)).encode(errors='backslashreplace')):08x}"
    known = variables(*[scope.term for scope in outer], plan.trigger, plan.context)
    term = Literal(name=SCOPE + name, args=tuple([Variable(name=each) for each in known]))
    own = _Scope(term, frozenset([trigger_key(sub_plan.trigger) for sub_plan in plan.sub_plans]))
    body = tuple([rewritten(step, lambda node: _in_scopes(node, (*outer, own))) for step in plan.body])
    if plan.goal_condition is not None:
        place = place_of(plan.goal_condition)
        body += (Do(formula=Literal(name=".wait", args=(plan.goal_condition,), **place), **place),)
        body = (If(branches=(Branch(condition=operation("not", plan.goal_condition), body=body, **place),), **place),)
    trigger = _sub_trigger(plan.trigger, outer[-1].term) if outer else plan.trigger
    fields: dict[str, Any] = dict(plan) | {"trigger": trigger, "body": body, "sub_plans": ()}
    if opens_scope:
        fields["scope_terms"] = (term,) if plan.goal_condition is None else (term, plan.goal_condition)
        fields["listens_for"] = tuple(sorted(event for event in own.events if event[1:2] not in ("!", "?")))
    yield len(outer), Plan(**fields)
    for place_inside, sub_plan in enumerate(plan.sub_plans):
        yield from flattened(sub_plan, f"{name}_{place_inside}", (*outer, own))


def _sub_trigger(trigger: Trigger, scope: Literal) -> Trigger:
    operator, head = trigger.operator, trigger.literal
    if len(operator) == 1:
        return trigger.model_copy(update={"literal": scope.model_copy(update={"args": (head, *scope.args)})})
    head = _annotated(_as_goal(head) if operator[1] == "?" else head, [scope])
    return trigger.model_copy(update={"operator": f"{operator[0]}!", "literal": head})


def _in_scopes(step: Node, scopes: tuple[_Scope, ...]) -> Node:
    if isinstance(step, Achieve) and not step.separate:
        terms = [scope.term for scope in scopes if scope.answers("!", step.goal)]
        return step.model_copy(update={"goal": _annotated(step.goal, terms)}) if terms else step
    if not (isinstance(step, Query) and isinstance(step.formula, Literal)):
        return step
    terms = [scope.term for scope in scopes if scope.answers("?", step.formula)]
    if not terms:
        return step
    place = place_of(step)
    by_plan = Achieve(goal=_annotated(_as_goal(step.formula), terms), **place)
    unknown = Branch(condition=operation("not", step.formula), body=(by_plan,), **place)
    return If(branches=(unknown,), otherwise=(step,), **place)


def _as_goal(test: Literal | Variable) -> Literal | Variable:
    """Rename a test goal to be posted as a subgoal. With the scope as its annotation, no belief would match it."""
    return test.model_copy(update={"name": f"?{test.name}"}) if isinstance(test, Literal) else test


def _annotated(head: Literal | Variable, terms: list[Literal]) -> Literal | Variable:
    annotations = head.annotations or ListOf()
    return head.model_copy(
        update={"annotations": annotations.model_copy(update={"items": (*terms, *annotations.items)})}
    )
