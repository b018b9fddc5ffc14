"""Checks the fields of a trace's records, and words the errors for damaged ones."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from bdi.lifecycle.states import State
from bdi.trace.state_records import Data

_NUMBER = (int, float)
_FIELDS: dict[str, dict[str, tuple[type, ...]]] = {
    "start": {"began": _NUMBER},
    "program": {"id": (int,)},
    "belief": {"change": (str,), "belief": (str,)},
    "goal": {"goal": (str,), "id": (int,), "to": (str,), "reason": (dict,)},
    "decision": {"goal": (str,), "id": (int,), "reason": (dict,)},
    "standing": {"id": (int,)},
    "intention": {"id": (int,), "status": (str,)},
    "posted": {"goal": (str,), "intention": (int,), "by": (str,)},
    "action": {"action": (str,)},
    "print": {"text": (str,)},
    "message": {"receiver": (str,), "performative": (str,), "content": (str,)},
    "step_failed": {"error": (str,), "message": (str,), "stack": (list,)},
    "failure": {"error": (str,), "message": (str,)},
    "input": {"input": (str,)},
    "world": {"height": (int,), "lines": (dict,)},
}
_WANTED = {int: "a whole number", float: "a number", str: "text", dict: "an object", list: "a list"}
_STATES = frozenset(State)
MAX_TIME = 1e300
_EARLIEST_UNIX_TIME = 1e9
_LATEST_UNIX_TIME = 3e10
SIGNS_OF_DAMAGE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, AssertionError, RecursionError)
"""What reading the parts of a record raises, if they are not as a writer makes them."""


class TraceError(ValueError):
    """A file can't be read as a trace. The message has the place and the cause."""


def origin_of(began: float) -> float:
    """Return the time that is shown as t=0: the start of a run on the real clock, and otherwise 0."""
    return began if began > _EARLIEST_UNIX_TIME else 0


def is_date(number: float, now: float) -> bool:
    """Return True if both the number and the clock's time look like Unix times."""
    return bool(origin_of(now)) and _EARLIEST_UNIX_TIME < number < _LATEST_UNIX_TIME


def show_time(time: float, began: float) -> str:
    """Format a time of a run that began at `began`: as a local date on the real clock, and otherwise as `t=1.5`."""
    if origin_of(began) and 0 < time < _LATEST_UNIX_TIME:
        moment = datetime.fromtimestamp(round(time, 3), UTC).astimezone()
        return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds")
    return f"t={round(time, 3) + 0.0:.12g}"


def fault_in(record: Data) -> str | None:
    """Say what is wrong with the fields that readers rely on in a record, or return None."""
    kind = record["kind"]
    for name, types in _FIELDS.get(kind, {}).items():
        if type(record.get(name)) not in types:
            return f"a record's {name!r} must be {_WANTED[types[-1]]}" if name in record else f"a record lacks {name!r}"
    if type(record.get("intention", 0)) is not int:
        return "a record's 'intention' must be a whole number"
    if kind == "goal" and record["to"] not in _STATES:
        return f"{record['to'][:40]!r} is not a state of a goal"
    if kind == "start" and not abs(record["began"]) < MAX_TIME:
        return "a record's 'began' must be a time"
    return None


def fault_in_header(header: Data) -> str | None:
    """Say what is wrong with the fields that `bdi run` puts in a header, or return None."""
    for name in ("files", "set", "believe") if "files" in header and "believe" in header else ():
        if type(header.get(name)) is not list or any(type(item) is not str for item in header[name]):
            return f"the header's {name!r} must be a list of texts"
    if type(header.get("seed", 0)) is not int and ("inputs" in header or "believe" in header):
        return "the header's 'seed' must be a whole number"
    if "inputs" in header and "zone" in header and not _is_zone(header["zone"]):
        return "the header's 'zone' must be a list of times, each with an offset from UTC in seconds"
    return None


def _is_zone(offsets: object) -> bool:
    if not (isinstance(offsets, list) and 0 < len(offsets) < 256):
        return False
    are_pairs = all(isinstance(each, list) and list(map(type, each)) == [int, int] for each in offsets)
    return are_pairs and all(abs(time) < _LATEST_UNIX_TIME and abs(offset) < 86_400 for time, offset in offsets)


def damaged(place: str, error: Exception) -> TraceError:
    """Return the `TraceError` for an error that reading the record at `place` raised."""
    if isinstance(error, TraceError):
        return error
    cause = f"a record lacks {error}" if isinstance(error, KeyError) else "a field has a value of the wrong kind"
    return TraceError(f"{place}: the trace is damaged: {cause}")


@contextmanager
def damage_reported(place: str) -> Iterator[None]:
    """Within the block, turn the errors that a damaged record causes into `TraceError`."""
    try:
        yield
    except SIGNS_OF_DAMAGE as error:
        raise damaged(place, error) from error
