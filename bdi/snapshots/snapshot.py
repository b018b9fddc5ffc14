"""Making a snapshot of a system's agents, and restoring one."""

from __future__ import annotations

import json
import math
import re
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bdi.collector import collector_paused
from bdi.core.clocks import Clock, VirtualClock
from bdi.lifecycle.goal_index import goal_index
from bdi.messaging.member import Member
from bdi.messaging.registry import AgentRegistry
from bdi.model import InitialGoal
from bdi.snapshots import facts, mending, version_1
from bdi.snapshots.created_agents import file_for, folder_of
from bdi.snapshots.learned import as_loaded
from bdi.snapshots.outline import Outline, new_goals, outline
from bdi.snapshots.parts import attributes_of, set_attributes
from bdi.snapshots.places import digest
from bdi.snapshots.reading import Reader
from bdi.snapshots.soundness import Position, require, require_intentions, require_lines, require_timer
from bdi.snapshots.terms import SnapshotError
from bdi.snapshots.writing import Writer, is_hosts

FORMAT = "bdi snapshot"
FORMAT_VERSION = 2
NOT_A_PATH = "restore takes the text of a snapshot; for a file, pass Path(path).read_bytes()"
_LIKE_A_PATH = re.compile(r"[\w./\\~][\w./\\~: -]*")
_MIN_LIKENESS = 0.5


class Opened(NamedTuple):
    state: dict[str, Any]
    names: list[str]
    """Those that its agents have in this system."""
    new_goals: dict[str, list[InitialGoal]]
    """By agent: the initial goals that its program didn't have then."""
    notes: list[str]


class Restored(NamedTuple):
    members: list[Member]
    notes: list[str]
    """What could not go on as it was."""


def snapshot(registry: AgentRegistry) -> str:
    """Between two cycles. It changes nothing."""
    try:
        with collector_paused():
            state = _canonical(Writer(registry).write())
    except RecursionError:
        raise SnapshotError("a term is nested too deeply to be saved") from None
    return f'{{"format":"{FORMAT}","version":{FORMAT_VERSION},"checksum":{_checksum(state)},"state":{state}}}'


def opened(registry: AgentRegistry, text: str | bytes) -> Opened:
    """Raises `SnapshotError` if the text is not a snapshot of such agents. It changes nothing."""
    position = Position()
    with collector_paused():
        state = _state_in(text)
    with position.blamed():
        position.at("time")
        require(math.isfinite(state["time"]), "it is not a time")
        outlines = [Outline.read(each) for each in position.each(state, "outlines")]
        found = Opened(state, [], {}, [])
        for entry in position.each(state, "agents"):
            member = _counterpart(registry, entry, is_alone=len(state["agents"]) == 1)
            found.names.append(entry["name"] if member is None else member.name)
            if member is not None:
                then, program = outlines[entry["outline"]], as_loaded(member.program)
                found.notes.extend(_doubts(member, entry["name"], then.likeness(program.shared[outline])))
                found.new_goals[member.name] = new_goals(then, program)
    return found


def restore(registry: AgentRegistry, found: Opened, check: Callable[[Member, Container[str] | None], None]) -> Restored:
    """Raises `SnapshotError`, with the agents as they were, if the snapshot turns out to be unsound.

    `check` is given each agent, and the names that its host supplied then, and may raise `SnapshotError` too.
    """
    position, state = Position(), found.state
    with collector_paused(), position.blamed(), _undone_on_error(registry):
        members, notes = [], []
        for entry, name in zip(position.each(state, "agents"), found.names, strict=True):
            if name not in registry.members:
                file, is_old = file_for(entry["made from"], _folders(registry, found))
                registry.add_offspring(next(iter(registry.members.values())), name, file)
                notes += [f"[{name}] its file is not in this release, so it keeps {file}"] * is_old
            members.append(registry.members[name])
        reader = _read(registry, members, state, position)
        for entry, member in zip(position.each(state, "agents"), members, strict=True):
            is_same = entry["program"] == as_loaded(member.program).shared[digest]
            check(member, entry.get("host names", () if is_same else None))
        catch_up(registry.scheduler.clock, found)
        for number, entry in enumerate(position.each(state, "agents")):
            notes += _mend(members[number], number, entry, reader, state["outlines"][entry["outline"]])
    restored = set(members)
    for member in [each for each in registry.members.values() if each not in restored]:
        if member.made_from is not None or member.name in registry.departed:
            registry.remove(member)
    return Restored(members, notes)


def _folders(registry: AgentRegistry, found: Opened) -> Iterator[tuple[str | None, str]]:
    """Yield the folder of each of the host's agents, then and now."""
    for entry, name in zip(found.state["agents"], found.names, strict=True):
        if entry["made from"] is None and (now := folder_of(registry.members[name])):
            yield entry.get("folder"), now


def catch_up(clock: Clock, found: Opened) -> None:
    if isinstance(clock, VirtualClock):
        clock.wait_until(found.state["time"], threading.Event())


def _state_in(text: str | bytes) -> dict[str, Any]:
    try:
        outer = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        start = text[:100] if isinstance(text, str) else text[:100].decode(errors="replace")
        if _LIKE_A_PATH.fullmatch(start):
            raise SnapshotError(f"{start!r} is not a snapshot: {NOT_A_PATH}") from None
        what = "the snapshot is cut short or damaged" if FORMAT in start else "this is not a snapshot, nor JSON"
        raise SnapshotError(f"{what}: {error}") from None
    if not isinstance(outer, dict) or outer.get("format") != FORMAT:
        raise SnapshotError("this is JSON, but not a snapshot")
    if outer.get("version") not in (1, FORMAT_VERSION):
        raise SnapshotError(
            f"the snapshot has format {outer.get('version')!r:.40}, and this bdi reads up to {FORMAT_VERSION}"
        )
    state: dict[str, Any] = outer.get("state", {})
    try:
        is_intact = outer.get("checksum") == _checksum(_canonical(state))
    except RecursionError:
        is_intact = False
    if not is_intact:
        raise SnapshotError("the snapshot is damaged, or has been edited: its checksum doesn't match")
    if outer["version"] == 1:
        with Position().blamed():
            version_1.upgrade(state)
    return state


def _canonical(state: object) -> str:
    """The same for a snapshot that has been through a store that indents JSON or reorders its keys."""
    return json.dumps(state, sort_keys=True, separators=(",", ":"), check_circular=False)


def _checksum(state: str) -> int:
    return zlib.crc32(state.encode())


def _counterpart(registry: AgentRegistry, entry: dict[str, Any], *, is_alone: bool) -> Member | None:
    """None for an agent that a plan made, and that has to be made again."""
    present = registry.members
    if is_alone and len(present) == 1 and entry["made from"] is None:
        return next(iter(present.values()))
    if entry["name"] not in present and (entry["made from"] is None or not present):
        raise SnapshotError(f"the snapshot has an agent named {entry['name']}, and the system has none")
    return present.get(entry["name"])


def _doubts(member: Member, name_then: str, likeness: float) -> Iterator[str]:
    if not likeness and member.name != name_then:
        raise SnapshotError(
            f"the snapshot is of {name_then}, whose program has no plan, goal or belief in common with {member.name}'s"
        )
    if likeness < _MIN_LIKENESS:
        share = "few" if likeness else "none"
        yield f"[{member.name}] the snapshot may be of another program: the two share {share} of their names"


def _read(registry: AgentRegistry, members: list[Member], state: dict[str, Any], position: Position) -> Reader:
    scheduler = registry.scheduler
    restored = set(members)
    others = [member for member in scheduler.awake if member not in restored]
    timers = [timer for timer in scheduler.pending() if is_hosts(timer.callback)]
    reader = Reader(registry, members, state, position)
    reader.read()
    saved = [require_timer(reader.value(written)) for written in position.each(state, "timers")]
    # In order of time, a list is a heap.
    timers = sorted([*saved, *timers], key=lambda timer: timer.time)
    scheduler._timers = [(timer.time, next(scheduler._serial), timer) for timer in timers]
    scheduler.awake = [*[members[int(place)] for place in position.each(state, "awake")], *others]
    position.at("is stopped")
    scheduler._cancelled, scheduler.is_stopped = 0, bool(state["is stopped"])
    for _, member in zip(position.each(state, "agents"), members, strict=True):
        require_intentions(member)
        require_lines(member)
        if member.watchers:
            goal_index(member)
    return reader


def _mend(member: Member, number: int, entry: dict[str, Any], reader: Reader, written: dict[str, Any]) -> list[str]:
    program, then = as_loaded(member.program), Outline.read(written)
    has_lifecycle = member.engine is not None
    if entry["program"] != as_loaded(member.program).shared[digest]:
        mending.look_at_everything(member, reader.records_of(number))
    stated = version_1.stated_facts(member, program, then) if then.facts is None else then.facts
    found = [*mending.changed_declarations(reader.places[number]), *mending.fail_lost_actions(member)]
    found += facts.apply_edits(member, program, stated)
    if member.engine is not None and has_lifecycle:
        member.engine.generator.rebuild()
    return [f"[{member.name}] {note}" for note in found]


@contextmanager
def _undone_on_error(registry: AgentRegistry) -> Iterator[None]:
    """Restoring replaces their collections and never changes one, so their attributes are all there is to keep."""
    before = dict(registry.members)
    parts = [registry, registry.directory, registry.scheduler, *before.values()]
    if isinstance(registry.scheduler.clock, VirtualClock):
        parts.append(registry.scheduler.clock)
    kept = [(each, attributes_of(each)) for each in parts]
    registry.scheduler.awake, registry.scheduler._timers = (
        list(registry.scheduler.awake),
        list(registry.scheduler._timers),
    )
    try:
        yield
    except Exception:
        for member in [member for name, member in registry.members.items() if name not in before]:
            registry.remove(member)
        for each, attributes in kept:
            set_attributes(each, attributes)
        raise
