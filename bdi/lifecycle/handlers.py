"""`cleanup`, `on_pause`, `on_resume` and `on_deliberate` while they run, and those who wait for them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from bdi.compiler.frames import Frame
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.core.scheduler import Timer
from bdi.lifecycle.claims import Claims, Role, Want, is_counted
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Label, Reason
from bdi.model.definitions import Definition

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

MAX_HANDLER_SECONDS = 60
MAX_HANDLER_TURNS = 10_000
_OVERDUE = Reason("handler_overdue")

Waiter: TypeAlias = Run | Intention


@dataclass(slots=True, eq=False, repr=False)
class Handler:
    intention: Intention
    clause: str
    label: Label
    """Of the goal that it is for."""
    file: str
    line: int
    timer: Timer | None = None
    is_overdue: bool = False
    waiters: dict[Waiter, None] = field(default_factory=dict)


class Handlers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._core = engine.core
        self.running: dict[Intention, Handler] = {}
        self.awaited: dict[Waiter, dict[Handler, None]] = {}
        self.subgoals: dict[Handler, LiveGoal] = {}
        """The managed goal that each is waiting for, if it is."""
        self._overdue: dict[Handler, None] = {}
        self._winding_down: Claims[Handler] = Claims(engine.core, engine.specs.exclusions)
        """The claims of plans that have stopped, held by their handlers until those finish."""

    def start(
        self, frame: Frame, clause: str, goal: LiveGoal, definition: Definition, after: Iterable[Handler] = ()
    ) -> Handler:
        intention = self._core.start(frame)
        intention.turns_left = MAX_HANDLER_TURNS
        self.hold(intention, after)
        return self.follow(intention, clause, goal, definition)

    def follow(
        self, intention: Intention, clause: str, goal: LiveGoal, definition: Definition, *, may_be_late: bool = True
    ) -> Handler:
        """Let others wait for an intention that is running."""
        core = self._core
        intention.done_callbacks += (self._ended,)
        handler = self.running[intention] = Handler(intention, clause, goal.label, definition.file, definition.line)
        if may_be_late:
            handler.timer = core.scheduler.at(core.now() + MAX_HANDLER_SECONDS, self._run_over, handler)
        return handler

    def wind_down(self, run: Run, handlers: Iterable[Handler]) -> None:
        """A plan has stopped. Whatever conflicts with it waits for these: its handlers, and those of its subgoals."""
        for handler in unfinished(handlers):
            if handler.clause != "on_deliberate":
                self._winding_down.hold(handler, run.goal.aims + run.option.wants)

    def in_the_way(self, wants: Iterable[Want]) -> list[Handler]:
        engine, held, found = self._engine, self._winding_down, []
        for claim, role in wants:
            if not is_counted(claim):
                found += [h for c in held.opposing(claim) for h in held.holders(c) if held.clashes(c, h, role)]
            elif handlers := held.holders(claim):
                capacity = engine.specs.exclusions.capacity(self._core, claim) if role is Role.USED else 1
                if len(handlers) + len(engine.conflicts.claims.holders(claim)) > capacity:
                    found += handlers
        return found

    def hold(self, waiter: Waiter, handlers: Iterable[Handler]) -> None:
        """Keep it from its next step until they have finished."""
        for handler in unfinished(handlers):
            if waiter in handler.waiters or (handler.is_overdue and _is_urgent(waiter)):
                continue
            handler.waiters[waiter] = self.awaited.setdefault(waiter, {})[handler] = None
            if isinstance(waiter, Intention):
                self._core.hold(waiter)
            if self.subgoals or waiter in self.running:
                self._engine.scheduler.suspects.mark(handler)

    def excuse(self, waiter: Waiter, handler: Handler) -> None:
        del handler.waiters[waiter], self.awaited[waiter][handler]
        if not self.awaited[waiter]:
            del self.awaited[waiter]
        if isinstance(waiter, Intention):
            self._core.release(waiter)
        else:
            self._engine.runs.starting.mark(waiter)

    def forget(self, waiter: Waiter) -> None:
        for handler in list(self.awaited.get(waiter, ())):
            self.excuse(waiter, handler)

    def excuse_urgent(self) -> None:
        """No urgent goal waits for a handler that is overdue. The goal's own `on_resume` is cut short."""
        for handler in list(self._overdue):
            for waiter in [waiter for waiter in handler.waiters if _is_urgent(waiter)]:
                self.excuse(waiter, handler)
            if _is_urgent(handler.intention):
                self._core.complete(handler.intention)
            elif (subgoal := self.subgoals.get(handler)) is not None:
                self._engine.send(GoalMessage("OVERDUE", subgoal, _OVERDUE))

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
        for waiter in list(handler.waiters):
            if next_up and isinstance(waiter, Run):
                # A `cleanup` may have been lined up behind this one since the plan began to wait.
                in_the_way = self.in_the_way(waiter.goal.aims + waiter.option.wants)
                self.hold(waiter, [each for each in next_up if each in in_the_way])
            self.excuse(waiter, handler)


def unfinished(handlers: Iterable[Handler]) -> tuple[Handler, ...]:
    return tuple({handler: None for handler in handlers if not handler.intention.has_ended})


def _is_urgent(waiter: Waiter) -> bool:
    run: Run | None = waiter.owner if isinstance(waiter, Intention) else waiter
    return run is not None and run.goal.is_urgent
