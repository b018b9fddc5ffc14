"""Changing an agent's beliefs, and raising the events that follow.

As in Jason, a belief is kept for as long as it has a source, and adding what is believed already is no event.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bdi.beliefs.annotations import Annotations
from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler.own_program import OwnProgram
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.core import plan_library
from bdi.core.belief_writers import BeliefWriter, matches, writer_class
from bdi.core.scheduler import Timer
from bdi.terms.literals import SELF, literal
from bdi.terms.term import LOOSE, Terms, Var, number
from bdi.terms.unification import detached, undo

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore


class Writers(dict[str, BeliefWriter]):
    """An agent's writers, by keys such as `at/2`. Whatever changes a predicate's shape must drop its entry."""

    __slots__ = ("_core",)

    def __init__(self, core: AgentCore) -> None:
        self._core = core

    def __missing__(self, key: str) -> BeliefWriter:
        core = self._core
        relation, (on_addition, on_removal) = core.beliefs[key], core.program.reactions[key]
        made = writer_class(
            relation.arity,
            relation.indexed_by,
            relation.is_watched,
            key in core.program.singles,
            key in core.updates.lifetimes,
            core.observers.belief_changed is not None or core.event_waits is not None,
            on_addition is not None,
            on_removal is not None,
        )
        relation.writers = self
        writer = self[key] = made(relation, core, on_addition, on_removal)
        return writer


class BeliefUpdates:
    """The part of an agent's core that finds which beliefs to change. The writers make each change."""

    __slots__ = ("_core", "expiries", "lifetimes", "perceived")

    def __init__(self, core: AgentCore) -> None:
        self._core = core
        self.perceived: dict[tuple[str, Terms], None] = {}
        """The key and the arguments of each percept that is believed."""
        self.expiries: dict[Fact, Timer] = {}
        """The timers that will remove the beliefs that last for a time."""
        self.use(core.program)

    def use(self, program: Program) -> None:
        """Follow this program's plans and declarations from now on."""
        self.lifetimes = program.shared[_lifetimes]
        self._core.writers.clear()
        if isinstance(program, OwnProgram):
            program.on_reactions_changed = self._core.writers.clear

    # Changes from outside a plan. The plan for the event gets an intention of its own.

    def believe(self, key: str, args: Terms, annots: Terms, order: int | None = None) -> None:
        """Add a belief or a rule. With an `order` it goes behind the others."""
        if key == ":-/2":
            plan_library.add_rule(self._core, literal(":-", args), in_front=order is None)
        else:
            self._core.writers[key].believe(args, annots, order)

    def withdraw(self, relation: Relation, fact: Fact, annots: Annotations) -> None:
        """Take the annotations from a fact, and remove the fact if that leaves it with no source."""
        self._core.writers[relation.key].withdraw(fact, annots)

    def abolish(self, key: str, pattern: Terms, annots: Terms = ()) -> None:
        """Remove every belief that matches, whatever its sources."""
        core = self._core
        relation, trail = core.beliefs[key], core.trail
        mark = len(trail)
        facts = list(relation.annotated_candidates(pattern, annots) if annots else relation.candidates(pattern))
        all_match = facts and not (annots or relation.loose) and _has_only_values_and_wildcards(pattern)
        for fact in facts:
            if not all_match:
                if not matches(fact, pattern, annots, trail):
                    continue
                undo(trail, mark)
            core.writers[key].withdraw(fact, fact.annots)

    def change(self, operator: str, key: str, args: Terms, annots: Terms) -> None:
        """Do what the step `+`, `-` or `-+` does, from outside a plan."""
        core, mark = self._core, len(self._core.trail)
        if operator == "-":
            core.writers[key].remove(args, annots, None)
        elif operator == "-+":
            relation = core.beliefs[key]
            for fact in self.replaceable(relation, args, annots):
                if matches(fact, fact.args, annots, core.trail):
                    self.withdraw(relation, fact, annots)
                    break
        undo(core.trail, mark)
        if operator != "-":
            self.believe(key, args, annots)

    def expire(self, belief: tuple[Relation, Fact]) -> None:
        """Remove a belief whose time is up."""
        self.withdraw(*belief, belief[1].annots)

    # What the writers ask for.

    def replaceable(self, relation: Relation, args: Terms, annots: Terms) -> Iterable[Fact]:
        """Return, in order, the facts of which `-+` removes the first that has the annotations."""
        if self._core.program.singles.get(relation.key):
            return self.rivals(relation, detached(args))
        facts = relation.index(()).candidates(())
        return facts if annots is SELF else relation.annotated(facts, annots)

    def rivals(self, relation: Relation, args: Terms) -> list[Fact]:
        """Return the values of a `single` belief that have the same key as this one, which would replace them."""
        index = relation.index(self._core.program.singles[relation.key])
        key = index.key_of(args)
        return [rival for rival in index.candidates(key) if index.key_of(rival.args) == key]

    def renew(self, relation: Relation, fact: Fact) -> None:
        """Start a fact's lifetime again, if it has one."""
        core, scheduler = self._core, self._core.scheduler
        for lasts in self.lifetimes[relation.key]:
            if (seconds := lasts(core, *fact.args)) is not None:
                if fact in self.expiries:
                    self.expiries[fact].cancel()
                # A belief that comes from outside lasts from when it came, and those of one change expire as one.
                since = core.now() if scheduler.running is core else scheduler.time()
                if (lifetime := number(seconds[0])) != lifetime:  # NaN would put the timers out of order
                    lifetime = 0
                self.expiries[fact] = scheduler.at(since + lifetime, self.expire, (relation, fact))
                return


def _has_only_values_and_wildcards(pattern: Terms) -> bool:
    """Return True if each argument is plain, or a free variable that stands once. An index then finds only matches."""
    seen = set()
    for arg in pattern:
        if type(arg) in LOOSE:
            if type(arg) is not Var or arg.ref is not None or id(arg) in seen:
                return False
            seen.add(id(arg))
    return True


def _lifetimes(program: Program) -> dict[str, list[First]]:
    """Return the predicates that last for a time, each with the code for its lifetimes."""
    found: dict[str, list[First]] = {}
    for lifetime in program.library.lifetimes:
        matches, inputs = match_inputs(lifetime.head.args)
        lasts = program.queries(lifetime.file, "lasts").first(matches, inputs, [lifetime.lasts])
        found.setdefault(lifetime.head.key, []).append(lasts)
    return found
