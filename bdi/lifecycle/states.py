"""The states of a managed goal. The legal moves between them are in `machine.py`."""

from __future__ import annotations

import enum


class State(enum.StrEnum):
    """The state of a managed goal: one of five in which it is alive, or five in which it has ended."""

    NEW = "new"
    READY = "ready"
    PREVENTED = "prevented"
    SUSPENDED = "suspended"
    ACTIVE = "active"
    ACHIEVED = "achieved"
    FAILED = "failed"
    EXPIRED = "expired"
    DROPPED = "dropped"
    SUPERSEDED = "superseded"

    @property
    def has_ended(self) -> bool:
        """Whether a goal in this state has ended."""
        return self not in LIVE


# Looking a member up on its class is slow, and these are on every path.
NEW, READY, PREVENTED, SUSPENDED, ACTIVE, ACHIEVED, FAILED, EXPIRED, DROPPED, SUPERSEDED = State
LIVE = dict.fromkeys((NEW, READY, PREVENTED, SUSPENDED, ACTIVE))
"""The states in which a goal is alive, as a set that keeps its order."""
