"""What goals claim, who holds each claim, and which claims exclude each other.

A claim is `(topic, arguments)`. The topic is a kind and a predicate, as in `+ at/1`, `- open/0` (for `not open`),
`resource arm/0`, `motive eat/0` or `goal sleep/0`. Claims and their holders are the nodes of a networkx graph.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterable, Iterator
from itertools import permutations
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from bdi.beliefs.store import BeliefBase
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.lifecycle.reasons import Label
from bdi.terms.literals import opposite
from bdi.terms.term import Terms, Var, number
from bdi.terms.unification import detached, unifiable

if TYPE_CHECKING:
    import networkx

Claim: TypeAlias = tuple[str, Terms]
Holder = TypeVar("Holder", bound=Hashable)


class Role(enum.IntEnum):
    EFFECT = enum.auto()
    """The plan `ensures` it."""
    KEPT = enum.auto()
    """It is part of the plan's `while`."""
    AIM = enum.auto()
    """It belongs to the goal itself, which claims it even with no plan: its target, its motive or its name."""
    USED = enum.auto()
    """A resource."""


Want: TypeAlias = tuple[Claim, Role]


def claim_of(kind: str, key: str, args: Terms) -> Claim:
    return f"{kind} {key}", args


def label_of(claim: Claim) -> Label:
    kind, _, key = claim[0].partition(" ")
    return Label(key.rpartition("/")[0], claim[1], {"-": "not ", "goal": "!", "motive": "motive "}.get(kind, ""))


def is_counted(claim: Claim) -> bool:
    """Resources and motives have a number of places. Other claims are open to all who agree."""
    return claim[0][0] in "rm"


class Exclusions:
    """A program's declarations about conflict."""

    def __init__(self, program: Program) -> None:
        self.singles = {f"+ {key}": positions for key, positions in program.singles.items()}
        self.pairs: dict[str, list[tuple[str, First]]] = {}
        self.capacities: dict[str, list[First]] = {}
        self._opposites: dict[str, tuple[str, ...]] = {}
        for conflict in program.library.conflicts:
            kind = "goal" if conflict.between == "goals" else "+"
            for one, other in permutations(conflict.members, 2):
                excluded = program.queries(conflict.file, "conflict").first(*match_inputs(one.args), other.args)
                self.pairs.setdefault(f"{kind} {one.key}", []).append((f"{kind} {other.key}", excluded))
        for resource in program.library.resources:
            if resource.capacity is not None:
                queries = program.queries(resource.file, "capacity")
                capacity = queries.first(*match_inputs(resource.head.args), [resource.capacity])
                self.capacities.setdefault(f"resource {resource.head.key}", []).append(capacity)

    def capacity(self, mind: Any, claim: Claim) -> int:
        for evaluate in self.capacities.get(claim[0], ()):
            if (result := evaluate(mind, *claim[1])) is not None:
                return max(1, int(number(result[0])))
        return 1

    def opposites(self, topic: str) -> tuple[str, ...]:
        """The topics that deny this one, for the same arguments."""
        if topic not in self._opposites:
            kind, _, key = topic.partition(" ")
            self._opposites[topic] = {"+": (f"- {key}", f"+ {opposite(key)}"), "-": (f"+ {key}",)}.get(kind, ())
        return self._opposites[topic]


class Claims(Generic[Holder]):
    """An edge runs from a claim to each of its holders, and has the roles that it is held in."""

    def __init__(self, mind: Any, exclusions: Exclusions) -> None:
        import networkx

        self.graph: networkx.DiGraph[Any] = networkx.DiGraph()
        self._mind = mind
        self._exclusions = exclusions
        # The held claims again, indexed as beliefs are, so that a pattern finds its matches without a scan.
        self._held = BeliefBase()

    def hold(self, holder: Holder, wants: Iterable[Want]) -> None:
        graph = self.graph
        for claim, role in wants:
            if claim not in graph:
                if not is_counted(claim):
                    self._held[claim[0]].insert(claim[1], ())
            elif graph.has_edge(claim, holder):
                graph.edges[claim, holder]["roles"] += (role,)
                continue
            graph.add_edge(claim, holder, roles=(role,))

    def release(self, holder: Holder) -> list[Any]:
        """Give up all of the holder's claims. Returns what waited for any of them, which no longer does."""
        graph = self.graph
        if holder not in graph:
            return []
        claims = list(graph.predecessors(holder))
        graph.remove_node(holder)
        waiting = []
        for claim in claims:
            waiters = list(graph.predecessors(claim))
            if waiters:
                waiting += waiters
                graph.remove_edges_from([(waiter, claim) for waiter in waiters])
            if next(graph.successors(claim), None) is None:
                graph.remove_node(claim)
                if not is_counted(claim):
                    relation = self._held[claim[0]]
                    fact = relation.find(claim[1])
                    assert fact is not None
                    relation.delete(fact)
        return waiting

    def waiting_for(self, holder: Holder) -> list[Any]:
        graph = self.graph
        claims = graph.predecessors(holder) if holder in graph else ()
        return [waiter for claim in claims for waiter in graph.predecessors(claim)]

    def holders(self, claim: Claim) -> list[Holder]:
        return list(self.graph.successors(claim)) if claim in self.graph else []

    def roles(self, claim: Claim, holder: Holder) -> tuple[Role, ...]:
        roles: tuple[Role, ...] = self.graph.edges[claim, holder]["roles"]
        return roles

    def opposing(self, claim: Claim) -> Iterator[Claim]:
        """The held claims that are inconsistent with this one."""
        topic, args = claim
        exclusions, held = self._exclusions, self._held
        for other in exclusions.opposites(topic):
            if other in held:
                yield from self._matching(other, args)
        for other, excluded in exclusions.pairs.get(topic, ()):
            if other in held and (pattern := excluded(self._mind, *args)) is not None:
                yield from self._matching(other, pattern)
        if topic in exclusions.singles and topic in held:
            keys = exclusions.singles[topic]
            same_key = tuple([arg if place in keys else Var() for place, arg in enumerate(args)])
            for rival in self._matching(topic, same_key):
                if not unifiable(detached(args), rival[1]):
                    yield rival

    def _matching(self, topic: str, pattern: Terms) -> list[Claim]:
        facts = self._held[topic].candidates(pattern)
        return [(topic, fact.args) for fact in facts if unifiable(detached(pattern), fact.args)]
