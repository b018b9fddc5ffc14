"""Checks that the agents of a system declare each shared resource in the same way."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TypeAlias

from bdi.model.definitions import Resource
from bdi.model.errors import LoadError
from bdi.model.library import Library
from bdi.model.syntax import Node, Number, Variable, rewritten, signature, variables, walk

_Terms: TypeAlias = tuple[bool, frozenset[str], tuple[Hashable, ...]]
"""What a program says of one name: whether it is shared, its keys, and the declarations that set its capacities."""


class ResourceDeclarations:
    """The resources that the agents of one system declare."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[_Terms, dict[str, list[Resource]]]] = {}
        """For each way in which a name is declared, the agents that declare it so, with their declarations."""
        self._by_agent: dict[str, list[tuple[str, _Terms]]] = {}

    def add(self, agent: str, library: Library) -> None:
        """Note an agent's declarations. If they disagree with another agent's, raise `LoadError` and note nothing."""
        declared = list(_declared(library))
        for name, terms, ours in declared:
            for other_terms, agents in self._by_name.get(name, {}).items():
                if other_terms != terms and (terms[0] or other_terms[0]):
                    raise library.with_source_line(_disagreement(ours, *next(iter(agents.items()))))
        for name, terms, ours in declared:
            self._by_name.setdefault(name, {}).setdefault(terms, {})[agent] = ours
            self._by_agent.setdefault(agent, []).append((name, terms))

    def remove(self, agent: str) -> None:
        """Forget the declarations of an agent that has left."""
        for name, terms in self._by_agent.pop(agent, ()):
            del self._by_name[name][terms][agent]
            if not self._by_name[name][terms]:
                del self._by_name[name][terms]


def _declared(library: Library) -> Iterator[tuple[str, _Terms, list[Resource]]]:
    by_name: dict[str, list[Resource]] = {}
    for resource in library.resources:
        by_name.setdefault(resource.head.full_name, []).append(resource)
    for name, each in by_name.items():
        is_shared = any(resource.shared for resource in each)
        capacities = tuple(_capacities(each)) if is_shared else ()
        yield name, (is_shared, frozenset([resource.head.key for resource in each]), capacities), each


def _capacities(declarations: list[Resource]) -> dict[Hashable, Resource]:
    """Return the declarations that decide a capacity, in order, by a key that ignores the names of variables."""
    stated = [each for each in declarations if each.capacity is not None]
    while stated and isinstance(last := stated[-1].capacity, Number) and last.value == Resource.default("capacity"):
        stated.pop()
    return {_variant_key(each): each for each in stated}


def _variant_key(resource: Resource) -> Hashable:
    used = [node.name for node in walk(resource.head, resource.capacity) if isinstance(node, Variable)]
    repeated = [name for name in variables(resource.head) if used.count(name) > 1]

    def renamed(node: Node) -> Node:
        if not isinstance(node, Variable):
            return node
        return node.model_copy(update={"name": f"V{repeated.index(node.name)}" if node.name in repeated else "_"})

    return signature(*[rewritten(node, renamed) for node in (resource.head, resource.capacity) if node is not None])


def _disagreement(ours: list[Resource], agent: str, theirs: list[Resource]) -> LoadError:
    """Make the error for two programs' declarations of one name, with the places of the two that differ."""
    one, other = (next((each for each in side if each.shared), side[0]) for side in (ours, theirs))
    if one.shared != other.shared:
        difference = "is shared here, but not" if one.shared else "is not shared here, but is"
    elif extra := {each.head.key for each in ours} ^ {each.head.key for each in theirs}:
        one, other = (next((each for each in side if each.head.key in extra), side[0]) for side in (ours, theirs))
        difference = f"has {len(one.head.args)} argument(s) here, but {len(other.head.args)}"
    else:
        stated = _capacities(ours), _capacities(theirs)
        one = next((each for key, each in stated[0].items() if key not in stated[1]), one)
        other = next((each for key, each in stated[1].items() if key not in stated[0]), other)
        difference = "has another capacity here than"
    where = f"at {other.file}:{other.line}, for the agent {agent}"
    return one.error(f"resource {one.head.name} {difference} {where}; all agents must declare a shared resource alike")
