"""Plans as an observer sees them: each is a graph of its visible steps and its subgoals, called a recipe.

A cost is minus the logarithm of a probability, so costs add up and the least is the likeliest.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from bdi.model import Plan
from bdi.terms.keys import split_key
from bdi.terms.term import LOOSE, Terms, Var, named_var
from bdi.terms.unification import resolve

SPEECH_ACTS = {"send": 3, "broadcast": 2, "delegate": 2}
"""The internal actions that can be observed, each with the number of its arguments that are seen."""


class Edge(NamedTuple):
    """A link to a node that can come next, with the cost of taking it."""

    to: RecipeNode
    cost: float
    freed: frozenset[int] = frozenset()
    """The positions of the variables that lose their values here, at the end of a pass through a loop."""


@dataclass(slots=True, eq=False, repr=False)
class RecipeNode:
    """A step of a recipe or, if `key` is empty, a point where branches split or join.

    The key is that of an action, as in `grab/1`, or of an event, as in `+!go/1`.
    """

    recipe: Recipe
    key: str = ""
    name: str = ""
    args: Terms = ()
    edges: list[Edge] = field(default_factory=list)

    @property
    def is_call(self) -> bool:
        """Whether the step raises an event, and so runs other plans."""
        return self.key[:1] in ("+", "-")


@dataclass(slots=True, eq=False, repr=False)
class Recipe:
    """The graph of one body. Its terms share the variables in `slots`, which never get values themselves."""

    key: str
    name: str
    plan: Plan | None
    cost: float = 0
    head: Terms = ()
    slots: dict[str, Var] = field(default_factory=dict)
    positions: dict[int, int] = field(default_factory=dict)
    """Each slot's position among the values, by the `id` of its variable."""
    nodes: list[RecipeNode] = field(default_factory=list)
    start: RecipeNode = field(init=False)
    end: RecipeNode = field(init=False)

    def __post_init__(self) -> None:
        self.start, self.end = RecipeNode(self), RecipeNode(self)

    def fresh(self) -> Terms:
        """Return a new, unbound value for each slot."""
        return tuple([Var() for _ in self.slots])

    def filled(self, terms: Terms, values: Terms) -> Terms:
        """Return some of the recipe's terms, with `values` in place of its slots."""
        found = []
        for term in terms:
            if id(term) in self.positions:
                term = values[self.positions[id(term)]]
            elif type(term) in LOOSE:
                term = resolve(term, dict(zip(self.positions, values, strict=True)))
            found.append(term)
        return tuple(found)

    def slot(self, name: str) -> Var:
        """Return the recipe's variable with this name, adding it if it is new."""
        if name not in self.slots:
            self.slots[name] = named_var(name)
            self.positions[id(self.slots[name])] = len(self.positions)
        return self.slots[name]


def recipe_for_goal(key: str) -> Recipe:
    """Make the root of a hypothesis: a recipe whose only step is the goal, with a slot for each argument."""
    name, arity = split_key(key[1:].lstrip("!?"))
    recipe = Recipe("", name, None)
    args = tuple([recipe.slot(f"{at}") for at in range(arity)])
    call = RecipeNode(recipe, key, name, args, [Edge(recipe.end, 0)])
    recipe.start.edges.append(Edge(call, 0))
    return recipe
