"""The options that make `bdi run` one node of a larger system."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

from bdi.cli.main import UsageError, usage_errors
from bdi.host.jason_projects import Project
from bdi.host.system import System
from bdi.model.errors import did_you_mean

_SECONDS_BEFORE_NOTICE = 1
_MAX_NAMES_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options for nodes."""
    add = parser.add_argument_group("nodes").add_argument
    add("--node", metavar="NAME", help="be one node of a system that spans processes")
    add("--broker", metavar="URL", help="the NATS server that joins the nodes, such as nats://127.0.0.1:4222")
    add("--wait-for", type=_names, default=[], metavar="A,B", help="start the plans only once these agents exist")
    add("--agents", type=_names, metavar="A,B", help="run only these of the files' agents, and wait for the others")


def require_consistent(arguments: argparse.Namespace) -> None:
    """Raise `UsageError` if the options for nodes don't fit each other, or the other options."""
    if (arguments.node is None) != (arguments.broker is None):
        raise UsageError("--node and --broker go together")
    if arguments.node is None and (arguments.wait_for or arguments.agents is not None):
        raise UsageError("--wait-for and --agents need --node")
    if arguments.node is not None and (arguments.world or arguments.record or arguments.runs > 1):
        raise UsageError("--world, --record and --runs can't be used with --node: they need the whole system")


def keep_own_agents(project: Project, arguments: argparse.Namespace) -> list[str]:
    """Take the agents of other nodes out of the project. Return the names of all that this node must wait for."""
    names = [name for name, _ in project.agents]
    own = set(names if arguments.agents is None else arguments.agents)
    if unknown := sorted(own.difference(names)):
        raise UsageError(f"--agents: there is no agent named {unknown[0]}{did_you_mean(unknown[0], names)}")
    project.agents = [agent for agent in project.agents if agent.name in own]
    return [*arguments.wait_for, *[name for name in names if name not in own]]


@contextmanager
def system_for(arguments: argparse.Namespace, **options: Any) -> Iterator[System]:
    """Yield a new system. If it is a node, it leaves the broker when the block ends."""
    if arguments.node is None:
        yield System(clock=arguments.clock, **options)
        return
    from bdi.nodes.broker import BrokerError

    with usage_errors(BrokerError):
        with refusals(arguments):
            system = System(clock=arguments.clock, node=arguments.node, broker=arguments.broker, **options)
        assert system.runner.node is not None
        with closing(system.runner.node):
            yield system


def refusals(arguments: argparse.Namespace) -> AbstractContextManager[None]:
    """Return a block in which a node's refusal of a setting, or of an agent's name, is a `UsageError`."""
    return nullcontext() if arguments.node is None else usage_errors(ValueError)


def wait_for(system: System, names: Sequence[str], seconds: float) -> float | None:
    """Block until these agents exist, and return how many of the seconds are left, or None if they run out first."""
    if not names:
        return seconds
    ends = time.monotonic() + seconds
    if missing := system.wait_for_agents(names, min(seconds, _SECONDS_BEFORE_NOTICE)):
        print(f"waiting for {_listed(missing)}", file=sys.stderr)
        missing = system.wait_for_agents(missing, ends - time.monotonic())
    left = max(0, ends - time.monotonic())
    if missing and not left:
        print(f"--until ended the wait for {_listed(missing)}, so no plan has run", file=sys.stderr)
        return None
    return left


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return f"{', '.join(names[:_MAX_NAMES_SHOWN])}{more}"


def _names(text: str) -> list[str]:
    return [name for name in map(str.strip, text.split(",")) if name]
