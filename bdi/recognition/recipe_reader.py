"""Builds the graph of a recipe from a plan's body."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Sequence

from bdi.compiler.vocabulary import Vocabulary
from bdi.model.syntax import (
    Achieve,
    Body,
    Do,
    Expression,
    Fork,
    If,
    ListOf,
    Literal,
    Loop,
    Number,
    Query,
    Step,
    String,
    Update,
    Variable,
    variables,
)
from bdi.recognition.recipes import SPEECH_ACTS, Edge, Recipe, RecipeNode
from bdi.terms.literals import literal
from bdi.terms.term import NIL, Term, Terms, Text, Var, make_list

_COIN_TOSS = math.log(2)


class RecipeReader:
    """Fills in one recipe. `answered` has the keys of the events that there are plans for."""

    def __init__(self, recipe: Recipe, head: Literal, vocabulary: Vocabulary, answered: Container[str]) -> None:
        self._recipe = recipe
        self._vocabulary = vocabulary
        self._answered = answered
        recipe.head = self._terms(head.args)
        self._seen_variables = set(variables(head, recipe.plan and recipe.plan.context))

    def read(self, body: Body, needs: Iterable[tuple[str, Literal]]) -> None:
        """Add the body's steps to the recipe, after an optional step for each of the plan's needs."""
        here = self._recipe.start
        for key, need in needs:
            here = self._optional_call(here, key, need)
        self._body(here, body).edges.append(Edge(self._recipe.end, 0))

    def _body(self, here: RecipeNode, body: Body) -> RecipeNode:
        for step in body:
            here = self._step(here, step)
            self._seen_variables.update(variables(step))
        return here

    def _step(self, here: RecipeNode, step: Step) -> RecipeNode:
        match step:
            case Achieve(goal=Literal() as goal):
                return self._add_step(here, f"+!{goal.key}", goal.full_name, goal.args)
            case Do(formula=Literal() as act) if act.name[:1] == "." and act.name[1:] in SPEECH_ACTS:
                args = act.args[: SPEECH_ACTS[act.name[1:]]]
                if act.name == ".send":
                    return self._message(here, args)
                return self._add_step(here, f"{act.name[1:]}/{len(args)}", act.name[1:], args)
            case Do(formula=Literal() as act) if self._is_action(act):
                return self._add_step(here, act.key, act.full_name, act.args)
            case Query(formula=Literal() as test):
                return self._optional_call(here, f"+?{test.key}", test)
            case Update(belief=Literal() as belief):
                return self._optional_call(here, f"{'+' if step.adds else '-'}{belief.key}", belief)
            case If():
                return self._choice(here, [*[branch.body for branch in step.branches], step.otherwise])
            case Loop():
                return self._loop(here, [step.body], set(variables(step)) - self._seen_variables)
            case Fork():
                return self._loop(here, [(each,) for strand in step.strands for each in strand.body], set())
        return here

    def _is_action(self, act: Literal) -> bool:
        return self._vocabulary.is_belief(act) and act.name not in self._vocabulary.catalogue.actions

    def _message(self, here: RecipeNode, args: Sequence[Expression]) -> RecipeNode:
        """Add a `.send`. One that may go to a list of agents may be seen once for each."""
        if not isinstance(args[0], ListOf | Variable):
            return self._add_step(here, "send/3", "send", args)
        one = self._add_step(here, "send/3", "send", args, _COIN_TOSS)
        each = self._add_step(here, "send/3", "send", (Variable(name="_"), *args[1:]), 2 * _COIN_TOSS)
        each.edges.append(Edge(each, _COIN_TOSS))
        return self._join(one, each)

    def _add_step(
        self, here: RecipeNode, key: str, name: str, args: Sequence[Expression], cost: float = 0
    ) -> RecipeNode:
        node = RecipeNode(self._recipe, key, name, self._terms(args))
        self._recipe.nodes.append(node)
        here.edges.append(Edge(node, cost))
        return node

    def _fork_from(self, here: RecipeNode, cost: float) -> RecipeNode:
        here.edges.append(Edge(node := RecipeNode(self._recipe), cost))
        return node

    def _join(self, *ends: RecipeNode) -> RecipeNode:
        joined = RecipeNode(self._recipe)
        for end in ends:
            end.edges.append(Edge(joined, 0))
        return joined

    def _optional_call(self, here: RecipeNode, key: str, callee: Literal) -> RecipeNode:
        if key not in self._answered:
            return here
        call = self._add_step(here, key, callee.full_name, callee.args, _COIN_TOSS)
        return self._join(call, self._fork_from(here, _COIN_TOSS))

    def _choice(self, here: RecipeNode, bodies: Sequence[Body]) -> RecipeNode:
        return self._join(*[self._body(self._fork_from(here, math.log(len(bodies))), body) for body in bodies])

    def _loop(self, here: RecipeNode, bodies: Sequence[Body], local: set[str]) -> RecipeNode:
        top = self._fork_from(here, 0)
        last = self._choice(self._fork_from(top, _COIN_TOSS), bodies) if bodies else top
        freed = frozenset([at for at, name in enumerate(self._recipe.slots) if name in local])
        last.edges.append(Edge(top, 0, freed))
        return self._fork_from(top, _COIN_TOSS)

    def _terms(self, nodes: Sequence[Expression]) -> Terms:
        return tuple(map(self._term, nodes))

    def _term(self, node: Expression) -> Term:
        """Convert an argument, without its annotations. A value that is computed at run time becomes a variable."""
        match node:
            case Number():
                return node.value
            case String():
                return Text(node.value)
            case ListOf():
                return make_list(self._terms(node.items), NIL if node.tail is None else self._term(node.tail))
            case Variable() if node.name != "_" and node.is_bare:
                return self._recipe.slot(node.name)
            case Literal() if not self._vocabulary.is_computed(node) and not node.has_variable_namespace:
                return literal(node.full_name, self._terms(node.args))
        return Var()
