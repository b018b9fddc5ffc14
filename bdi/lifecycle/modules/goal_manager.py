"""GM, the goal state manager: the only module that changes a goal's state, and only for a message."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from bdi.lifecycle.deadlock import has_delegated
from bdi.lifecycle.decisions import prevent
from bdi.lifecycle.goal_base import GoalBase, base_of
from bdi.lifecycle.goals import UNPROTECTED, LiveGoal
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.inheritance import Inheritance
from bdi.lifecycle.messages import (
    Activate,
    Created,
    End,
    GoalMessage,
    HandlerOverdue,
    InConditionFalse,
    MakeNew,
    MakeReady,
    PlanEnded,
    PlanFailed,
    PostedAgain,
    Preempt,
    Prevent,
    Regroup,
    ReplaceAlternative,
    Review,
    Suspend,
    TurnUrgent,
    Unsuspend,
)
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.reasons import (
    NO_PLAN,
    NOT_WANTED,
    PAUSED_BY_HOST,
    PLAN_SUCCEEDED,
    POSTERS_PAUSED,
    TARGET_HOLDS,
    Reason,
    turned_urgent,
)
from bdi.lifecycle.state_changes import StateChanges
from bdi.lifecycle.states import (
    ACHIEVED,
    ACTIVE,
    DROPPED,
    FAILED,
    LIVE,
    NEW,
    PREVENTED,
    SUPERSEDED,
    SUSPENDED,
)
from bdi.lifecycle.time_budget import TimeBudget
from bdi.model import Goal

_HELD = Reason("held")

_RETRIES_IN_AN_INSTANT = 100


class GoalManager:
    """Has a procedure for each kind of message. The first seven are the paper's."""

    def __init__(
        self,
        base: GoalBase,
        moves: StateChanges,
        motives: MotiveUpdater,
        plans: ApplicablePlans,
        monitor: Monitor,
        inheritance: Inheritance,
        handlers: Handlers,
    ) -> None:
        self._base, self._core, self._ask, self._moves = base, base.core, base.ask, moves
        self._motives, self._plans, self._monitor = motives, plans, monitor
        self._inheritance, self._handlers = inheritance, handlers
        self._messages = base.messages
        self.work = (base.messages,)
        base.ask.drain_messages = self.run

    def run(self, budget: TimeBudget | None = None) -> None:
        """Act on every message in the queue, in order. One whose goal has ended meanwhile is ignored.

        A message about another agent's goal is handed to that agent's goal manager, which acts on it at once.
        """
        messages = self._messages
        while messages:
            message = messages.popleft()
            if (goal := message.goal).core is not self._core:
                base_of(goal).enqueue(message)
                base_of(goal).catch_up()
            elif goal.state in LIVE:
                if self._core.observers.part_changed is not None:
                    self._core.observers.part_changed(self._core, goal)
                _PROCEDURES[type(message)](self, goal, message)

    # The paper's seven procedures.

    def _add_i_q(self, goal: LiveGoal, message: Activate) -> None:
        self._moves.activate(goal, message.reason, message.option)

    def _best_alt(self, goal: LiveGoal, message: ReplaceAlternative) -> None:
        (rival,) = message.chosen.blockers
        self._moves.stop(rival)
        self._moves.send_back(rival, Reason("replaced", {"by": goal.label}))
        self._moves.activate(goal, message.reason, message.chosen.option)
        if rival.is_urgent:
            self._urgent(goal, TurnUrgent(goal, turned_urgent("alternative", is_implied=rival.has_implied_urgency)))

    def _best_t_gs(self, goal: LiveGoal, message: Preempt) -> None:
        victims = message.chosen.blockers
        if any(has_delegated(victim, goal) for victim in victims):
            self._prevented(goal, prevent(goal, self._base.conflicts.candidates(goal), "blocked_by_delegator"))
            return
        for victim in victims:
            if victim.state is ACTIVE:
                base_of(victim).ask.suspend(victim, Reason("preempted", goal.as_cause(victim)), goal)
        self._moves.activate(goal, message.reason, message.chosen.option)
        for victim in victims:
            if victim.core is not self._core:
                base_of(victim).catch_up()

    def _prevented(self, goal: LiveGoal, message: Prevent) -> None:
        base = self._base
        if goal.state is ACTIVE:
            self._moves.note(goal, message.reason)
            base.blocked.join(goal, message.contests)
        else:
            self._moves.move(goal, PREVENTED, message.reason)
            if goal.was_prevented:
                self._plans.share_conditions(goal)
            goal.was_prevented = True
            base.prevented.join(goal, message.contests)
        if message.next_review != goal.next_review:
            goal.next_review = message.next_review
            self._ask.check_times(goal)
        base.note_wait(goal)
        if not base.is_sharing:  # otherwise the search for deadlock follows delegations, and tries stepping back first
            self._core.mailbox.goal_blocked(goal)

    def _delete(self, goal: LiveGoal, message: End) -> None:
        if message.reason.details:
            goal.failure = message.reason.details.get("failure", goal.failure)
        if message.state is ACHIEVED:
            self._achieve(goal, message.reason)
        else:
            self._moves.end(goal, message.state, message.reason)

    def _achieve(self, goal: LiveGoal, reason: Reason) -> None:
        motive = goal.motive
        if motive is None:
            self._moves.end(goal, ACHIEVED, reason)
            return
        self._motives.run()
        self._moves.end(goal, ACHIEVED, reason)
        for alternative in () if motive.is_on else sorted(motive.goals):
            # One whose plan is finishing has reached its own target.
            if alternative.state in LIVE and not (alternative.run and alternative.run.is_finishing):
                self._moves.end(alternative, SUPERSEDED, Reason("alternative_achieved", {"by": goal.label}))

    def _new(self, goal: LiveGoal, message: MakeNew) -> None:
        if goal.is_running or goal.state is SUSPENDED:
            return
        self._moves.stop(goal)
        if goal.state is ACTIVE and message.reason.kind == "out_of_patience":
            self._moves.move(goal, NEW, message.reason)
            self._ask.check_options(goal)
        else:
            self._moves.send_back(goal, NO_PLAN, is_fresh=True)

    def _ready(self, goal: LiveGoal, message: MakeReady) -> None:
        if goal.state is NEW or goal.state is PREVENTED:
            if message.options is goal.options:
                self._moves.make_ready(goal, message.reason)
            else:
                self._moves.send_back(goal, message.reason)

    # What the paper leaves open: creation, waiting, urgency and deadlock.

    def _created(self, goal: LiveGoal, message: Created) -> None:
        self._base.queues[NEW][goal] = None
        self._ask.check_options(goal)
        if goal.spec.has_ending:
            self._ask.check_outcome(goal)
        if goal.deadline < inf:
            self._ask.check_times(goal)
        else:
            if goal.urgent_from < inf:
                self._ask.check_times(goal)
            if not goal.is_independent:
                self._ask.start_patience(goal)
        self._base.history.append((goal.since, goal.id, goal.label, None, None, NEW, goal.reason))
        if (hook := self._core.observers.goal_changed) is not None:
            hook(self._core, goal, None, goal.reason, goal.since)

    def _add_w_q(self, goal: LiveGoal, message: InConditionFalse) -> None:
        if message.run is goal.run and goal.is_running:
            goal.is_interrupted = True
            self._moves.wait(goal, message.reason)

    def _urgent(self, top: LiveGoal, message: TurnUrgent) -> None:
        is_implied = "implied" in message.reason.details
        inherited = turned_urgent("parent", is_implied=is_implied)
        for goal in (top, *top.descendants()):
            if not goal.is_urgent or (goal.has_implied_urgency and not is_implied):
                goal.is_urgent, goal.has_implied_urgency = True, is_implied
                goal.notify_revised()
                self._moves.note(goal, message.reason if goal is top else inherited)
                self._filter_again(goal, goal.reason)
        self._handlers.excuse_urgent()

    def _suspend(self, goal: LiveGoal, message: Suspend) -> None:
        self._moves.suspend(goal, message.reason, message.by)

    def _release(self, goal: LiveGoal, message: GoalMessage) -> None:
        if goal.suspended_by is not None:
            goal.suspended_by = None
            self._review(goal, message)

    def _overdue(self, top: LiveGoal, message: HandlerOverdue) -> None:
        """Let urgent goals stop giving way to a goal whose handler has taken too long."""
        for goal in (top, *top.descendants()):
            self._base.wake_waiters(goal, with_ancestors=True)
            for victim in self._base.victims.get(goal, ()):
                if victim.suspended_by is goal and victim.protection() > UNPROTECTED and not goal.is_urgent:
                    base_of(victim).send(Unsuspend(victim, message.reason))

    # Subgoals.

    def _review(self, goal: LiveGoal, message: GoalMessage) -> None:
        if not goal.posters and not goal.is_independent:
            self._moves.end(goal, DROPPED, NOT_WANTED)
        elif goal.is_paused_by_host:
            self._moves.suspend(goal, PAUSED_BY_HOST, None)
        elif goal.is_held or (not goal.is_independent and all(poster.intention.pauses for poster in goal.posters)):
            self._moves.suspend(goal, _HELD if goal.is_held else POSTERS_PAUSED, None)
        elif goal.state is SUSPENDED and goal.suspended_by is None:
            self._moves.send_back(goal, message.reason)
        else:
            self._recheck_family(goal, message.reason)

    def _regroup(self, top: LiveGoal, message: Regroup) -> None:
        if top.posters or top.is_independent:
            self._inheritance.hand_down(top, message.joined)
            for goal in (top, *top.descendants()):
                if goal.state in LIVE and self._inheritance.is_misplaced(goal):
                    self._interrupt(goal, message.reason)
                    self._inheritance.place(goal)
                    self._ask.check_worth(goal)
                    self._ask.check_urgency(goal)
                    self._filter_again(goal, message.reason)
        self._review(top, message)

    def _recheck_family(self, top: LiveGoal, reason: Reason) -> None:
        """Check the conflicts of goals that have gained or lost an ancestor, since relatives never conflict."""
        base = self._base
        for goal in (top, *top.descendants()):
            if goal.run and goal.is_running and base.conflicts.contests(goal, goal.aims + goal.run.option.wants):
                self._interrupt(goal, reason)
            else:
                base.wake_waiters(goal)
                base.note_wait(goal)
                self._filter_again(goal, reason)

    def _interrupt(self, goal: LiveGoal, reason: Reason) -> None:
        if goal.state is ACTIVE:
            goal.is_interrupted = True
            self._moves.stop(goal)
            self._moves.send_back(goal, reason)

    def _filter_again(self, goal: LiveGoal, reason: Reason) -> None:
        if goal.state is PREVENTED:
            self._moves.send_back(goal, reason)
        else:
            self._base.requeue(goal)

    # The end of a plan.

    def _plan_ended(self, goal: LiveGoal, message: PlanEnded) -> None:
        run = message.run
        if run is not goal.run or not goal.is_running:
            return
        if run.guard is not None:
            run.guard.cancel()
        if goal.spec.target is not None or run.option.plan.ensures is not None:
            self._monitor.await_outcome(goal, run)
        elif self._messages:  # which come first
            self._base.enqueue(End(goal, PLAN_SUCCEEDED, ACHIEVED))
        else:
            self._achieve(goal, PLAN_SUCCEEDED)

    def _plan_failed(self, goal: LiveGoal, message: PlanFailed) -> None:
        run = message.run
        if run is not goal.run:
            return
        moves, failure = self._moves, message.reason.details["failure"]
        if run.is_finishing:
            self._core.log_warning(str(failure))
            self._achieve(goal, TARGET_HOLDS)
            return
        is_same_again = goal.failure is not None and goal.failure.message == failure.message
        goal.failure, goal.failed = failure.in_doubt_about(run.action_in_doubt()), goal.failed or set()
        goal.failed.add(run.option.key)
        self._plans.learn(run.option, succeeded=False)
        moves.discard(goal)
        if failure.in_doubt:
            moves.end(goal, FAILED, Reason("outcome_unknown", message.reason.details))
            return
        if not self._plans.refresh(goal):
            return
        retries = goal.amounts.get("retry", Goal.default("retry"))
        if not goal.options and goal.retries + 1 > retries:
            moves.end(goal, FAILED, Reason("every_plan_failed", message.reason.details))
            return
        if failure.exception is not None:
            self._core.log_warning(f"{failure.message}, again" if is_same_again else str(failure))
        if not goal.options:
            goal.retries += 1
            now, backoff = self._core.now(), goal.amounts.get("backoff", Goal.default("backoff"))
            if not backoff and retries == inf and goal.retries > _RETRIES_IN_AN_INSTANT and goal.begin == now:
                backoff = 1  # or a simulated clock would never move again
            goal.failed, goal.begin = None, now + backoff
        if goal.state is SUSPENDED:
            self._ask.check_options(goal)
        else:
            moves.stop(goal)
            moves.send_back(goal, message.reason)

    def _posted_again(self, goal: LiveGoal, message: PostedAgain) -> None:
        run = message.run
        if run is not goal.run:
            return
        if run.is_finishing:
            self._achieve(goal, TARGET_HOLDS)
            return
        self._plans.learn(run.option, succeeded=True)
        goal.failed = None
        self._moves.discard(goal)
        if goal.state is ACTIVE:
            self._moves.wait(goal, message.reason)
        else:
            self._ask.check_options(goal)


_PROCEDURES: dict[type[GoalMessage], Callable[[GoalManager, LiveGoal, Any], None]] = {
    Activate: GoalManager._add_i_q,
    ReplaceAlternative: GoalManager._best_alt,
    Preempt: GoalManager._best_t_gs,
    Prevent: GoalManager._prevented,
    End: GoalManager._delete,
    MakeNew: GoalManager._new,
    MakeReady: GoalManager._ready,
    Created: GoalManager._created,
    InConditionFalse: GoalManager._add_w_q,
    TurnUrgent: GoalManager._urgent,
    Unsuspend: GoalManager._release,
    HandlerOverdue: GoalManager._overdue,
    Review: GoalManager._review,
    Regroup: GoalManager._regroup,
    PlanEnded: GoalManager._plan_ended,
    PlanFailed: GoalManager._plan_failed,
    PostedAgain: GoalManager._posted_again,
    Suspend: GoalManager._suspend,
}
