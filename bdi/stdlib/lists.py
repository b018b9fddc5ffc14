"""Lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

from bdi.compiler.builtins import Form
from bdi.compiler.runtime import collect
from bdi.core.agent_core import AgentCore
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.arguments import (
    is_number,
    items_of,
    limited,
    members_of,
    refuse,
    require_room,
    text_of,
    walked,
    whole,
)
from bdi.stdlib.containers import note_read
from bdi.stdlib.registry import action, function
from bdi.stdlib.regular_expressions import replace_all
from bdi.terms.containers import SetTerm
from bdi.terms.term import (
    LISTS,
    LOOSE,
    Cons,
    Container,
    Record,
    Term,
    TermError,
    Text,
    Var,
    make_list,
    number,
    ordering_for,
    split_list,
)
from bdi.terms.unification import detached, undo, unify_each


@action(".member", Form.CANDIDATES, matches=(0,), takes_pattern=True)
def member(core: MemberCore, item: Term, collection: Term) -> Iterable[Term]:
    """`.member(Item, Collection)`: a solution for each matching item of a list, a set or a queue."""
    is_plain = item is not None and type(item) not in LOOSE
    if type(collection) is Cons:
        if is_plain:
            return map(itemgetter(1), _occurrences(item, collection))
    elif isinstance(collection, Container):
        note_read(core, collection)
        if type(collection) is SetTerm and is_plain:
            return (item,) if item in collection.entries else ()
    return members_of(collection)


def _occurrences(item: Term, cell: Term) -> Iterator[tuple[int, Term]]:
    """Yield each place at which a plain list has a plain item, with the item."""
    place = 0
    while type(cell) is Cons:
        if cell.head == item:
            yield place, item
        cell = cell.tail
        place += 1


@action(".length", Form.VALUE)
@function(".length")
def length(core: MemberCore, collection: Term) -> int | None:
    """`.length(Collection, N)`: the size of a list, a string, a set, a map, a queue or a record. Other terms fail."""
    if isinstance(collection, LISTS):
        size = 0
        while isinstance(collection, Cons):
            size += 1
            collection = collection.tail
        return size
    if isinstance(collection, Container):
        note_read(core, collection)
        return len(collection)
    if type(collection) is Record:
        return len(collection.fields)
    return len(collection) if type(collection) is Text else None


@action(".empty")
def empty(core: MemberCore, collection: Term) -> bool:
    """`.empty(Collection)`: its `.length` is 0."""
    return not isinstance(collection, Cons) and length(core, collection) == 0


@action(".nth", Form.CANDIDATES, matches=(0, 2))
def nth(core: MemberCore, index: Term, sequence: Term, item: Term) -> Iterable[tuple[Term, Term]]:
    """`.nth(Index, Sequence, Item)`: the item of a list or a string at an index, counted from 0.

    With no value for the index, a solution for each matching item. An index outside the sequence is an error.
    """
    if index is None and type(sequence) is Cons and item is not None and type(item) not in LOOSE:
        return _occurrences(item, sequence)
    if isinstance(sequence, LISTS):
        items: Iterator[Term] = walked(sequence)
    else:
        items = map(Text, sequence) if type(sequence) is Text else refuse(sequence, "a list or a string")
    if index is None or type(index) is Var:
        return enumerate(items)
    place = whole(index)
    if not 0 <= place < 2**31 or (found := next(islice(items, place, None), None)) is None:
        raise TermError(f".nth has no index {place}: the length is {length(core, sequence)}")
    return ((index, found),)


@action(".range", Form.CANDIDATES, matches=(0,))
def range_(_: AgentCore, value: Term, first: Term, last: Term, step: Term = 1) -> Iterable[Term]:
    """`.range(N, First, Last)`, `.range(N, First, Last, Step)`: a solution for each whole number, `Last` included.

    If `N` has a value, it only has to lie from `First` up to `Last`.
    """
    start, end, stride = whole(first), whole(last), whole(step)
    if value is not None and type(value) is not Var:
        return (value,) if start <= whole(number(value)) <= end else ()
    if not stride:
        raise TermError("the step of .range can't be 0")
    values = range(start, end + (1 if stride > 0 else -1), stride)
    return values if abs(end - start) < 1_000_000 else limited(values, ".range")


@action(".concat")
def concat(core: AgentCore, first: Term, second: Term, *more: Term) -> bool:
    """`.concat(A, B, ..., Whole)`: lists joined into one list, or any other terms joined into a string."""
    parts = [first, second, *more]
    result = parts.pop()
    if isinstance(first, LISTS):
        joined = parts.pop()
        if not isinstance(joined, LISTS):
            refuse(joined, "a list")
        copied = []
        for part in parts:
            copied += items_of(part)
        require_room(len(copied), "items")
        return core.unify(result, make_list(copied, joined))
    texts = [text_of(part) for part in parts]
    require_room(sum(map(len, texts)), "characters")
    text = "".join(texts)
    return core.unify(result, Text(text)) if type(result) is Var else text == text_of(result)


@action(".delete")
def delete(core: AgentCore, what: Term, second: Term, third: Term, fourth: Term = None) -> bool:
    """`.delete(Item, List, Rest)`: the list without the first item that matches, and any others like that one.

    `.delete(Index, Sequence, Rest)` and `.delete(From, Before, Sequence, Rest)` take a list or a string, and leave
    out what is at those places. `.delete("pattern", Text, Rest)` leaves out each match of a regular expression.
    """
    if fourth is not None:
        return core.unify(fourth, _without(third, whole(what), whole(second)))
    if is_number(what):
        return core.unify(third, _without(second, whole(what), whole(what) + 1))
    if type(what) is Text and not isinstance(second, LISTS):
        return core.unify(third, Text(replace_all(text_of(second), str(what), "")))
    mark = len(core.trail)
    kept = [item for item in items_of(second) if not core.unify(what, item)]
    undo(core.trail, mark)
    return core.unify(third, make_list(kept))


def _without(sequence: Term, start: int, end: int) -> Term:
    if type(sequence) is Text:
        is_inside = 0 <= start <= len(sequence) and 0 <= end <= len(sequence)
        return Text(sequence[:start] + sequence[end:]) if is_inside else sequence
    items = items_of(sequence, "a list or a string")
    return make_list([item for place, item in enumerate(items) if not start <= place < end])


@action(".reverse", Form.VALUE)
def reverse(_: AgentCore, sequence: Term) -> Term:
    """`.reverse(Sequence, Reversed)`: a list or a string, backwards. An open list keeps its tail at the end."""
    if type(sequence) is Text:
        return Text(sequence[::-1])
    return make_list(items_of(sequence, "a list or a string")[::-1], split_list(sequence)[1])


@action(".sort", Form.VALUE)
def sort(_: AgentCore, items: Term) -> Term:
    """`.sort(List, Sorted)`: in the standard order, with repeats kept.

    That order is numbers, strings, lists (item by item), literals (by namespace, name, sign, arguments and
    annotations), records (field by field), and variables. `<` and `>` use it too, but refuse to order a record, or a
    string against a number.
    """
    values = items_of(items)
    return make_list(sorted(values, key=ordering_for(values)))


@action(".min", has_template=True)
def least(core: AgentCore, first: Term, second: Term, third: Term = None) -> bool:
    """`.min(List, Least)`, `.min(Template, Condition, Least)`: the first in the standard order. Fails if none."""
    return _extreme(min, core, first, second, third)


@action(".max", has_template=True)
def greatest(core: AgentCore, first: Term, second: Term, third: Term = None) -> bool:
    """`.max(List, Greatest)`, `.max(Template, Condition, Greatest)`: the last in the standard order. Fails if none."""
    return _extreme(max, core, first, second, third)


def _extreme(choose: Callable[..., Term], core: AgentCore, first: Term, second: Term, third: Term) -> bool:
    if third is None:
        values, result = items_of(first), second
    else:
        values, result = collect(detached((first,))[0] for _ in core.solve(second)), third
    return bool(values) and core.unify(result, choose(values, key=ordering_for(values)))


@action(".union", Form.VALUE)
def union(_: AgentCore, left: Term, right: Term) -> Term:
    """`.union(A, B, List)`: the items of either list, sorted and with no repeats."""
    return as_sorted_set(items_of(left) + items_of(right))


@action(".intersection", Form.VALUE)
def intersection(_: AgentCore, left: Term, right: Term) -> Term:
    """`.intersection(A, B, List)`: the items of both lists, sorted and with no repeats."""
    others = set(items_of(right))
    return as_sorted_set([item for item in items_of(left) if item in others])


@action(".difference", Form.VALUE)
def difference(_: AgentCore, left: Term, right: Term) -> Term:
    """`.difference(A, B, List)`: the items of A that are not in B, sorted and with no repeats."""
    others = set(items_of(right))
    return as_sorted_set([item for item in items_of(left) if item not in others])


def as_sorted_set(items: Iterable[Term]) -> Term:
    """Return a list term of the items in the standard order, with no repeats."""
    distinct = dict.fromkeys(items)
    return make_list(sorted(distinct, key=ordering_for(distinct)))


@action(".prefix", Form.SEARCH)
def prefix(core: AgentCore, part: Term, sequence: Term) -> Iterator[None]:
    """`.prefix(Part, Sequence)`: a solution for each beginning of a list or a string, longest first."""
    items, build = _sliceable(sequence)
    return unify_each(part, (build(items[:size]) for size in _sizes(part, len(items))), core.trail)


@action(".suffix", Form.SEARCH)
def suffix(core: AgentCore, part: Term, sequence: Term) -> Iterator[None]:
    """`.suffix(Part, Sequence)`: a solution for each ending of a list or a string, longest first."""
    items, build = _sliceable(sequence)
    return unify_each(part, (build(items[len(items) - size :]) for size in _sizes(part, len(items))), core.trail)


@action(".sublist", Form.SEARCH)
def sublist(core: AgentCore, part: Term, sequence: Term) -> Iterator[None]:
    """`.sublist(Part, List)`: a solution for each run of neighbouring items, by start and longest first, then `[]`."""
    items = items_of(sequence)
    runs = (items[at : at + size] for at in range(len(items)) for size in _sizes(part, len(items) - at) if size)
    return unify_each(part, map(make_list, chain(runs, [[]])), core.trail)


def _sliceable(sequence: Term) -> tuple[Sequence[Term], Callable[..., Term]]:
    return (str(sequence), Text) if type(sequence) is Text else (items_of(sequence, "a list or a string"), make_list)


def _sizes(part: Term, most: int) -> Iterable[int]:
    """Return the lengths up to `most` that a sequence could have and still match the part, longest first."""
    items, tail = split_list(part)
    if type(tail) is Var:
        return range(most, len(items) - 1, -1)
    size = len(part) if isinstance(part, Text) else len(items)
    return (size,) if size <= most else ()
