"""GM, the goal state manager: the only module that changes a goal's state, and only for a message."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.execution.executor import logger
from bdi.lifecycle.goals import UNPROTECTED, LiveGoal
from bdi.lifecycle.messages import Kind, Message
from bdi.lifecycle.moves import Moves
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import NO_PLAN, NOT_WANTED, POSTERS_PAUSED, TARGET_HOLDS, Reason
from bdi.lifecycle.states import (
    ACHIEVED,
    ACTIVE,
    DROPPED,
    FAILED,
    LIVE,
    NEW,
    PREVENTED,
    READY,
    SUPERSEDED,
    SUSPENDED,
)

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

DEFAULT_SETTLES = 1
_HELD = Reason("held")
_PARENT_IS_URGENT = Reason("turned_urgent", {"cause": "parent"})
_RIVAL_WAS_URGENT = Reason("turned_urgent", {"cause": "alternative"})

_RETRIES_IN_AN_INSTANT = 100


class GoalManager:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._moves = Moves(engine)
        self._procedures: dict[Kind, Callable[[LiveGoal, Message], None]] = {
            "ADD-I-Q": self._add_i_q,
            "BEST-ALT": self._best_alt,
            "BEST-T-GS": self._best_t_gs,
            "PREVENTED": self._prevented,
            "DELETE": self._delete,
            "NEW": self._new,
            "READY": self._ready,
            "CREATED": self._created,
            "ADD-W-Q": self._add_w_q,
            "URGENT": self._urgent,
            "SUSPEND": self._suspend,
            "RELEASE": self._release,
            "OVERDUE": self._overdue,
            "REVIEW": self._review,
            "REGROUP": self._regroup,
            "PLAN-ENDED": self._plan_ended,
            "PLAN-FAILED": self._plan_failed,
            "POSTED-AGAIN": self._posted_again,
        }

    def drain(self) -> None:
        messages = self._engine.messages
        while messages:
            kind, goal, _, subject, _ = message = messages.popleft()
            # A message may be overtaken by one before it in the queue.
            if goal.state in LIVE and (type(subject) is not Run or subject is goal.run):
                self._procedures[kind](goal, message)

    # The paper's seven procedures.

    def _add_i_q(self, goal: LiveGoal, message: Message) -> None:
        self._moves.activate(goal, message.subject, message.reason)

    def _best_alt(self, goal: LiveGoal, message: Message) -> None:
        (rival,) = message.others
        self._moves.stop(rival)
        self._moves.send_back(rival, Reason("replaced", {"by": goal.label}))
        self._moves.activate(goal, message.subject, message.reason)
        if rival.is_urgent:
            self._urgent(goal, Message("URGENT", goal, _RIVAL_WAS_URGENT))

    def _best_t_gs(self, goal: LiveGoal, message: Message) -> None:
        for victim in message.others:
            if victim.state is ACTIVE:
                self._moves.suspend(victim, Reason("preempted", {"by": goal.label}), goal)
        self._moves.activate(goal, message.subject, message.reason)

    def _prevented(self, goal: LiveGoal, message: Message) -> None:
        engine = self._engine
        if goal.state is ACTIVE:
            self._moves.note(goal, message.reason)
            engine.execution.blocked.join(goal, message.subject)
        else:
            goal.was_prevented = True
            self._moves.move(goal, PREVENTED, message.reason)
            engine.scheduler.prevented.join(goal, message.subject)
        engine.scheduler.suspect(goal)
        engine.mind.goal_blocked(goal)

    def _delete(self, goal: LiveGoal, message: Message) -> None:
        engine, motive = self._engine, goal.motive
        goal.failure = message.reason.details.get("failure", goal.failure)
        if message.subject is not ACHIEVED or motive is None:
            self._moves.end(goal, message.subject, message.reason)
            return
        engine.motives.update()
        self._moves.end(goal, ACHIEVED, message.reason)
        for alternative in () if motive.is_on else list(motive.goals):
            # One whose plan is finishing has reached its own target.
            if alternative.state in LIVE and not (alternative.run and alternative.run.is_finishing):
                self._moves.end(alternative, SUPERSEDED, Reason("alternative_achieved", {"by": goal.label}))

    def _new(self, goal: LiveGoal, message: Message) -> None:
        if goal.is_running or goal.state is SUSPENDED:
            return
        self._moves.stop(goal)
        if goal.state is ACTIVE and message.reason.kind == "out_of_patience":
            self._moves.move(goal, NEW, message.reason)
            self._engine.plans.stale[goal] = None
        else:
            self._moves.send_back(goal, NO_PLAN, is_fresh=True)

    def _ready(self, goal: LiveGoal, message: Message) -> None:
        if goal.state is NEW or goal.state is PREVENTED:
            self._moves.send_back(goal, message.reason, is_fresh=message.subject is goal.options)

    # What the paper leaves open: creation, waiting, urgency and deadlock.

    def _created(self, goal: LiveGoal, _: Message) -> None:
        engine = self._engine
        engine.queues[NEW][goal] = engine.plans.stale[goal] = None
        if goal.spec.target or goal.spec.drop:
            engine.monitor.alerted[goal] = None
        if goal.deadline != math.inf or goal.urgent_from != math.inf:
            engine.monitor.due[goal] = None
        if not goal.is_independent:
            engine.monitor.begin_waiting(goal)
        self._moves.record(goal, None, goal.reason, goal.since)

    def _add_w_q(self, goal: LiveGoal, message: Message) -> None:
        if goal.is_running:
            goal.is_interrupted = True
            self._moves.wait(goal, message.reason)

    def _urgent(self, top: LiveGoal, message: Message) -> None:
        for goal in (top, *top.descendants()):
            if not goal.is_urgent:
                goal.is_urgent = True
                goal.tell_heirs()
                self._moves.note(goal, message.reason if goal is top else _PARENT_IS_URGENT)
                self._filter_again(goal, goal.reason)
        self._engine.handlers.excuse_urgent()

    def _suspend(self, goal: LiveGoal, message: Message) -> None:
        self._moves.suspend(goal, message.reason, message.others[0])

    def _release(self, goal: LiveGoal, message: Message) -> None:
        if goal.suspended_by is not None:
            goal.suspended_by = None
            self._review(goal, message)

    def _overdue(self, top: LiveGoal, message: Message) -> None:
        """The handler that waits for this goal has taken too long, so urgent goals need no longer give way to it."""
        for goal in (top, *top.descendants()):
            self._engine.scheduler.reopen(goal, with_ancestors=True)
            for victim in goal.victims:
                if victim.suspended_by is goal and victim.protection() > UNPROTECTED and not goal.is_urgent:
                    self._release(victim, message)

    # Subgoals.

    def _review(self, goal: LiveGoal, message: Message) -> None:
        if not goal.posters and not goal.is_independent:
            self._moves.end(goal, DROPPED, NOT_WANTED)
        elif goal.is_held or (not goal.is_independent and all(poster.intention.pauses for poster in goal.posters)):
            self._moves.suspend(goal, _HELD if goal.is_held else POSTERS_PAUSED, None)
        elif goal.state is SUSPENDED and goal.suspended_by is None:
            self._moves.send_back(goal, message.reason)
        else:
            self._recheck_family(goal, message.reason)

    def _regroup(self, top: LiveGoal, message: Message) -> None:
        engine = self._engine
        if top.posters or top.is_independent:
            engine.inheritance.hand_down(top)
            for goal in (top, *top.descendants()):
                if goal.state in LIVE and engine.inheritance.is_misplaced(goal):
                    self._interrupt(goal, message.reason)
                    engine.inheritance.place(goal)
                    engine.motives.stale_goals[goal] = engine.monitor.urging[goal] = None
                    self._filter_again(goal, message.reason)
        self._review(top, message)

    def _recheck_family(self, top: LiveGoal, reason: Reason) -> None:
        """What counts as a conflict has changed for these goals: they have gained an ancestor, or lost one's cover."""
        engine = self._engine
        for goal in (top, *top.descendants()):
            if goal.run and goal.is_running and engine.conflicts.contests(goal, goal.aims + goal.run.option.wants):
                self._interrupt(goal, reason)
            else:
                engine.scheduler.reopen(goal)
                engine.scheduler.suspect(goal)
                self._filter_again(goal, reason)

    def _interrupt(self, goal: LiveGoal, reason: Reason) -> None:
        if goal.state is ACTIVE:
            goal.is_interrupted = True
            self._moves.stop(goal)
            self._moves.send_back(goal, reason)

    def _filter_again(self, goal: LiveGoal, reason: Reason) -> None:
        if goal.state is PREVENTED:
            self._moves.send_back(goal, reason)
        elif goal.state is READY:
            self._engine.scheduler.arrivals[goal] = None
        elif goal.state is ACTIVE and not goal.is_running:
            self._engine.execution.may_resume[goal] = None

    # The end of a plan.

    def _plan_ended(self, goal: LiveGoal, message: Message) -> None:
        engine, run = self._engine, message.subject
        if not goal.is_running:
            return
        if run.guard is not None:
            run.guard.cancel()
        if goal.spec.target or run.option.plan.ensures:
            run.expires = engine.mind.now() + run.option.amounts.get("settles", DEFAULT_SETTLES)
            engine.monitor.due[goal] = None
        engine.attempt(engine.monitor.check_outcome, goal)

    def _plan_failed(self, goal: LiveGoal, message: Message) -> None:
        engine, moves, run = self._engine, self._moves, message.subject
        failure = message.reason.details["failure"]
        if run.is_finishing:
            logger.warning("[%s] %s", engine.mind.name, failure)
            self._delete(goal, Message("DELETE", goal, TARGET_HOLDS, ACHIEVED))
            return
        goal.failure, goal.failed = failure, goal.failed or set()
        goal.failed.add(run.option.key)
        engine.plans.learn(run.option, succeeded=False)
        moves.discard(goal)
        if not engine.plans.refresh(goal):
            return
        retries = math.inf if goal.spec.goal.retry == "forever" else goal.amounts.get("retry", 0)
        if not goal.options and goal.retries + 1 > retries:
            moves.end(goal, FAILED, Reason("every_plan_failed", message.reason.details))
            return
        if failure.exception is not None:
            logger.warning("[%s] %s", engine.mind.name, failure)
        if not goal.options:
            goal.retries += 1
            now, backoff = engine.mind.now(), goal.amounts.get("backoff", 0)
            if not backoff and retries == math.inf and goal.retries > _RETRIES_IN_AN_INSTANT and goal.begin == now:
                backoff = 1  # or a simulated clock would never move again
            goal.failed, goal.begin = None, now + backoff
        if goal.state is SUSPENDED:
            engine.plans.stale[goal] = None
        else:
            moves.stop(goal)
            moves.send_back(goal, message.reason)

    def _posted_again(self, goal: LiveGoal, message: Message) -> None:
        run = message.subject
        if run.is_finishing:
            self._delete(goal, Message("DELETE", goal, TARGET_HOLDS, ACHIEVED))
            return
        self._engine.plans.learn(run.option, succeeded=True)
        goal.failed = None
        self._moves.discard(goal)
        if goal.state is ACTIVE:
            self._moves.wait(goal, message.reason)
        else:
            self._engine.plans.stale[goal] = None
