"""Lets a long deliberation stop when the host's time is up, and go on in the next slice."""

from __future__ import annotations

from collections.abc import Callable

PORTION = 32
"""The pieces of work between two looks at the time."""
_PIECES_FOR_AN_ARRIVAL = 16


class TimeIsUp(Exception):  # noqa: N818 - it is no error
    """The time slice is over. All that is left to do is still in the work sets."""


class TimeBudget:
    """The work that one time slice may do.

    It always allows for what has arrived since the last slice, so that a busy host can't put off the cycle's end.
    """

    __slots__ = ("_is_time_up", "_left")

    def __init__(self, is_time_up: Callable[[], bool], arrivals: int) -> None:
        self._is_time_up = is_time_up
        self._left = PORTION + _PIECES_FOR_AN_ARRIVAL * arrivals

    def spend(self, pieces: int) -> None:
        """Charge `pieces` of work to this time slice. Raise `TimeIsUp` if the slice is over."""
        if self._left <= 0:
            if self._is_time_up():
                raise TimeIsUp
            self._left = PORTION
        self._left -= pieces
