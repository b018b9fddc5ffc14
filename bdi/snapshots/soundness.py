"""Checks on what a snapshot holds. The checksum catches accidents; these are for one that a program has altered."""

from __future__ import annotations

import math
import traceback
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from pydantic import ValidationError

from bdi.compiler import frames
from bdi.core.intention import Intention, Wait
from bdi.core.scheduler import Timer
from bdi.messaging.member import Member
from bdi.model import LoadError
from bdi.snapshots.terms import SnapshotError

_COLLECTIONS = (dict, list, set, deque)
_NUMBERS = (int, float)
_LIBRARIES = ("networkx", "pydantic", "transitions")
_SLIPS = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
_ENGINE = ("bdi.beliefs", "bdi.compiler", "bdi.core", "bdi.lifecycle", "bdi.messaging", "bdi.stdlib", "bdi.terms")


class Position:
    """The path in the JSON of what is being read, for an error to name."""

    def __init__(self) -> None:
        self._section = "state"
        self._key: object = None

    def at(self, section: str, key: object = None) -> None:
        self._section, self._key = f"state.{section}", key

    def each(self, state: dict[str, Any], section: str) -> Iterator[Any]:
        """The entries of an array, or the pairs of an object."""
        self.at(section)
        entries = state[section]
        for self._key, entry in entries.items() if isinstance(entries, dict) else enumerate(entries):
            yield (self._key, entry) if isinstance(entries, dict) else entry

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except SnapshotError:
            raise
        except LoadError as error:
            raise SnapshotError(f"an agent in the snapshot can't be made again: {error}") from None
        except Exception as error:
            where = self._section + ("" if self._key is None else f"[{self._key!r:.80}]")
            raise SnapshotError(f"the snapshot is damaged at {where}: {_cause(error):.300}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"in a {error.title.lower()}, {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, KeyError):
        return f"{error} is missing or unknown"
    if isinstance(error, IndexError):
        return "it refers to an entry that is not there"
    if isinstance(error, RecursionError):
        return "it is nested too deeply, or refers to itself"
    return str(error) if type(error) is UnsoundError else f"a value is of the wrong kind ({error})"


def blame_snapshot(error: Exception) -> None:
    """For restored agents. Parts of a snapshot that contradict each other show only when the engine uses them."""
    called = [(frame.f_globals.get("__name__", ""), frame) for frame, _ in traceback.walk_tb(error.__traceback__)]
    module, frame = next(each for each in reversed(called) if not each[0].startswith(_LIBRARIES))
    if isinstance(error, _SLIPS) and module.startswith(_ENGINE):
        raise SnapshotError(
            f"the restored agents can't go on, in {frame.f_code.co_qualname}: {error!r:.200}. "
            "Either a program altered their snapshot and its checksum, or this is a fault in bdi"
        ) from error


class UnsoundError(ValueError):
    """Its message is the whole cause."""


def require(holds: object, cause: str) -> None:
    if not holds:
        raise UnsoundError(cause)


def require_fields(given: Collection[str], wanted: Collection[str]) -> None:
    for field in wanted:
        if field not in given:
            raise KeyError(field)


def require_like_blank(part: object, field: str, value: object) -> None:
    """What starts as a number, a flag or a collection stays one."""
    if not hasattr(part, field):
        raise KeyError(field)
    kind = type(getattr(part, field))
    if kind in _NUMBERS:
        require(type(value) in _NUMBERS, f"{field} must be a number")
    elif kind is bool or kind in _COLLECTIONS:
        require(type(value) is kind, f"{field} must be a {kind.__name__}")


def require_frame(frame: Any) -> None:
    """Given that those under it are sound."""
    require(_is_frame(frame) and _is_frame(frame[1]), "a frame must have a place and a caller")
    event, site = frames.event_of(frame), frames.site_of(frame)
    require(event is None or (len(frame) == 3 + event.arity and type(frame[2]) is tuple), "a call has wrong arguments")
    require(site is None or type(site) is frames.Site, "a plan's end must name its last step")


def require_timer(timer: Any) -> Timer:
    require(type(timer) is Timer and callable(timer.callback), "a timer must have something to do")
    require(not math.isnan(timer.time), "a timer must have a time")
    sound: Timer = timer
    return sound


def require_intentions(member: Member) -> None:
    for number, each in member.intentions.items():
        is_sound = type(each) is Intention and each.id == number and each.has_ended is False and _is_frame(each.frame)
        require(is_sound and type(each.blocks) is type(each.pauses) is int, f"intention {number!r:.40} is not sound")
        waits = each.wait is None or (isinstance(each.wait, Wait) and each.wait.intention is each)
        require(waits and (each.wait is None or each.wait.core is member), f"intention {number} has another's wait")
    require(all(type(each) is Intention for each in member.runnable), "only intentions can take turns")


def require_lines(member: Member) -> None:
    """A goal that stood in a line without holding its ticket would be called for ever."""
    engine = member.engine
    for waiters in () if engine is None else (engine.scheduler.prevented, engine.execution.blocked):
        for line in (*waiters.lines.values(), *waiters.open_lines):
            for ticket in (*line.heap, *line.latecomers):
                is_held = ticket.goal is None or ticket in waiters.tickets.get(ticket.goal, ())
                require(is_held and ticket.line is line, "a goal stands in a line that it has no ticket for")


def _is_frame(value: Any) -> bool:
    return type(value) is tuple and len(value) > 1 and type(value[0]) is FunctionType
