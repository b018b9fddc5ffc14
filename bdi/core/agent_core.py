"""The core of an agent: it starts, blocks and ends intentions, and holds the agent's other parts."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeAlias

from typing_extensions import TypeVar

from bdi.compiler import frames
from bdi.compiler.agent_protocol import AgentProtocol, StepProtocol
from bdi.compiler.failure_sites import fail
from bdi.compiler.frames import BOTTOM, Frame, finish
from bdi.compiler.outward_steps import outward_steps
from bdi.compiler.own_program import OwnProgram
from bdi.compiler.program import Program
from bdi.compiler.runtime import PlanFailure
from bdi.core.belief_updates import BeliefUpdates, Writers
from bdi.core.evaluator import NOTHING_BOUND, Evaluator, logger
from bdi.core.event_listeners import ConditionWatcher, EventListener, Listeners
from bdi.core.failure import WITH_NEW_KEY, FailedElsewhere, Failure, raise_failure
from bdi.core.failure_handling import fail_step, fail_with, handle_failure
from bdi.core.intention import Intention, Wait, new_intention
from bdi.core.parts import GoalTracker, LifecycleProtocol, MailboxProtocol
from bdi.core.scheduler import Scheduler, Timer
from bdi.observers import NOBODY
from bdi.terms.literals import literal, literal_parts, merged
from bdi.terms.term import Atom, Term, Terms, Text, struct
from bdi.terms.unification import detached, resolve, undo

MAX_GOALS = 2_000_000
"""The most goals that one stack may hold. Each is two frames: its call, and the rest of its plan."""

RECEIVED = "+!kqml_received/4"
"""The event whose plans, if a program has any, read its messages."""

Action: TypeAlias = Callable[[Terms], bool | Wait]
"""One of the host's actions. It returns whether it succeeded, or a wait that will say so."""

LifecycleT = TypeVar("LifecycleT", bound=LifecycleProtocol, default=LifecycleProtocol, covariant=True)
MailboxT = TypeVar("MailboxT", bound=MailboxProtocol, default=MailboxProtocol, covariant=True)

_TURNS_BETWEEN_DEPTH_CHECKS = 2003  # a prime, so that intentions that take turns are each checked
_REST_OF_TURN = (None,) * 999  # a turn has at most 1,000 frames; a tuple is quicker to go through than a range
_NO_REASON = Text("")
_NO_INTENTION = new_intention(0, BOTTOM)


class AgentCore(Evaluator, Generic[LifecycleT, MailboxT]):
    """One agent's running state.

    `messaging.mailbox.new_core` makes one and gives it its `steps`, `lifecycle` and `mailbox`. Here those are known
    only by their protocols. Higher packages name their classes as the type arguments: see `MemberCore`.
    Tables that most agents never use are None until then, since a system may have many thousands of agents.
    """

    __slots__ = (
        *(
            "writers",
            "updates",
            "steps",
            "lifecycle",
            "mailbox",
            "is_alive",
            "made_from",
            "began",
            "is_awake",
            "is_dirty",
        ),
        *("intentions", "runnable", "intention", "spare", "lock_holder", "locked_out", "_last_id", "_full_turns"),
        *("stale_waits", "event_waits", "was_noticed", "goal_index", "has_extras", "watchers", "dirty_peers"),
        *("unhandled_failures", "recent_failures", "observers", "examine"),
        *("actions", "repeatable", "keyed_actions", "verbosity", "timed_events", "namespace_properties"),
    )

    steps: StepProtocol
    lifecycle: LifecycleT
    mailbox: MailboxT

    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        Evaluator.__init__(self, name, program, scheduler, seed)
        self.writers = Writers(self)
        self.updates = BeliefUpdates(self)
        self.is_alive = True
        self.made_from: str | None = None
        """For an agent that a plan created, its plan file, or "" if it has none."""
        self.began = scheduler.clock.now()
        self.is_awake = self.is_dirty = False
        """`is_dirty` means that a watched condition may have changed, or a time has come, since the last cycle."""

        self.has_extras = program.shared[_needs_extras]
        """It has used something that plain AgentSpeak agents don't test for in each cycle. This is never unset.

        That is: managed goals, an atomic plan, a search of its goals, a watched condition, a wait for an event, an
        observer of its intentions, a filter of messages, or a program that changes or that answers the engine's own
        events. It is also true of an agent that is dirty, dead or restored.
        """

        self.intentions: dict[int, Intention] = {}
        self.runnable: list[Intention] = []
        self.intention = _NO_INTENTION
        """The intention that is taking its turn, or took the last."""
        self.spare: Intention | None = None
        """The one that `start_unqueued` uses again. It has ended in its first turn, or is taking that turn now."""
        self.lock_holder: Intention | None = None
        """The atomic intention that shuts the others out."""
        self.locked_out: deque[Intention] = deque()
        """Those that were due a turn meanwhile, oldest first. No other takes a turn before they have."""
        self._last_id = self._full_turns = 0

        self.stale_waits: dict[ConditionWatcher, None] = {}
        """The waits whose conditions have to be evaluated again."""
        self.event_waits: dict[str, Listeners] | None = None
        """The listeners for each event, or for all events of an operator."""
        self.was_noticed = False
        """A watch, a wait or a plan has reacted to the belief update that is under way, which so ends the turn."""
        self.goal_index: GoalTracker | None = None
        """Made when the agent's goals are first searched."""
        self.watchers: dict[Callable[[], None], Any] | None = None
        """The watched conditions that have read its goals or intentions, each with the patterns that it asked by."""
        self.dirty_peers: dict[AgentCore[Any, Any], None] | None = None
        """If it shares resources, the agents that do so and are dirty. They deliberate together."""

        self.unhandled_failures = 0
        self.recent_failures: deque[tuple[float, int, Frame, Failure]] | tuple[()] = ()
        """Each with its time, the id of its intention, and the frame that failed."""
        self.observers = NOBODY
        self.examine: Callable[[AgentCore[LifecycleT, MailboxT], Failure], list[str]] | None = None
        """Says what the conditions behind a failure lacked."""

        self.actions: Mapping[str, Action] = NOTHING_BOUND
        self.repeatable: Collection[str] = ()
        """The names of the actions that the host has made repeatable. The program may declare others."""
        self.keyed_actions: Collection[str] = ()
        """The names of the actions that have asked for their step's key. Only that key makes them safe to repeat."""
        self.verbosity = 1
        self.timed_events: dict[Timer, None] = {}
        """The events that `.at` has yet to raise."""
        self.namespace_properties: dict[str, dict[Term, Term]] | None = None

    def use(self, program: Program) -> None:
        """Run this program from now on."""
        self.program, self.code, self.rules = program, program.code, program.rules
        self.updates.use(program)
        self.has_extras |= program.shared[_needs_extras]

    def say(self, text: str) -> None:
        """Print a line under the agent's name."""
        sys.stdout.write(f"[{self.name}] {text}\n")
        if (hook := self.observers.printed) is not None:
            hook(self, text)

    # Starting and queuing intentions.

    def start(self, frame: Frame) -> Intention:
        """Start an intention whose stack is this frame."""
        identity = self._last_id = self._last_id + 1
        intention = self.intentions[identity] = new_intention(identity, frame)
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        intention.is_queued = True  # as `enqueue` does, without its tests: this is on the path of every event
        self.runnable.append(intention)
        if not self.is_awake:
            self.scheduler.wake(self)
        return intention

    def start_unqueued(self, frame: Frame) -> Intention:
        """Start an intention, which the caller must pass to `take_turn` or `defer_turn` at once."""
        identity = self._last_id = self._last_id + 1
        intention = self.spare
        if intention is None:
            intention = self.spare = new_intention(identity, frame)
        else:
            intention.id = identity
            intention.frame = frame
            intention.calls = 0
        self.intentions[identity] = intention
        return intention

    def defer_turn(self, intention: Intention) -> None:
        """Queue an intention that a message has started or woken, since the agent's cycle has more to do."""
        self.spare = None
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        self.enqueue(intention)

    def post(self, key: str, args: Terms, annots: Terms, caller: Frame = BOTTOM) -> object:
        """Run `!!goal`. Return the new intention, or the goal if it is a managed one."""
        program, poster = self.program, self.intention
        if poster.owner is not None and not (poster.is_queued or poster.blocks):  # it is taking its turn
            poster.owner.note_call(self.unrepeatable_under(key), is_hosts=False)
        if key in program.managed:
            posted = self.lifecycle.post(key, args, annots)
        elif not program.announces or self.code[key] is program.choosers[key]:
            posted = self.start((self.code[key], caller, annots) + detached(args))
        else:
            posted = self.intention = self.start((program.choosers[key], caller, annots) + detached(args))
            try:
                posted.frame = self.steps.goal_posted(posted.frame)
            finally:
                self.intention = poster
        if (hook := self.observers.goal_posted) is not None:
            hook(self, key, args, posted)
        return posted

    def pursue(self, key: str, call: Frame) -> None:
        """Run `!goal` for a managed goal. A subgoal of delegated work inherits from the agent that asked."""
        (self.mailbox if self.mailbox.delegated_intentions else self.lifecycle).pursue(key, call)

    def raise_event(self, operator: str, subject: Term) -> object:
        """Raise an event in an intention of its own, without changing any belief. Return what that started."""
        name, args, annots = literal_parts(subject)
        key = f"{operator}{name}/{len(args)}"
        if operator == "+!":
            return self.post(key, args, annots)
        if len(operator) == 1:
            self.offer_event(key, name, args, annots)
        return self.start((self.code[key], BOTTOM, annots, *detached(args))) if self.program.has_plans(key) else None

    def enqueue(self, intention: Intention) -> None:
        """Give the intention a turn in the next cycle, unless it is blocked."""
        if not intention.blocks and not intention.is_queued:
            intention.is_queued = True
            self.runnable.append(intention)
            if not self.is_awake:
                self.scheduler.wake(self)

    def take_turn(self, intention: Intention, rounds: Iterator[object] | None = None) -> None:
        """Run an intention's frames until one returns None. Then end it, or queue it unless it is blocked.

        `rounds` are the scheduler's, if this turn ends a round. While it is the only work, the intention takes them.
        """
        self.intention = intention
        try:
            while True:
                frame: Any = intention.frame
                try:
                    if intention.turns_left is not None:
                        _count_turn(intention)
                    if (frame := frame[0](self, frame)) is not None:  # many turns have one frame, and need no loop
                        for _ in _REST_OF_TURN:
                            if (frame := frame[0](self, frame)) is None:
                                break
                        else:
                            self.cut_turn(frame)
                except Exception as error:
                    handle_failure(self, intention, frame, Failure.of(error, frame))
                if self.trail:
                    self.trail.clear()
                if intention.blocks:
                    break
                frame = intention.frame
                while frame[0] is finish:
                    frame = frame[1][1]
                if frame is BOTTOM:
                    if intention is self.spare and not (
                        self.has_extras or intention.is_queued or intention.done_callbacks
                    ):
                        del self.intentions[intention.id]  # nothing else knows of it
                        intention.frame = BOTTOM
                        return
                    self.complete(intention)
                    break
                if (
                    rounds is None
                    or (self.runnable or self.has_extras or self.beliefs.needs_sweep)
                    or not self.scheduler.skip_to_next_round(self, rounds)
                ):
                    self.enqueue(intention)
                    break
        except BaseException:
            self.spare = None
            raise
        if intention is self.spare:
            if intention.has_ended and not (self.has_extras or intention.is_queued or intention.was_dropped):
                intention.has_ended, intention.blocks = False, 0
            else:
                self.spare = None

    fail_step = fail_step
    fail_with = fail_with

    def cut_turn(self, frame: Frame) -> None:
        """End a turn that has used up its frames. Fail a recursion that never ends, before it takes all memory."""
        if frame[0] is fail:
            self.fail_step(frame)
            return
        self.intention.frame = frame
        self._full_turns += 1
        is_due = self._full_turns % _TURNS_BETWEEN_DEPTH_CHECKS == 0
        if is_due and any(islice(frames.stack(frame), 2 * MAX_GOALS, None)):
            raise PlanFailure("stack_overflow", f"subgoals are more than {MAX_GOALS:,} deep; does the recursion end?")

    # Blocking intentions.

    def wait_for(self, wait: Wait) -> None:
        """Block the running intention, whose frame must be stored already."""
        intention = wait.intention = self.intention
        wait.core, wait.order = self, next(self.scheduler.serial)
        intention.wait = wait
        intention.blocks += 1
        if self.has_extras:
            if self.lock_holder is intention and not wait.keeps_lock:
                self._yield_lock(intention)
            if self.program.observes and not wait.is_action:
                self.note_top(intention, "waiting", wait.reason())
        wait.start()

    def wake(self, intention: Intention) -> None:
        """Let the intention go on, because what it waited for has happened."""
        if self.end_wait(intention):
            self.enqueue(intention)

    def end_wait(self, intention: Intention) -> bool:
        """Do as `wake`, but return True in place of queuing the intention."""
        wait, intention.wait = intention.wait, None
        intention.blocks -= 1
        if self.has_extras:
            self._note_end_of_wait(intention, wait)
        return not intention.blocks and self.goes_on(intention)

    def goes_on(self, intention: Intention) -> bool:
        """Return True if the intention has steps left. If it has none, end it now, before anything can pause it."""
        frame = intention.frame
        while frame[0] is finish:
            frame = frame[1][1]
        if frame is BOTTOM:
            self.complete(intention)
            return False
        return True

    def _note_end_of_wait(self, intention: Intention, wait: Wait | None) -> None:
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if self.observers.part_changed is not None:
            self.observers.part_changed(self, intention)
        if intention.owner is not None and wait is not None and wait.is_action:
            self.lifecycle.action_finished(intention)
        if self.program.observes and not intention.blocks:
            if wait is None or not wait.is_action:
                self.note_top(intention, "executing")
            elif intention.frame[0] is not raise_failure:
                self.note_action_done(intention, wait.step())

    def wake_to_fail(self, intention: Intention, failure: Failure) -> None:
        """End the intention's wait, and fail the step that waited."""
        intention.frame = (raise_failure, intention.frame, failure)
        self.wake(intention)

    def stop_waiting(self, intention: Intention) -> None:
        """Cancel the intention's wait, if it has one."""
        self.note_change(intention)
        if self.goal_index is not None and not intention.has_ended:
            self.goal_index.dirty[intention] = None
        if intention.wait is not None:
            wait, intention.wait = intention.wait, None
            intention.blocks -= 1
            wait.cancel()

    def hold(self, intention: Intention) -> None:
        """Keep the intention from its next step until `release`. What it is waiting for goes on meanwhile."""
        intention.blocks += 1
        self._yield_lock(intention)
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if (hook := self.observers.intention_changed) is not None:
            hook(self, intention)

    def release(self, intention: Intention) -> None:
        """Undo one `hold`."""
        intention.blocks -= 1
        if self.goal_index is not None:
            self.goal_index.dirty[intention] = None
        if (hook := self.observers.intention_changed) is not None:
            hook(self, intention)
        self.enqueue(intention)

    def hold_until_ended(self, intention: Intention, other: Intention) -> None:
        """Hold the intention until the other one has ended."""
        if not other.has_ended:
            self.hold(intention)
            other.done_callbacks += (Release(self, intention),)
            self.note_change(other)

    def pause(self, intention: Intention) -> None:
        """Hold the intention, and interrupt what it is waiting for."""
        self.hold(intention)
        intention.pauses += 1
        if intention.pauses == 1 and intention.wait is not None:
            intention.wait.pause()

    def resume(self, intention: Intention) -> None:
        """Undo one `pause`."""
        intention.pauses -= 1
        self.release(intention)
        if not intention.pauses and intention.wait is not None:
            intention.wait.resume()

    def suspend(self, intention: Intention) -> None:
        """Pause the intention for the program's own `.suspend`. An atomic one lets the others run meanwhile."""
        if not intention.is_suspended:
            intention.is_suspended = True
            intention.pauses += 1
            self.hold(intention)
            if intention.wait is not None:
                intention.wait.suspend()

    def unsuspend(self, intention: Intention) -> None:
        """Undo `suspend`, if the intention is suspended."""
        if intention.is_suspended:
            intention.is_suspended = intention.is_in_line = False
            intention.pauses -= 1
            self.release(intention)
            if intention.wait is not None:
                intention.wait.unsuspend()

    def lock(self) -> bool:
        """Make the running intention atomic. Return False if it is so already."""
        if self.intention.is_atomic:
            return False
        self.intention.is_atomic = self.has_extras = True
        self.lock_holder = self.intention
        return True

    def unlock(self, intention: Intention | None = None) -> None:
        """End the atomic plan of this intention, or of the running one."""
        intention = intention or self.intention
        intention.is_atomic = False
        self._yield_lock(intention)

    def _yield_lock(self, intention: Intention) -> None:
        if self.lock_holder is intention:
            self.lock_holder = None
            if self.locked_out:
                self.mark_dirty()

    # Ending intentions.

    def complete(self, intention: Intention | None = None, failure: Failure | None = None) -> None:
        """End this intention, or the running one: with its plans done, or cut short, or by a failure."""
        if intention is None:
            intention = self.intention
        if intention.has_ended:
            return
        if self.observers.intention_ending is not None:
            self.observers.intention_ending(self, intention, failure)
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
        """Log and count a failure that no plan has handled, unless the program asked for it."""
        if failure.is_intended:
            return
        if self.examine is not None:
            failure.causes = self.examine(self, failure)
        self.unhandled_failures += 1
        logger.error("[%s] %s", self.name, failure)
        if (hook := self.observers.failure_unhandled) is not None:
            hook(self, failure)

    # Conditions and events that something waits for.

    def mark_dirty(self) -> None:
        """Have the next cycle look at what has changed."""
        self.is_dirty = self.was_noticed = self.has_extras = True
        if self.observers.part_changed is not None:
            self.observers.part_changed(self, None)
        if not self.is_awake:
            self.scheduler.wake(self)
        if self.scheduler.dirty_agents is not None:
            self.scheduler.dirty_agents[self.lifecycle] = None
        if self.dirty_peers is not None:
            self.dirty_peers[self] = None

    def note_change(self, part: object) -> None:
        """Tell the observers that an object of the agent's state is changing, in a way that no other hook says."""
        if self.observers.part_changed is not None:
            self.observers.part_changed(self, part)

    def mark_stale(self, wait: ConditionWatcher) -> None:
        """Have the wait's condition evaluated again."""
        self.stale_waits[wait] = None
        self.note_change(wait)
        self.mark_dirty()

    def offer_event(self, event_key: str, name: str, args: Terms, annots: Terms) -> None:
        """Offer an event to whatever listens for it."""
        if not self.event_waits:
            return
        operator = event_key[: 2 if event_key[1] in "!?" else 1]
        if found := [self.event_waits[key] for key in (event_key, operator) if key in self.event_waits]:
            self.was_noticed = True
            event = literal(name, detached(args), annots)
            for listener in [each for listeners in found for each in listeners.candidates(event)]:
                listener.offer(operator, literal(name, detached(args), annots))

    def listen(self, event_key: str, listener: EventListener) -> None:
        """Offer the listener each event with this key from now on."""
        if self.event_waits is None:
            self.event_waits, self.has_extras = {}, True
            self.writers.clear()
        if event_key not in self.event_waits:
            self.event_waits[event_key] = Listeners()
        self.event_waits[event_key].add(listener)
        if event_key[1:2] in ("!", "?"):
            self.program.notify_when_posted(event_key)

    def stop_listening(self, event_key: str, listener: EventListener) -> None:
        """Undo `listen`."""
        if self.event_waits and (listeners := self.event_waits.get(event_key)) is not None:
            listeners.discard(listener)
            if not listeners:
                del self.event_waits[event_key]

    # The events that tell `^!` plans of a goal's states.

    def note_states(self, call: Frame, *states: str, reason: Term = _NO_REASON) -> None:
        """Raise `^!goal[state(S)[reason(R)]]` for each state, if the call is a goal's and there are plans for that."""
        event = frames.event_of(call)
        if event is None or event.operator not in ("+!", "-!", "+?", "-?"):
            return
        key = event.key(f"^{event.operator[1]}")
        if self.program.has_plans(key) and event.key("+!") not in self.program.managed:
            for state in states:
                annots = merged(tuple(call[2]), (literal("state", (Atom(state),), (struct("reason", (reason,)),)),))
                self.start((self.code[key], BOTTOM, annots, *detached(call[3:])))

    def note_top(self, intention: Intention, state: str, reason: Term = _NO_REASON) -> None:
        """Raise the event for a new state of the intention's innermost goal."""
        for call in islice(filter(frames.event_of, frames.stack(intention.frame)), 1):
            self.note_states(call, state, reason=reason)

    def note_action_done(self, intention: Intention, action: Term) -> None:
        """End the plans whose last step this was. As in Jason, each goal that is left is then `executing` again."""
        while intention.frame[0] in (finish, frames.leave_observed, frames.open_arguments):
            intention.frame = intention.frame[0](self, intention.frame)
        for call in filter(frames.event_of, frames.stack(intention.frame)):
            self.note_states(call, "executing", reason=struct("action_executed", detached((action,))))

    # The host's actions, and which of them are safe to call again.

    def action_named(self, name: str, args: Terms) -> Action:
        """Return one of the host's actions, or fail the step that calls it with these arguments."""
        if name not in self.actions:
            raise PlanFailure("action_failed", "is not an action that the agent has", literal(name, args))
        return self.actions[name]

    def consult(self, name: str, args: Terms) -> Iterator[None]:
        """Call one of the host's actions as part of a condition, and yield once if it succeeds."""
        mark = len(self.trail)
        outcome = self.action_named(name, args)(tuple(map(resolve, args)))
        if isinstance(outcome, Wait):
            raise PlanFailure("action_failed", "takes time, so it can't be part of a condition", literal(name, args))
        if outcome:
            yield
        undo(self.trail, mark)

    def unrepeatable(self, name: str, arity: int) -> str:
        """Return the action's key, as in `pay/1`, if the engine must not call it again on its own; otherwise ""."""
        if not self.may_call_again(name, arity):
            return f"{name}/{arity}"
        return f"{name}{WITH_NEW_KEY}/{arity}" if name in self.keyed_actions else ""

    def may_call_again(self, name: str, arity: int) -> bool:
        """Return True if a step whose action was cut short may call it again."""
        return name in self.repeatable or f"{name}/{arity}" in self.program.shared[declared_repeatable]

    def unrepeatable_under(self, event_key: str) -> str:
        """Return the key of a step that is not repeatable, and that the plans for the event can lead to; or ""."""
        steps = self.program.shared[outward_steps][event_key]
        return next(filter(None, [self.unrepeatable(step.full_name, len(step.args)) for step in steps]), "")

    def note_step(self, name: str, arity: int) -> None:
        """Note that the running plan has taken a step that others can see, such as `.send`."""
        if self.intention.owner is not None:
            self.intention.owner.note_call(self.unrepeatable(name, arity), is_hosts=False)


@dataclass(slots=True, eq=False)
class Release:
    """The callback of `hold_until_ended`, which lets the held intention go on."""

    core: AgentCore
    held: Intention

    def __call__(self, *_: object) -> None:
        self.core.release(self.held)


def _count_turn(intention: Intention) -> None:
    """Count a turn of a handler, and fail one that has had too many."""
    assert intention.turns_left is not None
    intention.turns_left -= 1
    if intention.turns_left < 0:
        raise FailedElsewhere(Failure("endless_handler", "this handler keeps running and does not end"))


def _needs_extras(program: Program) -> bool:
    answers_own_events = (
        program.notices_idleness or program.observes or program.announces or program.has_plans(RECEIVED)
    )
    return answers_own_events or bool(program.managed) or isinstance(program, OwnProgram)


def declared_repeatable(program: Program) -> frozenset[str]:
    """Return the keys of the actions that the program declares to be repeatable."""
    return frozenset([f"{each.name}/{each.arity}" for each in program.library.repeatables])


_CHECKED_BY_MYPY: type[AgentProtocol] = AgentCore
