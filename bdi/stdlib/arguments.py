"""What the internal actions share: checks on their arguments, and ways to give solutions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NoReturn

from bdi.compiler.runtime import MAX_SOLUTIONS, PlanFailure
from bdi.terms.literals import INDIRECT
from bdi.terms.numbers import NUMBERS, is_datetime
from bdi.terms.printing import brief, display
from bdi.terms.term import LISTS, Cons, Container, Struct, Term, TermError, Terms, Text, Var, number, split_list
from bdi.terms.unification import Trail, undo, unify_all

MAX_RESULT_LENGTH = 10_000_000


def refuse(term: Term, wanted: str) -> NoReturn:
    if type(term) is Var:
        raise TermError(f"a variable has no value, and {wanted} is needed")
    raise TermError(f"{brief(term)} is not {wanted}")


def require_room(size: int, unit: str) -> None:
    """A few steps that each double a string or a list would otherwise take all memory."""
    if size > MAX_RESULT_LENGTH:
        raise TermError(f"the result would have more than {MAX_RESULT_LENGTH:,} {unit}, the limit")


def items_of(term: Term, wanted: str = "a list") -> list[Term]:
    if not isinstance(term, LISTS):
        refuse(term, wanted)
    return split_list(term)[0]


def members_of(term: Term) -> Iterable[Term]:
    """A list is walked only as far as it is read."""
    if isinstance(term, Container) and term.kind != "map":
        return term
    if not isinstance(term, LISTS):
        refuse(term, "a list, a set or a queue")
    return _walk(term)


def _walk(cell: Term) -> Iterator[Term]:
    while isinstance(cell, Cons):
        yield cell.head
        cell = cell.tail


def string_of(term: Term) -> str:
    if not isinstance(term, Text):
        refuse(term, "a string")
    return str(term)


def text_of(term: Term) -> str:
    """The characters of a string or an atom, and any other term as it is written."""
    return str(term) if isinstance(term, Text) else display(term)


def whole(term: Term) -> int:
    """A number's whole part."""
    if type(term) is int:
        return term
    if not math.isfinite(number(term)):
        refuse(term, "a finite number")
    return int(term)


def duration(term: Term) -> float:
    if is_datetime(term):
        raise TermError(f"{display(term)} is a point in time, and a length is needed; subtract clock.now")
    value = number(term)
    if math.isnan(value):
        raise TermError("NaN is not a length of time")
    return max(0, value)


def is_number(term: Term) -> bool:
    return isinstance(term, NUMBERS)


def is_open(term: Term) -> bool:
    """Whether it is a variable with no value, perhaps with a namespace, a `~` or annotations."""
    return type(term) is Var or (isinstance(term, Struct) and term.name == INDIRECT)


def succeed_if(holds: bool) -> Iterator[None]:
    return iter((None,) if holds else ())


def unify_rows(patterns: Terms, rows: Iterable[Terms], trail: Trail) -> Iterator[None]:
    """A solution for each row that the patterns match."""
    mark = len(trail)
    for row in rows:
        if unify_all(patterns, row, trail):
            yield
            undo(trail, mark)


def limited(values: Iterable[Term], action: str) -> Iterator[Term]:
    """Nothing else runs during a search, so one that could go on for ever has to give up."""
    rest = iter(values)
    yield from islice(rest, MAX_SOLUTIONS)
    for _ in rest:
        raise PlanFailure("too_many_solutions", f"{action} has given {MAX_SOLUTIONS:,} solutions, the limit")
