"""Letting go of a goal that has ended, and telling all who wait for it how it did."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bdi.compiler.frames import BOTTOM
from bdi.core.failure import Failure
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.specs import Specs
from bdi.lifecycle.states import ACHIEVED, EXPIRED, FAILED
from bdi.lifecycle.subgoals import ChildWait
from bdi.terms.literals import literal
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, is_ground, unify_all

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

_GOALS_BETWEEN_TIDYINGS = 64


class GoalResults:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._core = engine.core
        self._next_tidying = _GOALS_BETWEEN_TIDYINGS

    def retire(self, goal: LiveGoal) -> None:
        engine = self._engine
        goal.stop_watching()
        goal.options, goal.suspended_by = (), None
        engine.monitor.due.pop(goal, None)
        if goal.spec.is_unique:
            key = (goal.spec.topic, goal.label.args)
            engine.alive[key] = tuple([same for same in engine.alive[key] if same is not goal])
            if not engine.alive[key]:
                del engine.alive[key]
            engine.generator.note_end(goal)
        if goal.motive is not None:
            engine.motives.leave(goal, goal.motive)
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
        if engine.subgoals.last_id >= self._next_tidying and not any(engine.queues.values()):
            self._next_tidying = engine.subgoals.last_id + _GOALS_BETWEEN_TIDYINGS
            self._tidy()

    def _tidy(self) -> None:
        """A dict that has emptied keeps the room that it needed for a crowd, until it is cleared."""
        engine = self._engine
        tables: list[dict[Any, Any]] = [*engine.queues.values(), engine.waiting, engine.alive, engine.runs.working_for]
        tables += engine.scheduler.arrivals, engine.scheduler.suspects, engine.generator.cues
        for waiters in (engine.scheduler.prevented, engine.execution.blocked):
            tables += waiters.lines, waiters.tickets
        for table in tables:
            if not table:
                table.clear()
        engine.conflicts.claims.tidy()
        if len(self._core.intentions) < _GOALS_BETWEEN_TIDYINGS:
            self._core.intentions = dict(self._core.intentions.items())

    def _deliver(self, goal: LiveGoal, poster: ChildWait) -> None:
        core, intention = self._core, poster.intention
        poster.detach()
        if goal.handlers:
            self._engine.handlers.hold(intention, goal.handlers)
        call = intention.frame
        if goal.state is ACHIEVED:
            if goal.spec.target is not None or goal.result is not goal.label.args:
                self._answer(goal, poster, call[3:])
            intention.frame = call[1]
            core.wake(intention)
        else:
            # Only Failed and Expired are for the goal's own failure plans.
            intention.frame = call if goal.state in (FAILED, EXPIRED) else call[1]
            failure = failure_of(goal, self._engine.specs)
            core.wake_to_fail(intention, replace(failure, levels=failure.levels[:-1]))

    def _answer(self, goal: LiveGoal, poster: ChildWait, asked: Terms) -> None:
        core, spec = self._core, goal.spec
        if spec.need:
            return
        if not LOOSE.isdisjoint(map(type, asked)):
            result = detached(goal.result)
            if spec.target is not None and not all(map(is_ground, result)):
                result = spec.answer(core, *result) or result
            unify_all(asked, result, core.trail)
        if poster.run is not None and spec.target is not None:
            self._engine.runs.establish(poster.run, spec, goal.label.args, goal.values)

    def _fail_alone(self, goal: LiveGoal) -> None:
        """With nobody waiting, a failure goes to a plan of its own."""
        core, failure, key = self._core, failure_of(goal, self._engine.specs), f"-{goal.spec.key[1:]}"
        if not core.program.has_plans(key):
            core.report(failure)
            return
        intention = core.start((core.code[key], BOTTOM, failure.annotating(goal.annots), *goal.label.args))
        intention.failure = failure
        self._engine.handlers.hold(intention, goal.handlers)


def failure_of(goal: LiveGoal, specs: Specs) -> Failure:
    """Give the failure of a goal that has ended in any way but being achieved."""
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
    kind = "applicable" if specs.ways[goal.spec.topic].each else "relevant"
    message, code = f"{goal.label} has no {kind} plan", literal(goal.spec.name, goal.label.args)
    if goal.reason.kind == "out_of_patience":
        message += f" after {goal.reason.details['patience']:g} s, which is its `patience`"
    return Failure(f"no_{kind}", message, declaration.file, declaration.line, code)
