"""GM, the goal state manager: the only module that changes a goal's state, and only for a message."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.execution.events import DecisionEvent, GoalEvent
from bdi.execution.executor import logger
from bdi.lifecycle.goals import LiveGoal, Option, Run
from bdi.lifecycle.machine import MOVE_TO
from bdi.lifecycle.messages import Kind, Message
from bdi.lifecycle.monitor import DROP_HOLDS, TARGET_HOLDS
from bdi.lifecycle.reasons import Reason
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
    State,
)
from bdi.lifecycle.subgoals import ChildWait
from bdi.terms.unification import unify_all

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

DEFAULT_SETTLES = 1
_NOT_WANTED = Reason("no_longer_wanted")
_POSTERS_PAUSED = Reason("poster_paused")
_HELD = Reason("held")
_NO_PLAN = Reason("no_applicable_plan")


class GoalManager:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._procedures: dict[Kind, Callable[[Message], None]] = {
            "CREATED": self._created,
            "ADD-I-Q": self._add_i_q,
            "BEST-ALT": self._best_alt,
            "BEST-T-GS": self._best_t_gs,
            "PREVENTED": self._prevented,
            "DELETE": self._delete,
            "NEW": self._new,
            "READY": self._ready,
            "ADD-W-Q": self._add_w_q,
            "URGENT": self._urgent,
            "SUSPEND": self._suspend_for_deadlock,
            "REVIEW": self._review,
            "PLAN-ENDED": self._plan_ended,
            "PLAN-FAILED": self._plan_failed,
            "POSTED-AGAIN": self._posted_again,
        }

    def drain(self) -> None:
        messages = self._engine.messages
        while messages:
            message = messages.popleft()
            # A message may be overtaken by one before it in the queue.
            is_current = type(message.subject) is not Run or message.subject is message.goal.run
            if is_current and message.goal.state in LIVE:
                self._procedures[message.kind](message)

    def reopen(self, goal: LiveGoal) -> None:
        """An Active goal's worth has changed, so whoever waits for it may now win."""
        if self._engine.conflicts.is_in_use:
            for line in self._engine.conflicts.claims.waiting_for(goal):
                line.open()
        if not goal.is_running:
            self._engine.execution.may_resume[goal] = None

    # The paper's seven procedures.

    def _add_i_q(self, message: Message) -> None:
        self._activate(message.goal, message.subject, message.reason)

    def _best_alt(self, message: Message) -> None:
        goal, (rival,) = message.goal, message.others
        goal.is_urgent = goal.is_urgent or rival.is_urgent
        self._stop(rival)
        self._return(rival, Reason("replaced", {"by": goal.label}))
        self._activate_if_free(message)

    def _best_t_gs(self, message: Message) -> None:
        for victim in message.others:
            if victim.state is ACTIVE:
                self._suspend(victim, Reason("preempted", {"by": message.goal.label}), message.goal)
        self._activate_if_free(message)

    def _prevented(self, message: Message) -> None:
        engine, goal = self._engine, message.goal
        if goal.state is ACTIVE:
            self._note(goal, message.reason)
            engine.execution.blocked.join(goal, message.subject)
        else:
            goal.was_prevented = True
            self._move(goal, PREVENTED, message.reason)
            engine.scheduler.prevented.join(goal, message.subject)
        if goal.posters:
            engine.scheduler.suspects[goal] = None

    def _delete(self, message: Message) -> None:
        engine, goal, motive = self._engine, message.goal, message.goal.motive
        goal.failure = message.reason.details.get("failure", goal.failure)
        if message.subject is not ACHIEVED or motive is None:
            self._end(goal, message.subject, message.reason)
            return
        engine.motives.update()
        self._end(goal, ACHIEVED, message.reason)
        for alternative in () if motive.is_on else list(motive.goals):
            if alternative.state in LIVE:
                self._end(alternative, SUPERSEDED, Reason("alternative_achieved", {"by": goal.label}))

    def _new(self, message: Message) -> None:
        goal = message.goal
        if goal.state is ACTIVE and message.reason.kind == "out_of_patience":
            self._stop(goal)
            self._move(goal, NEW, message.reason)
            self._engine.plans.stale[goal] = None
        elif not goal.is_running and goal.state is not SUSPENDED:
            self._stop(goal)
            self._return(goal, _NO_PLAN, is_fresh=True)

    def _ready(self, message: Message) -> None:
        goal = message.goal
        if goal.state is NEW or goal.state is PREVENTED:
            self._return(goal, message.reason, is_fresh=message.subject is goal.options)

    # What the paper leaves open.

    def _created(self, message: Message) -> None:
        engine, goal = self._engine, message.goal
        engine.queues[NEW][goal] = engine.plans.stale[goal] = None
        goal.reason = message.reason
        if goal.spec.target or goal.spec.drop:
            engine.monitor.alerted[goal] = None
        if goal.deadline != math.inf or goal.urgent_from != math.inf:
            engine.monitor.due[goal] = None
        if not goal.is_independent:
            engine.monitor.begin_waiting(goal)
        if engine.mind.subscribers:
            self._publish(goal, None)

    def _add_w_q(self, message: Message) -> None:
        if message.goal.is_running:
            message.goal.is_interrupted = True
            self._wait(message.goal, message.reason)

    def _urgent(self, message: Message) -> None:
        engine, top = self._engine, message.goal
        for goal in (top, *top.descendants()):
            if goal.is_urgent:
                continue
            goal.is_urgent = True
            self._note(goal, message.reason if goal is top else Reason("turned_urgent", {"cause": "parent"}))
            if goal.state is PREVENTED:
                self._return(goal, goal.reason)
            elif goal.state is READY:
                engine.scheduler.arrivals[goal] = None
            elif goal.is_running and goal.run is not None:
                engine.runs.starting[goal.run] = None
            elif goal.state is ACTIVE:
                engine.execution.may_resume[goal] = None

    def _suspend_for_deadlock(self, message: Message) -> None:
        self._suspend(message.goal, message.reason, message.others[0])

    def _review(self, message: Message) -> None:
        goal = message.goal
        if not goal.posters and not goal.is_independent:
            self._end(goal, DROPPED, _NOT_WANTED)
        elif _is_kept_back(goal):
            if goal.state is not SUSPENDED:
                self._suspend(goal, _HELD if goal.is_held else _POSTERS_PAUSED, None)
        elif goal.state is SUSPENDED and goal.suspended_by is None:
            self._return(goal, message.reason)
        else:
            # Its family has changed, and with it what counts as a conflict.
            for each in (goal, *goal.descendants()):
                if each.state is PREVENTED:
                    self._return(each, message.reason)
                elif each.state is ACTIVE and not each.is_running:
                    self._engine.execution.may_resume[each] = None
                elif each.state is SUSPENDED:
                    self._engine.scheduler.suspects[each] = None

    def _plan_ended(self, message: Message) -> None:
        engine, goal, run = self._engine, message.goal, message.subject
        if not goal.is_running:
            return
        if run.guard is not None:
            run.guard.cancel()
        if goal.spec.target or run.option.plan.ensures:
            run.expires = engine.mind.now() + run.option.amounts.get("settles", DEFAULT_SETTLES)
            engine.monitor.due[goal] = None
        engine.attempt(engine.monitor.check_outcome, goal)

    def _plan_failed(self, message: Message) -> None:
        engine, goal, run = self._engine, message.goal, message.subject
        if run.is_finishing:
            self._delete(Message("DELETE", goal, TARGET_HOLDS, ACHIEVED))
            return
        failure = goal.failure = message.reason.details["failure"]
        goal.failed = goal.failed if isinstance(goal.failed, set) else set()
        goal.failed.add(run.option.key)
        engine.plans.learn(run.option, succeeded=False)
        self._discard(goal)
        if goal.state is not ACTIVE:
            engine.plans.stale[goal] = None
            return
        self._stop(goal)
        if not engine.plans.refresh(goal):
            return
        retries = math.inf if goal.spec.goal.retry == "forever" else goal.amounts.get("retry", 0)
        if not goal.options and goal.retries >= retries:
            self._end(goal, FAILED, Reason("every_plan_failed", {"failure": failure}))
            return
        if failure.exception is not None:
            logger.warning("[%s] %s", engine.mind.name, failure)
        if not goal.options:
            goal.retries += 1
            goal.failed, goal.begin = (), engine.mind.now() + goal.amounts.get("backoff", 0)
        self._return(goal, message.reason)

    def _posted_again(self, message: Message) -> None:
        goal = message.goal
        self._engine.plans.learn(message.subject.option, succeeded=True)
        was_finishing = message.subject.is_finishing
        goal.failed = ()
        self._discard(goal)
        if was_finishing:
            self._delete(Message("DELETE", goal, TARGET_HOLDS, ACHIEVED))
        elif goal.state is ACTIVE:
            self._wait(goal, message.reason)

    # The moves that those are made of.

    def _activate_if_free(self, message: Message) -> None:
        """A subgoal that another plan has joined goes on without its parent, so the way may still be blocked."""
        engine, goal = self._engine, message.goal
        if goal.state is READY or (goal.state is ACTIVE and not goal.is_running):
            if not engine.conflicts.contests(goal, goal.aims + message.subject.wants):
                self._activate(goal, message.subject, message.reason)
                return
            (engine.scheduler.arrivals if goal.state is READY else engine.execution.may_resume)[goal] = None
        self._free_victims(goal)

    def _activate(self, goal: LiveGoal, option: Option, reason: Reason) -> None:
        engine = self._engine
        if goal.run is not None and goal.run.option is not option:
            self._discard(goal)
        run = goal.run = goal.run or Run(goal, option)
        goal.is_running, goal.is_interrupted, goal.was_prevented = True, False, False
        engine.plans.forget(goal)
        if goal.state is ACTIVE:
            del engine.waiting[goal]
            engine.queues[ACTIVE][goal] = None
            engine.monitor.stop_waiting(goal)
            self._note(goal, reason)
        else:
            self._move(goal, ACTIVE, reason)
            if goal.aims:
                engine.conflicts.claims.hold(goal, goal.aims)
        if option.wants:
            engine.conflicts.claims.hold(goal, option.wants)
        if goal.motive is not None:
            goal.motive.active = goal
            engine.scheduler.prevented.open_for_motive(goal)
        engine.runs.starting[run] = None
        if run.intention is not None and isinstance(run.intention.wait, ChildWait) and not run.owes_on_resume:
            # Its subgoals were interrupted with it, and should not lose their turn to goals that were not.
            engine.attempt(engine.runs.launch, goal, run)

    def _wait(self, goal: LiveGoal, reason: Reason) -> None:
        engine = self._engine
        self._stop(goal)
        if goal.aims:
            engine.conflicts.claims.hold(goal, goal.aims)
        if goal.motive is not None:
            goal.motive.active = goal
        engine.queues[ACTIVE].pop(goal, None)
        engine.waiting[goal] = engine.execution.may_resume[goal] = None
        engine.monitor.begin_waiting(goal)
        self._note(goal, reason)

    def _suspend(self, goal: LiveGoal, reason: Reason, by: LiveGoal | None) -> None:
        goal.is_interrupted = goal.is_interrupted or goal.state is ACTIVE
        self._stop(goal)
        self._move(goal, SUSPENDED, reason)
        self._engine.plans.stale[goal] = None
        if by is not None:
            goal.suspended_by = by
            by.victims += (goal,)
            if goal.posters:
                self._engine.scheduler.suspects[goal] = None

    def _return(self, goal: LiveGoal, reason: Reason, *, is_fresh: bool = False) -> None:
        """To Ready if the goal has an option, and otherwise to New. A goal that can't wait for one fails."""
        engine = self._engine
        if not is_fresh and not engine.plans.refresh(goal):
            goal.options = []
        elif not goal.options and not goal.spec.waits and not goal.is_interrupted:
            engine.attempt(engine.monitor.check_outcome, goal)
            engine.messages.append(Message("DELETE", goal, _NO_PLAN, FAILED))
        state = READY if goal.options else NEW
        if goal.state is not state:
            self._move(goal, state, reason)
        if goal.options:
            engine.scheduler.arrivals[goal] = None
            if not goal.is_urgent and (goal.spec.urgent or goal.motive or goal.urgent_from != math.inf):
                engine.monitor.urging[goal] = None

    def _stop(self, goal: LiveGoal) -> None:
        """Pause the goal's plan, its subgoals first, and give up its claims."""
        run = goal.run
        if run is not None and goal.is_running:
            if run.is_finishing:
                self._engine.monitor.alerted[goal] = None
            is_kept = run.intention is not None and not run.option.plan.restarts
            for child in _dependants(goal, pausing=True) if is_kept and goal.children else ():
                if child.state is not SUSPENDED:
                    self._suspend(child, _POSTERS_PAUSED, None)
                _pass_handlers_up(child)
            self._engine.runs.pause(run)
            if not is_kept:
                self._discard(goal)
        self._release(goal)

    def _discard(self, goal: LiveGoal) -> None:
        """End the goal's plan for good, its subgoals first."""
        if goal.run is not None:
            for child in _dependants(goal, pausing=False) if goal.children else ():
                self._end(child, DROPPED, _NOT_WANTED)
            run, goal.run = goal.run, None
            self._engine.runs.discard(run)

    def _release(self, goal: LiveGoal) -> None:
        engine, motive = self._engine, goal.motive
        goal.is_running = False
        if goal.state is not ACTIVE:
            return
        if engine.conflicts.is_in_use:
            for line in engine.conflicts.claims.release(goal):
                line.open()
        if motive is not None and motive.active is goal:
            motive.active = None
            engine.commitment.end(motive)
            engine.monitor.urging |= motive.urging
            motive.urging.clear()
        if goal.alarm is not None:
            engine.monitor.due[goal] = None
        self._free_victims(goal)

    def _free_victims(self, goal: LiveGoal) -> None:
        victims, goal.victims = goal.victims, ()
        for victim in victims:
            if victim.suspended_by is goal:
                victim.suspended_by = None
                self._engine.messages.append(Message("REVIEW", victim, Reason("blocker_stopped", {"by": goal.label})))

    def _end(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        engine, run = self._engine, goal.run
        if state is ACHIEVED and run is not None and (run.has_ended or run.is_finishing):
            engine.plans.learn(run.option, succeeded=True)
            if goal.label.args is not goal.args and len(run.option.args) == len(goal.args) and not goal.spec.need:
                unify_all(goal.args, run.option.args, engine.mind.trail)
        self._discard(goal)
        self._release(goal)
        self._move(goal, state, reason)
        if goal.handlers:
            _pass_handlers_up(goal)
        engine.retire(goal, condition_broke=reason is TARGET_HOLDS or reason is DROP_HOLDS)

    def _move(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        engine, previous = self._engine, goal.state
        MOVE_TO[state](goal)
        goal.reason, goal.since = reason, engine.mind.now()
        if engine.queues[previous].pop(goal, False) is False:
            del engine.waiting[goal]
            engine.execution.blocked.leave(goal)
        if state in engine.queues:
            engine.queues[state][goal] = None
        if previous is PREVENTED:
            engine.scheduler.prevented.leave(goal)
        if state is NEW and not goal.is_independent:
            engine.monitor.begin_waiting(goal)
        elif goal.patience_ends != math.inf:
            engine.monitor.stop_waiting(goal)
        if engine.mind.subscribers:
            self._publish(goal, previous)

    def _note(self, goal: LiveGoal, reason: Reason) -> None:
        mind = self._engine.mind
        if reason.kind != "turned_urgent" or goal.state is PREVENTED:
            goal.reason = reason
        if mind.subscribers:
            mind.publish(DecisionEvent(mind.now(), mind.name, str(goal.label), goal.id, reason.as_data()))

    def _publish(self, goal: LiveGoal, previous: State | None) -> None:
        mind = self._engine.mind
        mind.publish(
            GoalEvent(goal.since, mind.name, str(goal.label), goal.id, previous, goal.state, goal.reason.as_data())
        )


def _is_kept_back(goal: LiveGoal) -> bool:
    return goal.is_held or (not goal.is_independent and all(poster.intention.pauses for poster in goal.posters))


def _dependants(goal: LiveGoal, *, pausing: bool) -> list[LiveGoal]:
    """The descendants that nobody else keeps going, deepest first."""
    stopping, found = {goal}, [goal]
    for parent in found:
        if pausing and parent is not goal and parent.state is SUSPENDED:
            continue
        for child in parent.children:
            if child in stopping or child.is_independent:
                continue
            if all(poster.parent in stopping or (pausing and poster.intention.pauses) for poster in child.posters):
                stopping.add(child)
                found.append(child)
    return found[:0:-1]


def _pass_handlers_up(child: LiveGoal) -> None:
    for parent in child.parents:
        pending = [handler for handler in (*parent.handlers, *child.handlers) if not handler.has_ended]
        parent.handlers = tuple(dict.fromkeys(pending))
