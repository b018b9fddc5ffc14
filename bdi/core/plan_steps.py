"""The steps of a plan that generated code hands to the agent: actions, forks, scopes, and steps held in variables."""

from __future__ import annotations

from bdi.compiler import frames
from bdi.compiler.agent_protocol import StepProtocol
from bdi.compiler.failure_sites import fail
from bdi.compiler.frames import Code, Frame, unnamed_call
from bdi.compiler.program import HARD_DEADLINE
from bdi.compiler.quoting import is_code
from bdi.compiler.runtime import PlanFailure
from bdi.core import plan_library
from bdi.core.agent_core import AgentCore
from bdi.core.event_listeners import event_key
from bdi.core.failure import Failure
from bdi.core.failure_handling import handle_failure
from bdi.core.forks import ForkWait
from bdi.core.goal_scopes import Deadline, Scope
from bdi.core.intention import Intention, Wait
from bdi.core.outsider_terms import require_own_belief, sourced_parts
from bdi.terms import operators
from bdi.terms.durations import as_milliseconds
from bdi.terms.literals import literal, literal_parts, outside_source, outsider_of, with_source
from bdi.terms.term import LOOSE, Atom, Struct, Term, Terms, number
from bdi.terms.unification import detached, resolve


class PlanSteps(StepProtocol):
    """The part of an agent's core that carries out those steps. The protocol says what each method does."""

    __slots__ = ("_core",)

    def __init__(self, core: AgentCore) -> None:
        self._core = core

    def act(self, name: str, args: Terms, then: Frame) -> None:
        core = self._core
        intention = core.intention
        intention.frame = then
        intention.calls += 1
        for arg in args:
            if type(arg) in LOOSE:
                args = tuple(map(resolve, args))
                break
        action = core.actions.get(name) or core.action_named(name, args)
        if (hook := core.observers.action_started) is not None:
            hook(core, name, args)
        if intention.owner is not None:
            intention.owner.note_call(core.unrepeatable(name, len(args)), is_hosts=True)
        if core.program.observes:
            core.note_top(intention, "waiting", literal("action", detached((literal(name, args),))))
        outcome = action(args)
        if isinstance(outcome, Wait):
            core.wait_for(outcome)
        elif outcome:
            if intention.owner is not None:
                core.lifecycle.action_finished(intention)
            if core.program.observes and not intention.blocks:
                core.note_action_done(intention, literal(name, args))
        else:
            raise PlanFailure("action_failed", "failed", literal(name, args))

    def fork(self, needs_all: bool, strands: tuple[Code, ...], values: Terms, then: Frame) -> None:
        self._core.intention.frame = then
        self._core.wait_for(ForkWait(needs_all, strands, values))

    def open_scope(self, call: Frame, terms: Terms, listens_for: tuple[str, ...]) -> Frame:
        return frames.under(call, frames.leave_guarded, Scope(self._core, self._core.intention, terms, listens_for))

    def goal_posted(self, call: Frame) -> Frame:
        core, intention = self._core, self._core.intention
        event: frames.EventKind = call[0].event
        if event.operator[0] == "+":
            core.note_states(call, "pending")
        core.offer_event(event.key(), event.name, call[3:], tuple(call[2]))
        if event.operator == "+!" and (seconds := hard_deadline(call[2])) is not None:
            return frames.under(call, frames.leave_guarded, Deadline(core, intention, seconds))
        return call

    def post_and_choose(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        core = self._core
        poster, posted = core.intention, core.post(key, args, annots)
        while then[0] is frames.finish:  # plans that end with this step are no longer intended
            then = then[1][1]
        poster.frame = then
        if core.goal_index is not None:
            core.goal_index.dirty[poster] = None
        if isinstance(posted, Intention) and not poster.is_atomic:
            core.intention, call = posted, posted.frame
            try:
                frame = call[0](core, call)
                if frame is not None and frame[0] is fail:
                    core.fail_step(frame)
                elif frame is not None:
                    posted.frame = frame
            except Exception as error:
                handle_failure(core, posted, call, Failure.of(error, call))
            core.intention = poster
            if core.goal_index is not None:
                core.goal_index.dirty[posted] = None
            if posted.is_atomic:
                return None
        return then

    def call_test_plan(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame:
        if not self._core.program.has_plans(key):
            goal = literal(frames.EventKind.of(key).name, args, annots)
            raise PlanFailure("test_goal_failed", "is not believed", goal)
        return (self._core.code[key], then, with_source(annots)) + args

    def perform(self, step: Term, then: Frame) -> Frame:
        code, values = self._core.program.block_for(resolve(step))
        return (code, unnamed_call(then), *values)

    def post_term(self, goal: Term, then: Frame, is_separate: bool) -> Frame | None:
        core, (name, args, annots) = self._core, sourced_parts(goal)
        key = f"+!{name}/{len(args)}"
        if not is_separate:
            return (core.code[key], then, annots, *args)
        if (sender := outside_source(annots)) is not None:
            core.post(key, args, annots, frames.request_from(Atom(sender)))
        elif core.program.vocabulary.inspects:
            return self.post_and_choose(key, args, annots, then)
        else:
            core.post(key, args, annots)
        return then

    def query_term(self, condition: Term, then: Frame) -> Frame:
        for _ in self._core.solve(condition):
            return then
        if event_key(Struct("+?", (resolve(condition),))) == "+?":
            raise PlanFailure("test_goal_failed", "is not believed", condition)
        name, args, annots = (literal_parts if outsider_of(condition) is None else sourced_parts)(condition)
        return self.call_test_plan(f"+?{name}/{len(args)}", args, annots, then)

    def update_term(self, belief: Term, then: Frame, operator: str) -> Frame | None:
        core, (name, args, annots) = self._core, sourced_parts(belief)
        if name in (":-", operators.PLAN) or name in operators.GOAL_TRIGGERS:
            core.intention.frame = then
            self._update_code(resolve(belief), operator)
            return None
        key = f"{name}/{len(args)}"
        require_own_belief(core, key, args, annots)
        writer = core.writers[key]
        if operator in ("+", "+>"):
            return writer.add(args, annots, then, None if operator == "+" else core.program.last_order + 1)
        if operator in ("-", "-+"):
            return (writer.remove if operator == "-" else writer.replace)(args, annots, then)
        if operator == "++":
            writer.believe(args, annots)
        else:
            writer.remove(args, annots, None)
        core.intention.frame = then
        return None

    def _update_code(self, code: Term, operator: str) -> None:
        core, is_rule = self._core, is_code(code, ":-")
        if operator in ("-", "--") and is_rule:
            plan_library.remove_rule(core, code)
        elif operator in ("-", "--"):
            plan_library.remove_plans(core, code, Atom("self"))
        elif is_rule:
            plan_library.add_rule(core, code, in_front=operator != "+>")
        else:
            plan_library.add_plans(core, code, Atom("self"), in_front=operator != "+>")


def call_again(core: AgentCore, intention: Intention, name: str, args: Terms) -> None:
    """End the intention's wait for an action that was cut short, and make its next step a new call of it."""
    intention.frame, intention.wait = (act_again, intention.frame, name, args), None
    core.release(intention)


def act_again(core: AgentCore, frame: Frame) -> None:
    """Run the frame of `call_again`, which holds the action's name and its arguments."""
    core.intention.calls -= 1  # it is the same step
    core.steps.act(frame[2], frame[3], frame[1])


def hard_deadline(annots: Terms) -> float | None:
    """Return the seconds that a goal's `hard_deadline` annotation allows it, if it has one."""
    for annot in map(resolve, annots):
        if is_code(annot, HARD_DEADLINE) and annot.args:
            return max(0, number(as_milliseconds(annot.args[0]))) / 1000
    return None
