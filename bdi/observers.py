"""The table through which the engine calls its observers. `bdi.trace.observer.Observer` describes each hook."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Hook: TypeAlias = Callable[..., None] | None


@dataclass(slots=True, eq=False)
class Observers:
    """The observers of one agent, one system or the process, and for each hook one function that calls them.

    A hook that none of them has is None, so the engine prepares nothing for it. A table is replaced, and never changed.
    """

    all: tuple[Any, ...] = ()

    belief_changed: Hook = None
    goal_changed: Hook = None
    goal_times_changed: Hook = None
    goal_posted: Hook = None
    goal_adopted: Hook = None
    intention_changed: Hook = None
    intention_ending: Hook = None
    turn_started: Hook = None
    turn_ended: Hook = None
    cycle_ended: Hook = None
    action_started: Hook = None
    action_finished: Hook = None
    message_sent: Hook = None
    message_received: Hook = None
    message_read: Hook = None
    part_changed: Hook = None
    printed: Hook = None
    step_failed: Hook = None
    failure_unhandled: Hook = None
    restored: Hook = None

    input_received: Hook = None
    host_answered: Hook = None
    round_started: Hook = None
    round_ended: Hook = None

    timer_changed: Hook = None

    place_compiled: Hook = None
    thread_finished: Hook = None


NOBODY = Observers()


class Process:
    """Holds the observers of what belongs to no one system: the compiled code that agents share, and threads."""

    observers = NOBODY
