"""Takes, saves and restores a system's snapshots, after checking that its agents are between cycles."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from bdi.collector import collector_paused
from bdi.compiler.checks import Checker
from bdi.core.evaluator import logger
from bdi.explain.condition_text import written
from bdi.host.actions.required_calls import CallShape, require_answers, wrong_count
from bdi.host.durable.durability import Durability
from bdi.host.durable.recovery import about_the_store
from bdi.host.files import replace_file
from bdi.host.goal_handle import unfinished_handles
from bdi.host.host_goals import TrackedGoal, find, goals_by_id
from bdi.host.joining import require_stored_name
from bdi.host.percepts import Percepts
from bdi.host.restore_warnings import Holdings, not_posted
from bdi.lifecycle.goals import LiveGoal
from bdi.messaging.mailbox import MemberCore
from bdi.model import Plan
from bdi.model.syntax import Literal, Node, walk
from bdi.persistence import restoring, schema
from bdi.persistence import snapshot as snapshots
from bdi.persistence.terms import SnapshotError
from bdi.store import Location, Store, open_store

if TYPE_CHECKING:
    from bdi.host.agent import Agent
    from bdi.host.agent_host import AgentHost
    from bdi.host.system import System
    from bdi.trace.writer import TraceWriter


def snapshot(system: System) -> str:
    """Return the state of all the system's agents, as JSON."""
    with _between_cycles(system):
        if _is_closed_for_good(system):
            raise SnapshotError("the agents have been closed, so there is nothing to save; save before closing")
        system.runner.take_in()
        return snapshots.write(system.registry)


@collector_paused()
def restore(system: System, data: str | bytes) -> list[str]:
    """Put the system's agents into a snapshot's state, and return a note on each thing that differs or is lost."""
    if not isinstance(data, str | bytes):
        raise TypeError(snapshots.NOT_A_PATH)
    if system.runner.node is not None:
        raise SnapshotError("a node can't be restored, since the other nodes have gone on; give it a store instead")
    durability = system.durability
    if durability is not None and (durability.has_begun or not durability.is_new):
        raise SnapshotError(f"that would replace what {durability.store.name} holds; restore into a new store")
    with _between_cycles(system):
        _make_ready(system)
        text = data if isinstance(data, str) else data.decode(errors="replace")
        notes = _restore(system, restoring.match(system.registry, snapshots.read(data)), lambda: text)
        if durability is not None:
            durability.track_afresh()
            durability.begin()
            durability.commit()
    system.runner.wake()
    return notes


def _restore(system: System, found: restoring.Match, text: Callable[[], str]) -> list[str]:
    before = {agent_host.name: Holdings(agent_host) for agent_host in system.agent_hosts()}
    _require_no_bystander(system, found)
    if system.scheduler.clock is not system.clock:
        # In a recording the agents' clock is held, and takes its time from this one at each input.
        restoring.catch_up(system.clock, found.state)
    if (hook := system.runner.observers.input_received) is not None:
        hook("", "restore", (text(),))
    with _traced_afresh(system):
        members, mended = restoring.restore(system.registry, found, partial(require_actions, system))
    for member in members:
        agent_host = system.agents[member.name].agent_host
        agent_host.has_beliefs = agent_host.has_started = True
        agent_host.percepts, agent_host.waiting_goals = Percepts(), []
    notes = [*found.notes, *_losses(system, found, before), *mended]
    for member in members:
        system.agents[member.name].agent_host.handles_by_id().clear()
    for handle in [handle for name in found.names.values() if name in before for handle in before[name].handles]:
        handle.mark_lost()
    for note in notes:
        logger.warning("%s", note if system.durability is None else about_the_store(note))
    return notes


def durability_for(system: System, store: Location | Store, standby: bool) -> Durability:
    """Open and read a system's store."""
    opened = store if isinstance(store, Store) else open_store(store, standby=standby)
    try:
        return Durability(system.runner, opened, system.agent_hosts, partial(_recover, system, []))
    except BaseException:
        opened.close()
        raise


@collector_paused()
def _recover(
    system: System, handles: list[tuple[str, TrackedGoal]], state: schema.SystemState | None, is_final: bool
) -> dict[str, str]:
    """Put the agents into their store's state, and return the present name of each stored agent.

    Unless it `is_final`, that is only for the host to read them, so nothing is checked or logged. The `handles` that
    it gets on goals meanwhile are kept, to follow the same goals after the next time.
    """
    for agent_host in system.agent_hosts():
        handles += [(agent_host.name, each) for each in unfinished_handles(agent_host) if each.posted is not None]
        agent_host.waiting_goals = []
        agent_host.handles_by_id().clear()
    if any(agent_host.has_beliefs for agent_host in system.agent_hosts()):
        restoring.forget_all(system.registry)
    for agent_host in system.agent_hosts():
        agent_host.has_beliefs, agent_host.percepts = False, Percepts()
        agent_host.configure_if_stale()
    if is_final:
        _make_ready(system)
    if state is None:
        return {}
    state.system.is_stopped, state.system.exit_status = False, 0  # `.stopMAS` ended only the process that ran it
    if is_final and system.runner.node is not None:
        require_stored_name(state, system.agents)
    stand_ins = [] if is_final else _stand_ins(system, state)
    found = restoring.match(system.registry, state)
    if is_final:
        _restore(system, found, partial(snapshots.snapshot_of, state))
    else:
        for member in restoring.restore(system.registry, found, lambda *_: None)[0]:
            system.agents[member.name].agent_host.has_beliefs = True
    for member in stand_ins:
        member.made_from = ""  # so that the next reading removes it
    goals = {name: goals_by_id(system.agents[name].core) for name in dict(handles) if name in system.agents}
    for name, handle in handles:
        if name in goals:
            _follow_again(system.agents[name].agent_host, goals[name], handle)
    handles.clear()
    return found.names


def _stand_ins(system: System, state: schema.SystemState) -> list[MemberCore]:
    """Add an agent with no plans for each that the host has yet to make, since it may read the others first."""
    present = [*system.registry.members.values()]
    if not present or len(present) == len(state.agents) == 1:
        return []
    missing = [name for name, each in state.agents.items() if name not in system.agents and each.program.file is None]
    return [system.registry.add_offspring(present[0], name, None) for name in missing]


def _follow_again(agent_host: AgentHost, goals: Mapping[int, LiveGoal], handle: TrackedGoal) -> None:
    if handle.id is not None and (named := agent_host.named_goal(handle.id)) is not None:
        handle.follow_named(named)  # which has the variables that the goal's plan will bind
        agent_host.handles_by_id()[handle.id] = handle
    elif handle.posted is not None and (posted := find(agent_host.core, handle.posted, goals)):
        handle.follow(posted)


def _is_closed_for_good(system: System) -> bool:
    return system.is_closed and system.runner.ends_when_empty


def _make_ready(system: System) -> None:
    if system.runner.calls_in_flight:
        raise SnapshotError("actions are in flight; restore into a new agent, or before running this one")
    if _is_closed_for_good(system):
        raise SnapshotError("the agent has been closed; restore into a new one")
    for agent_host in system.agent_hosts():
        agent_host.configure_if_stale()
        if not agent_host.has_started:
            require_answers(agent_host.core.program, agent_host.bindings.actions)


def _require_no_bystander(system: System, found: restoring.Match) -> None:
    """A restore replaces all of the system's timers, so one that it leaves out would never wake."""
    names = {*found.names.values(), *found.state.system.departed}
    for agent_host in system.agent_hosts():
        if agent_host.name not in names and agent_host.core.made_from is None and agent_host.has_started:
            raise SnapshotError(
                f"{agent_host.name} has begun to run, and is not in the snapshot; restore first, or add it afterwards"
            )


def require_actions(
    system: System, member: MemberCore, then: schema.ProgramRecord, plan: Plan | None, file: str, steps: Sequence[Node]
) -> None:
    """Refuse the restore if the steps that a plan has left need host code that it had, and that is gone."""
    actions, vocabulary = system.agents[member.name].agent_host.bindings.actions, member.program.vocabulary
    had = then.host_names
    causes = [
        (node, f"the function {node.key} is gone")
        for node in walk(*steps)
        if isinstance(node, Literal) and node.key in (had or ()) and not vocabulary.is_function(node)
    ]
    # Version 1 doesn't say what the host had. It had all that the file needed, but perhaps not what was learned.
    is_from_file = bool(file) and id(plan) not in member.program.table.places
    for call, is_step in [call for step in steps for call in Checker(vocabulary.catalogue).node(step)]:
        if not vocabulary.is_function(call) and (is_from_file if had is None else call.full_name in had):
            if call.full_name not in member.actions:
                causes.append((call, f"the {'action' if is_step else 'function'} {call.key} is gone"))
            elif cause := wrong_count(actions.get(call.full_name), CallShape.of(call)):
                causes.append((call, cause))
    for node, cause in causes:
        what = "a handler" if plan is None else f"the plan {plan.trigger.operator}{written(plan.trigger.literal)}"
        raise SnapshotError(
            f"{member.name} is in the middle of {what}, which must finish as it was written, but {cause} "
            f"(once used at {file}:{node.line}); keep it registered until that plan has ended"
        )


def _losses(system: System, found: restoring.Match, before: Mapping[str, Holdings]) -> Iterator[str]:
    for name, holdings in before.items():
        if name in found.new_goals:
            yield from (f"[{name}] {each}" for each in (*not_posted(found.new_goals[name]), *holdings.losses()))
        elif name in system.agents:
            yield f"[{name}] it is not in the snapshot, so it starts afresh"


@contextmanager
def _traced_afresh(system: System) -> Iterator[None]:
    """A trace has an agent's state as changes to it, so it ends the old agent and starts on the restored one."""
    from bdi.trace.tracer import Tracer

    def let_go() -> dict[str, TraceWriter]:
        tracers = {name: found for name, each in system.registry.members.items() if (found := Tracer.attached_to(each))}
        for tracer in tracers.values():
            tracer.writer.unfollow(tracer)
        return {name: tracer.writer for name, tracer in tracers.items()}

    writers = let_go()
    try:
        yield
    finally:
        writers |= let_go()  # of the agents that the restore made
        for name, member in system.registry.members.items():
            if name in writers:
                writers[name].follow(member)


def system_of(agent: Agent) -> System:
    """Return the system that is saved for this agent. Any others in it must be agents that its plans created."""
    if agent.agent_host.is_closed:
        raise SnapshotError(f"{agent.name} has been closed; save before closing, and restore into a new agent")
    others = [each.name for each in agent.system.agents.values() if each is not agent and each.core.made_from is None]
    if others:
        raise SnapshotError(f"{agent.name} shares its system with {others[0]}, so use the System's own method")
    return agent.system


def save(system: System, path: str | os.PathLike[str]) -> None:
    """Write a snapshot to a file. Saves from several threads reach the disk in the order of their snapshots."""
    with ExitStack() as writing:
        with system.runner.lock:
            text = snapshot(system)
            writing.enter_context(system.save_lock)
        replace_file(path, text.encode())


@contextmanager
def _between_cycles(system: System) -> Iterator[None]:
    runner = system.runner
    with runner.lock:
        if system.world is not None:
            raise SnapshotError("a world's state can't be saved, so its agents have no snapshots")
        if runner.is_working or runner.is_busy:
            raise SnapshotError("a step is half done: use an async action for this, not a plain one or a subscriber")
        with runner.working():
            runner.read_inbox()
            if runner.stopping:
                raise SnapshotError("the agent is being paused or closed; wait until that is over")
            yield
