"""Lets a long deliberation stop when the host's time is up, and go on in the next slice."""

from __future__ import annotations

from collections.abc import Callable

PORTION = 32
"""The pieces of work between two looks at the time."""
_PIECES_FOR_AN_ARRIVAL = 16


class TimeIsUp(Exception):  # noqa: N818 - it is no error
    """All that is left to do is still on the agendas."""


class TimeBudget:
    """For one slice. It allows for all that came in since the last, so that a busy host can't put off the end."""

    __slots__ = ("_is_time_up", "_left")

    def __init__(self, is_time_up: Callable[[], bool], arrivals: int) -> None:
        self._is_time_up = is_time_up
        self._left = PORTION + _PIECES_FOR_AN_ARRIVAL * arrivals

    def spend(self, pieces: int) -> None:
        """Before doing so many."""
        if self._left <= 0:
            if self._is_time_up():
                raise TimeIsUp
            self._left = PORTION
        self._left -= pieces
