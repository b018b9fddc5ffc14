"""Checks that agents which are checked together declare their shared resources alike."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.model import LoadError
from bdi.model.shared_resources import ResourceDeclarations
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic


def disagreeing_resources(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report a declaration that disagrees with an earlier agent's. Outside a project they may never run together."""
    system = agent.system
    for other in system.agents[: system.agents.index(agent)] if agent.library.resources else ():
        if any(resource.shared for each in (agent, other) for resource in each.library.resources):
            declarations = ResourceDeclarations()
            declarations.add(other.names[0], other.library)
            try:
                declarations.add(agent.names[0], agent.library)
            except LoadError as error:
                found = Diagnostic.of(error, agent.file, "shared-resource")
                yield found if system.is_project else found._replace(severity="warning")
