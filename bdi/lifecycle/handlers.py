"""Runs `cleanup`, `on_pause`, `on_resume` and `on_deliberate`, and holds up the plans that must wait for them."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.compiler.frames import Frame
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.claims import Role, Want, new_claims
from bdi.lifecycle.goal_base import GoalBase, base_of
from bdi.lifecycle.goals import Handler, LiveGoal, Waiter, unfinished
from bdi.lifecycle.messages import HandlerOverdue
from bdi.lifecycle.options import Run, run_of
from bdi.lifecycle.reasons import Reason
from bdi.model.definitions import Definition

MAX_HANDLER_SECONDS = 60
MAX_HANDLER_TURNS = 10_000
_OVERDUE = Reason("handler_overdue")


class Handlers:
    """One agent's running handlers, and who waits for each. Over a shared resource, other agents' runs may wait."""

    def __init__(self, base: GoalBase) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self.running: dict[Intention, Handler] = {}
        self.awaited: dict[Waiter, dict[Handler, None]] = {}
        self.subgoals: dict[Handler, LiveGoal] = {}
        """The managed goal that each is waiting for, if it is."""
        self._overdue = base.group.overdue
        self._winding_down = new_claims(base.core, base.specs.exclusions, base.group.winding_down)
        """The claims of plans that have stopped, held by their handlers until those finish."""

    def start(
        self, frame: Frame, clause: str, goal: LiveGoal, definition: Definition, after: Iterable[Handler] = ()
    ) -> Handler:
        """Start a handler as an intention of its own. It takes its first step once those in `after` have finished."""
        intention = self._core.start(frame)
        intention.turns_left = MAX_HANDLER_TURNS
        self.hold(intention, after)
        return self.follow(intention, clause, goal, definition)

    def follow(
        self, intention: Intention, clause: str, goal: LiveGoal, definition: Definition, *, may_be_late: bool = True
    ) -> Handler:
        """Treat an intention that is already running as a handler, so that others can wait for it."""
        core = self._core
        intention.done_callbacks += (self._ended,)
        handler = self.running[intention] = Handler(
            core, intention, clause, goal.label, definition.file, definition.line
        )
        if may_be_late:
            handler.timer = core.scheduler.at(core.now() + MAX_HANDLER_SECONDS, self._run_over, handler)
        return handler

    def wind_down(self, run: Run, handlers: Iterable[Handler]) -> None:
        """Pass the claims of a plan that has stopped to these handlers, so that conflicting plans wait for them."""
        for handler in unfinished(handlers):
            if handler.clause != "on_deliberate":
                self._core.note_change(handler)
                self._winding_down.hold(handler, run.goal.aims + run.option.wants)

    def in_the_way(self, wants: Iterable[Want]) -> list[Handler]:
        """List the handlers that hold claims in conflict with these."""
        held, found = self._winding_down, []
        for claim, role in wants:
            if not claim[0].is_counted:
                found += [h for c in held.opposing(claim) for h in held.holders(c) if held.clashes(c, h, role)]
            elif handlers := held.holders(claim):
                capacity = self._base.specs.exclusions.capacity(self._core, claim) if role is Role.USED else 1
                if len(handlers) + len(self._base.conflicts.claims.holders(claim)) > capacity:
                    found += handlers
        return found

    def hold(self, waiter: Waiter, handlers: Iterable[Handler]) -> None:
        """Keep a run or an intention from its next step until these handlers have finished."""
        awaited = self.awaited if isinstance(waiter, Intention) else handlers_of(waiter.goal).awaited
        for handler in unfinished(handlers):
            if waiter in handler.waiters or (handler.is_overdue and _is_urgent(waiter)):
                continue
            handler.core.note_change(handler)
            handler.waiters[waiter] = awaited.setdefault(waiter, {})[handler] = None
            if isinstance(waiter, Intention):
                self._core.hold(waiter)
            if self.subgoals or waiter in self.running or self._base.is_sharing:
                base_of(handler).ask.check_deadlock(handler)
                handler.core.mark_dirty()

    def excuse(self, waiter: Waiter, handler: Handler) -> None:
        """Let the waiter stop waiting for one handler."""
        own = handlers_of(handler if isinstance(waiter, Intention) else waiter.goal)
        handler.core.note_change(handler)
        del handler.waiters[waiter], own.awaited[waiter][handler]
        if not own.awaited[waiter]:
            del own.awaited[waiter]
        if isinstance(waiter, Intention):
            own._core.release(waiter)
        else:
            own._ask.launch(waiter)
            own._core.mark_dirty()

    def forget(self, waiter: Waiter) -> None:
        """Let the waiter stop waiting for all handlers."""
        for handler in list(self.awaited.get(waiter, ())):
            self.excuse(waiter, handler)

    def excuse_urgent(self) -> None:
        """Stop urgent goals from waiting for overdue handlers, and cut short an overdue `on_resume` of their own."""
        for handler in list(self._overdue):
            for waiter in [waiter for waiter in _waiters(handler) if _is_urgent(waiter)]:
                self.excuse(waiter, handler)
            if _is_urgent(handler.intention):
                handler.core.complete(handler.intention)
            elif (subgoal := handlers_of(handler).subgoals.get(handler)) is not None:
                base_of(handler).send(HandlerOverdue(subgoal, _OVERDUE))

    def _run_over(self, handler: Handler) -> None:
        handler.is_overdue = True
        self._overdue[handler] = None
        # Deliberation may be meant to take long, so that is worth a warning only if it was holding up an urgent goal.
        if handler.clause != "on_deliberate" or any(map(_is_urgent, handler.waiters)):
            late = f"{handler.clause} of {handler.label} has not finished after {MAX_HANDLER_SECONDS} s"
            self._core.log_warning(f"{handler.file}:{handler.line}: {late}; urgent goals no longer wait for it")
        self.excuse_urgent()

    def _ended(self, intention: Intention, _: Failure | None) -> None:
        handler = self.running.pop(intention)
        if handler.timer is not None:
            handler.timer.cancel()
        self._overdue.pop(handler, None)
        self._winding_down.release(handler)
        self.forget(intention)
        next_up = [self.running[each] for each in handler.waiters if type(each) is Intention and each in self.running]
        for waiter in _waiters(handler):
            if next_up and isinstance(waiter, Run):
                # A `cleanup` may have been lined up behind this one since the plan began to wait.
                in_the_way = handlers_of(waiter.goal).in_the_way(waiter.goal.aims + waiter.option.wants)
                self.hold(waiter, [each for each in next_up if each in in_the_way])
            self.excuse(waiter, handler)


def handlers_of(owned: LiveGoal | Handler) -> Handlers:
    """Return the `Handlers` of the agent that a goal or a handler belongs to."""
    handlers: Handlers = owned.core.lifecycle.engine.handlers
    return handlers


def _waiters(handler: Handler) -> list[Waiter]:
    """List those who wait for the handler. Other agents' runs come last, by age: no snapshot keeps their order."""
    return sorted(
        handler.waiters, key=lambda it: it.goal.id if isinstance(it, Run) and it.goal.core is not handler.core else 0
    )


def _is_urgent(waiter: Waiter) -> bool:
    run = run_of(waiter) if isinstance(waiter, Intention) else waiter
    return run is not None and run.goal.is_urgent
