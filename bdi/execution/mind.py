"""One agent, as compiled plans see it: the steps that they ask it to carry out."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import TypeAlias

from bdi.compiler.frames import BOTTOM, Frame, unnamed_call
from bdi.compiler.program import Program
from bdi.compiler.support import PlanFailure
from bdi.execution.believer import Believer
from bdi.execution.events import ActionEvent, PrintEvent
from bdi.execution.intention import Wait
from bdi.execution.scheduler import Scheduler
from bdi.terms.literals import literal, literal_parts, with_source
from bdi.terms.printing import show_literal
from bdi.terms.term import Term, Terms
from bdi.terms.unification import detached, resolve, resolve_annotations

Action: TypeAlias = Callable[[Terms], bool | Wait]
"""Whether it succeeded, or a wait that will say so."""


class Mind(Believer):
    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        super().__init__(name, program, scheduler, seed)
        self.actions: Mapping[str, Action] = {}

    def pursue(self, key: str, call: Frame) -> None:
        """`!goal`, for a managed goal."""
        raise NotImplementedError

    def post(self, key: str, args: Terms, annots: Terms, caller: Frame = BOTTOM) -> object:
        """`!!goal`"""
        return self.start((self.code[key], caller, annots, *detached(args)))

    def act(self, name: str, args: Terms, then: Frame) -> None:
        intention = self.intention
        intention.frame = then
        args = tuple(map(resolve, args))
        if name not in self.actions:
            raise PlanFailure("action_failed", "is not an action that the agent has", literal(name, args))
        if self.subscribers:
            self.publish(ActionEvent(self.now(), self.name, show_literal(name, args)))
        outcome = self.actions[name](args)
        if isinstance(outcome, Wait):
            self.wait_for(outcome)
        elif outcome:
            self.action_finished(intention)
        else:
            raise PlanFailure("action_failed", "failed", literal(name, args))

    def say(self, text: str) -> None:
        sys.stdout.write(f"[{self.name}] {text}\n")
        if self.subscribers:
            self.publish(PrintEvent(self.now(), self.name, text))

    # Steps whose subject is in a variable.

    def perform(self, step: Term, then: Frame) -> Frame:
        code, values = self.program.block_for(resolve(step))
        return (code, unnamed_call(then), *values)

    def post_term(self, goal: Term, then: Frame, is_separate: bool) -> Frame:
        name, args, annots = literal_parts(goal)
        key = f"+!{name}/{len(args)}"
        if not is_separate:
            return (self.code[key], then, with_source(annots), *args)
        self.post(key, args, with_source(annots))
        return then

    def query_term(self, condition: Term, then: Frame) -> Frame:
        for _ in self.solve(resolve(condition)):
            return then
        name, args, annots = literal_parts(condition)
        key = f"+?{name}/{len(args)}"
        if not self.program.has_plans(key):
            raise PlanFailure("test_goal_failed", "is not believed", condition)
        return (self.code[key], then, with_source(annots), *args)

    def update_term(self, belief: Term, then: Frame, operator: str) -> Frame | None:
        name, args, annots = literal_parts(belief)
        key, annots = f"{name}/{len(args)}", with_source(annots)
        if operator in ("+", "-", "-+"):
            update = {"+": self.add_belief, "-": self.remove_belief, "-+": self.replace_belief}[operator]
            return update(key, args, annots, then)
        if operator == "+>":
            fact = self.store(self.beliefs[key], args, annots, len(self.program.library.beliefs) + 1)
            return self._after_change(fact, self._reactions[key][0], annots, then)
        if operator == "++":
            self.believe(key, args, annots)
        elif (fact := self.retract(self.beliefs[key], args, annots)) is not None:
            self._react(self._reactions[key][1], fact, resolve_annotations(annots))
        self.intention.frame = then
        return None
