"""What goals claim, who holds each claim, and which claims exclude each other.

A claim is `(topic, arguments)`. The topic is a kind and a predicate, as in `+ at/1`, `- open/0` (for `not open`),
`resource arm/0`, `motive eat/0` or `goal sleep/0`. Claims and their holders are the nodes of a networkx graph.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import count, permutations
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from bdi.beliefs.store import BeliefBase
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.core.failure import FailedElsewhere, Failure
from bdi.lifecycle.reasons import Label
from bdi.model.definitions import Resource
from bdi.model.syntax import Number
from bdi.terms.literals import opposite
from bdi.terms.numbers import NUMBERS
from bdi.terms.printing import show
from bdi.terms.term import LOOSE, TermError, Terms, Var
from bdi.terms.unification import detached, is_ground, unifiable

if TYPE_CHECKING:
    import networkx

    from bdi.lifecycle.claim_graph import Adjacency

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


_KEPT, _USED = Role.KEPT, Role.USED  # looking a member up on its class is slow
_NO_EDGES: Adjacency = {}
Want: TypeAlias = tuple[Claim, Role]


class Rule(NamedTuple):
    """The claims that can block a want: those of a topic that have these values at these places."""

    topic: str
    places: tuple[int, ...] | None
    """None for all of them."""
    values: Terms
    kind: Literal["all", "single", "some"] = "all"
    """Whether all such claims block it, all but its own value of a `single` belief, or only some."""


class Holding(NamedTuple):
    """One claim of one holder."""

    claim: Claim
    is_only_kept: bool
    order: int
    """Among the holders of the claim."""
    claim_order: int
    """Among the held claims of its topic."""


def claim_of(kind: str, key: str, args: Terms) -> Claim:
    return f"{kind} {key}", args


def label_of(claim: Claim) -> Label:
    label = _label_of_topic(claim[0])
    return Label(label.name, claim[1], label.prefix) if claim[1] else label


@lru_cache(1024)
def _label_of_topic(topic: str) -> Label:
    kind, _, key = topic.partition(" ")
    return Label(key.rpartition("/")[0], (), {"-": "not ", "goal": "!", "motive": "motive "}.get(kind, ""))


def is_counted(claim: Claim) -> bool:
    """Resources and motives have a number of places. Other claims are open to all who agree."""
    return claim[0][0] in "rm"


class Exclusions:
    """A program's declarations about conflict."""

    def __init__(self, program: Program) -> None:
        self.singles = {f"+ {key}": positions for key, positions in program.singles.items()}
        self.pairs: dict[str, list[tuple[str, First]]] = {}
        self.capacities: dict[str, list[tuple[Resource, First]]] = {}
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
                self.capacities.setdefault(f"resource {resource.head.key}", []).append((resource, capacity))

    def capacity(self, core: Any, claim: Claim) -> int:
        for resource, evaluate in self.capacities.get(claim[0], ()):
            if (result := evaluate(core, *claim[1])) is not None:
                if isinstance(result[0], NUMBERS) and 1 <= result[0] < math.inf:
                    return int(result[0])
                message = Resource.CLAUSES["capacity"].out_of_range(show(result[0]))
                raise FailedElsewhere(Failure("out_of_range", message, resource.file, resource.line))
        return int(Resource.default("capacity"))

    def can_fail(self, topic: str) -> bool:
        """Whether `check` has anything to work out for a claim with no arguments."""
        capacities = [resource.capacity for resource, _ in self.capacities.get(topic, ())]
        return topic in self.pairs or not all(isinstance(capacity, Number) for capacity in capacities)

    def check(self, core: Any, wants: Iterable[Want]) -> None:
        """Raise now, for the goal that wants these, any error that the filter would meet with them."""
        for claim, role in wants:
            if role is _USED and claim[1] and not all(map(is_ground, claim[1])):
                raise TermError(f"the resource {label_of(claim)} has an argument with no value")
            if claim[0] in self.capacities:
                self.capacity(core, claim)
            for _, excluded in self.pairs.get(claim[0], ()):
                excluded(core, *claim[1])

    def opposites(self, topic: str) -> tuple[str, ...]:
        """The topics that deny this one, for the same arguments."""
        if topic not in self._opposites:
            kind, _, key = topic.partition(" ")
            self._opposites[topic] = {"+": (f"- {key}", f"+ {opposite(key)}"), "-": (f"+ {key}",)}.get(kind, ())
        return self._opposites[topic]


class Claims(Generic[Holder]):
    """Edges run from claims to their holders. Each has its `order`, and says if the claim is `only_kept`."""

    def __init__(self, core: Any, exclusions: Exclusions) -> None:
        self._core = core
        self._exclusions = exclusions
        self._after = self._before = _NO_EDGES
        # The held claims again, indexed as beliefs are, so that a pattern finds its matches without a scan.
        self._held = BeliefBase()
        self._serial = count()
        self._waiters: dict[str, dict[tuple[int, ...] | None, dict[Terms, dict[Any, None]]]] = {}
        """By the topic, the places and the values of the rule that each waits on."""

    @cached_property
    def graph(self) -> networkx.DiGraph[Any]:
        """Made at the first claim."""
        from bdi.lifecycle.claim_graph import claim_graph

        graph, self._after, self._before = claim_graph()
        return graph

    def hold(self, holder: Holder, wants: Iterable[Want]) -> None:
        for claim, role in wants:
            holders = self._after.get(claim)
            if holders is None and role is not _USED and not is_counted(claim):
                self._held[claim[0]].insert(claim[1], ())
            if holders is None or holder not in holders:
                self.graph.add_edge(claim, holder, order=next(self._serial), only_kept=role is _KEPT)
            elif role is not _KEPT:
                holders[holder]["only_kept"] = False

    def holdings(self, holder: Holder) -> Iterator[Holding]:
        """Yield what `restore` needs to know of the holder's claims."""
        for claim, edge in self._before.get(holder, {}).items():
            fact = None if is_counted(claim) else self._held[claim[0]].find(claim[1])
            yield Holding(claim, edge["only_kept"], edge["order"], 0 if fact is None else fact.order)

    def restore(self, holdings: list[tuple[Holder, Holding]]) -> None:
        """Fill an empty graph."""
        for _, (claim, _, _, order) in sorted(holdings, key=lambda each: -each[1].claim_order):
            if not is_counted(claim):
                self._held[claim[0]].insert(claim[1], (), order)
                self._held.front.order = min(order, 0)
        for holder, (claim, is_only_kept, order, _) in sorted(holdings, key=lambda each: each[1].order):
            self.graph.add_edge(claim, holder, order=order, only_kept=is_only_kept)
            self._serial = count(order + 1)

    def release(self, holder: Holder) -> list[Any]:
        """Give up all of the holder's claims. Return the waiters that any of them may have blocked."""
        if holder not in self._before:
            return []
        waiting = self.waiting_for(holder) if self._waiters else []
        gone: list[Hashable] = [holder]
        for claim in self._before[holder]:
            if len(self._after[claim]) == 1:
                gone.append(claim)
                if claim[0] in self._held:
                    self._unindex(claim)
        self.graph.remove_nodes_from(gone)
        return waiting

    def tidy(self) -> None:
        """If nothing is held, give back the room that was needed for what was."""
        if not self._after and self._after is not _NO_EDGES:
            self.graph.clear()
            self._held.clear()

    def _unindex(self, claim: Claim) -> None:
        relation = self._held[claim[0]]
        fact = relation.find(claim[1])
        assert fact is not None
        relation.delete(fact)

    def may_oppose(self, wants: Iterable[Want]) -> bool:
        """False if they are all resources that nobody holds."""
        for claim, role in wants:  # noqa: SIM110 - a generator would take longer than the loop
            if role is not _USED or claim in self._after:
                return True
        return False

    def add_waiter(self, waiter: Hashable, rule: Rule) -> None:
        self._waiters.setdefault(rule.topic, {}).setdefault(rule.places, {}).setdefault(rule.values, {})[waiter] = None

    def remove_waiter(self, waiter: Hashable, rule: Rule) -> None:
        by_places = self._waiters[rule.topic]
        by_values = by_places[rule.places]
        del by_values[rule.values][waiter]
        if not by_values[rule.values]:
            del by_values[rule.values]
        if not any(by_places.values()):
            del self._waiters[rule.topic]

    def waiting_for(self, holder: Holder) -> list[Any]:
        """List the waiters whose rules cover one of the holder's claims."""
        found: list[Any] = []
        for topic, args in self._before.get(holder, ()):
            for places, by_values in self._waiters.get(topic, {}).items():
                values = args if places is None else tuple([args[place] for place in places])
                if places is None or LOOSE.isdisjoint(map(type, values)):
                    found += by_values.get(values, ())
                else:
                    found += [waiter for waiters in by_values.values() for waiter in waiters]
        return found

    def holders(self, claim: Claim) -> Collection[Holder]:
        return self._after.get(claim, ())

    def clashes(self, held: Claim, holder: Holder, role: Role) -> bool:
        """Whether the holder minds the opposite of its claim in this role. Two in-conditions can't undo each other."""
        return role is not _KEPT or not self._after[held][holder]["only_kept"]

    def opposing(self, claim: Claim) -> Iterator[Claim]:
        """The held claims that are inconsistent with this one."""
        return (held for _, held in self.opposing_by_rule(claim))

    def opposing_by_rule(self, claim: Claim) -> Iterator[tuple[Rule, Claim]]:
        """Yield the held claims that are inconsistent with this one, each with the rule that excludes it."""
        topic, args = claim
        exclusions, held = self._exclusions, self._held
        for other in exclusions.opposites(topic):
            if other in held:
                yield from self._matching(other, args)
        for other, excluded in exclusions.pairs.get(topic, ()):
            if other in held and (pattern := excluded(self._core, *args)) is not None:
                yield from self._matching(other, pattern)
        if topic in exclusions.singles and topic in held:
            keys, is_plain = exclusions.singles[topic], LOOSE.isdisjoint(map(type, args))
            same_key = tuple([arg if place in keys else Var() for place, arg in enumerate(args)])
            for rule, rival in self._matching(topic, same_key):
                if not unifiable(detached(args), rival[1]):
                    yield rule._replace(kind="single" if is_plain and rule.kind == "all" else "some"), rival

    def _matching(self, topic: str, pattern: Terms) -> Iterator[tuple[Rule, Claim]]:
        loose = [arg for arg in pattern if type(arg) in LOOSE]
        is_simple = all(type(arg) is Var for arg in loose) and len(set(map(id, loose))) == len(loose)
        places = tuple([place for place, arg in enumerate(pattern) if type(arg) not in LOOSE])
        rule = Rule(topic, places, tuple([pattern[place] for place in places]), "all" if is_simple else "some")
        for fact in self._held[topic].candidates(pattern):
            if unifiable(detached(pattern), fact.args):
                yield rule, (topic, fact.args)
