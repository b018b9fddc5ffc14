"""GM, the goal state manager: the only module that changes a goal's state, and only for a message."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any

from bdi.lifecycle.conflicts import Candidate, Contest
from bdi.lifecycle.goals import UNPROTECTED, LiveGoal
from bdi.lifecycle.messages import GoalMessage, Kind
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import NO_PLAN, NOT_WANTED, PLAN_SUCCEEDED, POSTERS_PAUSED, TARGET_HOLDS, Reason
from bdi.lifecycle.state_changes import StateChanges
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
from bdi.model import Goal

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine
    from bdi.lifecycle.subgoals import ChildWait

_HELD = Reason("held")
_PARENT_IS_URGENT = Reason("turned_urgent", {"cause": "parent"})
_RIVAL_WAS_URGENT = Reason("turned_urgent", {"cause": "alternative"})

_RETRIES_IN_AN_INSTANT = 100


class GoalManager:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._moves = StateChanges(engine)
        self._procedures: dict[Kind, Callable[[LiveGoal, Reason, Any], None]] = {
            "ADD-I-Q": self._moves.activate,
            "BEST-ALT": self._best_alt,
            "BEST-T-GS": self._best_t_gs,
            "PREVENTED": self._prevented,
            "DELETE": self._delete,
            "NEW": self._new,
            "READY": self._ready,
            "CREATED": self._created,
            "ADD-W-Q": self._add_w_q,
            "URGENT": self._urgent,
            "SUSPEND": self._moves.suspend,
            "RELEASE": self._release,
            "OVERDUE": self._overdue,
            "REVIEW": self._review,
            "REGROUP": self._regroup,
            "PLAN-ENDED": self._plan_ended,
            "PLAN-FAILED": self._plan_failed,
            "POSTED-AGAIN": self._posted_again,
        }

    def drain(self) -> None:
        """A message may be overtaken by one before it in the queue: its goal may have ended, or have another run."""
        messages = self._engine.messages
        while messages:
            kind, goal, reason, subject = messages.popleft()
            if goal.state in LIVE:
                self._procedures[kind](goal, reason, subject)

    # The paper's seven procedures. ADD-I-Q is one move.

    def _best_alt(self, goal: LiveGoal, reason: Reason, chosen: Candidate) -> None:
        (rival,) = chosen.blockers
        self._moves.stop(rival)
        self._moves.send_back(rival, Reason("replaced", {"by": goal.label}))
        self._moves.activate(goal, reason, chosen.option)
        if rival.is_urgent:
            self._urgent(goal, _RIVAL_WAS_URGENT)

    def _best_t_gs(self, goal: LiveGoal, reason: Reason, chosen: Candidate) -> None:
        for victim in chosen.blockers:
            if victim.state is ACTIVE:
                self._moves.suspend(victim, Reason("preempted", {"by": goal.label}), goal)
        self._moves.activate(goal, reason, chosen.option)

    def _prevented(self, goal: LiveGoal, reason: Reason, contests: list[Contest]) -> None:
        engine = self._engine
        if goal.state is ACTIVE:
            self._moves.note(goal, reason)
            engine.execution.blocked.join(goal, contests)
        else:
            self._moves.move(goal, PREVENTED, reason)
            if goal.was_prevented:
                engine.plans.share_conditions(goal)
            goal.was_prevented = True
            engine.scheduler.prevented.join(goal, contests)
        engine.scheduler.suspect(goal)
        engine.core.mailbox.goal_blocked(goal)

    def _delete(self, goal: LiveGoal, reason: Reason, state: State) -> None:
        if reason.details:
            goal.failure = reason.details.get("failure", goal.failure)
        motive = goal.motive
        if motive is None or state is not ACHIEVED:
            self._moves.end(goal, state, reason)
            return
        self._engine.motives.update()
        self._moves.end(goal, ACHIEVED, reason)
        for alternative in () if motive.is_on else list(motive.goals):
            # One whose plan is finishing has reached its own target.
            if alternative.state in LIVE and not (alternative.run and alternative.run.is_finishing):
                self._moves.end(alternative, SUPERSEDED, Reason("alternative_achieved", {"by": goal.label}))

    def _new(self, goal: LiveGoal, reason: Reason, _: None = None) -> None:
        if goal.is_running or goal.state is SUSPENDED:
            return
        self._moves.stop(goal)
        if goal.state is ACTIVE and reason.kind == "out_of_patience":
            self._moves.move(goal, NEW, reason)
            self._engine.plans.stale[goal] = None
        else:
            self._moves.send_back(goal, NO_PLAN, is_fresh=True)

    def _ready(self, goal: LiveGoal, reason: Reason, options: object) -> None:
        """The message may bring the options that were found. They still stand unless the goal has others by now."""
        if goal.state is NEW or goal.state is PREVENTED:
            if options is goal.options:
                self._moves.make_ready(goal, reason)
            else:
                self._moves.send_back(goal, reason)

    # What the paper leaves open: creation, waiting, urgency and deadlock.

    def _created(self, goal: LiveGoal, _: Reason, __: None) -> None:
        engine = self._engine
        engine.queues[NEW][goal] = engine.plans.stale[goal] = None
        if goal.spec.has_ending:
            engine.monitor.alerted[goal] = None
        if goal.deadline < inf:
            engine.monitor.due[goal] = None
        else:
            if goal.urgent_from < inf:
                engine.monitor.due[goal] = None
            if not goal.is_independent:
                engine.monitor.begin_waiting(goal)
        engine.history.append((goal.since, goal.id, goal.label, None, None, NEW, goal.reason))
        if engine.core.subscribers:
            self._moves.publish(goal, None, goal.reason, goal.since)

    def _add_w_q(self, goal: LiveGoal, reason: Reason, run: Run) -> None:
        if run is goal.run and goal.is_running:
            goal.is_interrupted = True
            self._moves.wait(goal, reason)

    def _urgent(self, top: LiveGoal, reason: Reason, _: None = None) -> None:
        for goal in (top, *top.descendants()):
            if not goal.is_urgent:
                goal.is_urgent = True
                goal.tell_heirs()
                self._moves.note(goal, reason if goal is top else _PARENT_IS_URGENT)
                self._filter_again(goal, goal.reason)
        self._engine.handlers.excuse_urgent()

    def _release(self, goal: LiveGoal, reason: Reason, _: None = None) -> None:
        if goal.suspended_by is not None:
            goal.suspended_by = None
            self._review(goal, reason)

    def _overdue(self, top: LiveGoal, reason: Reason, _: None = None) -> None:
        """The handler that waits for this goal has taken too long, so urgent goals need no longer give way to it."""
        for goal in (top, *top.descendants()):
            self._engine.scheduler.reopen(goal, with_ancestors=True)
            for victim in goal.victims:
                if victim.suspended_by is goal and victim.protection() > UNPROTECTED and not goal.is_urgent:
                    self._release(victim, reason)

    # Subgoals.

    def _review(self, goal: LiveGoal, reason: Reason, _: None = None) -> None:
        if not goal.posters and not goal.is_independent:
            self._moves.end(goal, DROPPED, NOT_WANTED)
        elif goal.is_held or (not goal.is_independent and all(poster.intention.pauses for poster in goal.posters)):
            self._moves.suspend(goal, _HELD if goal.is_held else POSTERS_PAUSED, None)
        elif goal.state is SUSPENDED and goal.suspended_by is None:
            self._moves.send_back(goal, reason)
        else:
            self._recheck_family(goal, reason)

    def _regroup(self, top: LiveGoal, reason: Reason, joined: ChildWait | None) -> None:
        engine = self._engine
        if top.posters or top.is_independent:
            engine.inheritance.hand_down(top, joined)
            for goal in (top, *top.descendants()):
                if goal.state in LIVE and engine.inheritance.is_misplaced(goal):
                    self._interrupt(goal, reason)
                    engine.inheritance.place(goal)
                    engine.motives.stale_goals[goal] = engine.monitor.dirty_urgency[goal] = None
                    self._filter_again(goal, reason)
        self._review(top, reason)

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

    def _plan_ended(self, goal: LiveGoal, _: Reason, run: Run) -> None:
        if run is not goal.run or not goal.is_running:
            return
        engine = self._engine
        if run.guard is not None:
            run.guard.cancel()
        if goal.spec.target is not None or run.option.plan.ensures is not None:
            engine.monitor.await_outcome(goal, run)
        elif engine.messages:  # which come first
            engine.messages.append(GoalMessage("DELETE", goal, PLAN_SUCCEEDED, ACHIEVED))
        else:
            self._delete(goal, PLAN_SUCCEEDED, ACHIEVED)

    def _plan_failed(self, goal: LiveGoal, reason: Reason, run: Run) -> None:
        if run is not goal.run:
            return
        engine, moves, failure = self._engine, self._moves, reason.details["failure"]
        if run.is_finishing:
            engine.core.log_warning(str(failure))
            self._delete(goal, TARGET_HOLDS, ACHIEVED)
            return
        is_same_again = goal.failure is not None and goal.failure.message == failure.message
        goal.failure, goal.failed = failure.in_doubt_about(run.action_in_doubt()), goal.failed or set()
        goal.failed.add(run.option.key)
        engine.plans.learn(run.option, succeeded=False)
        moves.discard(goal)
        if failure.in_doubt:
            moves.end(goal, FAILED, Reason("outcome_unknown", reason.details))
            return
        if not engine.plans.refresh(goal):
            return
        retries = inf if goal.spec.goal.retry == "forever" else goal.amounts.get("retry", Goal.default("retry"))
        if not goal.options and goal.retries + 1 > retries:
            moves.end(goal, FAILED, Reason("every_plan_failed", reason.details))
            return
        if failure.exception is not None:
            engine.core.log_warning(f"{failure.message}, again" if is_same_again else str(failure))
        if not goal.options:
            goal.retries += 1
            now, backoff = engine.core.now(), goal.amounts.get("backoff", Goal.default("backoff"))
            if not backoff and retries == inf and goal.retries > _RETRIES_IN_AN_INSTANT and goal.begin == now:
                backoff = 1  # or a simulated clock would never move again
            goal.failed, goal.begin = None, now + backoff
        if goal.state is SUSPENDED:
            engine.plans.stale[goal] = None
        else:
            moves.stop(goal)
            moves.send_back(goal, reason)

    def _posted_again(self, goal: LiveGoal, reason: Reason, run: Run) -> None:
        if run is not goal.run:
            return
        if run.is_finishing:
            self._delete(goal, TARGET_HOLDS, ACHIEVED)
            return
        self._engine.plans.learn(run.option, succeeded=True)
        goal.failed = None
        self._moves.discard(goal)
        if goal.state is ACTIVE:
            self._moves.wait(goal, reason)
        else:
            self._engine.plans.stale[goal] = None
