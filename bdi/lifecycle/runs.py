"""Starting, pausing and ending the plans of managed goals, with their handlers in the right order."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bdi.compiler.frames import BOTTOM, Frame, unnamed_call
from bdi.execution.executor import logger
from bdi.execution.failure import Failure, Level
from bdi.execution.intention import Intention
from bdi.lifecycle.claims import Claims, Want, is_counted
from bdi.lifecycle.goals import LiveGoal, Run
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.specs import GoalSpec
from bdi.terms.literals import SELF
from bdi.terms.term import Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

LONGEST_HANDLER_SECONDS = 60
MOST_HANDLER_TURNS = 10_000
_ROOT = unnamed_call()
_PLAN_ENDED = Reason("plan_ended")


class Runs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._mind = engine.mind
        self.starting: dict[Run, None] = {}
        """Chosen, or no longer held up, and to be set going once the filter has had its last word."""
        self._overdue: set[Intention] = set()
        self._held_up: dict[Intention, dict[Run, None]] = {}
        """For each handler that is running, the runs that wait for it."""

    @cached_property
    def _winding_down(self) -> Claims[Intention]:
        """The claims of plans that have stopped, held by their handlers until those finish."""
        return Claims(self._mind, self._engine.specs.exclusions)

    def launch_all(self) -> None:
        for run in self._engine.take(self.starting):
            if run.goal.run is run and run.goal.is_running:
                self._engine.attempt(self.launch, run.goal, run)

    def launch(self, goal: LiveGoal, run: Run) -> None:
        """Take the next thing that comes before the plan's next step, or if none is left, let it go on."""
        if run.is_going or run.errand is not None:
            return
        if not run.is_launched:
            run.is_launched = True
            if self._held_up:
                goal.handlers += self._in_the_way(goal.aims + run.option.wants)
            if not run.has_ended:
                self._engine.execution.guard(goal, run)
        if goal.handlers and self._wait_for_handlers(goal, run):
            return
        if run.undone is None:
            run.undone = self._undone(run)
        if run.undone:
            self._start_errand(run, (_pursue, BOTTOM, self._engine, *run.undone.pop(0)))
        elif run.owes_on_resume:
            run.owes_on_resume = False
            self._start_errand(run, self._handler_frame(run, "on_resume"))
            assert run.errand is not None
            run.errand.turns_left = MOST_HANDLER_TURNS
        else:
            self._go(goal, run)

    def pause(self, run: Run) -> None:
        """Stop the plan where it is, and keep its remainder."""
        plan, was_going = run.option.plan, run.is_going
        # Once `on_resume` has begun, there is something for `on_pause` to put down again.
        is_picked_up = was_going or (plan.plan.on_resume is not None and not run.owes_on_resume)
        self._halt(run)
        if run.intention is None or run.has_ended:
            return
        if was_going:
            self._mind.pause(run.intention)
            run.established = {
                subgoal: values for subgoal, values in run.established.items() if self._holds(subgoal[0], values)
            }
        if is_picked_up:
            run.owes_on_resume = plan.plan.on_resume is not None
            self._run_handler(run, "on_pause")

    def discard(self, run: Run) -> None:
        self._halt(run)
        run.option.run = None
        if run.intention is not None:
            run.intention.followers = ()
            self._mind.complete(run.intention)
            self._run_handler(run, "cleanup")

    def _halt(self, run: Run) -> None:
        run.is_launched = run.is_going = run.is_finishing = False
        run.expires, run.undone = math.inf, None
        self.starting.pop(run, None)
        if run.guard is not None:
            run.guard.cancel()
        if run.errand is not None:
            errand, run.errand = run.errand, None
            errand.followers = ()
            self._mind.complete(errand)

    def _go(self, goal: LiveGoal, run: Run) -> None:
        engine, option = self._engine, run.option
        run.is_going = True
        if goal.motive is not None:
            engine.commitment.begin(goal)
        if run.has_ended:
            engine.messages.append(Message("PLAN-ENDED", goal, _PLAN_ENDED, run))
            return
        if "timeout" in option.amounts:
            run.expires = self._mind.now() + option.amounts["timeout"]
            engine.monitor.due[goal] = None
        if run.intention is not None:
            self._mind.resume(run.intention)
            return
        option.run = run
        run.intention = self._mind.start((option.plan.body, _ROOT, *option.values))
        run.intention.owner = run
        run.intention.followers = (lambda _, failure: self._ended(run, failure),)

    def _ended(self, run: Run, failure: Failure | None) -> None:
        if failure is None:
            run.has_ended = True
            self._engine.send(Message("PLAN-ENDED", run.goal, _PLAN_ENDED, run))
            return
        plan = run.option.plan.plan
        place = (plan.file, plan.line) if failure.levels else (failure.file, failure.line)
        failure.levels.append(Level(f"+!{run.goal.label}", *place))
        self._engine.send(Message("PLAN-FAILED", run.goal, Reason("plan_failed", {"failure": failure}), run))

    def _undone(self, run: Run) -> list[tuple[GoalSpec, Terms, Terms]]:
        """What has to be brought about first: a new plan's `needs`, or what a paused one had and has lost."""
        plan = run.option.plan
        if run.intention is None and plan.plan.needs is not None:
            for (topic, args), _ in plan.needs(self._mind, run.option.values):
                run.established[self._engine.specs.needs[topic], args] = args
        if run.has_ended:
            return []
        return [(spec, values, args) for (spec, args), values in run.established.items()]

    def _holds(self, spec: GoalSpec, values: Terms) -> bool:
        try:
            return spec.target is not None and spec.target(self._mind, *values) is not None
        except Exception:
            return False

    def _start_errand(self, run: Run, frame: Frame) -> None:
        def ended(_: Intention, failure: Failure | None) -> None:
            run.errand = None
            if failure is None:
                self._carry_on(run)
            else:
                self._ended(run, failure)

        run.errand = self._mind.start(frame)
        run.errand.owner = run
        run.errand.followers = (ended,)

    def _carry_on(self, run: Run) -> None:
        self.starting[run] = None
        self._mind.stir()

    def _handler_frame(self, run: Run, clause: str) -> Frame:
        return (run.option.plan.handlers[clause], _ROOT, *detached(run.option.values))

    def _run_handler(self, run: Run, clause: str) -> None:
        """Handlers of one goal run in order, and after those of its subgoals."""
        if getattr(run.option.plan.plan, clause) is None:
            return
        mind, goal = self._mind, run.goal
        handler = mind.start(self._handler_frame(run, clause))
        handler.turns_left = MOST_HANDLER_TURNS
        for earlier in goal.handlers:
            mind.hold_until_ended(handler, earlier)
        goal.handlers = (handler,)
        self.track(handler)
        if wants := goal.aims + run.option.wants:
            self._winding_down.hold(handler, wants)
        late = (handler, clause, goal.label, run.option.plan.reference)
        timer = mind.scheduler.at(mind.now() + LONGEST_HANDLER_SECONDS, self._on_overdue, late)
        handler.followers += (lambda *_: timer.cancel(),)

    def track(self, handler: Intention) -> None:
        """Runs may wait for this intention."""
        self._held_up[handler] = {}
        handler.followers += (self._handler_ended,)

    def _handler_ended(self, handler: Intention, _: Failure | None) -> None:
        if "_winding_down" in self.__dict__:
            self._winding_down.release(handler)
        self._overdue.discard(handler)
        for run in self._held_up.pop(handler):
            self._carry_on(run)

    def _on_overdue(self, late: tuple[Intention, str, Label, dict[str, Any]]) -> None:
        handler, clause, goal, plan = late
        message = "[%s] %s:%s: %s of %s has not finished after %s s; urgent goals no longer wait for it"
        logger.warning(message, self._mind.name, plan["file"], plan["line"], clause, goal, LONGEST_HANDLER_SECONDS)
        self._overdue.add(handler)
        for run in self._held_up[handler]:
            self._carry_on(run)

    def _wait_for_handlers(self, goal: LiveGoal, run: Run) -> bool:
        goal.handlers = tuple([handler for handler in goal.handlers if not handler.has_ended])
        awaited = [handler for handler in goal.handlers if not (goal.is_urgent and handler in self._overdue)]
        for handler in awaited:
            self._held_up[handler][run] = None
        return bool(awaited)

    def _in_the_way(self, wants: tuple[Want, ...]) -> tuple[Intention, ...]:
        if not wants:
            return ()
        claims = self._winding_down
        opposed = [each for claim, _ in wants for each in ([claim] if is_counted(claim) else claims.opposing(claim))]
        return tuple({handler: None for claim in opposed for handler in claims.holders(claim)})


def _pursue(mind: Any, frame: Frame) -> Frame | None:
    _, then, engine, spec, values, args = frame
    if spec.target(mind, *values) is not None:
        return BOTTOM
    engine.subgoals.post_child(spec, values, args, SELF, (_pursue, then, SELF, *detached(args)))
    return None
