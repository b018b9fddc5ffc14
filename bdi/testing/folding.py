"""Shortens a timeline. What repeats goes first, because what happened only once is more likely to matter."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

_NUMBER = re.compile(r"-?\d[\d.]*")
_LAST_LINES_KEPT = 10
_FEWEST_FOLDED = 3
_MOST_EARLY_ALARMS = 10


class Line(NamedTuple):
    t: float
    text: str
    is_alarm: bool = False


def shortened(lines: Sequence[Line], most: int) -> Sequence[Line]:
    """Each way is tried only if the one before leaves too much."""
    if len(lines) <= most:
        return lines
    texts = [line.text for line in lines]
    shapes = [_NUMBER.sub("0", text) for text in texts]
    for kinds, firsts in ((texts, 2), (texts, 1), (shapes, 1)):
        kept = _first_and_last(kinds, firsts) | set(range(len(lines))[-_LAST_LINES_KEPT:])
        folded = _without_the_rest(lines, kept, "like earlier ones")
        if len(folded) <= most:
            return folded
    alarms = [place for place in sorted(kept) if lines[place].is_alarm][-_MOST_EARLY_ALARMS:]
    return _without_the_rest(lines, {*alarms, *range(len(lines))[-most:]}, "left out")


def _first_and_last(kinds: Sequence[str], firsts: int) -> set[int]:
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, kind in enumerate(kinds):
        places[kind].append(place)
    return {place for each in places.values() for place in (*each[:firsts], each[-1])}


def _without_the_rest(lines: Sequence[Line], kept: set[int], what: str) -> list[Line]:
    result: list[Line] = []
    for is_kept, places in groupby(range(len(lines)), kept.__contains__):
        run = [lines[place] for place in places]
        if is_kept or len(run) < _FEWEST_FOLDED:
            result += run
        else:
            result.append(Line(run[0].t, f"({len(run):,} lines {what}, up to t={run[-1].t:.10g})"))
    return result
