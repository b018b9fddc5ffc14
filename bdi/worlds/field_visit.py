"""Field visits: each period one crew visits one subscriber, or stays in, while the others' hidden faults grow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from bdi.host.world import Move, Parameters, Percept, World

LESSON_SEED = 20260218
_EPISODE_SEED_STEP = 1000
_WORD = 2**32
_LEVELS = ("clean", "suspicious", "faulty")
_FAULTY = len(_LEVELS) - 1
_CLASSES = ("0-2", "3-5", "6+")
_PERIODS_A_CLASS = 3
_FIRST_DELAYS = 6

Chance = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=-1e9, le=1e9)]


class FieldVisitParameters(Parameters):
    """The settings of the field-visit world."""

    episodes: int = Field(300, ge=1, le=100_000)
    periods: int = Field(30, ge=1, le=10_000, description="periods in an episode")
    discount: Chance = Field(0.9, description="what a reward is worth for each period that it lies ahead")
    rates: tuple[Chance, ...] = Field(
        (0.30, 0.05, 0.60, 0.15, 0.45),
        min_length=1,
        max_length=30,
        description="for each subscriber, the chance of getting one level worse in a period without a visit",
    )
    payoff: tuple[Amount, Amount, Amount] = Field((0, 3, 9), description="for finding it clean, suspicious or faulty")
    cost: Amount = Field(2, description="of a visit")


def lesson_draws(seed: int) -> Iterator[float]:
    """Yield the lesson's random numbers, from a linear congruential generator started at a hash of the seed."""
    state = seed
    for shift, factor in (16, 2246822507), (13, 3266489909), (16, 1):
        state = (state ^ state >> shift) * factor % _WORD
    while True:
        state = (state * 1664525 + 1013904223) % _WORD
        yield state / _WORD


class _Region:
    """One agent's subscribers, over all of its episodes."""

    def __init__(self, given: FieldVisitParameters, seed: int) -> None:
        self._given = given
        self._first_episode = seed * given.episodes
        self.returns: list[float] = []
        self.reward = 0.0
        self.states: Counter[tuple[int, ...]] = Counter()
        self.pairs: set[tuple[tuple[int, ...], int | None]] = set()
        self._begin_episode()

    @property
    def is_done(self) -> bool:
        """Whether all the episodes have been played."""
        return len(self.returns) == self._given.episodes

    def classes(self) -> tuple[int, ...]:
        """Return each subscriber's class of delay since its last visit, from 0 to 2."""
        return tuple(min(delay // _PERIODS_A_CLASS, len(_CLASSES) - 1) for delay in self.delays)

    def spend_period(self, visited: int | None) -> None:
        """Play one period, in which the crew visits the subscriber with this index, or nobody."""
        given, state = self._given, self.classes()
        self.states[state] += 1
        self.pairs.add((state, visited))
        self.reward = 0.0 if visited is None else given.payoff[self.levels[visited]] - given.cost
        for subscriber in range(len(given.rates)):
            if subscriber == visited:
                self.levels[subscriber] = self.delays[subscriber] = 0
            else:
                self._neglect(subscriber)
        self.gained += given.discount**self.period * self.reward
        self.period += 1
        if self.period == given.periods:
            self.returns.append(self.gained)
            if not self.is_done:
                self._begin_episode()

    def _begin_episode(self) -> None:
        self.episode, self.period, self.gained = len(self.returns) + 1, 0, 0.0
        self._draws = lesson_draws(LESSON_SEED + _EPISODE_SEED_STEP * (self._first_episode + len(self.returns)))
        count = len(self._given.rates)
        self.levels, self.delays = [0] * count, [0] * count
        for subscriber in range(count):
            for _ in range(int(next(self._draws) * _FIRST_DELAYS)):
                self._neglect(subscriber)

    def _neglect(self, subscriber: int) -> None:
        self.delays[subscriber] += 1
        if self.levels[subscriber] < _FAULTY and next(self._draws) < self._given.rates[subscriber]:
            self.levels[subscriber] += 1


class FieldVisit(World[FieldVisitParameters]):
    """The field-visit world, in which each agent has a region of its own.

    The percepts are `delay(Subscriber, Class)`, `reward(Last)` and `episode(Number)`. Subscribers and episodes count
    from 1. Seed 0 plays the lesson's episodes, and each later seed those that follow.
    """

    parameter_model = FieldVisitParameters
    actions = {"visit": 1, "idle": 0}

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        super().__init__(seed, **parameters)
        self._subscribers = range(1, len(self.parameters.rates) + 1)
        self._regions: dict[str, _Region] = {}

    def join(self, agent: str) -> None:
        self._regions[agent] = _Region(self.parameters, self.seed)

    def percepts(self, agent: str) -> list[Percept]:
        region = self._regions[agent]
        delays = [("delay", *pair) for pair in zip(self._subscribers, region.classes(), strict=True)]
        return [*delays, ("reward", region.reward), ("episode", region.episode)]

    def act(self, agent: str, action: Move) -> bool:
        if action[0] == "visit" and action[1] not in self._subscribers:
            raise ValueError(f"the subscribers are 1 to {len(self._subscribers)}")
        region = self._regions[agent]
        if not region.is_done:
            region.spend_period(self._subscribers.index(action[1]) if action[0] == "visit" else None)
        return True

    def is_over(self) -> bool:
        return bool(self._regions) and all(region.is_done for region in self._regions.values())

    def is_over_for(self, agent: str) -> bool:
        return self._regions[agent].is_done

    def is_out_of_time(self, agent: str) -> bool:
        return self.is_over_for(agent)

    def score(self, agent: str) -> float:
        """Return the mean of the episodes' returns. An episode that was not played to its end counts as 0."""
        return sum(self._regions[agent].returns) / self.parameters.episodes

    def returns(self, agent: str) -> list[float]:
        """Return the discounted sum of rewards of each finished episode, in order."""
        return list(self._regions[agent].returns)

    def measures(self, agent: str) -> dict[str, float]:
        region, score = self._regions[agent], self.score(agent)
        all_states = len(_CLASSES) ** len(self._subscribers)
        return {
            "score": score,
            "return": score,
            "lowest": min(region.returns, default=0),
            "highest": max(region.returns, default=0),
            "states": len(region.states),
            "all_states": all_states,
            "pairs": len(region.pairs),
            "all_pairs": all_states * (len(self._subscribers) + 1),
            "top_three_share": sum(count for _, count in region.states.most_common(3)) / (region.states.total() or 1),
        }

    def picture(self) -> str:
        lines = []
        for region in self._regions.values():
            lines += [f"episode {region.episode}, period {region.period}", "", "      delay  hidden level"]
            for number, level, delay_class in zip(self._subscribers, region.levels, region.classes(), strict=True):
                crew = "@" if region.period and region.delays[number - 1] == 0 else " "
                gauge = ("#" * level).ljust(_FAULTY, ".")
                lines.append(f"{crew} A{number:<3}{_CLASSES[delay_class]:<7}{gauge} {_LEVELS[level]:<11}")
            lines += ["", f"reward {region.reward:g}, return {region.gained:.1f}"]
        return "\n".join(lines)
