"""The names that a snapshot has for the engine's records and functions. It can hold, and make, nothing else."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from bdi.beliefs.index import Fact
from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.core import executor, forks, goal_scopes, knowledge, waits
from bdi.core.failure import Failure, Level, raise_failure
from bdi.core.intention import Intention, Wait
from bdi.core.mind import act_again
from bdi.core.scheduler import Timer
from bdi.lifecycle import (
    claims,
    conflicts,
    goals,
    handlers,
    options,
    reasons,
    runs,
    shared_conditions,
    subgoals,
    wait_queues,
)
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.modules import goal_generator
from bdi.lifecycle.states import State
from bdi.messaging import delegation, mail, partner_stop
from bdi.stdlib import control, performatives, timing


class LostAction(Wait):
    """Stands for an action that was in flight, or was being stopped. The host's code is not in a snapshot."""

    __slots__ = ("args", "description", "name", "was_stopping")

    description: str
    was_stopping: bool
    name: str
    args: tuple[Any, ...]

    def start(self) -> None: ...

    def cancel(self) -> None: ...

    def describe(self) -> str:
        return self.description


RECORDS: dict[str, type] = {
    "intention": Intention,
    "fact": Fact,
    "watch": Watch,
    "subscription": knowledge._Subscription,
    "timer": Timer,
    "failure": Failure,
    "sleep": waits.Sleep,
    "wait for a condition": waits.ConditionWait,
    "wait for an event": waits.EventWait,
    "wait for strands": forks.ForkWait,
    "wait for an answer": mail.ReplyWait,
    "wait for a partner to stop": partner_stop.PartnerStopping,
    "mail": mail.Mail,
    "delegation": delegation.Delegation,
    "undertaking": delegation.Undertaking,
    "wait for a subgoal": subgoals.ChildWait,
    "lost action": LostAction,
    "hard deadline": goal_scopes.Deadline,
    "scope": goal_scopes.Scope,
    "timed event": timing.TimedEvent,
    "release": executor.Release,
    "answering": performatives.Answering,
    "motive": goals.LiveMotive,
    "goal": goals.LiveGoal,
    "option": options.Option,
    "run": options.Run,
    "handler": handlers.Handler,
    "answer": shared_conditions.Answer,
    "subscription to an answer": shared_conditions.AnswerSubscription,
    "line": wait_queues.WaitQueue,
    "place in line": wait_queues.QueueEntry,
    "cue": goal_generator.Cue,
}
"""Saved once each, field by field, and referred to by number."""

TUPLES: dict[str, Any] = {
    "level": Level,
    "message": GoalMessage,
    "label": reasons.Label,
    "reason": reasons.Reason,
    "blocker's figures": reasons.BlockerFigures,
    "option's figures": reasons.OptionFigures,
    "contest": conflicts.Contest,
    "key of a line": wait_queues.QueueKey,
}

ENUMS: dict[str, type[enum.Enum]] = {"state": State, "role": claims.Role}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "after the last step": frames.finish,
    "call of a body": frames.unnamed_call()[0],
    "end of an atomic plan": frames.leave_atomic,
    "request from an outsider": frames.requested,
    "open arguments": frames.open_arguments,
    "end of an observed goal": frames.leave_observed,
    "end of a guarded goal": frames.leave_guarded,
    "end of a strand": forks._join,
    "in a scope": goal_scopes.in_scope,
    "failure from elsewhere": raise_failure,
    "action to call again": act_again,
    "word to a partner": partner_stop.tell_partner,
    "errand": runs._pursue,
    "message for kqml_received": performatives._read_by_own_plans,
    "stop the system": control._stop,
}

NAMES: dict[Any, str] = {thing: name for table in (RECORDS, TUPLES, ENUMS, FUNCTIONS) for name, thing in table.items()}


def fields_of(kind: type) -> list[str]:
    return sorted({field for base in kind.__mro__ for field in getattr(base, "__slots__", ())} - {"__weakref__"})
