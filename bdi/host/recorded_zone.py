"""The time zone of a recorded run, as a table of offsets, so that a replay on any machine reads the same dates."""

from __future__ import annotations

import io
import struct
import time
from bisect import bisect_left
from collections.abc import Sequence
from datetime import tzinfo

from bdi.core.clocks import Clock, RealClock

_WEEK = 7 * 86_400
_WEEKS_BEFORE, _WEEKS_AFTER = 53, 530


def offsets_of(clock: Clock) -> list[tuple[int, int]]:
    """List each time from which the clock's zone has a new offset from UTC, with that offset, for about ten years."""
    if not isinstance(clock, RealClock):
        return [(0, 0)]
    start = int(clock.now()) - _WEEKS_BEFORE * _WEEK
    offsets = [(start, _offset_at(start))]
    for moment in range(start, start + (_WEEKS_BEFORE + _WEEKS_AFTER) * _WEEK, _WEEK):
        if (offset := _offset_at(moment + _WEEK)) != offsets[-1][1]:
            seconds = bisect_left(range(moment, moment + _WEEK), True, key=lambda it: _offset_at(it) == offset)
            offsets.append((moment + seconds, offset))
    return offsets


def zone_with(offsets: Sequence[Sequence[int]]) -> tzinfo:
    """Make a time zone from such a list. `zoneinfo` reads only TZif (RFC 8536), whose first block may be empty."""
    from zoneinfo import ZoneInfo

    count, header = len(offsets), struct.Struct(">5s27x3l")
    parts = [header.pack(b"TZif2", 0, 0, 0), header.pack(b"TZif2", count, count, 1)]
    parts += [struct.pack(">q", moment) for moment, _ in offsets]
    parts += [bytes(range(count)), *[struct.pack(">l2x", offset) for _, offset in offsets], b"\0\n\n"]
    return ZoneInfo.from_file(io.BytesIO(b"".join(parts)))


def _offset_at(moment: int) -> int:
    return time.localtime(moment).tm_gmtoff
