"""Changing beliefs, and the events that follow from it.

As in Jason, a belief is kept for as long as it has a source, and adding what is believed already is no event.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from bdi.beliefs.annotations import Annotations, match_stored, with_annotations, without_annotations
from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.program import Program
from bdi.compiler.queries import First, match_inputs
from bdi.core import plan_library
from bdi.core.event_listeners import EventListener, ListenerIndex
from bdi.core.executor import Executor
from bdi.core.lazy_events import belief_event
from bdi.core.scheduler import Scheduler, Timer
from bdi.terms.literals import SELF, literal
from bdi.terms.term import Term, Terms, number
from bdi.terms.term_index import MAX_UNINDEXED
from bdi.terms.unification import detached, resolve_annotations, undo, unify_all


class ConditionWatcher(Protocol):
    order: int

    def look(self) -> None:
        """Evaluate a watched condition again."""


class Believer(Executor):
    __slots__ = (
        *("is_dirty", "stale_waits", "event_waits", "perceived", "expiries"),
        *("_listener_indexes", "_was_noticed", "_reactions", "_declared"),
    )

    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        super().__init__(name, program, scheduler, seed)
        self.is_dirty = False
        """Something that a condition watches has changed, or a time has come, since the last cycle."""
        self.stale_waits: dict[ConditionWatcher, None] = {}
        self.event_waits: dict[str, dict[EventListener, None]] = {}
        """By event, or by operator for all of its events."""
        self._listener_indexes: dict[str, ListenerIndex] | None = None
        """For the entries of `event_waits` that have been offered an event while they had many listeners."""
        self.perceived: dict[tuple[str, Terms], None] = {}
        self.expiries: dict[Fact, Timer] = {}
        self._was_noticed = False

    def use(self, program: Program) -> None:
        super().use(program)
        self._reactions = program.reactions
        self._declared = program.shared[_declared]

    def plans_changed(self, event_keys: list[str]) -> None:
        """For the lifecycle, which keeps what it has worked out about plans."""

    def judge(self, in_full: bool) -> None:
        """Act on a change that was made outside a cycle."""
        raise NotImplementedError

    def mark_dirty(self) -> None:
        self.is_dirty = self._was_noticed = True
        if not self.is_awake:
            self.scheduler.wake(self)
        if self.scheduler.dirty_agents is not None:
            self.scheduler.dirty_agents[self] = None

    def look_again(self, wait: ConditionWatcher) -> None:
        self.stale_waits[wait] = None
        self.mark_dirty()

    # Steps of a plan. The plan for the event runs in the same intention, before the steps in `then`.

    def add_belief(self, key: str, args: Terms, annots: Terms, then: Frame, order: int | None = None) -> Frame | None:
        self._was_noticed = False
        fact, reaction = self.store(self.beliefs[key], args, annots, order), self._reactions[key][0]
        return then if reaction is None and not self._was_noticed else self._after_change(fact, reaction, annots, then)

    def remove_belief(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        self._was_noticed = False
        fact = self.retract(self.beliefs[key], args, annots)
        reaction = self._reactions[key][1]
        return self._after_change(fact, reaction, () if reaction is None else resolve_annotations(annots), then)

    def replace_belief(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        relation, (on_addition, on_removal) = self.beliefs[key], self._reactions[key]
        # This is how a plan keeps a variable, and mostly nothing is there to notice.
        is_followed = on_addition or on_removal or self.subscribers or self.event_waits or key in self._declared
        if not is_followed and annots is SELF and relation.overwrite(args, annots):
            return then
        self._was_noticed = False
        olds: Iterable[Fact]
        if key in self._declared and self.program.singles.get(key):
            olds = self._rivals(relation, detached(args))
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
        """Those of the fact that the patterns match. Nothing stays bound."""
        mark = len(self.trail)
        found = next((resolve_annotations(patterns) for _ in match_stored(patterns, fact.annots, self.trail)), None)
        undo(self.trail, mark)
        return found

    def _after_change(self, fact: Fact | None, reaction: object, annots: Terms, then: Frame) -> Frame | None:
        if fact is not None and reaction is not None:
            then = (reaction, then, annots) + detached(fact.args)
        elif not self._was_noticed:
            return then
        self.intention.frame = then
        return None

    # Changes from anywhere else. The plan for the event gets an intention of its own.

    def believe(self, key: str, args: Terms, annots: Terms, order: int | None = None) -> None:
        if key == ":-/2":
            plan_library.add_rule(self, literal(":-", args), in_front=order is None)
        elif (fact := self.store(self.beliefs[key], args, annots, order)) is not None:
            self.react(self._reactions[key][0], fact, annots)

    def withdraw(self, relation: Relation, fact: Fact, annots: Annotations) -> None:
        if not isinstance(annots, tuple):  # all of the fact's own
            annots = fact.annots = tuple(annots)
        self._strip(relation, fact, annots)
        if not relation.primary:
            self.beliefs.count_empty_relation()
        if (reaction := self._reactions[relation.key][1]) is not None:
            self.react(reaction, fact, annots)

    def abolish(self, key: str, pattern: Terms, annots: Terms = ()) -> None:
        """Remove every belief that matches, whatever its sources."""
        relation, mark = self.beliefs[key], len(self.trail)
        for fact in list(relation.annotated_candidates(pattern, annots) if annots else relation.candidates(pattern)):
            if self._matches(fact, pattern, annots):
                undo(self.trail, mark)
                self.withdraw(relation, fact, fact.annots)

    def react(self, reaction: object, fact: Fact, annots: Terms) -> None:
        if reaction is not None:
            self._was_noticed = True
            self.start((reaction, BOTTOM, annots) + detached(fact.args))

    # The changes themselves.

    def store(self, relation: Relation, args: Terms, annots: Terms, order: int | None = None) -> Fact | None:
        """The fact, if this changed anything. With an `order` it goes behind the others, and at least that far."""
        is_declared = relation.key in self._declared
        if is_declared:
            self._make_way(relation, args := detached(args))
        fact = relation.insert(args, annots, None, True) if order is None else relation.append(args, annots, order)
        if fact is None:
            fact = self._annotate(relation, detached(args), annots)
        if is_declared:
            self._renew(relation, fact or relation.find(args))
        if fact is not None and (self.subscribers or self.event_waits):
            self._announce("+", relation, fact, annots, True, order is not None)
        return fact

    def _annotate(self, relation: Relation, args: Terms, annots: Terms) -> Fact | None:
        fact = relation.find(args)
        if fact is None or fact.annots is annots or all(annot in fact.annots for annot in annots):
            return None
        fact.annots = with_annotations(fact.annots, annots)
        if relation.watched:
            relation.notify(fact)
        return fact

    def _make_way(self, relation: Relation, args: Terms) -> None:
        if relation.key in self.program.singles and relation.find(args) is None:
            for rival in self._rivals(relation, args):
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
        mark = len(self.trail)
        if pattern == fact.args or unify_all(pattern, detached(fact.args), self.trail):
            if annots is fact.annots or (annots is SELF and fact.annots and fact.annots[-1] is SELF[0]):
                return True
            for _ in match_stored(annots, fact.annots, self.trail):
                return True
            undo(self.trail, mark)
        return False

    def _strip(self, relation: Relation, fact: Fact, annots: Terms) -> None:
        left = () if annots is fact.annots else without_annotations(fact.annots, annots)
        if is_believed := bool(left):
            fact.annots = left
            if relation.watched:
                relation.notify(fact)
        else:
            relation.delete(fact)
            if self.perceived:
                self.perceived.pop((relation.key, fact.args), None)
            if self.expiries and fact in self.expiries:
                self.expiries.pop(fact).cancel()
        if self.subscribers or self.event_waits:
            self._announce("-", relation, fact, annots, is_believed, False)

    def _rivals(self, relation: Relation, args: Terms) -> list[Fact]:
        """The values of a `single` belief that have the same key, and so make way for this one."""
        index = relation.index(self.program.singles[relation.key])
        key = index.key_of(args)
        return [rival for rival in index.candidates(key) if index.key_of(rival.args) == key]

    def _renew(self, relation: Relation, fact: Fact | None) -> None:
        assert fact is not None
        for lasts in self._declared[relation.key]:
            if (seconds := lasts(self, *fact.args)) is not None:
                if fact in self.expiries:
                    self.expiries[fact].cancel()
                # A belief that comes from outside lasts from when it came, and those of one change fade as one.
                since = self.now() if self.scheduler.running is self else self.scheduler.time()
                self.expiries[fact] = self.scheduler.at(since + number(seconds[0]), self._fade, (relation, fact))
                return

    def _fade(self, belief: tuple[Relation, Fact]) -> None:
        self.withdraw(*belief, belief[1].annots)

    def _announce(
        self, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, goes_last: bool
    ) -> None:
        if self.tracer is not None:
            self.tracer.belief_changed(change, relation, fact, annots, is_believed, goes_last)
        if len(self.subscribers) > (self.tracer is not None):  # the tracer has no use for the event
            entry = (belief_event, self.scheduler.clock.now(), self.name, fact.args, change, relation.name, annots)
            self.tell(entry, fact.args if annots is SELF else fact.args + annots)
        if self.event_waits:
            self.offer_event(change + relation.key, relation.name, fact.args, annots)

    def offer_event(self, event_key: str, name: str, args: Terms, annots: Terms) -> None:
        operator = event_key[: 2 if event_key[1] in "!?" else 1]
        if event_key in self.event_waits or operator in self.event_waits:
            self._was_noticed = True
            event = literal(name, detached(args), annots)
            for listener in [*self._listeners(event_key, event), *self._listeners(operator, event)]:
                listener.offer(operator, literal(name, detached(args), annots))

    def _listeners(self, event_key: str, event: Term) -> Iterable[EventListener]:
        listeners = self.event_waits.get(event_key, ())
        if len(listeners) <= MAX_UNINDEXED:
            return listeners
        indexes = self._listener_indexes = self._listener_indexes or {}
        if event_key not in indexes:
            indexes[event_key] = ListenerIndex(listeners)
        return indexes[event_key].candidates(event)

    def listen(self, event_key: str, listener: EventListener) -> None:
        self.event_waits.setdefault(event_key, {})[listener] = None
        if self._listener_indexes and event_key in self._listener_indexes:
            self._listener_indexes[event_key].add(listener)
        if event_key[1:2] in ("!", "?"):
            self.program.announce(event_key)

    def stop_listening(self, event_key: str, listener: EventListener) -> None:
        listeners = self.event_waits.get(event_key, {})
        listeners.pop(listener, None)
        if self._listener_indexes and event_key in self._listener_indexes:
            self._listener_indexes[event_key].discard(listener)
            if not listeners:
                del self._listener_indexes[event_key]
        if not listeners:
            self.event_waits.pop(event_key, None)


def _declared(program: Program) -> dict[str, list[First]]:
    """The predicates that are `single` or that last for a time, each with the code for its lifetimes."""
    found: dict[str, list[First]] = {key: [] for key in program.singles}
    for lifetime in program.library.lifetimes:
        matches, inputs = match_inputs(lifetime.head.args)
        lasts = program.queries(lifetime.file, "lasts").first(matches, inputs, [lifetime.lasts])
        found.setdefault(lifetime.head.key, []).append(lasts)
    return found
