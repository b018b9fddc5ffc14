"""The states of a managed goal, and the moves between them."""

from __future__ import annotations

import enum


class State(enum.StrEnum):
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
        return self not in LIVE


# Looking a member up on its class is slow, and these are on every path.
NEW, READY, PREVENTED, SUSPENDED, ACTIVE, ACHIEVED, FAILED, EXPIRED, DROPPED, SUPERSEDED = State
LIVE = dict.fromkeys((NEW, READY, PREVENTED, SUSPENDED, ACTIVE))
"""A set that keeps its order."""
