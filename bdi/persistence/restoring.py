"""Replaces the state of a system's agents with that in some records, or else leaves them as they were."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from bdi.collector import collector_paused
from bdi.core.agent_core import AgentCore
from bdi.core.clocks import Clock, VirtualClock
from bdi.core.failure import Failure
from bdi.core.scheduler import Timer
from bdi.messaging.mailbox import MemberCore, add_parts
from bdi.messaging.registry import AgentRegistry
from bdi.model import InitialGoal, LoadError
from bdi.persistence import edits, fields, schema
from bdi.persistence.agent_files import file_for, folder_of
from bdi.persistence.fields import as_kind, load, require
from bdi.persistence.learned import as_loaded
from bdi.persistence.reading import AgentReader, Reader, StepCheck
from bdi.persistence.reading_goals import GoalReader, link_agents, link_waiting_intentions
from bdi.persistence.reading_intentions import IntentionReader, end_lost_actions
from bdi.persistence.snapshot import damage_reported
from bdi.persistence.terms import SnapshotError
from bdi.persistence.watches import rebuild_watches
from bdi.stdlib import control

_GIVEN_BY_HOST = ("functions", "actions", "repeatable", "observers", "examine", "made_from")
_MIN_LIKENESS = 0.5


class Match(NamedTuple):
    """How the agents in some records fit those of a system."""

    state: schema.SystemState
    names: dict[str, str]
    """For each saved agent, its name in this system."""
    new_goals: dict[str, list[InitialGoal]]
    """By agent, the initial goals that its program didn't have then."""
    notes: list[str]


def match(registry: AgentRegistry, state: schema.SystemState) -> Match:
    """Raise `SnapshotError` unless the records are of such agents. Change nothing."""
    found, present = Match(state, {}, {}, []), registry.members
    with damage_reported(lambda: ("system", "agents")):
        require(sorted(state.system.agents) == sorted(state.agents), "they are not the agents that have records")
        outlines = {name: _outline(state, name) for name in state.agents}
    for name in state.system.agents:
        is_hosts = state.agents[name].program.file is None
        member = (
            next(iter(present.values())) if is_hosts and len(state.agents) == len(present) == 1 else present.get(name)
        )
        if member is None and (is_hosts or not present):
            raise SnapshotError(f"the snapshot has an agent named {name}, and the system has none")
        found.names[name] = name if member is None else member.name
        if member is not None:
            program = as_loaded(member.program)
            found.notes.extend(_doubts(member, name, edits.likeness(outlines[name], program.shared[edits.outline])))
            found.new_goals[member.name] = edits.new_goals(outlines[name], program)
    return found


def restore(registry: AgentRegistry, found: Match, check: StepCheck) -> tuple[list[MemberCore], list[str]]:
    """Return the restored agents, and notes on what could not go on as it was.

    Raise `SnapshotError`, with the agents as they were, if the records are unsound or `check` raises it.
    """
    state, reader, notes = found.state, Reader(found.state, check), list[str]()
    with collector_paused(), _undone_on_error(registry), damage_reported(lambda: reader.place):
        members = {name: _member(registry, found, name, notes) for name in found.names}
        restored = dict.fromkeys(members.values())
        others = [each for each in registry.scheduler.awake if each not in restored]
        absent = [each for each in registry.members.values() if each not in restored]
        gone = [each for each in absent if each.made_from is not None or each.name in state.system.departed]
        for name in [each.name for each in absent if each not in gone and each.dirty_peers is not None]:
            raise SnapshotError(f"{name} is not in the snapshot, and has begun to share resources; add it later")
        hosts_timers = _clear(registry, [*restored, *gone])
        readers = [AgentReader(reader, member, name, state.agents[name]) for name, member in members.items()]
        lifecycles = dict(zip(members, map(_read_agent, readers), strict=True))
        link_agents(reader, state.system, {name: each for name, each in lifecycles.items() if each is not None})
        goals = [{} if each is None else each.goals for each in lifecycles.values()]
        _read_system(registry, state, reader, members)
        for timer in hosts_timers:
            registry.scheduler.add_again(timer)
        outlines = [_outline(state, name) for name in members]
        are_edited = [
            then.digest != as_loaded(each.member.program).shared[edits.outline].digest
            for each, then in zip(readers, outlines, strict=True)
        ]
        errors = [
            rebuild_watches(each, its_goals, state.system.time, is_edited=is_edited)
            for each, its_goals, is_edited in zip(readers, goals, are_edited, strict=True)
        ]
        _wake(registry, state, members, others)
    catch_up(registry.scheduler.clock, state)
    for member in (*restored, *gone):
        if (hook := member.observers.restored) is not None:
            hook(member)
    for each, then, its_errors in zip(readers, outlines, errors, strict=True):
        notes += [f"[{each.member.name}] {note}" for note in _reconcile(each, then, its_errors)]
    for member in gone:
        registry.remove(member)
    registry.departed = list(state.system.departed)
    return list(members.values()), notes


def forget_all(registry: AgentRegistry) -> None:
    """Put the host's agents back as they were when it made them, and remove those that plans created."""
    members = list(registry.members.values())
    for timer in _clear(registry, members):
        registry.scheduler.add_again(timer)
    for member in members:
        if member.made_from is not None:
            registry.remove(member)


def catch_up(clock: Clock, state: schema.SystemState) -> None:
    """Move a virtual clock that is behind on to the time of the records."""
    if isinstance(clock, VirtualClock):
        clock.wait_until(state.system.time, threading.Event())


def _outline(state: schema.SystemState, name: str) -> schema.OutlineRecord:
    outline = state.definitions[state.agents[name].program.outline]
    return as_kind(outline, schema.OutlineRecord, f"{name} has no outline of its program")


def _doubts(member: MemberCore, name_then: str, likeness: float) -> Iterator[str]:
    if not likeness and member.name != name_then:
        raise SnapshotError(
            f"the snapshot is of {name_then}, whose program has no plan, goal or belief in common with {member.name}'s"
        )
    if likeness < _MIN_LIKENESS:
        share = "few" if likeness else "none"
        yield f"[{member.name}] the snapshot may be of another program: the two share {share} of their names"


def _member(registry: AgentRegistry, found: Match, name: str, notes: list[str]) -> MemberCore:
    """Return the agent for a saved one. One that a plan created is made again, with its creator's actions."""
    if found.names[name] in registry.members:
        return registry.members[found.names[name]]
    programs = {found.names[each]: agent.program for each, agent in found.state.agents.items()}
    hosts = [each for each in registry.members.values() if each.made_from is None] or [*registry.members.values()]
    for original in [each for each in hosts if each.name in programs]:
        if (programs[name].file or "").startswith("<") and programs[original.name].outline == programs[name].outline:
            # It is a clone of an agent that has no file.
            twin = registry.add_offspring(original, name, None)
            twin.use(as_loaded(original.program))
            return twin
    folders = [(programs[each.name].folder, folder_of(each)) for each in hosts if each.name in programs]
    file, is_left_behind = file_for(programs[name].file or "", [(then, now) for then, now in folders if now])
    if is_left_behind:
        notes.append(f"[{name}] its file is not in this release, so it keeps {file}")
    creator = max(hosts, key=lambda each: len(each.actions.keys() & (programs[name].host_names or ())))
    try:
        return registry.add_offspring(creator, name, file)
    except LoadError as error:
        raise SnapshotError(f"an agent in the snapshot can't be made again: {error}") from None


def _clear(registry: AgentRegistry, members: list[MemberCore]) -> list[Timer]:
    """Make the agents blank. Return the host's own timers, which a restore leaves alone."""
    timers = [timer for timer in registry.scheduler.pending() if _is_hosts(timer)]
    registry.scheduler.clear()
    registry.scheduler.sharing_group = None
    registry.clear()
    for member in members:
        _make_blank(member)
    return timers


def _make_blank(member: MemberCore) -> None:
    """Reset an agent in place, with new parts, and keep only what the host has given it."""
    given, mailbox = {name: getattr(member, name) for name in _GIVEN_BY_HOST}, member.mailbox
    AgentCore.__init__(member, member.name, as_loaded(member.program), member.scheduler, member.seed)
    add_parts(member, mailbox.registry)
    member.mailbox.accepts, member.has_extras = mailbox.accepts, True  # its state may need any of them
    for name, value in given.items():
        setattr(member, name, value)


def _is_hosts(timer: Timer) -> bool:
    return getattr(timer.callback, "__module__", "").startswith("bdi.host")


def _read_agent(reader: AgentReader) -> GoalReader | None:
    reader.read()
    intentions, state = IntentionReader(reader), reader.state
    intentions.read()
    lifecycle = None
    if state.lifecycle is None:
        reader.at("lifecycle")
        handlers = any(each.handler for each in state.intentions.values())
        require(not (state.goals or state.motives or state.cues or state.moves or handlers), "it is missing")
        link_waiting_intentions(reader, {})
    else:
        lifecycle = GoalReader(reader)
        lifecycle.read(state.lifecycle)
    intentions.queue()
    reader.read_failed_goals()
    reader.read_named_goals({} if lifecycle is None else lifecycle.goals)
    reader.shared.orders.update(cue.order for cue in state.cues.values())
    return lifecycle


def _read_system(
    registry: AgentRegistry, state: schema.SystemState, reader: Reader, members: dict[str, MemberCore]
) -> None:
    scheduler = registry.scheduler
    own_salt = registry.key_salt
    load(registry, state.system, fields.REGISTRY)
    registry.key_salt = registry.key_salt or own_salt
    first_names = {member.name: registry.first_names.get(name, name) for name, member in members.items()}
    registry.first_names = {name: first for name, first in first_names.items() if name != first}
    registry.departed, scheduler.is_stopped = list(state.system.departed), state.system.is_stopped
    scheduler.last_shared_goal = state.system.last_shared_goal
    for name, service in reader.each(state.services, "services"):
        for table, names in (("providers", service.providers), ("subscribers", service.subscribers)):
            for agent in names:
                registry.directory._add(getattr(registry.directory, table), members[agent].name, name)
    for order, timer in reader.each(state.timers, "timers"):
        require(timer.kind == "stop", "only an agent can have such a timer")
        reader.timer(scheduler, schema.AlarmRecord(time=timer.time, order=order), control._stop, scheduler)
    registry.waits.rebuild()
    scheduler.serial = count(max(reader.orders) + 1)


def _wake(
    registry: AgentRegistry, state: schema.SystemState, members: dict[str, MemberCore], others: list[Any]
) -> None:
    """Put the agents that were awake in line, in the order that they were in, and any other that has work."""
    registry.scheduler.awake = []
    for name, member in members.items():
        engine, member.is_awake = member.lifecycle.engine, False
        member.is_dirty = state.agents[name].agent.has_changes or bool(
            member.stale_waits or (engine and engine.has_work)
        )
        if member.dirty_peers is not None:
            member.dirty_peers[member] = None
    busy = [each for each in members.values() if each.is_dirty or each.runnable or each.mailbox.unread]
    for member in (*[members[name] for name in state.system.awake], *busy):
        registry.scheduler.wake(member)
    registry.scheduler.awake += others


def _reconcile(reader: AgentReader, then: schema.OutlineRecord, errors: list[Exception]) -> Iterator[str]:
    """Deal with what can't go on as it was, and yield the notes."""
    member = reader.member
    if any(goal.is_generated for goal in member.program.library.goals) and member.is_alive:
        member.lifecycle.ensure_engine()
    for error in errors:
        member.report(Failure.of(error))
    for key in dict.fromkeys(goal.declaration for goal in reader.state.goals.values()):
        if (goal := reader.definitions.changed_goals.get(key)) is not None:
            place = f"{goal.file}:{goal.line}"
            yield f"the declaration of {goal.head.name} (once {place}) has changed; its live goals keep the old one"
    yield from end_lost_actions(reader)
    yield from edits.apply_edited_facts(member, then, reader.state.program)


@contextmanager
def _undone_on_error(registry: AgentRegistry) -> Iterator[None]:
    """Put the agents back as they were if reading fails. Reading replaces their collections, and never changes one."""
    before, scheduler = dict(registry.members), registry.scheduler
    slots = [name for kind in AgentCore.__mro__ for name in vars(kind).get("__slots__", ())]
    kept: list[tuple[object, dict[str, Any]]] = [(each, dict(vars(each))) for each in (registry, scheduler)]
    kept += [(each, {name: getattr(each, name) for name in slots}) for each in before.values()]
    scheduler.awake, scheduler.timers = list(scheduler.awake), list(scheduler.timers)
    try:
        yield
    except Exception:
        for member in [member for name, member in registry.members.items() if name not in before]:
            _make_blank(member)
            member.made_from = ""
            registry.remove(member)
        for each, attributes in kept:
            for name, value in attributes.items():
                setattr(each, name, value)
        raise
