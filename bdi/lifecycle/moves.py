"""The moves that the goal manager's procedures are made of. Each leaves queues, claims and plans consistent."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bdi.execution.events import DecisionEvent, GoalEvent
from bdi.lifecycle.goals import LiveGoal, dependants
from bdi.lifecycle.handlers import unfinished
from bdi.lifecycle.machine import MOVE_TO
from bdi.lifecycle.messages import Message
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import NO_PLAN, NOT_WANTED, POSTERS_PAUSED, Reason
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED, FAILED, NEW, PREVENTED, READY, SUSPENDED, State
from bdi.terms.unification import unify_all

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine


class Moves:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._mind = engine.mind
        self._claims = engine.conflicts.claims

    def activate(self, goal: LiveGoal, option: Option, reason: Reason) -> None:
        """To the running queue, from Ready or from waiting."""
        engine = self._engine
        if goal.run is not None and goal.run.option is not option:
            self.discard(goal)
        run = goal.run = goal.run or Run(goal, option)
        goal.is_running, goal.is_interrupted, goal.was_prevented = True, False, False
        engine.plans.forget(goal)
        if goal.state is ACTIVE:
            del engine.waiting[goal]
            engine.queues[ACTIVE][goal] = None
            engine.monitor.stop_waiting(goal)
            engine.scheduler.reopen(goal)
            self.note(goal, reason)
        else:
            self.move(goal, ACTIVE, reason)
        if wants := goal.aims + option.wants:
            self._claims.hold(goal, wants)
        if goal.motive is not None:
            goal.motive.active = goal
            engine.scheduler.prevented.open_for_motive(goal)
        engine.runs.starting[run] = None
        if goal.children:
            # Its subgoals were interrupted with it, and should not lose their turn to goals that were not.
            if not run.owes_on_resume:
                engine.attempt(engine.runs.launch, goal, run)
            engine.messages += [Message("REVIEW", child, reason) for child in goal.children if not run.is_going]

    def wait(self, goal: LiveGoal, reason: Reason) -> None:
        """To the waiting queue: still Active, but with no plan running."""
        engine = self._engine
        self.stop(goal)
        if goal.aims:
            self._claims.hold(goal, goal.aims)
        if goal.motive is not None:
            goal.motive.active = goal
        engine.queues[ACTIVE].pop(goal, None)
        engine.waiting[goal] = engine.execution.may_resume[goal] = None
        engine.monitor.begin_waiting(goal)
        self.note(goal, reason)

    def suspend(self, goal: LiveGoal, reason: Reason, by: LiveGoal | None) -> None:
        goal.is_interrupted = goal.is_interrupted or goal.state is ACTIVE
        if goal.state is not SUSPENDED:
            self.stop(goal)
            self.move(goal, SUSPENDED, reason)
            self._engine.plans.stale[goal] = None
        elif goal.suspended_by is None and goal.reason.kind != reason.kind:
            self.note(goal, reason)
        if by is not None:
            goal.suspended_by = by
            by.victims += (goal,)
            self._engine.scheduler.suspect(goal)

    def send_back(self, goal: LiveGoal, reason: Reason, *, is_fresh: bool = False) -> None:
        """To Ready if the goal has an option, and otherwise to New. A goal that can't wait for one fails."""
        engine = self._engine
        if (is_fresh or engine.plans.refresh(goal)) and not (goal.options or goal.spec.waits or goal.is_interrupted):
            engine.attempt(engine.monitor.check_outcome, goal)
            engine.messages.append(Message("DELETE", goal, NO_PLAN, FAILED))
        state = READY if goal.options else NEW
        if goal.state is not state:
            self.move(goal, state, reason)
        if goal.options:
            engine.scheduler.arrivals[goal] = None
            if not goal.is_urgent and (goal.spec.urgent or goal.motive or goal.urgent_from != math.inf):
                engine.monitor.urging[goal] = None

    def end(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        engine, run = self._engine, goal.run
        if state is ACHIEVED and run is not None and (run.has_ended or run.is_finishing):
            engine.plans.learn(run.option, succeeded=True)
            if goal.label.args is not goal.args and len(run.option.args) == len(goal.args) and not goal.spec.need:
                unify_all(goal.args, run.option.args, self._mind.trail)
        self.discard(goal)
        self._release(goal)
        self.move(goal, state, reason)
        if goal.handlers:
            _pass_handlers_up(goal)
        engine.outcomes.retire(goal)

    def stop(self, goal: LiveGoal) -> None:
        """Pause the goal's plan, its subgoals first, and give up its claims. The caller then moves it."""
        run = goal.run
        if run is not None and goal.is_running:
            if run.is_finishing:
                self._engine.monitor.alerted[goal] = None
            is_kept = run.has_started and not run.option.plan.restarts
            if goal.children:
                self._stop_subgoals(goal, are_kept=is_kept)
            self._engine.runs.pause(run)
            if not is_kept:
                self.discard(goal)
        self._release(goal)

    def discard(self, goal: LiveGoal) -> None:
        """End the goal's plan for good, its subgoals first."""
        if goal.run is not None:
            if goal.children:
                self._stop_subgoals(goal, are_kept=False)
            run, goal.run = goal.run, None
            self._engine.runs.discard(run)

    def free_victims(self, goal: LiveGoal) -> None:
        victims, goal.victims = goal.victims, ()
        for victim in victims:
            if victim.suspended_by is goal:
                self._engine.messages.append(Message("RELEASE", victim, Reason("blocker_stopped", {"by": goal.label})))

    def move(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        """Fire the machine, and change queues."""
        engine, previous = self._engine, goal.state
        MOVE_TO[state](goal)
        goal.since = self._mind.now()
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
        self.record(goal, previous, reason, goal.since)

    def note(self, goal: LiveGoal, reason: Reason) -> None:
        """Something has happened that leaves the goal's state as it is."""
        self.record(goal, goal.state, reason, self._mind.now())

    def record(self, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        """Keep the reason, and tell the subscribers. `previous` is None for a goal that has just been created."""
        mind, state = self._mind, goal.state
        before = None if previous is None else goal.reason
        self._engine.history.append((now, goal.id, goal.label, previous, before, state, reason))
        if previous is not state or state is PREVENTED or reason.kind != "turned_urgent":
            goal.reason = reason
        if not mind.subscribers:
            return
        if mind.tracer is not None:
            mind.tracer.moved(goal, previous, reason)
            if len(mind.subscribers) == 1:
                return  # the tracer is the only subscriber, and has no use for the event
        if previous is state:
            mind.publish(DecisionEvent(now, mind.name, str(goal.label), goal.id, reason.as_data()))
        else:
            mind.publish(GoalEvent(now, mind.name, str(goal.label), goal.id, previous, state, reason.as_data()))

    def _stop_subgoals(self, goal: LiveGoal, *, are_kept: bool) -> None:
        for child in () if are_kept else dependants([goal], pausing=False):
            self.end(child, DROPPED, NOT_WANTED)
        for child in dependants([goal]):
            self.suspend(child, POSTERS_PAUSED, None)
            _pass_handlers_up(child)

    def _release(self, goal: LiveGoal) -> None:
        engine, motive = self._engine, goal.motive
        goal.is_running = False
        if goal.victims:
            self.free_victims(goal)
        if goal.state is not ACTIVE:
            return
        for line in self._claims.release(goal):
            line.open()
        if motive is not None and motive.active is goal:
            motive.active = None
            engine.commitment.end(motive)
            engine.monitor.urging |= motive.urging
            motive.urging.clear()
        if goal.alarm is not None:
            engine.monitor.due[goal] = None


def _pass_handlers_up(child: LiveGoal) -> None:
    for parent in child.parents:
        parent.handlers = unfinished([*parent.handlers, *child.handlers])
