"""Making a snapshot of a system's agents, and restoring one."""

from __future__ import annotations

import json
import math
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bdi.collector import collector_paused
from bdi.execution.clocks import VirtualClock
from bdi.snapshots import mending
from bdi.snapshots.learned import as_loaded
from bdi.snapshots.parts import attributes_of, set_attributes
from bdi.snapshots.places import digest
from bdi.snapshots.reading import Reader
from bdi.snapshots.soundness import Position, require, require_intentions, require_timer
from bdi.snapshots.terms import SnapshotError
from bdi.snapshots.writing import Writer, is_hosts
from bdi.society.member import Member
from bdi.society.society import Society

FORMAT = "bdi snapshot"
FORMAT_VERSION = 1


class Restored(NamedTuple):
    members: list[Member]
    notes: list[str]
    """What could not go on as it was."""


def snapshot(society: Society) -> str:
    """Between two cycles. It changes nothing."""
    try:
        with collector_paused():
            state = _canonical(Writer(society).write())
    except RecursionError:
        raise SnapshotError("a term is nested too deeply to be saved") from None
    return f'{{"format":"{FORMAT}","version":{FORMAT_VERSION},"checksum":{_checksum(state)},"state":{state}}}'


def restore(society: Society, text: str | bytes) -> Restored:
    """Raises `SnapshotError`, with the agents as they were, if the text is not a snapshot of such agents."""
    position = Position()
    with collector_paused():
        state = _opened(text)
        with position.blamed(), _undone_on_error(society):
            position.at("agents")
            members = _members_for(society, state["agents"])
            reader = _read(society, members, state, position)
            if isinstance(society.scheduler.clock, VirtualClock):
                society.scheduler.clock.wait_until(state["time"], threading.Event())
            entries = enumerate(position.each(state, "agents"))
            notes = [note for number, entry in entries for note in _mend(members[number], number, entry, reader)]
    restored = set(members)
    for member in [each for each in society.members.values() if each not in restored]:
        if member.made_from is not None or member.name in society.departed:
            society.remove(member)
    return Restored(members, notes)


def _opened(text: str | bytes) -> dict[str, Any]:
    try:
        outer = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        start = text[:100] if isinstance(text, str) else text[:100].decode(errors="replace")
        what = "the snapshot is cut short or damaged" if FORMAT in start else "this is not a snapshot, nor JSON"
        raise SnapshotError(f"{what}: {error}") from None
    if not isinstance(outer, dict) or outer.get("format") != FORMAT:
        raise SnapshotError("this is JSON, but not a snapshot")
    if outer.get("version") != FORMAT_VERSION:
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
    return state


def _canonical(state: object) -> str:
    """The same for a snapshot that has been through a store that indents JSON or reorders its keys."""
    return json.dumps(state, sort_keys=True, separators=(",", ":"), check_circular=False)


def _checksum(state: str) -> int:
    return zlib.crc32(state.encode())


def _members_for(society: Society, entries: list[dict[str, Any]]) -> list[Member]:
    present = society.members
    if len(entries) == len(present) == 1 and entries[0]["made from"] is None:
        return list(present.values())
    for entry in entries:
        if entry["name"] in present:
            continue
        if entry["made from"] is None or not present:
            raise SnapshotError(f"the snapshot has an agent named {entry['name']}, and the system has none")
        society.add_offspring(next(iter(present.values())), entry["name"], entry["made from"] or None)
    return [present[entry["name"]] for entry in entries]


def _read(society: Society, members: list[Member], state: dict[str, Any], position: Position) -> Reader:
    scheduler = society.scheduler
    restored = set(members)
    others = [member for member in scheduler.awake if member not in restored]
    timers = [timer for timer in scheduler.pending() if is_hosts(timer.callback)]
    reader = Reader(society, members, state, position)
    reader.read()
    saved = [require_timer(reader.value(written)) for written in position.each(state, "timers")]
    # In order of time, a list is a heap.
    timers = sorted([*saved, *timers], key=lambda timer: timer.time)
    scheduler._timers = [(timer.time, next(scheduler._serial), timer) for timer in timers]
    scheduler.awake = [*[members[int(place)] for place in position.each(state, "awake")], *others]
    position.at("time")
    scheduler._cancelled, scheduler.is_stopped = 0, bool(state["is stopped"])
    require(math.isfinite(state["time"]), "it is not a time")
    for _, member in zip(position.each(state, "agents"), members, strict=True):
        require_intentions(member)
    return reader


def _mend(member: Member, number: int, entry: dict[str, Any], reader: Reader) -> list[str]:
    if entry["program"] != as_loaded(member.program).shared[digest]:
        mending.look_at_everything(member, reader.records_of(number))
    found = [*mending.choose_afresh(member, reader.places[number]), *mending.fail_lost_actions(member)]
    return [f"[{member.name}] {note}" for note in found]


@contextmanager
def _undone_on_error(society: Society) -> Iterator[None]:
    """Restoring replaces their collections and never changes one, so their attributes are all there is to keep."""
    before = dict(society.members)
    parts = [society, society.directory, society.scheduler, *before.values()]
    if isinstance(society.scheduler.clock, VirtualClock):
        parts.append(society.scheduler.clock)
    kept = [(each, attributes_of(each)) for each in parts]
    society.scheduler.awake, society.scheduler._timers = list(society.scheduler.awake), list(society.scheduler._timers)
    try:
        yield
    except Exception:
        for member in [member for name, member in society.members.items() if name not in before]:
            society.remove(member)
        for each, attributes in kept:
            set_attributes(each, attributes)
        raise
