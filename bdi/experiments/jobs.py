"""One run of an experiment: what is sent to a worker, what the worker does, and what it sends back."""

from __future__ import annotations

import math
import pickle
import time
from functools import lru_cache
from typing import Any, NamedTuple

from bdi.experiments.dependencies import prefer_folder, unload_if_edited
from bdi.host.agent import Agent
from bdi.host.simulation import play
from bdi.host.system import System
from bdi.host.world import World
from bdi.worlds.lookup import imported, world_class

AGENT = "agent"
_unpickled = lru_cache(32)(pickle.loads)
"""Cached, so that a worker compiles each library once."""


class Job(NamedTuple):
    """All that a worker needs to run one agent in one world with one seed."""

    key: str
    """A digest of all that the outcome depends on."""
    world: str
    parameters: dict[str, Any]
    seed: int
    player: bytes | str
    """A pickled library, which has its includes in it, or the name of a function from a seed to a policy."""
    until: float
    folder: str
    modules: dict[str, str]
    """Digests of the user's modules that it runs, since a worker may have imported earlier versions."""


class JobOutcome(NamedTuple):
    """The measures of a finished run, or the error by which it failed."""

    key: str
    measures: dict[str, float]
    error: str = ""
    cpu_seconds: float = 0


def failed(key: str, error: BaseException) -> JobOutcome:
    """Return the outcome of a run that raised an error."""
    return JobOutcome(key, {}, f"{type(error).__name__}: {error}")


def run_job(job: Job) -> JobOutcome:
    """Make the run and return its outcome. An exception, or a measure that is NaN or infinite, fails the run."""
    start = time.thread_time()
    try:
        prefer_folder(job.folder)
        unload_if_edited(job.modules)
        with world_class(job.world, job.folder)(job.seed, **job.parameters) as world:
            measures = {name: float(value) for name, value in _measures(job, world).items()}
        for name in (name for name, value in measures.items() if not math.isfinite(value)):
            raise ValueError(f"the measure {name} is {measures[name]}")
    except (Exception, SystemExit) as error:
        return failed(job.key, error)
    return JobOutcome(job.key, measures, "", time.thread_time() - start)


def _measures(job: Job, world: World[Any]) -> dict[str, float]:
    if isinstance(job.player, str):
        return play(world, {AGENT: imported(job.player, "policy", job.folder)(job.seed)}, job.until)[AGENT]
    system = System(seed=job.seed, world=world)
    Agent(_unpickled(job.player), name=AGENT, system=system)
    system.run(job.until)
    if failures := system.registry.unhandled_failures:
        raise RuntimeError(f"the plans left {failures} failure(s) unhandled; `bdi run` with this seed shows them")
    return world.measures(AGENT)
