"""Changing an agent's beliefs, and raising the events that follow.

As in Jason, a belief is kept for as long as it has a source, and adding what is believed already is no event.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bdi.beliefs.annotations import Annotations, match_stored, with_annotations, without_annotations
from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.core import plan_library
from bdi.core.scheduler import Timer
from bdi.terms.literals import SELF, literal
from bdi.terms.term import Terms, number
from bdi.terms.unification import detached, resolve_annotations, undo, unify_all

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore


class BeliefUpdates:
    """The part of an agent's core through which every change to its beliefs is made."""

    __slots__ = ("_core", "_reactions", "declared", "expiries", "perceived")

    def __init__(self, core: AgentCore) -> None:
        self._core = core
        self.perceived: dict[tuple[str, Terms], None] = {}
        """The key and the arguments of each percept that is believed."""
        self.expiries: dict[Fact, Timer] = {}
        """The timers that will remove the beliefs that last for a time."""
        self.use(core.program)

    def use(self, program: Program) -> None:
        """Follow this program's plans and declarations from now on."""
        self._reactions = program.reactions
        self.declared = program.shared[_declared]

    # Steps of a plan. The plan for the event runs in the same intention, before the steps in `then`.

    def add_belief(self, key: str, args: Terms, annots: Terms, then: Frame, order: int | None = None) -> Frame | None:
        """Run `+belief`. Return the frame to run next, or None to end the turn."""
        core = self._core
        core.was_noticed = False
        fact, reaction = self.store(core.beliefs[key], args, annots, order), self._reactions[key][0]
        return then if reaction is None and not core.was_noticed else self._after_change(fact, reaction, annots, then)

    def remove_belief(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `-belief`. Return the frame to run next, or None to end the turn."""
        core = self._core
        core.was_noticed = False
        fact, reaction = self.retract(core.beliefs[key], args, annots), self._reactions[key][1]
        if reaction is None and not core.was_noticed:
            return then
        return self._after_change(fact, reaction, resolve_annotations(annots), then)

    def replace_belief(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `-+belief`. Return the frame to run next, or None to end the turn."""
        core = self._core
        relation, (on_addition, on_removal) = core.beliefs[key], self._reactions[key]
        # This is how a plan keeps a variable, and mostly nothing is there to notice.
        is_followed = (
            on_addition or on_removal or core.observers.belief_changed or core.event_waits or key in self.declared
        )
        if not is_followed and annots is SELF and relation.overwrite(args, annots):
            return then
        core.was_noticed = False
        olds: Iterable[Fact]
        if key in self.declared and core.program.singles.get(key):
            olds = self.rivals(relation, detached(args))
        else:
            olds = relation.index(()).candidates(()) if relation.loose else relation.index(())[()]
            olds = olds if annots is SELF else relation.annotated(olds, annots)
        for old in olds:
            if old.annots is annots or all(annot in old.annots for annot in annots):
                self.withdraw(relation, old, annots)
                break
            if (matched := self._matching_annotations(annots, old)) is not None:
                self.withdraw(relation, old, matched)
                break
        return self._after_change(self.store(relation, args, annots), on_addition, annots, then)

    def _matching_annotations(self, patterns: Terms, fact: Fact) -> Terms | None:
        """Return the fact's annotations that the patterns match. Nothing stays bound."""
        trail = self._core.trail
        mark = len(trail)
        found = next((resolve_annotations(patterns) for _ in match_stored(patterns, fact.annots, trail)), None)
        undo(trail, mark)
        return found

    def _after_change(self, fact: Fact | None, reaction: object, annots: Terms, then: Frame) -> Frame | None:
        if fact is not None and reaction is not None:
            then = (reaction, then, annots) + detached(fact.args)
        elif not self._core.was_noticed:
            return then
        self._core.intention.frame = then
        return None

    # Changes from anywhere else. The plan for the event gets an intention of its own.

    def believe(self, key: str, args: Terms, annots: Terms, order: int | None = None) -> None:
        """Add a belief or a rule. With an `order` it goes behind the others."""
        if key == ":-/2":
            plan_library.add_rule(self._core, literal(":-", args), in_front=order is None)
        elif (fact := self.store(self._core.beliefs[key], args, annots, order)) is not None:
            self.react(self._reactions[key][0], fact, annots)

    def withdraw(self, relation: Relation, fact: Fact, annots: Annotations) -> None:
        """Take the annotations from a fact, and remove the fact if that leaves it with no source."""
        if not isinstance(annots, tuple):  # all of the fact's own
            annots = fact.annots = tuple(annots)
        self._strip(relation, fact, annots)
        if not relation.primary:
            self._core.beliefs.count_empty_relation()
        if (reaction := self._reactions[relation.key][1]) is not None:
            self.react(reaction, fact, annots)

    def abolish(self, key: str, pattern: Terms, annots: Terms = ()) -> None:
        """Remove every belief that matches, whatever its sources."""
        relation, trail = self._core.beliefs[key], self._core.trail
        mark = len(trail)
        for fact in list(relation.annotated_candidates(pattern, annots) if annots else relation.candidates(pattern)):
            if self._matches(fact, pattern, annots):
                undo(trail, mark)
                self.withdraw(relation, fact, fact.annots)

    def react(self, reaction: object, fact: Fact, annots: Terms) -> None:
        """Start an intention for the code that answers a change to the fact, unless that is None."""
        if reaction is not None:
            core = self._core
            core.was_noticed = True
            core.start((reaction, BOTTOM, annots) + detached(fact.args))

    # The changes themselves. They start no plan.

    def store(self, relation: Relation, args: Terms, annots: Terms, order: int | None = None) -> Fact | None:
        """Add a fact, and return it if that changed anything. With an `order` it goes at least that far back."""
        is_declared, core = relation.key in self.declared, self._core
        if is_declared:
            self._remove_rivals(relation, args := detached(args))
        fact = relation.insert(args, annots, None, True) if order is None else relation.append(args, annots, order)
        if fact is None:
            fact = self._annotate(relation, detached(args), annots)
        if is_declared:
            self._renew(relation, fact or relation.find(args))
        if fact is not None and (core.observers.belief_changed or core.event_waits):
            self._notify("+", relation, fact, annots, True, order is not None)
        return fact

    def _annotate(self, relation: Relation, args: Terms, annots: Terms) -> Fact | None:
        fact = relation.find(args)
        if fact is None or fact.annots is annots or all(annot in fact.annots for annot in annots):
            return None
        fact.annots = with_annotations(fact.annots, annots)
        if relation.watched:
            relation.notify(fact)
        return fact

    def _remove_rivals(self, relation: Relation, args: Terms) -> None:
        if relation.key in self._core.program.singles and relation.find(args) is None:
            for rival in self.rivals(relation, args):
                self.withdraw(relation, rival, rival.annots)

    def retract(self, relation: Relation, pattern: Terms, annots: Terms) -> Fact | None:
        """Take the annotations from the first belief that matches. The pattern's variables stay bound."""
        for fact in relation.candidates(pattern) if annots is SELF else relation.annotated_candidates(pattern, annots):
            if self._matches(fact, pattern, annots):
                is_settled = annots is SELF or annots is fact.annots
                self._strip(relation, fact, annots if is_settled else resolve_annotations(annots))
                return fact
        return None

    def _matches(self, fact: Fact, pattern: Terms, annots: Terms) -> bool:
        trail = self._core.trail
        mark = len(trail)
        if pattern == fact.args or unify_all(pattern, detached(fact.args), trail):
            if annots is fact.annots or (annots is SELF and fact.annots and fact.annots[-1] is SELF[0]):
                return True
            for _ in match_stored(annots, fact.annots, trail):
                return True
            undo(trail, mark)
        return False

    def _strip(self, relation: Relation, fact: Fact, annots: Terms) -> None:
        left = () if annots is fact.annots else without_annotations(fact.annots, annots)
        if left:
            fact.annots = left
            if relation.watched:
                relation.notify(fact)
        else:
            relation.delete(fact)
            if self.perceived:
                self.perceived.pop((relation.key, fact.args), None)
            if self.expiries and fact in self.expiries:
                self.expiries.pop(fact).cancel()
        if self._core.observers.belief_changed or self._core.event_waits:
            self._notify("-", relation, fact, annots, bool(left), False)

    def rivals(self, relation: Relation, args: Terms) -> list[Fact]:
        """Return the values of a `single` belief that have the same key as this one, which would replace them."""
        index = relation.index(self._core.program.singles[relation.key])
        key = index.key_of(args)
        return [rival for rival in index.candidates(key) if index.key_of(rival.args) == key]

    def _renew(self, relation: Relation, fact: Fact | None) -> None:
        assert fact is not None
        core, scheduler = self._core, self._core.scheduler
        for lasts in self.declared[relation.key]:
            if (seconds := lasts(core, *fact.args)) is not None:
                if fact in self.expiries:
                    self.expiries[fact].cancel()
                # A belief that comes from outside lasts from when it came, and those of one change expire as one.
                since = core.now() if scheduler.running is core else scheduler.time()
                self.expiries[fact] = scheduler.at(since + number(seconds[0]), self.expire, (relation, fact))
                return

    def expire(self, belief: tuple[Relation, Fact]) -> None:
        """Remove a belief whose time is up."""
        self.withdraw(*belief, belief[1].annots)

    def _notify(
        self, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, goes_last: bool
    ) -> None:
        core = self._core
        if (hook := core.observers.belief_changed) is not None:
            hook(core, change, relation, fact, annots, is_believed, goes_last)
        if core.event_waits:
            core.offer_event(change + relation.key, relation.name, fact.args, annots)


def _declared(program: Program) -> dict[str, list[First]]:
    """Return the predicates that are `single` or that last for a time, each with the code for its lifetimes."""
    found: dict[str, list[First]] = {key: [] for key in program.singles}
    for lifetime in program.library.lifetimes:
        matches, inputs = match_inputs(lifetime.head.args)
        lasts = program.queries(lifetime.file, "lasts").first(matches, inputs, [lifetime.lasts])
        found.setdefault(lifetime.head.key, []).append(lasts)
    return found
