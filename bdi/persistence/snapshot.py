"""A snapshot: all of a system's records as one JSON document, with a version and a checksum."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from bdi.collector import collector_paused
from bdi.messaging.registry import AgentRegistry
from bdi.persistence import schema, version_1
from bdi.persistence.capturing import Writer
from bdi.persistence.fields import InvalidStateError
from bdi.persistence.terms import SnapshotError

FORMAT = "bdi snapshot"
FORMAT_VERSION = 2
NOT_A_PATH = "restore takes the text of a snapshot; for a file, pass Path(path).read_bytes()"
_LIKE_A_PATH = re.compile(r"[\w./\\~][\w./\\~: -]*")


@collector_paused()
def write(registry: AgentRegistry) -> str:
    """Make a snapshot, between two cycles. This changes nothing."""
    return snapshot_of(Writer().state(registry))


def snapshot_of(records: schema.SystemState) -> str:
    """Return the snapshot that has these records."""
    state = _canonical(_as_json(records))
    return f'{{"format":"{FORMAT}","version":{FORMAT_VERSION},"checksum":{zlib.crc32(state.encode())},"state":{state}}}'


def read(text: str | bytes) -> schema.SystemState:
    """Return the records in a snapshot of any version, or raise `SnapshotError`."""
    document = _document(text)
    state = document.get("state", {})
    if not _is_intact(text, state, document.get("checksum")):
        raise SnapshotError("the snapshot is damaged, or has been edited: its checksum doesn't match")
    with damage_reported(tuple):
        return schema.SystemState.model_validate(version_1.upgrade(state) if document["version"] == 1 else state)


def _is_intact(text: str | bytes, state: object, checksum: object) -> bool:
    """Return True if the checksum is that of the state as it stands in the text, or as it was first written."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    try:
        as_it_stands = data.partition(b',"state":')[2][:-1]
        return checksum == zlib.crc32(as_it_stands) != 0 or checksum == zlib.crc32(_canonical(state).encode())
    except RecursionError:
        return False


@contextmanager
def damage_reported(place: Callable[[], Iterable[object]]) -> Iterator[None]:
    """Turn any error into a `SnapshotError` that names the place in the records."""
    try:
        yield
    except SnapshotError:
        raise
    except Exception as error:
        path, cause = list(place()), _cause(error)
        if isinstance(error, ValidationError):
            path, cause = [*path, *error.errors()[0]["loc"]], error.errors()[0]["msg"]
        where = ".".join(["state", *[str(part)[:80] for part in path]])
        raise SnapshotError(f"the snapshot is damaged at {where}: {cause:.300}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing or unknown"
    if isinstance(error, IndexError):
        return "it refers to an entry that is not there"
    if isinstance(error, RecursionError):
        return "it is nested too deeply, or refers to itself"
    return str(error) if type(error) is InvalidStateError else f"a value is of the wrong kind ({error})"


def _document(text: str | bytes) -> dict[str, Any]:
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        start = text[:100] if isinstance(text, str) else text[:100].decode(errors="replace")
        if _LIKE_A_PATH.fullmatch(start):
            raise SnapshotError(f"{start!r} is not a snapshot: {NOT_A_PATH}") from None
        what = "the snapshot is cut short or damaged" if FORMAT in start else "this is not a snapshot, nor JSON"
        raise SnapshotError(f"{what}: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SnapshotError("this is JSON, but not a snapshot")
    if (version := document.get("version")) not in (1, FORMAT_VERSION):
        raise SnapshotError(f"the snapshot has format {version!r:.40}, and this bdi reads up to {FORMAT_VERSION}")
    return document


def _as_json(state: schema.SystemState) -> dict[str, Any]:
    """Return the records as data. Beliefs are data already, and copying a million of them would double the time."""
    data = state.model_dump(exclude_defaults=True, exclude={"agents": {"__all__": {"beliefs"}}})
    for name, agent in state.agents.items():
        data["agents"][name] |= {"beliefs": agent.beliefs} if agent.beliefs else {}
    return data


def _canonical(state: object) -> str:
    """Write JSON that is the same after a store has indented it, or reordered its keys."""
    return json.dumps(state, sort_keys=True, separators=(",", ":"), check_circular=False, default=schema.as_json)
