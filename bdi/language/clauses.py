"""Reading the value of each clause, as the clause's field in the model declares it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bdi.language.parser import Clause
from bdi.language.steps import to_body
from bdi.model.clauses import ClauseInfo, ClauseKind
from bdi.model.definitions import KINDS, ConditionalValue
from bdi.model.errors import LoadError, did_you_mean
from bdi.model.syntax import Expression, Literal, String, Variable, is_atom, is_operation
from bdi.model.unchecked import unchecked
from bdi.terms.operators import SEQUENCE

_LISTS = {ClauseKind.RESOURCES: (Literal, "names of resources"), ClauseKind.VARIABLES: (Variable, "variables")}


def read_clauses(kind: str, clauses: Iterable[Clause]) -> dict[str, Any]:
    """Return the clauses as fields for the model. `kind` is `plan`, or the word that starts a declaration."""
    fields: dict[str, Any] = {}
    for clause in clauses:
        info = KINDS[kind].CLAUSES.get(clause.keyword)
        if info is None:
            raise LoadError(_unknown(kind, clause.keyword), clause)
        if info.field in fields:
            raise LoadError(f"{clause.keyword} is given twice", clause)
        fields[info.field] = _read(clause, info)
    return fields


def _read(clause: Clause, info: ClauseInfo) -> Any:
    keyword, values = clause.keyword, [value for value, _ in clause.values]
    if info.kind is ClauseKind.FLAG:
        return True
    if info.kind not in _LISTS and len(values) > 1:
        raise LoadError(f"{keyword} takes one value; join conditions with &", values[1])
    for value, condition in clause.values:
        if info.kind is ClauseKind.NUMBER_IF:
            return unchecked(ConditionalValue, value=value, condition=condition, line=clause.line, column=clause.column)
        if condition is not None:
            raise LoadError(f"{keyword} can't have an `if`", condition)
    if info.kind in _LISTS:
        node_type, description = _LISTS[info.kind]
        for value in values:
            if not isinstance(value, node_type):
                raise LoadError(f"{keyword} takes {description}", value)
        return tuple(values)
    value = values[0]
    if info.kind is ClauseKind.STEPS:
        if not is_operation(value, SEQUENCE):
            raise LoadError(f"{keyword} takes steps in braces: {keyword} {{ ... }}", value)
        return to_body([value])
    if info.kind is ClauseKind.MOTIVE and not isinstance(value, Literal):
        raise LoadError(f"{keyword} takes the name of a motive", value)
    if info.kind is ClauseKind.TEXT and not isinstance(value, String):
        raise LoadError(f"{keyword} takes text in double quotes, as in {info.usage}", value)
    return _word_or_number(value, info) if info.words else value


def _word_or_number(value: Expression, info: ClauseInfo) -> str | Expression:
    if is_atom(value, *info.words):
        return value.name
    takes_number = info.kind is ClauseKind.NUMBER
    is_word = isinstance(value, Literal) and not value.args and "." not in value.name
    if isinstance(value, Literal) and info.is_time:  # which may come from a function with no arguments
        is_word = bool(did_you_mean(value.name, info.words))
    if takes_number and not is_word:
        return value
    choices = " or ".join([*info.words, "a number"] if takes_number else info.words)
    raise LoadError(f"{info.keyword} takes {choices}", value)


def _unknown(kind: str, keyword: str) -> str:
    cause = f"a {kind} has no clause {keyword}"
    if owners := [owner for owner, model in KINDS.items() if keyword in model.CLAUSES]:
        return f"{cause}; it belongs on a {' or a '.join(owners)}"
    missing = "`<-`, `&` or `.`" if kind == "plan" else "`.`"
    return cause + (did_you_mean(keyword, KINDS[kind].CLAUSES) or f"; is a {missing} missing before it?")
