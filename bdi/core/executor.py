"""An agent's intentions: starting, running, blocking and ending them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame, finish
from bdi.compiler.program import Program
from bdi.compiler.runtime import PlanFailure
from bdi.core import knowledge
from bdi.core.events import FailureEvent
from bdi.core.failure import UNKNOWN_OUTCOME, FailedElsewhere, Failure, raise_failure
from bdi.core.intention import Intention, Wait
from bdi.core.knowledge import Knowledge
from bdi.core.scheduler import Scheduler
from bdi.terms.literals import literal, merged
from bdi.terms.term import Atom, Term, Text, struct
from bdi.terms.unification import detached

logger = knowledge.logger

MAX_GOALS = 2_000_000
"""On one stack. Each is two frames: its call, and the rest of its plan."""

_TURN = (None,) * 1000  # quicker to go through than a range
_TURNS_BETWEEN_SOUNDINGS = 2003  # a prime, so that intentions that take turns are each sounded
_FAILURES_KEPT = 32
_NO_REASON = Text("")
_NOBODY = Intention(0, BOTTOM)


class GoalTracker(Protocol):
    """What the engine must tell the index of goals: see `lifecycle.goal_index`."""

    dirty: dict[Any, None]

    def ended(self, pursuer: Any) -> None: ...

    def notify_watchers(self) -> None: ...


class Executor(Knowledge):
    __slots__ = (
        *("is_awake", "intentions", "runnable", "intention", "lock_holder", "locked_out", "unhandled_failures"),
        *("began", "tracer", "examine", "goal_index", "watchers", "recent_failures", "_last_id", "_full_turns"),
    )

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
        self.began = self.now()
        self.tracer: Any = None
        """While a trace is being written."""
        self.examine: Callable[[Any, Failure], list[str]] | None = None
        """Says what the conditions behind a failure lacked."""
        self.watchers: dict[Callable[[], None], Any] | None = None
        """The watched conditions that have read its goals or intentions, each with the patterns that it asked by."""
        self.goal_index: GoalTracker | None = None
        """Made when its goals are first searched."""
        self.recent_failures: deque[tuple[float, int, Frame, Failure]] | tuple[()] = ()
        """Each with its time, the id of its intention, and the frame that failed."""
        self._last_id = self._full_turns = 0

    def take_round(self) -> bool:
        raise NotImplementedError

    def action_finished(self, intention: Intention) -> None:
        """For the lifecycle, which counts actions."""

    def start(self, frame: Frame) -> Intention:
        identity = self._last_id = self._last_id + 1
        intention = self.intentions[identity] = Intention(identity, frame)
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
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
                self._mind_the_depth(frame)
        except Exception as error:
            self.fail(intention, frame, Failure.of(error, frame))
        if self.trail:
            self.trail.clear()
        if not intention.blocks:
            self.go_on(intention)

    def wait_for(self, wait: Wait) -> None:
        """Block the running intention, whose frame must be stored already."""
        intention = wait.intention = self.intention
        wait.core, wait.order = self, next(self.scheduler.serial)
        intention.wait = wait
        intention.blocks += 1
        if not wait.keeps_lock:
            self._yield_lock(intention)
        if self.program.observes and not wait.is_action:
            self.note_top(intention, "waiting", wait.reason())
        wait.start()

    def wake(self, intention: Intention) -> None:
        wait, intention.wait = intention.wait, None
        intention.blocks -= 1
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if wait is not None and wait.is_action:
            self.action_finished(intention)
        if self.program.observes and not intention.blocks:
            if wait is None or not wait.is_action:
                self.note_top(intention, "executing")
            elif intention.frame[0] is not raise_failure:
                self.note_action_done(intention, wait.step())
        if not intention.blocks:
            self.go_on(intention)

    def wake_to_fail(self, intention: Intention, failure: Failure) -> None:
        intention.frame = (raise_failure, intention.frame, failure)
        self.wake(intention)

    def hold(self, intention: Intention) -> None:
        """Keep the intention from its next step. What it is waiting for goes on meanwhile."""
        intention.blocks += 1
        self._yield_lock(intention)
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if self.tracer is not None:
            self.tracer.touched(intention)

    def release(self, intention: Intention) -> None:
        intention.blocks -= 1
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if self.tracer is not None:
            self.tracer.touched(intention)
        self.enqueue(intention)

    def hold_until_ended(self, intention: Intention, other: Intention) -> None:
        if not other.has_ended:
            self.hold(intention)
            other.done_callbacks += (Release(self, intention),)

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

    def suspend(self, intention: Intention) -> None:
        """For the program's own `.suspend`. An atomic intention lets the others run meanwhile."""
        if not intention.is_suspended:
            intention.is_suspended = True
            intention.pauses += 1
            self.hold(intention)
            if intention.wait is not None:
                intention.wait.suspend()

    def unsuspend(self, intention: Intention) -> None:
        if intention.is_suspended:
            intention.is_suspended = intention.is_in_line = False
            intention.pauses -= 1
            self.release(intention)
            if intention.wait is not None:
                intention.wait.unsuspend()

    def stop_waiting(self, intention: Intention) -> None:
        if self.goal_index is not None and not intention.has_ended:
            self.goal_index.dirty[intention] = None
        if intention.wait is not None:
            wait, intention.wait = intention.wait, None
            intention.blocks -= 1
            wait.cancel()

    def complete(self, intention: Intention, failure: Failure | None = None) -> None:
        """End the intention: with its plans done, or cut short, or by a failure."""
        if intention.has_ended:
            return
        if self.tracer is not None:
            self.tracer.ending(intention, failure)
        intention.has_ended = True
        intention.blocks += 1
        intention.frame = BOTTOM
        del self.intentions[intention.id]
        if intention.wait is not None:
            self.stop_waiting(intention)
        if self.lock_holder is intention:
            self._yield_lock(intention)
        if failure is not None and intention.owner is None and intention.parent is None:
            self.report(failure)
        if self.goal_index is not None:
            self.goal_index.ended(intention)
        intention.owner = None
        if intention.done_callbacks:
            done_callbacks, intention.done_callbacks = intention.done_callbacks, ()
            for callback in done_callbacks:
                callback(intention, failure)

    def report(self, failure: Failure) -> None:
        if failure.is_intended:
            return
        if self.examine is not None:
            failure.causes = self.examine(self, failure)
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

    def unlock(self, intention: Intention) -> None:
        intention.is_atomic = False
        self._yield_lock(intention)

    def abandon(self, intention: Intention, frame: Frame) -> None:
        """The frame is taken off the stack without being run."""
        if frame[0] is frames.leave_atomic:
            self.unlock(intention)
        elif frame[0] is frames.leave_guarded:
            frame[2].cancel()

    def note_states(self, call: Frame, *states: str, reason: Term = _NO_REASON) -> None:
        """Raise `^!goal[state(S)[reason(R)]]` for each state, if the call is a goal's and there are plans for that."""
        event = frames.event_of(call)
        if event is None or event.operator not in ("+!", "-!", "+?", "-?"):
            return
        key = event.key(f"^{event.operator[1]}")
        if self.program.has_plans(key) and event.key("+!") not in self.program.managed:
            for state in states:
                annots = merged(call[2], (literal("state", (Atom(state),), (struct("reason", (reason,)),)),))
                self.start((self.code[key], BOTTOM, annots, *detached(call[3:])))

    def note_top(self, intention: Intention, state: str, reason: Term = _NO_REASON) -> None:
        for call in filter(frames.event_of, frames.stack(intention.frame)):
            return self.note_states(call, state, reason=reason)
        return None

    def note_action_done(self, intention: Intention, action: Term) -> None:
        """End the plans whose last step this was. As in Jason, each goal that is left is then `executing` again."""
        while intention.frame[0] in (finish, frames.leave_observed, frames.open_arguments):
            intention.frame = intention.frame[0](self, intention.frame)
        for call in filter(frames.event_of, frames.stack(intention.frame)):
            self.note_states(call, "executing", reason=struct("action_executed", detached((action,))))

    def _yield_lock(self, intention: Intention) -> None:
        if self.lock_holder is intention:
            self.lock_holder = None
            if self.locked_out:
                self.runnable += self.locked_out
                self.locked_out = []
                self.scheduler.wake(self)

    def go_on(self, intention: Intention) -> None:
        """A plan with no steps left has ended now, not at its next turn, when it might have been paused."""
        frame = intention.frame
        if frame[0] is finish or frame is BOTTOM:
            while frame[0] is finish:
                frame = frame[1][1]
            if frame is BOTTOM:
                self.complete(intention)
                return
        self.enqueue(intention)

    def _mind_the_depth(self, frame: Frame) -> None:
        """A recursion that never ends would take all of the host's memory within a minute."""
        self._full_turns += 1
        if self._full_turns % _TURNS_BETWEEN_SOUNDINGS == 0 and any(islice(frames.stack(frame), 2 * MAX_GOALS, None)):
            raise PlanFailure("stack_overflow", f"subgoals are more than {MAX_GOALS:,} deep; does the recursion end?")

    def _spend_turn(self, intention: Intention) -> None:
        assert intention.turns_left is not None
        intention.turns_left -= 1
        if intention.turns_left < 0:
            raise FailedElsewhere(Failure("endless_handler", "this handler keeps running and does not end"))

    def fail(self, intention: Intention, failed: Frame, failure: Failure) -> None:
        """The nearest goal with failure plans gets the failure. As in Jason, if none applies, that is the end."""
        self.stop_waiting(intention)
        if intention.has_ended:
            return
        self.recent_failures = self.recent_failures or deque(maxlen=_FAILURES_KEPT)
        kept = (failed[0], BOTTOM, *failed[2:]) if failure.error == "stack_overflow" else failed
        self.recent_failures.append((self.now(), intention.id, kept, failure))
        if self.tracer is not None:
            self.tracer.failed(intention, failed, failure)
        calls = list(filter(frames.event_of, frames.stack(failed))) if self.program.observes else []
        for call in calls[:1]:
            self.note_states(call, "failed", reason=Atom(failure.error))
        event = frames.event_of(failed)
        if event and event.operator in ("-!", "-?") and failure.error == "no_applicable" and intention.failure:
            failure = intention.failure
            failed = (frames.answers_to(event._replace(operator=f"+{event.operator[1]}"), lambda *_: None), *failed[1:])
        elif self._hand_over(intention, failed, failure):
            for call in calls[:1]:
                self.note_states(call, "executing", reason=Atom("has_failure_plan"))
            return
        for depth, call in enumerate(calls):
            self.note_states(call, *(("failed", "finished") if depth else ("finished",)))
        failure.note_stack(failed)
        self.complete(intention, failure)

    def _hand_over(self, intention: Intention, failed: Frame, failure: Failure) -> bool:
        for frame in frames.stack(failed):
            event = frames.event_of(frame)
            if event is None:
                self.abandon(intention, frame)
            elif event.operator == "-!" and intention.failure is not None and UNKNOWN_OUTCOME in frame[2]:
                failure.in_doubt_about(intention.failure.in_doubt)  # the failure plan did not settle it
            elif event.operator in ("+!", "+?"):
                handler = event.key(f"-{event.operator[1]}")
                if self.program.has_plans(handler):
                    caller = frame[1]
                    if caller[0] is frames.open_arguments:
                        for variable in caller[2]:
                            variable.ref = None
                        caller = caller[1]
                    annots = failure.annotating(frame[2])
                    intention.frame = (self.code[handler], caller, annots, *frame[3:])
                    intention.failure = failure
                    return True
        return False


@dataclass(slots=True, eq=False)
class Release:
    """A follower that lets a held intention go on."""

    core: Executor
    held: Intention

    def __call__(self, *_: object) -> None:
        self.core.release(self.held)
