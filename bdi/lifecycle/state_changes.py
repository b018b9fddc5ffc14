"""The state changes that the goal manager applies to goals. Each leaves queues, claims and plans consistent."""

from __future__ import annotations

from math import inf

from bdi.core.failure import Failure
from bdi.lifecycle.commitment import Commitment
from bdi.lifecycle.deadlock import handlers_served
from bdi.lifecycle.goal_base import GoalBase, base_of
from bdi.lifecycle.goal_results import GoalResults
from bdi.lifecycle.goals import LiveGoal, dependants, unfinished
from bdi.lifecycle.machine import move_to
from bdi.lifecycle.messages import End, Review, Unsuspend
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import NO_PLAN, NOT_WANTED, POSTERS_PAUSED, Reason
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED, FAILED, NEW, PREVENTED, READY, SUSPENDED, State
from bdi.terms.unification import unify_all


class StateChanges:
    """The goal manager's means of changing a goal's state. Nothing else has them."""

    def __init__(
        self,
        base: GoalBase,
        plans: ApplicablePlans,
        monitor: Monitor,
        execution: ActionExecution,
        commitment: Commitment,
        results: GoalResults,
    ) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._plans, self._monitor, self._execution = plans, monitor, execution
        self._commitment, self._results = commitment, results
        self._scheduler, self._claims, self._group = base.core.scheduler, base.conflicts.claims, base.group
        base.ask.suspend = self.suspend

    def activate(self, goal: LiveGoal, reason: Reason, option: Option) -> None:
        """Have a Ready or a waiting goal run this option, and give it the option's claims."""
        base, run = self._base, goal.run
        if run is None or run.option is not option:
            if run is not None:
                self.discard(goal)
            run = goal.run = Run(goal, option.for_goal(goal) if option.is_shared else option)
        if "takes" in option.amounts:
            run.expected_end = self._core.now() + option.time_needed
        goal.is_running = True
        goal.is_interrupted = goal.was_prevented = False
        goal.options = ()
        if goal.options_watch is not None:
            goal.options_watch.cancel()
            goal.options_watch = None
        if goal.state is ACTIVE:
            del base.waiting[goal]
            base.queues[ACTIVE][goal] = None
            self._ask.stop_patience(goal)
            base.wake_waiters(goal)
            self.note(goal, reason)
        else:
            self.move(goal, ACTIVE, reason)
        if wants := goal.aims + option.wants:
            self._claims.hold(goal, wants)
        if goal.motive is not None:
            goal.motive.active = goal
            base.prevented.open_for_motive(goal)
        self._ask.launch(run)
        if goal.children:
            # Its subgoals were interrupted with it, and should not lose their turn to goals that were not.
            if not run.owes_on_resume:
                base.attempt(self._execution.launch, goal, run)
            base.messages += [Review(child, reason) for child in goal.children if not run.is_going]

    def wait(self, goal: LiveGoal, reason: Reason) -> None:
        """Pause an Active goal's plan, and put the goal in the waiting queue."""
        self.stop(goal)
        if goal.aims:
            self._claims.hold(goal, goal.aims)
        if goal.motive is not None:
            goal.motive.active = goal
        self._base.queues[ACTIVE].pop(goal, None)
        self._base.waiting[goal] = None
        self._ask.try_to_resume(goal)
        self._ask.start_patience(goal)
        self.note(goal, reason)

    def suspend(self, goal: LiveGoal, reason: Reason, by: LiveGoal | None) -> None:
        """Pause the goal's plan and make it Suspended. If `by` is given, that lasts until that goal stops running."""
        goal.is_interrupted = goal.is_interrupted or goal.state is ACTIVE
        kept = []
        if by is not None and reason.kind == "deadlock" and handlers_served(by):
            # Those that stepped back for this goal go on waiting, or they would walk into the same deadlock again.
            victims = self._base.victims.get(goal, [])
            kept = [victim for victim in victims if victim.reason.kind == "deadlock"]
            victims[:] = [victim for victim in victims if victim.reason.kind != "deadlock"]
        if goal.state is not SUSPENDED:
            self.stop(goal)
            self.move(goal, SUSPENDED, reason)
        elif goal.suspended_by is None and goal.reason.kind != reason.kind:
            self.note(goal, reason)
        if goal in self._base.victims:
            self.free_victims(goal)
        if kept:
            self._base.victims[goal] = kept
        if by is not None:
            goal.suspended_by = by
            base_of(by).victims.setdefault(by, []).append(goal)
            self._base.note_wait(goal)

    def send_back(self, goal: LiveGoal, reason: Reason, *, is_fresh: bool = False) -> None:
        """Make the goal Ready if it has an option, and otherwise New. A goal that can't wait for an option fails."""
        is_fresh = is_fresh or self._plans.refresh(goal)
        if goal.options:
            self.make_ready(goal, reason)
            return
        if is_fresh and not (goal.spec.waits or goal.is_interrupted):
            self._base.attempt(self._monitor.check_outcome, goal)
            self._base.enqueue(End(goal, NO_PLAN, FAILED))
        if goal in self._base.victims:
            self.free_victims(goal)
        if goal.state is not NEW:
            self.move(goal, NEW, reason)

    def make_ready(self, goal: LiveGoal, reason: Reason) -> None:
        """Put a goal that has an option in the filter's queue."""
        if goal.state is not READY:
            self.move(goal, READY, reason)
        self._ask.queue_for_filter(goal)
        if (goal.spec.urgent or goal.motive or goal.urgent_from < inf) and not goal.has_stated_urgency:
            self._ask.check_urgency(goal)

    def end(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        """End the goal in this state: discard its plan, give up its claims, and tell those who wait for it."""
        run = goal.run
        if run is not None:
            if state is ACHIEVED and (run.has_ended or run.is_finishing):
                if run.option.plan.learns:
                    self._plans.learn(run.option, succeeded=True)
                if goal.label.args is not goal.args and len(run.option.args) == len(goal.args) and not goal.spec.need:
                    unify_all(goal.args, run.option.args, self._core.trail)
            elif run.unrepeatable and state is not ACHIEVED and (action := run.action_in_doubt()):
                reason = Reason(reason.kind, {**reason.details, "in_doubt": action})
            self.discard(goal)
        if goal.motive is not None and reason.kind != "alternative_in_doubt":
            self._drop_substitutes(goal, reason.action_in_doubt)
        self._release(goal)
        self.move(goal, state, reason)
        if goal.handlers:
            _pass_handlers_up(goal)
        self._results.retire(goal)

    def stop(self, goal: LiveGoal) -> None:
        """Pause the goal's plan, its subgoals first, and give up its claims. The caller then moves it."""
        run = goal.run
        if run is not None and goal.is_running:
            if run.is_finishing:
                self._ask.check_outcome(goal)
            is_kept = run.has_started and not run.option.plan.restarts
            if run.unrepeatable and not (run.is_finishing or _may_repeat(run)):
                self._fail_if_it_would_repeat(goal, run, is_kept=is_kept)
            if goal.children:
                self._stop_subgoals(goal, are_kept=is_kept)
            self._execution.pause(run)
            if is_kept:
                run.paused_in_doubt = run.action_in_doubt()
                self._drop_substitutes(goal, run.paused_in_doubt)
            else:
                self.discard(goal)
        self._release(goal)
        if goal.state is ACTIVE and goal.alarm is not None:
            self._ask.check_times(goal)

    def discard(self, goal: LiveGoal) -> None:
        """End the goal's plan for good, its subgoals first."""
        if goal.run is not None:
            if goal.children:
                self._stop_subgoals(goal, are_kept=False)
            run, goal.run = goal.run, None
            if goal.target_watch is not None and goal.spec.target is None:  # it was for what the plan ensures
                goal.target_watch.cancel()
            self._execution.discard(run)

    def free_victims(self, goal: LiveGoal) -> None:
        """Release the goals that this one has suspended."""
        # A snapshot keeps the order of an agent's own victims only.
        for victim in sorted(self._base.victims.pop(goal), key=lambda each: 0 if each.core is goal.core else each.id):
            if victim.suspended_by is goal:
                self._base.enqueue(Unsuspend(victim, Reason("blocker_stopped", goal.as_cause(victim))))

    def move(self, goal: LiveGoal, state: State, reason: Reason) -> None:
        """Change the goal's state through the machine, and record why."""
        core, previous = self._core, goal.state
        move_to(goal, state, self._base)
        if self._group.look_ahead is not None:
            self._group.look_ahead.contenders.update(goal)
        if core.goal_index is not None:
            core.goal_index.dirty[goal] = None
        now = goal.since = self._scheduler.clock.now()
        self._base.history.append((now, goal.id, goal.label, previous, goal.reason, state, reason))
        goal.reason = reason
        if core.observers.goal_changed is not None:
            core.observers.goal_changed(core, goal, previous, reason, now)

    def note(self, goal: LiveGoal, reason: Reason) -> None:
        """Record something that has happened to the goal and leaves its state as it is."""
        now, state = self._core.now(), goal.state
        if self._core.goal_index is not None:
            self._core.goal_index.dirty[goal] = None
        self._base.history.append((now, goal.id, goal.label, state, goal.reason, state, reason))
        if state is PREVENTED or reason.kind != "turned_urgent":
            goal.reason = reason
        if (hook := self._core.observers.goal_changed) is not None:
            hook(self._core, goal, state, reason, now)

    def _drop_substitutes(self, goal: LiveGoal, action: str) -> None:
        """If an action is in doubt, drop the goal's alternatives that have its arguments: they would do the same."""
        for other in sorted(goal.motive.goals) if action and goal.motive is not None else ():
            if other is not goal and other.label.args == goal.label.args:
                reason = Reason("alternative_in_doubt", {"by": goal.label, "in_doubt": action})
                self._base.enqueue(End(other, reason, DROPPED))

    def _fail_if_it_would_repeat(self, goal: LiveGoal, run: Run, *, is_kept: bool) -> None:
        """Fail a goal whose plan, or whose work on a need, would start over after this pause and repeat an action."""
        plan, message = run.option.plan, f"the plan for {goal.label} was paused"
        if run.setup_intention is not None and (action := run.setup_intention.action_in_doubt()):
            message += " while it was bringing about what it needs"
        elif run.has_started and not is_kept:
            action = run.unrepeatable
            message += f" after it called {action.rpartition('/')[0]}, and has `cleanup` but no `on_pause`"
        else:
            return
        goal.failure = Failure("interrupted", message, plan.plan.file, plan.plan.line).in_doubt_about(action)
        reason = Reason("outcome_unknown", {"failure": goal.failure, "plan": plan.reference})
        self._base.enqueue(End(goal, reason, FAILED))

    def _stop_subgoals(self, goal: LiveGoal, *, are_kept: bool) -> None:
        for child in () if are_kept else dependants([goal], pausing=False):
            self.end(child, DROPPED, NOT_WANTED)
        for child in dependants([goal]):
            self.suspend(child, POSTERS_PAUSED, None)
            _pass_handlers_up(child)

    def _release(self, goal: LiveGoal) -> None:
        goal.is_running = False
        if goal in self._base.victims:
            self.free_victims(goal)
        if goal.state is not ACTIVE:
            return
        self._claims.release(goal)
        motive = goal.motive
        if motive is not None and motive.active is goal:
            motive.active = None
            self._commitment.end(motive)
            for alternative in motive.dirty_urgency:
                self._ask.check_urgency(alternative)
            motive.dirty_urgency.clear()


def _may_repeat(run: Run) -> bool:
    """Return True if the author has agreed that the plan may start over, whatever it has called."""
    goal = run.goal.spec.goal
    return run.option.plan.plan.resume == "restart" or goal.every is not None or goal.maintain is not None


def _pass_handlers_up(child: LiveGoal) -> None:
    for parent in child.parents:
        parent.handlers = unfinished([*parent.handlers, *child.handlers])
