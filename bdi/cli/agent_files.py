"""The agents that a command line names: plan files, `FILE#N`, and Jason projects."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from bdi.cli.main import UsageError
from bdi.collector import collector_paused
from bdi.host.actions.required_calls import missing_host_calls
from bdi.host.agent import Agent
from bdi.host.jason_projects import MAX_COPIES, Project, ProjectAgent, numbered, read_project
from bdi.host.loading import load
from bdi.language.loader import parse_belief
from bdi.model import Belief, LoadError


@collector_paused()
def load_agents(files: Sequence[str], beliefs: Sequence[str]) -> Project:
    """Load the agents that the files name. `beliefs` come after each agent's own, and so replace a `single` one."""
    whole = Project()
    for file in files:
        if file.lower().endswith(".mas2j"):
            project = read_project(Path(file))
            whole.agents += project.agents
            whole.plan_folders += project.plan_folders
            whole.environment = whole.environment or project.environment
        else:
            whole.agents += _agents_of(file)
    seen: set[str] = set()
    for name, _ in whole.agents:
        if name in seen:
            raise UsageError(f"two agents would be named {name}; write FILE#2 to run a file twice")
        seen.add(name)
    if extra := tuple(map(_belief, beliefs)):
        libraries = {id(library): library for _, library in whole.agents}
        changed = {key: old.model_copy(update={"beliefs": old.beliefs + extra}) for key, old in libraries.items()}
        whole.agents = [ProjectAgent(name, changed[id(library)]) for name, library in whole.agents]
    gc.freeze()  # the libraries last as long as the command; `main` undoes this
    return whole


def java_environment_error(environment: LoadError, agents: Iterable[Agent]) -> LoadError:
    """Add advice to the error about a project's Java environment: which actions to supply in its place."""
    needed = {key: None for agent in agents for key in missing_host_calls(agent.core.program, ())}
    environment.cause += ". Give --world, or --actions FILE.py with "
    environment.cause += f"the actions {', '.join(needed)}" if needed else "a setup(agent) that supplies the percepts"
    return environment


def _agents_of(argument: str) -> list[ProjectAgent]:
    file, mark, count = argument.rpartition("#")
    if not mark or os.path.exists(argument):
        return numbered(Path(argument).stem, load(argument), None)
    if not (count.isascii() and count.isdigit() and len(count) < 10 and 1 <= int(count) <= MAX_COPIES):
        raise UsageError(f"{argument}: the number after # must be from 1 to {MAX_COPIES:,}")
    return numbered(Path(file).stem, load(file), int(count))


def _belief(text: str) -> Belief:
    belief = parse_belief(text, "--believe")
    if belief is None:
        raise UsageError(f"--believe takes one belief, not {text}")
    return belief
