"""Helpers that internal actions share, for checking their arguments and for yielding solutions."""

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
    """Raise `TermError`, saying that the term is not what is `wanted`, such as "a list"."""
    if type(term) is Var:
        raise TermError(f"a variable has no value, and {wanted} is needed")
    raise TermError(f"{brief(term)} is not {wanted}")


def require_room(size: int, unit: str) -> None:
    """Raise `TermError` if a result would be too long. Doubling a list a few times could take all memory."""
    if size > MAX_RESULT_LENGTH:
        raise TermError(f"the result would have more than {MAX_RESULT_LENGTH:,} {unit}, the limit")


def items_of(term: Term, wanted: str = "a list") -> list[Term]:
    """Return the items of a list. Raise `TermError` for any other term."""
    if not isinstance(term, LISTS):
        refuse(term, wanted)
    return split_list(term)[0]


def members_of(term: Term) -> Iterable[Term]:
    """Return the items of a list, a set or a queue. A list is walked only as far as the caller reads."""
    if isinstance(term, Container) and term.kind != "map":
        return term
    if not isinstance(term, LISTS):
        refuse(term, "a list, a set or a queue")
    return walked(term)


def walked(cell: Term) -> Iterator[Term]:
    """Yield the items of a list whose variables' values have been put in."""
    while isinstance(cell, Cons):
        yield cell.head
        cell = cell.tail


def string_of(term: Term) -> str:
    """Return the characters of a string or an atom. Raise `TermError` for any other term."""
    if not isinstance(term, Text):
        refuse(term, "a string")
    return str(term)


def text_of(term: Term) -> str:
    """Return the characters of a string or an atom, or any other term as it is written."""
    return str(term) if isinstance(term, Text) else display(term)


def whole(term: Term) -> int:
    """Return a number's whole part. Raise `TermError` unless the term is a finite number."""
    if type(term) is int:
        return term
    if not math.isfinite(number(term)):
        refuse(term, "a finite number")
    return int(term)


def duration(term: Term) -> float:
    """Return a length of time, with a negative one as 0. Raise `TermError` for a datetime or NaN."""
    if is_datetime(term):
        raise TermError(f"{display(term)} is a point in time, and a length is needed; subtract clock.now")
    value = number(term)
    if math.isnan(value):
        raise TermError("NaN is not a length of time")
    return max(0, value)


def is_number(term: Term) -> bool:
    """Return True if the term is a number of any kind."""
    return isinstance(term, NUMBERS)


def is_open(term: Term) -> bool:
    """Return True for a variable with no value, even if it has a namespace, a `~` or annotations."""
    return type(term) is Var or (isinstance(term, Struct) and term.name == INDIRECT)


def succeed_if(holds: bool) -> Iterator[None]:
    """Return an iterator with one solution if `holds` is true, and otherwise with none."""
    return iter((None,) if holds else ())


def unify_rows(patterns: Terms, rows: Iterable[Terms], trail: Trail) -> Iterator[None]:
    """Yield once for each row that unifies with the patterns, and undo the bindings before the next."""
    mark = len(trail)
    for row in rows:
        if unify_all(patterns, row, trail):
            yield
            undo(trail, mark)


def limited(values: Iterable[Term], action: str) -> Iterator[Term]:
    """Yield the values, and fail the step after `MAX_SOLUTIONS`. Nothing else can run during a search."""
    rest = iter(values)
    yield from islice(rest, MAX_SOLUTIONS)
    for _ in rest:
        raise PlanFailure("too_many_solutions", f"{action} has given {MAX_SOLUTIONS:,} solutions, the limit")
