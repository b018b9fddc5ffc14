"""Run plan files, each as one agent."""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import fmean

from bdi.cli.main import UsageError
from bdi.explain.trace import TraceWriter
from bdi.explain.unfinished import unfinished
from bdi.language.loader import parse_library
from bdi.model import Library
from bdi.runtime.agent import Agent
from bdi.runtime.programs import load
from bdi.runtime.system import System

_MOST_UNFINISHED_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a plan file; the agent is named after it")
    parser.add_argument("--world", metavar="NAME", help="a bundled world, or package.module:Class")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    parser.add_argument("--believe", action="append", default=[], metavar="TERM", help="a belief for every agent")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="run this many seeds, from --seed onwards")
    parser.add_argument("--clock", choices=["real", "virtual"], help="virtual time jumps to the next thing due")
    parser.add_argument("--until", type=float, default=math.inf, metavar="T", help="stop after T seconds or ticks")
    parser.add_argument("--trace", metavar="OUT.jsonl", help="write every event to this file")
    parser.add_argument("--json", action="store_true", help="end with the world's mean measures, as one JSON object")


def execute(arguments: argparse.Namespace) -> int:
    _require_consistent(arguments)
    libraries = {name: _with_beliefs(load(file), arguments.believe) for name, file in _names(arguments.files).items()}
    measures: list[dict[str, float]] = []
    failures = 0
    with ExitStack() as stack:
        for seed in range(arguments.seed, arguments.seed + arguments.runs):
            system = _system(arguments, seed)
            if arguments.trace:
                system.subscribe(_trace(arguments.trace, seed, stack))
            agents = [Agent(library, name=name, system=system) for name, library in libraries.items()]
            system.run(arguments.until)
            failures += system.society.unhandled_failures
            if system.world is not None:
                measures += [system.world.measures(agent.name) for agent in agents]
            if not system.scheduler.is_stopped and not (system.world and system.world.is_over()):
                _list_unfinished(agents)
    means = {key: fmean(each[key] for each in measures) for key in (measures[0] if measures else ())}
    if arguments.json:
        print(json.dumps(means))
    elif means:
        print(", ".join(f"{key} {value:.6g}" for key, value in means.items()), file=sys.stderr)
    return 1 if failures else 0


def _require_consistent(arguments: argparse.Namespace) -> None:
    if arguments.runs < 1 or not arguments.until >= 0:
        raise UsageError("--runs must be at least 1, and --until at least 0")
    if arguments.set and not arguments.world:
        raise UsageError("--set gives a world its parameters, so it needs --world")
    if arguments.world and arguments.clock == "real":
        raise UsageError("a world brings its own clock, so --clock real can't be used with --world")
    if arguments.trace and arguments.runs > 1:
        raise UsageError("a trace holds one run; pick it with --seed")
    if arguments.trace and Path(arguments.trace).suffix in (".bdi", ".asl"):
        raise UsageError(f"--trace would overwrite the plan file {arguments.trace}")


def _names(files: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for file in files:
        if (name := Path(file).stem) in named:
            raise UsageError(f"{named[name]} and {file} would both be named {name}")
        named[name] = file
    return named


def _with_beliefs(library: Library, beliefs: Sequence[str]) -> Library:
    """They follow the program's own, and so replace those that are `single`."""
    for text in beliefs:
        given = parse_library(f"{text.removesuffix('.')}.", "--believe")
        if len(given.beliefs) != 1 or len(list(given.definitions())) != 1:
            raise UsageError(f"--believe takes one belief, not {text}")
        library = library.model_copy(update={"beliefs": library.beliefs + given.beliefs})
    return library


def _system(arguments: argparse.Namespace, seed: int) -> System:
    if not arguments.world:
        return System(clock=arguments.clock, seed=seed)
    from bdi.cli.worlds import make_world

    return System(seed=seed, world=make_world(arguments.world, arguments.set, seed))


def _trace(path: str, seed: int, stack: ExitStack) -> TraceWriter:
    try:
        return TraceWriter(stack.enter_context(open(path, "w", encoding="utf-8")), seed=seed)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from None


def _list_unfinished(agents: Sequence[Agent]) -> None:
    lines = (f"[{agent.name}] {line}" for agent in agents for line in unfinished(agent.mind))
    for line in islice(lines, _MOST_UNFINISHED_SHOWN):
        print(line, file=sys.stderr)
    if more := sum(1 for _ in lines):
        print(f"and {more} more unfinished", file=sys.stderr)
