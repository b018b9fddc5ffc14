"""The program of one agent that has changed its plans or rules.

It is copied from the shared one at the first change, and changed in place from then on. Frames hold their own code,
so plans that are running go on as they were.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from bdi.compiler.conditions import RuleKey
from bdi.compiler.frames import Code, EventKind
from bdi.compiler.plan_table import PlanEntry
from bdi.compiler.program import Program
from bdi.compiler.sub_plans import trigger_key
from bdi.compiler.triggers import compile_attempt, one_by_one
from bdi.model import Belief, Function, Library, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import signature
from bdi.terms.term import Terms


class OwnProgram(Program):
    """A program that one agent can change. It uses the shared program's code for whatever has not changed."""

    def __init__(self, shared: Program) -> None:
        self.__dict__.update(shared.__dict__)
        self.table, self.managed, self._announced = shared.table.copy(), set(shared.managed), set(shared._announced)
        self.vocabulary = replace(shared.vocabulary, has_plans=self.has_plans)
        self.serials = count(1_000_001)
        """For the namespaces of files that it includes. Those that the program was loaded with have lower ones."""
        self.on_reactions_changed: Callable[[], None] = lambda: None
        """Tells its agent that the code for a belief's addition or removal has changed."""
        self._origin = shared
        self._shares_code = True
        self._library_is_current = True
        self._edited: set[str] = set()
        """The events, or operators, whose code is not that of the shared program."""
        self._attempts: dict[str, dict[int, tuple[Plan, Code]]] = {}
        self._clauses: dict[str, list[tuple[int, Belief | None]]] = {}
        self._rules_by_content: dict[str, dict[tuple[Any, ...], Belief]] = {}
        self._start_caches()

    def copy(self) -> OwnProgram:
        """Return a program with the same plans and rules, for another agent to change."""
        twin = OwnProgram(self)
        twin._origin, twin._shares_code, twin._edited = self._origin, False, set(self._edited)
        twin._library_is_current, twin.serials = self._library_is_current, self.serials
        twin._clauses = {key: list(clauses) for key, clauses in self._clauses.items()}
        return twin

    @property
    def library(self) -> Library:
        if not self._library_is_current:
            self._library = self._library.model_copy(update={"plans": tuple([e.plan for e in self.table.in_order()])})
            self._library_is_current = True
        return self._library

    def add_plan(self, plan: Plan, sources: Terms, *, in_front: bool) -> PlanEntry:
        """Add a plan in front of the others or behind them, and return its entry."""
        entry = self.table.add(plan, sources, in_front=in_front)
        if plan.has_clauses:
            self.managed.add(trigger_key(plan.trigger))
        self._plans_changed(entry)
        return entry

    def remove_plan(self, entry: PlanEntry) -> None:
        """Remove a plan, with its sub-plans."""
        self.table.remove(entry)
        for _, part in entry.parts:
            self._attempts.get(trigger_key(part.trigger), {}).pop(id(part), None)
        self._evaluators.pop(id(entry.plan), None)
        self._plans_changed(entry)

    def add_function(self, function: Function) -> None:
        """Register a function that a rule works out."""
        self._adapt_to(function)

    def clauses_of(self, key: str) -> list[tuple[int, Belief | None]]:
        if key not in self._clauses:
            self._clauses[key] = list(self._origin.clauses_of(key))
        return self._clauses[key]

    def twin_of(self, rule: Belief) -> Belief | None:
        """Return the rule that is written like this one, or None."""
        return self._contents(rule.head.key).get(signature(rule))

    def _contents(self, key: str) -> dict[tuple[Any, ...], Belief]:
        if key not in self._rules_by_content:
            self._rules_by_content[key] = {signature(rule): rule for _, rule in self.clauses_of(key) if rule}
        return self._rules_by_content[key]

    def add_rule(self, rule: Belief, order: int) -> None:
        """Add a rule: in front of its predicate's others if `order` is negative, and otherwise behind."""
        key, clauses = rule.head.key, self.clauses_of(rule.head.key)
        self._contents(key)[signature(rule)] = rule
        place = 0 if order < 0 else len(clauses)
        clauses[place:place] = [(order, rule), (order, None)]
        self._rules_changed(key)
        if key in self._depths and self._depths.of_rule(rule) > self._depths[key]:  # its callers may now recurse
            self._depths.clear()
            self.rules.clear()
        self._adapt_to(rule)
        if key not in self.vocabulary.derived:
            # Other code goes on asking the belief base, which asks the rules. They must call themselves directly.
            self.vocabulary = replace(self.vocabulary, derived=self.vocabulary.derived | {key})

    def remove_rule(self, rule: Belief) -> None:
        """Remove a rule, which must be the very object that the program holds."""
        clauses = self.clauses_of(rule.head.key)
        place = next(place for place, (_, each) in enumerate(clauses) if each is rule)
        is_followed_by_mark = clauses[place + 1 : place + 2] == [(clauses[place][0], None)]
        del clauses[place : place + 1 + is_followed_by_mark]
        self._evaluators.pop(id(rule), None)
        del self._contents(rule.head.key)[signature(rule)]
        self._rules_changed(rule.head.key)

    def _rules_changed(self, key: str) -> None:
        for text in [text for text in self.rules if text.startswith(key) and RuleKey.of(text).predicate == key]:
            del self.rules[text]

    def _plans_changed(self, entry: PlanEntry) -> None:
        self._library_is_current = False
        self.shared.clear()
        self._adapt_to(entry.plan)
        for _, part in entry.parts:
            key = trigger_key(part.trigger)
            self._forget(key)
            if len(key) <= 2 or (key.startswith("+?") and not self.vocabulary.learns_tests):
                self._forget_all()
            elif key[1] not in "!?":
                self.reactions.pop(key[1:], None)
                self.on_reactions_changed()
            elif key[0] != "+" and len(self.table.by_event.get(key, ())) <= 1:
                # A goal's plans are compiled knowing whether it has plans for its failure and its states.
                self._forget(f"+{key[1:]}")
                self._attempts.pop(f"+{key[1:]}", None)

    def _adapt_to(self, definition: Definition) -> None:
        before = self.vocabulary, set(self._announced)
        self._enable_features_for(definition)
        if (self.vocabulary, self._announced) != before:
            self._forget_all()

    def _forget(self, key: str) -> None:
        self._edited.add(key)
        self.code.pop(key, None)
        self.choosers.pop(key, None)

    def _forget_all(self) -> None:
        self._shares_code = False
        for cache in (self.code, self.choosers, self.reactions, self.rules, self._attempts):
            cache.clear()
        self.on_reactions_changed()
        self._searches.cache_clear()
        self._blocks.cache_clear()

    def _chooser(self, key: str) -> Code:
        if key not in self._edited or key in self.managed:
            is_shared = self._shares_code and key not in self._edited
            return self._origin.choosers[key] if is_shared else super()._chooser(key)
        event, attempts = EventKind.of(key), self._attempts.setdefault(key, {})

        def attempt_for(plan: Plan) -> Code:
            if id(plan) not in attempts:
                attempts[id(plan)] = plan, compile_attempt(self.vocabulary, event, plan)
            return attempts[id(plan)][1]

        return one_by_one(event, self.plans_for(key), attempt_for)
