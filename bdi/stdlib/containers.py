"""Sets, maps and queues.

They change in place: every variable and belief that holds one sees the change, backtracking doesn't undo it, and it
is no event. Sets and maps are listed in the standard order. An action on a set or a map makes a new one if its
first argument has no value. `.length` and `.empty` take all three, and `.member` takes sets and queues.

A condition that read one through those or the actions below is looked at again when a plan's step changes it. Nothing
wakes one that only compares it, as with `==`, nor any if the change is made by the host or by another such condition.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from bdi.compiler.builtins import Form
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.arguments import members_of, refuse, succeed_if
from bdi.stdlib.registry import action
from bdi.terms.containers import Keyed, MapTerm, PriorityQueueTerm, QueueTerm, SetTerm
from bdi.terms.term import LOOSE, Container, Term, Var, make_list
from bdi.terms.unification import resolve, unify_each

Kind = TypeVar("Kind", bound=Container)


def note_read(core: MemberCore, container: Container) -> None:
    """If a condition is being watched, have it checked again when a step changes this container."""
    if core.watch is None:
        return
    readers, wake = core.mailbox.registry.container_readers, core.watch.notify
    if wake not in readers:
        core.recheck_when(readers)
        readers[wake] = {}
    readers[wake][container] = None


def _note_change(core: MemberCore, container: Container) -> None:
    """Notify the watched conditions that have read this container.

    A change that a watched condition makes notifies none, or two such conditions could wake each other for ever.
    """
    core.note_change(container)
    if core.watch is not None:
        note_read(core, container)
    elif readers := core.mailbox.registry.container_readers:
        for wake in [wake for wake, read in readers.items() if container in read]:
            wake()


def _as(kind: type[Kind], core: MemberCore, term: Term) -> Kind:
    """Return the term if it is this kind of container. An unbound variable is bound to a new set or map."""
    if type(term) is Var and issubclass(kind, Keyed):
        core.unify(term, made := kind())
        return made
    if not isinstance(term, kind):
        refuse(term, f"a {kind.kind}")
    return term


def _to_read(kind: type[Kind], core: MemberCore, term: Term) -> Kind:
    note_read(core, container := _as(kind, core, term))
    return container


def _to_change(kind: type[Kind], core: MemberCore, term: Term) -> Kind:
    _note_change(core, container := _as(kind, core, term))
    return container


def _copied(term: Term) -> Term:
    """Copy a term on its way into or out of a container, so that no later binding changes what is stored."""
    return resolve(term, {})


@action(".set.create")
def create_set(core: MemberCore, result: Term) -> bool:
    """`.set.create(Set)`: a new, empty set."""
    return type(result) is Var and core.unify(result, SetTerm())


@action(".set.add")
def add_to_set(core: MemberCore, target: Term, item: Term) -> None:
    """`.set.add(Set, Item)`: put the item in."""
    _to_change(SetTerm, core, target).put(_copied(item))


@action(".set.union")
@action(".set.add_all")
def add_all_to_set(core: MemberCore, target: Term, items: Term) -> None:
    """`.set.add_all(Set, Items)`, `.set.union(Set, Items)`: put in the items of a list or a set."""
    changed = _to_change(SetTerm, core, target)
    for item in members_of(items):
        changed.put(_copied(item))


@action(".set.remove")
def remove_from_set(core: MemberCore, target: Term, item: Term) -> None:
    """`.set.remove(Set, Item)`: take the item out, if it is there."""
    _to_change(SetTerm, core, target).remove(item)


@action(".set.difference")
def remove_all_from_set(core: MemberCore, target: Term, items: Term) -> None:
    """`.set.difference(Set, Items)`: take out the items of a list or a set."""
    changed = _to_change(SetTerm, core, target)
    for item in members_of(items):
        changed.remove(item)


@action(".set.intersection")
def keep_in_set(core: MemberCore, target: Term, items: Term) -> None:
    """`.set.intersection(Set, Items)`: keep only the items of a list or a set."""
    changed = _to_change(SetTerm, core, target)
    for item in changed.entries.keys() - members_of(items):
        changed.remove(item)


@action(".set.clear")
def clear_set(core: MemberCore, target: Term) -> None:
    """`.set.clear(Set)`: take everything out."""
    _to_change(SetTerm, core, target).clear()


@action(".set.copy", Form.VALUE)
def copy_set(core: MemberCore, source: Term) -> Term:
    """`.set.copy(Set, Copy)`: a new set with the same items."""
    return _to_read(SetTerm, core, source).copy()


@action(".set.to_list", Form.VALUE)
def set_to_list(core: MemberCore, source: Term) -> Term:
    """`.set.to_list(Set, List)`: the items."""
    return make_list(map(_copied, _to_read(SetTerm, core, source)))


@action(".map.create")
def create_map(core: MemberCore, result: Term) -> bool:
    """`.map.create(Map)`: a new, empty map."""
    return type(result) is Var and core.unify(result, MapTerm())


@action(".map.put")
def put(core: MemberCore, target: Term, key: Term, value: Term) -> None:
    """`.map.put(Map, Key, Value)`: give the key this value, in place of any other."""
    _to_change(MapTerm, core, target).put(_copied(key), _copied(value))


@action(".map.get")
def get(core: MemberCore, source: Term, key: Term, value: Term, default: Term = None) -> bool:
    """`.map.get(Map, Key, Value)`, `.map.get(Map, Key, Value, Default)`: with no default, a missing key fails."""
    stored = _to_read(MapTerm, core, source).entries.get(key)
    found = default if stored is None else _copied(stored)
    return found is not None and core.unify(value, found)


@action(".map.remove", Form.VALUE)
def remove_from_map(core: MemberCore, target: Term, key: Term) -> Term:
    """`.map.remove(Map, Key, Value)`: take the key out, and give its value. It fails if the key is missing."""
    return _copied(_to_change(MapTerm, core, target).remove(key))


@action(".map.key", Form.SEARCH)
def keys(core: MemberCore, source: Term, key: Term) -> Iterator[None]:
    """`.map.key(Map, Key)`: a solution for each matching key."""
    searched = _to_read(MapTerm, core, source)
    if type(key) not in LOOSE:
        return succeed_if(key in searched.entries)
    return unify_each(key, map(_copied, searched), core.trail)


@action(".map.value", Form.SEARCH)
def values(core: MemberCore, source: Term, value: Term) -> Iterator[None]:
    """`.map.value(Map, Value)`: a solution for each matching value, in the order of the keys."""
    searched = _to_read(MapTerm, core, source)
    return unify_each(value, [_copied(searched.entries[key]) for key in searched], core.trail)


@action(".map.clear")
def clear_map(core: MemberCore, target: Term) -> None:
    """`.map.clear(Map)`: take everything out."""
    _to_change(MapTerm, core, target).clear()


@action(".map.copy", Form.VALUE)
def copy_map(core: MemberCore, source: Term) -> Term:
    """`.map.copy(Map, Copy)`: a new map with the same keys and values."""
    return _to_read(MapTerm, core, source).copy()


@action(".queue.create")
def create_queue(core: MemberCore, result: Term, order: Term = None) -> bool:
    """`.queue.create(Queue)`: first in, first out. `.queue.create(Queue, priority)`: the least item comes out first."""
    if order is not None and order != "priority":
        refuse(order, "a kind of queue: only `priority` is")
    return type(result) is Var and core.unify(result, QueueTerm() if order is None else PriorityQueueTerm())


@action(".queue.add")
def add_to_queue(core: MemberCore, target: Term, item: Term) -> None:
    """`.queue.add(Queue, Item)`: put the item in."""
    _to_change(QueueTerm, core, target).add(_copied(item))


@action(".queue.add_all")
def add_all_to_queue(core: MemberCore, target: Term, items: Term) -> None:
    """`.queue.add_all(Queue, List)`: put in each item."""
    changed = _to_change(QueueTerm, core, target)
    for item in members_of(items):
        changed.add(_copied(item))


@action(".queue.head", Form.VALUE)
def head(core: MemberCore, source: Term) -> Term:
    """`.queue.head(Queue, Item)`: the item that comes out next. It fails if there is none."""
    return _copied(source.first()) if _to_read(QueueTerm, core, source) else None


@action(".queue.remove", Form.VALUE)
def remove_from_queue(core: MemberCore, target: Term) -> Term:
    """`.queue.remove(Queue, Item)`: take out the next item. It fails if there is none."""
    return _copied(target.pop()) if _to_change(QueueTerm, core, target) else None


@action(".queue.clear")
def clear_queue(core: MemberCore, target: Term) -> None:
    """`.queue.clear(Queue)`: take everything out."""
    _to_change(QueueTerm, core, target).items.clear()


@action(".queue.copy", Form.VALUE)
def copy_queue(core: MemberCore, source: Term) -> Term:
    """`.queue.copy(Queue, Copy)`: a new queue of the same kind, with the same items."""
    return _to_read(QueueTerm, core, source).copy()


@action(".queue.to_list", Form.VALUE)
def queue_to_list(core: MemberCore, source: Term) -> Term:
    """`.queue.to_list(Queue, List)`: the items, the next one first. A priority queue gives the rest in heap order."""
    return make_list(map(_copied, _to_read(QueueTerm, core, source)))
