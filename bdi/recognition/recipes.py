"""A plan as an onlooker sees it: a graph of its visible steps and its subgoals.

A cost is minus the logarithm of a probability, so costs add up and the least is the likeliest.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bdi.compiler.vocabulary import Vocabulary
from bdi.model import Plan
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
from bdi.terms.literals import literal
from bdi.terms.term import LOOSE, NIL, Term, Terms, Text, Var, make_list, named_var
from bdi.terms.unification import resolve

SPEECH_ACTS = {"send": 3, "broadcast": 2, "delegate": 2}
"""Each with the number of its arguments that are seen."""
_EITHER = math.log(2)


class Edge(NamedTuple):
    to: Place
    cost: float
    freed: frozenset[int] = frozenset()
    """The variables whose values end on the way, with a pass through a loop."""


@dataclass(slots=True, eq=False, repr=False)
class Place:
    """`key` is that of an action, as in `grab/1`, or an event, as in `+!go/1`. It is empty where ways part or meet."""

    recipe: Recipe
    key: str = ""
    name: str = ""
    args: Terms = ()
    edges: list[Edge] = field(default_factory=list)

    @property
    def is_call(self) -> bool:
        return self.key[:1] in ("+", "-")


@dataclass(slots=True, eq=False, repr=False)
class Recipe:
    """One body. The terms in it share the variables in `slots`, which never get values themselves."""

    key: str
    name: str
    plan: Plan | None
    cost: float = 0
    head: Terms = ()
    slots: dict[str, Var] = field(default_factory=dict)
    positions: dict[int, int] = field(default_factory=dict)
    """Of each slot among the values, by its identity."""
    places: list[Place] = field(default_factory=list)
    start: Place = field(init=False)
    end: Place = field(init=False)

    def __post_init__(self) -> None:
        self.start, self.end = Place(self), Place(self)

    def fresh(self) -> Terms:
        return tuple([Var() for _ in self.slots])

    def filled(self, terms: Terms, values: Terms) -> Terms:
        """Some of its terms, with these values for its variables."""
        found = []
        for term in terms:
            if id(term) in self.positions:
                term = values[self.positions[id(term)]]
            elif type(term) in LOOSE:
                term = resolve(term, dict(zip(self.positions, values, strict=True)))
            found.append(term)
        return tuple(found)

    def slot(self, name: str) -> Var:
        if name not in self.slots:
            self.slots[name] = named_var(name)
            self.positions[id(self.slots[name])] = len(self.positions)
        return self.slots[name]


def recipe_for_goal(key: str, name: str, arity: int) -> Recipe:
    """Stands above a hypothesis. Its only step is the goal, and its variables are the goal's arguments."""
    recipe = Recipe("", name, None)
    call = Place(recipe, key, name, tuple([recipe.slot(f"{at}") for at in range(arity)]), [Edge(recipe.end, 0)])
    recipe.places.append(call)
    recipe.start.edges.append(Edge(call, 0))
    return recipe


class Reader:
    """Makes one recipe. `is_answered` says whether there are plans for an event."""

    def __init__(self, recipe: Recipe, head: Literal, vocabulary: Vocabulary, is_answered: Callable[[str], bool]):
        self._recipe = recipe
        self._vocabulary = vocabulary
        self._is_answered = is_answered
        recipe.head = self._terms(head.args)
        self._met = set(variables(head, recipe.plan and recipe.plan.context))

    def read(self, body: Body, needs: Iterable[tuple[str, Literal]] = ()) -> Recipe:
        here = self._recipe.start
        for key, need in needs:
            here = self._perhaps(here, key, need)
        self._body(here, body).edges.append(Edge(self._recipe.end, 0))
        return self._recipe

    def _body(self, here: Place, body: Body) -> Place:
        for step in body:
            here = self._step(here, step)
            self._met.update(variables(step))
        return here

    def _step(self, here: Place, step: Step) -> Place:
        match step:
            case Achieve(goal=Literal() as goal):
                return self._place(here, f"+!{goal.key}", goal.full_name, goal.args)
            case Do(formula=Literal() as act) if act.name[:1] == "." and act.name[1:] in SPEECH_ACTS:
                args = act.args[: SPEECH_ACTS[act.name[1:]]]
                if act.name == ".send":
                    return self._message(here, args)
                return self._place(here, f"{act.name[1:]}/{len(args)}", act.name[1:], args)
            case Do(formula=Literal() as act) if self._is_action(act):
                return self._place(here, act.key, act.full_name, act.args)
            case Query(formula=Literal() as test):
                return self._perhaps(here, f"+?{test.key}", test)
            case Update(belief=Literal() as belief):
                return self._perhaps(here, f"{'-' if step.operator in ('-', '--') else '+'}{belief.key}", belief)
            case If():
                return self._choice(here, [*[branch.body for branch in step.branches], step.otherwise])
            case Loop():
                return self._loop(here, [step.body], set(variables(step)) - self._met)
            case Fork():
                return self._loop(here, [(each,) for strand in step.strands for each in strand.body], set())
        return here

    def _is_action(self, act: Literal) -> bool:
        return self._vocabulary.is_belief(act) and act.name not in self._vocabulary.catalogue.actions

    def _message(self, here: Place, args: Sequence[Expression]) -> Place:
        """To a list of agents, it is seen once for each."""
        if not isinstance(args[0], ListOf | Variable):
            return self._place(here, "send/3", "send", args)
        one = self._place(here, "send/3", "send", args, _EITHER)
        each = self._place(here, "send/3", "send", (Variable(name="_"), *args[1:]), 2 * _EITHER)
        each.edges.append(Edge(each, _EITHER))
        return self._meeting(one, each)

    def _place(self, here: Place, key: str, name: str, args: Sequence[Expression], cost: float = 0) -> Place:
        place = Place(self._recipe, key, name, self._terms(args))
        self._recipe.places.append(place)
        here.edges.append(Edge(place, cost))
        return place

    def _fork_from(self, here: Place, cost: float) -> Place:
        here.edges.append(Edge(place := Place(self._recipe), cost))
        return place

    def _meeting(self, *ends: Place) -> Place:
        meeting = Place(self._recipe)
        for end in ends:
            end.edges.append(Edge(meeting, 0))
        return meeting

    def _perhaps(self, here: Place, key: str, subject: Literal) -> Place:
        if not self._is_answered(key):
            return here
        call = self._place(here, key, subject.full_name, subject.args, _EITHER)
        return self._meeting(call, self._fork_from(here, _EITHER))

    def _choice(self, here: Place, bodies: Sequence[Body]) -> Place:
        return self._meeting(*[self._body(self._fork_from(here, math.log(len(bodies))), body) for body in bodies])

    def _loop(self, here: Place, bodies: Sequence[Body], local: set[str]) -> Place:
        top = self._fork_from(here, 0)
        last = self._choice(self._fork_from(top, _EITHER), bodies) if bodies else top
        freed = frozenset([at for at, name in enumerate(self._recipe.slots) if name in local])
        last.edges.append(Edge(top, 0, freed))
        return self._fork_from(top, _EITHER)

    def _terms(self, nodes: Sequence[Expression]) -> Terms:
        return tuple(map(self._term, nodes))

    def _term(self, node: Expression) -> Term:
        """What is worked out at run time could be anything. Annotations are not seen."""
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
