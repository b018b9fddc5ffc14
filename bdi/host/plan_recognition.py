"""`bdi.recognise`, which infers the goals that would explain observed acts, and the objects that it returns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

from bdi.explain.term_text import term_of
from bdi.host.agent import Agent
from bdi.host.loading import load, program_for
from bdi.language.parser import parse_expression
from bdi.model import Library, LoadError, Plan
from bdi.model.syntax import Literal
from bdi.recognition.grammar import Grammar
from bdi.recognition.recogniser import GoalCandidate, Recogniser
from bdi.recognition.stacks import expected, outwards
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import Term, TermError, Var
from bdi.terms.unification import detached
from bdi.terms.values import Structure, to_python, to_term

Observation = str | Structure | tuple[Any, ...]


class PlanInUse(NamedTuple):
    """One plan on a hypothesis's path: its goal, its variables that have values, and the step at which it stands."""

    goal: str
    plan: Plan
    bindings: dict[str, Any]
    step: str


class Hypothesis:
    """A goal that would explain what was seen. Goals and acts are given as text, as they are in events."""

    def __init__(self, recogniser: Recogniser, probability: float, candidate: GoalCandidate, count: int) -> None:
        self._recogniser, self._candidate, self._count = recogniser, candidate, count
        self._top = candidate.readings[0].top
        self.probability = probability
        self.name = recogniser.grammar.tops[candidate.key].name
        self.unseen = candidate.readings[0].unseen
        """How many acts it takes to have been missed."""

    def __repr__(self) -> str:
        return f"<hypothesis {self.goal}, {self.probability:.2f}>"

    @property
    def goal(self) -> str:
        """The goal as text. A reaction to an event has its sign, as in `+alarm`."""
        key = self._candidate.key
        return ("" if key[1] == "!" else key[: 1 + (key[1] == "?")]) + show(self._candidate.goal)

    @property
    def values(self) -> tuple[Any, ...]:
        """The goal's arguments. Those that are not known are `bdi.ANY`."""
        return tuple(map(to_python, getattr(self._candidate.goal, "args", ())))

    @property
    def path(self) -> list[PlanInUse]:
        """The plans in use, from the goal's own down to the one with the latest act that it explains."""
        path = []
        for place, values, *_ in outwards(self._top):
            recipe = place.recipe
            if recipe.plan is not None:
                named = zip(recipe.slots, values, strict=True)
                bindings = {name: to_python(value) for name, value in named if type(value) is not Var}
                goal, step = (
                    show(literal(name, detached(recipe.filled(args, values))))
                    for name, args in ((recipe.name, recipe.head), (place.name, place.args))
                )
                path.append(PlanInUse(goal, recipe.plan, bindings, step))
        return path[::-1]

    @property
    def expected(self) -> list[str]:
        """The acts that can come next, the likeliest first."""
        return list(map(show, self._outlook[0]))

    @property
    def may_be_over(self) -> bool:
        """Whether the goal's plan could have ended with the acts seen so far."""
        return self._outlook[1]

    @property
    def unexplained(self) -> list[str]:
        """The observed acts that this hypothesis doesn't account for."""
        return list(map(show, self._candidate.left_out(self._recogniser.observed[: self._count])))

    @cached_property
    def _outlook(self) -> tuple[list[Term], bool]:
        return expected(self._recogniser.grammar, self._top)


class Recognition(Sequence[Hypothesis]):
    """The hypotheses so far, the likeliest first."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._ranked: list[Hypothesis] | None = None

    def observe(self, observation: Observation) -> None:
        """Add an act: plan-file text, a `Structure`, or `(name, value, ...)`. Raise `ValueError` for anything else."""
        try:
            self._recogniser.observe(_term(observation))
        except (LoadError, TermError, RecursionError) as error:
            cause = getattr(error, "cause", error)
            raise ValueError(f"{observation!r:.200} is not an act: {cause}") from None
        self._ranked = None

    def __len__(self) -> int:
        return len(self._hypotheses())

    @overload
    def __getitem__(self, index: int) -> Hypothesis: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hypothesis]: ...
    def __getitem__(self, index: int | slice) -> Hypothesis | list[Hypothesis]:
        return self._hypotheses()[index]

    def __repr__(self) -> str:
        return repr(self._hypotheses())

    def _hypotheses(self) -> list[Hypothesis]:
        if self._ranked is None:
            recogniser, count = self._recogniser, len(self._recogniser.observed)
            self._ranked = [Hypothesis(recogniser, share, each, count) for share, each in recogniser.ranked()]
        return self._ranked


def recognise(
    library: Library | Agent | str | os.PathLike[str],
    observed: Iterable[Observation] = (),
    *,
    goals: Iterable[str] | Mapping[str, float] | None = None,
) -> Recognition:
    """Rank the goals that would explain these acts.

    `goals` are those to consider, as in `go/1`. A mapping also gives each one's weight.
    """
    if isinstance(observed, str) or isinstance(goals, str):
        raise TypeError("observed and goals are lists; put a single one in brackets")
    if isinstance(library, Agent):
        with library.agent_host.runner.reading(library.agent_host):
            grammar = library.core.program.shared[Grammar]
    else:
        grammar = program_for(library if isinstance(library, Library) else load(library)).shared[Grammar]
    priors = goals if goals is None or isinstance(goals, Mapping) else dict.fromkeys(goals, 1.0)
    recognition = Recognition(Recogniser(grammar, priors))
    for observation in observed:
        recognition.observe(observation)
    return recognition


def _term(observation: Observation) -> Term:
    if isinstance(observation, tuple) and observation and isinstance(observation[0], str):
        observation = Structure(observation[0], observation[1:])
    if not isinstance(observation, str):
        return to_term(observation)
    node = parse_expression(observation.strip().removeprefix(".").removesuffix("."))
    if not isinstance(node, Literal):
        raise TermError("an act starts with a name in lower case")
    return term_of(node)
