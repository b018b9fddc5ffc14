"""Look inside running agents and steer them, at a prompt."""

from __future__ import annotations

import argparse
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from bdi.cli.actions_file import ActionsFile
from bdi.cli.agent_files import load_agents
from bdi.cli.main import UsageError, usage_errors
from bdi.host.agent import Agent
from bdi.host.system import System
from bdi.persistence.terms import SnapshotError
from bdi.store import StoreError
from bdi.tools.console.commands import Console
from bdi.tools.console.listener import SECONDS_TO_REST, RemoteConsole
from bdi.tools.console.prompt import converse


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi console`."""
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="a plan file, FILE#N for N agents, or a Jason .mas2j project")
    add("--attach", metavar="PATH", help="the socket of a process that listens; or a store, to read with its FILEs")
    add("--actions", metavar="FILE.py", help="Python functions that the plans may call")
    add("--seed", type=int, default=0, metavar="N", help="for the agents' random numbers")
    add("--clock", choices=["real", "virtual"], help="virtual time moves only with the command `wait`")


def execute(arguments: argparse.Namespace) -> int:
    """Answer commands until the input ends. Return 1 if a piped command was a mistake."""
    if arguments.attach and Path(arguments.attach).is_socket():
        return _attach(arguments.attach)
    if arguments.attach:
        return _read_store(arguments)
    if not arguments.files:
        raise UsageError("give the plan files to run, or --attach PATH")
    system = _system(arguments, System(clock=arguments.clock, seed=arguments.seed))
    _let_run(system, 0)
    with closing(system):
        return int(not converse(Console(system, partial(_let_run, system)), partial(_keep_running, system)))


def _attach(path: str) -> int:
    try:
        with closing(RemoteConsole(path)) as console:
            return int(not converse(console))
    except ConnectionRefusedError:
        raise UsageError(f"nothing listens on {path}. To read its store, give --attach STORE FILE...") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror or error}") from None


def _read_store(arguments: argparse.Namespace) -> int:
    from bdi.host.stored_copy import StoreCopy, show

    with usage_errors(StoreError), usage_errors(SnapshotError):
        copy = StoreCopy(arguments.attach)
        if not arguments.files:
            raise UsageError("to read a store, also give the plan files that its agents run")
        system = _system(arguments, System(store=copy))
        show(system, copy)
    print("This is a read-only copy of the store, as it was last committed.", file=sys.stderr)
    return int(not converse(Console(system, None)))


def _system(arguments: argparse.Namespace, system: System) -> System:
    project = load_agents(arguments.files, ())
    system.plan_folders += project.plan_folders
    actions = ActionsFile(arguments.actions) if arguments.actions else None
    for name, library in project.agents:
        agent = Agent(library, name=name, system=system)
        if actions is not None:
            actions.install(agent)
    return system


def _let_run(system: System, seconds: float) -> None:
    """Run the agents for so long on their clock or, with 0, until they have nothing to do and no action in flight."""
    if seconds:
        system.run(seconds, keep_waiting=True)
        return
    runner, limit = system.runner, time.monotonic() + SECONDS_TO_REST
    while (system.step() or runner.calls_in_flight) and time.monotonic() < limit:
        time.sleep(0 if runner.has_work else 0.001)


def _keep_running(system: System) -> None:
    limit = time.monotonic() + 0.05
    while system.step() and time.monotonic() < limit:
        pass
