"""Chance.

Each agent has its own generator, seeded from the run's seed and the agent's name.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat
from random import Random
from typing import Any

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import items_of, limited, refuse, whole
from bdi.stdlib.registry import action, function
from bdi.terms.term import LISTS, Term, Var, make_list, number
from bdi.terms.unification import unify_each


@action(".random", Form.SEARCH)
def random(core: AgentCore, first: Term, second: Term = None, third: Term = None) -> Iterator[None]:
    """`.random(X)`: a number from 0 to below 1. `.random(List, Item)`: one of the items; it fails if there are none.

    `.random(X, N)` and `.random(List, Item, N)` have N solutions, or with 0, as many as are asked for.
    """
    items = items_of(first) if isinstance(first, LISTS) and second is not None else None
    result, wanted = (first, second) if items is None else (second, third)
    if type(result) is not Var:
        refuse(result, "a variable without a value")
    count = 1 if wanted is None else whole(wanted)
    draws = range(1) if count == 1 else limited(range(count) if count else repeat(0), ".random")
    if items is None:
        return unify_each(result, (core.random.random() for _ in draws), core.trail)
    return unify_each(result, (core.random.choice(items) for _ in draws) if items else (), core.trail)


@function("math.random")
def random_below(core: AgentCore, limit: Term = 1) -> float:
    """`math.random`, `math.random(Limit)`: a number from 0 to below the limit, which is 1 if left out."""
    return core.random.random() * number(limit)


@action(".shuffle", Form.VALUE)
def shuffle(core: AgentCore, items: Term) -> Term:
    """`.shuffle(List, Shuffled)`: the items in a random order."""
    shuffled = items_of(items)
    core.random.shuffle(shuffled)
    return make_list(shuffled)


@action(".set_random_seed")
def set_random_seed(core: AgentCore, seed: Term) -> None:
    """`.set_random_seed(N)`: start this agent's generator again from N, whatever the run's seed.

    From then on `.random` and `math.random` give the numbers that Jason gives for that seed.
    """
    core.generator = JavaRandom(whole(seed))


class JavaRandom(Random):
    """The 48-bit linear congruential generator that the specification of `java.util.Random` lays down."""

    _MULTIPLIER = 0x5DEECE66D

    def seed(self, a: Any = None, version: int = 2) -> None:
        """Start the sequence that Java gives for this whole number."""
        self._state: int = ((a or 0) ^ self._MULTIPLIER) % 2**48

    def getstate(self) -> tuple[int]:
        """Return the place in the sequence."""
        return (self._state,)

    def setstate(self, state: tuple[Any, ...]) -> None:
        """Go back to a place that `getstate` returned."""
        (self._state,) = state

    def random(self) -> float:
        """Draw a number from 0 to below 1, as Java's `nextDouble` does."""
        return ((self._bits(26) << 27) + self._bits(27)) / 2**53

    def _randbelow(self, n: int) -> int:
        """Draw a whole number below `n`, as Java's `nextInt` does. `choice` and `shuffle` call this."""
        if n.bit_count() == 1:
            return n * self._bits(31) >> 31
        while (bits := self._bits(31)) - bits % n + n > 2**31:
            pass
        return bits % n

    def _bits(self, count: int) -> int:
        self._state = (self._state * self._MULTIPLIER + 11) % 2**48
        return self._state >> (48 - count)
