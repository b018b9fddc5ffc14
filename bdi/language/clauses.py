"""Which clauses each kind of definition takes, and how each one's value is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from bdi.language.parser import Clause
from bdi.language.steps import to_body
from bdi.model.definitions import Estimate
from bdi.model.errors import LoadError, did_you_mean
from bdi.model.syntax import Body, Expression, Literal, Variable, is_atom, is_operation
from bdi.model.unchecked import unchecked
from bdi.terms.operators import SEQUENCE

Reader: TypeAlias = Callable[[Clause], Any]


def _values(clause: Clause) -> list[Expression]:
    for _, condition in clause.values:
        if condition is not None:
            raise LoadError(f"{clause.keyword} can't have an `if`", condition)
    return [value for value, _ in clause.values]


def _only(clause: Clause) -> tuple[Expression, Expression | None]:
    if len(clause.values) > 1:
        raise LoadError(f"{clause.keyword} takes one value; join conditions with &", clause.values[1][0])
    return clause.values[0]


def _expression(clause: Clause) -> Expression:
    _only(clause)
    return _values(clause)[0]


def _estimate(clause: Clause) -> Estimate:
    value, condition = _only(clause)
    return unchecked(Estimate, value=value, condition=condition, line=clause.line, column=clause.column)


def _block(clause: Clause) -> Body:
    value = _expression(clause)
    if not is_operation(value, SEQUENCE):
        raise LoadError(f"{clause.keyword} takes steps in braces: {clause.keyword} {{ ... }}", value)
    return to_body([value])


def _each(kind: type[Literal | Variable], description: str) -> Reader:
    def read(clause: Clause) -> tuple[Expression, ...]:
        for value in _values(clause):
            if not isinstance(value, kind):
                raise LoadError(f"{clause.keyword} takes {description}", value)
        return tuple(_values(clause))

    return read


def _motive(clause: Clause) -> Expression:
    value = _expression(clause)
    if not isinstance(value, Literal):
        raise LoadError("for takes the name of a motive", value)
    return value


def _word(*words: str, or_number: bool = False) -> Reader:
    def read(clause: Clause) -> str | Expression:
        value = _expression(clause)
        if is_atom(value, *words):
            return value.name
        if or_number and not (isinstance(value, Literal) and not value.args and "." not in value.name):
            return value
        choices = " or ".join([*words, "a number"] if or_number else words)
        raise LoadError(f"{clause.keyword} takes {choices}", value)

    return read


def _expressions(*keywords: str) -> dict[str, Reader]:
    return dict.fromkeys(keywords, _expression)


_resources = _each(Literal, "names of resources")

READERS: dict[str, dict[str, Reader]] = {
    "motive": {
        **_expressions("when", "threshold", "urgent_at", "reconsider"),
        **dict.fromkeys(("priority", "intensity"), _estimate),
        "commit": _word("bold", or_number=True),
        "on_deliberate": _block,
    },
    "goal": {
        **_expressions("when", "maintain", "every", "target", "drop", "begin", "deadline", "due"),
        **_expressions("urgent_from", "urgent_until", "urgent", "patience", "backoff", "enough"),
        **dict.fromkeys(("priority", "utility", "progress"), _estimate),
        "for": _motive,
        "preempts": _word("utility", "priority"),
        "retry": _word("forever", or_number=True),
        "uses": _resources,
    },
    "plan": {
        **_expressions("while", "ensures", "needs", "cost", "reliability", "learn", "takes", "timeout", "settles"),
        **dict.fromkeys(("on_pause", "on_resume", "cleanup"), _block),
        "resume": _word("continue", "restart"),
        "uses": _resources,
    },
    "single": {"per": _each(Variable, "variables")},
    "belief": _expressions("lasts"),
    "resource": _expressions("capacity"),
    "conflict": {},
    "repeatable": {},
}
FIELDS: Mapping[str, str] = {"for": "motive", "while": "in_condition"}


def read_clauses(kind: str, clauses: Iterable[Clause]) -> dict[str, Any]:
    """The clauses as fields of the model."""
    fields: dict[str, Any] = {}
    for clause in clauses:
        if clause.keyword not in READERS[kind]:
            raise LoadError(_unknown(kind, clause.keyword), clause)
        field = FIELDS.get(clause.keyword, clause.keyword)
        if field in fields:
            raise LoadError(f"{clause.keyword} is given twice", clause)
        fields[field] = READERS[kind][clause.keyword](clause)
    return fields


def _unknown(kind: str, keyword: str) -> str:
    cause = f"a {kind} has no clause {keyword}"
    if owners := [owner for owner, readers in READERS.items() if keyword in readers]:
        return f"{cause}; it belongs on a {' or a '.join(owners)}"
    missing = "`<-`, `&` or `.`" if kind == "plan" else "`.`"
    return cause + (did_you_mean(keyword, READERS[kind]) or f"; is a {missing} missing before it?")
