"""Evaluates what the user types, on a stand-in for the agent, so that nothing about the run changes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from itertools import islice

from bdi.compiler.checks import Checker
from bdi.compiler.program import Program
from bdi.compiler.queries import Search
from bdi.core.failure import Failure
from bdi.explain.condition_probe import Unknown
from bdi.explain.live_view import LiveView
from bdi.language.parser import parse_expression
from bdi.messaging.mailbox import MemberCore
from bdi.model import LoadError
from bdi.model.syntax import Literal, Operation, Variable, operation, variables
from bdi.terms.term import Term, Var, named_var
from bdi.terms.unification import detached, undo
from bdi.trace.state_records import safely_shown

MAX_SOLUTIONS = 100
_VALUE = "Value.of"


def holds(core: MemberCore, condition: str, values: Mapping[str, Term]) -> bool:
    """Return True if the condition has a solution with these variables. Raise `ValueError` if it can't be tried."""
    return any(row.get(_VALUE) != "false" for row in _solutions(core, condition, values, 1))


def evaluate(core: MemberCore, text: str, values: Mapping[str, Term]) -> str:
    """Return the value of an expression, or a line for each solution of a condition. Raise `ValueError` as `holds`."""
    rows = _solutions(core, text, values, MAX_SOLUTIONS + 1)
    lines = [row.get(_VALUE) or ", ".join(map(" = ".join, row.items())) or "true" for row in rows]
    more = [f"and more than these {MAX_SOLUTIONS}"] * (len(lines) > MAX_SOLUTIONS)
    return "\n".join([*dict.fromkeys(lines[:MAX_SOLUTIONS]), *more]) or "false"


def _solutions(core: MemberCore, text: str, values: Mapping[str, Term], limit: int) -> list[dict[str, str]]:
    """Return, for each solution, the text of each variable that had no value."""
    mark = len(core.trail)
    try:
        names, search = _compiled(core.program, text.strip().removeprefix("?").rstrip(".;"))
        if names == (_VALUE, text.strip()) and names[1] not in values:
            raise LoadError("this variable has no value here")
        terms = detached(tuple([values[name] if name in values else named_var(name) for name in names]))
        free = [(name, term) for name, term in zip(names, terms, strict=True) if type(term) is Var]
        found = islice(search(LiveView(core).probe, *terms), limit)
        return [{name: safely_shown(term) for name, term in free} for _ in found]
    except Unknown as error:
        raise ValueError(f"{text} can't be evaluated here, because it {error}") from None
    except LoadError as error:
        raise ValueError(f"{text}: {error.cause}") from None
    except Exception as error:
        raise ValueError(f"{text}: {Failure.of(error).message}") from None
    finally:
        undo(core.trail, mark)


@lru_cache(256)
def _compiled(program: Program, text: str) -> tuple[tuple[str, ...], Search]:
    node = parse_expression(text)
    if not isinstance(node, Literal | Operation) or program.vocabulary.is_computed(node):
        node = operation("=", Variable(name=_VALUE), node)
    Checker(program.vocabulary.catalogue).condition(node)
    names = variables(node)
    return names, program.queries("", "condition").search(node, names)
