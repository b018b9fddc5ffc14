"""An intention's wait for an async or a blocking action, and what happens when that is interrupted."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.compiler.frames import BOTTOM
from bdi.execution.events import ActionEvent
from bdi.execution.executor import logger
from bdi.execution.intention import Intention, Wait
from bdi.execution.scheduler import Timer
from bdi.lifecycle.options import Run
from bdi.runtime.outcomes import CANCELLED, Cancel, Outcome, Pending
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms

if TYPE_CHECKING:
    from bdi.runtime.resident import Resident


class Call(Wait):
    """A paused action is cancelled, and run again on resuming. If it ends of itself instead, its outcome counts."""

    __slots__ = (
        *("_cancel", "_is_flying", "_is_late", "_is_paused", "_pending", "_resident", "_stand_in", "_timer"),
        *("args", "name"),
    )

    is_action = True

    def __init__(self, resident: Resident, name: str, args: Terms, pending: Pending) -> None:
        self._resident = resident
        self.name = name
        self.args = args
        self._pending = pending
        self._is_flying = self._is_paused = self._is_late = False
        self._cancel: Cancel | None = None
        """None once it has been used."""
        self._timer: Timer | None = None
        self._stand_in: Intention | None = None

    def start(self) -> None:
        if self.intention.has_ended:  # the function dropped its own goal before it gave an awaitable
            return
        self._is_flying = True
        self._cancel = self._resident.launch(self, self._pending)
        self._set_timer(self._pending.timeout, Call._time_is_up)

    def pause(self) -> None:
        self._is_paused = True
        self._interrupt()

    def resume(self) -> None:
        self._is_paused = False
        if not self._is_flying:
            # In the next round and not now, because whoever resumes it may not be running the agent.
            self._set_timer(0, Call._start_again)
        elif self._pending.is_blocking:
            self._set_timer(self._pending.timeout, Call._time_is_up)

    def cancel(self) -> None:
        self._interrupt()
        if self._stand_in is not None and not self.intention.has_ended and not self._pending.is_blocking:
            self.mind.hold_until_ended(self.intention, self._stand_in)

    def describe(self) -> str:
        return f"the action {show_literal(self.name, self.args)}"

    def finish(self, outcome: Outcome) -> None:
        """The action has really stopped."""
        obeyed = self._cancel is None and outcome == CANCELLED
        self._is_flying, self._cancel = False, None
        self._clear_timer()
        if self._stand_in is not None:
            stand_in, self._stand_in = self._stand_in, None
            self.mind.complete(stand_in)
        if self.intention.wait is not self:
            if outcome.exception is not None:
                logger.warning("[%s] after it was given up, %s", self.mind.name, outcome.failure(self.name, self.args))
        elif obeyed and self._is_late:
            self._fail_as_late()
        elif obeyed:
            if not self._is_paused:
                self.resume()
        elif (failure := outcome.apply(self.mind, self.name, self.args)) is not None:
            self.mind.wake_to_fail(self.intention, failure)
        else:
            self.mind.wake(self.intention)

    def _start_again(self) -> None:
        mind = self.mind
        if mind.subscribers:
            mind.publish(ActionEvent(mind.now(), mind.name, show_literal(self.name, self.args)))
        self.start()

    def _time_is_up(self) -> None:
        self._is_late = True
        self._interrupt()
        if self._pending.is_blocking:
            self._fail_as_late()

    def _fail_as_late(self) -> None:
        outcome = Outcome(problem=f"timed out after {self._pending.timeout:g} s")
        self.mind.wake_to_fail(self.intention, outcome.failure(self.name, self.args, "action_timeout"))

    def _interrupt(self) -> None:
        self._clear_timer()
        if self._cancel is not None:
            cancel, self._cancel = self._cancel, None
            cancel()
            self._stand_in = self._leave_stand_in()

    def _leave_stand_in(self) -> Intention:
        """It holds the plan's claims, and keeps the plan's handlers waiting, until the action has stopped."""
        mind, run, is_blocking = self._resident.mind, self.intention.owner, self._pending.is_blocking
        stand_in = mind.start(BOTTOM)
        stand_in.wait = wait = Unwinding(self.describe())
        wait.mind, wait.intention = mind, stand_in
        stand_in.blocks += 1
        if run is not None:
            # A thread may never return, so the goal's other plans wait for it only behind a handler or a resource.
            is_awaited = not is_blocking or _has_handlers(run)
            mind.lifecycle().runs.outlast(
                run, stand_in, wait.action, is_awaited=is_awaited, may_be_late=not is_blocking
            )
        return stand_in

    def _set_timer(self, seconds: float, callback: Callable[[Call], None]) -> None:
        if seconds < math.inf:
            self._timer = self.mind.scheduler.at(self.mind.now() + seconds, callback, self)

    def _clear_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None


class Unwinding(Wait):
    """What a stand-in waits for. Only its `Call` ends it."""

    __slots__ = ("action",)

    is_transient = True
    """It does not outlive the process, so a snapshot leaves it out."""

    def __init__(self, action: str) -> None:
        self.action = action

    def start(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def describe(self) -> str:
        return f"{self.action} to stop"


def _has_handlers(run: Run) -> bool:
    runs = [run, *[goal.run for goal in run.goal.ancestors() if goal.run is not None]]
    return any(each.option.plan.plan.cleanup or each.option.plan.plan.on_pause for each in runs)
