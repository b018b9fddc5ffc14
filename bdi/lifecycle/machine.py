"""The `transitions` machine that defines a goal's legal moves, and what happens as it leaves and enters each state.

One machine serves all goals of all agents. Each callback is given the goal and its agent's `GoalBase`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, TypeAlias

from transitions import Machine, MachineError
from transitions import State as MachineState

from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.states import (
    ACHIEVED,
    ACTIVE,
    DROPPED,
    EXPIRED,
    FAILED,
    LIVE,
    NEW,
    PREVENTED,
    READY,
    SUPERSEDED,
    SUSPENDED,
    State,
)

Callbacks: TypeAlias = Sequence[Callable[[LiveGoal, GoalBase], object]]


def _join_queue(goal: LiveGoal, base: GoalBase) -> None:
    base.queues[goal.state][goal] = None


def _leave_queue(goal: LiveGoal, base: GoalBase) -> None:
    del base.queues[goal.state][goal]


def _start_patience(goal: LiveGoal, base: GoalBase) -> None:
    if not goal.is_independent:
        base.ask.start_patience(goal)


def _check_options(goal: LiveGoal, base: GoalBase) -> None:
    base.ask.check_options(goal)


def _leave_new(goal: LiveGoal, base: GoalBase) -> None:
    del base.queues[NEW][goal]
    if goal.patience_ends < inf:
        base.ask.stop_patience(goal)


def _leave_wait_queues(goal: LiveGoal, base: GoalBase) -> None:
    base.prevented.leave(goal)


def _leave_active(goal: LiveGoal, base: GoalBase) -> None:
    if goal in base.waiting:
        del base.waiting[goal]
        base.blocked.leave(goal)
        base.ask.stop_patience(goal)
    else:
        del base.queues[ACTIVE][goal]


MACHINE = Machine(
    model=None,
    initial=NEW,
    auto_transitions=False,
    states=[
        MachineState(NEW, on_enter=[_join_queue, _start_patience], on_exit=[_leave_new]),
        MachineState(READY, on_enter=[_join_queue], on_exit=[_leave_queue]),
        MachineState(PREVENTED, on_enter=[_join_queue], on_exit=[_leave_queue, _leave_wait_queues]),
        MachineState(SUSPENDED, on_enter=[_join_queue, _check_options], on_exit=[_leave_queue]),
        MachineState(ACTIVE, on_enter=[_join_queue], on_exit=[_leave_active]),
        *[MachineState(state, final=True) for state in State if state.has_ended],
    ],
    transitions=[
        ["make_ready", [NEW, PREVENTED, SUSPENDED, ACTIVE], READY],
        ["make_new", [READY, PREVENTED, SUSPENDED, ACTIVE], NEW],
        ["activate", [READY], ACTIVE],
        ["prevent", [READY], PREVENTED],
        ["suspend", [NEW, READY, PREVENTED, ACTIVE], SUSPENDED],
        ["achieve", [*LIVE], ACHIEVED],
        ["fail", [*LIVE], FAILED],
        ["expire", [*LIVE], EXPIRED],
        ["drop", [*LIVE], DROPPED],
        ["supersede", [*LIVE], SUPERSEDED],
    ],
)


def _moves_from(source: State) -> dict[State, tuple[Callbacks, Callbacks]]:
    """Return the callbacks for each legal move. They are the machine's own lists, so one that is added later fires."""
    left: Any = MACHINE.get_state(source)
    entered: list[Any] = [MACHINE.get_state(str(move.dest)) for move in MACHINE.get_transitions(source=source)]
    return {state.value: (left.on_exit, state.on_enter) for state in entered}


_MOVES = {source: _moves_from(source) for source in State}


def move_to(goal: LiveGoal, state: State, base: GoalBase) -> None:
    """Move the goal as the machine's own `trigger` would, in a fraction of its time."""
    try:
        on_exit, on_enter = _MOVES[goal.state][state]
    except KeyError:
        raise MachineError(f"{goal} can't become {state}") from None
    for callback in on_exit:
        callback(goal, base)
    goal.state = state
    for callback in on_enter:
        callback(goal, base)
