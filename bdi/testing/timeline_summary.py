"""Shortens a timeline. What repeats goes first, because what happened only once is more likely to matter."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

_NUMBER = re.compile(r"-?\d[\d.]*")
_LAST_LINES_KEPT = 10
_MIN_FOLDED = 3
_MAX_EARLY_WARNINGS = 10


class TimelineLine(NamedTuple):
    """One line of a timeline. Warnings and failures have `is_warning`, and are the last to be left out."""

    t: float
    text: str
    is_warning: bool = False


def shortened(lines: Sequence[TimelineLine], max_lines: int) -> Sequence[TimelineLine]:
    """Return about `max_lines` lines, by folding repeats and then, if that is not enough, cutting the start."""
    if len(lines) <= max_lines:
        return lines
    texts = [line.text for line in lines]
    shapes = [_NUMBER.sub("0", text) for text in texts]
    for kinds, firsts in ((texts, 2), (texts, 1), (shapes, 1)):
        kept = _first_and_last(kinds, firsts) | set(range(len(lines))[-_LAST_LINES_KEPT:])
        folded = _without_the_rest(lines, kept, "like earlier ones")
        if len(folded) <= max_lines:
            return folded
    warnings = [place for place in sorted(kept) if lines[place].is_warning][-_MAX_EARLY_WARNINGS:]
    return _without_the_rest(lines, {*warnings, *range(len(lines))[-max_lines:]}, "left out")


def _first_and_last(kinds: Sequence[str], firsts: int) -> set[int]:
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, kind in enumerate(kinds):
        places[kind].append(place)
    return {place for each in places.values() for place in (*each[:firsts], each[-1])}


def _without_the_rest(lines: Sequence[TimelineLine], kept: set[int], what: str) -> list[TimelineLine]:
    result: list[TimelineLine] = []
    for is_kept, places in groupby(range(len(lines)), kept.__contains__):
        run = [lines[place] for place in places]
        if is_kept or len(run) < _MIN_FOLDED:
            result += run
        else:
            result.append(TimelineLine(run[0].t, f"({len(run):,} lines {what}, up to t={run[-1].t:.10g})"))
    return result
