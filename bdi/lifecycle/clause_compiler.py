"""Compiles the clauses of one motive, goal or plan to functions of the agent and the definition's variables."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from bdi.compiler.program import Program
from bdi.compiler.queries import First
from bdi.core.evaluator import Evaluator
from bdi.core.failure import FailedElsewhere, Failure
from bdi.lifecycle.claims import Kind, Role, Want, claim_of, topic_of
from bdi.model import ConditionalValue
from bdi.model.clauses import ClauseKind
from bdi.model.definitions import Definition, signed_literals
from bdi.model.syntax import Expression, Literal, Node, Number, Variable, rewritten, variables, walk
from bdi.model.unchecked import unchecked
from bdi.terms.numbers import RichNumber, is_datetime
from bdi.terms.printing import display, show
from bdi.terms.term import Term, Terms, number

# Each takes the agent, and the values of the definition's variables.
Amounts: TypeAlias = Callable[[Evaluator, Terms], Mapping[str, float]]
Wants: TypeAlias = Callable[[Evaluator, Terms], tuple[Want, ...]]
Reading: TypeAlias = Callable[[Evaluator, Terms], float]


class Clauses:
    """The compiler for one definition's clauses. `inputs` are the names of its variables."""

    def __init__(self, program: Program, definition: Definition, title: str, inputs: Sequence[str]) -> None:
        self.queries = program.queries(definition.file, title)
        self._vocabulary = program.vocabulary
        self._definition = definition
        self._inputs = inputs
        self.are_fixed = True
        """So far, no amount or want has needed working out."""

    def condition(self, condition: Expression | None) -> First | None:
        """Compile a condition, if there is one."""
        return None if condition is None else self.queries.first(condition, self._inputs)

    def amounts(self, *conditional: str) -> Amounts:
        """Compile each plain numeric clause that was given, and each of these `conditional` ones that has no `if`."""
        fields = [*conditional, *[clause.field for clause in self._definition.clauses_of_kind(ClauseKind.NUMBER)]]
        given: dict[str, Any] = {field: getattr(self._definition, field) for field in fields}
        given = {
            field: v.value if isinstance(v, ConditionalValue) and not v.condition else v for field, v in given.items()
        }
        nodes = {field: v for field, v in given.items() if isinstance(v, Node) and not isinstance(v, ConditionalValue)}
        fixed = {field: node.value for field, node in nodes.items() if isinstance(node, Number)}
        fixed |= {field: math.inf for field, value in given.items() if value == "forever"}
        computed: dict[str, Any] = {field: node for field, node in nodes.items() if field not in fixed}
        if not computed:
            return lambda _core, _values: fixed
        self.are_fixed = False
        evaluate = self.queries.first(None, self._inputs, list(computed.values()))

        def amounts(core: Evaluator, values: Terms) -> Mapping[str, float]:
            results = zip(computed, evaluate(core, *values) or (), strict=True)
            return fixed | {field: self.checked(field, result) for field, result in results}

        return amounts

    def reading(self, field: str) -> Reading | None:
        """Compile a clause whose value follows the beliefs, if it was given. The value is 0 while its `if` is false."""
        estimate: ConditionalValue | None = getattr(self._definition, field)
        if estimate is None:
            return None
        evaluate = self.queries.first(estimate.condition, self._inputs, [estimate.value])

        def read(core: Evaluator, values: Terms) -> float:
            result = evaluate(core, *values)
            return 0 if result is None else self.checked(field, result[0])

        return read

    def checked(self, field: str, value: Term) -> float:
        """Return a clause's value as a number, or raise if it is out of range. With no range, clamp it to [0, 1]."""
        definition = self._definition
        limits = definition.NUMBERS[field].limits
        if type(value) is int or type(value) is float:
            if limits is None:
                return min(1, max(0, value))
            if limits[0] <= value <= limits[1]:
                return value
        elif isinstance(value, RichNumber) and (field == "due" or not is_datetime(value)):
            return self.checked(field, number(value))
        if field == "commit" and value == "bold":
            return math.inf
        shown = "a variable with no value" if show(value) == "_" else show(value)
        message = definition.NUMBERS[field].out_of_range(shown)
        if is_datetime(value):
            message = f"{field} can't be the point in time {display(value)}; subtract clock.now for the seconds left"
        line = getattr(definition, field).line or definition.line
        raise FailedElsewhere(Failure("out_of_range", message, definition.file, line))

    def wants(self, *groups: Iterable[tuple[Kind, Literal, Role]]) -> Wants:
        """Compile claims, each given as its kind, the literal that it is about, and the role that it is claimed in."""
        entries = [entry for group in groups for entry in group]
        args = [arg for _, literal, _ in entries for arg in literal.args]
        if not args:
            fixed = tuple([(claim_of(kind, literal.key, ()), role) for kind, literal, role in entries])
            return lambda _core, _values: fixed
        self.are_fixed = False
        evaluate = self.queries.first(None, self._inputs, args)
        shapes = [(topic_of(kind, literal.key), len(literal.args), role) for kind, literal, role in entries]

        def wants(core: Evaluator, values: Terms) -> tuple[Want, ...]:
            flat, start, found = evaluate(core, *values) or (), 0, []
            for topic, arity, role in shapes:
                found.append(((topic, flat[start : start + arity]), role))
                start += arity
            return tuple(found)

        return wants

    def literals(self, condition: Expression | None, role: Role) -> list[tuple[Kind, Literal, Role]]:
        """List the claims that a condition makes: its conjuncts that are beliefs, or the negations of beliefs."""
        signed = signed_literals(condition)
        return [
            ("+" if positive else "-", rewritten(literal, self._open_if_unknown), role)
            for positive, literal in signed
            if self._vocabulary.is_belief(literal)
        ]

    def _open_if_unknown(self, node: Node) -> Node:
        """Replace arithmetic that has no value until the clause holds by `_`, so that it claims any value."""
        is_unknown = self._vocabulary.is_computed(node) and not set(variables(node)) <= set(self._inputs)
        has_gap = self._vocabulary.is_computed(node) and any(
            isinstance(n, Variable) and n.name == "_" for n in walk(node)
        )
        return unchecked(Variable, name="_") if is_unknown or has_gap else node
