"""Describes an agent's intentions as records, with their frames and waits."""

# The records convert and check what they are given.
# mypy: disable-error-code="arg-type"

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from functools import partial
from typing import Any

from bdi.compiler import frames
from bdi.compiler.frames import Code, Frame
from bdi.compiler.program import is_announcing
from bdi.compiler.unit import block_of, continuations
from bdi.core import forks, goal_scopes, waits
from bdi.core.agent_core import Release
from bdi.core.failure import raise_failure
from bdi.core.intention import Intention, Wait
from bdi.core.plan_steps import act_again
from bdi.lifecycle.goals import Handler
from bdi.lifecycle.options import Run
from bdi.lifecycle.specs import GoalSpec
from bdi.lifecycle.subgoals import ChildWait
from bdi.messaging import replies
from bdi.messaging.delegation import DelegatedGoal, Delegation, LimitedWait
from bdi.messaging.replies import ReplyWait
from bdi.persistence import fields, schema
from bdi.persistence.fields import saved
from bdi.persistence.terms import SnapshotError
from bdi.persistence.writing import AgentWriter, alarm_of, id_of
from bdi.stdlib import performatives


class IntentionWriter:
    """Describes the intentions of one agent."""

    def __init__(self, writer: AgentWriter, locked_out: Container[Intention]) -> None:
        self._out, self._member, self._locked_out = writer, writer.member, locked_out

    def intention(self, intention: Intention) -> schema.IntentionRecord:
        """Describe an intention, with its frames and its wait."""
        engine, stack = self._member.lifecycle.engine, list(frames.stack(intention.frame))[-2::-1]
        is_blocked_in_line = intention.is_queued and intention.blocks
        record = schema.IntentionRecord(
            frames=[self._frame(frame) for frame in stack],
            wait=None if intention.wait is None else self._wait(intention.wait),
            turn="locked out" if intention in self._locked_out else "next" if is_blocked_in_line else None,
            parent=id_of(intention.parent),
            failure=self._out.failure(intention.failure),
            holds_up=[],  # quicker than a copy of the default
            **saved(intention, fields.INTENTION),
        )
        if engine is not None and intention in engine.handlers.running:
            record.handler = self._handler(engine.handlers.running[intention])
        for callback in intention.done_callbacks:
            if isinstance(callback, Release):
                record.holds_up.append(callback.held.id)
            elif isinstance(callback, partial) and callback.func is performatives.answer_when_done:
                record.question = self._out.mail(callback.args[1])
            elif isinstance(it := getattr(callback, "__self__", None), DelegatedGoal) and it.intention is intention:
                record.delegated_goal = schema.DelegatedGoalRecord(
                    goal=self._out.term(it.goal),
                    alarm=alarm_of(it.alarm),
                    is_given_up=intention not in self._member.mailbox.delegated_intentions,
                    **saved(it, fields.DELEGATED_GOAL),
                )
        return record

    def _frame(self, frame: Frame) -> schema.Frame:
        code, _, *values = frame
        if (site := code.__dict__.get("site")) is not None:
            if "strand" not in code.__dict__:
                _number_strands(code)
            return schema.StepFrame(
                kind="step",
                definition=self._out.definitions.body(code),
                path=site.path,
                strand=code.__dict__["strand"],
                event=None if block_of(code) else code.__name__.rpartition("#")[0],
                variables=dict(zip(site.variables, self._out.terms(frame[2:]), strict=True)),
            )
        if frames.event_of(frame):
            return self._call(frame)
        if code is frames.finish:
            file, line, plan, path, *_ = values[0]
            definition = None if plan is None else self._out.definitions.plan(plan)
            return schema.EndFrame(kind="end", definition=definition, path=path, file="" if plan else file, line=line)
        return self._marker(frame) or self._next_step(frame)

    def _call(self, call: Frame) -> schema.CallFrame:
        code = call[0]
        stage = "announcing" if is_announcing(code) else "choosing"
        stage = "reading" if code is performatives._read_by_own_plans else stage
        args, annotations = self._out.terms(call[3:]), self._out.annotations(tuple(call[2]))
        return schema.CallFrame(kind="call", event=code.event.key(), args=args, annotations=annotations, stage=stage)

    def _marker(self, frame: Frame) -> schema.Frame | None:
        code, _, *values = frame
        if frames.is_unnamed_call(frame) or code is frames.leave_atomic:
            return schema.MarkerFrame(kind="atomic" if code is frames.leave_atomic else "body")
        if code is frames.open_arguments or code is forks._join:
            return schema.MarkerFrame(
                kind="strand" if code is forks._join else "open arguments", terms=self._out.terms(values[-1])
            )
        if code is frames.requested:
            return schema.MarkerFrame(kind="request", terms=self._out.terms(frame[2:]))
        if code is frames.leave_observed:
            return schema.ObservedFrame(kind="observed", call=self._call(values[0]))
        if code is goal_scopes.in_scope:
            return schema.ReactionFrame(kind="reaction", scope=values[0].order)
        if code is not frames.leave_guarded:
            return None
        if isinstance(guard := values[0], goal_scopes.Deadline):
            return schema.DeadlineFrame(kind="deadline", alarm=alarm_of(guard._timer))
        is_changed = guard in self._member.stale_waits
        return schema.ScopeFrame(
            kind="scope",
            order=guard.order,
            term=self._out.term(guard._term),
            condition=self._out.term(guard._condition[0]) if guard._condition else None,
            events=guard._events,
            state="closed" if guard not in guard.intention.done_callbacks else "changed" if is_changed else "open",
        )

    def _next_step(self, frame: Frame) -> schema.Frame:
        code, _, first, *values = frame
        if code is raise_failure:
            return schema.FailureFrame(kind="failure", failure=self._out.failure(first))
        if code is act_again:
            return schema.ActionFrame(kind="action", name=first, args=self._out.terms(values[0]))
        if code is replies.tell_partner:
            return schema.SendFrame(kind="send", receiver=first, mail=self._out.mail(values[0]))
        if self._member.lifecycle.engine is None or code != self._member.lifecycle.engine.execution.pursue_need:
            raise SnapshotError(f"a frame of {code.__qualname__} can't be saved")
        if not isinstance(first, GoalSpec):
            return schema.MarkerFrame(kind="need posted", terms=self._out.terms(frame[3:]))
        terms, args = map(self._out.terms, values)
        return schema.NeedFrame(kind="need", declaration=self._out.declaration(first), values=terms, args=args)

    def _wait(self, wait: Wait) -> schema.Wait:
        if isinstance(wait, LimitedWait):
            return self._timed_wait(wait)
        if isinstance(wait, ChildWait):
            return schema.SubgoalWaitRecord(kind="subgoal", order=wait.order, goal=wait.child.id)
        if isinstance(wait, forks.ForkWait):
            values, results = self._out.terms(wait._values), [*map(self._out.terms, wait.results.values())]
            return schema.ForkWaitRecord(kind="strands", values=values, results=results, **saved(wait, fields.FORK))
        if wait.is_stand_in:
            return schema.ActionWaitRecord(kind="action stopping", description=wait.describe())
        if not wait.is_action:
            raise SnapshotError(f"the wait for {wait.describe()} can't be saved")
        call: Any = wait
        return self._out.action(call.name, call.args)

    def _timed_wait(self, wait: LimitedWait) -> schema.Wait:
        timed = saved(wait.limit, fields.TIME_LIMIT) | {"order": wait.order, "alarm": alarm_of(wait.limit.timer)}
        member = self._member
        if isinstance(wait, Delegation):
            timed |= saved(wait, fields.DELEGATION)
            return schema.DelegationWaitRecord(kind="delegation", goal=self._out.term(wait.goal), **timed)
        if isinstance(wait, ReplyWait):
            return schema.AnswerWaitRecord(
                kind="partner stopping" if wait.is_stand_in else "answer",
                question=self._out.mail(wait.question),
                asked=[*Counter(wait.asked).elements()],
                answer=self._out.term(wait.answer),
                answers=self._out.terms(tuple(wait.answers)),
                is_to_list=wait.is_to_list,
                **timed,
            )
        if isinstance(wait, waits.EventWait):
            kind, state = "event", "open" if wait in (member.event_waits or {}).get(wait.key, ()) else "paused"
        elif isinstance(wait, waits.ConditionWait):
            kind, state = "condition", "paused" if wait._watch.stale else "open"
            state = "changed" if wait in member.stale_waits else state
        else:
            return schema.SleepRecord(kind="sleep", **timed)
        awaited, elapsed = self._out.term(wait.awaited), self._out.optional(wait._elapsed)
        return schema.ConditionWaitRecord(
            kind=kind, state=state, awaited=awaited, since=wait._since, elapsed=elapsed, **timed
        )

    def _handler(self, handler: Handler) -> schema.HandlerRecord:
        waiters = [
            ("goal", each.goal.id) if isinstance(each, Run) else ("intention", each.id)
            for each in handler.waiters
            if (each.goal.core is handler.core if isinstance(each, Run) else not each.has_ended)
        ]
        return schema.HandlerRecord(
            goal=self._out.label(handler.label),
            alarm=alarm_of(handler.timer),
            claims=self._out.claims(self._member.lifecycle.ensure_engine().handlers._winding_down, handler),
            waiters=waiters,
            **saved(handler, fields.HANDLER),
        )


def _number_strands(code: Code) -> None:
    """Note on each function of a body how many of those for the same step come before it."""
    counts: Counter[object] = Counter()
    for each in continuations(code):
        site = each.__dict__["site"]
        each.__dict__["strand"] = counts[place := (id(site.plan), site.path)]
        counts[place] += 1
