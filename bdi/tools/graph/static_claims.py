"""Turns what goals and plans say about beliefs and other goals into claims, with unknown values left open."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bdi.compiler.expressions import constant_of
from bdi.compiler.program import Program
from bdi.explain.condition_text import written
from bdi.lifecycle.claims import Claim, claim_of
from bdi.model import Goal, Plan
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Expression, Literal, Update, Variable, is_operation, variables, walk
from bdi.terms.literals import literal
from bdi.terms.term import Term, Var
from bdi.tools.graph.tree import head_text


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """One literal that a goal or a plan needs or brings about, with the node of the tree that it belongs to."""

    node: str
    clause: str
    """`target`, `ensures`, `while`, `needs`, `context`, `goal` for a goal's own name, or an update's operator."""
    claim: Claim
    text: str
    any_value_at: frozenset[int]
    """The arguments for which any value will do, so that a new value of a `single` belief changes nothing."""


class Statements:
    """Reads the statements of a program's goals and plans."""

    def __init__(self, program: Program) -> None:
        self._vocabulary = program.vocabulary
        self._rules = program.library.rules_by_key()

    def of_goal(self, node: str, goal: Goal) -> Iterator[Statement]:
        """Yield the statements in the goal's `target`, or else its `maintain`."""
        known = set(variables(goal.head, goal.when, goal.motive))
        yield from self._claimed(node, "target", goal.target_condition, known)

    def name_of_goal(self, node: str, head: Literal) -> Statement:
        """Return the statement that a goal with this head is being pursued."""
        claim = claim_of("goal", head.key, tuple(map(self._pattern, head.args)))
        return Statement(node, "goal", claim, f"!{head_text(head)}", frozenset())

    def of_plan(self, node: str, plan: Plan) -> Iterator[Statement]:
        """Yield the statements in the plan's clauses, its context and its belief updates."""
        known = set(variables(plan.trigger, plan.context))
        yield from self._claimed(node, "ensures", plan.ensures, known)
        yield from self._claimed(node, "while", plan.in_condition, known)
        yield from self._claimed(node, "needs", plan.needs, known)
        for positive, belief, constrained in self._read_by_context(plan):
            yield self._statement(node, "context", positive, belief, constrained)
        for step in walk(plan):
            if isinstance(step, Update) and isinstance(step.belief, Literal):
                yield self._statement(node, step.operator, step.adds, step.belief, set(variables(step.belief)))

    def _claimed(self, node: str, clause: str, condition: Expression | None, known: set[str]) -> Iterator[Statement]:
        """Yield a statement for each literal that is joined by `&`. The lifecycle claims only those too."""
        for positive, belief in signed_literals(condition):
            if self._vocabulary.is_belief(belief):
                yield self._statement(node, clause, positive, belief, known)

    def _read_by_context(self, plan: Plan) -> Iterator[tuple[bool, Literal, set[str]]]:
        """Yield each belief that the context reads, through any rules, with its sign and constrained variables."""
        clauses: list[tuple[Expression | None, Expression, bool]] = [(plan.context, plan.trigger.literal, True)]
        opened: set[tuple[bool, str]] = set()
        for whole, head, sign in clauses:
            uses = Counter(node.name for node in walk(whole, head) if isinstance(node, Variable))
            constrained = {name for name, count in uses.items() if count > 1 and name != "_"}
            parts = [(whole, sign)]
            for part, is_positive in parts:
                if is_operation(part, "&", "|", "not"):
                    parts += [(operand, is_positive != (part.operator == "not")) for operand in part.operands]
                elif isinstance(part, Literal) and self._vocabulary.is_belief(part):
                    yield is_positive, part, constrained
                    if (is_positive, part.key) not in opened:
                        opened.add((is_positive, part.key))
                        clauses += [(rule.condition, rule.head, is_positive) for rule in self._rules.get(part.key, ())]

    def _statement(self, node: str, clause: str, positive: bool, belief: Literal, known: set[str]) -> Statement:
        claim = claim_of("+" if positive else "-", belief.key, tuple(map(self._pattern, belief.args)))
        is_update = not clause.isalpha()
        text = (clause if is_update else f"{clause} {'' if positive else 'not '}") + written(belief)
        open_at = [at for at, arg in enumerate(belief.args) if isinstance(arg, Variable) and arg.name not in known]
        return Statement(node, clause, claim, text, frozenset(open_at))

    def _pattern(self, node: Expression) -> Term:
        if (constant := constant_of(node, self._vocabulary)) is not None:
            return constant
        if isinstance(node, Literal) and self._vocabulary.is_belief(node):
            return literal(node.full_name, tuple(map(self._pattern, node.args)))
        return Var()
