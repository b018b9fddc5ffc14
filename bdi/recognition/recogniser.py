"""Follows observations one at a time, and keeps the few likeliest readings of them for each goal."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping
from typing import NamedTuple

from bdi.model.errors import did_you_mean
from bdi.recognition.chart import Descent, chart
from bdi.recognition.grammar import Grammar
from bdi.recognition.recipes import SPEECH_ACTS
from bdi.recognition.stacks import PlanLevel, entered, moves, outwards
from bdi.terms.literals import literal, literal_parts
from bdi.terms.term import Term, TermError
from bdi.terms.unification import detached

_MAX_READINGS = 3
_MARGIN = 7.0
"""A reading that is this much costlier than its goal's best is not kept."""
_RESTART = 7.0
"""The cost of taking a goal up again, with other arguments."""
_UNEXPLAINED = 25.0
"""The cost of each observation that a goal's plans can't lead to."""


class Reading(NamedTuple):
    """One explanation of the observations: the stack of plans that the agent would now have, and its cost."""

    cost: float
    unseen: int
    top: PlanLevel


class GoalCandidate(NamedTuple):
    """A goal that explains some of the observations, with its readings, likeliest first."""

    key: str
    readings: list[Reading]
    explained: int
    """A bit for each observation, set if the goal explains it."""

    @property
    def goal(self) -> Term:
        """The goal, with the arguments that its likeliest reading gives it."""
        *_, root = outwards(self.readings[0].top)
        return literal(root.node.name, detached(root.values))

    def left_out(self, observed: list[Term]) -> list[Term]:
        """Return the observations that the goal doesn't explain."""
        return [each for at, each in enumerate(observed) if not self.explained >> at & 1]


class Recogniser:
    """Ranks the goals that could explain a sequence of observed actions."""

    def __init__(self, grammar: Grammar, priors: Mapping[str, float] | None = None) -> None:
        """Consider the goals in `priors`, which gives a weight for keys such as `go/1`, or else all top-level goals."""
        self.grammar = grammar
        self.observed: list[Term] = []
        self._candidates: dict[str, GoalCandidate] = {}
        if priors is None:
            self._costs = dict.fromkeys(grammar.top_level, 0.0)
            return
        for key, weight in priors.items():
            if f"+!{key}" not in grammar.recipes:
                known = [each[2:] for each in grammar.recipes if each.startswith("+!")]
                raise ValueError(f"there is no plan for the goal {key}{did_you_mean(key, known)}")
            if not 0 < weight < math.inf:
                raise ValueError(f"the weight of {key} must be above 0, but it is {weight}")
        self._costs = {f"+!{key}": -math.log(weight) for key, weight in priors.items()}

    def observe(self, observation: Term) -> None:
        """Take in the next action that was seen. Only the goals that can lead to it are updated."""
        name, args, _ = literal_parts(observation)
        if not name or name[0] in "+-":
            raise TermError(f"{observation!r} is not an action")
        name = name[1:] if name[0] == "." and name[1:] in SPEECH_ACTS else name
        # The host may have an action with the name of a speech act.
        is_known = f"{name}/{len(args)}" in self.grammar.nodes
        args = detached(args if is_known else args[: SPEECH_ACTS.get(name)])
        found, bit = chart(self.grammar, f"{name}/{len(args)}", args), 1 << len(self.observed)
        self.observed.append(literal(name, args))
        most = max([each.explained.bit_count() for each in self._candidates.values()], default=0)
        for key in found:
            if key in self._costs:
                before = self._candidates.get(key) or GoalCandidate(key, [], 0)
                # A goal that explains less than another is kept, but not followed as closely.
                room = _MAX_READINGS if before.explained.bit_count() == most else 1
                if readings := self._advanced(before, found, room):
                    self._candidates[key] = GoalCandidate(key, readings, before.explained | bit)

    def ranked(self) -> list[tuple[float, GoalCandidate]]:
        """Return each goal that explains some of what was seen, with its probability. Ties go by source order."""
        count, scored = len(self.observed), []
        for key in self._costs:
            if (candidate := self._candidates.get(key)) is not None:
                best = candidate.readings[0].cost
                cost = best - math.log(sum(math.exp(best - each.cost) for each in candidate.readings))
                scored.append((round(cost + _UNEXPLAINED * (count - candidate.explained.bit_count()), 9), candidate))
        scored.sort(key=lambda each: each[0])
        weights = [math.exp(scored[0][0] - cost) for cost, _ in scored]
        total = sum(weights)
        return [(weight / total, candidate) for weight, (_, candidate) in zip(weights, scored, strict=True)]

    def _advanced(self, candidate: GoalCandidate, found: Mapping[str, list[Descent]], room: int) -> list[Reading]:
        """Return the candidate's likeliest readings after an observation, at most `room` of them."""
        grammar, key, readings = self.grammar, candidate.key, candidate.readings
        top = grammar.tops[key]
        cost, unseen = (readings[0].cost + _RESTART, readings[0].unseen) if readings else (self._costs[key], 0)
        from_the_start = Reading(cost, unseen, PlanLevel(top.start, top.fresh(), None))
        options = [
            (reading.cost + move.cost, reading.unseen + move.unseen, move)
            for reading in (from_the_start, *readings)
            for move in moves(grammar, reading.top, found)
        ]
        heap = [(cost + move.descents[0].cost, at, 0) for at, (cost, _, move) in enumerate(options)]
        heapq.heapify(heap)
        kept: list[Reading] = []
        while heap and len(kept) < room:
            cost, at, rank = heapq.heappop(heap)
            if kept and cost > kept[0].cost + _MARGIN:
                break
            base, unseen, move = options[at]
            if rank + 1 < len(move.descents):
                heapq.heappush(heap, (base + move.descents[rank + 1].cost, at, rank + 1))
            descent = move.descents[rank]
            level = entered(grammar, move.level, move.path, descent)
            if level is not None and not any(_same_nodes(level, each.top) for each in kept):
                kept.append(Reading(cost, unseen + descent.unseen, level))
        return kept


def _same_nodes(one: PlanLevel | None, other: PlanLevel | None) -> bool:
    while one is not other and one is not None and other is not None and one.node is other.node:
        one, other = one.outer, other.outer
    return one is other
