"""Removes a goal that has ended, and reports its success or failure to whatever waits for it."""

from __future__ import annotations

from dataclasses import replace

from bdi.compiler.frames import BOTTOM
from bdi.core.failure import Failure
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal, Poster
from bdi.lifecycle.handlers import Handlers
from bdi.lifecycle.modules.action_execution import ActionExecution
from bdi.lifecycle.modules.goal_generator import GoalGenerator
from bdi.lifecycle.modules.monitor import Monitor
from bdi.lifecycle.modules.motive_updater import MotiveUpdater
from bdi.lifecycle.specs import Specs
from bdi.lifecycle.states import ACHIEVED, EXPIRED, FAILED
from bdi.terms.literals import literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, is_ground, unify_all

GOALS_BETWEEN_TIDYINGS = 64


class GoalResults:
    """Does what follows the end of a goal, for the goal manager."""

    def __init__(
        self,
        base: GoalBase,
        motives: MotiveUpdater,
        generator: GoalGenerator,
        monitor: Monitor,
        execution: ActionExecution,
        handlers: Handlers,
    ) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._motives, self._generator, self._monitor = motives, generator, monitor
        self._execution, self._handlers = execution, handlers
        self._ended_since_tidying = 0

    def retire(self, goal: LiveGoal) -> None:
        """Remove an ended goal from every table, and give its result or its failure to its posters and callbacks."""
        base = self._base
        self._monitor.forget(goal)
        goal.options, goal.suspended_by = (), None
        if goal.spec.is_unique:
            key = (goal.spec.topic, goal.label.args)
            base.alive[key] = tuple([same for same in base.alive[key] if same is not goal])
            if not base.alive[key]:
                del base.alive[key]
            self._generator.note_end(goal)
        if goal.motive is not None:
            self._motives.leave(goal, goal.motive)
        if goal.state is not ACHIEVED and goal.is_independent and goal.state in (FAILED, EXPIRED):
            goal.core.lifecycle.ensure_failed_goals().add_managed(goal, failure_of(goal, base.specs))
        if goal.posters:
            for poster in list(goal.posters):
                self._deliver(goal, poster)
        elif goal.state is FAILED or goal.state is EXPIRED:
            self._fail_alone(goal)
        if self._core.goal_index is not None:
            self._core.goal_index.ended(goal)
        if goal.done_callbacks:
            done_callbacks, goal.done_callbacks = goal.done_callbacks, ()
            for callback in done_callbacks:
                callback(goal)
        self._ended_since_tidying += 1
        if self._ended_since_tidying >= GOALS_BETWEEN_TIDYINGS and not any(base.queues.values()):
            self._ended_since_tidying = 0
            self._ask.free_memory()

    def _deliver(self, goal: LiveGoal, poster: Poster) -> None:
        core, intention = self._core, poster.intention
        poster.detach()
        if goal.handlers:
            self._handlers.hold(intention, goal.handlers)
        call = intention.frame
        if goal.state is ACHIEVED:
            if goal.spec.target is not None or goal.result is not goal.label.args:
                self._answer(goal, poster, call[3:])
            intention.frame = call[1]
            core.wake(intention)
        else:
            # Only Failed and Expired are for the goal's own failure plans.
            intention.frame = call if goal.state in (FAILED, EXPIRED) else call[1]
            failure = failure_of(goal, self._base.specs)
            core.wake_to_fail(intention, replace(failure, levels=failure.levels[:-1]))

    def _answer(self, goal: LiveGoal, poster: Poster, asked: Terms) -> None:
        core, spec = self._core, goal.spec
        if spec.need:
            return
        if not LOOSE.isdisjoint(map(type, asked)):
            result = detached(goal.result)
            if spec.target is not None and not all(map(is_ground, result)):
                result = spec.answer(core, *result) or result
            unify_all(asked, result, core.trail)
        if poster.run is not None and spec.target is not None:
            self._execution.establish(poster.run, spec, goal.label.args, goal.values)

    def _fail_alone(self, goal: LiveGoal) -> None:
        """Run the failure plan for a goal that nobody waits for, or report the failure if there is none."""
        core, failure, key = self._core, failure_of(goal, self._base.specs), f"-{goal.spec.key[1:]}"
        if not core.program.has_plans(key):
            core.report(failure)
            return
        intention = core.start((core.code[key], BOTTOM, failure.annotating(goal.annots), *goal.label.args))
        intention.failure = failure
        self._handlers.hold(intention, goal.handlers)


def failure_of(goal: LiveGoal, specs: Specs) -> Failure:
    """Return the failure of a goal that has ended in any way but being achieved."""
    return _cause(goal, specs).in_doubt_about(goal.reason.details.get("in_doubt", ""))


def _cause(goal: LiveGoal, specs: Specs) -> Failure:
    if goal.state is FAILED and goal.failure is not None and goal.reason.kind != "out_of_patience":
        return goal.failure
    declaration = goal.spec.goal
    if goal.state is EXPIRED:
        message = f"{goal.label} missed its deadline"
        return Failure("expired", message, declaration.file, declaration.line, goal_id=goal.id)
    if goal.state is not FAILED:
        return Failure(str(goal.state), f"{goal.label} was {goal.state}")
    kind = "applicable" if specs.candidates[goal.spec.topic].each else "relevant"
    message, code = f"{goal.label} has no {kind} plan", literal(goal.spec.name, goal.label.args)
    if goal.reason.kind == "out_of_patience":
        message += f" after {goal.reason.details['patience']:g} s, which is its `patience`"
    return Failure(f"no_{kind}", message, declaration.file, declaration.line, code)
