"""Guards that last while a goal is on an intention's stack: hard deadlines, sub-plans and goal conditions."""

from __future__ import annotations

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame
from bdi.core import intention_control
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.terms.literals import SELF, literal_parts
from bdi.terms.printing import show
from bdi.terms.term import Term, Terms, Var
from bdi.terms.unification import detached, undo


class Guard:
    """Watches over a goal for as long as its marker is on the intention's stack."""

    def __init__(self, core: AgentCore, intention: Intention) -> None:
        self.core = core
        self.intention = intention
        self.order = next(core.scheduler.serial)
        intention.done_callbacks += (self,)

    def __call__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Stop watching."""
        self.intention.done_callbacks = tuple([each for each in self.intention.done_callbacks if each is not self])

    def call(self) -> Frame | None:
        """Return the goal's call frame, or cancel the guard and return None if the goal is over."""
        call = None
        for frame in frames.stack_of_plans(self.intention.frame):
            if frame[0] is frames.leave_guarded and frame[2] is self:
                return call
            if frames.event_of(frame) or frames.is_unnamed_call(frame):
                call = frame
            elif frames.site_of(frame):
                call = None
        self.cancel()
        return None


class Deadline(Guard):
    """Fails a goal when the time of its `hard_deadline` annotation is up."""

    def __init__(self, core: AgentCore, intention: Intention, seconds: float) -> None:
        super().__init__(core, intention)
        self._timer = core.scheduler.at(core.now() + seconds, Deadline._expire, self)

    def cancel(self) -> None:
        super().cancel()
        self._timer.cancel()

    def _expire(self) -> None:
        frame = self.intention.frame
        while frame[0] is frames.finish:
            frame = frame[1][1]
        if self.intention.wait is None and frame[0] is frames.leave_guarded and frame[2] is self:
            return  # its last step ended in time, and it has had no turn since
        call = self.call()
        if call is not None and call[0].__dict__["event"].operator == "+!":
            goal = frames.goal_of(call)
            failure = Failure("deadline_reached", f"{show(goal)} missed its hard deadline", code=goal)
            intention_control.fail(self.core, self.intention, call, failure)


class Scope(Guard):
    """Runs a plan's sub-plans for belief events, and ends the plan when its goal condition holds.

    `terms` are the term that holds the plan's variables and then, if there is one, the goal condition.
    """

    def __init__(self, core: AgentCore, intention: Intention, terms: Terms, listens_for: tuple[str, ...]) -> None:
        super().__init__(core, intention)
        self._term, *self._condition = detached(terms)
        self._events = listens_for
        self._watch, core.has_extras = Watch(self, core.mark_stale), True
        self.reactions: dict[Intention, None] = {}
        """The intentions that its sub-plans for beliefs are running in."""
        for event_key in listens_for:
            core.listen(event_key, self)
        if self._condition:
            core.mark_stale(self)

    def cancel(self) -> None:
        super().cancel()
        self._watch.cancel()
        self.core.stale_waits.pop(self, None)
        for event_key in self._events:
            self.core.stop_listening(event_key, self)

    def recheck(self) -> None:
        """Evaluate the goal condition again, and finish the plan if it holds."""
        core, mark = self.core, len(self.core.trail)
        try:
            holds = core.evaluate_watched(self._watch, lambda _: any(True for _ in core.solve(self._condition[0])))
        except Exception as error:
            if (call := self.call()) is not None:
                intention_control.fail(core, self.intention, call, Failure.of(error, self.intention.frame))
        else:
            undo(core.trail, mark)
            if holds:
                self.finish()

    def finish(self) -> None:
        """End the plan with success, along with whatever its sub-plans were doing."""
        for reaction in list(self.reactions):
            self.core.complete(reaction)
        if (call := self.call()) is not None:
            self.cancel()
            intention_control.succeed(self.core, self.intention, call)

    @property
    def pattern(self) -> Term:
        """A pattern for any event, since the sub-plans do their own matching."""
        return Var()

    def offer(self, operator: str, event: Term) -> None:
        """Start an intention for the sub-plans that answer the event."""
        if self.intention.has_ended:
            self.cancel()
            return
        name, values, _ = literal_parts(self._term)
        code = self.core.code[f"{operator}{name}/{len(values) + 1}"]
        reaction = self.core.start((code, (in_scope, BOTTOM, self), SELF, event, *detached(values)))
        self.reactions[reaction] = None
        reaction.done_callbacks += (self._reaction_ended,)

    def _reaction_ended(self, reaction: Intention, _: Failure | None) -> None:
        del self.reactions[reaction]


def in_scope(_: object, frame: Frame) -> Frame:
    """Run the marker under a sub-plan for a belief, by which `.done` finds its scope."""
    caller: Frame = frame[1]
    return caller
