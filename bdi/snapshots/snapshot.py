"""Making a snapshot of a system's agents, and restoring one."""

from __future__ import annotations

import gc
import json
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bdi.execution.clocks import VirtualClock
from bdi.model import LoadError
from bdi.snapshots import mending
from bdi.snapshots.learned import as_loaded
from bdi.snapshots.parts import attributes_of, set_attributes
from bdi.snapshots.places import fingerprint
from bdi.snapshots.reading import Reader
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
        with _collector_paused():
            state = _canonical(Writer(society).write())
    except RecursionError:
        raise SnapshotError("a term is nested too deeply to be saved") from None
    return f'{{"format":"{FORMAT}","version":{FORMAT_VERSION},"checksum":{_checksum(state)},"state":{state}}}'


def restore(society: Society, text: str | bytes) -> Restored:
    """Raises `SnapshotError`, with the agents as they were, if the text is not a snapshot of such agents."""
    with _collector_paused():
        state = _opened(text)
        try:
            with _undone_on_error(society):
                members = _members_for(society, state)
                reader = _read(society, members, state)
        except LoadError as error:
            raise SnapshotError(f"an agent in the snapshot can't be made again: {error}") from None
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise SnapshotError(f"the snapshot is damaged: {type(error).__name__}: {error}") from error
    notes: list[str] = []
    for number, member in enumerate(members):
        if state["agents"][number]["program"] != as_loaded(member.program).shared[fingerprint]:
            mending.look_at_everything(member, reader.records_of(number))
        found = [*mending.choose_afresh(member, reader.places[number]), *mending.fail_lost_actions(member)]
        notes += [f"[{member.name}] {note}" for note in found]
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
            f"the snapshot has format {outer.get('version')}, and this bdi reads up to {FORMAT_VERSION}"
        )
    state: dict[str, Any] = outer.get("state", {})
    if outer.get("checksum") != _checksum(_canonical(state)):
        raise SnapshotError("the snapshot is damaged, or has been edited: its checksum doesn't match")
    return state


def _canonical(state: object) -> str:
    """The same for a snapshot that has been through a store that indents JSON or reorders its keys."""
    return json.dumps(state, sort_keys=True, separators=(",", ":"), check_circular=False)


def _checksum(state: str) -> int:
    return zlib.crc32(state.encode())


def _members_for(society: Society, state: dict[str, Any]) -> list[Member]:
    entries, present = state["agents"], society.members
    if len(entries) == len(present) == 1 and entries[0]["made from"] is None:
        return list(present.values())
    for entry in entries:
        if entry["name"] in present:
            continue
        if entry["made from"] is None or not present:
            raise SnapshotError(f"the snapshot has an agent named {entry['name']}, and the system has none")
        society.add_offspring(next(iter(present.values())), entry["name"], entry["made from"] or None)
    return [present[entry["name"]] for entry in entries]


def _read(society: Society, members: list[Member], state: dict[str, Any]) -> Reader:
    scheduler = society.scheduler
    restored = set(members)
    others = [member for member in scheduler.awake if member not in restored]
    hosts = [timer for *_, timer in sorted(scheduler._timers) if timer.callback and is_hosts(timer.callback)]
    reader = Reader(society, members, state)
    reader.read()
    # In order of time, a list is a heap.
    timers = sorted([*reader.value(state["timers"]), *hosts], key=lambda timer: timer.time)
    scheduler._timers = [(timer.time, next(scheduler._serial), timer) for timer in timers]
    scheduler._cancelled, scheduler.is_stopped = 0, state["is stopped"]
    scheduler.awake = [*[members[int(place)] for place in state["awake"]], *others]
    if isinstance(scheduler.clock, VirtualClock):
        scheduler.clock.wait_until(state["time"], threading.Event())
    return reader


@contextmanager
def _undone_on_error(society: Society) -> Iterator[None]:
    """Restoring replaces their collections and never changes one, so their attributes are all there is to keep."""
    before = dict(society.members)
    kept = [(each, attributes_of(each)) for each in (society, society.directory, society.scheduler, *before.values())]
    society.scheduler.awake, society.scheduler._timers = list(society.scheduler.awake), list(society.scheduler._timers)
    try:
        yield
    except Exception:
        for member in [member for name, member in society.members.items() if name not in before]:
            society.remove(member)
        for each, attributes in kept:
            set_attributes(each, attributes)
        raise


@contextmanager
def _collector_paused() -> Iterator[None]:
    """None of the millions of objects made here is garbage, and looking through them would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
