"""The directory of services. As in Jason's own directory, a service's type is accepted and plays no part."""

from __future__ import annotations

from bdi.messaging.directory import Directory
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.arguments import text_of
from bdi.stdlib.registry import action
from bdi.terms.term import Term, agent_name, make_list


@action(".df_register")
def register(core: MemberCore, service: Term, _type: Term = None) -> None:
    """`.df_register(Service)`: offer the service."""
    _to_change(core).register(core.name, text_of(service))


@action(".df_deregister")
def deregister(core: MemberCore, service: Term, _type: Term = None) -> None:
    """`.df_deregister(Service)`: stop offering the service."""
    _to_change(core).deregister(core.name, text_of(service))


@action(".df_search")
def search(core: MemberCore, service: Term, agents_or_type: Term, agents: Term = None) -> bool:
    """`.df_search(Service, Agents)`: those who offer the service, in the order that they registered."""
    providers = core.mailbox.registry.directory.search(text_of(service))
    return core.unify(agents_or_type if agents is None else agents, make_list(map(agent_name, providers)))


@action(".df_subscribe")
def subscribe(core: MemberCore, service: Term, _type: Term = None) -> None:
    """`.df_subscribe(Service)`: be told `provider(Agent, "service")` for each that offers it, now or later."""
    _to_change(core).subscribe(core.name, text_of(service))


def _to_change(core: MemberCore) -> Directory:
    core.note_change(directory := core.mailbox.registry.directory)
    return directory
