"""Conditions as their author wrote them, with the values of their variables put in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from bdi.model.syntax import Expression, ListOf, Literal, Number, Operation, String, is_operation
from bdi.terms import operators
from bdi.terms.durations import with_unit
from bdi.terms.keys import key_name
from bdi.terms.literals import qualified
from bdi.terms.printing import show_key, show_literal
from bdi.terms.term import Record, Term, Text, Var, deref
from bdi.trace.state_records import safely_shown

MAX_TEXT_LENGTH = 200
_LOOSEST_FIRST = (("|",), ("&",), ("not",), operators.RELATIONS, ("+", "-"), ("*", "/", "div", "mod"), ("**",))
_BINDING = {operator: level for level, group in enumerate(_LOOSEST_FIRST, 1) for operator in group}


def brief(text: str) -> str:
    """Cut a text short, with "...", if it is too long for a sentence."""
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]}..."


def written(node: Expression, values: Mapping[str, Term] | None = None, *, whole: bool = False) -> str:
    """Return an expression as source text, with the variables in `values` replaced. Unless `whole`, cut it short."""
    text = _written(node, values or {}, 0)
    return text if whole else brief(text)


def has_value(name: str, values: Mapping[str, Term]) -> bool:
    """Tell whether `values` binds the variable to something other than a variable."""
    return name in values and type(deref(values[name])) is not Var


def suggestion(key: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return "; did you mean at/2?" for the known key whose name is nearest to that of `key`, or ""."""
    from difflib import get_close_matches

    by_name = {key_name(each): each for each in sorted(known, reverse=True)}
    close = get_close_matches(key_name(key), by_name, n=1, cutoff=cutoff)
    return f"; did you mean {by_name[close[0]]}?" if close else ""


def _written(node: Expression, values: Mapping[str, Term], outer: int) -> str:
    if isinstance(node, Number) and node.is_duration:
        return with_unit(node.value)
    if isinstance(node, Number | String):
        return safely_shown(node.value if isinstance(node, Number) else Text(node.value))
    if isinstance(node, ListOf):
        tail = "" if node.tail is None else f"|{_written(node.tail, values, 0)}"
        return f"[{','.join([_written(item, values, 0) for item in node.items])}{tail}]"
    if isinstance(node, Operation):
        return _operation(node, values, outer)
    if isinstance(node, Literal):
        args = ",".join([_written(arg, values, 0) for arg in node.args])
        text = show_literal(node.full_name, ()) + (f"({args})" if args else "")
    else:
        name = safely_shown(values[node.name]) if has_value(node.name, values) else node.name.partition(".")[0]
        text = qualified(name, negated=node.negated, namespace=node.namespace)
    return text + (_written(node.annotations, values, 0) if node.annotations else "")


def _field_value(node: Expression, values: Mapping[str, Term]) -> Term | None:
    if not is_operation(node, operators.FIELD):
        return Text(node.value) if isinstance(node, String) else deref(values.get(getattr(node, "name", "")))
    record, name = _field_value(node.operands[0], values), _field_value(node.operands[-1], values)
    return record.fields.get(name) if type(record) is Record else None


def _operation(node: Operation, values: Mapping[str, Term], outer: int) -> str:
    operator, operands = node.operator, node.operands
    if operator == operators.SEQUENCE:
        return f"{{{'; '.join([_written(step, values, 0) for step in operands])}}}"
    if operator == operators.FIELD:
        if (value := _field_value(node, values)) is not None:
            return safely_shown(value)
        name = operands[-1].value if isinstance(operands[-1], String) else _written(operands[-1], values, 0).strip('"')
        return f"{_written(operands[0], {}, 0)}.{name}"
    if operator == operators.RECORD:
        keys = [
            show_key(Text(key.value)) if isinstance(key, String) else _written(key, values, 0) for key in operands[::2]
        ]
        fields = [f"{key}: {_written(value, values, 0)}" for key, value in zip(keys, operands[1::2], strict=True)]
        return f"{{{', '.join(fields) or ':'}}}"
    if len(operands) == 1 and operator != "not":
        return operator + _written(operands[0], values, len(_LOOSEST_FIRST) + 1)
    if operator not in _BINDING:
        return "{...}"
    level = _BINDING[operator]
    # Arithmetic groups to the left, so a first operand of the same level needs no brackets.
    texts = [_written(each, values, level + (place > 0 or operator == "**")) for place, each in enumerate(operands)]
    text = f"not {texts[0]}" if operator == "not" else f" {operator} ".join(texts)
    return f"({text})" if level < outer else text
