"""The channels through which the lifecycle's modules ask each other for work, without importing each other."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from bdi.compiler.frames import Frame
from bdi.lifecycle.goals import Handler, LiveGoal, LiveMotive
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.specs import GoalSpec
from bdi.terms.term import Terms

_AboutGoal: TypeAlias = Callable[[LiveGoal], object]


class Requests:
    """One typed channel for each request. The module that serves a request connects it when the module is made.

    Most requests only add to that module's work set, which it goes through at its place in the cycle.
    """

    check_worth: _AboutGoal
    """To MU: the goal's priority or utility may have changed."""
    check_generation: Callable[[LiveMotive], object]
    """To GG: the motive has turned on or off."""
    check_options: _AboutGoal
    """To APU: other plans may apply to the goal now."""
    check_outcome: _AboutGoal
    """To DTUM: the goal's target or `drop` may hold."""
    check_times: _AboutGoal
    """To DTUM: the goal's deadline, or another of its times, has changed."""
    check_urgency: _AboutGoal
    """To DTUM: the goal may have turned urgent."""
    start_patience: _AboutGoal
    """To DTUM: the goal has begun to wait for a plan to apply."""
    stop_patience: _AboutGoal
    """To DTUM: the goal no longer waits for a plan to apply."""
    try_to_resume: _AboutGoal
    """To AE: a waiting goal may have a free option."""
    launch: Callable[[Run], object]
    """To AE: the run has been chosen, or is no longer held up."""
    queue_for_filter: _AboutGoal
    """To FS: the goal has become Ready, or has changed rank while Ready."""
    check_deadlock: Callable[[LiveGoal | Handler], object]
    """To FS: the goal or the handler has begun to wait for another."""
    drain_messages: Callable[[], None]
    """To GM: act now on all the messages that have been sent."""
    suspend: Callable[[LiveGoal, Reason, LiveGoal], None]
    """To GM, from the GM of any agent: suspend the goal now, until the other goal stops running."""
    post_child: Callable[[GoalSpec, Terms, Terms, Terms, Frame], None]
    """To `Subgoals`: have the running intention wait for this goal."""
    free_memory: Callable[[], None]
    """To the engine: many goals have ended, and none is left."""
