"""Turns a spec into the runs that it asks for, and refuses every mistake that can be found without running them."""

from __future__ import annotations

import hashlib
import inspect
import json
import math
import os
import pickle
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from bdi.experiments.dependencies import imports_of, plan_files_named_in, prefer_folder, unload_if_edited
from bdi.experiments.jobs import AGENT, Job
from bdi.experiments.spec import MAX_RUNS, FigureSpec, GridSpec, KeyPath, Spec, SpecFile
from bdi.host.agent import Agent
from bdi.host.loading import load
from bdi.host.system import System
from bdi.language.loader import parse_belief
from bdi.model import Belief, LoadError
from bdi.model.errors import did_you_mean
from bdi.worlds.lookup import ParameterError, imported, parameters_of, world_class

BUNDLED_SPECS = {path.stem: path for path in sorted(Path(__file__).with_name("specs").glob("*.toml"))}
_BUNDLED_PLANS = "bdi:"
_IMPORTABLE = re.compile(r"\w+(\.\w+)*:\S+")
_SEEDS = list(range(5))
_QUICK_SEEDS = 2


class Point(NamedTuple):
    """One agent in one class of worlds, with a run for each seed."""

    agent: str
    settings: dict[str, Any]
    """The parameters as the spec gives them."""
    jobs: list[Job]


class Figure(NamedTuple):
    """One plot and one table of the report. `x` is the parameter along its axis, and `varied` lists all that vary."""

    name: str
    title: str
    x: str | None
    log: bool
    varied: list[str]
    points: list[Point]


@dataclass(frozen=True)
class Experiment:
    """A checked spec, expanded into its figures and their runs."""

    title: str
    spec: Spec
    is_quick: bool
    figures: list[Figure]
    findings: Callable[[Any], Any] | None

    def jobs(self) -> dict[str, Job]:
        """Return all the runs by key, so that a run that several figures share is there once."""
        return {job.key: job for figure in self.figures for point in figure.points for job in point.jobs}


def load_experiment(spec: str | os.PathLike[str], *, quick: bool = False) -> Experiment:
    """Load a bundled experiment by name, or a spec file. Raise `LoadError`, with its place, for a mistake."""
    name = os.fspath(spec)
    path = BUNDLED_SPECS.get(name, Path(name))
    if not path.suffix and not os.path.isfile(path):
        advice = did_you_mean(name, BUNDLED_SPECS) or f"; give {', '.join(BUNDLED_SPECS)} or a .toml file"
        raise LoadError(f"there is no experiment {name}{advice}")
    return _ExperimentBuilder(SpecFile(path), quick).experiment()


class _Axis(NamedTuple):
    """The values that one parameter takes, and the keys at which the spec gives them."""

    keys: KeyPath
    values: list[Any]


class _ExperimentBuilder:
    """Checks a spec against its world and its agents, and expands it into jobs."""

    def __init__(self, file: SpecFile, quick: bool) -> None:
        self._file, self._spec, self._quick = file, file.spec, quick
        self._folder = str(file.path.resolve().parent)
        prefer_folder(self._folder)
        self._imports_of = cache(imports_of)
        policies = [each.policy for each in self._spec.agents.values()]
        unload_if_edited(self._modules_of([self._spec.world, self._spec.findings, *policies]))
        with self._at("world"):
            self._world_class = world_class(self._spec.world, self._folder)
        code = self._code_of(self._spec.world, self._world_class)
        self._world_digest = _digest(metadata.version("bdi"), self._spec.world, *code)
        self._players = {name: self._player(name) for name in self._spec.agents}
        self._tried: set[str] = set()
        self._runs = 0

    def experiment(self) -> Experiment:
        """Return the experiment, with a figure for each of the spec's, or else one figure of everything."""
        spec, findings = self._spec, None
        self._require_known(("baseline",), "agent", spec.baseline, spec.agents)
        if spec.findings is not None:
            findings = self._function(("findings",), spec.findings, "findings function")
        figures = [self._figure(*item) for item in (spec.figures or {"results": FigureSpec()}).items()]
        return Experiment(spec.title or self._file.path.stem, spec, self._quick, figures, findings)

    def _figure(self, name: str, figure: FigureSpec) -> Figure:
        spec, here = self._spec, ("figures", name)
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
            raise self._file.error(here, "a figure's name is its file's: use up to 64 of a-z, 0-9, - and _")
        for agent in figure.agents or ():
            self._require_known((*here, "agents"), "agent", agent, spec.agents)
        axes = self._axes((), spec) | self._axes(here, figure)
        seeds = figure.seeds or spec.seeds or _SEEDS
        if self._quick:
            axes |= self._axes(("quick",), spec.quick)
            seeds = spec.quick.seeds or seeds[:_QUICK_SEEDS]
        varied = [key for key, axis in axes.items() if len(axis.values) > 1]
        x = figure.x or spec.x or next(iter(varied), None)
        log = spec.log if figure.log is None else figure.log
        if x is not None:
            keys = (*here, "x") if figure.x else ("x",)
            self._require_known(keys, "parameter in set or vary called", x, axes)
            if log and not all(isinstance(value, int | float) and value > 0 for value in axes[x].values):
                raise self._file.error(axes[x].keys, f"on a log scale, every {x} must be a number above 0")
        agents = list(dict.fromkeys([*(figure.agents or spec.agents), spec.baseline]))
        self._runs += len(agents) * len(seeds) * math.prod(len(axis.values) for axis in axes.values())
        if self._runs > MAX_RUNS:
            raise self._file.error(here, f"this asks for {self._runs:,} runs, and the limit is {MAX_RUNS:,}")
        points = [point for agent in agents for point in self._points(agent, axes, seeds)]
        return Figure(name, figure.title, x, log, varied, points)

    def _axes(self, here: KeyPath, grid: GridSpec) -> dict[str, _Axis]:
        for key, values in grid.vary.items():
            if key in grid.set:
                raise self._file.error((*here, "vary", key), f"{key} is both set and varied")
            if len(set(map(repr, values))) < len(values):
                raise self._file.error((*here, "vary", key), f"a value of {key} is listed twice")
        fixed = {key: _Axis((*here, "set", key), [value]) for key, value in grid.set.items()}
        return fixed | {key: _Axis((*here, "vary", key), values) for key, values in grid.vary.items()}

    def _points(self, agent: str, axes: dict[str, _Axis], seeds: list[int]) -> Iterator[Point]:
        spec, (player, player_digest) = self._spec, self._players[agent]
        axes = axes | self._axes(("agents", agent), GridSpec(set=spec.agents[agent].set))
        until = spec.until or math.inf
        for values in product(*(axis.values for axis in axes.values())):
            settings = dict(zip(axes, values, strict=True))
            parameters = self._parameters(settings, axes)
            if agent not in self._tried:
                self._tried.add(agent)
                self._try_out(player, parameters, seeds[0])
            named = self._modules_of(parameters.values())  # as a PettingZoo world's `env` does
            digest = _digest(self._world_digest, player_digest, parameters, until, *sorted(named.items()))
            modules = named | self._modules_of([spec.world, player])
            jobs = [
                Job(f"{digest}/{seed}", spec.world, parameters, seed, player, until, self._folder, modules)
                for seed in seeds
            ]
            yield Point(agent, settings, jobs)

    def _parameters(self, settings: dict[str, Any], axes: dict[str, _Axis]) -> dict[str, Any]:
        """Validate the settings with the world's model, which reads any file that they name from beside the spec."""
        try:
            with chdir(self._folder):
                return parameters_of(self._world_class, self._spec.world, settings).model_dump()
        except ParameterError as error:
            cause = f"{error.key}: {error}" if error.key and not error.is_unknown else str(error)
            raise self._file.error(axes[error.key].keys if error.key in axes else ("world",), cause) from None

    def _player(self, name: str) -> tuple[bytes | str, str]:
        """Return an agent's pickled library or its policy's name, and a digest of its code."""
        agent, here = self._spec.agents[name], ("agents", name)
        if agent.policy is not None:
            code = self._code_of(agent.policy, self._function((*here, "policy"), agent.policy, "policy"))
            return agent.policy, _digest(agent.policy, *code)
        assert agent.file is not None
        path = self._file.path.parent / agent.file
        if agent.file.startswith(_BUNDLED_PLANS):
            path = Path(str(resources.files("bdi.plans"))) / agent.file.removeprefix(_BUNDLED_PLANS)
        with self._at(*here):
            library = load(path)
        beliefs = tuple(self._belief((*here, "believe"), text) for text in agent.believe)
        library = library.model_copy(update={"beliefs": library.beliefs + beliefs})
        texts = [source.text for source in library.sources]
        return pickle.dumps(library), _digest(texts, agent.believe, *plan_files_named_in(library))

    def _modules_of(self, values: Iterable[object]) -> dict[str, str]:
        """Return digests of the user's modules behind those of the values that read `package.module:name`."""
        names = [each for each in values if isinstance(each, str) and _IMPORTABLE.fullmatch(each)]
        return {module: digest for name in names for module, digest in self._imports_of(name).modules.items()}

    def _code_of(self, name: str, definition: Any) -> list[object]:
        """List what a world or a policy is made of: its module's text, and then whatever else that imports."""
        modules, libraries = self._imports_of(name if ":" in name else "bdi")
        own = getattr(inspect.getmodule(definition), "__name__", None)
        others = [item for item in modules.items() if item[0] != own]
        return [_source_of(definition), *sorted(others), *sorted(libraries.items())]

    def _belief(self, keys: KeyPath, text: str) -> Belief:
        with suppress(LoadError):
            if (belief := parse_belief(text)) is not None:
                return belief
        raise self._file.error(keys, f"{text} is not one belief")

    def _try_out(self, player: bytes | str, parameters: dict[str, Any], seed: int) -> None:
        """Give the agent one cycle in a world, to learn that the world has its actions, and has the measures."""
        try:
            with self._world_class(seed, **parameters) as world:
                if isinstance(player, str):
                    world.join(AGENT)
                else:
                    Agent(pickle.loads(player), name=AGENT, system=System(world=world)).system.step()
                measures = world.measures(AGENT)
        except LoadError:
            raise
        except Exception:
            return  # It may be the fault of this seed alone, and the run will report it.
        self._require_known(("measure",), "measure", self._spec.measure, measures)
        for measure in self._spec.beside:
            self._require_known(("beside",), "measure", measure, measures)

    def _function(self, keys: KeyPath, name: str, what: str) -> Callable[..., Any]:
        with self._at(*keys):
            found: Callable[..., Any] = imported(name, what, self._folder)
        if not callable(found):
            raise self._file.error(keys, f"{name} is not a function")
        return found

    def _require_known(self, keys: KeyPath, what: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            advice = did_you_mean(name, known) or f"; there are: {', '.join(known) or 'none'}"
            raise self._file.error(keys, f"there is no {what} {name}{advice}")

    @contextmanager
    def _at(self, *keys: str | int) -> Iterator[None]:
        """Give a `LoadError` that has no place of its own the place of these keys in the spec."""
        try:
            yield
        except LoadError as error:
            raise error if error.line else self._file.error(keys, error.cause) from None


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def _source_of(definition: Any) -> str:
    """Return the text of the definition's module, so that editing a world or a policy makes its old runs stale."""
    try:
        return inspect.getsource(inspect.getmodule(definition) or definition)
    except (OSError, TypeError):
        return ""
