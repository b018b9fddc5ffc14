"""Makes an agent's intentions from their records, with their frames and waits."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame
from bdi.core import forks, goal_scopes, waits
from bdi.core.agent_core import RECEIVED
from bdi.core.failure import Failure, raise_failure
from bdi.core.intention import Intention, Wait, new_intention
from bdi.core.plan_steps import act_again, call_again
from bdi.messaging import replies
from bdi.messaging.delegation import DelegatedGoal, Delegation, LimitedWait
from bdi.messaging.replies import ReplyWait
from bdi.model import Plan
from bdi.model.syntax import Body, variables
from bdi.persistence import fields, schema
from bdi.persistence.definitions import steps_after
from bdi.persistence.fields import as_kind, load, loaded, require
from bdi.persistence.reading import AgentReader
from bdi.stdlib import performatives
from bdi.terms.literals import SELF
from bdi.terms.printing import show_literal
from bdi.terms.term import Nil, Struct, Term, Var, split_list


def ended_intention(number: int = 0) -> Intention:
    """Make a stand-in for an intention that has ended, and that something still refers to."""
    intention = new_intention(number, BOTTOM)
    intention.has_ended, intention.blocks = True, 1
    return intention


class IntentionReader:
    """Reads the intentions of one agent. Their ties to managed goals are made by `GoalReader`."""

    def __init__(self, reader: AgentReader) -> None:
        self._reader, self._member = reader, reader.member
        self._scopes: dict[int, goal_scopes.Scope] = {}
        self._listeners: list[tuple[int, str, Any]] = []

    def read(self) -> None:
        """Read them all, oldest first, so that a strand finds its parent and a reaction its scope."""
        reader, member = self._reader, self._member
        for number, record in reader.each("intentions"):
            require(0 < number <= member._last_id, "its id has not been given out")
            intention = member.intentions[number] = new_intention(number, BOTTOM)
            load(intention, record, fields.INTENTION)
            require(record.pauses >= record.is_suspended, "it is suspended, but not paused")
            intention.blocks, intention.failure = record.pauses, reader.failure(record.failure)
            self._read_purpose(intention, record)
            for frame in record.frames:
                intention.frame = self._frame(frame, intention, record)
            if record.wait is not None:
                intention.blocks += 1
                if not isinstance(record.wait, schema.SubgoalWaitRecord):
                    wait = intention.wait = self._wait(record.wait)
                    wait.intention, wait.core = intention, member
        for number, record in reader.each("intentions"):
            intention = member.intentions[number]
            require(getattr(intention.wait, "strands", True), "it waits for strands, and has none")
            for held in filter(member.intentions.__contains__, record.holds_up):
                member.hold_until_ended(member.intentions[held], intention)
        for _, event, listener in sorted(self._listeners, key=lambda each: each[0]):
            member.listen(event, listener)

    def queue(self) -> None:
        """Put them in line for their turns, once all that blocks them has been read."""
        member, holder = self._member, self._reader.state.agent.lock_holder
        self._reader.at("agent")
        member.lock_holder = None if holder is None else member.intentions[holder]
        require(member.lock_holder is None or member.lock_holder.is_atomic, "the lock's holder is not atomic")
        member.runnable = []
        for number, record in self._reader.each("intentions"):
            intention = member.intentions[number]
            if record.turn is not None or not intention.blocks:
                require(record.turn != "locked out" or holder != number, "it locks itself out")
                intention.is_queued = True
                (member.locked_out if record.turn == "locked out" else member.runnable).append(intention)

    def _read_purpose(self, intention: Intention, record: schema.IntentionRecord) -> None:
        """Tie it to the intention that forked it, or to the agent that it works for."""
        reader, member = self._reader, self._member
        if record.parent is not None:
            parent = intention.parent = member.intentions[record.parent]
            fork = as_kind(parent.wait, forks.ForkWait, "its parent doesn't wait for strands")
            fork.strands.append(intention)
            intention.done_callbacks += (fork._ended,)
        if record.question is not None:
            intention.done_callbacks += (partial(performatives.answer_when_done, member, reader.mail(record.question)),)
        if (saved := record.delegated_goal) is not None:
            it = DelegatedGoal(
                member, goal=reader.literal(saved.goal), intention=intention, **loaded(saved, fields.DELEGATED_GOAL)
            )
            require(member.mailbox.delegated_goals.setdefault(it.id, it) is it, "two delegated goals have the same id")
            it.alarm = reader.timer(saved.alarm, DelegatedGoal.run_out, it)
            intention.done_callbacks += (it._told if saved.is_given_up else it.conclude,)
            if not saved.is_given_up:
                member.mailbox.delegated_intentions[intention] = it

    def _frame(self, record: schema.Frame, intention: Intention, whole: schema.IntentionRecord) -> Frame:
        reader, parent = self._reader, intention.frame
        if isinstance(record, schema.StepFrame | schema.EndFrame):
            require(frames.event_of(parent) or frames.is_unnamed_call(parent), "a plan's frame has no call under it")
        match record:
            case schema.CallFrame():
                return self._call(record, parent)
            case schema.StepFrame():
                has_forked = record is whole.frames[-1] and isinstance(whole.wait, schema.ForkWaitRecord)
                return self._step(record, parent, has_forked=has_forked)
            case schema.EndFrame():
                return frames.finish, parent, reader.definitions.site(record)
            case schema.FailureFrame():
                return raise_failure, parent, reader.failure(record.failure)
            case schema.ActionFrame():
                return act_again, parent, record.name, reader.terms(record.args)
            case schema.SendFrame():
                return replies.tell_partner, parent, record.receiver, reader.mail(record.mail)
            case schema.NeedFrame():
                spec = reader.definitions.goals[record.declaration]
                values = reader.counted(record.values, len(spec.variables), "a goal's values")
                pursue = self._member.lifecycle.ensure_engine().execution.pursue_need
                return pursue, parent, spec, values, reader.arguments(spec.key, record.args)
        marker = self._marker(record, intention)
        return marker[0], parent, *marker[1:]

    def _call(self, record: schema.CallFrame, parent: Frame) -> Frame:
        program, args = self._member.program, self._reader.arguments(record.event, record.args)
        code = (program.code if record.stage == "announcing" else program.choosers)[record.event]
        if record.stage == "reading":
            require(record.event == RECEIVED, "only a message can be read")
            code = performatives._read_by_own_plans
        return code, parent, self._reader.annotations(record.annotations), *args

    def _step(self, record: schema.StepFrame, call: Frame, *, has_forked: bool) -> Frame:
        reader, key = self._reader, record.definition
        body = reader.definitions.bodies[key]
        plan, steps = (body, body.body) if isinstance(body, Plan) else (None, body)
        file = reader.definitions.record(key, schema.StepsDefinition).file if plan is None else plan.file
        place = key, has_forked, *record.path
        reader.check_steps(place, plan, file, lambda: steps_after(steps, record.path, has_forked=has_forked))
        code = reader.definitions.code(record)
        site, values = code.__dict__["site"], []
        for name in site.variables:
            value = reader.term(record.variables[name])
            if name.startswith("rows@"):
                _require_rows(value, steps, record, int(name.removeprefix("rows@")))
            values.append(_boxed(value) if name in site.outputs else value)
        return code, call, *values

    def _marker(self, record: schema.Frame, intention: Intention) -> tuple[Any, ...]:
        """Return the code of a frame that marks a place on the stack, and what the frame holds."""
        reader = self._reader
        match record:
            case schema.ObservedFrame():
                return frames.leave_observed, self._call(record.call, BOTTOM)
            case schema.DeadlineFrame():
                deadline = goal_scopes.Deadline(self._member, intention, 0)
                deadline._timer.cancel()
                deadline._timer = reader.timer(record.alarm, goal_scopes.Deadline._expire, deadline) or deadline._timer
                return frames.leave_guarded, deadline
            case schema.ScopeFrame():
                require(record.order not in self._scopes, "two scopes have the same order")
                return frames.leave_guarded, self._scope(record, intention)
            case schema.ReactionFrame():
                closed = schema.ScopeFrame(kind="scope", order=record.scope, term="closed", state="closed")
                scope = self._scopes.get(record.scope) or self._scope(closed, ended_intention())
                require(intention not in scope.reactions, "it reacts twice")
                scope.reactions[intention] = None
                intention.done_callbacks += (scope._reaction_ended,)
                return goal_scopes.in_scope, scope
        assert isinstance(record, schema.MarkerFrame)
        terms, fork = reader.terms(record.terms), intention.parent and intention.parent.wait
        if record.kind == "strand":
            require(
                isinstance(fork, forks.ForkWait) and len(terms) == len(fork._values), "a strand doesn't fit its fork"
            )
        require(record.kind != "open arguments" or all(type(each) is Var for each in terms), "an argument is not open")
        require(record.kind != "request" or len(terms) == 1, "a request has no sender")
        if record.kind == "need posted":
            return self._member.lifecycle.ensure_engine().execution.pursue_need, SELF, *terms
        return {
            "body": frames.unnamed_call()[:1],
            "atomic": (frames.leave_atomic,),
            "open arguments": (frames.open_arguments, terms),
            "strand": (forks._join, fork, terms),
            "request": (frames.requested, *terms),
        }[record.kind]

    def _scope(self, record: schema.ScopeFrame, intention: Intention) -> goal_scopes.Scope:
        reader = self._reader
        scope = self._scopes[record.order] = goal_scopes.Scope(
            self._member, intention, (reader.literal(record.term),), ()
        )
        scope.order, scope._events = reader.order(record.order), tuple(record.events)
        scope._condition = [] if record.condition is None else [reader.term(record.condition)]
        require(all(event[:1] in ("+", "-") for event in record.events), "a scope listens for what is not an event")
        if record.state == "closed":
            scope.cancel()
            return scope
        self._listeners += [(scope.order, event, scope) for event in record.events]
        if scope._condition:
            reader.watched_waits.append((scope, record.state == "changed"))
        return scope

    def _wait(self, record: schema.Wait) -> Wait:
        reader = self._reader
        if isinstance(record, schema.ActionWaitRecord):
            reader.terms(record.args or [])
            return waits.Sleep(math.inf)  # until `end_lost_actions`, when the restore is sure to succeed
        if isinstance(record, schema.ForkWaitRecord):
            fork = forks.ForkWait(record.needs_all, (), reader.terms(record.values))
            load(fork, record, fields.FORK)
            for result in record.results:
                fork.results[ended_intention()] = reader.counted(result, len(record.values), "a strand's results")
            return fork
        assert isinstance(record, schema.TimedWaitRecord)
        wait = self._timed_wait(record)
        load(wait.limit, record, fields.TIME_LIMIT)
        wait.limit.timer = reader.timer(record.alarm, type(wait).time_is_up, wait)
        wait.order = reader.order(record.order)
        return wait

    def _timed_wait(self, record: schema.TimedWaitRecord) -> LimitedWait:
        reader, registry = self._reader, self._member.mailbox.registry
        if isinstance(record, schema.DelegationWaitRecord):
            delegation = Delegation(record.id, record.partner, reader.literal(record.goal), 0, None)
            load(delegation, record, fields.DELEGATION)
            require(registry.delegations.setdefault(record.id, delegation) is delegation, "two delegations have one id")
            return delegation
        if isinstance(record, schema.AnswerWaitRecord):
            kind = ReplyWait if record.kind == "answer" else replies.PartnerStopping
            question, answer = reader.mail(record.question), reader.term(record.answer)
            wait = kind().prepare(question, record.asked, answer, waits.TimeLimit(0), record.is_to_list)
            wait.answers = list(reader.terms(record.answers))
            require(registry.questions.setdefault(wait.question.id, wait) is wait, "two questions have one id")
            return wait
        if not isinstance(record, schema.ConditionWaitRecord):
            return waits.Sleep(0)
        awaited, elapsed = reader.term(record.awaited), reader.optional(record.elapsed)
        if record.kind == "event":
            listener = waits.EventWait(awaited, record.since, 0, elapsed)
            self._listeners += [(record.order, listener.key, listener)][: record.state != "paused"]
            return listener
        watcher = waits.ConditionWait(awaited, record.since, 0, elapsed)
        watcher._watch = Watch(watcher, self._member.mark_stale)
        if record.state != "paused":
            reader.watched_waits.append((watcher, record.state == "changed"))
        return watcher


def end_lost_actions(reader: AgentReader) -> list[str]:
    """Call the repeatable actions that were in flight again, and fail the steps of the others. Return the notes."""
    member, notes = reader.member, []
    for number, saved in reader.each("intentions"):
        intention, record = member.intentions.get(number), saved.wait
        if intention is None or not isinstance(record, schema.ActionWaitRecord):
            continue
        if record.kind == "action stopping":
            member.wake(intention)
        elif record.args is None or not record.is_repeatable or member.unrepeatable(record.name, len(record.args)):
            what = record.description or f"the action {show_literal(record.name, reader.terms(record.args or []))}"
            message = f"{what} was interrupted, and may or may not have had its effect"
            in_doubt = f"{record.name}/{len(record.args or ())}"
            member.wake_to_fail(intention, Failure("interrupted", message).in_doubt_about(in_doubt))
            notes.append(f"{message}; its step fails")
        else:
            call_again(member, intention, record.name, reader.terms(record.args))
    return notes


def _require_rows(rows: Term, body: Body, frame: schema.StepFrame, depth: int) -> None:
    """Check the solutions that a `for` loop has left. Each has its condition's variables, and those from outside it."""
    step: Any = body[frame.path[0]]
    for branch, place in zip(frame.path[1:depth:2], frame.path[2 : depth + 1 : 2], strict=True):
        parts = getattr(step, "branches", None) or getattr(step, "strands", None) or [step]
        step = (parts[branch].body if branch < len(parts) else step.otherwise)[place]
    names = {name for name in variables(step) if f"{name}@{depth}" in frame.variables} | {*variables(step.condition)}
    items, tail = split_list(rows)
    are_whole = all(isinstance(row, Struct) and len(row.args) == len(names) for row in items)
    require(are_whole and isinstance(tail, Nil), "a loop's solutions don't fit it")


def _boxed(value: Term) -> Var:
    if type(value) is Var:
        return value
    variable = Var()
    variable.ref = value
    return variable
