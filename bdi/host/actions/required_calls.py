"""Finds the actions and functions that a library needs from the host, and checks that the host supplies them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from bdi.compiler.checks import HostCall
from bdi.compiler.program import Program
from bdi.host.actions.callables import HostAction
from bdi.host.loading import cached_by_library, host_calls
from bdi.model import Library
from bdi.model.definitions import Definition
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Achieve, Do, Literal, Number, Variable, is_operation, walk
from bdi.stdlib import CATALOGUE


def require_answers(program: Program, actions: Mapping[str, HostAction | int | None]) -> None:
    """Raise `LoadError` unless the host supplies all that the plans call, with the right numbers of arguments."""
    _require_supplied(program, actions)
    for shape, (definition, step) in program.shared[_steps].items():
        if cause := wrong_count(actions[shape.name], shape):
            raise program.library.with_source_line(definition.error(cause, step))


def wrong_count(action: HostAction | int | None, shape: CallShape) -> str | None:
    """Return why such a step has the wrong number of arguments, or None. A world's action is given as its arity."""
    name, count, with_variables = shape
    if action is None or (count == action if isinstance(action, int) else action.fits(count, with_variables)):
        return None
    wanted = action if isinstance(action, int) else action.signature.describe_counts()
    return f"the action {name} takes {wanted} argument(s), not {count}"


class CallShape(NamedTuple):
    """A step's name, its number of arguments, and how many of those hold variables."""

    name: str
    arguments: int
    with_variables: int

    @classmethod
    def of(cls, step: Literal) -> CallShape:
        """Return the shape of a step."""
        with_variables = sum(any(isinstance(node, Variable) for node in walk(arg)) for arg in step.args)
        return cls(step.full_name, len(step.args), with_variables)


@cached_by_library
def used_as_functions(library: Library) -> set[str]:
    """List the names that can only be the host's functions, or that are no action and are compared as numbers."""
    calls = [call for _, call in host_calls(library)]
    compared = {
        side.full_name
        for node in walk(*library.definitions())
        if is_operation(node, "<", "<=", ">", ">=")
        or (is_operation(node, "==", "\\==") and Number in map(type, node.operands))
        for side in node.operands
        if isinstance(side, Literal)
    }
    compared -= {call.literal.full_name for call in calls if call.is_step}
    return compared | {call.literal.full_name for call in calls if not call.is_step}


def missing_host_calls(program: Program, actions: Collection[str]) -> dict[str, tuple[Definition, HostCall]]:
    """Return the first use of each action or function that the plans need and the host lacks, by its key."""
    return {
        key: use
        for key, use in program.shared[_first_uses].items()
        if not (use[1].is_step and use[1].literal.full_name in actions)
    }


def _require_supplied(program: Program, actions: Collection[str]) -> None:
    """Raise `LoadError` unless the host has supplied every action and function that the plans use."""
    if missing := missing_host_calls(program, actions):
        (definition, (literal, is_step)), *_ = missing.values()
        known = actions if is_step else program.vocabulary.host_functions
        cause = f"the agent has no {'action' if is_step else 'function'} {literal.key}"
        cause += did_you_mean(literal.full_name if is_step else literal.key, known)
        if literal.name.startswith("."):
            cause = no_such_internal(literal.name, is_step, {*actions, *program.vocabulary.host_functions})
        for clause in [clause for clause, amount in definition.amounts().items() if amount is literal]:
            cause = f"{clause} must be a number, not the name {literal.name}; {cause}"
        if is_step and could_be_a_goal(program, literal):
            cause += f"; to post the goal, write !{literal.name}"
        elif is_step and f".{literal.name}" in program.vocabulary.catalogue.actions:
            cause += f"; the internal action is .{literal.name}"
        if len(missing) > 1:
            cause += f" (in all, the host must supply {', '.join(missing)})"
        raise program.library.with_source_line(definition.error(cause, literal))


def no_such_internal(name: str, is_step: bool, supplied: Iterable[str]) -> str:
    """Say that nothing answers to a name with a leading dot. `supplied` are the host's names, or their keys."""
    known = [*(CATALOGUE.actions if is_step else CATALOGUE.functions), *sorted(key.split("/")[0] for key in supplied)]
    if name in known:
        return f"{name} is not a function of that many arguments"
    return f"there is no {'internal action' if is_step else 'function'} {name}{did_you_mean(name, known)}"


def could_be_a_goal(program: Program, step: Literal) -> bool:
    """Tell whether a step may lack its `!`. It doesn't if the plans for that goal come down to the same action."""
    keys = [step.key]
    seen = set(keys)
    for key in keys:
        for node in walk(*program.plans_for(f"+!{key}")):
            if isinstance(node, Do) and isinstance(node.formula, Literal) and node.formula.name == step.name:
                return False
            if isinstance(node, Achieve) and isinstance(node.goal, Literal) and node.goal.key not in seen:
                seen.add(node.goal.key)
                keys.append(node.goal.key)
    return any(isinstance(plan.trigger.literal, Literal) for plan in program.plans_for(f"+!{step.key}"))


def _first_uses(program: Program) -> dict[str, tuple[Definition, HostCall]]:
    uses: dict[str, tuple[Definition, HostCall]] = {}
    for definition, call in host_calls(program.library):
        earlier = uses.get(call.literal.key)
        if not program.vocabulary.is_function(call.literal) and (earlier is None or earlier[1].is_step > call.is_step):
            uses[call.literal.key] = definition, call
    return uses


def _steps(program: Program) -> dict[CallShape, tuple[Definition, Literal]]:
    found: dict[CallShape, tuple[Definition, Literal]] = {}
    for definition, (step, is_step) in host_calls(program.library):
        if is_step and not program.vocabulary.is_function(step):
            found.setdefault(CallShape.of(step), (definition, step))
    return found
