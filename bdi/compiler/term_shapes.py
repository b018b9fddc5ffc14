"""Terms that are run as code, such as the `C` in `?C` or `.wait(C)`.

A term is split into its shape and the values in it. The shape is compiled once, and the values are passed in.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from bdi.compiler.runtime import untrusted
from bdi.compiler.vocabulary import Vocabulary
from bdi.model.syntax import Expression, ListOf, Literal, Operation, Variable
from bdi.terms import operators
from bdi.terms.literals import INDIRECT, is_rest, literal_parts, outsider_of, split_name
from bdi.terms.term import Atom, Cons, Struct, Term, Var, deref, split_list

# The place of a value; or (name, arguments, annotations); or, for a list, (None, items, tail).
Shape: TypeAlias = int | tuple[Any, ...]
_TAKE_CODE = operators.LOGIC | operators.FORKS | operators.BLOCKS | {operators.SEQUENCE, "?"}


def input_names(count: int) -> list[str]:
    """Return the names of the variables that stand for the values of a shape."""
    return [f"Value.{place}" for place in range(count)]


def shape_of(term: Term, values: list[Term], vocabulary: Vocabulary) -> Shape:
    """Return the shape of a condition or a step, and append the values taken out of it to `values`."""
    term = deref(term)
    if type(term) is Var or (isinstance(term, Struct) and term.name == INDIRECT):
        return _value(term, values)
    name, args, annots = literal_parts(term)
    inner = _operand if name in _TAKE_CODE else _argument
    arguments = tuple([inner(arg, values, vocabulary) for arg in args])
    return str(name), arguments, tuple([(is_rest(a), _value(a.args[0] if is_rest(a) else a, values)) for a in annots])


def require_trusted_step(step: Term) -> None:
    """Refuse a step that is an outsider's term."""
    if (sender := outsider_of(step)) is not None:
        raise untrusted(step, sender, "run as a step")


def require_trusted_condition(condition: Term, vocabulary: Vocabulary) -> None:
    """Refuse an outsider's condition that would do more than look at beliefs and compare values."""
    if (sender := outsider_of(condition)) is not None:
        name, args, _ = literal_parts(condition)
        if "." in name or name == "=.." or vocabulary.names_function(name, len(args)):
            raise untrusted(condition, sender, "a condition that calls a function or an internal action")


def expression_of(shape: Shape) -> Expression:
    """Build the expression for a shape, with a variable of `input_names` in place of each value."""
    if isinstance(shape, int):
        return Variable(name=f"Value.{shape}")
    name, parts, extra = shape
    operands = tuple([expression_of(part) for part in parts])
    if name is None:
        return ListOf(items=operands, tail=expression_of(extra))
    if name in operators.ALL and (operands or name == operators.SEQUENCE):
        return Operation(operator=name, operands=operands)
    annotations = None
    if extra:
        items = tuple([expression_of(place) for rest, place in extra if not rest])
        annotations = ListOf(items=items, tail=expression_of(extra[-1][1]) if extra[-1][0] else None)
    namespace, negated, bare = split_name(name)
    return Literal(name=bare, negated=negated, namespace=namespace, args=operands, annotations=annotations)


def _value(term: Term, values: list[Term]) -> int:
    values.append(term)
    return len(values) - 1


def _operand(term: Term, values: list[Term], vocabulary: Vocabulary) -> Shape:
    """Return an operand's shape. An outsider's term stays a value, so that it is checked when it is run."""
    return shape_of(term, values, vocabulary) if outsider_of(term) is None else _value(term, values)


def _argument(term: Term, values: list[Term], vocabulary: Vocabulary) -> Shape:
    term = deref(term)
    if not holds_code(term, vocabulary):
        return _value(term, values)
    if isinstance(term, Cons):
        items, tail = split_list(term)
        return None, tuple([_argument(item, values, vocabulary) for item in items]), _value(tail, values)
    return shape_of(term, values, vocabulary)


def holds_code(term: Term, vocabulary: Vocabulary) -> bool:
    """Return True if the term has arithmetic or a function's call that is still to be worked out."""
    term = deref(term)
    if isinstance(term, Cons):
        return any(holds_code(item, vocabulary) for item in term)
    if not isinstance(term, Struct):
        return type(term) is Atom and vocabulary.names_function(str(term), 0) and outsider_of(term) is None
    if term.name in operators.COMPUTED or vocabulary.names_function(term.name, len(term.args)):
        return outsider_of(term) is None
    return term.name not in operators.ALL and any(holds_code(arg, vocabulary) for arg in term.args)
