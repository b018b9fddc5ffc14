"""A plan as an onlooker sees it: a graph of its visible steps and its subgoals.

A cost is minus the logarithm of a probability, so costs add up and the least is the likeliest.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from bdi.model import Plan
from bdi.terms.term import LOOSE, Terms, Var, named_var
from bdi.terms.unification import resolve

SPEECH_ACTS = {"send": 3, "broadcast": 2, "delegate": 2}
"""Each with the number of its arguments that are seen."""


class Edge(NamedTuple):
    to: RecipeNode
    cost: float
    freed: frozenset[int] = frozenset()
    """The variables whose values end on the way, with a pass through a loop."""


@dataclass(slots=True, eq=False, repr=False)
class RecipeNode:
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
    places: list[RecipeNode] = field(default_factory=list)
    start: RecipeNode = field(init=False)
    end: RecipeNode = field(init=False)

    def __post_init__(self) -> None:
        self.start, self.end = RecipeNode(self), RecipeNode(self)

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
    call = RecipeNode(recipe, key, name, tuple([recipe.slot(f"{at}") for at in range(arity)]), [Edge(recipe.end, 0)])
    recipe.places.append(call)
    recipe.start.edges.append(Edge(call, 0))
    return recipe
