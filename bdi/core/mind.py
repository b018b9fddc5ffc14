"""One agent, as compiled plans see it: the steps that they ask it to carry out."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeAlias

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Code, Frame, unnamed_call
from bdi.compiler.outward_steps import outward_steps
from bdi.compiler.program import HARD_DEADLINE, Program
from bdi.compiler.quoting import is_code
from bdi.compiler.runtime import PlanFailure
from bdi.core import plan_library
from bdi.core.believer import Believer
from bdi.core.events import PrintEvent
from bdi.core.failure import Failure
from bdi.core.forks import ForkWait
from bdi.core.goal_scopes import Deadline, Scope
from bdi.core.intention import Intention, Wait
from bdi.core.lazy_events import action_event
from bdi.core.outsider_terms import require_own_belief, sourced_parts
from bdi.core.scheduler import Scheduler, Timer
from bdi.core.waits import event_key
from bdi.terms import operators
from bdi.terms.literals import literal, literal_parts, outside_source, outsider_of, with_source
from bdi.terms.term import Atom, Struct, Term, Terms, number
from bdi.terms.unification import detached, resolve, resolve_annotations, undo

Action: TypeAlias = Callable[[Terms], bool | Wait]
"""Whether it succeeded, or a wait that will say so."""


class Mind(Believer):
    __slots__ = ("actions", "repeatable", "verbosity", "timed_events", "namespace_properties")

    def __init__(self, name: str, program: Program, scheduler: Scheduler, seed: int) -> None:
        super().__init__(name, program, scheduler, seed)
        self.actions: Mapping[str, Action] = {}
        self.repeatable: Collection[str] = ()
        """The names of the actions that the host has made repeatable. The program may declare others."""
        self.verbosity = 1
        self.timed_events: dict[Timer, None] = {}
        """Those that `.at` has yet to raise."""
        self.namespace_properties: dict[str, dict[Term, Term]] = {}

    def pursue(self, key: str, call: Frame) -> None:
        """`!goal`, for a managed goal."""
        raise NotImplementedError

    def post_managed(self, key: str, args: Terms, annots: Terms) -> object:
        """`!!goal`, for a managed goal."""
        raise NotImplementedError

    def goal_blocked(self, goal: Any) -> None:
        """A managed goal has begun to wait for another. For the society, where the other may wait for a partner."""

    def post(self, key: str, args: Terms, annots: Terms, caller: Frame = BOTTOM) -> object:
        """`!!goal`"""
        program, poster = self.program, self.intention
        if poster.owner is not None and not (poster.is_queued or poster.blocks):  # it is taking its turn
            poster.owner.note_call(self.unrepeatable_under(key), is_hosts=False)
        if key in program.managed:
            posted = self.post_managed(key, args, annots)
        elif not program.announces or self.code[key] is program.choosers[key]:
            posted = self.start((self.code[key], caller, annots) + detached(args))
        else:
            posted = intention = self.start((program.choosers[key], caller, annots) + detached(args))
            intention.frame = self.announce(intention, intention.frame)
        if self.tracer is not None:
            self.tracer.posted(key, args, posted)
        return posted

    def post_and_choose(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """`!!goal`, in a program that can tell whether the goal has a plan by the next step. In Jason it has."""
        poster, posted = self.intention, self.post(key, args, annots)
        while then[0] is frames.finish:  # plans that end with this step are no longer intended
            then = then[1][1]
        poster.frame = then
        if self.goal_index is not None:
            self.goal_index.dirty[poster] = None
        if isinstance(posted, Intention) and not poster.is_atomic:
            self.intention, call = posted, posted.frame
            try:
                posted.frame = call[0](self, call) or posted.frame
            except Exception as error:
                self.fail(posted, call, Failure.of(error, call))
            self.intention = poster
            if self.goal_index is not None:
                self.goal_index.dirty[posted] = None
            if posted.is_atomic:
                return None
        return then

    def announce(self, intention: Intention, call: Frame) -> Frame:
        """A goal has been posted that something waits for or observes, or that may have a hard deadline."""
        event: frames.EventKind = call[0].event
        if event.operator[0] == "+":
            self.note_states(call, "pending")
        if self.event_waits:
            self.offer_event(event.key(), event.name, call[3:], call[2])
        if event.operator == "+!" and (seconds := hard_deadline(call[2])) is not None:
            return frames.under(call, frames.leave_guarded, Deadline(self, intention, seconds))
        return call

    def raise_event(self, operator: str, subject: Term) -> object:
        """An event in an intention of its own, with no change to the beliefs."""
        name, args, annots = literal_parts(subject)
        key = f"{operator}{name}/{len(args)}"
        if operator == "+!":
            return self.post(key, args, annots)
        if len(operator) == 1:
            self.offer_event(key, name, args, annots)
        return self.start((self.code[key], BOTTOM, annots, *detached(args))) if self.program.has_plans(key) else None

    def fork(self, needs_all: bool, strands: tuple[Code, ...], values: Terms, then: Frame) -> None:
        self.intention.frame = then
        self.wait_for(ForkWait(needs_all, strands, values))

    def open_scope(self, call: Frame, terms: Terms, listens_for: tuple[str, ...]) -> Frame:
        return frames.under(call, frames.leave_guarded, Scope(self, self.intention, terms, listens_for))

    def consult(self, name: str, args: Terms) -> Iterator[None]:
        """One of the host's actions, as part of a condition."""
        mark = len(self.trail)
        outcome = self._action(name, args)(tuple(map(resolve, args)))
        if isinstance(outcome, Wait):
            raise PlanFailure("action_failed", "takes time, so it can't be part of a condition", literal(name, args))
        if outcome:
            yield
        undo(self.trail, mark)

    def _action(self, name: str, args: Terms) -> Action:
        if name not in self.actions:
            raise PlanFailure("action_failed", "is not an action that the agent has", literal(name, args))
        return self.actions[name]

    def act(self, name: str, args: Terms, then: Frame) -> None:
        intention = self.intention
        intention.frame = then
        args = tuple(map(resolve, args))
        action = self._action(name, args)
        if self.subscribers:
            self.tell((action_event, self.now(), self.name, args, name), args)
        if intention.owner is not None:
            intention.owner.note_call(self.unrepeatable(name, len(args)), is_hosts=True)
        if self.program.observes:
            self.note_top(intention, "waiting", literal("action", detached((literal(name, args),))))
        outcome = action(args)
        if isinstance(outcome, Wait):
            self.wait_for(outcome)
        elif outcome:
            self.action_finished(intention)
            if self.program.observes and not intention.blocks:
                self.note_action_done(intention, literal(name, args))
        else:
            raise PlanFailure("action_failed", "failed", literal(name, args))

    def unrepeatable(self, name: str, arity: int) -> str:
        """Give the action's key, as in `pay/1`, if the engine must not call it again on its own; and otherwise ""."""
        key = f"{name}/{arity}"
        return "" if name in self.repeatable or key in self.program.shared[declared_repeatable] else key

    def unrepeatable_under(self, event_key: str) -> str:
        """Name a step that is not repeatable, and that the plans for the event can lead to; or give ""."""
        steps = self.program.shared[outward_steps][event_key]
        return next(filter(None, [self.unrepeatable(step.full_name, len(step.args)) for step in steps]), "")

    def note_step(self, name: str, arity: int) -> None:
        """Note that the running plan has taken a step that others can see, such as `.send`."""
        if self.intention.owner is not None:
            self.intention.owner.note_call(self.unrepeatable(name, arity), is_hosts=False)

    def call_again(self, intention: Intention, name: str, args: Terms) -> None:
        """End the intention's wait for an action that was cut short, and make its next step a new call of it."""
        intention.frame, intention.wait = (act_again, intention.frame, name, args), None
        self.release(intention)

    def say(self, text: str) -> None:
        sys.stdout.write(f"[{self.name}] {text}\n")
        if self.subscribers:
            self.publish(PrintEvent(self.now(), self.name, text))

    # Steps whose subject is in a variable.

    def perform(self, step: Term, then: Frame) -> Frame:
        code, values = self.program.block_for(resolve(step))
        return (code, unnamed_call(then), *values)

    def post_term(self, goal: Term, then: Frame, is_separate: bool) -> Frame | None:
        name, args, annots = sourced_parts(goal)
        key = f"+!{name}/{len(args)}"
        if not is_separate:
            return (self.code[key], then, annots, *args)
        if (sender := outside_source(annots)) is not None:
            self.post(key, args, annots, frames.request_from(Atom(sender)))
        elif self.program.vocabulary.inspects:
            return self.post_and_choose(key, args, annots, then)
        else:
            self.post(key, args, annots)
        return then

    def query_term(self, condition: Term, then: Frame) -> Frame:
        for _ in self.solve(condition):
            return then
        if event_key(Struct("+?", (resolve(condition),))) == "+?":
            raise PlanFailure("test_goal_failed", "is not believed", condition)
        name, args, annots = (literal_parts if outsider_of(condition) is None else sourced_parts)(condition)
        return self.call_test_plan(f"+?{name}/{len(args)}", args, annots, then)

    def call_test_plan(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame:
        """For a test goal that the beliefs don't answer."""
        if not self.program.has_plans(key):
            raise PlanFailure(
                "test_goal_failed", "is not believed", literal(frames.EventKind.of(key).name, args, annots)
            )
        return (self.code[key], then, with_source(annots)) + args

    def update_term(self, belief: Term, then: Frame, operator: str) -> Frame | None:
        name, args, annots = sourced_parts(belief)
        if name in (":-", operators.PLAN) or name in operators.GOAL_TRIGGERS:
            self.intention.frame = then
            self._update_code(resolve(belief), operator)
            return None
        key = f"{name}/{len(args)}"
        require_own_belief(self, key, args, annots)
        if operator in ("+", "-", "-+"):
            update = {"+": self.add_belief, "-": self.remove_belief, "-+": self.replace_belief}[operator]
            return update(key, args, annots, then)
        if operator == "+>":
            return self.add_belief(key, args, annots, then, self.program.last_order + 1)
        if operator == "++":
            self.believe(key, args, annots)
        elif (fact := self.retract(self.beliefs[key], args, annots)) is not None:
            self.react(self._reactions[key][1], fact, resolve_annotations(annots))
        self.intention.frame = then
        return None

    def _update_code(self, code: Term, operator: str) -> None:
        is_rule = is_code(code, ":-")
        if operator in ("-", "--") and is_rule:
            plan_library.remove_rule(self, code)
        elif operator in ("-", "--"):
            plan_library.remove_plans(self, code, Atom("self"))
        elif is_rule:
            plan_library.add_rule(self, code, in_front=operator != "+>")
        else:
            plan_library.add_plans(self, code, Atom("self"), in_front=operator != "+>")


def act_again(core: Mind, frame: Frame) -> None:
    """The code of a frame that calls an action again. The frame holds its name and its arguments."""
    core.act(frame[2], frame[3], frame[1])


def declared_repeatable(program: Program) -> frozenset[str]:
    """Give the keys of the actions that the program declares to be repeatable."""
    return frozenset([f"{each.name}/{each.arity}" for each in program.library.repeatables])


def hard_deadline(annots: Terms) -> float | None:
    """In seconds, from a goal's annotations."""
    for annot in map(resolve, annots):
        if is_code(annot, HARD_DEADLINE) and annot.args:
            return max(0, number(annot.args[0])) / 1000
    return None
