"""An agent's intentions: starting, running, blocking and ending them."""

from __future__ import annotations

import logging
from typing import Any

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame, finish
from bdi.compiler.program import Program
from bdi.execution.events import FailureEvent
from bdi.execution.failure import FailedElsewhere, Failure
from bdi.execution.intention import Intention, Wait
from bdi.execution.knowledge import Knowledge
from bdi.execution.scheduler import Scheduler
from bdi.terms.literals import merged

logger = logging.getLogger("bdi")

_TURN = range(1000)
_NOBODY = Intention(0, BOTTOM)


class Executor(Knowledge):
    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        super().__init__(name, program, scheduler, seed)
        self.is_awake = False
        self.intentions: dict[int, Intention] = {}
        self.runnable: list[Intention] = []
        self.intention = _NOBODY
        """The one that is taking its turn, or took the last."""
        self.lock_holder: Intention | None = None
        """The atomic intention that shuts the others out."""
        self.locked_out: list[Intention] = []
        self.unhandled_failures = 0
        self._last_id = 0

    def cycle(self) -> None:
        raise NotImplementedError

    def action_finished(self, intention: Intention) -> None:
        """For the lifecycle, which counts actions."""

    def start(self, frame: Frame) -> Intention:
        self._last_id += 1
        intention = self.intentions[self._last_id] = Intention(self._last_id, frame)
        self.enqueue(intention)
        return intention

    def enqueue(self, intention: Intention) -> None:
        if not intention.blocks and not intention.is_queued:
            intention.is_queued = True
            self.runnable.append(intention)
            if not self.is_awake:
                self.scheduler.wake(self)

    def take_turn(self, intention: Intention) -> None:
        self.intention = intention
        frame: Any = intention.frame
        try:
            if intention.turns_left is not None:
                self._spend_turn(intention)
            for _ in _TURN:
                frame = frame[0](self, frame)
                if frame is None:
                    break
            else:
                intention.frame = frame
        except Exception as error:
            self._fail(intention, frame, Failure.of(error, frame))
        if self.trail:
            self.trail.clear()
        if not intention.blocks:
            self._go_on(intention)

    def wait_for(self, wait: Wait) -> None:
        """Block the running intention, whose frame must be stored already."""
        intention = wait.intention = self.intention
        wait.mind = self
        intention.wait = wait
        intention.blocks += 1
        if not wait.keeps_lock:
            self._yield_lock(intention)
        wait.start()

    def wake(self, intention: Intention) -> None:
        wait, intention.wait = intention.wait, None
        intention.blocks -= 1
        if wait is not None and wait.is_action:
            self.action_finished(intention)
        if not intention.blocks:
            self._go_on(intention)

    def wake_to_fail(self, intention: Intention, failure: Failure) -> None:
        intention.frame = (_raise, intention.frame, failure)
        self.wake(intention)

    def hold(self, intention: Intention) -> None:
        """Keep the intention from its next step. What it is waiting for goes on meanwhile."""
        intention.blocks += 1
        self._yield_lock(intention)

    def release(self, intention: Intention) -> None:
        intention.blocks -= 1
        self.enqueue(intention)

    def hold_until_ended(self, intention: Intention, other: Intention) -> None:
        if not other.has_ended:
            self.hold(intention)
            other.followers += (lambda *_: self.release(intention),)

    def pause(self, intention: Intention) -> None:
        """Hold the intention, and interrupt what it is waiting for."""
        self.hold(intention)
        intention.pauses += 1
        if intention.pauses == 1 and intention.wait is not None:
            intention.wait.pause()

    def resume(self, intention: Intention) -> None:
        intention.pauses -= 1
        self.release(intention)
        if not intention.pauses and intention.wait is not None:
            intention.wait.resume()

    def stop_waiting(self, intention: Intention) -> None:
        if intention.wait is not None:
            wait, intention.wait = intention.wait, None
            intention.blocks -= 1
            wait.cancel()

    def complete(self, intention: Intention, failure: Failure | None = None) -> None:
        """End the intention: with its plans done, or cut short, or by a failure."""
        if intention.has_ended:
            return
        intention.has_ended = True
        intention.blocks += 1
        intention.frame = BOTTOM
        del self.intentions[intention.id]
        if intention.wait is not None:
            self.stop_waiting(intention)
        if self.lock_holder is intention:
            self._yield_lock(intention)
        if failure is not None and intention.owner is None:
            self.report(failure)
        followers, intention.followers = intention.followers, ()
        intention.owner = None
        for follower in followers:
            follower(intention, failure)

    def report(self, failure: Failure) -> None:
        self.unhandled_failures += 1
        logger.error("[%s] %s", self.name, failure)
        if self.subscribers:
            self.publish(
                FailureEvent(self.now(), self.name, failure.error, failure.message, failure.file, failure.line)
            )

    def lock(self) -> bool:
        """Make the running intention atomic. False if it is so already."""
        if self.intention.is_atomic:
            return False
        self.intention.is_atomic = True
        self.lock_holder = self.intention
        return True

    def unlock(self) -> None:
        self.intention.is_atomic = False
        self._yield_lock(self.intention)

    def _yield_lock(self, intention: Intention) -> None:
        if self.lock_holder is intention:
            self.lock_holder = None
            if self.locked_out:
                self.runnable += self.locked_out
                self.locked_out = []
                self.scheduler.wake(self)

    def _go_on(self, intention: Intention) -> None:
        """A plan with no steps left has ended now, not at its next turn, when it might have been paused."""
        frame = intention.frame
        if frame[0] is finish or frame is BOTTOM:
            while frame[0] is finish:
                frame = frame[1][1]
            if frame is BOTTOM:
                self.complete(intention)
                return
        self.enqueue(intention)

    def _spend_turn(self, intention: Intention) -> None:
        assert intention.turns_left is not None
        intention.turns_left -= 1
        if intention.turns_left < 0:
            raise FailedElsewhere(Failure("endless_handler", "this handler keeps running and does not end"))

    def _fail(self, intention: Intention, failed: Frame, failure: Failure) -> None:
        """The nearest goal with failure plans gets the failure. As in Jason, if none applies, that is the end."""
        self.stop_waiting(intention)
        if intention.has_ended:
            return
        event = frames.event_of(failed)
        if event and event.operator in ("-!", "-?") and failure.error == "no_applicable" and intention.failure:
            failure = intention.failure
            failed = (frames.answers_to(event._replace(operator=f"+{event.operator[1]}"), lambda *_: None), *failed[1:])
        elif self._hand_over(intention, failed, failure):
            return
        failure.note_stack(failed)
        self.complete(intention, failure)

    def _hand_over(self, intention: Intention, failed: Frame, failure: Failure) -> bool:
        for frame in frames.stack(failed):
            event = frames.event_of(frame)
            if frame[0] is frames.leave_atomic:
                self.unlock()
            elif event and event.operator in ("+!", "+?"):
                handler = event.key(f"-{event.operator[1]}")
                if self.program.has_plans(handler):
                    caller = frame[1]
                    if caller[0] is frames.open_arguments:
                        for variable in caller[2]:
                            variable.ref = None
                        caller = caller[1]
                    annots = merged(frame[2], failure.annotations)
                    intention.frame = (self.code[handler], caller, annots, *frame[3:])
                    intention.failure = failure
                    return True
        return False


def _raise(_: Executor, frame: Frame) -> None:
    raise FailedElsewhere(frame[2])
