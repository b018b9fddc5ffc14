"""The observer that decides where agents stop. A stop blocks inside a hook, so the engine can't tell it happened."""

from __future__ import annotations

import math
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from bdi.compiler import frames
from bdi.core.intention import Intention
from bdi.explain.why import causes
from bdi.host.agent import Agent
from bdi.model import Plan
from bdi.observers import Process
from bdi.terms.literals import literal, literal_parts
from bdi.terms.term import Atom, Term
from bdi.terms.unification import detached, unbound, unify
from bdi.tools.debug.evaluation import holds
from bdi.tools.debug.stacks import CallStack, PlanPlace, Task, task_of, waiters
from bdi.tools.debug.stoppable_time import StoppableTime
from bdi.trace.observer import Observer
from bdi.trace.state_records import safely_shown

if TYPE_CHECKING:
    from bdi.compiler.frames import Frame
    from bdi.core.failure import Failure
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.lifecycle.states import State
    from bdi.messaging.mailbox import MemberCore
    from bdi.model.syntax import Node

_FAILURES_KEPT = 32


class Halt(NamedTuple):
    """Why and where the agents have stopped. The reasons are those of the Debug Adapter Protocol."""

    reason: str
    core: MemberCore
    task: Task | None
    text: str = ""
    place: tuple[str, int] = ("", 0)
    """The file and the line to show if there is no stack."""


class GoalBreakpoint(NamedTuple):
    """A stop when a goal changes state. The pattern is a goal, or only its name; None stands for all managed goals."""

    pattern: Term | None
    condition: str = ""

    def match(self, goal: Term) -> dict[str, Term] | None:
        """Return the values of the pattern's variables, or None if the goal doesn't match."""
        if self.pattern is None or self.pattern == Atom(literal_parts(goal)[0]):
            return {}
        pattern = detached((self.pattern,))[0]
        names = map(safely_shown, unbound((self.pattern,)))
        values: dict[str, Term] = dict(zip(names, unbound((pattern,)), strict=True))
        return values if unify(pattern, detached((goal,))[0], []) else None


class _StepRequest(NamedTuple):
    """A step in, over or out, from a task that the others are `waiting` for."""

    task: Task
    max_depth: float
    waiting: set[Task]
    enters: bool

    def ends_at(self, core: MemberCore, task: Task, depth: int) -> bool:
        """Return True if a step at this depth in this task is the one to stop at."""
        if task is self.task:
            return depth <= self.max_depth
        is_inside = self.enters and any(task_of(waiter) is self.task for _, waiter in waiters(core, task))
        return is_inside or task in self.waiting


class Debugger(Observer):
    """Stops the agents that are made during `attached`. They stay stopped until `on_halt` returns."""

    def __init__(self, on_halt: Callable[[Halt], None]) -> None:
        self.agents: dict[MemberCore, Agent] = {}
        self.stacks: dict[Intention, CallStack] = {}
        self.line_breakpoints: Mapping[tuple[str, int], str] = {}
        """The condition, or "", for each `file_key` and line."""
        self.goal_breakpoints: tuple[GoalBreakpoint, ...] = ()
        self.failure_breakpoints: Mapping[str, str] = {}
        """The condition, or "", for `failure` and for `unhandled`."""
        self.next_reason = ""
        """If it is set, the next step of any plan is a stop for this reason."""
        self._on_halt = on_halt
        self._step: _StepRequest | None = None
        self._failed: deque[tuple[Failure, Intention, CallStack]] = deque(maxlen=_FAILURES_KEPT)
        self._time = StoppableTime()
        self._lock = threading.RLock()
        """Held during a stop, which so holds up the systems of other threads too."""

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Debug the agents that are made during the block, from libraries that have not been run before."""
        self.attach(Process)
        Agent.on_created.append(self._follow)
        try:
            with self._time.installed():
                yield
        finally:
            self.detach(Process)
            Agent.on_created.remove(self._follow)

    def step(self, core: MemberCore, task: Task | None, how: Literal["in", "over", "out"]) -> None:
        """Choose the step at which to stop next. Call it during a stop."""
        if task is None:
            self.next_reason = "step"
            return
        depth = math.inf  # of a goal that is between plans, or an intention that has not begun
        if isinstance(task, Intention):
            stack = self.stacks.get(task) or CallStack(task)
            task, depth = stack.task, len(stack.activations) or depth
        max_depth = {"in": math.inf, "over": depth, "out": 0 if depth == math.inf else depth - 1}[how]
        waiting = {task_of(waiter) for _, waiter in waiters(core, task)}
        self._step = _StepRequest(task, max_depth, waiting, how == "in")

    def pause(self) -> None:
        """Stop at the next step, or between two rounds if the agents are idle. Any thread may call this."""

        def stop_between_rounds(agent: Agent) -> None:
            with agent.system.runner.working():
                if self.next_reason == "pause":
                    self._halt(Halt("pause", agent.core, None))

        self.next_reason = "pause"
        for agent in [each for each in list(self.agents.values()) if each.core.is_alive][:1]:
            threading.Thread(target=stop_between_rounds, args=(agent,), daemon=True).start()

    def place_compiled(
        self,
        file: str,
        node: Node,
        arm: int | None,
        scope: Mapping[str, str],
        add: Callable[[Callable[[], object]], None],
    ) -> None:
        if file and node.line:
            add(partial(self._reach, PlanPlace(file, node, arm, scope)))

    def turn_ended(self, core: Any, intention: Intention) -> None:
        if intention.has_ended:
            self.stacks.pop(intention, None)
        elif intention in self.stacks:
            self.stacks[intention].top = None

    def intention_ending(self, core: Any, intention: Intention, failure: Failure | None) -> None:
        self.stacks.pop(intention, None)

    def step_failed(self, core: Any, intention: Intention, frame: Frame, failure: Failure) -> None:
        stack = self._stack_of(intention)
        stack.top = frame
        self._failed.append((failure, intention, copy(stack)))
        if "failure" in self.failure_breakpoints:
            self._stop_on_failure("failure", core, intention, failure)
        stack.top = None

    def failure_unhandled(self, core: Any, failure: Failure) -> None:
        if "unhandled" not in self.failure_breakpoints:
            return
        for earlier, intention, stack in reversed(self._failed):
            if earlier is failure and intention.has_ended:
                self.stacks[intention] = stack  # as it was when the step failed
                self._stop_on_failure("unhandled", core, intention, failure)
                del self.stacks[intention]
                return
        self._stop_on_failure("unhandled", core, None, failure)

    def goal_changed(self, core: Any, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        if self.goal_breakpoints and previous is not goal.state:
            self._stop_on_goal(core, goal, literal(goal.label.name, goal.label.args), goal.state, is_managed=True)

    def thread_finished(self, moment: float) -> None:
        self._time.wait_if_stopped(moment)

    def _follow(self, agent: Agent) -> None:
        self.agents[agent.core] = agent
        self.attach(agent.core)

    def _stack_of(self, intention: Intention) -> CallStack:
        return self.stacks.get(intention) or self.stacks.setdefault(intention, CallStack(intention))

    def _reach(self, place: PlanPlace) -> None:
        """Note that a plan has come to a place, and stop if that is wanted. Only compiled plans call this."""
        python_locals = sys._getframe(1).f_locals
        core, call = python_locals["core"], python_locals["call"]
        if core not in self.agents:
            return
        with self._lock:
            intention = core.intention
            stack = self._stack_of(intention)
            activation = stack.enter(call, place)
            is_new_line = activation.move_to(place, python_locals)
            condition = self.line_breakpoints.get(place.key) if is_new_line else None
            if condition is not None and self._stop_if(
                condition, activation.variables, Halt("breakpoint", core, intention)
            ):
                return
            if isinstance(place.node, Plan):
                event = frames.event_of(call) if self.goal_breakpoints else None
                if event is not None and event.operator == "+!":
                    self._stop_on_goal(core, intention, literal(event.name, call[3:]), "active", is_managed=False)
            elif place.arm is None and (
                self.next_reason
                or (self._step is not None and self._step.ends_at(core, stack.task, len(stack.activations)))
            ):
                self._halt(Halt(self.next_reason or "step", core, intention))

    def _stop_on_goal(self, core: MemberCore, task: Task, goal: Term, state: str, *, is_managed: bool) -> None:
        for each in self.goal_breakpoints:
            if (is_managed or each.pattern is not None) and (values := each.match(goal)) is not None:
                halt = Halt("function breakpoint", core, task, f"{safely_shown(goal)} is {state}")
                if self._stop_if(each.condition, {"Goal": goal, "State": Atom(str(state)), **values}, halt):
                    return

    def _stop_on_failure(self, kind: str, core: MemberCore, intention: Intention | None, failure: Failure) -> None:
        with self.agents[core].system.runner.reading():
            text = "\n".join([failure.message, *(failure.causes or causes(core, failure))])
        halt = Halt("exception", core, intention, text, (failure.file, failure.line))
        self._stop_if(self.failure_breakpoints.get(kind, ""), {"Error": Atom(failure.error)}, halt)

    def _stop_if(self, condition: str, values: Mapping[str, Term], halt: Halt) -> bool:
        """Stop, and return True, if the condition holds or can't be evaluated."""
        try:
            with self.agents[halt.core].system.runner.reading():
                if condition and not holds(halt.core, condition, values):
                    return False
        except ValueError as error:
            halt = halt._replace(text=f"the breakpoint's condition failed: {error}")
        self._halt(halt)
        return True

    def _halt(self, halt: Halt) -> None:
        with self._lock, self._time.stopped(), self.agents[halt.core].system.runner.reading():
            self._step, self.next_reason = None, ""
            self._on_halt(halt)
