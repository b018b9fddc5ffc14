"""Follows where each intention's plans stand and what their variables hold, and lists that as a stack of goals."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.core.intention import Intention
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.options import run_of
from bdi.messaging.mailbox import MemberCore
from bdi.model import Plan
from bdi.model.syntax import Loop, Node, walk
from bdi.terms.literals import literal
from bdi.terms.term import Term
from bdi.trace.state_records import StateRecords, label_text, safely_shown

Task: TypeAlias = Intention | LiveGoal
"""An intention, or a managed goal, whose plans run in one intention after another."""
Variables: TypeAlias = dict[str, Term]
_FRAMES_READ_FOR_A_NAME = 10_000


class PlanPlace:
    """A plan's head, a step, or the start of one arm of an `if` or a loop."""

    def __init__(self, file: str, node: Node, arm: int | None, scope: Mapping[str, str]) -> None:
        self.file, self.node, self.arm = os.path.abspath(file), node, arm
        self.key = file_key(file), node.line
        self.locals = [pair for pair in scope.items() if pair[0].isidentifier()]  # the rest are the compiler's own
        self.inside = set(map(id, walk(node))) if isinstance(node, Loop) else None


def file_key(path: str) -> str:
    """Return a text that is the same for all paths to one file."""
    return os.path.normcase(os.path.realpath(path))


@dataclass(slots=True)
class Activation:
    """One call of a plan. Compiled code drops a variable after its last use, so the values are kept here."""

    call: Frame
    place: PlanPlace
    line: int = 0
    """The line of the latest step in this pass of any loop."""
    variables: Variables = field(default_factory=dict)
    loops: list[tuple[set[int], Variables]] = field(default_factory=list)
    """For each loop that it is in, the nodes of the loop and the variables from before it."""

    def move_to(self, place: PlanPlace, python_locals: Mapping[str, Any]) -> bool:
        """Note that the plan has reached a place. Return True if it has just come to that line."""
        while self.loops and id(place.node) not in self.loops[-1][0]:
            self.variables = self.loops.pop()[1]
        if self.loops and place.inside is not None and place.arm is not None:
            self.variables, self.line = dict(self.loops[-1][1]), 0
        self.variables.update([(name, python_locals[local]) for name, local in place.locals if local in python_locals])
        if place.arm is not None:
            return False
        if place.inside is not None:
            self.loops.append((place.inside, dict(self.variables)))
        before, self.place, self.line = self.line, place, place.node.line
        return before != self.line


class CallStack:
    """The plans that one intention has begun, outermost first, by the identity of their call frames."""

    def __init__(self, intention: Intention) -> None:
        self.task = task_of(intention)
        self.activations: dict[int, Activation] = {}
        self.top: Frame | None = None
        """The innermost frame during a turn or at a failure, when the intention's own is out of date."""

    def enter(self, call: Frame, place: PlanPlace) -> Activation:
        """Return the activation of the plan that is running, and forget those that have ended."""
        activations, self.top = self.activations, call
        if isinstance(place.node, Plan):
            activations.pop(id(call), None)
        nearest = next((id(frame) for frame in frames.stack(call) if id(frame) in activations), None)
        while activations and next(reversed(activations)) != nearest:
            activations.popitem()
        if nearest != id(call):
            activations[id(call)] = Activation(call, place)
        return activations[id(call)]


class StackLevel(NamedTuple):
    """A goal on a stack, and where its plan stands."""

    core: MemberCore
    name: str
    file: str
    line: int
    column: int
    variables: Variables


def task_of(intention: Intention) -> Task:
    """Return the managed goal whose plan the intention is, or else the intention."""
    run = run_of(intention)
    return intention if run is None or intention.parent is not None else run.goal


def waiters(core: MemberCore, task: Task) -> Iterator[tuple[MemberCore, Intention]]:
    """Yield the intention that waits for the task, then the one that waits for that, and so on, across agents."""
    seen = set()
    while task not in seen:
        seen.add(task)
        if isinstance(task, LiveGoal):
            waiter = next((poster.intention for poster in task.posters), None)
        elif (delegated := core.mailbox.delegated_intentions.get(task)) is not None:
            wait = core.mailbox.registry.delegations.get(delegated.id)
            core, waiter = (core, None) if wait is None else (wait.core, wait.intention)
        else:
            waiter = task.parent
        if waiter is None:
            return
        yield core, waiter
        task = task_of(waiter)


def name_of(core: MemberCore, task: Task) -> str:
    """Name a goal, or what an intention works for."""
    if isinstance(task, LiveGoal):
        return label_text(task.label)
    engine = core.lifecycle.engine
    if engine is not None and (handler := engine.handlers.running.get(task)) is not None:
        return f"{handler.clause} of {label_text(handler.label)}"
    purpose = StateRecords(core, _FRAMES_READ_FOR_A_NAME).purpose(task)
    return purpose if task.parent is None else f"parallel steps of {purpose}"


def levels(core: MemberCore, task: Task, stacks: Mapping[Intention, CallStack]) -> Iterator[StackLevel]:
    """Yield the task's goals, innermost first, and then those of the intentions that wait for it."""
    if isinstance(task, LiveGoal):
        declared = task.spec.goal
        at = declared if declared.line else next(iter(core.program.plans_for(task.spec.topic)), declared)
        values = dict(zip(task.spec.variables, task.values, strict=False))
        yield StackLevel(core, f"goal {name_of(core, task)}", at.file, at.line, at.column, values)
    else:
        yield from _own_levels(core, task, stacks.get(task) or CallStack(task))
    for agent, waiter in waiters(core, task if isinstance(task, LiveGoal) else task_of(task)):
        yield from _own_levels(agent, waiter, stacks.get(waiter) or CallStack(waiter))


def _own_levels(core: MemberCore, intention: Intention, stack: CallStack) -> Iterator[StackLevel]:
    site = None
    for frame in frames.stack_of_plans(stack.top or intention.frame):
        event, activation = frames.event_of(frame), stack.activations.get(id(frame))
        if event is None and not frames.is_unnamed_call(frame):
            site = site or frames.site_of(frame)
            continue
        if event is not None:
            name = event.operator + safely_shown(literal(event.name, frame[3:]))
        else:
            name = ("+!" if isinstance(stack.task, LiveGoal) else "") + name_of(core, stack.task)
        if activation is not None:
            place = activation.place
            yield StackLevel(core, name, place.file, place.node.line, place.node.column, activation.variables)
        elif site is not None and site.line:  # it has yet to begin, or only waits for its last step
            yield StackLevel(core, name, site.file, site.line, 1, {})
        site = None
