"""Run plan files, each as one agent."""

from __future__ import annotations

import argparse
import json
import math
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import islice
from pathlib import Path

from bdi.cli import node_options
from bdi.cli.actions_file import ActionsFile
from bdi.cli.agent_files import java_environment_error, load_agents
from bdi.cli.main import UsageError, usage_errors, writing
from bdi.collector import patient_collector
from bdi.explain.unfinished_goals import unfinished, why_nothing_happened
from bdi.host.actions.required_calls import missing_host_calls
from bdi.host.agent import Agent
from bdi.host.jason_projects import Project
from bdi.host.system import System
from bdi.model import LoadError

_MAX_UNFINISHED_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi run`."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a plan file, FILE#N for N agents, or a Jason .mas2j project")
    add("--actions", metavar="FILE.py", help="Python functions that the plans may call")
    add("--world", metavar="NAME", help="a bundled world, or package.module:Class")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    add("--believe", action="append", default=[], metavar="TERM", help="a belief for every agent")
    add("--seed", type=int, default=0, metavar="N", help="for the world and for the agents' random numbers")
    add("--runs", type=int, default=1, metavar="N", help="run this many seeds, from --seed onwards")
    add("--clock", choices=["real", "virtual"], help="virtual time jumps to the next thing due")
    add("--until", type=float, default=math.inf, metavar="T", help="stop after T seconds or ticks")
    add("--store", metavar="STORE", help="an SQLite file or a postgresql:// URL, in which the agents outlive the run")
    add("--standby", action="store_true", help="if another process has the store, wait and then take over")
    add("--listen", metavar="PATH", help="let `bdi console --attach PATH` in, and keep running while idle")
    add("--trace", metavar="OUT.jsonl", help="write every event to this file")
    add("--record", metavar="OUT.jsonl", help="write a trace that `bdi replay` can repeat")
    add("--json", action="store_true", help="end with the world's mean measures, as one JSON object")
    add("--watch", action="store_true", help="draw the world and the goals as they change")
    node_options.configure(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Run the agents once for each seed. Return the status that a plan set, or else 1 if a failure was unhandled."""
    _require_consistent(arguments)
    node_options.require_consistent(arguments)
    project = load_agents(arguments.files, arguments.believe)
    awaited = node_options.keep_own_agents(project, arguments)
    measures: list[dict[str, float]] = []
    status = 0
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        with _starting(arguments) as starting, _system(arguments, seed) as system:
            system.plan_folders += project.plan_folders
            with patient_collector, node_options.refusals(arguments):
                agents = [Agent(library, name=name, system=system) for name, library in project.agents]
            with _tracing(system, arguments):
                actions = _give_actions(agents, project, arguments)
                with _advice_on_missing_actions(agents, actions), _listening(system, arguments.listen):
                    seconds = node_options.wait_for(system, awaited, arguments.until)
                    starting.close()
                    if seconds is not None:
                        run = _run if arguments.store is None and arguments.node is None else _run_as_service
                        run(system, arguments, seconds)
        status = status or system.registry.exit_status or int(system.registry.unhandled_failures > 0)
        if system.world is not None:
            measures += [system.world.measures(agent.name) for agent in agents]
    keys = measures[0] if measures else ()
    means = {key: math.fsum(each[key] for each in measures) / len(measures) for key in keys}
    if arguments.json:
        print(json.dumps({key: value if math.isfinite(value) else None for key, value in means.items()}))
    elif means:
        print(", ".join(f"{key} {value:.6g}" for key, value in means.items()), file=sys.stderr)
    return status


def _starting(arguments: argparse.Namespace) -> ExitStack:
    """Return a block in which SIGTERM makes a node leave the broker. Close it before the agents run."""
    stack = ExitStack()
    if arguments.node is not None:
        from bdi.cli.stopping import exit_at_sigterm

        stack.enter_context(exit_at_sigterm())
    return stack


def _give_actions(agents: list[Agent], project: Project, arguments: argparse.Namespace) -> ActionsFile | None:
    actions = ActionsFile(arguments.actions) if arguments.actions else None
    if actions is None and project.environment is not None and not arguments.world:
        raise java_environment_error(project.environment, agents)
    if actions is not None:
        for agent in agents:
            actions.install(agent)
    return actions


@contextmanager
def _advice_on_missing_actions(agents: list[Agent], actions: ActionsFile | None) -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        needs = (missing_host_calls(agent.core.program, agent.core.actions) for agent in agents)
        missing = [call.literal for _, call in next(filter(None, needs), {}).values()]
        if not missing or (missing[0].line, missing[0].column) != (error.line, error.column):
            raise
        if any(call.name.startswith("test.") for call in missing):
            advice = "This file has tests: give it to `bdi test`."
        elif actions is None:
            advice = "To supply it as a Python function, give --actions FILE.py."
        else:
            advice = actions.advice(missing[0].full_name)
        raise UsageError(f"{error}\n{advice}") from None


def _listening(system: System, path: str | None) -> AbstractContextManager[object]:
    if path is None:
        return nullcontext()
    from bdi.tools.console.listener import listen

    with usage_errors(OSError):
        return listen(system, path)


def _run(system: System, arguments: argparse.Namespace, seconds: float) -> None:
    try:
        if arguments.watch:
            from bdi.cli.live_display import watch

            watch(system, seconds)
        else:
            system.run(seconds, keep_waiting=arguments.listen is not None)
    except KeyboardInterrupt:
        if arguments.store is None and arguments.node is None:  # or else this is the second Ctrl-C
            system.close()
        raise
    if not system.scheduler.is_stopped and not (system.world and system.world.is_over()):
        _list_unfinished(list(system.agents.values()))


def _run_as_service(system: System, arguments: argparse.Namespace, seconds: float) -> None:
    """Run the agents, and close them at Ctrl-C or SIGTERM. A store is left with them paused, however the run ends."""
    from bdi.cli.stopping import closed_by_signals

    with closed_by_signals(system) as signals:
        _run(system, arguments, seconds)
        if arguments.store is not None:
            system.close()
    if signal.SIGINT in signals:
        raise KeyboardInterrupt


def _require_consistent(arguments: argparse.Namespace) -> None:
    if arguments.runs < 1 or not arguments.until >= 0:
        raise UsageError("--runs must be at least 1, and --until at least 0")
    if arguments.set and not arguments.world:
        raise UsageError("--set gives a world its parameters, so it needs --world")
    if arguments.world and arguments.clock == "real":
        raise UsageError("a world brings its own clock, so --clock real can't be used with --world")
    if arguments.store is not None and (arguments.world or arguments.runs > 1):
        raise UsageError(
            "--store keeps one run of the agents, and no world, so it goes with neither --world nor --runs"
        )
    if arguments.standby and arguments.store is None:
        raise UsageError("--standby waits for a store, so it needs --store")
    if arguments.record and (arguments.trace or arguments.world):
        raise UsageError("--record goes with neither --trace (it is one) nor --world (whose runs repeat from --seed)")
    if (output := arguments.trace or arguments.record) and arguments.runs > 1:
        raise UsageError("a trace holds one run; pick it with --seed")
    if output and Path(output).suffix.lower() in (".bdi", ".asl", ".mas2j", ".py"):
        raise UsageError(f"the trace would overwrite the program {output}")
    if output and arguments.store and Path(output).resolve() == Path(arguments.store).resolve():
        raise UsageError(f"the trace would overwrite the store {output}")


@contextmanager
def _system(arguments: argparse.Namespace, seed: int) -> Iterator[System]:
    if arguments.world:
        from bdi.cli.worlds import make_world

        yield System(seed=seed, world=make_world(arguments.world, arguments.set, seed))
    elif arguments.store is None:
        with node_options.system_for(arguments, seed=seed) as system:
            yield system
    else:
        from bdi.store import CommitFailed, StoreError, open_store

        with usage_errors(StoreError), open_store(arguments.store, standby=arguments.standby) as store:
            try:
                with node_options.system_for(arguments, seed=seed, store=store) as system:
                    yield system
            except CommitFailed:  # its cause has been logged
                raise UsageError("The agents have been stopped.") from None


@contextmanager
def _tracing(system: System, arguments: argparse.Namespace) -> Iterator[None]:
    """Write the trace or the recording, if one was asked for. Raise UsageError if any of it is lost."""
    with ExitStack() as stack:
        with writing(output := arguments.trace or arguments.record):
            if output and arguments.store is not None:
                _keep_earlier_trace(Path(output))
            if arguments.record:
                stack.enter_context(system.record(arguments.record))
            elif arguments.trace:
                from bdi.trace.writer import trace_file

                set_up = {key: getattr(arguments, key) for key in ("files", "world", "set", "believe", "actions")}
                system.subscribe(stack.enter_context(trace_file(arguments.trace, seed=system.seed, **set_up)))
        yield
        with usage_errors(OSError):
            stack.close()


def _keep_earlier_trace(path: Path) -> None:
    """Rename the trace of an earlier run, if there is one, to the next of NAME.1.jsonl, NAME.2.jsonl and so on."""
    if not path.is_file() or not path.stat().st_size or path.is_relative_to("/dev"):
        return
    path = path.resolve() if path.is_symlink() else path
    pattern = re.compile(rf"{re.escape(path.stem)}\.([0-9]+){re.escape(path.suffix)}")
    numbers = [int(found[1]) for each in path.parent.iterdir() if (found := pattern.fullmatch(each.name))]
    kept = path.rename(path.with_name(f"{path.stem}.{max(numbers, default=0) + 1}{path.suffix}"))
    print(f"the earlier {path} is kept as {kept}", file=sys.stderr)


def _list_unfinished(agents: Sequence[Agent]) -> None:
    for name, line in islice(why_nothing_happened([agent.core for agent in agents]), _MAX_UNFINISHED_SHOWN):
        print(f"[{name}] {line}", file=sys.stderr)
    lines = (f"[{agent.name}] {line}" for agent in agents for line in unfinished(agent.core))
    for line in islice(lines, _MAX_UNFINISHED_SHOWN):
        print(line, file=sys.stderr)
    if more := sum(1 for _ in lines):
        print(f"and {more} more unfinished", file=sys.stderr)
