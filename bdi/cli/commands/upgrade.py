"""Say what new plan files would do to the live goals in a store."""

from __future__ import annotations

import argparse
import logging

from bdi.cli.actions_file import ActionsFile
from bdi.cli.agent_files import load_agents
from bdi.cli.main import UsageError, usage_errors
from bdi.host import joining
from bdi.host.agent import Agent
from bdi.host.system import System
from bdi.host.upgrades import preview, unposted_goals
from bdi.persistence.rows import state_of
from bdi.persistence.terms import SnapshotError
from bdi.store import StoreError, read_store


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi upgrade`."""
    add = parser.add_argument
    add("--dry-run", action="store_true", help="required: the upgrade itself happens when the new files are run")
    add("store", metavar="STORE", help="an SQLite file, or a postgresql:// URL")
    add("files", nargs="+", metavar="FILE", help="the new plan files, as for bdi run")
    add("--actions", metavar="FILE.py", help="the new actions, to check that the plans under way can finish with them")


def execute(arguments: argparse.Namespace) -> int:
    """Print the report. Return 1 if a live goal would be stranded, or the new files would be refused."""
    if not arguments.dry_run:
        raise UsageError(
            "to upgrade, stop the agents and run the new files on the same store; to look first, give --dry-run"
        )
    project = load_agents(arguments.files, ())
    with usage_errors(StoreError), usage_errors(SnapshotError):
        rows = read_store(arguments.store)
        state, adopted = state_of(rows), unposted_goals(rows)
    if state is not None and any(kind == joining.KIND for _, kind, _, _ in rows):
        try:
            joining.require_stored_name(state, [name for name, _ in project.agents])
        except SnapshotError as error:
            print(f"The new files would be refused: {error}")
            return 1
    system = System()
    system.plan_folders += project.plan_folders
    agents = [Agent(library, name=name, system=system) for name, library in project.agents]
    if arguments.actions:
        actions = ActionsFile(arguments.actions)
        for agent in agents:
            actions.install(agent)
    logging.disable(logging.ERROR)  # a condition that calls a function which is not here would be reported
    try:
        lines, is_safe = preview(system, state, adopted, has_actions=bool(arguments.actions))
    finally:
        logging.disable(logging.NOTSET)
    print(*lines, sep="\n")
    return int(not is_safe)
