"""Turn a recorded run into a regression test."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdi.cli.agent_files import load_agents
from bdi.cli.main import UsageError, writing
from bdi.cli.worlds import make_world
from bdi.host.world import World
from bdi.model import LoadError
from bdi.trace.fields import SIGNS_OF_DAMAGE, TraceError, damaged
from bdi.trace.reader import Numbered, numbered_records
from bdi.trace.version_1 import DEFAULTS_HAVE_CHANGED
from bdi.worlds import BUNDLED

if TYPE_CHECKING:
    from bdi.testing.recorded_run import RecordedRun


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi regress`."""
    add = parser.add_argument
    add("trace", metavar="TRACE", help="from agent.record, bdi run --record, or bdi run --trace")
    add("--out", metavar="FILE.py", help="a new file for the test; otherwise it is printed")
    add("--until", type=float, default=math.inf, metavar="T", help="only the first T seconds or ticks")
    add("--world", metavar="package.module:Class", help="the run's world, if it is your own")


def execute(arguments: argparse.Namespace) -> int:
    """Write the test. Return 1 if it fails as it stands."""
    if not arguments.until >= 0:
        raise UsageError("--until must be at least 0")
    if arguments.out and Path(arguments.out).exists():
        raise UsageError(f"{arguments.out} exists already, and is left as it is")
    try:
        source, problem = _test(arguments)
    except TraceError as error:
        raise UsageError(str(error)) from None
    except ValueError as error:
        raise UsageError(f"{arguments.trace}: {error}") from None
    except SIGNS_OF_DAMAGE as error:
        raise UsageError(str(damaged(arguments.trace, error))) from None
    with writing(arguments.out):
        if arguments.out:
            Path(arguments.out).write_text(source, encoding="utf-8")
        else:
            print(source, end="")
    if problem:
        print(f"The test fails as it stands, at {problem}", file=sys.stderr)
    return int(bool(problem))


def _test(arguments: argparse.Namespace) -> tuple[str, str]:
    from bdi.testing.recorded_run import RecordedRun
    from bdi.testing.regression import regression_test

    records = _whole_instants(arguments.trace)
    _, header = next(records)
    if "inputs" not in header and (not header.get("files") or header.get("actions")):
        raise ValueError("it doesn't have what came from outside; make it with agent.record, or bdi run --record")
    run = RecordedRun(has_inputs="inputs" in header, until=arguments.until)
    _read_into(run, records, arguments.trace)
    if "inputs" not in header:
        run.libraries = dict(load_agents(header["files"], header.get("believe", ())).agents)
    if not run.libraries:
        raise ValueError("it has no agent")
    words = re.sub(r"[^A-Za-z0-9]+", "_", Path(arguments.out or arguments.trace).stem).removeprefix("test_")
    source, problem = regression_test(run, f"test_{words}", header.get("seed", 0), _world(header, arguments.world))
    if problem:
        problem += "\nEither the plans have changed since the run, or it hung on timing that fakes lack."
        problem += f"\n{DEFAULTS_HAVE_CHANGED}" if "migrated_from" in header else ""
    return source, problem


def _whole_instants(path: str) -> Numbered:
    """Yield the trace's records, but not its last instant if it is cut off: a test of half an instant can't pass."""
    warnings: list[str] = []
    records = numbered_records(path, warnings.append)
    yield next(records)
    instant: list[tuple[int, dict[str, Any]]] = []
    for _, group in groupby(records, key=lambda numbered: numbered[1]["t"]):
        yield from instant
        instant = list(group)
    for warning in warnings:
        print(warning, file=sys.stderr)
    if warnings:
        print("Its last instant may not be whole, so the test ends before that.", file=sys.stderr)
    else:
        yield from instant


def _read_into(run: RecordedRun, records: Numbered, path: str) -> None:
    for line, record in records:
        try:
            if not run.add(record):
                break
        except (LoadError, *SIGNS_OF_DAMAGE) as error:
            if type(error) is ValueError:  # what a test can't repeat
                raise TraceError(f"{path}:{line}: {error}") from None
            raise damaged(f"{path}:{line}", error) from None


def _world(header: Mapping[str, Any], given: str | None) -> World[Any] | None:
    name = header.get("world")
    if name and name not in BUNDLED and not given:
        raise ValueError(f"a trace can't have code imported; to allow it, give --world {name}")
    return make_world(given or name, header.get("set", ()), header.get("seed", 0)) if name else None
