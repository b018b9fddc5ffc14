"""The outcomes of an experiment's runs, and estimates from them."""

from __future__ import annotations

import json
import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from bdi.experiments.design import Experiment, Point
from bdi.experiments.jobs import JobOutcome

_T_95 = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}
"""Student's t for a 95% interval, by degrees of freedom, where the series below is too coarse."""


class Estimate(NamedTuple):
    """A mean over runs. `margin` is half of its 95% interval. A field is NaN if there are too few runs for it."""

    mean: float
    sd: float
    margin: float
    runs: int

    @classmethod
    def of(cls, values: Collection[float]) -> Estimate:
        """Estimate the mean of the values."""
        if len(values) < 2:
            return cls(next(iter(values), math.nan), math.nan, math.nan, len(values))
        sd, freedom = stdev(values), len(values) - 1
        t = _T_95.get(freedom, 1.96 + 2.3724 / freedom + 2.8227 / freedom**2 + 2.5561 / freedom**3 + 1.59 / freedom**4)
        return cls(fmean(values), sd, t * sd / math.sqrt(len(values)), len(values))

    @classmethod
    def of_gain(cls, ours: dict[int, float], theirs: dict[int, float]) -> Estimate:
        """Estimate the mean of `ours` minus `theirs`, seed by seed, over the seeds that both have."""
        return cls.of([value - theirs[seed] for seed, value in ours.items() if seed in theirs])


class Finding(NamedTuple):
    """A claim about an experiment, whether the runs support it, and the evidence."""

    claim: str
    holds: bool | None
    """None if the runs are not enough to decide."""
    evidence: str


@dataclass(frozen=True)
class Results:
    """An experiment, and the outcome of each of its runs by key."""

    experiment: Experiment
    outcomes: dict[str, JobOutcome]

    def points(self) -> list[Point]:
        """Return the points of all figures. A point that several figures share comes once."""
        every = (point for figure in self.experiment.figures for point in figure.points)
        return list({(point.agent, *(job.key for job in point.jobs)): point for point in every}.values())

    def runs(self) -> list[tuple[Point, int, JobOutcome]]:
        """Return the point, the seed and the outcome of each run, in the spec's order."""
        every = ((point, job) for point in self.points() for job in point.jobs)
        return list(
            {(point.agent, job.key): (point, job.seed, self.outcomes[job.key]) for point, job in every}.values()
        )

    def failures(self) -> list[tuple[Point, int, JobOutcome]]:
        """Return the runs that failed, in the form that `runs` has."""
        return [run for run in self.runs() if run[2].error]

    def values(self, point: Point, measure: str | None = None) -> dict[int, float]:
        """Return a measure (by default the spec's) at the point, by seed, without the runs that failed."""
        measure = measure or self.experiment.spec.measure
        measured = ((job.seed, self.outcomes[job.key].measures) for job in point.jobs)
        return {seed: measures[measure] for seed, measures in measured if measure in measures}

    def estimate(self, point: Point, measure: str | None = None) -> Estimate:
        """Estimate the mean of a measure (by default the spec's) over the point's seeds."""
        return Estimate.of(self.values(point, measure).values())

    def curve(self, agent: str, x: str, **settings: Any) -> dict[Any, dict[int, float]]:
        """Return the agent's measure by the parameter `x` and then by seed, where the others are as in `settings`."""
        found: dict[Any, dict[int, float]] = {}
        for point in self.points():
            if point.agent == agent and all(point.settings.get(key) == value for key, value in settings.items()):
                found.setdefault(point.settings[x], {}).update(self.values(point))
        return found


def shown(value: Any) -> str:
    """Return a parameter's value as text: a string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, default=str)
