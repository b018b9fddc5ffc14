"""Plans written in Python. Each becomes an ordinary `Plan`, whose one step is an action that calls the function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from bdi.host.actions.callables import HostAction, Kinds, Places
from bdi.host.clause_keywords import clause_of, expression_of
from bdi.language.clauses import read_clauses
from bdi.language.definitions import define
from bdi.language.parser import parse_items
from bdi.model import Library, LoadError, Plan
from bdi.model.clauses import ClauseKind
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Body, Do, Literal, Variable, rewritten, variables
from bdi.terms.term import Var

_HANDLERS = [clause.keyword for clause in Plan.clauses_of_kind(ClauseKind.STEPS)]


class PlanStep(HostAction):
    """The action that is a Python plan's body or handler.

    Its step passes the function's own arguments, and then the trigger's other variables. Those of them that have no
    value take the function's result.
    """

    must_give_values = False
    given = 0
    """How many of its parameters the plan has variables for. The rest keep their defaults."""

    def fits(self, count: int, with_variables: int) -> bool:
        return True

    def _roles(self, kinds: Kinds) -> tuple[Places, Places]:
        every = tuple(range(len(kinds)))
        return every[: self.given], tuple([at for at in every[self.given :] if kinds[at] is Var])


def with_plan(
    library: Library,
    body: PlanStep,
    trigger: str,
    context: str | None,
    clauses: Mapping[str, Any],
    free_name: Callable[[str], str],
) -> tuple[Library, dict[str, HostAction]]:
    """Return the library with this plan added behind the others, and the actions that the plan calls."""
    head = _head(trigger)
    condition = None if context is None else expression_of("context", context)
    known = variables(head.trigger, condition)
    name = free_name(_name_of(body.function))
    actions: dict[str, HostAction] = {name: body}
    fields: dict[str, Any] = {"body": _call(name, body, known, variables(head.trigger))}
    written = []
    for given, value in clauses.items():
        keyword = "while" if given in ("while_", "in_condition") else given
        if keyword not in Plan.CLAUSES:
            raise TypeError(f"a plan has no clause {given}{did_you_mean(given, Plan.CLAUSES)}")
        if keyword in _HANDLERS and callable(value):
            handler = actions[f"{name}.{keyword}"] = PlanStep(value)
            fields[keyword] = _call(f"{name}.{keyword}", handler, known, ())
        else:
            written.append(clause_of(keyword, value))
    file, line = _place_of(body.function)
    plan = Plan(
        label=head.label or Literal(name=name),
        trigger=head.trigger,
        context=condition,
        file=file,
        **fields,
        **read_clauses("plan", written),
    )
    plan = rewritten(plan, lambda node: node.model_copy(update={"line": line, "column": 0}))
    return Library(**{**dict(library), "plans": (*library.plans, plan)}), actions


def _head(trigger: str) -> Plan:
    text = trigger if trigger.lstrip().startswith(("+", "-", "^", "@")) else f"+!{trigger}"
    try:
        plans = [define(item, "<trigger>") for item in parse_items(f"{text} <- true.")]
    except LoadError as error:
        raise error.locate("<trigger>", text) from None
    plan = plans[0]
    if len(plans) > 1 or not isinstance(plan, Plan) or plan.context is not None or plan.has_clauses:
        raise ValueError(f"give only the trigger here, and the context and clauses as keywords; not {trigger!r}")
    return plan


def _call(name: str, action: PlanStep, known: tuple[str, ...], results: tuple[str, ...]) -> Body:
    """Build the step that calls the action. A parameter `drop_off` gets the plan's variable `DropOff`."""
    by_spelling = {_spelling(variable): variable for variable in known}
    taken = []
    for parameter in action.signature.parameters:
        if parameter.name not in known and _spelling(parameter.name) not in by_spelling:
            if parameter.default is not parameter.empty:
                break
            offered = f"it has {', '.join(known)}" if known else "it has none"
            raise TypeError(f"{name} takes {parameter.name}, but the plan has no variable of that name; {offered}")
        taken.append(parameter.name if parameter.name in known else by_spelling[_spelling(parameter.name)])
    action.given = len(taken)
    names = [*taken, *[variable for variable in results if variable not in taken]]
    return (Do(formula=Literal(name=name, args=tuple([Variable(name=each) for each in names]))),)


def _spelling(name: str) -> str:
    return name.replace("_", "").lower()


def _name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "").lstrip("_")
    return name[0].lower() + name[1:] if name.isidentifier() else "python_plan"


def _place_of(function: Callable[..., Any]) -> tuple[str, int]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return ("<python>", 0) if code is None else (code.co_filename, code.co_firstlineno)
