"""What compiled conditions are evaluated against: one agent's beliefs, functions and clock."""

from __future__ import annotations

import logging
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, TypeVar

from bdi.beliefs.index import Fact, unstored_fact
from bdi.beliefs.store import BeliefBase, whole_index_name
from bdi.beliefs.watching import ReadTracker, Watch
from bdi.compiler.clock_comparisons import time_of_change
from bdi.compiler.program import Program
from bdi.compiler.runtime import required
from bdi.compiler.unit import place_in_plan
from bdi.core.scheduler import Scheduler
from bdi.terms.keys import split_key
from bdi.terms.literals import INDIRECT, REST, literal, literal_parts, split_name
from bdi.terms.term import Struct, Term, TermError, Terms, Var, struct
from bdi.terms.unification import detached, resolve, undo, unify, unify_each

logger = logging.getLogger("bdi")

Result = TypeVar("Result")
NOTHING_BOUND: Mapping[str, Any] = MappingProxyType({})
"""The actions, or the functions, of all the agents that the host has given none."""
_SECONDS_BETWEEN_RECHECKS = 1


class Evaluator:
    """What a condition can read: one agent's beliefs, rules, functions, clock and random numbers."""

    # An agent has too many attributes for CPython to share their layout, so without slots each would be a slow look-up.
    __slots__ = (
        *("name", "scheduler", "seed", "generator", "beliefs", "indexes", "trail", "watch", "functions"),
        *("program", "code", "rules", "passed_over"),
    )

    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        self.name = name
        self.scheduler = scheduler
        self.seed = seed
        self.generator: random.Random | None = None
        """Made when the first random number is needed."""
        self.beliefs = BeliefBase()
        self.indexes: Any = self.beliefs.indexes
        self.trail = self.beliefs.trail
        self.watch: Watch[Any] | None = None
        """The watch whose condition is being evaluated."""
        self.passed_over: list[Exception] | None = None
        """While this is a list, an error in one solution of a condition goes there, and spoils no other."""
        self.functions: Mapping[str, Callable[..., Term]] = NOTHING_BOUND
        self.program, self.code, self.rules = program, program.code, program.rules

    @property
    def random(self) -> random.Random:
        """The agent's own generator of random numbers, which follows from its seed and its name."""
        if self.generator is None:
            # Seeding from text doesn't depend on the process's hash seed.
            self.generator = random.Random(f"{self.seed}/{self.name}")
        return self.generator

    def now(self) -> float:
        """Return the time on the agent's clock, in seconds."""
        return self.scheduler.clock.now()

    def log_warning(self, text: str) -> None:
        """Log a warning about this agent, and pass it to the scheduler's `on_warning`."""
        logger.warning("[%s] %s", self.name, text)
        if self.scheduler.on_warning is not None:
            self.scheduler.on_warning(self.name, text)

    def warn(self, condition: str, error: Exception) -> None:
        """Log that part of a condition is taken as false, because it was given the wrong kind of term."""
        self.log_warning(f"{condition} is taken as false: {error}")

    def pass_over(self, error: TermError) -> bool:
        """Keep the error of one solution in `passed_over` and return False, or raise it if that is None."""
        if self.passed_over is None:
            raise error
        if not self.passed_over:  # one is enough to report
            self.passed_over.append(error)
        return False

    def report_passed_over(self, error: TermError, found: object) -> None:
        """Log the error in one solution of a condition, or raise it if no other solution was found."""
        if not found:
            raise error
        file, line = place_in_plan(error.__traceback__) or ("", 0)
        self.log_warning(f"{file}:{line}: {error}, so that solution is passed over")

    def unify(self, pattern: Term, value: Term) -> bool:
        """Unify two terms, and return whether they match. The bindings go on the agent's trail."""
        return unify(pattern, value, self.trail)

    def solve(self, condition: Term) -> Iterator[None]:
        """Yield once for each solution of a condition that is given as a term, with its variables bound."""
        condition = resolve(condition)
        if type(condition) is Var or (isinstance(condition, Struct) and condition.name == INDIRECT):
            return self._any_belief(condition)
        search, values = self.program.search_for(condition)
        return search(self, *values)

    def sweep_beliefs(self) -> None:
        """Free the memory of the belief names that are no longer used. Call it only between cycles."""
        self.beliefs.sweep(self.program.vocabulary.derived)

    def predicates(self) -> list[str]:
        """Return the keys of the predicates that have a fact or a rule."""
        stored = [key for key, relation in self.beliefs.items() if relation.primary or relation.loose]
        derived = filter(self.program.clauses_of, sorted(self.program.vocabulary.derived))
        return list(dict.fromkeys([*stored, *derived]))

    def _any_belief(self, pattern: Term) -> Iterator[None]:
        """Solve a pattern whose name or namespace is a variable. Rules are tried only if the name is known."""
        namespace, _, inner = pattern.args if isinstance(pattern, Struct) else ("", 0, pattern)
        bare = None if type(inner) is Var else split_name(literal_parts(inner)[0])[2]
        for key in self.predicates():
            name, arity = split_key(key)
            if bare is None and (namespace != "" or "::" not in name):
                facts = [literal(name, detached(fact.args), tuple(fact.annots)) for fact in self.beliefs[key]]
                yield from unify_each(pattern, facts, self.trail)
            elif bare == split_name(name)[2] and arity == len(literal_parts(inner)[1]):
                for _ in unify_each(namespace, (literal(split_name(name)[0]),), self.trail):
                    yield from self.solve(pattern) if literal_parts(pattern)[0] == name else ()

    def stored_facts(self, name: str, args: Terms) -> Iterable[Fact]:
        """Yield the facts that match, each with its bindings in place. Rules are not used."""
        facts: Iterable[Fact] = self.indexes[whole_index_name(name, len(args))][args[0] if len(args) == 1 else args]
        return facts

    def derived_facts(self, key: str, args: Terms) -> Iterator[Fact]:
        """Yield each solution of a predicate's rules and facts, as if it were a fact."""
        annots = Var()
        for _ in self.rules[f"{key}[]"](self, *args, (struct(REST, (annots,)),)):
            yield unstored_fact(tuple(map(resolve, args)), tuple(resolve(annots)))

    def value_by_rule(self, predicate: str, args: Terms) -> Term:
        """Return the value of a function that a predicate defines: its first solution's last argument."""
        result, mark = Var(), len(self.trail)
        value = next((detached((result,))[0] for _ in self.solve(literal(predicate, (*args, result)))), None)
        undo(self.trail, mark)
        return required(None if type(value) is Var else value, predicate)

    def evaluated(self, term: Term) -> Term:
        """Return the term, with any arithmetic that was kept for later worked out."""
        result = Var()
        for _ in self.solve(struct("=", (result, term))):
            return resolve(result)
        raise TermError(f"{term!r} has no value")

    def evaluate_watched(
        self, watch: Watch[Any], evaluate: Callable[..., Result], *args: Any, pinned: Fact | None = None
    ) -> Result:
        """Return `evaluate(self, *args)`, and notify the watch of the next change to anything that it read."""
        watch.cancel()
        watch.stale = False
        outer, mark = (self.indexes, self.watch), len(self.trail)
        self.indexes, self.watch = ReadTracker(self.beliefs.indexes, watch, pinned), watch
        try:
            return evaluate(self, *args)
        except Exception:
            undo(self.trail, mark)
            raise
        finally:
            self.indexes, self.watch = outer

    def recheck_at(self, time: float) -> None:
        """Have the condition that is being watched, if there is one, evaluated again at that time."""
        if self.watch is not None:
            self.watch.read_at = self.scheduler.time()
            self.watch.other_reads += (self.scheduler.at(time, self.watch.notify),)

    def read_clock(self) -> float:
        """Return the time. A watched condition that reads it is rechecked in a second, or at a world's next step."""
        if self.watch is None:
            return self.now()
        if self.scheduler.steps is None:
            self.recheck_at(self.now() + _SECONDS_BETWEEN_RECHECKS)
        else:
            self.recheck_when(self.scheduler.steps)
        return self.scheduler.time_for_conditions()

    def compare_with_clock(self, comparison: Callable[..., bool], *operands: Term) -> bool:
        """Evaluate a comparison with the clock. A watched condition is rechecked just when its answer changes."""
        if self.watch is None or self.scheduler.steps is not None:
            return comparison(self, *operands, self.read_clock())
        holds_at, now = partial(comparison, self, *operands), self.scheduler.time_for_conditions()
        if (time := time_of_change(holds_at, now)) is not None:
            self.recheck_at(time)
        return holds_at(now)

    def recheck_when(self, signal: dict[Callable[[], None], None]) -> None:
        """Add the condition that is being watched to `signal`, whose owner calls each key when it changes."""
        if self.watch is not None:
            self.watch.other_reads += (_Subscription(signal, self.watch.notify),)


class _Subscription:
    """A watch's entry in a signal, which it cancels when it is evaluated again."""

    __slots__ = ("_callback", "_signal")

    def __init__(self, signal: dict[Callable[[], None], None], callback: Callable[[], None]) -> None:
        self._signal = signal
        self._callback = callback
        signal[callback] = None

    def cancel(self) -> None:
        """Remove the entry."""
        self._signal.pop(self._callback, None)
