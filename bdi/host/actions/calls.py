"""An intention's wait for an async or a blocking action, and what happens when the action is interrupted."""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import Any, Protocol, TypeAlias

from bdi.compiler.frames import BOTTOM
from bdi.core.agent_core import AgentCore
from bdi.core.intention import Intention, Wait
from bdi.core.plan_steps import call_again
from bdi.core.scheduler import Timer
from bdi.host.actions.outcomes import CANCELLED, INTERRUPTED, NOT_STARTED, Cancel, Outcome, Pending
from bdi.lifecycle.options import run_of
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import literal
from bdi.terms.printing import show_literal
from bdi.terms.term import Term, Terms

Step: TypeAlias = tuple[Any, int, int, str, Terms]
"""An `AgentHost`, the id of an intention, the number of its call, and the action's name and arguments."""
LAUNCHED_STEP: ContextVar[Step] = ContextVar("launched_step")
"""In the task or on the thread of an action that takes time, the step that it is for."""


class Launcher(Protocol):
    """What an `ActionCall` needs of its `AgentHost`."""

    core: MemberCore
    is_pausing: bool

    def launch(self, call: ActionCall, pending: Pending) -> Cancel:
        """Start the action, and return a function that cancels it."""


class ActionCall(Wait):
    """One call of an action that takes time.

    A pause cancels it. If it ends of itself all the same, its outcome counts. Otherwise, when the plan goes on, a
    repeatable action is called again, and any other fails its step with an unknown outcome.
    """

    __slots__ = ("_cancel", "_is_late", "_pending", "_launcher", "_stand_in", "_timer", "args", "name")

    is_action = True
    core: AgentCore

    def __init__(self, launcher: Launcher, name: str, args: Terms, pending: Pending) -> None:
        self._launcher = launcher
        self.name = name
        self.args = args
        self._pending = pending
        self._is_late = False
        self._cancel: Cancel | None = None
        """None unless the action is in flight."""
        self._timer: Timer | None = None
        self._stand_in: Intention | None = None
        """Holds the plan's claims from when the action is interrupted until it has stopped."""

    def start(self) -> None:
        if self.intention.has_ended:  # the function dropped its own goal before it gave an awaitable
            return
        self._cancel = self._launcher.launch(self, self._pending)
        if self._pending.timeout < math.inf:
            self._timer = self.core.scheduler.at(self.core.now() + self._pending.timeout, ActionCall._time_is_up, self)

    def pause(self) -> None:
        if self._cancel is not None and self._stand_in is None:
            self._stand_in = self._leave_stand_in()
            if not (self._launcher.is_pausing and self.action_in_doubt()):
                self._cancel()

    def resume(self) -> None:
        """Do nothing: `finish` decides how the step goes on."""

    def cancel(self) -> None:
        self.cancel_timeout()
        self.pause()
        if self._stand_in is not None and not self.intention.has_ended and not self._pending.may_run_on:
            self.core.hold_until_ended(self.intention, self._stand_in)

    def cancel_timeout(self) -> None:
        """Stop the timer of the action's time limit, if it has one."""
        if self._timer is not None:
            self._timer.cancel()

    def stop_waiting_for_it(self) -> None:
        """Cancel an interrupted action that was left to finish only because the host was pausing the agent."""
        if self._cancel is not None and self._stand_in is not None and self.action_in_doubt():
            self._cancel()

    def describe(self) -> str:
        return f"the action {show_literal(self.name, self.args)}"

    def step(self) -> Term:
        return literal(self.name, self.args)

    def action_in_doubt(self) -> str:
        return self.core.unrepeatable(self.name, len(self.args))

    def finish(self, outcome: Outcome) -> None:
        """Take the outcome of the action once it has really stopped, and continue, repeat or fail its step."""
        core, intention, was_interrupted = self.core, self.intention, self._stand_in is not None
        self._cancel = None
        self.cancel_timeout()
        if self._stand_in is not None:
            stand_in, self._stand_in = self._stand_in, None
            core.complete(stand_in)
        is_cancelled = outcome in (CANCELLED, NOT_STARTED)
        if (hook := core.observers.action_finished) is not None:
            error = "interrupted" if is_cancelled else "action_failed" if outcome.problem else ""
            hook(core, self, "action_timeout" if self._is_late else error, outcome.exception)
        may_call_again = core.may_call_again(self.name, len(self.args))
        if intention.wait is not self:
            if outcome.exception is not None:
                core.log_warning(f"after it was given up, {outcome.failure(self.name, self.args)}")
            elif outcome == CANCELLED and intention.has_ended and self.action_in_doubt():
                core.log_warning(f"{self.describe()} was cancelled, and its outcome is unknown")
        elif is_cancelled and self._is_late:
            self._fail_as_late()
        elif is_cancelled and was_interrupted and (outcome == NOT_STARTED or may_call_again):
            call_again(core, intention, self.name, self.args)
        elif is_cancelled and was_interrupted:
            self._fail_in_doubt(INTERRUPTED, "interrupted")
        elif outcome == CANCELLED or (outcome.has_raised and was_interrupted and not self._pending.may_run_on):
            # A library may turn the cancellation into an exception of its own.
            self._fail_in_doubt(outcome, "action_failed")
        elif (failure := outcome.apply(core, self.name, self.args)) is not None:
            core.wake_to_fail(intention, failure)
        else:
            core.wake(intention)

    def _time_is_up(self) -> None:
        assert self._cancel is not None
        self._is_late = True
        self._stand_in = self._stand_in or self._leave_stand_in()
        self._cancel()
        if self._pending.may_run_on:
            self._fail_as_late()

    def _fail_as_late(self) -> None:
        self._fail_in_doubt(Outcome(problem=f"timed out after {self._pending.timeout:g} s"), "action_timeout")

    def _fail_in_doubt(self, outcome: Outcome, error: str) -> None:
        failure = outcome.failure(self.name, self.args, error)
        self.core.wake_to_fail(self.intention, failure.in_doubt_about(self.action_in_doubt()))

    def _leave_stand_in(self) -> Intention:
        """Start an intention that holds the plan's claims, and keeps its handlers waiting, until the action stops."""
        core, run = self._launcher.core, run_of(self.intention)
        stand_in = core.start(BOTTOM)
        stand_in.wait = wait = Unwinding(self.describe())
        wait.core, wait.intention = core, stand_in
        stand_in.blocks += 1
        if run is not None:
            may_run_on = self._pending.may_run_on
            core.lifecycle.ensure_engine().execution.outlast(
                run, stand_in, wait.action, may_run_on=may_run_on, may_be_late=not may_run_on
            )
        return stand_in


class Unwinding(Wait):
    """A stand-in intention's wait for a cancelled action to stop. Only the `ActionCall` ends it."""

    __slots__ = ("action",)

    is_stand_in = True

    core: AgentCore

    def __init__(self, action: str) -> None:
        self.action = action

    def start(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def describe(self) -> str:
        return f"{self.action} to stop"
