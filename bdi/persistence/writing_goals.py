"""Describes an agent's motives and managed goals as records, with their runs and the work in hand."""

# The records convert and check what they are given.
# mypy: disable-error-code="arg-type"

from __future__ import annotations

import json
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from bdi.lifecycle.agent_group import AgentGroup
from bdi.lifecycle.claims import Want
from bdi.lifecycle.goal_base import HistoryEntry
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.handlers import handlers_of
from bdi.lifecycle.messages import End, GoalMessage, RunMessage, Suspend
from bdi.lifecycle.modules.belief_revision import AnswerSubscription
from bdi.lifecycle.modules.goal_generator import Cue
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import LIVE
from bdi.lifecycle.wait_queues import QueueEntry
from bdi.persistence import fields, schema
from bdi.persistence.edits import identity_of
from bdi.persistence.fields import saved
from bdi.persistence.writing import AgentWriter, id_of
from bdi.terms.term import Text

_QUEUES = {LiveGoal: "goal", LiveMotive: "motive", type(None): "common"}
_WORK_SETS = attrgetter(*fields.GOAL_CHECKS.values())
_WATCHES = attrgetter(*fields.WATCHES.values())


class GoalWriter:
    """Describes the lifecycle of one agent."""

    def __init__(self, writer: AgentWriter) -> None:
        self._out, self.engine = writer, writer.member.lifecycle.ensure_engine()

    def lifecycle(self) -> schema.LifecycleRecord:
        """Describe the counters for managed goals, and the work in hand."""
        engine = self.engine
        return schema.LifecycleRecord(
            cycles=engine.cycles,
            last_goal=engine.subgoals.last_id,
            goals_made=engine.subgoals.made,
            experience={self._out.definitions.plan(spec.plan): each for spec, each in engine.plans.experience.items()},
            is_cut=engine.is_cut,
            has_stale_answers=bool(engine.revision.stale),
            is_generating=any(engine.generator.work[:-1]),
            starting=[run.goal.id for run in engine.execution.starting if run.goal.run is run],
            suspects=[
                ("goal", each.id) if isinstance(each, LiveGoal) else ("handler", each.intention.id)
                for each in engine.scheduler.suspects
                if (each.state in LIVE if isinstance(each, LiveGoal) else not each.intention.has_ended)
            ],
            unblocked=[] if engine.is_sharing else [(number, place) for _, number, place in unblocked(engine.group)],
        )

    def goal(self, goal: LiveGoal) -> schema.GoalRecord:
        """Describe a managed goal, with its run."""
        engine, first_args, key = self.engine, goal.label.args, goal.motive_key
        entries = engine.prevented.entries.get(goal) or engine.blocked.entries.get(goal, ())
        failed = [(self._out.definitions.plan(each[0].plan), self._key(each)) for each in goal.failed or ()]  # type: ignore[index]
        conditions, checks = self._conditions(goal)
        by = goal.suspended_by
        return schema.GoalRecord(
            declaration=self._out.declaration(goal.spec),
            args=self._out.terms(first_args),
            latest_args=None if goal.args is first_args else self._out.terms(goal.args),
            result=None if goal.result is first_args else self._out.terms(goal.result),
            values=self._out.terms(goal.values),
            annotations=self._out.annotations(goal.annots),
            state=str(goal.state),
            reason=self._reason(goal.reason),
            alarm=None if goal.alarm is None or goal.alarm.callback is None else goal.alarm.time,
            motive=None if key is None else (self._out.definitions.motive(key[0]), self._out.terms(key[1])),
            is_alternative=goal.motive is not None,
            awaits_rival=goal.motive is not None and goal in goal.motive.dirty_urgency,
            aims=[*map(self._want, goal.aims)],
            options=[None if each.run is not None else self._option(each) for each in goal.options],
            run=None if goal.run is None else self._run(goal.run),
            failed=None if goal.failed is None else sorted(failed, key=json.dumps),
            retired=self._retired(goal) if goal.run or goal.failed else {},
            failure=self._out.failure(goal.failure),
            claims=self._out.claims(engine.conflicts.claims, goal),
            blockages=[*map(self._blockage, entries)],
            victims=[
                each.id for each in engine.victims.get(goal, ()) if each.suspended_by is goal and each.core is goal.core
            ],
            suspended_by=None if by is None or by.core is goal.core else (by.core.name, by.id),
            serves=goal.serves and goal.serves.intention.id,
            handlers=[each.intention.id for each in goal.handlers],
            conditions=conditions,
            checks=checks,
            host_clauses=self._out.clauses(goal.host_clauses),
            **saved(goal, fields.GOAL),
        )

    def _conditions(self, goal: LiveGoal) -> tuple[dict[str, str], list[str]]:
        """Return how each of the goal's conditions is watched, and the checks that the goal is due for."""
        engine, run, conditions = self.engine, goal.run, {}
        checks = [name for name, items in zip(fields.GOAL_CHECKS, _WORK_SETS(engine), strict=True) if goal in items]
        checks += ["while"] * (run in engine.execution.dirty_guards)
        for name, watch in (*zip(fields.WATCHES, _WATCHES(goal), strict=True), ("while", run.guard if run else None)):
            if watch is not None:
                is_shared = any(isinstance(each, AnswerSubscription) for each in watch.other_reads)
                conditions[name] = "idle" if watch.stale else "shared" if is_shared else "watched"
        return conditions, checks

    def _retired(self, goal: LiveGoal) -> dict[str, list[int]]:
        successors = {self._out.definitions.plan(each.plan): each.successors for each in goal.retired_plans}
        return {key: sorted(map(identity_of, successors[key])) for key in sorted(successors)}

    def _run(self, run: Run) -> schema.RunRecord:
        established = [
            (self._out.declaration(spec), self._out.terms(args), self._out.terms(values))
            for (spec, args), values in (run.established or {}).items()
        ]
        awaited = handlers_of(run.goal).awaited.get(run, ())
        return schema.RunRecord(
            option=self._option(run.option),
            intention=id_of(run.intention),
            setup=id_of(run.setup_intention),
            established=None if run.established is None else established,
            lacked=run.lacked,
            awaits=[(each.core.name, each.intention.id) for each in awaited if each.core is not run.goal.core],
            **saved(run, fields.RUN),
        )

    def _option(self, option: Option) -> schema.OptionRecord:
        return schema.OptionRecord(
            plan=self._out.definitions.plan(option.plan.plan),
            key=self._key(option.key),
            values=None if option.is_shared else self._out.terms(option.values),
            args=self._out.terms(option.args),
            amounts=option.amounts,
            wants=[*map(self._want, option.wants)],
            reliability=option.reliability,
        )

    def _key(self, key: Any) -> schema.Terms:
        return [self._out.term(Text(each) if type(each) is str else each) for each in key[1:]]

    def _blockage(self, entry: QueueEntry) -> schema.BlockageRecord:
        _, rule, _, only = entry.queue.key
        return schema.BlockageRecord(
            want=self._want(entry.want),
            topic=rule.topic,
            places=rule.places,
            values=self._out.terms(rule.values),
            rule=rule.kind,
            queue=_QUEUES.get(type(only), only),
            is_late=entry.is_late,
        )

    def motive(self, motive: LiveMotive) -> schema.MotiveRecord:
        """Describe a motive."""
        checks = [name for name, path in fields.MOTIVE_CHECKS.items() if motive in attrgetter(path)(self.engine)]
        return schema.MotiveRecord(
            declaration=self._out.definitions.motive(motive.spec),
            args=self._out.terms(motive.args),
            values=self._out.terms(motive.values),
            cues=sorted(map(self._out.terms, motive.cues), key=json.dumps),
            watches_cues=motive.cues_watch is not None and not motive.cues_watch.stale,
            handler=motive.handler and motive.handler.intention.id,
            checks=checks,
            **saved(motive, fields.MOTIVE),
        )

    def cue(self, cue: Cue) -> schema.CueRecord:
        """Describe a goal that is wanted."""
        return schema.CueRecord(event=cue.generation.key, args=self._out.terms(cue.args), **saved(cue, fields.CUE))

    def move(self, message: GoalMessage) -> schema.MoveRecord | None:
        """Describe a message to the goal manager, or return None if its goal or its run has ended."""
        goal = message.goal
        if goal.state not in LIVE or (isinstance(message, RunMessage) and message.run is not goal.run):
            return None
        state = str(message.state) if isinstance(message, End) else None
        by = message.by.id if isinstance(message, Suspend) else None
        return schema.MoveRecord(
            kind=message.kind, goal=goal.id, reason=self._reason(message.reason), state=state, by=by
        )

    def history(self, entries: Iterable[HistoryEntry]) -> list[schema.PastMoveRecord]:
        """Describe some of the latest moves and decisions."""
        return [
            schema.PastMoveRecord(
                time=time,
                goal=number,
                label=self._out.label(label),
                before=before and str(before),
                reason_before=reason_before and self._reason(reason_before),
                after=str(after),
                reason=self._reason(reason),
            )
            for time, number, label, before, reason_before, after, reason in entries
        ]

    def _reason(self, reason: Reason) -> schema.ReasonRecord:
        details, failure = reason.as_data(), self._out.failure(reason.details.get("failure"))
        del details["kind"]
        details.pop("failure", None)
        return schema.ReasonRecord(kind=reason.kind, details=details, failure=failure)

    def _want(self, want: Want) -> Any:
        return want[0][0], self._out.terms(want[0][1]), want[1].name.lower()


def unblocked(group: AgentGroup) -> list[tuple[str, int, int]]:
    """Describe each open wait queue by the agent and the id of a goal in it, and the place of that goal's entry."""
    queues = [*group.prevented.opened, *group.prevented.taken_from.values(), *group.blocked.opened]
    heads = [queue.any_entry() for queue in queues if queue.is_open]
    return sorted(
        [(it.goal.core.name, it.goal.id, it.queue.waiters.entries[it.goal].index(it)) for it in heads if it and it.goal]
    )
