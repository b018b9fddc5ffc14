"""Compiles a `when` into steps that can be solved for one changed fact at a time.

`limit(L) & order(O, V) & V > L` becomes two steps: one for each fact of `limit`, and under it one for each fact of
`order`, with the test. Disjunctions and rules become alternative steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from bdi.compiler.conditions import in_workable_order
from bdi.compiler.program import Program
from bdi.compiler.queries import Every, First, Queries
from bdi.compiler.rules import is_rule
from bdi.lifecycle.specs import as_variables
from bdi.model import Belief
from bdi.model.syntax import (
    Expression,
    Literal,
    Named,
    Node,
    Variable,
    all_of,
    conjuncts,
    is_operation,
    operation,
    rewritten,
    variables,
    walk,
)

MAX_STEPS = 100
"""Disjunctions multiply the steps. Past this number, the rest of a condition is solved as a whole."""
_BIND_NOTHING = ("not", "<", "<=", ">", ">=", "==", "\\==")


@dataclass(frozen=True, slots=True, eq=False)
class JoinStep:
    """A stored literal and the tests after it, or tests alone. Its code takes a row of the step before it."""

    number: int
    """Its place in the order in which a query would try the alternatives."""
    predicate: str
    """The key of the literal, or "" if there is none."""
    pattern: First | None
    """Gives the literal's arguments, as far as they are known."""
    rows: Every
    following: tuple[JoinStep, ...]
    """Each of these continues each row. If there are none, the rows are the solutions."""


class _JoinPart(NamedTuple):
    """A conjunct, with the file that it is in and the predicates whose rules it came from."""

    condition: Expression
    file: str
    callers: tuple[str, ...] = ()
    facts_only: bool = False
    """It is a call of a predicate with rules, and stands for that predicate's facts."""


class Join:
    """The steps of one condition, for the rules that the program has now."""

    def __init__(
        self, program: Program, parts: Sequence[Expression], results: Sequence[Expression], file: str, title: str
    ) -> None:
        self._program, self._vocabulary = program, program.vocabulary
        self._results, self._title = results, title
        self._names = set(variables(*parts, *results))
        self._step_count = 0
        self.predicates: dict[str, None] = {}
        """The keys of those whose rules, or lack of rules, the steps depend on."""
        self.first_steps = self._steps([_JoinPart(each, file) for each in self._in_order(parts)], ())

    def _in_order(self, parts: Sequence[Expression]) -> list[Expression]:
        """Move leading calls of the host behind the first literal, so that they are made again for each new fact."""
        ordered = in_workable_order(list(parts), ())
        first = next((place for place, part in enumerate(ordered) if variables(part)), 0)
        if not all(map(self._is_steady, ordered[:first])) and self._is_stored(ordered[first]):
            ordered.insert(0, ordered.pop(first))
        return ordered

    def _steps(self, parts: list[_JoinPart], bound: tuple[str, ...]) -> tuple[JoinStep, ...]:
        """Return the alternative first steps of a conjunction."""
        if not parts or not self._splits(parts[0], bound):
            return (self._step(parts, bound, None),)
        first, rest = parts[0], parts[1:]
        if isinstance(first.condition, Literal) and (first.facts_only or self._is_stored(first.condition)):
            self.predicates[first.condition.key] = None
            return (self._step(parts, bound, first.condition),)
        return tuple(
            [
                step
                for conjunction in self._alternatives(first, bound)
                for step in self._steps(conjunction + rest, bound)
            ]
        )

    def _step(self, parts: list[_JoinPart], inputs: tuple[str, ...], literal: Literal | None) -> JoinStep:
        number = self._step_count = self._step_count + 1
        file, vocabulary = parts[0].file if parts else "", self._vocabulary
        bound, taken, may_split = inputs, 0, True
        for part in parts:
            if taken and may_split and (parts[0].facts_only or part.file != file or self._splits(part, bound)):
                break
            taken += 1
            may_split = may_split and self._is_steady(part.condition)
            if not is_operation(part.condition, *_BIND_NOTHING):
                bound = tuple(dict.fromkeys(bound + variables(part.condition)))
        rest = parts[taken:]
        needed = set(variables(*[part.condition for part in rest], *self._results))
        outputs = tuple([name for name in bound if name in needed])
        if literal is not None:
            vocabulary = replace(vocabulary, derived=vocabulary.derived - {literal.key})
        queries, condition = Queries(vocabulary, file, self._title), all_of(*[part.condition for part in parts[:taken]])
        return JoinStep(
            number,
            "" if literal is None else literal.key,
            None if literal is None else queries.first(None, inputs, literal.args),
            queries.every(condition, inputs, as_variables(outputs) if rest else self._results),
            self._steps(rest, outputs) if rest else (),
        )

    def _splits(self, part: _JoinPart, bound: tuple[str, ...]) -> bool:
        """Return True if the part goes through stored facts, and so should start a step."""
        condition = part.condition
        if part.facts_only:
            return True
        if self._step_count >= MAX_STEPS or is_operation(condition, *_BIND_NOTHING):
            return False
        is_open = any(type(node) is Variable and node.name not in bound for node in walk(condition))
        if self._is_stored(condition):
            return is_open
        if not is_operation(condition, "|") and not self._can_unfold(part):
            return False
        # A rule that is called with known arguments is cheap to ask again, unless it has none to narrow its search.
        return is_open or not variables(condition)

    def _alternatives(self, part: _JoinPart, bound: tuple[str, ...]) -> list[list[_JoinPart]]:
        """Return the conjunctions that a disjunction, or a call of a rule, stands for."""
        call = part.condition
        if is_operation(call, "|"):
            alternatives = [in_workable_order(conjuncts(branch), bound) for branch in call.operands]
            return [[part._replace(condition=each) for each in conjunction] for conjunction in alternatives]
        assert isinstance(call, Literal)
        self.predicates[call.key] = None
        callers = (*part.callers, call.key)
        bodies = [(rule.file, in_workable_order(self._body(rule, call), bound)) for rule in self._rules(call)]
        return [
            [part._replace(facts_only=True)],
            *[[_JoinPart(c, file, callers) for c in body] for file, body in bodies],
        ]

    def _body(self, rule: Belief, call: Literal) -> list[Expression]:
        """Return the rule's match with the call and then its conjuncts, with variables that clash renamed."""
        names, matches = {"_": "_"}, []
        for own, given in zip(rule.head.args, call.args, strict=True):
            if _is_named_variable(own) and _is_named_variable(given) and variables(own)[0] not in names:
                names[variables(own)[0]] = variables(given)[0]
            elif not (isinstance(given, Variable) and given.name == "_"):
                matches.append((own, given))
        for name in variables(rule.head, rule.condition):
            if name not in names:
                candidates = (f"{name}.{number}" if number else name for number in count())
                names[name] = next(each for each in candidates if each not in self._names)
                self._names.add(names[name])

        def renamed(node: Node) -> Node:
            return node.model_copy(update={"name": names[node.name]}) if isinstance(node, Variable) else node

        body = [rewritten(each, renamed) for each in conjuncts(rule.condition)]
        return [*[operation("=", rewritten(own, renamed), given) for own, given in matches], *body]

    def _rules(self, call: Literal) -> list[Belief]:
        return [rule for _, rule in self._program.clauses_of(call.key) if rule is not None and is_rule(rule)]

    def _can_unfold(self, part: _JoinPart) -> bool:
        """Return True for a call of rules whose heads match as `=` would, unless it is a recursive call."""
        call = part.condition
        if not isinstance(call, Literal) or not self._vocabulary.is_belief(call) or call.key in part.callers:
            return False
        rules = self._rules(call)
        matched = list(walk(call, *[arg for rule in rules for arg in rule.head.args]))
        return not (
            any(self._vocabulary.is_computed(node) or getattr(node, "annotations", None) for node in matched)
            or any(isinstance(node, Named) and node.has_variable_namespace for node in walk(*rules))
        )

    def _is_stored(self, part: Expression) -> bool:
        vocabulary = self._vocabulary
        is_fact = isinstance(part, Literal) and vocabulary.is_belief(part) and part.key not in vocabulary.derived
        return is_fact and not any(map(vocabulary.is_computed, walk(part)))

    def _is_steady(self, part: Expression) -> bool:
        """Return False if the part may give something else each time, as the host, chance and the time of day can."""
        calls = [node for node in walk(part) if isinstance(node, Literal)]
        if any(call.key in self._vocabulary.host_functions for call in calls):
            return False
        return is_operation(part, *_BIND_NOTHING) or not any("." in call.name for call in calls)


def _is_named_variable(node: Expression) -> bool:
    return isinstance(node, Variable) and node.is_bare and node.name != "_"
