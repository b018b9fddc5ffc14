"""What goals claim, who holds each claim, and which claims exclude each other.

A claim is a `Topic` and its arguments. Who holds a claim is found in a networkx graph of claims and holders.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, count, filterfalse, permutations, repeat
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeAlias, TypeVar, cast

from bdi.beliefs.store import BeliefBase
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.core.belief_writers import plain_writer
from bdi.core.evaluator import Evaluator
from bdi.core.failure import FailedElsewhere, Failure
from bdi.lifecycle.reasons import Label
from bdi.model.definitions import Resource
from bdi.model.syntax import Number
from bdi.terms.keys import key_name
from bdi.terms.literals import opposite
from bdi.terms.numbers import NUMBERS
from bdi.terms.printing import show
from bdi.terms.term import LOOSE, TermError, Terms, Var
from bdi.terms.unification import detached, is_ground, unifiable

if TYPE_CHECKING:
    import networkx

Kind: TypeAlias = Literal["+", "-", "resource", "motive", "goal"]
"""What is claimed: that a belief holds, that it doesn't, a place in a resource, a motive, or a goal's own name."""
_PREFIXES = {"-": "not ", "goal": "!", "motive": "motive "}
_DEFAULT_CAPACITY = int(Resource.default("capacity"))


class Topic(str):
    """A kind of claim about one predicate. As text, such as `resource arm/0`, it is a key in tables and snapshots."""

    __slots__ = ("is_counted", "key", "kind", "label")

    kind: Kind
    key: str
    """The predicate, as in `arm/0`."""
    label: Label
    is_counted: bool
    """Resources and motives have a number of places. Other claims are open to all who agree."""


@lru_cache(4096)
def topic_of(kind: Kind, key: str) -> Topic:
    """Return the topic of this kind of claim about a predicate."""
    topic = Topic(f"{kind} {key}")
    topic.kind, topic.key, topic.is_counted = kind, key, kind in ("resource", "motive")
    topic.label = Label(key_name(key), (), _PREFIXES.get(kind, ""))
    return topic


Claim: TypeAlias = tuple[Topic, Terms]
Holder = TypeVar("Holder", bound=Hashable)


class Role(enum.IntEnum):
    """Why a goal or a plan claims something."""

    EFFECT = enum.auto()
    """The plan `ensures` it."""
    KEPT = enum.auto()
    """It is part of the plan's `while`."""
    AIM = enum.auto()
    """It belongs to the goal itself, which claims it even with no plan: its target, its motive or its name."""
    USED = enum.auto()
    """A resource."""


_KEPT, _USED = Role.KEPT, Role.USED  # looking a member up on its class is slow
Want: TypeAlias = tuple[Claim, Role]


class Rule(NamedTuple):
    """A pattern for the claims that can block a want: those of a topic that have these values at these places."""

    topic: Topic
    places: tuple[int, ...] | None
    """None for all of them."""
    values: Terms
    kind: Literal["all", "single", "some"] = "all"
    """Whether all such claims block it, all but its own value of a `single` belief, or only some."""


class Holding(NamedTuple):
    """One claim of one holder, as a snapshot keeps it."""

    claim: Claim
    is_only_kept: bool
    order: int
    """Its place among the holders of the claim."""
    claim_order: int
    """Its place among the held claims of its topic."""


def claim_of(kind: Kind, key: str, args: Terms) -> Claim:
    """Make a claim of this kind about a predicate with these arguments."""
    return topic_of(kind, key), args


def label_of(claim: Claim) -> Label:
    """Return the name of a claim, as reasons show it."""
    label = claim[0].label
    return Label(label.name, claim[1], label.prefix) if claim[1] else label


@lru_cache(1024)
def _opposites(topic: Topic) -> tuple[Topic, ...]:
    """Return the topics that deny this one, for the same arguments."""
    if topic.kind == "+":
        return topic_of("-", topic.key), topic_of("+", opposite(topic.key))
    return (topic_of("+", topic.key),) if topic.kind == "-" else ()


class Exclusions:
    """A program's `conflict`, `single` and `resource` declarations, compiled."""

    def __init__(self, program: Program) -> None:
        self.singles = {topic_of("+", key): positions for key, positions in program.singles.items()}
        self.pairs: dict[Topic, list[tuple[Topic, First]]] = {}
        self.capacities: dict[Topic, list[tuple[Resource, First]]] = {}
        self.shared = frozenset([topic_of("resource", it.head.key) for it in program.library.resources if it.shared])
        for conflict in program.library.conflicts:
            kind: Kind = "goal" if conflict.between == "goals" else "+"
            for one, other in permutations(conflict.members, 2):
                excluded = program.queries(conflict.file, "conflict").first(*match_inputs(one.args), other.args)
                self.pairs.setdefault(topic_of(kind, one.key), []).append((topic_of(kind, other.key), excluded))
        for resource in program.library.resources:
            if resource.capacity is not None:
                queries = program.queries(resource.file, "capacity")
                capacity = queries.first(*match_inputs(resource.head.args), [resource.capacity])
                self.capacities.setdefault(topic_of("resource", resource.head.key), []).append((resource, capacity))

    def capacity(self, core: Evaluator, claim: Claim) -> int:
        """Work out how many goals can hold a resource at once."""
        for resource, evaluate in self.capacities.get(claim[0], ()):
            if (result := evaluate(core, *claim[1])) is not None:
                if isinstance(result[0], NUMBERS) and 1 <= result[0] < math.inf:
                    return int(result[0])
                message = Resource.CLAUSES["capacity"].out_of_range(show(result[0]))
                raise FailedElsewhere(Failure("out_of_range", message, resource.file, resource.line))
        return _DEFAULT_CAPACITY

    def can_fail(self, topic: Topic) -> bool:
        """Return True if `check` could raise for a claim of this topic that has no arguments."""
        capacities = [resource.capacity for resource, _ in self.capacities.get(topic, ())]
        return topic in self.pairs or not all(isinstance(capacity, Number) for capacity in capacities)

    def check(self, core: Evaluator, wants: Iterable[Want]) -> None:
        """Raise now, in the goal that wants these claims, any error that the filter would meet with them."""
        for claim, role in wants:
            if role is _USED and claim[1] and not all(map(is_ground, claim[1])):
                raise TermError(f"the resource {label_of(claim)} has an argument with no value")
            if claim[0] in self.capacities:
                self.capacity(core, claim)
            for _, excluded in self.pairs.get(claim[0], ()):
                excluded(core, *claim[1])


class ClaimWaiter(Protocol):
    """Something that waits for claims to be released: see `wait_queues`."""

    def open(self) -> None:
        """Note that a claim which may have blocked it has been released, or its holder has changed."""


class ClaimGraph(Generic[Holder]):
    """The claims that are held, and the graph that has an edge from each to its holders."""

    def __init__(self) -> None:
        self._claims_of: dict[Holder, dict[Claim, tuple[int, bool]]] = {}
        """Each holder's claims, with the `order` and `is_only_kept` of their `Holding`."""
        self._counts: dict[Claim, int] = {}
        """How many hold each claim that is held."""
        self._graph: networkx.DiGraph[Any] | None = None
        self._not_in_graph: dict[Holder, None] = {}
        """The holders that have gained claims since the graph was last read, in that order."""
        self._is_graph_empty = True
        # The held claims again, indexed as beliefs are, so that a pattern finds its matches without a scan.
        self._held = BeliefBase()
        self._serial = count()
        self._waiters: dict[Topic, dict[tuple[int, ...] | None, dict[Terms, dict[ClaimWaiter, None]]]] = {}
        """By the topic, the places and the values of the rule that each waits on."""

    def graph(self) -> networkx.DiGraph[Any]:
        """Bring the graph up to date, and return it. A claim that nobody contests never has to enter it."""
        if (graph := self._graph) is None:
            graph = self._graph = _new_graph()
        if self._not_in_graph:
            for holder in self._not_in_graph:
                for claim in self._claims_of[holder]:
                    graph.add_edge(claim, holder)
            self._not_in_graph.clear()
            self._is_graph_empty = False
        return graph

    def hold(self, holder: Holder, wants: Iterable[Want]) -> None:
        """Add to the holder's claims."""
        if holder in self._not_in_graph:  # its new claims must come after those that others have made meanwhile
            self.graph()
        self._not_in_graph[holder] = None
        own = self._claims_of.setdefault(holder, {})
        for claim, role in wants:
            if not own or claim not in own:
                own[claim] = next(self._serial), role is _KEPT
                holders = self._counts[claim] = self._counts.get(claim, 0) + 1
                if not claim[0].is_counted and holders == 1:
                    plain_writer(self._held[claim[0]]).insert(claim[1], ())
            elif role is not _KEPT:
                own[claim] = own[claim][0], False

    def holdings(self, holder: Holder) -> Iterator[Holding]:
        """Yield what `restore` needs to know of the holder's claims."""
        for claim, (order, is_only_kept) in self._claims_of.get(holder, {}).items():
            fact = None if claim[0].is_counted else self._held[claim[0]].find(claim[1])
            yield Holding(claim, is_only_kept, order, 0 if fact is None else fact.order)

    def restore(self, holdings: list[tuple[Holder, Holding]]) -> None:
        """Fill an empty graph with the holdings from a snapshot."""
        for _, (claim, _, _, order) in sorted(holdings, key=lambda each: -each[1].claim_order):
            if not claim[0].is_counted:
                plain_writer(self._held[claim[0]]).insert(claim[1], (), order)
                self._held.front.order = min(order, 0)
        for holder, (claim, is_only_kept, order, _) in sorted(holdings, key=lambda each: each[1].order):
            self.graph().add_edge(claim, holder)
            self._claims_of.setdefault(holder, {})[claim] = order, is_only_kept
            self._counts[claim] = self._counts.get(claim, 0) + 1
            self._serial, self._is_graph_empty = count(order + 1), False

    def release(self, holder: Holder) -> None:
        """Give up all of the holder's claims, and open the waiters that any of them may have blocked."""
        if holder not in self._claims_of:
            return
        if self._waiters:
            self.open_waiters(holder)
        own = self._claims_of.pop(holder)
        for claim in own:
            if (holders := self._counts.pop(claim)) > 1:
                self._counts[claim] = holders - 1
            elif not claim[0].is_counted:
                self._unindex(claim)
        self._not_in_graph.pop(holder, None)
        if not self._is_graph_empty and self._graph is not None:
            self._graph.remove_nodes_from([holder, *filterfalse(self._counts.__contains__, own)])
            self._is_graph_empty = not self._claims_of

    def tidy(self) -> None:
        """Give back the memory of the tables and the graph, if nothing is held."""
        if not self._claims_of:
            self._graph = None
            for table in (self._claims_of, self._counts, self._not_in_graph, self._held):
                table.clear()

    def _unindex(self, claim: Claim) -> None:
        relation = self._held[claim[0]]
        fact = relation.find(claim[1])
        assert fact is not None
        plain_writer(relation).delete(fact)

    def may_oppose(self, wants: Iterable[Want]) -> bool:
        """Return False if the wants are all resources that nobody holds, so that nothing can block them."""
        for claim, role in wants:  # noqa: SIM110 - a generator would take longer than the loop
            if role is not _USED or claim in self._counts:
                return True
        return False

    def add_waiter(self, waiter: ClaimWaiter, rule: Rule) -> None:
        """Have the waiter opened whenever a claim that matches the rule is given up."""
        self._waiters.setdefault(rule.topic, {}).setdefault(rule.places, {}).setdefault(rule.values, {})[waiter] = None

    def remove_waiter(self, waiter: ClaimWaiter, rule: Rule) -> None:
        """Undo `add_waiter`."""
        by_places = self._waiters[rule.topic]
        by_values = by_places[rule.places]
        del by_values[rule.values][waiter]
        if not by_values[rule.values]:
            del by_values[rule.values]
        if not any(by_places.values()):
            del self._waiters[rule.topic]

    def open_waiters(self, holder: Holder) -> None:
        """Open the waiters whose rules cover one of the holder's claims."""
        found: list[ClaimWaiter] = []
        for topic, args in self._claims_of.get(holder, ()):
            for places, by_values in self._waiters.get(topic, {}).items():
                values = args if places is None else tuple([args[place] for place in places])
                if places is None or LOOSE.isdisjoint(map(type, values)):
                    found += by_values.get(values, ())
                else:
                    found += [waiter for waiters in by_values.values() for waiter in waiters]
        for waiter in found:
            waiter.open()

    def held(self) -> Collection[Claim]:
        """Return the claims in this graph that have a holder."""
        return self._counts.keys()

    def holders(self, claim: Claim) -> Collection[Holder]:
        """Return those who hold exactly this claim, in the order in which they took it."""
        return self.graph().succ[claim] if claim in self._counts else ()

    def clashes(self, held: Claim, holder: Holder, role: Role) -> bool:
        """Return True if the holder minds the opposite of its claim in this role. Two `while` clauses never clash."""
        return role is not _KEPT or not self._claims_of[holder][held][1]


def _new_graph() -> networkx.DiGraph[Any]:
    import networkx  # which takes longer than many programs run

    graph: Any = networkx.DiGraph()
    # No node or edge has attributes, so all share one empty dict.
    graph.node_attr_dict_factory = graph.edge_attr_dict_factory = repeat({}).__next__
    return cast("networkx.DiGraph[Any]", graph)


class Claims(ClaimGraph[Holder]):
    """One agent's claims, and the search for those that exclude a given one."""

    def __init__(self, core: Evaluator, exclusions: Exclusions) -> None:
        super().__init__()
        self._core = core
        self._exclusions = exclusions

    def keeper(self, topic: Topic) -> ClaimGraph[Holder]:
        """Return the graph in which the claims of this topic, and those who wait for them, are kept."""
        return self

    def opposing(self, claim: Claim) -> Iterator[Claim]:
        """Yield the held claims that are inconsistent with this one."""
        return (held for _, held in self.opposing_by_rule(claim))

    def opposing_by_rule(self, claim: Claim) -> Iterator[tuple[Rule, Claim]]:
        """Yield the held claims that are inconsistent with this one, each with the rule that excludes it."""
        topic, args = claim
        exclusions, held = self._exclusions, self._held
        for other in _opposites(topic):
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

    def _matching(self, topic: Topic, pattern: Terms) -> Iterator[tuple[Rule, Claim]]:
        loose = [arg for arg in pattern if type(arg) in LOOSE]
        is_simple = all(type(arg) is Var for arg in loose) and len(set(map(id, loose))) == len(loose)
        places = tuple([place for place, arg in enumerate(pattern) if type(arg) not in LOOSE])
        rule = Rule(topic, places, tuple([pattern[place] for place in places]), "all" if is_simple else "some")
        for fact in self._held[topic].candidates(pattern):
            if unifiable(detached(pattern), fact.args):
                yield rule, (topic, fact.args)


class SharingClaims(Claims[Holder]):
    """The claims of an agent that has shared resources. Those are kept in a graph that all such agents use."""

    def __init__(self, core: Evaluator, exclusions: Exclusions, shared: ClaimGraph[Holder]) -> None:
        super().__init__(core, exclusions)
        self._shared, self._topics = shared, exclusions.shared

    def keeper(self, topic: Topic) -> ClaimGraph[Holder]:
        return self._shared if topic in self._topics else self

    def hold(self, holder: Holder, wants: Iterable[Want]) -> None:
        for want in wants:
            ClaimGraph.hold(self.keeper(want[0][0]), holder, (want,))

    def holders(self, claim: Claim) -> Collection[Holder]:
        return ClaimGraph.holders(self.keeper(claim[0]), claim)

    def may_oppose(self, wants: Iterable[Want]) -> bool:
        return super().may_oppose(wants) or self._shared.may_oppose(wants)

    def holdings(self, holder: Holder) -> Iterator[Holding]:
        return chain(super().holdings(holder), self._shared.holdings(holder))

    def release(self, holder: Holder) -> None:
        super().release(holder)
        self._shared.release(holder)

    def open_waiters(self, holder: Holder) -> None:
        super().open_waiters(holder)
        self._shared.open_waiters(holder)

    def tidy(self) -> None:
        super().tidy()
        self._shared.tidy()


def new_claims(core: Evaluator, exclusions: Exclusions, shared: ClaimGraph[Holder]) -> Claims[Holder]:
    """Make an agent's claims. If it declares shared resources, those are kept in the graph `shared`."""
    return SharingClaims(core, exclusions, shared) if exclusions.shared else Claims(core, exclusions)
