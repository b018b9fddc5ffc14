"""AE, action execution: starts, pauses, resumes and ends the plans that the filter has chosen.

A plan runs as an intention, to which the agent's core gives turns as it does to those of plain goals.
"""

from __future__ import annotations

import math
from operator import attrgetter

from bdi.beliefs.watching import Watch
from bdi.compiler.frames import BOTTOM, Frame, unnamed_call
from bdi.core.evaluator import Evaluator
from bdi.core.failure import Failure, Level
from bdi.core.intention import Intention
from bdi.lifecycle.commitment import Commitment
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import Handler, LiveGoal, unfinished
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.messages import End, InConditionFalse, MakeNew, PlanEnded, PostedAgain, plan_failed
from bdi.lifecycle.modules.applicable_plans import ApplicablePlans
from bdi.lifecycle.modules.filter import Filter
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import NOT_WANTED, PLAN_SUCCEEDED, Label, Reason
from bdi.lifecycle.specs import GoalSpec
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import WorkSet
from bdi.terms.literals import SELF
from bdi.terms.term import Terms
from bdi.terms.unification import detached

_MAX_TRIES_FOR_A_NEED = 3
_ROOT = unnamed_call()
_PLAN_ENDED = Reason("plan_ended")


class ActionExecution:
    """Carries out each run, and first whatever it must wait for: handlers, its `needs` and its `on_resume`."""

    def __init__(
        self, base: GoalBase, plans: ApplicablePlans, filter: Filter, handlers: Handlers, commitment: Commitment
    ) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._plans, self._filter, self._handlers, self._commitment = plans, filter, handlers, commitment
        self.dirty_guards: WorkSet[Run] = WorkSet(base.core, attrgetter("goal.id"))
        """Runs whose in-condition may have changed."""
        self.may_resume = base.group.may_resume
        self.starting: WorkSet[Run] = WorkSet(base.core)
        """Runs that are chosen, or no longer held up. They are launched once the filter has finished."""
        self.work = self.dirty_guards, self.may_resume, base.blocked.opened
        self.working_for: dict[Intention, Run] = {}
        self._done_callbacks = (self._ended,)
        base.ask.try_to_resume, base.ask.launch = self.may_resume.setdefault, self.starting.setdefault

    def run(self, budget: TimeBudget | None) -> None:
        """Pause the plans whose `while` is false, and resume the waiting goals that have a free option."""
        if self.dirty_guards:
            self.check_guards()
            self._ask.drain_messages()
        self._resume_waiting()

    def may_resume_soon(self, goal: LiveGoal) -> bool:
        """Return True if the next cycle will try to resume this waiting goal."""
        return goal in self.may_resume

    def check_guards(self) -> None:
        """Report to the goal manager each running plan whose `while` has turned false."""
        for run in self.dirty_guards.take():
            if run.goal.run is run and run.goal.is_running and not run.has_ended:
                self._base.attempt(self._check_guard, run.goal, run)

    def _check_guard(self, goal: LiveGoal, run: Run) -> None:
        """Check the plan's in-condition, and watch it."""
        plan = run.option.plan
        if plan.in_condition is not None:
            run.guard = run.guard or Watch(run, self.dirty_guards.mark)
            if not self._base.holds(run.guard, plan.in_condition, run.option.values):
                reason = Reason("in_condition_false", {"plan": plan.reference})
                self._base.enqueue(InConditionFalse(goal, reason, run))

    def _resume_waiting(self) -> None:
        while self.may_resume or self._base.blocked.opened:
            self.may_resume |= dict.fromkeys(self._base.blocked.take_next())
            goals = sorted(self.may_resume, key=attrgetter("rank"))
            self.may_resume.clear()
            for goal in goals:
                if goal.state is ACTIVE and not goal.is_running:
                    own: ActionExecution = goal.core.lifecycle.engine.execution
                    own._resume(goal)
                    own._base.catch_up()
                self._base.blocked.mark_filtered(goal)

    def _resume(self, goal: LiveGoal) -> None:
        self._base.blocked.leave(goal)
        if not self._plans.refresh(goal):
            return
        if goal.options:
            self._base.enqueue(self._filter.decide(goal))
        elif not goal.spec.waits and goal.run is None and not goal.is_interrupted:
            self._base.enqueue(MakeNew(goal, goal.reason))

    def launch_all(self, budget: TimeBudget | None) -> None:
        """`launch` each run that has been chosen, or is no longer held up."""
        while self.starting:
            for run in self.starting.portion(budget):
                goal = run.goal
                if goal.run is run and goal.is_running:
                    try:
                        self.launch(goal, run)
                    except Exception as error:
                        self._base.clause_failed(goal, error)

    def launch(self, goal: LiveGoal, run: Run) -> None:
        """Start the next thing that must come before the plan's next step or, if none is left, let the plan go on."""
        if run.is_going or run.setup_intention is not None:
            return
        handlers, plan = self._handlers, run.option.plan
        if not run.is_launched:
            run.is_launched = True
            if handlers.running or self._base.is_sharing:
                handlers.hold(run, [*goal.handlers, *handlers.in_the_way(goal.aims + run.option.wants)])
            if plan.in_condition is not None and not run.has_ended:
                self._check_guard(goal, run)
        if run in handlers.awaited or ((run.established or plan.has_needs) and self._pursue_unmet_need(run)):
            return
        if run.owes_on_resume:
            run.owes_on_resume = False
            run.setup_intention = self._work_for(run, self._start_handler(run, "on_resume", ()).intention)
        else:
            self._go(goal, run)

    def pause(self, run: Run) -> None:
        """Stop the plan where it is, and keep its remainder."""
        plan, was_going = run.option.plan.plan, run.is_going
        # Once `on_resume` has begun, there is something for `on_pause` to put down again.
        is_picked_up = was_going or (plan.on_resume is not None and not run.owes_on_resume)
        self._halt(run)
        if run.intention is not None and run.has_started and not run.has_ended:
            if was_going:
                self._core.pause(run.intention)
                self._forget_undone(run)
            if is_picked_up:
                run.owes_on_resume = plan.on_resume is not None
                if plan.on_pause is not None:
                    run.goal.handlers = (self._start_handler(run, "on_pause", run.goal.handlers),)
        if run.goal.handlers:
            self._handlers.wind_down(run, run.goal.handlers)

    def discard(self, run: Run) -> None:
        """End the plan for good, and start its `cleanup`."""
        self._halt(run)
        run.option.run = None
        if run.intention is not None:
            needs_cleanup = run.option.plan.has_cleanup and run.has_started
            if not run.has_ended or self._handlers.awaited:
                self._cut_short(run.intention)
            if needs_cleanup:
                run.goal.handlers = (self._start_handler(run, "cleanup", run.goal.handlers),)
        if run.goal.handlers:
            self._handlers.wind_down(run, run.goal.handlers)

    def outlast(self, run: Run, intention: Intention, what: str, *, may_run_on: bool, may_be_late: bool) -> None:
        """Keep the plan's claims until the intention ends. It stands in for interrupted work that has yet to stop."""
        goal, handlers = run.goal, self._handlers
        runs = (run, *[above.run for above in goal.ancestors() if above.run])
        handler = handlers.follow(intention, what, goal, run.option.plan.plan, may_be_late=may_be_late)
        for each in runs:
            handlers.wind_down(each, [handler])
        # A thread may never return, so the goal's other plans wait for it only behind a handler or a resource.
        if not may_run_on or any(each.option.plan.plan.cleanup or each.option.plan.plan.on_pause for each in runs):
            goal.handlers = (*unfinished(goal.handlers), handler)

    def establish(self, run: Run, spec: GoalSpec, args: Terms, values: Terms) -> None:
        """Note that the plan counts on this goal's target from now on, so that it is checked after a pause."""
        run.established = run.established or {}
        run.established[spec, args] = values
        if len(run.established) > run.established_limit and run.is_going:
            self._forget_undone(run)
            run.established_limit = max(run.established_limit, 2 * len(run.established))

    def pursue_need(self, core: Evaluator, frame: Frame) -> Frame | None:
        """Post the goal that brings about a need, unless it holds by now. This is the code of a frame."""
        _, then, spec, values, args = frame
        if _holds(core, spec, values):
            return BOTTOM
        self._ask.post_child(spec, values, args, SELF, (self.pursue_need, then, SELF, *detached(args)))
        return None

    def _halt(self, run: Run) -> None:
        run.is_launched = run.is_going = run.is_finishing = False
        run.lacked = ()
        if not self._base.is_paused:  # a time-out goes on while the host has stopped the agent
            run.expires = math.inf
        if run.guard is not None:
            run.guard.cancel()
        if run.setup_intention is not None:
            setup_intention, run.setup_intention = run.setup_intention, None
            self._cut_short(setup_intention)
        if run in self._handlers.awaited:
            self._handlers.forget(run)
        if self.starting:
            self.starting.pop(run, None)

    def _go(self, goal: LiveGoal, run: Run) -> None:
        option = run.option
        run.is_going, run.paused_in_doubt = True, ""
        if goal.motive is not None:
            self._commitment.begin(goal)
        if run.has_ended:
            self._base.enqueue(PlanEnded(goal, _PLAN_ENDED, run))
            return
        if "timeout" in option.amounts:
            run.expires = min(run.expires, self._core.now() + option.amounts["timeout"])
            self._ask.check_times(goal)
        if run.intention is None:
            option.run = run
            run.intention = self._work_for(run, self._core.start((option.plan.body, _ROOT, *option.values)))
        else:
            self._core.resume(run.intention)

    def _pursue_unmet_need(self, run: Run) -> bool:
        """Pursue the first that is false of a new plan's `needs`, or of what a paused one had. False if none is."""
        plan, core = run.option.plan, self._core
        if run.intention is None and plan.plan.needs is not None and run.established is None:
            for (topic, args), _ in plan.needs(core, run.option.values):
                self.establish(run, self._base.specs.needs[topic], args, args)
        if not run.established or run.has_ended:
            return False
        wanted = list(run.established.items())
        lacking = tuple([place for place, ((spec, _), values) in enumerate(wanted) if not _holds(core, spec, values)])
        if not lacking:
            return False
        (spec, args), values = wanted[lacking[0]]
        if run.lacked.count(lacking) < _MAX_TRIES_FOR_A_NEED:
            run.lacked += (lacking,)
            run.setup_intention = self._work_for(run, core.start((self.pursue_need, BOTTOM, spec, values, args)))
        else:
            message = f"{Label(spec.name, args)} is undone each time, before the plan for {run.goal.label} can go on"
            self._fail(run, Failure("undone", message, plan.plan.file, plan.plan.line))
        return True

    def _forget_undone(self, run: Run) -> None:
        if run.established:
            entries = run.established.items()
            run.established = {key: values for key, values in entries if _holds(self._core, key[0], values)}

    def _start_handler(self, run: Run, clause: str, after: tuple[Handler, ...]) -> Handler:
        plan = run.option.plan
        frame = (plan.handlers[clause], _ROOT, *detached(run.option.values))
        return self._handlers.start(frame, clause, run.goal, plan.plan, after)

    def _work_for(self, run: Run, intention: Intention) -> Intention:
        intention.owner = self.working_for[intention] = run
        intention.done_callbacks += self._done_callbacks
        return intention

    def _cut_short(self, intention: Intention) -> None:
        if self.working_for.pop(intention, None) is not None:
            self._core.complete(intention)
        if intention in self._handlers.awaited:
            self._handlers.forget(intention)

    def post_again(self, lap: list[Run], reason: Reason) -> None:
        """Start the last run's goal again. The first run has ended by posting it, and each is a subgoal of the next."""
        assert lap[0].intention is not None
        self._cut_short(lap[0].intention)
        for run in lap[:-1]:
            # What a goal was to bring about is now for the loop's first lap to check.
            run.has_ended = run.goal.spec.target is None and run.option.plan.ensures is None
            ending = (PLAN_SUCCEEDED, ACHIEVED) if run.has_ended else (NOT_WANTED, DROPPED)
            self._base.send(End(run.goal, *ending))
        self._base.send(PostedAgain(lap[-1].goal, reason, lap[-1]))

    def _ended(self, intention: Intention, failure: Failure | None) -> None:
        run = self.working_for.pop(intention, None)
        if run is None:
            return
        if failure is not None:
            self._fail(run, failure)
        elif intention is run.setup_intention:
            run.setup_intention = None
            self.starting.mark(run)
        else:
            run.has_ended, run.expires = True, math.inf
            self._base.enqueue(PlanEnded(run.goal, _PLAN_ENDED, run))
            self._core.mark_dirty()

    def _fail(self, run: Run, failure: Failure) -> None:
        plan = run.option.plan.plan
        place = (plan.file, plan.line) if failure.levels else (failure.file, failure.line)
        failure.levels.append(Level(f"+!{run.goal.label}", *place))
        self._base.send(plan_failed(run, failure))


def _holds(core: Evaluator, spec: GoalSpec, values: Terms) -> bool:
    """Return True if the target holds. An error counts as false, and is reported if the goal is pursued again."""
    try:
        return spec.target is not None and spec.target(core, *values) is not None
    except Exception:
        return False
