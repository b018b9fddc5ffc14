"""Creating goals, and the ties between a goal and the plans that posted it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.support import PlanFailure
from bdi.execution.failure import Failure
from bdi.execution.intention import Wait
from bdi.lifecycle.claims import Role, claim_of
from bdi.lifecycle.goals import LiveGoal, Run
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.specs import GoalSpec, Specs
from bdi.lifecycle.states import ACHIEVED, ACTIVE, EXPIRED, FAILED, NEW
from bdi.terms.literals import literal, merged
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import detached, is_ground, resolve, unify_all

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

_POSTED = Reason("posted")
_POSTER_CHANGED = Reason("poster_changed")
_POSTED_AGAIN = Reason("posted_again")


class ChildWait(Wait):
    """An intention waits, at the call frame of a managed goal, for that goal to end."""

    __slots__ = ("_engine", "child", "parent", "run")

    keeps_lock = False
    child: LiveGoal

    def __init__(self, engine: Engine, run: Run | None) -> None:
        self._engine = engine
        self.run = run
        self.parent = None if run is None else run.goal

    def attach(self, child: LiveGoal) -> None:
        self.child = child
        child.posters += (self,)
        if self.parent is not None:
            self.parent.children += (child,)

    def detach(self) -> None:
        self.child.posters = tuple([poster for poster in self.child.posters if poster is not self])
        if self.parent is not None:
            place = self.parent.children.index(self.child)
            self.parent.children = self.parent.children[:place] + self.parent.children[place + 1 :]

    def start(self) -> None:
        """The goal was sent on its way when it was posted."""

    def pause(self) -> None:
        self._engine.send(Message("REVIEW", self.child, _POSTER_CHANGED))

    resume = pause

    def cancel(self) -> None:
        self.detach()
        self.pause()

    def describe(self) -> str:
        return f"its subgoal {self.child.label}"


class Subgoals:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._mind = engine.mind
        self._last_id = 0

    def post(
        self, spec: GoalSpec, values: Terms, args: Terms, annots: Terms, amounts: Mapping[str, float] | None = None
    ) -> LiveGoal:
        """A goal that nobody waits for. `amounts` are the host's, and come before the declaration's."""
        goal = self._joinable(spec, args)
        if goal is None:
            return self.create(spec, values, args, annots, _POSTED, amounts=amounts)
        goal.is_independent = True
        self._share(goal)
        return goal

    def pursue(self, key: str, call: Frame) -> None:
        """`!goal`, in the intention that is running."""
        intention = self._mind.intention
        run: Run | None = intention.owner
        args = detached(call[3:])
        spec, values = self._engine.specs.choose(self._mind, key, args)
        if run is not None and call[1] is BOTTOM and intention is run.intention and _is_same_goal(run, spec, args):
            unify_all(run.goal.args, run.option.args, self._mind.trail)
            run.goal.result, run.goal.args = tuple(map(resolve, run.goal.result)), tuple(map(resolve, call[3:]))
            intention.followers = ()
            self._mind.complete(intention)
            self._engine.send(Message("POSTED-AGAIN", run.goal, _POSTED_AGAIN, run))
        else:
            self.post_child(spec, values, args, call[2], call)

    def post_child(self, spec: GoalSpec, values: Terms, args: Terms, annots: Terms, call: Frame) -> None:
        mind = self._mind
        wait = ChildWait(self._engine, mind.intention.owner)
        parent = wait.parent
        child = self._joinable(spec, args)
        if child is not None and parent is not None and (child is parent or child in parent.ancestors()):
            if spec.need:
                raise PlanFailure("no_applicable", "is needed in order to bring itself about", literal(spec.name, args))
            child = None
        mind.intention.frame = call
        if child is None:
            reason = _POSTED if parent is None else Reason("subgoal", {"of": parent.label})
            self.create(spec, values, args, annots, reason, wait)
        else:
            self._join(child, wait)
        mind.wait_for(wait)

    def create(
        self,
        spec: GoalSpec,
        values: Terms,
        args: Terms,
        annots: Terms,
        reason: Reason,
        poster: ChildWait | None = None,
        amounts: Mapping[str, float] | None = None,
    ) -> LiveGoal:
        engine = self._engine
        self._last_id += 1
        goal = LiveGoal(self._last_id, spec, values, args, annots, self._mind.now())
        goal.born = engine.cycles
        if any(type(arg) in LOOSE for arg in args):
            goal.label = Label(spec.name, detached(args), spec.need)
        if poster is None:
            goal.is_independent = True
        else:
            poster.attach(goal)
        if spec.target is not None or spec.goal.is_generated:
            engine.alive.setdefault((spec.need + spec.key, goal.label.args), {})[goal] = None
        engine.send(Message("CREATED", goal, reason))
        engine.attempt(self._read_clauses, goal, None if poster is None else poster.parent, amounts)
        return goal

    def _read_clauses(self, goal: LiveGoal, parent: LiveGoal | None, given: Mapping[str, float] | None) -> None:
        engine, mind, spec, now = self._engine, self._mind, goal.spec, goal.created
        amounts = goal.amounts = (
            {**spec.amounts(mind, goal.values), **given} if given else spec.amounts(mind, goal.values)
        )
        if amounts:
            goal.begin = now + amounts.get("begin", 0)
            goal.urgent_from = now + amounts.get("urgent_from", math.inf)
        goal.deadline = _deadline(goal)
        if parent is not None:
            goal.is_urgent = parent.is_urgent
        goal.aims = spec.aims(mind, goal.values)
        if spec.is_declared_to_conflict:
            goal.aims += ((claim_of("goal", spec.key[2:], goal.label.args), Role.AIM),)
        if spec.motive is not None:
            motive = engine.motives.motive(spec.motive, spec.motive_args(mind, *goal.values) or ())
            if parent is None or all(above.motive is not motive for above in goal.ancestors()):
                goal.motive = motive
                motive.goals[goal] = None
                goal.aims = ((claim_of("motive", spec.motive.motive.head.key, motive.args), Role.AIM), *goal.aims)
        engine.motives.value(goal)

    def _joinable(self, spec: GoalSpec, args: Terms) -> LiveGoal | None:
        if spec.target is None:
            return None
        same = self._engine.alive.get((spec.need + spec.key, args), ())
        return next((goal for goal in same if goal.spec.target_condition == spec.target_condition), None)

    def _join(self, child: LiveGoal, wait: ChildWait) -> None:
        engine, parent = self._engine, wait.parent
        wait.attach(child)
        self._share(child)
        if parent is None:
            return
        motive = child.motive
        if motive is not None and any(above.motive is motive for above in child.ancestors()):
            # It is now a part of its alternative's plan, not a rival to it.
            child.motive, child.aims = None, child.aims[1:]
            del motive.goals[child]
        if parent.is_urgent:
            engine.messages.append(Message("URGENT", child, Reason("turned_urgent", {"cause": "parent"})))

    def _share(self, goal: LiveGoal) -> None:
        """One more wants the goal, and may have more time for it."""
        engine = self._engine
        engine.send(Message("REVIEW", goal, _POSTER_CHANGED))
        for each in (goal, *goal.descendants()):
            if (deadline := _deadline(each)) != each.deadline:
                each.deadline = deadline
                engine.monitor.due[each] = engine.plans.stale[each] = None
                if not each.is_running and (each.state is ACTIVE or (each.state is NEW and not each.is_independent)):
                    engine.monitor.begin_waiting(each)
        if goal.is_independent and goal.state is NEW:
            engine.monitor.stop_waiting(goal)

    def deliver(self, goal: LiveGoal) -> None:
        """Tell all who wait for a goal how it ended. With nobody waiting, a failure goes to a plan of its own."""
        mind, posters = self._mind, goal.posters
        for poster in posters:
            intention = poster.intention
            poster.detach()
            for handler in goal.handlers:
                mind.hold_until_ended(intention, handler)
            call = intention.frame
            if goal.state is ACHIEVED:
                self._answer(goal, poster, call[3:])
                intention.frame = call[1]
                mind.wake(intention)
            else:
                # Only Failed and Expired are for the goal's own failure plans.
                intention.frame = call if goal.state in (FAILED, EXPIRED) else call[1]
                failure = failure_of(goal, self._engine.specs)
                mind.wake_to_fail(intention, replace(failure, levels=failure.levels[:-1]))
        if not posters and goal.state in (FAILED, EXPIRED):
            self._fail_alone(goal)

    def _answer(self, goal: LiveGoal, poster: ChildWait, asked: Terms) -> None:
        mind, spec = self._mind, goal.spec
        if spec.need:
            return
        if any(type(arg) in LOOSE for arg in asked):
            result = detached(goal.result)
            if spec.target is not None and not all(map(is_ground, result)):
                result = spec.answer(mind, *result) or result
            unify_all(asked, result, mind.trail)
        if poster.run is not None and spec.target is not None:
            poster.run.established[spec, goal.label.args] = goal.values

    def _fail_alone(self, goal: LiveGoal) -> None:
        mind, failure, key = self._mind, failure_of(goal, self._engine.specs), f"-{goal.spec.key[1:]}"
        if not mind.program.has_plans(key):
            mind.report(failure)
            return
        intention = mind.start((mind.code[key], BOTTOM, merged(goal.annots, failure.annotations), *goal.label.args))
        intention.failure = failure
        for handler in goal.handlers:
            mind.hold_until_ended(intention, handler)


def failure_of(goal: LiveGoal, specs: Specs) -> Failure:
    """For a goal that has ended in any way but being achieved."""
    if goal.state is FAILED and goal.failure is not None and goal.reason.kind != "out_of_patience":
        return goal.failure
    declaration = goal.spec.goal
    if goal.state is EXPIRED:
        return Failure("expired", f"{goal.label} missed its deadline", declaration.file, declaration.line)
    if goal.state is not FAILED:
        return Failure(str(goal.state), f"{goal.label} was {goal.state}")
    kind = "applicable" if specs.ways[goal.spec.topic] else "relevant"
    code = literal(goal.spec.name, goal.label.args)
    return Failure(f"no_{kind}", f"{goal.label} has no {kind} plan", declaration.file, declaration.line, code)


def _deadline(goal: LiveGoal) -> float:
    """Its own, or if that is earlier, the last of those of the goals that wait for it."""
    own = min(goal.created + goal.amounts.get("deadline", math.inf), goal.amounts.get("due", math.inf))
    if goal.is_independent:
        return own
    return min(own, max([math.inf if each.parent is None else each.parent.deadline for each in goal.posters]))


def _is_same_goal(run: Run, spec: GoalSpec, args: Terms) -> bool:
    """With other arguments it is the same goal only if nothing about the goal or the plan depends on them."""
    goal = run.goal
    if spec.key != goal.spec.key or goal.spec.need:
        return False
    return args == goal.args or (spec is goal.spec and not spec.reads_arguments and run.option.plan.ensures is None)
