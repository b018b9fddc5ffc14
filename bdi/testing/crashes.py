"""Restarts a scenario's agents as a crash would. Between two cycles, what a store has committed is a whole snapshot."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import partial

from bdi.host import saving
from bdi.host.actions.required_calls import require_answers
from bdi.host.agent_host import AgentHost
from bdi.host.durable.recovery import about_the_store
from bdi.host.goal_handle import unfinished_handles
from bdi.host.host_goals import find, goals_by_id
from bdi.host.loading import program_for
from bdi.persistence import restoring, snapshot
from bdi.persistence.terms import SnapshotError
from bdi.testing.event_log import Crashed, Warned
from bdi.testing.scenario_system import ScenarioFailure, ScenarioSystem

__tracebackhide__ = True


class _LostCall:
    """Takes the place of a call that was in flight, whose outcome the restarted agent must never hear."""

    def finish(self, _: object) -> None:
        """Ignore the outcome."""


def restart(system: ScenarioSystem, agent: str, downtime: float, deploys: Iterable[Callable[[], None]]) -> None:
    """Take the agents' state, lose their actions in flight, change their programs, and restore them."""
    for fake in list(system.running_fakes):
        fake.forget_during()
    state = snapshot.read(system.snapshot())
    state.system.is_stopped, state.system.exit_status = False, 0  # `.stopMAS` ended only the process that ran it
    handles = [(host, handle) for host in system.agent_hosts() for handle in unfinished_handles(host)]
    system.events.append(Crashed(system.clock.now(), agent))
    _lose_actions(system)
    system.clock.wait_until(system.clock.now() + downtime, threading.Event())
    for deploy in deploys:
        deploy()
    with system.runner.working():
        try:
            found = restoring.match(system.registry, state)
            _, notes = restoring.restore(system.registry, found, partial(saving.require_actions, system))
        except SnapshotError as error:
            raise ScenarioFailure(f"the agents can't restart: {about_the_store(str(error))}") from None
        # A test goes on using the handles that it has, as a service would look its goals up by their ids.
        for host, handle in handles:
            if handle.id is not None and (named := host.named_goal(handle.id)):
                handle.follow_named(named)
            elif handle.posted is not None and (posted := find(host.core, handle.posted, goals_by_id(host.core))):
                handle.follow(posted)
    for note in (*found.notes, *notes):
        system.events.append(Warned(system.clock.now(), agent, about_the_store(note).removeprefix(f"[{agent}] ")))


def _lose_actions(system: ScenarioSystem) -> None:
    for host in system.agent_hosts():
        for call in host.calls.values():
            call.cancel_timeout()
        host.calls = dict.fromkeys(host.calls, _LostCall())  # type: ignore[arg-type]
    for step in list(system.unanswered_steps):
        step.cancel()
    system.stop_tasks()
    system.due_restart = None
    with system.runner.working():
        system.runner.read_inbox()


def use_new_library(host: AgentHost) -> None:
    """Compile the library of an agent that is about to be restored. Raise `LoadError` if the host lacks a function."""
    _, keys, predicates, _ = host.bindings.names()
    program = program_for(host.library, frozenset(keys), frozenset(predicates))
    require_answers(program, host.bindings.actions)
    host.core.use(program)
    host.configure_if_stale()
