"""Explains a goal's clause that is false only because an earlier clause has already bound one of its variables."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler.program import Program
from bdi.explain.condition_text import brief, has_value
from bdi.explain.conditions import Examiner, Values
from bdi.explain.sentences import listed
from bdi.model.syntax import Expression, Literal, Node, Operation, conjuncts, is_operation, variables
from bdi.trace.state_records import safely_shown

ADVICE = "If a new value is meant there, use another name."


def kept_variables(clause: Expression | None, earlier: Expression | None, head: Node) -> list[str]:
    """Return the variables that `earlier` binds, and that `clause` would otherwise bind from a belief."""
    given = set(variables(earlier)) - set(variables(head))
    return list(dict.fromkeys([name for _, _, name in _readings(clause) if name in given]))


def read_again(clause: Expression | None, earlier: Expression | None, head: Node) -> list[str]:
    """Return those of `kept_variables` that the two clauses have at the same place in the same predicate."""
    both = {name for _, _, name in set(_readings(clause)) & set(_readings(earlier))}
    return [name for name in kept_variables(clause, earlier, head) if name in both]


def rereading_goals(program: Program) -> set[str]:
    """Return the keys of the goals with a target or `drop` that reads again what their `when` has read."""
    return {
        goal.head.key
        for goal in program.library.goals
        if any(read_again(clause, goal.when, goal.head) for clause in (goal.target, goal.maintain, goal.drop))
    }


def kept_lines(examiner: Examiner, clause: Expression | None, values: Values, names: list[str], by: str) -> list[str]:
    """Say which of the variables a false clause would hold without. `by` names what gave them their values."""
    names = [name for name in names if has_value(name, values)]
    for freed in [[name] for name in names] + [names] * (len(names) > 1):
        found = examiner.solution(conjuncts(clause), {name: v for name, v in values.items() if name not in freed})
        if found is not None:
            kept = listed([f"{name} keeps the value {_shown(name, values)}" for name in freed])
            fresh = listed([f"{name} = {_shown(name, found)}" for name in freed])
            return [f"{kept} from {by}; with {fresh} it would hold. {ADVICE}"]
    return []


def _readings(condition: Expression | None) -> Iterator[tuple[str, int, str]]:
    """Yield the predicate, argument number and name of each variable that a belief could bind."""
    for part in conjuncts(condition):
        if is_operation(part, "|"):
            yield from (reading for side in part.operands for reading in _readings(side))
        elif isinstance(part, Literal):
            for place, arg in enumerate(part.args):
                if not isinstance(arg, Operation):
                    yield from ((part.key, place, name) for name in variables(arg))


def _shown(name: str, values: Values) -> str:
    return brief(safely_shown(values[name]))
