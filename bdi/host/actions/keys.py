"""`action_key`, which names the step that an action is being called for. Nothing is worked out until it is called."""

from __future__ import annotations

import hashlib
import json
import sys
import uuid
from contextlib import suppress
from contextvars import Context, copy_context
from traceback import walk_stack
from typing import Any

from bdi.core.agent_core import AgentCore
from bdi.host.actions.bindings import HostBindings
from bdi.host.actions.calls import LAUNCHED_STEP, Step
from bdi.host.actions.workers import Workers
from bdi.persistence.terms import TermWriter
from bdi.terms.term import Term


def action_key() -> str:
    """Return a key for the step that the calling action performs, to send as a provider's idempotency key.

    It is a UUID. It is the same when that step is tried again after a pause, a restore or a crash, and no other step
    has it. Raise `RuntimeError` outside an action.
    """
    agent_host, intention, number, name, args = _running_step()
    if name not in agent_host.core.keyed_actions:
        agent_host.runner.submit(agent_host.note_keyed_action, name, len(args), intention)
    # After an old snapshot has been restored, the same numbers may go to another call, so the call counts too.
    terms = _Arguments()
    call = [name, terms.terms(args), terms.tables()["lists"]]
    registry, agent = agent_host.runner.registry, agent_host.name
    text = json.dumps([registry.key_salt, registry.first_names.get(agent, agent), intention, number, call])
    return str(uuid.UUID(bytes=hashlib.sha256(text.encode()).digest()[:16], version=4))


def context_for_step() -> Context:
    """Return a context in which the calling plain action can go on later, and still ask for its key."""
    context = copy_context()
    with suppress(RuntimeError):
        context.run(LAUNCHED_STEP.set, _running_step())
    return context


def _running_step() -> Step:
    """Find a plain action's step on Python's stack, which costs other actions nothing, or else a slow one's."""
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code is Workers._awaited.__code__:
            break
        if frame.f_code is HostBindings._act.__code__:
            if frame.f_back is not None and frame.f_back.f_code is AgentCore.consult.__code__:
                raise RuntimeError("an action in a condition is not a step, so it has no key")
            names = frame.f_locals
            intention = names["core"].intention
            return names["agent_host"], intention.id, intention.calls, names["name"], names["args"]
    if (step := LAUNCHED_STEP.get(None)) is None:
        raise RuntimeError("action_key() works only inside an action; to use it on another thread, pass it there")
    return step


class _Arguments(TermWriter):
    """Writes terms as a snapshot does, which a restore doesn't change, and leaves out what can't be saved."""

    def _object(self, term: Term) -> Any:
        return None
