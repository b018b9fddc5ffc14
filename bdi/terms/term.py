"""The values that plans compute with.

A term is an `int`, a `float`, one of the `numbers`, or an instance of a class below. Those classes give Python's
operators their AgentSpeak meaning, so compiled plans can say `a + b` or `a < b` with no checks around it.

A term is *plain* if `==` alone decides whether it matches another plain term. It is *loose* if it holds a
variable or an annotation, and so needs unification. Loose terms have classes of their own, which makes the
test a single look-up: `type(term) in LOOSE`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import lru_cache
from typing import Any, ClassVar, NoReturn, TypeAlias

from bdi.terms.numbers import NAN, NUMBERS

Term: TypeAlias = Any
Terms: TypeAlias = tuple[Term, ...]


class TermError(Exception):
    """A term was used in a way that its kind does not allow."""


class BadValueError(TermError):
    """Data can't be ordered, or lacks a field. Unlike other errors, this never just makes a plan's context false."""


class Symbolic:
    """The base of every term that is not a number. It has a place in the standard order, and refuses arithmetic."""

    __slots__ = ()

    def __lt__(self, other: Term) -> bool:
        return compare(self, other) < 0

    def __le__(self, other: Term) -> bool:
        return compare(self, other) <= 0

    def __gt__(self, other: Term) -> bool:
        return compare(self, other) > 0

    def __ge__(self, other: Term) -> bool:
        return compare(self, other) >= 0

    def __repr__(self) -> str:
        from bdi.terms.printing import show

        return show(self)

    def _refuse_arithmetic(self, *_: Term) -> NoReturn:
        raise TermError(f"{self!r} is not a number")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __pos__ = _refuse_arithmetic


class OutsideName(str):
    """A name or a string that came from outside the system. It equals the plain one, but is never run as code."""

    __slots__ = ("sender",)

    sender: str

    def __new__(cls, name: str, sender: str = "") -> OutsideName:
        made = str.__new__(cls, name)
        made.sender = sender
        return made


class Text(Symbolic, str):
    """A string. It equals the atom with the same characters. `str(text)` gives an ordinary `str`."""

    __slots__ = ("__dict__",)

    outside: OutsideName | None = None
    """The same characters with their sender, if an outsider sent them. A `Struct` has that as its `name`."""
    member: Any = None
    """The member of an enum whose value this is, if it came from one."""


class Atom(Text):
    """A name with no arguments, such as `kitchen`."""

    __slots__ = ()

    is_agents_name = False
    """True for a name such as `Van-1` that the system gave. It then becomes text with no quotes."""


def agent_name(name: str) -> Atom:
    """Return an agent's name as a term."""
    atom = Atom(name)
    if not (name.isidentifier() and name.islower()):
        atom.is_agents_name = True
    return atom


TRUE = Atom("true")
FALSE = Atom("false")


def _on_value(operation: Callable[..., Term], *, reflected: bool = False) -> Callable[..., Term]:
    def apply(self: Var, *other: Term) -> Term:
        value = operand(self)
        return operation(*other, value) if reflected else operation(value, *other)

    return apply


class Var(Symbolic):
    """A logic variable. Once bound it compares, hashes and computes as its value does."""

    # Class-level defaults, because a class with no __init__ is made in half the time.
    ref: Term = None
    name: str = "_"

    def __eq__(self, other: object) -> bool:
        value = deref(self)
        return value is deref(other) if type(value) is Var else bool(value == other)

    def __hash__(self) -> int:
        value = deref(self)
        return id(value) if type(value) is Var else hash(value)

    __add__ = __radd__ = _on_value(operator.add)
    __mul__ = __rmul__ = _on_value(operator.mul)
    __sub__ = _on_value(operator.sub)
    __rsub__ = _on_value(operator.sub, reflected=True)
    __neg__ = _on_value(operator.neg)
    __pos__ = _on_value(operator.pos)


class Struct(Symbolic):
    """`name(args)[annots]`. The name carries any namespace and strong negation, as in `ns::~open`."""

    __slots__ = ("annots", "args", "name")

    def __init__(self, name: str, args: Terms, annots: Terms = ()) -> None:
        self.name = name
        self.args = args
        self.annots = annots

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Struct):
            return type(other) is Var and other.ref is not None and self == other.ref
        return (
            self.name == other.name
            and self.args == other.args
            and (self.annots == other.annots or set(self.annots) == set(other.annots))
        )

    def __hash__(self) -> int:
        return hash((self.name, self.args))


class LooseStruct(Struct):
    """A `Struct` that has annotations or a loose argument, and so needs unification."""

    __slots__ = ()


class Nil(Symbolic):
    """The empty list."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(deref(other) if type(other) is Var else other, Nil)

    def __hash__(self) -> int:
        return 0

    def __iter__(self) -> Iterator[Term]:
        return iter(())


NIL = Nil()


class Cons(Symbolic):
    """A list with at least one item. Cells are linked, so `[H | T]` costs the same at any length."""

    __slots__ = ("head", "known_hash", "tail")

    # With no __init__, one is made in half the time: see `cons`.
    head: Term
    tail: Term
    known_hash: int | None
    """Kept for a plain list, so that to store or look up `[H | T]` or `T` needn't read all of it again."""

    def __iter__(self) -> Iterator[Term]:
        return iter(split_list(self)[0])

    def __eq__(self, other: object) -> bool:
        left: Term = self
        right: Term = other
        while True:
            if not (isinstance(left, Cons) and isinstance(right, Cons)):
                if type(left) is not Var and type(right) is not Var:
                    return not isinstance(left, Cons) and not isinstance(right, Cons) and bool(left == right)
                left, right = deref(left), deref(right)
                if type(left) is Var or type(right) is Var:
                    return left is right
            elif left.head != right.head:
                return False
            else:
                left, right = left.tail, right.tail

    def __hash__(self) -> int:
        cells: list[Cons] = []
        rest: Term = self
        while isinstance(rest, Cons) and rest.known_hash is None:
            cells.append(rest)
            if type(rest := rest.tail) is Var:
                rest = deref(rest)
        found: int = rest.known_hash if isinstance(rest, Cons) else 0  # type: ignore[assignment]
        for cell in reversed(cells):
            found = hash((cell.head, found))
            if type(cell) is not LooseCons:
                cell.known_hash = found
        return found

    def __getstate__(self) -> tuple[Any, dict[str, Term]]:
        # A string has another hash in another process.
        return getattr(self, "__dict__", None), {"head": self.head, "tail": self.tail, "known_hash": None}


class LooseCons(Cons):
    """A list cell whose head or tail is loose, and so needs unification."""

    __slots__ = ()


class Opaque(Symbolic):
    """A Python object that plans pass along without looking inside."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        other = deref(other)
        return isinstance(other, Opaque) and (self.value is other.value or self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        # What can't be hashed may change, or answer `==` with something other than a bool.
        try:
            hash(self.value)
        except TypeError:
            return id(self.value)
        return (self.value,)


class Record(Symbolic):
    """Named values that never change: the term for a dict, a dataclass or a model. It holds no variable."""

    __slots__ = ("_hash", "fields", "template")

    def __init__(self, fields: dict[Term, Term], template: Any = None) -> None:
        self.fields = fields
        self.template = template
        """A shallow copy of the Python object that it was made from, if more than a plain dict is to be given back."""
        self._hash: int | None = None

    def __eq__(self, other: object) -> bool:
        other = deref(other)
        return self is other or (isinstance(other, Record) and self.fields == other.fields)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.fields.items()))
        return self._hash

    def sorted_fields(self) -> list[tuple[Term, Term]]:
        """Return the (key, value) pairs, in the standard order of their keys."""
        return sorted(self.fields.items(), key=lambda field: order_key(field[0]))


class Container:
    """The interface of the terms in `containers`: sets, maps and queues. `str` gives one as Jason prints it."""

    __slots__ = ()
    kind: ClassVar[str]

    def __len__(self) -> int:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Term]:
        raise NotImplementedError


LOOSE = frozenset({Var, LooseStruct, LooseCons})
LISTS = (Cons, Nil)
_NUMBERS = frozenset({int, float})
_new = object.__new__


def deref(term: Term) -> Term:
    """Follow bound variables to the term that they stand for, which may be a variable with no value."""
    while type(term) is Var:
        value = term.ref
        if value is None:
            break
        term = value
    return term


def named_var(name: str) -> Var:
    """Make a variable with no value, which prints as this name."""
    variable = Var()
    variable.name = name
    return variable


def number(term: Term) -> int | float:
    """Return the term's value as a plain int or float, as a time or a priority needs. It must be a number."""
    if type(term) is int or type(term) is float:
        return term
    value = operand(term)
    return int(value) if isinstance(value, int) else float(value)


def operand(term: Term) -> Term:
    """Return the term's value for arithmetic, in which a decimal stays one. It must be a number."""
    if type(term) is int or type(term) is float:
        return term
    term = deref(term)
    if isinstance(term, NUMBERS):
        return term
    if type(term) is Var:
        which = "a variable" if term.name == "_" else term.name
        raise TermError(f"{which} has no value, and a number is needed")
    raise TermError(f"{term!r} is not a number")


def struct(name: str, args: Terms, annots: Terms = ()) -> Struct:
    """Build a `Struct`, or a `LooseStruct` if it needs unification."""
    kind = Struct
    for arg in args:
        if type(arg) in LOOSE:
            kind = LooseStruct
    made = _new(LooseStruct if annots else kind)  # a call of the class would take half as long again
    made.name = name
    made.args = args
    made.annots = annots
    return made


def mark_as_outsiders(term: Term, sender: str) -> Term:
    """Note on a string, or on a literal's name, that an outsider sent it. The term must not be shared yet."""
    if isinstance(term, Struct):
        term.name = OutsideName(term.name, sender)
    elif isinstance(term, Text) and term is not TRUE and term is not FALSE:
        term.outside = OutsideName(str(term), sender)
    return term


def cons(head: Term, tail: Term) -> Cons:
    """Build a list cell, which is a `LooseCons` if it needs unification."""
    cell = LooseCons() if type(head) in LOOSE or type(tail) in LOOSE else Cons()
    cell.head = head
    cell.tail = tail
    cell.known_hash = None
    return cell


def make_list(items: Iterable[Term], tail: Term = NIL) -> Term:
    """Build a list of the items, followed by `tail`."""
    kind = LooseCons if type(tail) in LOOSE else Cons
    for item in reversed(items if isinstance(items, (list, tuple)) else list(items)):
        if type(item) in LOOSE:
            kind = LooseCons
        cell = kind()  # as `cons` does, without a call for each item
        cell.head = item
        cell.tail = tail
        cell.known_hash = None
        tail = cell
    return tail


def one_or_many(term: Term) -> list[Term]:
    """Return a list's items, or any other term as the only item."""
    return list(term) if isinstance(term, LISTS) else [term]


def split_list(term: Term) -> tuple[list[Term], Term]:
    """Return a list's items, and what follows the last of them: `NIL`, unless the list is open-ended."""
    items = []
    while True:
        while isinstance(term, Cons):
            items.append(term.head)
            term = term.tail
        if type(term) is not Var or term.ref is None:
            return items, term
        term = term.ref


def subterms(term: Term) -> list[Term]:
    """List the term and all that it holds at any depth: arguments, annotations, items and fields."""
    found = [term]
    for each in found:
        if isinstance(each, Struct):
            found += each.args + each.annots
        elif isinstance(each, Cons):
            found += (each.head, each.tail)
        elif isinstance(each, Record):
            found += (*each.fields, *each.fields.values())
        elif type(each) is Var and each.ref is not None:
            found.append(each.ref)
    return found


def order_key(term: Term) -> tuple[Any, ...]:
    """Return a key for Jason's standard order: numbers, strings, lists, literals, other values, variables."""
    if type(term) is Var:
        term = deref(term)
    if not isinstance(term, Symbolic):
        return (0, term) if term is not NAN else (0, math.inf, 1)
    if isinstance(term, Struct):
        return name_key(term.name) + (list(map(order_key, term.args)), list(map(order_key, term.annots)))
    if isinstance(term, Text):
        return (1, str(term)) if type(term) is Text else (3, "default", str(term), False, [], [])
    if isinstance(term, LISTS):
        return (2, list(map(order_key, split_list(term)[0])))
    if type(term) is Record:
        return (4, "", "record", [(order_key(key), order_key(value)) for key, value in term.sorted_fields()])
    if type(term) is Opaque and (name := type(term.value).__name__) in ("date", "UUID"):
        return (4, "", name, str(term.value))
    return (5,) if type(term) is Var else (4, str(term) if isinstance(term, Container) else "")


def ordering_for(terms: Iterable[Term]) -> Callable[[Term], Any] | None:
    """Return the key function that sorts these terms, or None if they are all plain numbers."""
    return None if _NUMBERS.issuperset(map(type, terms)) else order_key


@lru_cache(4096)
def name_key(name: str) -> tuple[Any, ...]:
    """Return the part of `order_key` that a literal's full name gives: its namespace, name and sign."""
    namespace, _, signed = name.rpartition("::")
    return 3, namespace or "default", signed.removeprefix("~"), signed.startswith("~")


def compare(left: Term, right: Term) -> float:
    """Return -1, 0 or 1 as `left` is below, equal to or above `right`, or NaN if a number is compared with NaN.

    Raise `BadValueError` where the standard order would mislead.
    """
    left, right = deref(left), deref(right)
    if not isinstance(left, Symbolic) and not isinstance(right, Symbolic):
        return -1 if left < right else 1 if left > right else 0 if left <= right else math.nan
    if left == right:
        return 0
    for side, other in ((left, right), (right, left)):
        if type(side) is Text and not isinstance(other, Symbolic):
            raise BadValueError(f"{side!r:.200} is a string, which can't be ordered against a number")
        if type(side) is Record:
            raise BadValueError(f"{side!r:.200} is a record, which plans can't order; compare one of its fields")
        if type(side) is Opaque and not (_is_date(side) and _is_date(other)):
            kind = type(side.value).__name__
            advice = " against anything but a date" if _is_date(side) else "; give them an int or a float"
            raise BadValueError(f"{side.value!s:.200} is a Python {kind}, which plans can't order{advice}")
    left_key, right_key = order_key(left), order_key(right)
    return (left_key > right_key) - (left_key < right_key)


def _is_date(term: Term) -> bool:
    return type(term) is Opaque and type(term.value) is date
