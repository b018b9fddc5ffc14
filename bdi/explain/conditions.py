"""Finds out why a condition is false, by trying ever longer prefixes of it until one has no solution."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import TypeAlias

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler.clock_comparisons import reads_clock
from bdi.compiler.program import Program
from bdi.compiler.queries import Search
from bdi.core.failure import Failure
from bdi.explain.condition_probe import Probe, Unknown
from bdi.explain.condition_text import brief, has_value, suggestion, written
from bdi.model import Belief
from bdi.model.syntax import (
    Expression,
    ListOf,
    Literal,
    Operation,
    Update,
    Variable,
    all_of,
    children,
    conjuncts,
    is_operation,
    operation,
    variables,
    walk,
)
from bdi.terms.literals import literal, opposite
from bdi.terms.operators import FIELD
from bdi.terms.term import Term, named_var
from bdi.terms.unification import detached, is_ground, undo
from bdi.trace.fields import is_date, show_time
from bdi.trace.state_records import safely_shown

Values: TypeAlias = Mapping[str, Term]
GIVEN = Variable(name="Given.0")
_RESULT = Variable(name="Result.0")
_PERCEIVED = ListOf(items=(Literal(name="source", args=(Literal(name="percept"),)),))
_NEVER = Literal(name="false")
MAX_BELIEFS_SHOWN = 4
_MAX_PARTS_SHOWN = 4
_MAX_RULE_DEPTH = 3
_SEARCHES_KEPT = 512


@dataclass
class Lack:
    """The first conjunct that has no solution together with those before it.

    `place` counts conjuncts from 0. `verdict` is `false`, `error` or `unknown`, and for the last two `note` says why.
    """

    place: int
    text: str
    file: str
    line: int
    verdict: str = "false"
    note: str = ""
    values: dict[str, str] = field(default_factory=dict)
    """For a conjunct that is shown with its variables, what they stood for; nothing, if they had no value."""
    because: list[str] = field(default_factory=list)
    """The beliefs that gave it those values, or that a `not` found."""
    is_one_of_many: bool = False
    """The conjuncts before it have other solutions, which fare no better."""
    instead: list[str] = field(default_factory=list)
    """For a belief that is not there, the nearest ones that are."""
    others: int = 0
    """How many beliefs of the predicate there are beyond those `instead`."""
    parts: list[Lack] = field(default_factory=list)
    """For each side of a `|`, or each rule that could have given it."""
    rule: str = ""
    """For such a part, the place of its rule."""


def matching(pattern: Expression) -> Expression:
    """Return a conjunct that unifies the pattern with the variable `GIVEN`."""
    return operation("=", pattern, GIVEN)


class Examiner:
    """Tries conditions from one file against a probe. A condition is given as its conjuncts, `parts`."""

    def __init__(self, probe: Probe, file: str, depth: int = 0) -> None:
        self._probe = probe
        self._file = file
        self._depth = depth

    def some_solutions(self, parts: Sequence[Expression], values: Values, most: int) -> list[Values]:
        """Return up to `most` solutions, each with the given values. An error ends the search quietly."""
        return self._search(parts, values, most)[0]

    def solution(self, parts: Sequence[Expression], values: Values) -> Values | None:
        """Return the first solution, or None."""
        return next(iter(self.some_solutions(parts, values, 1)), None)

    def value(self, expression: Expression, values: Values) -> Term | None:
        """Evaluate an expression. Return None if it has no value."""
        found = self.solution([operation("=", _RESULT, expression)], values)
        return None if found is None else found[_RESULT.name]

    def lack(self, parts: Sequence[Expression], values: Values) -> Lack | None:
        """Describe the first conjunct that has no solution. Return None if the conjuncts hold together."""
        found = [values]
        for place, part in enumerate(parts):
            following, error = self._search(parts[: place + 1], values, 2)
            if error is not None and not following:
                return self._undecided(place, part, found[0], error)
            if not following:
                lack = self._false_conjunct(place, part, found[0])
                lack.because = list(dict.fromkeys(self._sources(parts[:place], part, found[0]) + lack.because))
                lack.note = lack.note or _hint(part, found[0], parts[place + 1 :])
                lack.is_one_of_many = written(part, found[0]) != written(part, found[-1])
                return lack
            found = following
        return None

    def fault(self, parts: Sequence[Expression]) -> Lack | None:
        """Describe the first conjunct that raises an error for any solution of those before it, if one does."""
        for place, part in enumerate(parts):
            _, error = self._search([*parts[: place + 1], _NEVER], {}, 1)
            if isinstance(error, Exception):
                return self._undecided(place, part, {}, error)
        return None

    def support(self, parts: Sequence[Expression], values: Values) -> list[str]:
        """Return the beliefs that make the conjuncts hold, as text."""
        found = self.solution(parts, values)
        if found is None:
            return []
        beliefs = []
        for part in parts:
            if is_operation(part, "|"):
                beliefs += next(filter(None, [self.support(conjuncts(side), found) for side in part.operands]), [])
            elif self._probe.program.vocabulary.is_belief(part):
                beliefs.append(self._instance(part, found))
        return beliefs

    def _search(
        self, parts: Sequence[Expression], values: Values, most: int
    ) -> tuple[list[Values], Unknown | Exception | None]:
        """Return up to `most` solutions, and the error that stopped the search, if one did."""
        probe, condition = self._probe, all_of(*parts)
        names = tuple(dict.fromkeys([*values, *variables(condition)]))
        terms = detached(tuple([values[name] if name in values else named_var(name) for name in names]))
        probe.look_ups, mark = 0, len(probe.trail)
        found: list[Values] = []
        try:
            search = probe.program.shared[_searches](self._file, condition, names, probe.program.vocabulary.derived)
            for _ in islice(search(probe, *terms), most):
                found.append(dict(zip(names, detached(terms), strict=True)))
        except (Unknown, Exception) as error:
            return found, error
        finally:
            undo(probe.trail, mark)
        return found, None

    def _undecided(self, place: int, part: Expression, values: Values, error: Unknown | Exception) -> Lack:
        verdict, note = ("unknown", str(error)) if isinstance(error, Unknown) else ("error", Failure.of(error).message)
        return Lack(place, written(part, values), self._file, part.line, verdict, note)

    def _instance(self, part: Expression, values: Values) -> str:
        """Return the text of the belief that a literal found, with each `_` filled in."""
        found = self.solution([operation("=", _RESULT, part), _RESULT], values) if _has_gap(part) else None
        return written(part, values) if found is None else brief(safely_shown(found[_RESULT.name]))

    def _false_conjunct(self, place: int, part: Expression, values: Values) -> Lack:
        lack = Lack(place, written(part, values), self._file, part.line)
        if is_operation(part, "not"):
            lack.because = self.support(conjuncts(part.operands[0]), values)
            lack.note = self._lasting_percept(conjuncts(part.operands[0]), values)
        elif is_operation(part, "|"):
            sides = [self.lack(conjuncts(side), values) for side in part.operands[:_MAX_PARTS_SHOWN]]
            lack.parts = [side for side in sides if side is not None]
        elif isinstance(part, Literal) and self._probe.program.vocabulary.is_belief(part):
            self._add_near_misses(lack, part, values)
        elif not isinstance(part, Variable):
            # In a condition that was a term, a variable with no name of its own stands for a constant.
            constants = {name: value for name, value in values.items() if name.startswith(".")}
            lack.text = written(part, constants)
            named = [name for name in variables(part) if name not in constants]
            known = [name for name in named if has_value(name, values)]
            shown, fields = _records_apart(part)
            lack.values = {name.partition(".")[0]: self._shown(values[name], part) for name in known if name in shown}
            for side in (*fields, *part.operands) if isinstance(part, Operation) and part not in fields else fields:
                is_computed = self._probe.program.vocabulary.is_computed(side)
                if is_computed and (value := self.value(side, values)) is not None:
                    lack.values[written(side, constants)] = self._shown(value, part)
            if isinstance(part, Operation) and part.operator != "=":
                lack.values |= {name.partition(".")[0]: "" for name in named if name not in known}
        return lack

    def _shown(self, value: Term, part: Expression) -> str:
        """Return the text of a value in a conjunct. A Unix time is shown as a date if the conjunct reads the clock."""
        if isinstance(value, int | float) and is_date(value, self._probe.now()) and reads_clock(part):
            return show_time(value, self._probe.now())
        return brief(safely_shown(value))

    def _lasting_percept(self, parts: Sequence[Expression], values: Values) -> str:
        """Point out a percept that makes the conjuncts hold, and that a plan tries in vain to remove."""
        removals = self._probe.program.shared[_removed]
        if not removals or (found := self.solution(parts, values)) is None:
            return ""
        for part in parts:
            for side in part.operands if is_operation(part, "|") else ():
                if note := self._lasting_percept(conjuncts(side), found):
                    return note
            if not isinstance(part, Literal) or part.key not in removals:
                continue
            if self.solution([part.model_copy(update={"annotations": _PERCEIVED})], found) is not None:
                belief, step = self._instance(part, found), removals[part.key]
                return f"{belief} is a percept, which stays while the host reports it: {step} does not remove it"
        return ""

    def _sources(self, before: Sequence[Expression], part: Expression, values: Values) -> list[str]:
        """Return the beliefs from which earlier conjuncts gave `part` its values."""
        wanted, is_belief = set(variables(part)), self._probe.program.vocabulary.is_belief
        found = []
        for earlier in reversed(before):
            if wanted & set(variables(earlier)):
                if is_belief(earlier):
                    found.append(self._instance(earlier, values))
                elif GIVEN not in walk(earlier):
                    wanted |= set(variables(earlier))
        return found[::-1]

    def _add_near_misses(self, lack: Lack, asked: Literal, values: Values) -> None:
        """Note what the agent has in place of a belief: rules for it, similar beliefs, or a similar name."""
        probe = self._probe
        goal = self.value(asked.without_annotations(), values)
        args = getattr(goal, "args", ())
        rules = [rule for _, rule in probe.program.clauses_of(asked.key) if rule is not None]
        if rules and goal is not None and self._depth < _MAX_RULE_DEPTH:
            lack.parts = list(islice(filter(None, (self._rule_lack(rule, goal) for rule in rules)), _MAX_PARTS_SHOWN))
        keys = [key for key in (asked.key, opposite(asked.key)) if key in probe.believed]
        relations = [probe.beliefs[key] for key in keys]
        facts = [(relation.name, fact) for relation in relations for fact in _facts(relation, probe.max_facts)]

        def likeness(entry: tuple[str, Term]) -> int:
            return sum(is_ground(ours) and ours == its for ours, its in zip(args, entry[1].args, strict=False))

        nearest = heapq.nlargest(MAX_BELIEFS_SHOWN, facts, key=likeness)
        with_annots = asked.annotations is not None
        lack.instead = [
            brief(safely_shown(literal(n, f.args, tuple(f.annots) if with_annots else ()))) for n, f in nearest
        ]
        lack.others = max(len(facts), sum(map(_size, relations))) - len(nearest)
        if rules:
            lack.note = "" if lack.parts else "no rule for it gives that"
        elif not facts:
            lack.note = f"it has no {asked.key} belief at all{_similar(probe, asked)}"

    def _rule_lack(self, rule: Belief, goal: Term) -> Lack | None:
        parts = [matching(rule.head.without_annotations()), *conjuncts(rule.condition)]
        lack = Examiner(self._probe, rule.file, self._depth + 1).lack(parts, {GIVEN.name: goal})
        if lack is None or lack.place == 0:
            return None
        lack.rule = f"{rule.file}:{rule.line}"
        return lack


def _facts(relation: Relation, most: int | None) -> Iterable[Fact]:
    if most is None or _size(relation) <= most:
        return relation
    return islice(chain(relation.loose.values(), relation.primary.values()), most)


def _size(relation: Relation) -> int:
    return len(relation.primary) + len(relation.loose)


def _hint(part: Expression, values: Values, later: Sequence[Expression]) -> str:
    """Point out a variable that is compared before a later conjunct binds it."""
    is_ordering = is_operation(part, "<", "<=", ">", ">=")
    if is_ordering or is_operation(part, "not", "=="):
        for name in variables(part):
            if not has_value(name, values) and name in variables(*later):
                return f"{name.partition('.')[0]} gets its value only from a later conjunct"
    return ""


def _records_apart(part: Expression) -> tuple[set[str], list[Expression]]:
    """Return the variables that are used whole, and the fields that are read. A field says more than its record."""
    if is_operation(part, FIELD):
        return set(), [part]
    found = [_records_apart(child) for child in children(part)]  # type: ignore[arg-type]
    own = {part.name} if isinstance(part, Variable) else set()
    return own.union(*[names for names, _ in found]), [field for _, fields in found for field in fields]


def _has_gap(part: Expression) -> bool:
    return any(isinstance(node, Variable) and node.name == "_" for node in walk(part))


def _similar(probe: Probe, asked: Literal) -> str:
    known = {*probe.believed, *probe.program.vocabulary.derived} - {asked.key}
    # A belief that the program adds somewhere is not misspelt, though it may have the wrong number of arguments.
    return suggestion(asked.key, known, cutoff=1 if asked.key in probe.program.shared[_added] else 0.75)


def _added(program: Program) -> set[str]:
    """Return the keys of the beliefs that the program adds or declares as single."""
    steps = [node for node in walk(*program.library.plans) if isinstance(node, Update) and "+" in node.operator]
    return {step.belief.key for step in steps if isinstance(step.belief, Literal)} | program.singles.keys()


def _removed(program: Program) -> dict[str, str]:
    """Return, by predicate, the first step that removes such a belief without naming its source."""
    found: dict[str, str] = {}
    for plan in program.library.plans:
        for step in walk(plan):
            if isinstance(step, Update) and "-" in step.operator:
                belief = step.belief
                if isinstance(belief, Literal) and belief.annotations is None:
                    found.setdefault(belief.key, f"`{step.operator}{written(belief)}` ({plan.file}:{step.line})")
    return found


def _searches(program: Program) -> Callable[..., Search]:
    """Return a cached compiler of conditions. A first rule changes the code, so `_derived` is in the key."""

    def search(file: str, condition: Expression, names: tuple[str, ...], _derived: frozenset[str]) -> Search:
        return program.queries(file, "why").search(condition, names)

    return lru_cache(_SEARCHES_KEPT)(search)
